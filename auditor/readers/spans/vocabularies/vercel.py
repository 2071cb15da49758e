"""The Vercel AI SDK's span attributes. A call such as `generateText` is an agent, named by `functionId`."""

from collections.abc import Callable, Iterator
from typing import Any

from auditor.readers.spans.raw import RawSpan
from auditor.readers.spans.usage import MEDIA_COUNTS, counts_in, from_object, tier_words
from auditor.readers.spans.values import as_list, as_mapping, dig, pick
from auditor.readers.spans.vocabularies.vocabulary import Vocabulary, kind_by

_COUNTS = "ai.response.providerMetadata counts"
_LOOPS = ("ai.generatetext", "ai.streamtext", "ai.generateobject", "ai.streamobject")
_KINDS = {
    **dict.fromkeys(_LOOPS, "loop"),
    **{f"{loop}.{request}": "model" for loop in _LOOPS for request in ("dogenerate", "dostream")},
    "ai.toolcall": "tool",
    **dict.fromkeys(("ai.embed.doembed", "ai.embedmany.doembed"), "embedding"),
}


def _reply(span: RawSpan) -> Any:
    text = span.get("ai.response.text") or span.get("ai.response.object")
    calls = as_list(span.get("ai.response.toolCalls"))
    return {"role": "assistant", "content": text, "tool_calls": calls} if text or calls else None


def _metadata(span: RawSpan) -> dict[str, Any]:
    """Return a request's provider metadata, keyed by provider.

    The span of a whole loop gives {}, since it has only the metadata of its last step.
    """
    return span.mapping("ai.response.providerMetadata") if ".do" in str(span.get("ai.operationId")) else {}


def _provider_said(*path: str) -> Callable[[RawSpan], Any]:
    return lambda span: dig(_metadata(span), *path)


def _anthropic(field: str) -> Callable[[RawSpan], Any]:
    """Return a function that reads the `SpanUsage` `field` from Anthropic's own usage in a span's metadata.

    The function gives None if the span has no such usage. It is needed because, up to version 5, the Vercel
    AI SDK's own input count omits the cache.
    """
    usage = _provider_said("anthropic", "usage")
    return lambda span: getattr(from_object(found), field, None) if (found := usage(span)) else None


def _places(span: RawSpan) -> Iterator[dict[str, Any]]:
    for said in map(as_mapping, _metadata(span).values()):
        yield said
        yield as_mapping(pick(said, "usage", "usageMetadata"))


def _provider_counts(span: RawSpan) -> dict[str, int]:
    """Return the non-zero token counts in the span's provider metadata, under names such as "cache_read".

    The names are those of `usage.counts_in`. The result is cached on the span, since many are looked up.
    """
    if _COUNTS not in span.attributes:
        found = [counts_in(place) for place in _places(span)]
        span.attributes[_COUNTS] = {name: n for counts in reversed(found) for name, n in counts.items() if n}
    return span.mapping(_COUNTS)


def _provider_count(name: str) -> Callable[[RawSpan], Any]:
    return lambda span: _provider_counts(span).get(name)


def _tier(span: RawSpan) -> list[str]:
    return [word for place in _places(span) for word in tier_words(place)]


def _usage(*names: str) -> tuple[str, ...]:
    return tuple(f"ai.usage.{name}" for name in names)


VOCABULARY = Vocabulary(
    "vercel",
    marks=("ai.operationId",),
    kind=(kind_by("ai.operationId", _KINDS),),
    agent=("ai.telemetry.functionId",),
    owner=("ai.telemetry.functionId",),
    stack=(lambda span: "vercel-ai",),
    model=("ai.response.model", "ai.model.id"),
    provider=("ai.model.provider",),
    response_id=("ai.response.id",),
    counts={
        "input": (_anthropic("input_tokens"), *_usage("inputTokens", "promptTokens", "tokens")),
        "output": _usage("outputTokens", "completionTokens"),
        "total": _usage("totalTokens"),
        "cache_read": (
            _anthropic("cache_read_tokens"),
            *_usage("inputTokenDetails.cacheReadTokens", "cachedInputTokens"),
            _provider_count("cache_read"),
        ),
        "cache_write": (_provider_count("cache_write"), *_usage("inputTokenDetails.cacheWriteTokens")),
        "cache_write_1h": (_provider_count("cache_write_1h"),),
        "reasoning": _usage("outputTokenDetails.reasoningTokens", "reasoningTokens"),
        **{name: (_provider_count(name),) for name in MEDIA_COUNTS},
    },
    side_calls=(_anthropic("side_calls"),),
    tier=(_tier,),
    cost=(_provider_said("gateway", "cost"), _provider_said("openrouter", "usage", "cost")),
    offered_tools=("ai.prompt.tools",),
    prompt=("ai.prompt.messages",),
    reply=(_reply,),
    tool=("ai.toolCall.name",),
    tool_id=("ai.toolCall.id",),
    arguments=("ai.toolCall.args", "ai.toolCall.input"),
    result=("ai.toolCall.result", "ai.toolCall.output"),
)
