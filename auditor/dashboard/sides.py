"""Which of two audits is the baseline, and names that tell them apart."""

from typing import NamedTuple

from auditor.dashboard.opened import Opened
from reports.audit.document import Audit

_DEEPEST = 4  # parts of a path


class Side(NamedTuple):
    opened: Opened
    label: str

    @property
    def audit(self) -> Audit:
        return self.opened.original


def in_order(first: Opened, second: Opened) -> tuple[Side, Side, str]:
    """The baseline, the later side, and why it is that way round."""
    sides = [Side(*pair) for pair in zip((first, second), _labels(first, second), strict=True)]
    days = [(each.original.last_day, each.original.first_day) for each in (first, second)]
    if all(map(all, days)) and days[0] != days[1]:
        early, late = sides if days[0] < days[1] else reversed(sides)
        return early, late, "The baseline is the side whose runs are older."
    return (
        sides[0],
        sides[1],
        "The dates do not tell which is older, so the baseline is the one opened first.",
    )


def _labels(first: Opened, second: Opened) -> tuple[str, str]:
    for depth in range(1, _DEEPEST + 1):
        if first.source.label(depth) != second.source.label(depth):
            return first.source.label(depth), second.source.label(depth)
    return f"{first.label} (opened first)", f"{second.label} (opened second)"
