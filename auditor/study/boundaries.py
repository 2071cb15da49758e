"""Scoring one boundary: its three gates, its verdict, and the reason in a sentence."""

from msgspec.structs import replace

from auditor.evidence.boundary import Crossings
from auditor.replay.script import Edges
from auditor.savings.estimate import Estimator
from auditor.savings.plan import collapsing
from auditor.savings.sums import Total
from auditor.study.headline.amounts import amount
from gates.compression import compression
from gates.containment import containment
from gates.permission import permission
from gates.result import GateResult
from gates.thresholds import Thresholds
from gates.verdict import Price, Verdict, verdict
from reports.audit.document import Boundary, Gates, Point
from reports.audit.findings import Evidence
from reports.audit.savings import Savings
from reports.numbers import count, rounded
from reports.wording.basis import times

_MOST_POINTS = 300
_NOTABLE_SHARE = 0.01  # of the bill


def score_boundaries(estimator: Estimator, thresholds: Thresholds) -> list[Boundary]:
    """The dearest first."""
    scored = [
        score_boundary(crossings, estimator, thresholds) for crossings in estimator.context.crossings.values()
    ]
    return sorted(scored, key=lambda each: (-(each.child_cost_usd or 0.0), -each.crossings))


def saving_together(boundaries: list[Boundary], plan: Edges) -> list[Boundary]:
    """A boundary that loses alone gets its verdict from the plan, if that includes it."""
    reason = (
        "It passes no gate. Alone it is cheaper as it is, but collapsed with the rest of the plan it saves."
    )
    return [
        replace(each, verdict="collapse", reason=reason)
        if each.verdict == "keep_for_cost" and (each.parent, each.child) in plan
        else each
        for each in boundaries
    ]


def _savings(crossings: Crossings, estimator: Estimator) -> tuple[Savings, Total]:
    """Of collapsing the boundary alone."""
    if crossings.edge not in estimator.context.replayable:
        why = (
            "one side makes no model call, or the sizes of its requests are not logged"
            if crossings.each
            else "no trace crosses it"
        )
        return Savings(notes=[f"It cannot be replayed: {why}."]), Total()
    question = collapsing(estimator.context.graph.unit(crossings.edge))
    return estimator.savings(question), estimator.prices.of_all(question)


def score_boundary(crossings: Crossings, estimator: Estimator, thresholds: Thresholds) -> Boundary:
    system, permissions = estimator.context.calibration.system, estimator.context.permissions
    savings, total = _savings(crossings, estimator)
    parent, child = crossings.edge
    evidence, described = crossings.compression(), system.agents.get(child)
    gates = Gates(
        compression(evidence, thresholds),
        permission(permissions.evidence(parent, child)),
        containment(crossings.containment(described, thresholds), thresholds),
    )
    results = [gates.compression, gates.permission, gates.containment]
    incomplete = total.statuses["unpriced"] > 0 or any(each.lacks_output for each in crossings.each)
    price = _price(savings, incomplete, bool(total.broken))
    price = replace(
        price, lacks_instructions=estimator.context.calibration.agent_prompts.lacks_instructions(child)
    )
    ruling = verdict(results, price, len(crossings.each), thresholds, crossings.measured)
    to_settle = [gate.to_settle for gate in results if gate.to_settle]
    if not to_settle:
        to_settle = [
            f"Add traces with token usage for each request of both {parent} and {child}. "
            f"If {parent} is plain code, it has no context to take that work in."
        ]
    costs = [each.cost_usd for each in crossings.each if each.cost_usd is not None]
    place = Evidence(described.origin.file, described.origin.line) if described and described.origin else None
    if described and described.origin and (code := described.origin.code) and parent in code.reached_at:
        place = Evidence(code.reached_at[parent].file, code.reached_at[parent].line)
    first = next(iter(crossings.each), None)
    every = -(-len(evidence.readings) // _MOST_POINTS) or 1
    return Boundary(
        parent,
        child,
        crossings.kind if crossings.each else system.boundaries().get(crossings.edge, "call"),
        len(crossings.each),
        ruling.verdict,
        gates,
        savings,
        reason=_reason(ruling.verdict, results, savings, len(total.broken))
        if crossings.each
        else gates.permission.sentence,
        provisional=ruling.provisional,
        to_settle=list(dict.fromkeys(to_settle)) if ruling.verdict == "unknown" else [],
        runs=crossings.runs,
        child_cost_usd=rounded(sum(costs)) if costs else None,
        points=[Point(each.read_tokens, each.reported_tokens) for each in evidence.readings[::every]],
        place=Evidence(first.file, first.line) if first and first.file else place,
    )


def _price(savings: Savings, incomplete: bool, overflows: bool) -> Price:
    by_assumption = savings.by_assumption_usd
    return Price(
        None if savings.tokens is None else savings.worth,
        in_tokens=savings.cost_usd is None,
        incomplete=incomplete,
        overflows=overflows,
        range_spans_zero=savings.range_spans_zero,
        interval_spans_zero=savings.could_be_chance,
        other_sign_if=min(by_assumption, key=lambda name: by_assumption[name] * savings.worth, default=""),
    )


def _amount(savings: Savings) -> str:
    """A month's where the volume is known, like the rest of the report."""
    if savings.cost_per_month_usd and savings.cost_usd:
        return f"{amount(times(savings, savings.cost_per_month_usd / savings.cost_usd))} a month"
    return amount(savings)


def _reason(ruled: Verdict, gates: list[GateResult], savings: Savings, broken_runs: int) -> str:
    would = "would" if savings.is_settled else "would probably"
    if ruled == "keep":
        passed = [gate for gate in gates if gate.status == "pass"]
        buys = min(passed, key=lambda gate: gate.confidence == "low").sentence
        costs = (
            f" That {'costs' if savings.is_settled else 'may cost'} {_amount(savings)} more than one context."
        )
        return buys + costs * (savings.share >= _NOTABLE_SHARE and not broken_runs)
    if ruled == "unknown":
        unknown = (gate.sentence for gate in gates if gate.status == "unknown")
        return next(unknown, "It passes no gate, but the traces are too thin to price a collapse.")
    if broken_runs:
        runs = count(broken_runs, "run")
        return f"It passes no gate, but collapsed it would overflow the context window in {runs}."
    if ruled == "keep_for_cost":
        return f"It passes no gate, but collapsing it {would} add {_amount(savings)}."
    return f"It passes no gate, and collapsing it {would} save {_amount(savings)}."
