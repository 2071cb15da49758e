"""Compare the saving that the baseline predicted for its plan or roadmap with the measured one."""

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
    """Compare the saving that the baseline predicted with the measured one, assuming the changes were made.

    The prediction is the plan's if the user chose its changes and not all are collapses. Otherwise it is the
    roadmap's, and the result is `None` if that has only collapses or neither cost nor time fell. `cost` is
    the check's result for cost per run.
    """
    plan = baseline.plan
    if plan.search != "given" or all(spec.kind == _COLLAPSE for spec in baseline.planned_changes()):
        return _of_roadmap(baseline, sample, cost, wording)
    sentence = f"The prediction is for all of these changes. {WHOLE_CHANGE}"
    standing = {(edge.parent, edge.child) for edge in audit.boundaries if edge.crossings}
    if left := [
        arrow(edge.parent, edge.child) for edge in plan.collapse if (edge.parent, edge.child) in standing
    ]:
        sentence += f" Not yet collapsed: {briefly(left)}."
    return PredictionCheck("plan", plan.titles, sentence, compared([plan.savings], sample, cost))


def _of_roadmap(baseline: Audit, sample: Sample, cost: Result, wording: Wording) -> PredictionCheck | None:
    """Compare the predicted saving up to each step of the baseline's roadmap with the measured one.

    `cost` is the check's result for cost per run. Time is compared only if a step runs work in parallel.
    Return `None` if the roadmap has only collapses, or if nothing compared fell: most checks have nothing to
    do with the roadmap.
    """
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
