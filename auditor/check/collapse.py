"""Compare the predicted and the measured saving for the boundaries that are gone since the baseline."""

from auditor.check import measures
from auditor.check.pairing import Sample
from auditor.hints import Hint, Wording
from auditor.replay.merging import absorbed
from reports.audit.document import Audit
from reports.audit.savings import Savings
from reports.check.document import CollapseCheck, ComparedSaving, Difference, Result

Edge = tuple[str, str]

WHOLE_CHANGE = "The measured saving is the whole change, whatever else changed with it."


def collapse(
    baseline: Audit, audit: Audit, sample: Sample, cost: Result, wording: Wording
) -> CollapseCheck | None:
    """Compare the predicted and the measured saving of the boundaries collapsed since the baseline.

    `sample` has the runs of both audits, `cost` is the check's result for cost per run, and `wording` has the
    hints that name a command's options. Return `None` if no boundary was collapsed.
    """
    kept = _edges(audit) | set(moved_from(baseline, audit).values())
    # A child that still runs, though none of its old parents calls it, was moved and not inlined.
    moved = {agent.agent for run in audit.runs for agent in run.agents} - {
        child for _, child in _edges(baseline) & kept
    }
    gone = sorted(edge for edge in _edges(baseline) - kept if edge[1] not in moved)
    if not gone:
        return None
    plan = baseline.plan
    if gone == sorted((edge.parent, edge.child) for edge in plan.collapse) and not plan.models:
        parts, source = [plan.savings], "The prediction is the estimate for the baseline's plan."
    else:
        parts = [
            boundary.savings for boundary in baseline.boundaries if (boundary.parent, boundary.child) in gone
        ]
        source = "The prediction is the baseline's estimate for inlining it."
        if len(parts) > 1:
            source = (
                "The prediction is the sum of the baseline's estimates for each alone, which is rough: "
                + wording[Hint.SAVE_WITH_COLLAPSES]
            )
    return CollapseCheck(gone, f"{source} {WHOLE_CHANGE}", compared(parts, sample, cost))


def compared(parts: list[Savings], sample: Sample, cost: Result) -> list[ComparedSaving]:
    """Compare the sum of the predicted savings in `parts` with the measured ones: cost, tokens, mean time.

    The measured cost comes from `cost`, the check's result for cost per run, and the other two from `sample`.
    """
    title, bill = measured_cost(cost)
    return [
        saving(title, _share(parts, "cost_share"), bill or Difference("usd", None, None)),
        saving("Tokens", _share(parts, "tokens_share"), measures.tokens(sample).shown),
        saving("Mean time", _share(parts, "wall_share"), measures.mean_time(sample).shown),
    ]


def measured_cost(cost: Result) -> tuple[str, Difference | None]:
    """Return a label and the measured change in cost per run, to compare with a predicted saving.

    If the result `cost` depends on a cache left by earlier runs, the change is repriced for a cold cache, so
    that a warm cache does not pass for a saving. The change is `None` if the result has no figures.
    """
    return ("Cold cost", cost.cold) if cost.warmth else ("Cost", cost.measured)


def moved_from(baseline: Audit, audit: Audit) -> dict[Edge, Edge]:
    """Map each boundary that is new in `audit` to the baseline's boundary that it replaces, if there is one.

    Boundaries are (parent, child) names. If B was inlined into A, then (A, C) replaces (B, C).
    """
    old, new = _edges(baseline), _edges(audit)
    gone = sorted(old - new)
    moved = {}
    for parent, child in sorted(new - old):
        inside = {parent, *absorbed(frozenset(gone)).get(parent, ())}
        if was := next((edge for edge in gone if edge[1] == child and edge[0] in inside), None):
            moved[parent, child] = was
    return moved


def _edges(audit: Audit) -> set[Edge]:
    return {(boundary.parent, boundary.child) for boundary in audit.boundaries}


def _share(parts: list[Savings], key: str) -> float | None:
    shares = [getattr(part, key) for part in parts]
    return None if None in shares else sum(shares)


def saving(title: str, predicted_share: float | None, shown: Difference) -> ComparedSaving:
    """Return a report row, labelled `title`, that sets a predicted saving beside the measured change `shown`.

    The prediction is applied as a share of the baseline's figure, since prices may have changed.
    `predicted_share` is `None` if there is no prediction.
    """
    before, after = shown.before, shown.after
    return ComparedSaving(
        title,
        shown.unit,
        predicted=None if predicted_share is None or before is None else predicted_share * before,
        predicted_share=predicted_share,
        measured=None if before is None or after is None else before - after,
        measured_share=_negated(shown.change),
        low_share=_negated(shown.high),
        high_share=_negated(shown.low),
    )


def _negated(value: float | None) -> float | None:
    return None if value is None else 0.0 - value
