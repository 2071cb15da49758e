"""Normalise providers' token counts, so that input includes the cache and output includes reasoning."""

from typing import Any

from msgspec.structs import astuple

from auditor.model import Media
from auditor.readers.spans.span import SideCall, SpanUsage
from auditor.readers.spans.values import as_list, as_mapping, as_name, count, dig, dollars, pick

# Where providers and frameworks put each count in a usage object. A dot is a step into a nested one.
_SPELLINGS = {
    "input": "input_tokens prompt_tokens inputTokens promptTokens prompt_token_count promptTokenCount",
    "output": "output_tokens completion_tokens outputTokens completionTokens candidates_token_count "
    "candidatesTokenCount",
    # What Gemini's own tools gave the model. It is billed as input, but is not in Gemini's input count.
    "tool_input": "tool_use_prompt_token_count toolUsePromptTokenCount",
    "total": "total_tokens totalTokens total_token_count totalTokenCount",
    "cache_read": "input_tokens_details.cached_tokens prompt_tokens_details.cached_tokens "
    "input_token_details.cache_read prompt_token_details.cache_read cache_read_input_tokens "
    "cached_input_tokens cached_prompt_tokens cached_tokens cache_read_tokens cachedInputTokens "
    "cacheReadInputTokens cached_content_token_count cachedContentTokenCount prompt_cache_hit_tokens "
    "input_token_details.cached_tokens inputDetails.cacheRead promptCacheHitTokens",
    "cache_write": "input_tokens_details.cache_write_tokens prompt_tokens_details.cache_write_tokens "
    "prompt_tokens_details.cache_creation_tokens "
    "input_token_details.cache_creation prompt_token_details.cache_creation cache_creation_input_tokens "
    "cache_write_input_tokens cache_creation_tokens cache_write_tokens cacheWriteInputTokens "
    "cacheCreationInputTokens inputDetails.cacheWrite",
    "cache_write_5m": "cache_creation.ephemeral_5m_input_tokens inputDetails.cacheWrite5m "
    "input_token_details.ephemeral_5m_input_tokens prompt_token_details.ephemeral_5m_input_tokens",
    "cache_write_1h": "cache_creation.ephemeral_1h_input_tokens cache_creation_input_tokens_above_1hr "
    "input_token_details.ephemeral_1h_input_tokens prompt_token_details.ephemeral_1h_input_tokens "
    "prompt_tokens_details.cache_creation_token_details.ephemeral_1h_input_tokens cacheDetails.1h "
    "inputDetails.cacheWrite1h",
    "reasoning": "output_tokens_details.reasoning_tokens completion_tokens_details.reasoning_tokens "
    "output_token_details.reasoning completion_token_details.reasoning reasoning_tokens reasoningTokens "
    "thoughts_token_count thoughtsTokenCount outputDetails.reasoning",
}
# The same for audio, images and video. `{}` stands for the medium.
_MEDIA_SPELLINGS = {
    "input": "prompt_tokens_details.{}_tokens input_tokens_details.{}_tokens input_token_details.{}_tokens "
    "input_token_details.{} prompt_token_details.{} inputDetails.{} {}_input_tokens "
    "prompt_tokens_details.{} promptTokensDetails.{}",
    "output": "completion_tokens_details.{}_tokens output_tokens_details.{}_tokens "
    "output_token_details.{}_tokens output_token_details.{} completion_token_details.{} outputDetails.{} "
    "{}_output_tokens candidates_tokens_details.{} candidatesTokensDetails.{} "
    "response_tokens_details.{} responseTokensDetails.{}",
    "cached": "input_token_details.cached_tokens_details.{}_tokens "
    "prompt_tokens_details.cached_tokens_details.{}_tokens cache_tokens_details.{} cacheTokensDetails.{}",
}
MEDIA_COUNTS = tuple(field.removesuffix("_tokens") for field in Media.__struct_fields__)  # as `input_audio`
_MEDIA_COUNTS = frozenset(MEDIA_COUNTS)
for _name in MEDIA_COUNTS:
    _side, _medium = _name.split("_")
    _SPELLINGS[_name] = _MEDIA_SPELLINGS[_side].replace("{}", _medium)
