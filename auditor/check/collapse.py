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

    `cost` is the check's result for cost per run. Return `None` if no boundary was collapsed.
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
    """Compare the sum of the predicted savings in `parts` with the measured cost, tokens and mean time."""
    title, bill = measured_cost(cost)
    return [
        saving(title, _share(parts, "cost_share"), bill or Difference("usd", None, None)),
        saving("Tokens", _share(parts, "tokens_share"), measures.tokens(sample).shown),
        saving("Mean time", _share(parts, "wall_share"), measures.mean_time(sample).shown),
    ]


def measured_cost(cost: Result) -> tuple[str, Difference | None]:
    """Return the title and the measured change of the cost to compare with a prediction.

    If the result depends on a cache left by earlier runs, this is the cost repriced for a cold cache, so that
    a warm cache does not pass for a saving.
    """
    return ("Cold cost", cost.cold) if cost.warmth else ("Cost", cost.measured)


def moved_from(baseline: Audit, audit: Audit) -> dict[Edge, Edge]:
    """Map each new boundary to the old one that it replaces, where a middle agent was inlined."""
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
    """Pair a predicted saving with the measured change `shown`.

    The prediction is applied as a share of the baseline's figure, since prices may have changed.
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
