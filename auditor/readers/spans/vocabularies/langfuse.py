"""Langfuse's span attributes.

Its usage counts are meant to be disjoint, but older data includes the detailed counts in `input` and
`output`.
"""

import re
from collections import Counter

from auditor.readers.spans.raw import RawSpan
from auditor.readers.spans.span import SpanUsage
from auditor.readers.spans.usage import LANGCHAIN_TIERS, from_object, from_response, model_in, settle
from auditor.readers.spans.values import count, dollars
from auditor.readers.spans.vocabularies.vocabulary import Vocabulary, kind_by

_PREFIX = "langfuse.observation."
_KINDS = {
    "generation": "model",
    "tool": "tool",
    "agent": "agent",
    "embedding": "embedding",
    "evaluator": "evaluator",
}
_SIDES = ("input", "output")
_SIDE_NAMES = {"prompt": "input", "completion": "output"}
_MEDIUM = re.compile(r"(input|output|prompt|completion)_.*?(audio|image|video|modality_[234]$)")
_MODALITIES = {"modality_2": "image", "modality_3": "video", "modality_4": "audio"}  # Vertex AI's numbers
_LIFETIME = re.compile(r"(?:cache|ephemeral).*?_(5m|1h|12h)")


def _kind_by_usage(span: RawSpan) -> str | None:
    """Return "model" for an observation of any type that has an output count, or else None.

    Such a span is still not counted as a request if requests lie below it.
    """
    return "model" if count(span.mapping(_PREFIX + "usage_details").get("output")) else None


def _bucket(key: str) -> str | None:
    """Translate a key of Langfuse's usage details to the count that it belongs to, such as "cache_read".

    The names are those that `usage.settle` takes. Return None for a cost, a count of cache misses or an
    unknown key.
    """
    if "cost" in key or "cache_miss" in key:
        return None
    if key.startswith("tool_use_prompt"):
        return "tool_input"
    if lifetime := _LIFETIME.search(key):
        return "cache_write_5m" if lifetime[1] == "5m" else "cache_write_1h"
    if "cache" in key:
        return "cache_write" if "creation" in key or "write" in key else "cache_read"
    if "reasoning" in key or "thought" in key:
        return "reasoning"
    return next((side for side in _SIDES if key.startswith(side)), None)


def _usage(span: RawSpan) -> SpanUsage | None:
    details = span.mapping(_PREFIX + "usage_details")
    if "input" not in details and "output" not in details:
        return from_object(details)
    figures = {key: figure for key, value in details.items() if (figure := count(value)) is not None}
    main, total = {key: figures.pop(key) for key in _SIDES if key in figures}, figures.pop("total", None)
    # A tier's own count is the uncached input or the non-reasoning output, whatever the main count has.
    tiers = [tier for tier in LANGCHAIN_TIERS if f"input_{tier}" in figures]
    if tiers:
        main = {side: figures.pop(f"{side}_{tiers[0]}", figure) for side, figure in main.items()}
    # If the total is just input plus output, the other counts are parts of those, as in OpenInference.
    inside = total == sum(main.values()) or any("_details." in key for key in figures)
    parts: Counter[str] = Counter()
    for key, figure in figures.items():
        if bucket := _bucket(key.lower()):
            # One count of the cache may be there under two names.
            parts[bucket] = max(parts[bucket], figure) if "cache" in bucket else parts[bucket] + figure
    written = max(parts["cache_write"], parts["cache_write_5m"] + parts["cache_write_1h"])
    beside = {
        "input": parts["input"] + parts["cache_read"] + (0 if tiers else written),
        "output": parts["output"] + parts["reasoning"],
    }
    counts = {name: figure for name, figure in parts.items() if name not in _SIDES}
    counts |= {side: figure + (0 if inside else beside[side]) for side, figure in main.items()}
    if total and figures.get("input_cache_creation") and any("input_ephemeral" in key for key in figures):
        counts["input"] = total - counts.get("output", 0)  # the writes were taken off it twice
    if total and "reasoning" in counts and total < counts.get("input", 0) + counts.get("output", 0):
        counts["total"] = total  # the main output count may have had the reasoning already
    for key, figure in figures.items():
        if (medium := _MEDIUM.match(key.lower())) and "cache" not in key:
            side, name = medium.groups()
            counts[f"{_SIDE_NAMES.get(side, side)}_{_MODALITIES.get(name, name)}"] = figure
    usage = settle(counts, cache_apart=None if inside else False)
    if usage:
        usage.tier_words = tiers
        usage.marked_free = details.get("total_cost") == 0
    return usage


def _usage_in_output(span: RawSpan) -> SpanUsage | None:
    is_request = str(span.get(_PREFIX + "type")).lower() == "generation"
    return from_response(span.get(_PREFIX + "output")) if is_request else None


def _cost(span: RawSpan) -> float | None:
    costs = span.mapping(_PREFIX + "cost_details")
    return dollars(costs["total"]) if "total" in costs else sum(filter(None, map(dollars, costs.values())))


VOCABULARY = Vocabulary(
    "langfuse",
    marks=(_PREFIX + "type", _PREFIX + "usage_details"),
    kind=(kind_by(_PREFIX + "type", _KINDS), _kind_by_usage),
    model=(_PREFIX + "model.name",),
    served_model=(lambda span: model_in(span.mapping(_PREFIX + "output")),),
    usage=(_usage, _usage_in_output),
    parameters=(_PREFIX + "model.parameters",),
    cost=(lambda span: _cost(span) or None,),
    prompt=(_PREFIX + "input",),
    reply=(_PREFIX + "output",),
    arguments=(lambda span: span.mapping("metadata").get("inputs"), _PREFIX + "input"),
    result=(_PREFIX + "output",),
)