_COUNTS = {spelling: name for name, spellings in _SPELLINGS.items() for spelling in spellings.split()}
# LangChain puts these in front of its details, as in `flex_cache_read`.
LANGCHAIN_TIERS = ("flex", "priority")
_COUNTS |= {
    spelling.replace(".", f".{tier}_"): name
    for spelling, name in _COUNTS.items()
    if "_token_details." in spelling
    for tier in LANGCHAIN_TIERS
}
_TIER_KEYS = ("service_tier", "serviceTier", "speed", "inference_geo", "traffic_type", "trafficType")
_MESSAGES: tuple[tuple[str | int, ...], ...] = (
    ("generations", 0, 0, "message", "kwargs"),
    ("generations", 0, 0, "message"),
)
# Where a response, as a provider or a framework gives it, has its usage and says how it was served.
_PLACES: tuple[tuple[str | int, ...], ...] = (
    (),
    *_MESSAGES,
    *((*message, "response_metadata") for message in _MESSAGES),
    ("generations", 0, 0, "generation_info"),
    ("llm_output",),
    ("response_metadata",),
    ("response",),  # the last event of a stream
    ("raw",),
)
_SIDE_CALLS = {"compaction": "compact", "advisor_message": "advisor"}
_USAGE_KEYS = ("usage", "usage_metadata", "usageMetadata", "token_usage")
_RESPONSE_KEYS = frozenset({*_USAGE_KEYS, "choices", "candidates", "generations", "response_metadata", "raw"})
_MODEL_KEYS = ("model", "model_name", "model_version", "modelVersion")


def settle(counts: dict[str, int], cache_apart: bool | None = None) -> SpanUsage | None:
    """Build a usage from logged token counts, so that input includes the cache and output includes reasoning.

    `counts` has the keys of `_SPELLINGS`, such as "input", "output", "cache_read" and "reasoning". A true
    `cache_apart` says that its input excludes the cache; otherwise the figures often show whether it does.
    Return None if the input, output and cache counts are all zero or missing.
    """
    input_tokens, output = counts.get("input"), counts.get("output")
    input_tokens = input_tokens and input_tokens + counts.get("tool_input", 0)
    if not input_tokens and not output and not counts.get("cache_read") and not counts.get("cache_write"):
        return None  # a stream that never asked for its usage is often logged as zeros
    read, write_1h = counts.get("cache_read"), counts.get("cache_write_1h", 0)
    write = max(counts.get("cache_write", 0), counts.get("cache_write_5m", 0) + write_1h)
    cached, reasoning = (read or 0) + write, counts.get("reasoning", 0)
    usage = SpanUsage(input_tokens, output, read, write, write_1h, reasoning, cache_apart)
    unexplained = counts.get("total", 0) - (input_tokens or 0) - (output or 0)
    added = 0
    if input_tokens is not None and cached:
        if cache_apart or unexplained in (cached, cached + reasoning):
            added, usage.cache_apart = cached, True
        elif (read or 0) > input_tokens:
            added, usage.cache_apart, usage.cache_guessed = cached, True, True
        elif cached > input_tokens or unexplained == write != 0:
            added, usage.writes_apart = write, True
        usage.input_tokens = input_tokens + added
        unexplained -= added if unexplained >= added else 0
    if output is not None and reasoning and (reasoning > output or unexplained == reasoning):
        usage.output_tokens = output + reasoning
        unexplained -= reasoning if unexplained >= reasoning else 0
    if counts.get("total") and usage.input_tokens and usage.output_tokens is not None:
        usage.total_tokens = usage.input_tokens + usage.output_tokens + unexplained
    if not _MEDIA_COUNTS.isdisjoint(counts) and any(map(counts.get, MEDIA_COUNTS)):
        usage.media = Media(**{f"{name}_tokens": counts[name] for name in MEDIA_COUNTS if name in counts})
    return usage


