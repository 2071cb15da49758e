"""Boundaries as parts of a sentence."""

from collections.abc import Sequence

from gates.words import briefly, listed
from reports.audit.document import Boundary
from reports.wording.overview import why


def some_of(some: Sequence[Boundary], boundaries: Sequence[Boundary]) -> str:
    if len(boundaries) == 1:
        return some[0].child
    noun = "subagents" if len({each.child for each in boundaries}) == len(boundaries) else "boundaries"
    if len(some) < len(boundaries):
        return f"{len(some)} of {len(boundaries)} {noun}"
    return f"both {noun}" if len(some) == 2 else f"all {len(some)} {noun}"


def children(boundaries: Sequence[Boundary]) -> str:
    return briefly(list(dict.fromkeys(each.child for each in boundaries)))


def kept(boundaries: Sequence[Boundary]) -> str:
    kept = [each for each in boundaries if each.verdict in ("keep", "keep_for_cost")]
    elsewhere = {each.child for each in boundaries if each.verdict in ("collapse", "unknown")}
    names = [each.child + f" (under {each.parent})" * (each.child in elsewhere) for each in kept]
    if len(kept) != 1:
        return f"Keep {briefly(list(dict.fromkeys(names)))}." if kept else ""
    return f"Keep {names[0]}: it {why(kept[0])}."


def to_settle(unknown: Sequence[Boundary]) -> str:
    steps = list(dict.fromkeys(step for each in unknown for step in each.to_settle))
    if len(steps) > 1 and all(each.gates.compression.status != "unknown" for each in unknown):
        return "To settle it, describe the agents and their tools; boundary-audit init drafts a description."
    if len(unknown) > 1 and all(each.gates.compression.status == "unknown" for each in unknown):
        return "To settle it, add the subagents' own logs, with token usage."
    return f"To settle it, {steps[0][0].lower()}{steps[0][1:]}" if steps else ""


def what_they_buy(boundaries: Sequence[Boundary]) -> str:
    """What the gates show, for boundaries that cost more than one context would."""
    buys = {
        "keep their reading out of the parent": [
            b for b in boundaries if b.gates.compression.status == "pass"
        ],
        "contain failures": [b for b in boundaries if b.gates.containment.status == "pass"],
    }
    parts = [f"{what} ({children(its)})" for what, its in buys.items() if its]
    return f"For that money the boundaries {listed(parts)}." if parts else ""


def join(*sentences: str) -> str:
    return " ".join(filter(None, sentences))
