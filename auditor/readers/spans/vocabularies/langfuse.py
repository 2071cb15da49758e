"""Langfuse. Its usage buckets are meant to be disjoint, but older data has details inside the main two."""

import re
from collections import Counter

from auditor.readers.spans.raw import RawSpan
from auditor.readers.spans.span import Usage
from auditor.readers.spans.usage import LANGCHAIN_TIERS, from_object, settle
from auditor.readers.spans.values import count, dollars
from auditor.readers.spans.vocabularies.vocabulary import Vocabulary, kind_by

_PREFIX = "langfuse.observation."
_KINDS = {"generation": "model", "tool": "tool", "agent": "agent"}
_SIDES = ("input", "output")
_LIFETIME = re.compile(r"(?:cache|ephemeral).*?_(5m|1h|12h)")


def _kind_by_usage(span: RawSpan) -> str | None:
    """Whatever its type, an observation with an output count is a request, unless requests lie below it."""
    return "model" if count(span.mapping(_PREFIX + "usage_details").get("output")) else None


def _bucket(key: str) -> str | None:
    if "cost" in key:
        return None
    if lifetime := _LIFETIME.search(key):
        return "cache_write_5m" if lifetime[1] == "5m" else "cache_write_1h"
    if "cache" in key:
        return "cache_write" if "creation" in key or "write" in key else "cache_read"
    if "reasoning" in key or "thought" in key:
        return "reasoning"
    # A tier's own count only repeats the main one.
    return (
        None
        if key.endswith(LANGCHAIN_TIERS)
        else next((side for side in _SIDES if key.startswith(side)), None)
    )


def _usage(span: RawSpan) -> Usage | None:
    details = span.mapping(_PREFIX + "usage_details")
    if "input" not in details and "output" not in details:
        return from_object(details)
    figures = {key: figure for key, value in details.items() if (figure := count(value)) is not None}
    main, total = {key: figures.pop(key) for key in _SIDES if key in figures}, figures.pop("total", None)
    # A total of just the main two says that the rest are parts of them. So does OpenInference's spelling.
    inside = total == sum(main.values()) or any("_details." in key for key in figures)
    parts: Counter[str] = Counter()
    for key, figure in figures.items():
        if bucket := _bucket(key):
            # One count of the cache may be there under two names.
            parts[bucket] = max(parts[bucket], figure) if "cache" in bucket else parts[bucket] + figure
    written = max(parts["cache_write"], parts["cache_write_5m"] + parts["cache_write_1h"])
    beside = {
        "input": parts["input"] + parts["cache_read"] + written,
        "output": parts["output"] + parts["reasoning"],
    }
    counts = {name: figure for name, figure in parts.items() if name not in _SIDES}
    counts |= {side: figure + (0 if inside else beside[side]) for side, figure in main.items()}
    usage = settle(counts, cache_apart=None if inside else False)
    if usage:
        usage.tier_words = [tier for tier in LANGCHAIN_TIERS if f"input_{tier}" in details]
        usage.marked_free = details.get("total_cost") == 0
    return usage


def _cost(span: RawSpan) -> float | None:
    costs = span.mapping(_PREFIX + "cost_details")
    return dollars(costs["total"]) if "total" in costs else sum(filter(None, map(dollars, costs.values())))


VOCABULARY = Vocabulary(
    "langfuse",
    marks=(_PREFIX + "type", _PREFIX + "usage_details"),
    kind=(kind_by(_PREFIX + "type", _KINDS), _kind_by_usage),
    model=(_PREFIX + "model.name",),
    usage=(_usage,),
    parameters=(_PREFIX + "model.parameters",),
    cost=(lambda span: _cost(span) or None,),
    prompt=(_PREFIX + "input",),
    reply=(_PREFIX + "output",),
    arguments=(lambda span: span.mapping("metadata").get("inputs"), _PREFIX + "input"),
    result=(_PREFIX + "output",),
)
