"""Phrases that name boundaries and explain their verdicts, for use in the decision's sentences."""

from collections.abc import Sequence

from gates.words import briefly
from reports.audit.document import Boundary
from reports.numbers import multiple
from reports.wording.boundaries import measured_ratio


def some_of(some: Sequence[Boundary], boundaries: Sequence[Boundary]) -> str:
    """Describe `some` as a part of all the `boundaries`, such as "2 of 5 subagents" or "both subagents".

    If there is only one boundary in all, return its child's name.
    """
    if len(boundaries) == 1:
        return some[0].child
    noun = (
        "subagents" if len({boundary.child for boundary in boundaries}) == len(boundaries) else "boundaries"
    )
    if len(some) < len(boundaries):
        return f"{len(some)} of {len(boundaries)} {noun}"
    return f"both {noun}" if len(some) == 2 else f"all {len(some)} {noun}"


def with_verdict(boundaries: Sequence[Boundary], *verdicts: str) -> list[Boundary]:
    return [boundary for boundary in boundaries if boundary.verdict in verdicts]


def children(boundaries: Sequence[Boundary]) -> str:
    return briefly(list(dict.fromkeys(boundary.child for boundary in boundaries)))


def kept(boundaries: Sequence[Boundary]) -> str:
    """Return a "Keep ..." sentence naming the subagents with the verdict `keep`, or "" if there are none."""
    passing = with_verdict(boundaries, "keep")
    elsewhere = {boundary.child for boundary in boundaries if boundary.verdict != "keep"}
    names = [
        f"{boundary.child} (under {boundary.parent})" if boundary.child in elsewhere else boundary.child
        for boundary in passing
    ]
    if len(passing) != 1:
        return f"Keep {briefly(list(dict.fromkeys(names)))}." if passing else ""
    return f"Keep {names[0]}: it {_merit(passing[0])}."


def _merit(boundary: Boundary) -> str:
    """Return a verb phrase for the passed gate that is the reason to keep a boundary: "contains failures"."""
    deciding, ratio = boundary.gates.deciding(), measured_ratio(boundary)
    if deciding == "compression":
        return "sheds history" if ratio is None else f"reads {multiple(ratio)} what it reports"
    return "keeps permissions apart" if deciding == "permission" else "contains failures"


def to_settle(unknown: Sequence[Boundary]) -> str:
    steps = list(dict.fromkeys(step for boundary in unknown for step in boundary.to_settle))
    if len(steps) > 1 and all(boundary.gates.compression.status != "unknown" for boundary in unknown):
        return "To settle it, describe the agents and their tools; boundary-audit init drafts a description."
    if len(unknown) > 1 and all(boundary.gates.compression.status == "unknown" for boundary in unknown):
        return "To settle it, add the subagents' own logs, with token usage."
    return f"To settle it, {steps[0][0].lower()}{steps[0][1:]}" if steps else ""


def join(*sentences: str) -> str:
    return " ".join(filter(None, sentences))
