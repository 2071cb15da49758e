"""Convert a tool span or a handoff span into a text-free `ToolUse`."""

from typing import Any

from auditor.model import Outcome
from auditor.probes import Probes
from auditor.probes.phrases import phrases
from auditor.probes.text import as_path, as_text
from auditor.readers.spans.messages import REDACTED, tool_result
from auditor.readers.spans.raw import RawSpan
from auditor.readers.spans.span import ToolUse
from auditor.readers.spans.values import as_name, one_line, parsed, pick, python_object
from auditor.readers.spans.vocabularies.vocabulary import Vocabulary, first

# Arguments by which one tool serves many agents: Claude's and Deep Agents' `task`, and CrewAI's two.
_DELEGATE_ARGUMENTS = ("subagent_type", "coworker")


def tool_use(span: RawSpan, vocabulary: Vocabulary, name: str, outcome: Outcome, probes: Probes) -> ToolUse:
    arguments = _arguments(first(vocabulary.arguments, span))
    call = probes.tool_call(as_name(first(vocabulary.tool, span)) or name, arguments)
    use = ToolUse(call, as_name(first(vocabulary.tool_id, span)), type(arguments) is dict)
    result = tool_result(first(vocabulary.result, span))
    has_result = result.content is not None and not _is_hidden(result.content)
    if has_result:
        probes.tool_result(call, result.content)
        use.phrases = phrases([as_text(result.content)])
    failed = result.failed or first(vocabulary.tool_failed, span)
    call.outcome = "error" if failed and outcome == "ok" else outcome
    use.id, use.hands_off = use.id or result.call_id, result.hands_off
    if type(arguments) is dict and (delegate := as_name(pick(arguments, *_DELEGATE_ARGUMENTS))):
        use.delegate = one_line(delegate)
        use.brief = probes.brief(arguments.get("prompt") or arguments)
        use.answer = probes.answer(result.content) if has_result else None
    use.delegate = use.delegate or as_name(first(vocabulary.delegate, span))
    if call.path is None and (path := as_name(first(vocabulary.path, span))):
        call.path = as_path(path)
    return use


def handoff(span: RawSpan, vocabulary: Vocabulary, probes: Probes) -> ToolUse:
    """Represent a span for a handoff between agents as a successful call of a tool `transfer_to_<agent>`.

    The span's status is ignored, because frameworks mark successful handoffs as errors too.
    """
    target = as_name(first(vocabulary.delegate, span))
    call = probes.tool_call(f"transfer_to_{target or 'agent'}", None)
    call.outcome = "ok"
    return ToolUse(call, hands_off=True)


def _is_hidden(value: Any) -> bool:
    """Whether a value was redacted. Logfire scrubs a whole value for one word such as "session"."""
    return type(value) is str and (value == REDACTED or value.startswith(("[Scrubbed due", '"[Scrubbed due')))


def _arguments(logged: Any) -> Any:
    """Unwrap the arguments that the model gave from whatever the instrumentation put around them."""
    value = parsed(logged)
    if type(value) is str:
        return None if _is_hidden(value) else python_object(value) or value
    if type(value) is dict:
        if "calling" in value and "tool_string" in value:  # CrewAI
            return python_object(str(value["calling"]).partition(" arguments=")[2]) or value["calling"]
        if "kwargs" in value and "args" in value:  # a decorated function
            return value["kwargs"] or value["args"] or {}
    return value
