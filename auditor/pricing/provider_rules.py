"""Load the providers' rules for caches, context windows and price tiers from `provider_rules.toml`."""

import tomllib
from collections.abc import Mapping
from fnmatch import fnmatchcase
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

from msgspec import Struct

from auditor.pricing.table import midnight_s


class ModelRules(Struct, frozen=True, gc=False):
    """A model's rules for prompt caching, reasoning tokens and its context window."""

    min_cache_tokens: int
    cache_step_tokens: int
    keeps_reasoning: bool  # whether reasoning is sent back, and billed, as input of later calls
    cache_lifetime_s: float | None = None  # None where the provider promises none
    window_tokens: int | None = None


@cache
def _data() -> dict[str, Any]:
    return tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))


@cache
def as_of_s() -> float:
    """Return the date of `provider_rules.toml`, as a timestamp. Calls with no time are priced on it."""
    return midnight_s(_data()["as_of"])


def newer_models() -> dict[str, dict[str, Any]]:
    """Return our own price entries, by model name, for models that the public table does not have yet.

    Each has `window_tokens` and `usd_per_mtok`: input, output, cache read, 5-minute write, 1-hour write.
    """
    models: dict[str, dict[str, Any]] = _data()["model"]
    return models


@lru_cache(maxsize=4096)  # each batch of runs asks again
def listed_rules(model_id: str, at_s: float) -> Mapping[str, Any]:
    """Merge the `[[rule]]` entries of `provider_rules.toml` that apply to the model at time `at_s`.

    The keys are that file's own, such as `cache_lifetime_s` and `tier_factors`. A later entry wins.
    """
    found: dict[str, Any] = {}
    for rule in _data()["rule"]:
        in_force = "until" not in rule or at_s < midnight_s(rule["until"])
        if in_force and any(fnmatchcase(model_id, pattern) for pattern in rule["models"]):
            found |= rule
    return found