def from_object(given: Any, cache_inside: bool = False) -> SpanUsage | None:
    """Parse a usage object in any provider's spelling. Return None if it has no counts.

    `cache_inside` says that the input includes the cache even if the object looks like Anthropic's.
    """
    given = as_mapping(given)
    counts = counts_in(given)
    if "prompt_token_count" in given or "promptTokenCount" in given:
        counts.setdefault("cache_read", 0)  # Gemini leaves out a count of zero
    # Anthropic's own object, which has no total, keeps the cache apart. Its imitators add a total.
    is_anthropic = "input_tokens" in given and "cache_read_input_tokens" in given and "total" not in counts
    usage = settle(counts, True if is_anthropic and not cache_inside else None)
    if usage:
        details = as_mapping(pick(given, "input_token_details", "prompt_token_details"))
        usage.tier_words = tier_words(given) + [tier for tier in LANGCHAIN_TIERS if tier in details]
        usage.stated_usd = dollars(pick(given, "total_cost", "cost"))
        usage.marked_free = (
            given.get("total_cost") == 0 and "input_tokens" in given and "input_cost" not in given
        )
        if "iterations" in given:
            _add_iterations(usage, [item for item in as_list(given["iterations"]) if type(item) is dict])
    return usage


def counts_in(usage: dict[str, Any]) -> dict[str, int]:
    """Return the token counts in any provider's usage object, under common names. Absent ones are left out.

    The names are "input", "output", "total", "tool_input", "reasoning", "cache_read", "cache_write",
    "cache_write_5m", "cache_write_1h", and those for media, such as "input_audio".
    """
    counts: dict[str, int] = {}
    members = list(usage.items())
    for spelling, value in members:  # nested members are appended during the loop
        if name := _COUNTS.get(spelling):
            if (number := count(value)) is not None:
                counts[name] = max(number, counts.get(name, 0))
        elif type(value) is dict and spelling.count(".") < 2:
            members += [(f"{spelling}.{key}", inner) for key, inner in value.items()]
        elif spelling == "cacheDetails":  # Bedrock lists its writes by lifetime
            members += [
                (f"{spelling}.{dig(item, 'ttl')}", dig(item, "inputTokens")) for item in as_list(value)
            ]
        elif type(value) is list and spelling.endswith(("_details", "Details")):  # Gemini lists its media
            members += [_medium_count(spelling, item) for item in value if type(item) is dict]
    return counts


def _medium_count(spelling: str, item: dict[str, Any]) -> tuple[str, Any]:
    medium = str(item.get("modality")).rpartition(".")[2].lower()  # as in `MediaModality.AUDIO`
    return f"{spelling}.{medium}", pick(item, "token_count", "tokenCount")


def _add_iterations(usage: SpanUsage, iterations: list[dict[str, Any]]) -> None:
    """Add the extra requests among the `iterations` of an Anthropic response to `usage.side_calls`.

    Those are compactions and calls to an advisor model, which Anthropic's main counts leave out: they cover
    only iterations of type `message`. `usage.summed` is set if the main counts cover several iterations.
    """
    others = [iteration for iteration in iterations if iteration.get("type") in tuple(_SIDE_CALLS)]
    usage.summed = len(iterations) - len(others) > 1
    for iteration in others:
        if side := settle(counts_in(iteration), cache_apart=True):
            usage.side_calls.append(
                SideCall(_SIDE_CALLS[iteration["type"]], as_name(iteration.get("model")), side)
            )


