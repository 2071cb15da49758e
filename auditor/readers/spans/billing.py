"""Read a request's token usage, price tier and stated cost from its span."""

from functools import reduce

from auditor.readers.spans.models import once
from auditor.readers.spans.raw import RawSpan
from auditor.readers.spans.span import SpanUsage
from auditor.readers.spans.usage import fuller, settle, tier_words
from auditor.readers.spans.values import as_mapping, count, dollars
from auditor.readers.spans.vocabularies.vocabulary import Vocabulary, first

# The requested tiers that change the price. Others, such as `auto`, say nothing about it.
_PRICED_WISHES = ("flex", "priority", "fast", "us")
_CACHE_HIT_S = 2.0


def usage_of(span: RawSpan, words: Vocabulary, is_embedding: bool = False) -> SpanUsage | None:
    counts = {}
    for name, sources in words.counts.items():
        if (figure := count(first(sources, span))) is not None:
            counts[name] = figure
    if is_embedding and "total" in counts:  # it has no output, so some providers give only a total
        counts.setdefault("input", counts["total"])
    if words.omits_zeros:
        counts.setdefault("cache_read", 0)
    wholes: list[SpanUsage] = [whole for source in words.usage if (whole := first((source,), span))]
    usage = reduce(fuller, wholes, settle(counts, first(words.cache_apart, span)))
    if usage:
        # The response may show that a surplus in the total is input, such as results of Gemini's own tools.
        shown = [whole for whole in wholes if whole.total_tokens == usage.total_tokens is not None]
        usage.input_tokens = max([usage, *shown], key=lambda each: each.input_tokens or 0).input_tokens
        usage.stated_usd = dollars(first(words.cost, span)) or usage.stated_usd
        usage.side_calls = usage.side_calls or first(words.side_calls, span) or []
        for source in words.tier:
            said = first((source,), span)
            usage.tier_words += [
                word for word in (said if type(said) is list else [said]) if type(word) is str
            ]
        usage.tier_words = list(map(once, usage.tier_words))
        if not usage.tier_words:
            wishes = tier_words(as_mapping(first(words.parameters, span)))
            usage.wished_tier_words = [word for word in wishes if word in _PRICED_WISHES]
    return usage


def is_cache_hit(span: RawSpan, words: Vocabulary, usage: SpanUsage | None) -> bool:
    """Whether a response cache answered. Its answer repeats the usage of the first request."""
    if any(str(first((source,), span)).lower() == "true" for source in words.cache_hit):
        return True
    # LangChain's only sign is an instant answer with a cost of zero.
    return bool(usage and usage.marked_free) and (span.end_s or 0) - (span.start_s or 0) < _CACHE_HIT_S
