"""A boundary's verdict and evidence in words."""

from collections import Counter
from collections.abc import Sequence
from itertools import accumulate

from gates.result import GateResult, Measurement
from gates.words import listed
from reports.audit.document import Audit, Boundary
from reports.numbers import UNKNOWN, between, count, known, number, percent, ratio, seconds, tokens, usd
from reports.wording import basis, savings
from reports.wording.common import GATES, VERDICTS, Table, arrow, capital, sentences

_LIST_CHARACTERS = 160
# A gate's sentence gives means, so a total must say that it is one.
_LABELS = {
    "read_tokens": "Tokens read, all uses",
    "reported_tokens": "Tokens reported, all uses",
    "overlap_with_parent_tokens": "Tokens already held, all uses",
    "median_kept_out_tokens": "Tokens kept out, median use",
    "median_shed_tokens": "Tokens of history shed, median use",
}


def weightiest(audit: Audit, limit: int, leaving_out: Sequence[Boundary] = ()) -> list[Boundary]:
    """Return the `limit` most important boundaries, in the audit's order.

    Boundaries in the plan rank first, and then those whose children cost most. Those in `leaving_out` are
    skipped.
    """
    planned = audit.plan.edges
    ranked = sorted(
        (pair for pair in enumerate(audit.boundaries) if pair[1] not in leaving_out),
        key=lambda pair: (
            (pair[1].parent, pair[1].child) not in planned,
            -(pair[1].child_cost_usd or 0),
            -pair[1].crossings,
        ),
    )
    return [boundary for _, boundary in sorted(ranked[:limit], key=lambda pair: pair[0])]


def to_print(audit: Audit, limit: int) -> list[Boundary]:
    """Return the boundaries whose evidence the HTML report shows expanded.

    They are the `limit` most important, and the one whose collapse changes the bill most.
    """
    unlogged = without_log(audit)
    logged = [boundary for boundary in audit.boundaries if boundary not in unlogged]
    largest = max(logged, key=lambda boundary: abs(boundary.savings.share), default=None)
    chosen = weightiest(audit, limit, unlogged)
    return [boundary for boundary in logged if boundary in chosen or boundary is largest]


def without_log(audit: Audit) -> list[Boundary]:
    """Return the boundaries with an unknown verdict whose children left no log.

    Reports merge these into one row, so the list is empty unless there are at least two such children.
    """
    unlogged = {agent.name for agent in audit.agents if not agent.threads} - {
        b.parent for b in audit.boundaries
    }
    found = [
        b for b in audit.boundaries if b.child in unlogged and b.verdict == "unknown" and audit.totals.runs
    ]
    return found if len({boundary.child for boundary in found}) > 1 else []


def no_log_label(agents: int) -> str:
    return f"{count(agents, 'agent')} with no log"


def no_log_note(unlogged: Sequence[Boundary]) -> str:
    names = list(dict.fromkeys(boundary.child for boundary in unlogged))
    remedy = "Their cost and their verdicts are unknown. To settle it, add their own logs, with token usage."
    return f"{no_log_label(len(names))}: {listed(names, 20)}. {remedy}" if names else ""


def tally(boundaries: Sequence[Boundary]) -> str:
    """Count the boundaries by verdict, as in "2 collapse, 1 keep"."""
    counts = Counter[str](boundary.verdict for boundary in boundaries)
    return ", ".join(f"{counts[key]:,} {label}" for key, label in VERDICTS.items() if counts[key])


def only_parent(boundaries: Sequence[Boundary]) -> str | None:
    """Return the parent that all the boundaries share, so that a table need not repeat it, or else `None`."""
    parents = {boundary.parent for boundary in boundaries}
    return parents.pop() if len(parents) == 1 else None


def title(boundary: Boundary) -> str:
    return arrow(boundary.parent, boundary.child)


def is_starred(boundary: Boundary) -> bool:
    """Whether the verdict gets an asterisk, which says that it may change. An unknown verdict gets none."""
    return bool(boundary.provisional) and boundary.verdict != "unknown"


def verdict(boundary: Boundary) -> str:
    return VERDICTS[boundary.verdict] + ("*" if is_starred(boundary) else "")


def gates(boundary: Boundary) -> list[tuple[str, GateResult]]:
    return [(label, getattr(boundary.gates, key)) for key, label in GATES.items()]


def measured_ratio(boundary: Boundary) -> float | None:
    value = boundary.gates.compression.measurements.get("ratio")
    return value if isinstance(value, int | float) else None