def tier_words(holder: dict[str, Any]) -> list[str]:
    """Return the service tier, speed and region names that a request, response or usage object states."""
    said = (holder[key] for key in _TIER_KEYS if key in holder)
    # Bedrock wraps the word in an object.
    return [
        word for value in said if type(word := value.get("type") if type(value) is dict else value) is str
    ]


def from_response(response: Any) -> SpanUsage | None:
    """Return the token usage in a provider's response, given as a dict or JSON text, or None if it has none.

    Usage that appears in several places of the response is merged.
    """
    if type(response) is str and "usage" not in response:
        return None
    response, usage, words = as_mapping(response), None, []
    for path in _PLACES:
        if (not path or path[0] in response) and type(place := dig(response, *path)) is dict:
            words += tier_words(place)
            for key in _USAGE_KEYS:
                usage = fuller(usage, from_object(found)) if (found := place.get(key)) else usage
    if usage:
        usage.tier_words += words
    return usage


def model_in(response: dict[str, Any]) -> str | None:
    """Return the model that a provider's response names, or None if it names none.

    An object that does not look like a response also gives None, since a structured answer may have a `model`
    key too.
    """
    if _RESPONSE_KEYS.isdisjoint(response):
        return None
    places = (dig(response, *path) for path in _PLACES if not path or path[0] in response)
    names = (as_name(pick(place, *_MODEL_KEYS)) for place in places if type(place) is dict)
    return next(filter(None, names), None)


def fuller(known: SpanUsage | None, other: SpanUsage | None) -> SpanUsage | None:
    """Merge two usages of one request, by filling in one of them in place, and return it.

    `known` wins where they conflict, unless `other` shows cache tokens that `known` left out. If either is
    None, the other is returned as it is.
    """
    if known is None or other is None:
        return known or other
    base, rest = (other, known) if _shows_more_cache(other, known) else (known, other)
    if base.input_tokens is None:
        base.input_tokens = rest.input_tokens
    if base.output_tokens is None or base.output_tokens + rest.reasoning_tokens == rest.output_tokens:
        if base.output_tokens != rest.output_tokens:
            base.total_tokens = None  # it may lack the reasoning too
        base.output_tokens = rest.output_tokens
    if base.input_tokens == rest.input_tokens:
        base.total_tokens = base.total_tokens or rest.total_tokens
        base.cache_write_tokens = base.cache_write_tokens or rest.cache_write_tokens
    if base.cache_write_tokens == rest.cache_write_tokens:
        base.cache_write_1h_tokens = base.cache_write_1h_tokens or rest.cache_write_1h_tokens
    base.reasoning_tokens = base.reasoning_tokens or rest.reasoning_tokens
    base.tier_words = sorted({*base.tier_words, *rest.tier_words})
    base.wished_tier_words = base.wished_tier_words or rest.wished_tier_words
    base.stated_usd = known.stated_usd or other.stated_usd
    base.media = max(base.media, rest.media, key=_media_counts)
    base.side_calls = max(base.side_calls, rest.side_calls, key=len)
    base.summed, base.marked_free = base.summed or rest.summed, base.marked_free or rest.marked_free
    return base


def _media_counts(media: Media | None) -> int:
    """Return how many of the audio, image and video token counts in `media` are above zero, or 0 for None."""
    return sum(map(bool, astuple(media))) if media else 0


def _shows_more_cache(other: SpanUsage, known: SpanUsage) -> bool:
    more_tokens = (other.input_tokens or 0) - (known.input_tokens or 0)
    if other.cache_read_tokens is None or known.cache_read_tokens is None:
        return other.cache_read_tokens is not None and more_tokens >= 0
    # `known` assumed that its input included cache tokens that the provider counts separately.
    left_out = [other.cache_write_tokens, other.cache_write_tokens + other.cache_read_tokens]
    if known.writes_apart:
        left_out.append(other.cache_read_tokens)
    return bool(other.cache_apart or other.writes_apart) and more_tokens > 0 and more_tokens in left_out
