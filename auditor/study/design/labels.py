"""Takes out of an audit of assumed runs whatever would pass for a measurement."""

from msgspec.structs import replace

from auditor.study.headline.amounts import amount
from gates.result import GateResult
from reports.audit.assumed import Assumed, AssumedBoundary
from reports.audit.document import AgentTotals, Audit, Backtest, Boundary, Coverage, Gates, Totals
from reports.audit.savings import Bounds, Savings, Spread

_ASSUMED = "it rests on assumed workloads"


def labelled(boundary: Boundary, runs: int) -> Boundary:
    gates, child = boundary.gates, boundary.child
    if not boundary.crossings:
        reason = "No assumed run crosses it: it leads back, is one of several that join, or is never taken."
        return boundary if boundary.verdict == "keep" else replace(boundary, reason=reason)
    compression = _assumed(gates.compression, f"As assumed, {gates.compression.sentence}")
    containment = gates.containment
    if containment.status == "fail" and boundary.kind != "handoff":
        sentence = f"No trouble in {child} is assumed; only traces can show some."
        containment = replace(containment, sentence=sentence, confidence="low", measurements={})
    by_gate_2 = boundary.verdict == "keep" and gates.permission.status == "pass"
    doubts = [each for each in boundary.provisional if "it rests on" not in each and "other runs" not in each]
    reason = boundary.reason.replace(gates.compression.sentence, compression.sentence)
    savings = boundary.savings
    if savings.tokens is not None and not savings.cost_per_month_usd:  # else the reason has a month's
        one = Savings(savings.tokens // runs, savings.cost_per_run_usd)
        reason = reason.replace(amount(savings), f"{amount(one)} a run")
    return replace(
        boundary,
        gates=Gates(compression, gates.permission, containment),
        reason=reason,
        provisional=[] if by_gate_2 else [_ASSUMED, *doubts],
        points=[],
    )


def _assumed(gate: GateResult, sentence: str) -> GateResult:
    kept = {key: value for key, value in gate.measurements.items() if key not in ("ratio_low", "ratio_high")}
    return replace(gate, sentence=sentence, confidence="low", spans_line=False, measurements=kept)


def as_design(audit: Audit, assumed: Assumed) -> Audit:
    """`audit` has its boundaries labelled."""
    runs, empty = audit.plan.before.runs, Audit(decision=audit.decision, totals=Totals())
    pairs = zip(audit.boundaries, assumed.boundaries, strict=True)
    return replace(
        audit,
        assumed=assumed,
        totals=Totals(),
        agents=[AgentTotals(each.name) for each in assumed.agents],
        boundaries=[_with_range(each, its, runs) for each, its in pairs],
        plan=replace(audit.plan, savings=widened(audit.plan.savings, assumed.plan_saving_range_usd, runs)),
        backtest=Backtest(),
        coverage=Coverage(),
        outcomes=empty.outcomes,
        runs=[],
    )


def _with_range(boundary: Boundary, assumed: AssumedBoundary, runs: int) -> Boundary:
    doubts = [] if assumed.is_firm else ["it turns within the assumed ranges"]
    savings = widened(boundary.savings, assumed.saving_range_usd, runs)
    return replace(boundary, savings=savings, provisional=[*boundary.provisional, *doubts])


def widened(savings: Savings, per_run_usd: Bounds | None, runs: int) -> Savings:
    if not per_run_usd:
        return savings
    span = Bounds(round(per_run_usd.low * runs, 6), round(per_run_usd.high * runs, 6))
    return replace(savings, range=replace(savings.range or Spread(), cost_usd=span))
