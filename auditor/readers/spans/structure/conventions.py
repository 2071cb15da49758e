"""Infer how an instrumentation counts cached tokens from some of its requests, and apply that to the rest."""

from auditor.readers.spans.models import counts_cache_apart
from auditor.readers.spans.span import Span, SpanUsage

# An input that is only this little above its cached count almost surely includes it.
_NEARLY_ALL = 0.95


def share_conventions(spans: list[Span]) -> None:
    by_model: dict[tuple[str, str | None], list[SpanUsage]] = {}
    by_provider: dict[tuple[str, str | None], list[SpanUsage]] = {}
    for span in spans:
        if span.kind == "model" and span.request and (usage := span.usage) and usage.input_tokens is not None:
            by_model.setdefault((span.source, span.request.model), []).append(usage)
            by_provider.setdefault((span.source, span.request.provider), []).append(usage)
    for (source, model), usages in by_model.items():
        _share_cache_apart(usages, source, model)
    for usages in by_provider.values():
        _restore_zeros(usages)


def _share_cache_apart(usages: list[SpanUsage], source: str, model: str | None) -> None:
    """Add cache tokens to input counts, in place, if other requests show that the logged input excludes them.

    `usages` are those of the requests to one `model` that one instrumentation, named by `source`, logged.
    Where the evidence is weak, the counts are marked as suspect, and may stay as they are.
    """
    apart = [usage for usage in usages if usage.cache_apart]
    writes_apart = [usage for usage in usages if usage.writes_apart]
    if not apart and not writes_apart:
        return
    unsure = [usage for usage in usages if usage.cache_apart is None and _cached(usage)]
    # Their input count could include the whole cache.
    whole = [usage for usage in unsure if not usage.writes_apart]
    if not apart and ("litellm" in source or any(usage.cache_read_tokens for usage in writes_apart)):
        # In 2025 LiteLLM counted Anthropic's reads inside the input, and its writes outside.
        for usage in whole:
            usage.input_tokens = (usage.input_tokens or 0) + usage.cache_write_tokens
        _doubt(unsure)
        return
    if whole and all(usage.cache_guessed for usage in apart):
        # The calls that count the cache apart may be faulty responses, and not the source's convention.
        look_whole = all(_cached(usage) >= _NEARLY_ALL * (usage.input_tokens or 0) for usage in whole)
        if look_whole or not counts_cache_apart(model):
            _doubt(whole)
            if look_whole or len(apart) + len(writes_apart) < len(whole):
                return
    for usage in unsure:
        outside = (usage.cache_read_tokens or 0) if usage.writes_apart else _cached(usage)
        usage.input_tokens, usage.cache_apart = (usage.input_tokens or 0) + outside, True


def _cached(usage: SpanUsage) -> int:
    return (usage.cache_read_tokens or 0) + usage.cache_write_tokens


def _doubt(usages: list[SpanUsage]) -> None:
    for usage in usages:
        if usage.cache_read_tokens:
            usage.doubt = usage.doubt or "cache"


def _restore_zeros(usages: list[SpanUsage]) -> None:
    """Set missing cache-read counts to 0 if some of `usages` have cached tokens, but none states 0 reads.

    `usages` come from one instrumentation and provider, which is then taken to leave out zeros.
    """
    reads = {usage.cache_read_tokens for usage in usages}
    if None in reads and 0 not in reads and any(map(_cached, usages)):
        for usage in usages:
            usage.cache_read_tokens = usage.cache_read_tokens or 0
