"""Remove from an audit the figures that failed a sanity check. Only the JSON report keeps them."""

from collections.abc import Iterable
from typing import TypeVar

from msgspec.structs import replace

from reports.audit.bill import Bill, Time
from reports.audit.change import boundary_name
from reports.audit.document import AuditFacts, Boundary, GraphAfter, NextTrial
from reports.audit.doubts import Doubt, Subject
from reports.audit.savings import Savings
from reports.wording.doubts import doubt_sentences, doubts_about, is_withheld

A = TypeVar("A", bound=AuditFacts)

_NO_PRICE = "It passes no gate. The price of collapsing it failed a check, and is withheld."


def without_withheld(audit: A) -> A:
    """Return the audit without the figures that failed a sanity check and are marked as not to be shown.

    Such a figure becomes unknown. For a saving, the reason is added to its `notes`.
    """
    if not any(doubt.withheld for doubt in audit.doubts):
        return audit

    def checked(savings: Savings, subject: Subject, key: str | None = None) -> Savings:
        return _checked(savings, doubts_about(audit, subject, key), audit)

    plan, roadmap, bill, before = audit.plan, audit.roadmap, audit.bill, audit.plan.before
    if is_withheld(audit, "audit"):
        before = replace(before, cost_usd=None, cost_per_run_usd=None, cost_per_month_usd=None)
        bill = Bill(time=bill.time)
    if is_withheld(audit, "audit", figure="time"):
        before, bill = (
            replace(before, wall_s=None, median_wall_s=None, p95_wall_s=None),
            replace(bill, time=Time()),
        )
    if is_withheld(audit, "plan"):
        plan = replace(plan, graph=_without_costs(plan.graph), trial=None)
    steps = [
        replace(
            step,
            savings=checked(step.savings, "step", step.change),
            trial=None if is_withheld(audit, "step", step.change) else step.trial,
        )
        for step in roadmap.steps
    ]
    graph = _without_costs(roadmap.graph) if is_withheld(audit, "roadmap") else roadmap.graph
    return replace(
        audit,
        bill=bill,
        plan=replace(plan, before=before, savings=checked(plan.savings, "plan")),
        roadmap=replace(roadmap, steps=steps, savings=checked(roadmap.savings, "roadmap"), graph=graph),
        boundaries=[_boundary(boundary, audit) for boundary in audit.boundaries],
        actions=[
            replace(found, savings=checked(found.savings, "action", found.change)) for found in audit.actions
        ],
        next_trial=audit.next_trial and _next_trial(audit.next_trial, audit),
        open_causes=audit.open_causes if bill.causes else [],
        token_multiple=None,
    )


def checked_collapse(savings: Savings, edges: Iterable[tuple[str, str]], audit: AuditFacts) -> Savings:
    """Return `savings`, the saving from collapsing `edges`, without figures that a sanity check rules out.

    `edges` are (parent, child) pairs. A failed check counts if it is on one of them or on the whole audit.
    """
    doubts = [doubt for edge in edges for doubt in doubts_about(audit, "boundary", boundary_name(*edge))]
    return _checked(savings, doubts, audit)


def _checked(savings: Savings, doubts: list[Doubt], audit: AuditFacts) -> Savings:
    """Return `savings` without the figures that failed sanity checks rule out, and with notes that say why.

    The checks are `doubts` and those on the whole audit. If the cost is ruled out, only those notes remain.
    """
    withheld = [doubt for doubt in (*doubts, *doubts_about(audit, "audit")) if doubt.withheld]
    figures, notes = {doubt.figure for doubt in withheld}, doubt_sentences(withheld)
    if "cost" in figures:
        return Savings(notes=notes)
    if "time" in figures:
        spreads = {
            name: spread and replace(spread, wall_s=None)
            for name, spread in (("range", savings.range), ("interval", savings.interval))
        }
        savings = replace(savings, wall_s=None, wall_share=None, **spreads)
    if "overflow_runs" in figures:
        savings = replace(savings, overflow_runs=0)
    return replace(savings, notes=[*savings.notes, *notes])


def _boundary(boundary: Boundary, audit: AuditFacts) -> Boundary:
    savings = checked_collapse(boundary.savings, [boundary.edge], audit)
    if savings.tokens is not None or boundary.savings.tokens is None or boundary.verdict == "unknown":
        return replace(boundary, savings=savings)
    if deciding := boundary.gates.deciding():
        return replace(boundary, savings=savings, reason=boundary.gates.by_name()[deciding].sentence)
    return replace(boundary, savings=savings, reason=_NO_PRICE, provisional=["its price is withheld"])


def _next_trial(trial: NextTrial, audit: AuditFacts) -> NextTrial | None:
    if audit.plan.search == "given":
        savings = _checked(trial.savings, doubts_about(audit, "plan"), audit)
    elif any(step.change == trial.changes[0] for step in audit.roadmap.steps):
        savings = _checked(trial.savings, doubts_about(audit, "step", trial.changes[0]), audit)
    else:
        edges = (boundary.edge for boundary in audit.boundaries if boundary.verdict != "keep")
        savings = checked_collapse(trial.savings, edges, audit)
    return None if savings.tokens is None else replace(trial, savings=savings)


def _without_costs(graph: GraphAfter) -> GraphAfter:
    return replace(graph, cost_usd=dict.fromkeys(graph.cost_usd))
