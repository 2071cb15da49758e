"""The spans of LiteLLM's own OpenTelemetry callback, which logs objects as Python literals.

When it is called inside another span, LiteLLM by default writes each request's attributes over that span's.
Only the `raw_gen_ai_request` children, which hold the provider's request and response, then show every
request.
"""

from typing import Any

from auditor.readers.spans.raw import RawSpan
from auditor.readers.spans.span import SpanUsage
from auditor.readers.spans.usage import from_object, from_response
from auditor.readers.spans.values import literal, pick
from auditor.readers.spans.vocabularies.vocabulary import Vocabulary

_RAW = "raw_gen_ai_request"
_MARKS = ("litellm.call_id", "hidden_params", "metadata.usage_object")
_OPERATIONS = ("completion", "text_completion", "responses", "generate_content", "anthropic_messages")
_KINDS = {
    **{prefix + operation: "model" for operation in _OPERATIONS for prefix in ("", "a")},
    **dict.fromkeys(("embedding", "aembedding"), "embedding"),
}
_CALLERS = {"invoke_agent": "agent", "execute_tool": "tool"}


def _payload(span: RawSpan) -> dict[str, Any]:
    """Return the provider's request and response fields by name, such as `usage` from `llm.openai.usage`.

    Only LiteLLM's `raw_gen_ai_request` span has them, and any other span gives {}.
    """
    steps = (key.split(".", 2) for key in span.attributes) if span.name == _RAW else ()
    return {path[2]: span.get(".".join(path)) for path in steps if len(path) == 3 and path[0] == "llm"}


def _members(span: RawSpan, *keys: str) -> dict[str, Any] | None:
    payload = _payload(span)
    return {key: literal(payload[key]) for key in keys if key in payload} or None


def _is_overwritten(span: RawSpan) -> bool | None:
    """Return True if this is the caller's span with a request's attributes written over it, or else None."""
    if not any(key in span.attributes for key in _MARKS) or "litellm" in span.tracer + span.name:
        return None
    # Without a tracer's name, only a span that is plainly the caller's can be told from a renamed request.
    return bool(span.tracer) or span.name.partition(" ")[0] in _CALLERS or None


def _kind(span: RawSpan) -> str | None:
    if span.name == _RAW:
        payload = _payload(span)
        if "data" in payload or "embed" in str(payload.get("model")):
            return "embedding"
        # After a hit in the response cache, there is no request in it.
        return "model" if payload.keys() - {"stringified_raw_response"} else None
    if _is_overwritten(span):
        named = "agent" if "gen_ai.agent.name" in span.attributes else None
        return _CALLERS.get(span.name.partition(" ")[0], named)
    return _KINDS.get(str(pick(span.attributes, "llm.request.type", "litellm.call_type")))


def _provider(span: RawSpan) -> str | None:
    keys = (key for key in span.attributes if key.startswith("llm.")) if span.name == _RAW else ()
    return next((name for key in keys if (name := key.split(".")[1]) not in ("None", "Unknown")), None)


def _usage(span: RawSpan) -> SpanUsage | None:
    if span.name == _RAW:
        return from_response(_members(span, "usage", "usageMetadata", "service_tier"))
    return from_object(literal(span.get("metadata.usage_object")))


def _is_cache_hit(span: RawSpan) -> bool | None:
    """Return True if LiteLLM's response cache answered, or else None.

    Older versions have no flag, but give a hit a cache key, no cost and no provider's address.
    """
    hidden = span.mapping("hidden_params")
    is_free = hidden.get("cache_key") and hidden.get("response_cost") == 0 and not hidden.get("api_base")
    return bool(hidden.get("cache_hit") or is_free) or None


VOCABULARY = Vocabulary(
    "litellm",
    marks=_MARKS,
    span_names=_RAW,
    kind=(_kind,),
    overwritten=(_is_overwritten,),
    model=(lambda span: pick(_payload(span), "model", "modelVersion"),),
    provider=(_provider,),
    response_id=(lambda span: pick(_payload(span), "id", "responseId"),),
    usage=(_usage,),
    cache_hit=("litellm.cache_hit", "metadata.cache_hit", "cache_hit", _is_cache_hit),
    prompt=(lambda span: _members(span, "messages", "contents", "input", "system", "instructions", "tools"),),
    reply=(lambda span: _members(span, "choices", "candidates", "content", "output"),),
)
