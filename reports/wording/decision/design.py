"""The decision's wording for a design that is priced from assumed workloads."""

from gates.words import listed
from reports.audit.assumed import Assumed
from reports.audit.document import AuditFacts
from reports.wording import assumed as words
from reports.wording import basis, savings
from reports.wording.decision.boundary_words import children, join, some_of


def on_design(audit: AuditFacts, assumed: Assumed) -> tuple[str, str]:
    """Return the (headline, detail) of the audit's conclusion, for runs that are assumed, not traced."""
    plan, boundaries = audit.plan, [boundary for boundary in audit.boundaries if boundary.crossings]
    costs = f"a run {words.run_size(assumed)}"
    unknown = [boundary for boundary in boundaries if boundary.verdict == "unknown"]
    edges = plan.edges
    planned = [boundary for boundary in boundaries if (boundary.parent, boundary.child) in edges]
    after_usd = plan.after.cost_per_run_usd if assumed.cost_per_run_usd else None
    after = f", and {words.level_usd(after_usd)} after" if after_usd is not None else ""
    likely = savings.likely(basis.times(plan.savings, 1 / max(plan.before.runs, 1)))
    if plan.search == "given" and plan.changes:
        headline = f"As assumed, {costs}{after and f'{after} the changes that were asked for'}."
    elif planned:
        headline = (
            f"As assumed, try collapsing {some_of(planned, boundaries)}: {costs}{after and f'{after}wards'}."
        )
    elif boundaries and not assumed.cost_per_run_usd:
        headline = f"As assumed, {costs}. A model has no price, so it is not known whether a collapse pays."
    elif boundaries and all(boundary.verdict in ("keep", "keep_for_cost") for boundary in boundaries):
        headline = f"As assumed, keep the design as it is drawn: {costs}."
    else:
        headline = f"As assumed, {costs}."
    unsettled = list(dict.fromkeys(boundary.child for boundary in assumed.boundaries if not boundary.is_firm))
    return (
        headline,
        join(
            "This plan is unsafe." if plan.unsafe else "",
            likely and f"Likely for one run, over the assumed ranges and with a real model: {likely}.",
            f"The verdict on {listed(unsettled, 4)} depends on the assumptions." if unsettled else "",
            _first_turning_point(assumed),
            f"The verdict on {children(unknown)} is open. {' '.join(unknown[0].to_settle[:1])}"
            if unknown
            else "",
            "Nothing was measured.",
        ),
    )


def _first_turning_point(assumed: Assumed) -> str:
    """Say at what value of an assumed quantity, such as an agent's turns, a boundary's verdict would change.

    Only the first such value that lies within its assumed range is given. Return "" if there is none.
    """
    turns = (
        (boundary.child, point)
        for boundary in assumed.boundaries
        for point in boundary.turns_at
        if point.in_range
    )
    return next((words.turning_point(point, child, is_named=True) for child, point in turns), "")
