"""Splits the change in cost per run by agent and cause, so that the parts add up to it."""

from collections.abc import Iterator
from itertools import combinations
from math import comb
from typing import get_args

from msgspec.structs import replace

from auditor.check.factors import Factors, factors
from auditor.check.outliers import case_moves
from auditor.check.pairing import Sample
from reports.check.document import Cause, CostPart, Mover
from reports.numbers import number, percent, tokens

_CAUSES: tuple[Cause, ...] = get_args(Cause)
_NOTHING_USD = 1e-12
_MOST_MOVERS = 3


def explain(sample: Sample) -> list[CostPart]:
    """Every run of the sample must have a cost."""
    before, after = factors(sample.before), factors(sample.after)
    parts = [
        CostPart(
            agent, "crossings", -old.cost_usd, "agent gone", f"{_figure(old.crossings)} → 0 crossings a run"
        )
        for agent, old in before.items()
        if agent not in after
    ]
    for agent, new in after.items():
        if old := before.get(agent):
            parts += (
                CostPart(agent, cause, usd, *_words(cause, old, new, usd)) for cause, usd in _shares(old, new)
            )
        else:
            parts.append(
                CostPart(
                    agent,
                    "crossings",
                    new.cost_usd,
                    "new agent",
                    f"0 → {_figure(new.crossings)} crossings a run",
                )
            )
    parts = [part for part in parts if abs(part.cost_usd) > _NOTHING_USD]
    return sorted(parts, key=lambda part: (-abs(part.cost_usd), part.agent, part.cause))


def movers(sample: Sample) -> list[Mover]:
    ranked = sorted(
        case_moves(sample), key=lambda mover: (-abs(mover.after_usd - mover.before_usd), mover.case)
    )
    return [each for each in ranked[:_MOST_MOVERS] if abs(each.after_usd - each.before_usd) > _NOTHING_USD]


def _shares(old: Factors, new: Factors) -> Iterator[tuple[Cause, float]]:
    """Shapley values: what a cause adds, averaged over every order in which the causes could have come."""
    costs = {
        frozenset(changed): replace(old, **{cause: getattr(new, cause) for cause in changed}).cost_usd
        for size in range(len(_CAUSES) + 1)
        for changed in combinations(_CAUSES, size)
    }
    others = len(_CAUSES) - 1
    for cause in _CAUSES:
        steps = (
            (costs[earlier | {cause}] - cost) / comb(others, len(earlier))
            for earlier, cost in costs.items()
            if cause not in earlier
        )
        yield cause, sum(steps) / len(_CAUSES)


def _words(cause: Cause, old: Factors, new: Factors, cost_usd: float) -> tuple[str, str]:
    more, longer = ("more", "longer") if cost_usd > 0 else ("fewer", "shorter")
    match cause:
        case "crossings":
            return f"{more} crossings", f"{_figure(old.crossings)} → {_figure(new.crossings)} a run"
        case "turns":
            return f"{more} turns", f"{_figure(old.turns)} → {_figure(new.turns)} calls each time"
        case "prompts":
            tier = "" if abs(old.prompts.surcharge - new.prompts.surcharge) < 0.01 else ", and another tier"
            return f"{longer} prompts", _token_change(old.prompts.tokens, new.prompts.tokens) + tier
        case "answers":
            return f"{longer} answers", _token_change(old.answers, new.answers)
        case "cache":
            return "lost cache" if cost_usd > 0 else "better cache", _cache_change(old.cache, new.cache)
        case "model" if old.model.models != new.model.models:
            return "another model", f"{', '.join(old.model.models)} → {', '.join(new.model.models)}"
        case "model":
            return "another model mix", ", ".join(new.model.models)


def _cache_change(old: tuple[float, ...], new: tuple[float, ...]) -> str:
    """Names the share that moved most, and reads where they moved as much as any."""
    names = {1: "read", 2: "written", 3: "written for 1 h"}
    index = max(names, key=lambda index: abs(new[index] - old[index]) * (2 if index == 1 else 1))
    return f"{percent(old[index])} → {percent(new[index])} of input {names[index]}"


def _token_change(old: float, new: float) -> str:
    return f"{tokens(old, digits=3)} → {tokens(new, digits=3)} tokens a call"


def _figure(value: float) -> str:
    return number(value, digits=3)