def compression_ratio(boundary: Boundary, line: float) -> str:
    value = measured_ratio(boundary)
    return "" if value is None else ratio(value, line=line)


def reason(boundary: Boundary, line: float) -> str:
    """Return the sentences that give the reason for a boundary's verdict.

    `line` is the compression gate's threshold. If that gate failed although the ratio reaches the threshold,
    which looks like a mistake, the gate's own explanation is added.
    """
    gate = boundary.gates.compression
    surprising = gate.status == "fail" and (measured_ratio(boundary) or 0) >= line
    extra = gate.sentence if surprising and gate.sentence not in boundary.reason else None
    return sentences(boundary.reason, extra)


def size(boundary: Boundary, *, is_assumed: bool = False) -> str:
    """Describe a boundary's kind and its number of crossings, such as "call, 12 uses in 4 runs".

    `is_assumed` says that the runs were generated instead of traced. Only the kind is given then.
    """
    if is_assumed:
        return boundary.kind
    if not boundary.crossings:
        return f"{boundary.kind}, never seen in a trace"
    runs = f" in {count(boundary.runs, 'run')}" if boundary.runs else ""
    return f"{boundary.kind}, {count(boundary.crossings, 'use')}{runs}"


def at_stake(boundary: Boundary) -> str:
    """Say how much the child spent, or return "" unless the verdict is unknown and that cost is known."""
    if boundary.verdict != "unknown" or not known(boundary.child_cost_usd):
        return ""
    return f"At stake: it spent about {usd(boundary.child_cost_usd)} in {count(boundary.runs, 'run')}."


def to_settle(boundary: Boundary) -> str:
    steps = sentences(*boundary.to_settle)
    return f"To settle it: {steps}" if steps else ""


def provisional(boundary: Boundary) -> str:
    reasons = "; ".join(why.rstrip(".") for why in boundary.provisional)
    return f"Provisional: {reasons}." if reasons else ""


def footnote(audit: Audit, shown: Sequence[Boundary]) -> str:
    return sentences(
        savings.footnote(basis.span(audit), len(shown), "boundary") if basis.today(audit).runs else None,
        "A verdict with * is provisional" if any(map(is_starred, shown)) else None,
    )


def standing(gate: GateResult) -> str:
    """Format a gate's score and confidence, such as "score 0.8, high confidence"."""
    score = "" if gate.score is None else f"score {number(gate.score)}, "
    return f"{score}{gate.confidence} confidence"


def points_caption(boundary: Boundary) -> str:
    drawn, crossings = len(boundary.points), boundary.crossings
    return "Read against reported" + (f" ({drawn:,} of {crossings:,} uses)" if drawn < crossings else "")


def outcomes(boundary: Boundary) -> str:
    review = boundary.review
    return sentences(
        *(
            f"{label}: " + listed([f"{times:,} {name}" for name, times in counts.items()], 10)
            for label, counts in (("Outcomes", review.outcomes), ("Refusals", review.refusals))
            if counts
        )
    )


def measurements_table(gate: GateResult) -> Table:
    found = dict(gate.measurements)
    low, high = found.pop("ratio_low", None), found.pop("ratio_high", None)
    rows = [_measurement(key, value) for key, value in found.items() if value != []]
    if isinstance(low, int | float) and isinstance(high, int | float):
        rows.insert(1, ["Its sampling interval", between(low, high, lambda end: number(end, digits=3))])
    return Table(["Measure", "Value"], rows, (1,))


def _measurement(key: str, value: Measurement) -> list[str]:
    """Return [label, value] for one of a gate's measurements, formatted by the unit in its key."""
    words = key.split("_")
    plain = " ".join(words[:-1] if words[-1] in ("usd", "s", "share") else words).replace("crossing", "use")
    label = _LABELS.get(key) or capital(plain)
    if isinstance(value, bool):
        return [label, "yes" if value else "no"]
    if isinstance(value, list):
        fitting = sum(length <= _LIST_CHARACTERS for length in accumulate(map(len, value)))
        return [label, listed(value, max(fitting, 1) + 1)]
    if isinstance(value, str):
        return [label, value]
    if value is None:
        return [label, UNKNOWN]
    if words[-1] in ("usd", "s"):
        return [label, (usd if words[-1] == "usd" else seconds)(value, digits=3)]
    if "tokens" in words or isinstance(value, int):
        return [label, tokens(value, exact=True)]
    if "share" in words or "rate" in words:
        return [label, percent(value)]
    return [label, number(value, digits=3) + (":1" if "ratio" in words else "")]
