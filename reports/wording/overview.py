"""The boundaries on page one: a verdict, a few words on why, and the price of collapsing each."""

from collections.abc import Sequence
from typing import NamedTuple

from reports.audit.document import Audit, Boundary
from reports.audit.savings import REAL_REFACTORS
from reports.numbers import UNKNOWN, count, multiple
from reports.wording import basis, boundaries, savings
from reports.wording.common import VERDICTS, Table

MEANING = (
    "Collapsed, a subagent's work is done by its parent. It stays if it passes a gate: "
    "it reads far more than it reports, guards permissions, or contains failures."
)


class Row(NamedTuple):
    name: str
    verdict: str | None  # its key; None where the row stands for several that differ
    label: str  # the verdict in words
    why: str
    effect: str  # of collapsing it alone, on the one basis
    boundary: Boundary | None = None  # None where the row stands for several


def rows(audit: Audit, most: int = 9, details_in: str = "the appendix") -> list[Row]:
    """Those in the plan and the dearest, a row for the others, and a row for those with no log."""
    unlogged = boundaries.without_log(audit)
    logged = len(audit.boundaries) - len(unlogged)
    shown = boundaries.weightiest(audit, most if logged <= most else most - 1, unlogged)
    has_one_parent = boundaries.only_parent(audit.boundaries) is not None
    found = [
        Row(
            each.child if has_one_parent else boundaries.title(each),
            each.verdict,
            boundaries.verdict(each),
            why(each),
            savings.brief(basis.of(audit, each.savings)),
            each,
        )
        for each in shown
    ]
    if others := [each for each in audit.boundaries if each not in shown and each not in unlogged]:
        found.append(_of_several(others, details_in))
    if unlogged:
        label = boundaries.no_log_label(len({each.child for each in unlogged}))
        found.append(Row(label, "unknown", VERDICTS["unknown"], "add their logs", UNKNOWN))
    return found


def head(audit: Audit) -> list[str]:
    """With nothing to price, it lacks the last column."""
    parent = boundaries.only_parent(audit.boundaries)
    first = "Boundary" if parent is None else f"Under {parent}"
    return [first, "Verdict", "Why", "If collapsed"][: 4 if basis.today(audit).runs else 3]


def table(audit: Audit, found: Sequence[Row]) -> Table:
    names = head(audit)
    return Table(names, [[row.name, row.label, row.why, row.effect][: len(names)] for row in found], (3,))


def notes(audit: Audit, found: Sequence[Row]) -> list[str]:
    """The one place where a report says how real collapses turned out."""
    is_priced = any(each.savings.tokens is not None for each in audit.boundaries)
    parts = [
        f"Each figure is estimated alone, {basis.span(audit)}." * is_priced,
        "*Provisional." * any(row.label.endswith("*") for row in found),
    ]
    lines = [" ".join(filter(None, [MEANING, *parts]))]
    return lines + [REAL_REFACTORS] * (is_priced or bool(audit.plan.collapse and audit.plan.savings.tokens))


def why(boundary: Boundary) -> str:
    """Give the reason for the verdict in a few words, which can follow "it"."""
    gates, deciding = boundary.gates, boundary.gates.deciding()
    if deciding == "permission":
        return "guards permissions"
    if deciding == "compression":
        ratio = boundaries.measured_ratio(boundary)
        return "sheds history" if ratio is None else f"reads {multiple(ratio)} its report"
    if deciding == "containment":
        return "contains failures"
    if boundary.verdict == "keep_for_cost":
        return "is cheaper apart" if boundary.savings.worth < 0 else "would not fit"
    if boundary.verdict != "unknown":
        return "passes no gate"
    if gates.compression.status == "unknown":
        return "needs fuller logs" if boundary.crossings else "needs traces"
    return "permissions unknown" if gates.permission.status == "unknown" else "needs fuller logs"


def _of_several(others: Sequence[Boundary], details_in: str) -> Row:
    name, verdicts = count(len(others), "other"), {each.verdict for each in others}
    if len(verdicts) > 1:
        return Row(name, None, "mixed", f"see {details_in}", "")
    doubted = next((each for each in others if each.provisional), others[0])
    return Row(name, doubted.verdict, boundaries.verdict(doubted), f"see {details_in}", "")
