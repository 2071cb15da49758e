"""Suggest limits on turns, tool calls, tokens and time from what an agent used in the traces."""

from msgspec import Struct

from auditor.evidence.limits import BASIS, is_spared, suggested_limit
from auditor.rules.case import Case
from auditor.system.model import Budget
from reports.numbers import count


class Suggestion(Struct, frozen=True):
    limits: dict[str, int]  # by `Budget` field, such as "turns"
    crossings: int  # the successful crossings that the limits are based on

    def basis(self, few_crossings: int) -> str:
        basis = f"{BASIS}, of {count(self.crossings, 'use')}"
        return f"{basis}, too few to rely on" if self.crossings < few_crossings else basis


def is_limited(budget: Budget | None) -> bool:
    """Whether the budget can stop a loop. A limit on errors alone cannot stop a loop of successful calls."""
    return budget is not None and budget != Budget(errors=budget.errors)


def in_units(key: str, value: float) -> str:
    """Format a budget's value with its unit: `tool_calls` and 1 give "1 tool call"."""
    return f"{value:,.10g} {key.replace('_', ' ').removesuffix('s' if value == 1 else '')}"


def suggest_budget(case: Case, name: str) -> Suggestion | None:
    """Suggest limits on turns, tool calls, tokens and seconds that the agent's successful crossings fit in.

    A coding agent gets only a limit on turns. Return `None` if the traces give no figure for any limit.
    """
    spends = [visit.spend for visit in case.visits.get(name, ()) if visit.spend and is_spared(visit.outcome)]
    limits: dict[str, int] = {}
    for key in ("turns",) if case.in_coding_session(name) else ("turns", "tool_calls", "tokens", "seconds"):
        if limit := suggested_limit(used for spend in spends if (used := getattr(spend, key)) is not None):
            limits[key] = limit
    return Suggestion(limits, len(spends)) if limits else None
