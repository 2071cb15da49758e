"""Recognise calls of a model or a hosted agent through a provider's own client library."""

import re

from auditor.system.source.agents import DirectCall, RunCall
from auditor.system.source.framework import Framework
from auditor.system.source.python.values import UNKNOWN, CallResult
from auditor.system.source.settings import model_of

_PACKAGES = {
    "openai",
    "anthropic",
    "google",
    "groq",
    "mistralai",
    "litellm",
    "ollama",
    "together",
    "boto3",
    "?",
}
_CALLS = (
    *(".completions.create", ".completions.parse", ".responses.create", ".responses.parse"),
    *(".messages.create", ".messages.stream", ".models.generate_content", ".chat.complete"),
    *("GenerativeModel.generate_content", "litellm.completion", "litellm.acompletion", "ollama.chat"),
    *("ollama.generate", "Client.chat", ".converse", ".converse_stream", ".invoke_model"),
)
_REMOTE_RUNS = ("invoke_agent", "invoke_agent_runtime", "invoke_inline_agent")
_WRAPPER = re.compile(r"^[a-z_]*(completion|chat|generate)")
_PROMPTS = ("system", "instructions", "messages", "input", "contents", "prompt")


class Clients(Framework):
    name = "client"

    def run(self, call: CallResult) -> RunCall | None:
        """Return a `RunCall` of an unknown agent if `call` invokes one hosted on AWS, and otherwise `None`.

        An AWS Lambda function counts, since it may be such an agent.
        """
        is_lambda = call.name == "invoke" and "FunctionName" in call.kwargs
        is_hosted = call.package == "boto3" and call.name in _REMOTE_RUNS
        return RunCall(UNKNOWN, waits=True) if is_lambda or is_hosted else None

    def direct_call(self, call: CallResult) -> DirectCall | None:
        # A wrapper from another library is recognised by its arguments.
        is_wrapper = call.kwargs.keys() >= {"model", "messages"} and _WRAPPER.search(call.name)
        if not is_wrapper and (call.package not in _PACKAGES or not call.path.endswith(_CALLS)):
            return None
        if call.package == "?" and "model" not in call.kwargs:  # such as a client for text messages
            return None
        return DirectCall(
            self.name,
            call,
            waits=not any(word in call.path for word in ("Async", ".aio.", "acompletion")),
            model=model_of("model", call.get("model") or call.get("modelId") or call.receiver),
            prompt=[*filter(None, map(call.get, _PROMPTS)), *call.args],
            tools=call.get("tools"),
            returns=call.get("response_format") or call.get("text_format"),
            counts_anywhere=False,
        )
