"""The scorecard on page one: each boundary's gates and their measurements, its verdict and its price."""

from collections.abc import Sequence
from typing import NamedTuple

from gates.result import GateResult
from gates.thresholds import Thresholds
from reports.audit.document import Audit, Boundary
from reports.numbers import UNKNOWN, count, multiple, ratio, tokens, usd
from reports.wording import basis, boundaries, savings
from reports.wording.common import VERDICTS, Table

TITLE = "The three gates"
GATE_HEADS = ("Compression", "Permissions", "Contained")
METHOD = "The gates are a design method, and are not shown to predict cost or quality."


class Score(NamedTuple):
    status: str  # pass, fail or unknown
    measure: str  # what was measured, in a few words

    def __str__(self) -> str:
        return " ".join(filter(None, self))


class Row(NamedTuple):
    name: str
    scores: tuple[Score, ...]  # one for each gate
    verdict: str | None  # a key of `VERDICTS`; None if the row groups boundaries whose verdicts differ
    label: str  # the verdict in words
    effect: str  # the saving from collapsing only this boundary, for the report's period
    boundary: Boundary | None = None  # None if the row groups several boundaries


def rows(audit: Audit, most: int = 8) -> list[Row]:
    """Return the rows of the table of gate results: the most important boundaries, then one for the rest.

    Those are at most `most` rows. Boundaries whose children left no log share one more row.
    """
    unlogged = boundaries.without_log(audit)
    logged = len(audit.boundaries) - len(unlogged)
    shown = boundaries.weightiest(audit, most if logged <= most else most - 1, unlogged)
    has_one_parent = boundaries.only_parent(audit.boundaries) is not None
    found = [
        Row(
            boundary.child if has_one_parent else boundaries.title(boundary),
            scores(boundary, audit.thresholds),
            boundary.verdict,
            boundaries.verdict(boundary),
            _effect(boundary, audit),
            boundary,
        )
        for boundary in shown
    ]
    if others := [found for found in audit.boundaries if found not in shown and found not in unlogged]:
        found.append(_of_several(count(len(others), "other"), others, ""))
    if unlogged:
        label = boundaries.no_log_label(len({boundary.child for boundary in unlogged}))
        found.append(_of_several(label, unlogged, UNKNOWN))
    return found


def scores(boundary: Boundary, thresholds: Thresholds) -> tuple[Score, ...]:
    gates = boundary.gates
    return (
        Score(gates.compression.status, _compression(gates.compression, thresholds)),
        Score(gates.permission.status, _permission(gates.permission)),
        Score(gates.containment.status, _containment(boundary)),
    )


def head(audit: Audit) -> list[str]:
    """Return the scorecard's column headings. The saving's column is left out if there are no runs."""
    parent = boundaries.only_parent(audit.boundaries)
    first = "Boundary" if parent is None else f"Under {parent}"
    return [first, *GATE_HEADS, "Verdict", "Collapsed"][: 6 if basis.today(audit).runs else 5]


def table(audit: Audit, found: Sequence[Row]) -> Table:
    names = head(audit)
    cells = [[row.name, *map(str, row.scores), row.label, row.effect][: len(names)] for row in found]
    return Table(names, cells, (5,))


def notes(audit: Audit, found: Sequence[Row]) -> str:
    is_priced = any(boundary.savings.tokens is not None for boundary in audit.boundaries)
    sampled = next((size for boundary in audit.boundaries if (size := boundary.savings.sampled_runs)), None)
    source = f", from a sample of {count(sampled, 'run')}" if sampled else ""
    parts = [
        "A subagent earns its context by passing one gate: it reads "
        f"{multiple(audit.thresholds.compression_ratio)} what it reports, keeps permissions apart (extra "
        "tools are not enough), or contains failures (1/6 is one in six uses). Collapsed, its parent does "
        "its work.",
        METHOD,
        f"Each collapse is estimated alone, {basis.span(audit)}{source}." if is_priced else "",
        "*Provisional." if any(row.label.endswith("*") for row in found) else "",
    ]
    return " ".join(filter(None, parts))


def _effect(boundary: Boundary, audit: Audit) -> str:
    """Word the saving from collapsing one boundary for a table cell, such as "saves $13".

    The amount has two significant digits, unless the report's summary gives it elsewhere too. Then both are
    rounded alike.
    """
    elsewhere = [step.savings for step in audit.roadmap.steps]
    elsewhere += [audit.next_trial.savings] if audit.next_trial else []
    elsewhere += [audit.plan.savings] if audit.plan.search == "given" else []
    is_repeated = any(other.cost_usd == boundary.savings.cost_usd for other in elsewhere)
    return savings.brief(basis.of(audit, boundary.savings), basis.money(audit) if is_repeated else usd)


def _compression(gate: GateResult, thresholds: Thresholds) -> str:
    """Format the compression gate's ratio of tokens read to tokens reported, for a table cell.

    If the ratio alone would suggest the opposite result, the tokens kept out of the parent are added. Without
    a ratio, the cell gives the tokens of history that the child does not inherit, or is empty.
    """
    measured, kept_out, shed = (
        value if isinstance(value := gate.measurements.get(key), int | float) else None
        for key in ("ratio", "median_kept_out_tokens", "median_shed_tokens")
    )
    if measured is None:
        return "" if shed is None else f"sheds {tokens(shed)} tokens"
    words = ratio(measured, line=thresholds.compression_ratio)
    if (measured >= thresholds.compression_ratio) == (gate.status == "pass"):
        return words
    return (
        f"{words}, {'keeps' if gate.status == 'pass' else 'only'} {tokens(max(0, kept_out or 0))} tokens out"
    )


def _permission(gate: GateResult) -> str:
    if gate.status != "fail":
        kept_apart = str(gate.measurements.get("keeps_apart") or "")
        return "stops leak" if kept_apart == "trifecta" else kept_apart
    gained = gate.measurements.get("parent_would_gain_tools")
    if gate.measurements.get("child_tools_basis") == "unseen" or not isinstance(gained, list):
        return ""
    return f"+{count(len(gained), 'tool')}"


def _containment(boundary: Boundary) -> str:
    measurements = boundary.gates.containment.measurements
    if measurements.get("restart_point"):
        return "restart point"
    if isinstance(incidents := measurements.get("incidents"), int):
        return f"{incidents:,}/{boundary.crossings:,}"
    return "handoff" if boundary.kind == "handoff" and boundary.crossings else ""


def _of_several(name: str, group: Sequence[Boundary], effect: str) -> Row:
    """Return one table row, labelled `name`, that summarises the gates and verdicts of several boundaries.

    `effect` is the text for the row's saving column.
    """

    def score(gates: Sequence[GateResult]) -> Score:
        statuses = {gate.status for gate in gates}
        passed = sum(gate.status == "pass" for gate in gates)
        mixed = {0: "none pass", 1: "1 passes"}.get(passed, f"{passed} pass")
        return Score(statuses.pop(), "") if len(statuses) == 1 else Score("", mixed)

    by_gate = zip(*(boundary.gates.by_name().values() for boundary in group), strict=True)
    found, verdicts = tuple(map(score, by_gate)), {boundary.verdict for boundary in group}
    if len(verdicts) > 1:
        return Row(name, found, None, "mixed", effect)
    verdict = verdicts.pop()
    star = "*" if any(map(boundaries.is_starred, group)) else ""
    return Row(name, found, verdict, VERDICTS[verdict] + star, effect)
