"""Read a request's token usage, price tier and stated cost from its span."""

from functools import reduce

from auditor.readers.spans.models import once
from auditor.readers.spans.raw import RawSpan
from auditor.readers.spans.span import SpanUsage
from auditor.readers.spans.usage import fuller, settle, tier_words
from auditor.readers.spans.values import as_mapping, count, dollars
from auditor.readers.spans.vocabularies.vocabulary import Vocabulary, first

# The requested tiers that change the price. Others, such as `auto`, say nothing about it.
_PRICED_REQUESTED_TIERS = ("flex", "priority", "fast", "us")
_CACHE_HIT_S = 2.0


def usage_of(span: RawSpan, vocabulary: Vocabulary, is_embedding: bool = False) -> SpanUsage | None:
    """Return the span's token usage, with its price tier and logged cost, or None if it has no counts.

    `vocabulary` says which attributes hold them. With `is_embedding`, a total stands in for a missing input
    count, since an embedding request has no output.
    """
    counts = {}
    for name, sources in vocabulary.counts.items():
        if (figure := count(first(sources, span))) is not None:
            counts[name] = figure
    if is_embedding and "total" in counts:  # it has no output, so some providers give only a total
        counts.setdefault("input", counts["total"])
    if vocabulary.omits_zeros:
        counts.setdefault("cache_read", 0)
    usage_objects: list[SpanUsage] = [
        whole for source in vocabulary.usage if (whole := first((source,), span))
    ]
    usage = reduce(fuller, usage_objects, settle(counts, first(vocabulary.cache_apart, span)))
    if usage:
        # The response may show that a surplus in the total is input, such as results of Gemini's own tools.
        same_total = [
            whole for whole in usage_objects if whole.total_tokens == usage.total_tokens is not None
        ]
        usage.input_tokens = max(
            [usage, *same_total], key=lambda candidate: candidate.input_tokens or 0
        ).input_tokens
        usage.stated_usd = dollars(first(vocabulary.cost, span)) or usage.stated_usd
        usage.side_calls = usage.side_calls or first(vocabulary.side_calls, span) or []
        for source in vocabulary.tier:
            said = first((source,), span)
            usage.tier_words += [
                word for word in (said if type(said) is list else [said]) if type(word) is str
            ]
        usage.tier_words = list(map(once, usage.tier_words))
        if not usage.tier_words:
            requested = tier_words(as_mapping(first(vocabulary.parameters, span)))
            usage.wished_tier_words = [word for word in requested if word in _PRICED_REQUESTED_TIERS]
    return usage


def is_cache_hit(span: RawSpan, vocabulary: Vocabulary, usage: SpanUsage | None) -> bool:
    """Whether a response cache, and no model, answered the request.

    A cached answer repeats the usage of the original request, which must not be billed again.
    """
    if any(str(first((source,), span)).lower() == "true" for source in vocabulary.cache_hit):
        return True
    # LangChain's only sign is an instant answer with a cost of zero.
    return bool(usage and usage.marked_free) and (span.end_s or 0) - (span.start_s or 0) < _CACHE_HIT_S
