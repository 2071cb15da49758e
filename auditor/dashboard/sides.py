"""Decide which of two compared audits is the baseline, and give them labels that differ."""

from typing import NamedTuple

from auditor.dashboard.opened import Opened
from reports.audit.document import Audit

_DEEPEST = 4  # the most parts of a path that a label may show


class Side(NamedTuple):
    opened: Opened
    label: str

    @property
    def audit(self) -> Audit:
        return self.opened.original


def in_order(first: Opened, second: Opened) -> tuple[Side, Side, str]:
    """Return (the baseline, the later audit, a sentence that explains this order)."""
    sides = [Side(*pair) for pair in zip((first, second), _labels(first, second), strict=True)]
    for early, late in (sides, sides[::-1]):
        if _is_older(early.audit, late.audit):
            return early, late, "The baseline is the side whose runs are older."
    return (
        sides[0],
        sides[1],
        "The times do not tell which is older, so the baseline is the one opened first.",
    )


def _is_older(one: Audit, other: Audit) -> bool:
    """Whether the runs of `one` are older than those of `other`.

    The dates decide if they differ. Otherwise `one`'s last run must have started before `other`'s first, so
    runs that interleave, as the arms of a trial do, have no order.
    """
    days = [(audit.last_day or "", audit.first_day or "") for audit in (one, other)]
    if days[0] != days[1]:
        return all(days[0]) and days[0] < days[1]
    return bool(one.last_run_at and other.first_run_at and one.last_run_at < other.first_run_at)


def _labels(first: Opened, second: Opened) -> tuple[str, str]:
    for depth in range(1, _DEEPEST + 1):
        if first.source.label(depth) != second.source.label(depth):
            return first.source.label(depth), second.source.label(depth)
    return f"{first.label} (opened first)", f"{second.label} (opened second)"
