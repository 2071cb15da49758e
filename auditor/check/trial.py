"""The saving that the baseline predicted for a given plan or for its roadmap, beside the one measured."""

from auditor.check import measures
from auditor.check.collapse import WHOLE_CHANGE, compared, measured_cost, saving
from auditor.check.pairing import Sample
from auditor.hints import Hint, Wording
from gates.words import briefly
from reports.audit.document import Audit, Totals
from reports.check.document import Difference, PredictionCheck, Result
from reports.wording.common import arrow

_COLLAPSE = "collapse"


def trial(
    baseline: Audit, audit: Audit, sample: Sample, cost: Result, wording: Wording
) -> PredictionCheck | None:
    """Compare a plan's predicted saving with the measured one, assuming that the plan was carried out."""
    plan = baseline.plan
    if plan.search != "given" or all(spec.kind == _COLLAPSE for spec in baseline.planned_changes()):
        return _of_roadmap(baseline, sample, cost, wording)
    sentence = f"The prediction is for all of these changes. {WHOLE_CHANGE}"
    standing = {(each.parent, each.child) for each in audit.boundaries if each.crossings}
    if left := [
        arrow(each.parent, each.child) for each in plan.collapse if (each.parent, each.child) in standing
    ]:
        sentence += f" Not yet collapsed: {briefly(left)}."
    return PredictionCheck("plan", plan.titles, sentence, compared([plan.savings], sample, cost))


def _of_roadmap(baseline: Audit, sample: Sample, cost: Result, wording: Wording) -> PredictionCheck | None:
    """Compare with the baseline's roadmap, but only if cost or time fell. Most checks are unrelated."""
    steps, before = baseline.roadmap.steps, baseline.plan.before
    if all(step.kind == _COLLAPSE for step in steps):
        return None
    cost_title, bill = measured_cost(cost)
    figures = [(cost_title, "cost_usd", bill)]
    if any(step.kind == "parallel" for step in steps):
        figures.append(("Time", "wall_s", measures.mean_time(sample).shown))
    if not any(_fell(shown) for _, _, shown in figures):
        return None
    savings = [
        saving(f"{title}, to step {number}", _share(before, step.after, key), shown)
        for title, key, shown in figures
        for number, step in enumerate(steps, 1)
        if shown
    ]
    sentence = (
        "These are the steps of the baseline's roadmap, each predicted with all before it. "
        f"{wording[Hint.SAVE_WITH_CHANGES]} {WHOLE_CHANGE}"
    )
    return PredictionCheck("roadmap", [step.title for step in steps], sentence, savings)


def _fell(shown: Difference | None) -> bool:
    """Whether a figure fell, and did so beyond noise if there are enough runs for an interval."""
    return shown is not None and (shown.change or 0.0) < 0 and (shown.high is None or shown.high < 0)


def _share(before: Totals, after: Totals, key: str) -> float | None:
    old, new = getattr(before, key), getattr(after, key)
    return 1 - new / old if old and new is not None else None
