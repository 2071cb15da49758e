"""The Vercel AI SDK. Its loop is an agent, named by `functionId`."""

from collections.abc import Callable
from typing import Any

from auditor.readers.spans.raw import RawSpan
from auditor.readers.spans.usage import from_object
from auditor.readers.spans.values import as_list, dig
from auditor.readers.spans.vocabularies.vocabulary import Vocabulary, kind_by

_LOOPS = ("ai.generatetext", "ai.streamtext", "ai.generateobject", "ai.streamobject")
_KINDS = {
    **dict.fromkeys(_LOOPS, "loop"),
    **{f"{loop}.{request}": "model" for loop in _LOOPS for request in ("dogenerate", "dostream")},
    "ai.toolcall": "tool",
}


def _reply(span: RawSpan) -> Any:
    text = span.get("ai.response.text") or span.get("ai.response.object")
    calls = as_list(span.get("ai.response.toolCalls"))
    return {"role": "assistant", "content": text, "tool_calls": calls} if text or calls else None


def _provider_said(*path: str) -> Callable[[RawSpan], Any]:
    def value(span: RawSpan) -> Any:
        is_request = ".do" in str(span.get("ai.operationId"))  # a loop has only its last step's
        return dig(span.mapping("ai.response.providerMetadata"), *path) if is_request else None

    return value


def _anthropic(field: str) -> Callable[[RawSpan], Any]:
    """Up to version 5 the SDK's input count leaves out Anthropic's cache, and only this has the writes."""
    usage = _provider_said("anthropic", "usage")
    return lambda span: getattr(from_object(found), field, None) if (found := usage(span)) else None


def _usage(*names: str) -> tuple[str, ...]:
    return tuple(f"ai.usage.{name}" for name in names)


VOCABULARY = Vocabulary(
    "vercel",
    marks=("ai.operationId",),
    kind=(kind_by("ai.operationId", _KINDS),),
    agent=("ai.telemetry.functionId",),
    stack=(lambda span: "vercel-ai",),
    model=("ai.response.model", "ai.model.id"),
    provider=("ai.model.provider",),
    response_id=("ai.response.id",),
    counts={
        "input": (_anthropic("input_tokens"), *_usage("inputTokens", "promptTokens")),
        "output": _usage("outputTokens", "completionTokens"),
        "total": _usage("totalTokens"),
        "cache_read": (
            _anthropic("cache_read_tokens"),
            *_usage("inputTokenDetails.cacheReadTokens", "cachedInputTokens"),
        ),
        "cache_write": (_anthropic("cache_write_tokens"), *_usage("inputTokenDetails.cacheWriteTokens")),
        "cache_write_1h": (_anthropic("cache_write_1h_tokens"),),
        "reasoning": _usage("outputTokenDetails.reasoningTokens", "reasoningTokens"),
    },
    tier=(
        _provider_said("openai", "serviceTier"),
        *(_provider_said("anthropic", "usage", key) for key in ("service_tier", "speed", "inference_geo")),
    ),
    cost=(_provider_said("gateway", "cost"), _provider_said("openrouter", "usage", "cost")),
    offered_tools=("ai.prompt.tools",),
    prompt=("ai.prompt.messages",),
    reply=(_reply,),
    tool=("ai.toolCall.name",),
    tool_id=("ai.toolCall.id",),
    arguments=("ai.toolCall.args", "ai.toolCall.input"),
    result=("ai.toolCall.result", "ai.toolCall.output"),
)
