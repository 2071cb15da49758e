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
    """Return the baseline, the later side, and why it is that way round."""
    sides = [Side(*pair) for pair in zip((first, second), _labels(first, second), strict=True)]
    # An audit that an earlier release saved has only the days.
    for key in ("last_run_at", "last_day", "first_day"):
        one, other = (getattr(side.audit, key) for side in sides)
        if one and other and one != other:
            early, late = sides if one < other else reversed(sides)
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
