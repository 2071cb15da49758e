"""Limits suggested by what an agent really used."""

from collections.abc import Sequence

from msgspec import Struct

from auditor.evidence.limits import BASIS, suggested_limit
from auditor.rules.observation import Visit
from auditor.system.model import Budget
from reports.numbers import count


class Suggestion(Struct, frozen=True):
    limits: dict[str, int]  # by the key of a budget
    crossings: int  # the finished ones behind it

    def basis(self, few_crossings: int) -> str:
        basis = f"{BASIS}, of {count(self.crossings, 'finished crossing')}"
        return f"{basis}, too few to rely on" if self.crossings < few_crossings else basis


def is_limited(budget: Budget | None) -> bool:
    """A limit on tool calls bounds the turns too. One on errors does not stop a loop that succeeds."""
    return budget is not None and budget != Budget(errors=budget.errors)


def in_units(key: str, value: float) -> str:
    """`tool_calls` and 1 make "1 tool call"."""
    return f"{value:,.10g} {key.replace('_', ' ').removesuffix('s' if value == 1 else '')}"


def suggest_budget(visits: Sequence[Visit]) -> Suggestion | None:
    spends = [visit.spend for visit in visits if visit.spend and visit.outcome == "ok"]
    limits: dict[str, int] = {}
    for key in ("turns", "tool_calls", "tokens", "seconds"):
        if limit := suggested_limit(used for spend in spends if (used := getattr(spend, key)) is not None):
            limits[key] = limit
    return Suggestion(limits, len(spends)) if limits else None
