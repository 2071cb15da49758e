"""Check spans against the token counts in the providers' own responses, where those follow OpenAI's format.

This supplies the cached counts that several instrumentors omit, and finds responses that no span reports. A
streamed response is not read, since that would consume it before the project does.
"""

from __future__ import annotations

import json
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

# The attributes for the input, the output and the cached part of the input.
_VOCABULARIES = (
    ("llm.token_count.prompt", "llm.token_count.completion", "llm.token_count.prompt_details.cache_read"),
    ("gen_ai.usage.input_tokens", "gen_ai.usage.output_tokens", "gen_ai.usage.cache_read.input_tokens"),
    ("gen_ai.usage.prompt_tokens", "gen_ai.usage.completion_tokens", "gen_ai.usage.cache_read.input_tokens"),
)

_cached_tokens: dict[tuple[int, int], int] = {}  # the latest cached count, by input and output counts
unreported: list[int] = []  # the input counts of the responses that no span has reported yet


def note(response: Any) -> None:
    """Remember the token counts of a model's HTTP response, to check a later span against."""
    with suppress(ValueError, LookupError, TypeError, AttributeError):
        usage = json.loads(response._content)["usage"]
        given, written = ("prompt", "completion") if "prompt_tokens" in usage else ("input", "output")
        counts = int(usage[f"{given}_tokens"]), int(usage[f"{written}_tokens"])
        if "total_tokens" in usage and counts[0]:  # Anthropic's has no total, and counts its input otherwise
            unreported.append(counts[0])
            _cached_tokens[counts] = int(usage[f"{given}_tokens_details"]["cached_tokens"])


def missing_attributes(attributes: Mapping[str, Any]) -> dict[str, int]:
    """Return `{attribute name: cached tokens}` to add to a span with these `attributes`, or an empty dict.

    The count comes from an earlier HTTP response with the same input and output counts, if the span has no
    cache count of its own. That response also stops counting as one that no span reported.
    """
    counts = {key: value for key, value in attributes.items() if "token" in key and type(value) is int}
    for value in set(counts.values()):
        with suppress(ValueError):
            unreported.remove(value)
    if any("cache" in key for key in counts):
        return {}
    return {
        cached: _cached_tokens[counts[given], counts[written]]
        for given, written, cached in _VOCABULARIES
        if (counts.get(given), counts.get(written)) in _cached_tokens
    }
