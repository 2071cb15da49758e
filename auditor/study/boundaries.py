"""Score each boundary on the three gates, and give it a verdict."""

from msgspec.structs import replace

from auditor.evidence.boundary import Crossings
from auditor.replay.script import Edges
from auditor.savings.estimate import Estimator
from auditor.savings.plan import collapsing
from auditor.savings.sums import Total
from auditor.system.model import System
from gates.compression import compression
from gates.containment import containment
from gates.permission import permission
from gates.thresholds import Thresholds
from gates.verdict import Price, Verdict, verdict
from reports.audit.document import Boundary, Point
from reports.audit.findings import BoundaryReview, Evidence
from reports.audit.savings import Savings
from reports.audit.verdicts import Gates, Reason, ScoredBoundary
from reports.numbers import rounded
from reports.wording import verdicts

_MOST_POINTS = 300  # the most crossings of one boundary that the audit keeps for a chart


def score_boundaries(
    estimator: Estimator, thresholds: Thresholds, *, explained: bool = True
) -> list[ScoredBoundary]:
    """Score every boundary on the gates, and return them with the most expensive child first.

    `explained` adds the range, causes and notes of each saving, which take further replays.
    """
    context = estimator.context
    alone = [
        collapsing(context.graph.unit(edge)) for edge in context.graph.edges if edge in context.replayable
    ]
    estimator.on_sample().prefetch(alone, None)
    scored = [
        score_boundary(crossings, estimator, thresholds, explained=explained)
        for crossings in context.crossings.values()
    ]
    return sorted(scored, key=lambda boundary: (-(boundary.child_cost_usd or 0.0), -boundary.crossings))


def score_boundary(
    crossings: Crossings, estimator: Estimator, thresholds: Thresholds, *, explained: bool = True
) -> ScoredBoundary:
    """Run the three gates on one boundary, price collapsing it alone, and give it a verdict.

    `explained` adds the saving's range, causes and notes, which take further replays.
    """
    context, (parent, child), uses = estimator.context, crossings.edge, list(crossings.records)
    system = context.calibration.system
    gates = Gates(
        compression(crossings.compression(), thresholds),
        permission(context.permissions.evidence(parent, child)),
        containment(crossings.containment(system.agents.get(child), thresholds), thresholds),
    )
    savings, total = _savings_alone(crossings, estimator.on_sample(), explained)
    by_assumption = savings.by_assumption_usd
    price = Price(
        None if savings.tokens is None else savings.worth,
        in_tokens=savings.cost_usd is None,
        incomplete=bool(total.cost_usd.unknown) or any(use.lacks_output for use in uses),
        overflows=bool(total.broken),
        range_spans_zero=savings.range_spans_zero,
        interval_spans_zero=savings.could_be_chance,
        lacks_instructions=context.calibration.agent_prompts.lacks_instructions(child),
        other_sign_if=min(by_assumption, key=lambda name: by_assumption[name] * savings.worth, default=""),
    )
    ruling = verdict(list(gates.by_name().values()), price, len(uses), thresholds, crossings.measured)
    costs_usd = [use.cost_usd for use in uses if use.cost_usd is not None]
    return ScoredBoundary(
        parent,
        child,
        crossings.kind if uses else system.boundaries().get(crossings.edge, "call"),
        len(uses),
        ruling.verdict,
        gates,
        savings,
        _reason(ruling.verdict, gates, price, is_traced=bool(uses)),
        ruling.provisional,
        child_cost_usd=rounded(sum(costs_usd)) if costs_usd else None,
        broken_runs=round(sum(total.broken.values())),
    )


def with_plan(boundaries: list[ScoredBoundary], plan: Edges) -> list[ScoredBoundary]:
    """Return the boundaries, with the verdict `collapse` for those that save only as part of `plan`.

    These are the boundaries in the recommended plan that would lose money if collapsed alone.
    """
    return [
        replace(
            boundary,
            verdict="collapse",
            reason_code="saves_together",
            caveats=[caveat for caveat in boundary.caveats if caveat.code != "replay_only"],
        )
        if boundary.verdict == "keep_for_cost" and boundary.edge in plan
        else boundary
        for boundary in boundaries
    ]


def describe(
    scored: ScoredBoundary, crossings: Crossings, review: BoundaryReview, system: System
) -> Boundary:
    """Return the audit's entry for a scored boundary, with its reason and caveats put into words.

    `review`, which says how the crossings ended and what to do next, is included unchanged.
    """
    readings = [] if scored.assumed_runs else crossings.compression().readings
    stride = -(-len(readings) // _MOST_POINTS) or 1
    return Boundary(
        scored.parent,
        scored.child,
        scored.kind,
        scored.crossings,
        scored.verdict,
        scored.gates,
        scored.savings,
        reason=verdicts.reason(scored),
        provisional=[verdicts.caveat(caveat, scored.savings) for caveat in scored.caveats],
        to_settle=verdicts.to_settle(scored),
        runs=crossings.runs,
        child_cost_usd=scored.child_cost_usd,
        points=[Point(reading.read_tokens, reading.reported_tokens) for reading in readings[::stride]],
        place=_place(crossings, system),
        review=review,
        reason_code=scored.reason_code,
        provisional_codes=[caveat.code for caveat in scored.caveats],
    )


def _savings_alone(crossings: Crossings, estimator: Estimator, explained: bool) -> tuple[Savings, Total]:
    """Price collapsing only this boundary. Return the report's `Savings` and the raw total behind it.

    `explained` adds the saving's range, causes and notes. If the boundary cannot be replayed, the `Savings`
    has only a note that says why.
    """
    if crossings.edge not in estimator.context.replayable:
        why = (
            "one side makes no model call, or the sizes of its requests are not logged"
            if crossings.records
            else "no trace crosses it"
        )
        return Savings(notes=[f"It cannot be replayed: {why}."]), Total()
    question = collapsing(estimator.context.graph.unit(crossings.edge))
    return estimator.savings(question, explained=explained), estimator.total(question)


def _reason(ruled: Verdict, gates: Gates, price: Price, *, is_traced: bool) -> Reason:
    """Return the code of the reason why a boundary got the verdict `ruled`.

    `price` is what collapsing it alone would save, and `is_traced` says that some run crosses it.
    """
    if passed := gates.deciding():
        return passed
    if not is_traced:
        return "not_traced"
    if ruled == "unknown":
        has_unknown_gate = any(gate.status == "unknown" for gate in gates.by_name().values())
        return "gate_unknown" if has_unknown_gate else "not_priced"
    if price.overflows:
        return "overflows"
    return "costs_more" if ruled == "keep_for_cost" else "saves"


def _place(crossings: Crossings, system: System) -> Evidence | None:
    """Return a file and line to cite for the boundary, or `None` if none is known.

    The first choice is its first crossing in the logs, then the parent's call in the source code, and then
    the child's definition.
    """
    parent, child = crossings.edge
    if (first := next(iter(crossings.records), None)) and first.file:
        return Evidence(first.file, first.line)
    origin = system.agents[child].origin if child in system.agents else None
    if origin and origin.code and (call := origin.code.reached_at.get(parent)):
        return Evidence(call.file, call.line)
    return Evidence(origin.file, origin.line) if origin else None
