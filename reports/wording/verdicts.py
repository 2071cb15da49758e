"""The reason for a verdict and its caveats, in words. The saved audit holds these sentences."""

from gates.verdict import Caveat
from reports.audit.savings import Savings
from reports.audit.verdicts import ScoredBoundary
from reports.numbers import count
from reports.wording.basis import times
from reports.wording.decision.amounts import amount

_NOTABLE_SHARE = 0.01  # of the bill
# A clause for each way that a parent might do its child's work. The names of the other assumptions are
# already clauses.
_READINGS = {
    "same steps": "the parent repeats every one of its calls",
    "one context": "the parent skips reading what it already holds",
    "one pass": "the parent does the work in fewer calls",
}
_CAVEATS = {
    "gate_could_fail": "the gate that it passes could fail on other runs",
    "gate_could_pass": "a gate that it fails could pass on other runs",
    "unpriced": "a model is unpriced, so tokens stand in for cost",
    "cost_incomplete": "the logs give only part of the cost",
    "instructions_unseen": "its instructions are not logged, so the cost of moving them is left out",
    "sign_could_change": "the saving could change sign on other runs",
    "replay_only": "the loss is only an estimate, and real collapses have often beaten their estimates",
    "assumed": "it rests on assumed workloads",
    "turns_in_range": "it could change within the assumed ranges",
}


def reason(boundary: ScoredBoundary) -> str:
    gates, savings = boundary.gates.by_name(), boundary.savings
    would = "would" if savings.is_settled else "would probably"
    match boundary.reason_code:
        case "compression" | "permission" | "containment" as gate:
            if savings.share < _NOTABLE_SHARE or boundary.broken_runs:
                return gates[gate].sentence
            costs = "costs" if savings.is_settled else "may cost"
            return f"{gates[gate].sentence} That {costs} {_amount(boundary)} more than one context."
        case "not_traced" if boundary.assumed_runs:
            return "No assumed run crosses it: it leads back, is one of several that join, or is never taken."
        case "not_traced":
            return gates["permission"].sentence
        case "gate_unknown":
            return next(gate.sentence for gate in gates.values() if gate.status == "unknown")
        case "not_priced":
            return "It passes no gate, but the traces are too thin to price a collapse."
        case "overflows":
            runs = count(boundary.broken_runs, "run")
            return f"It passes no gate, but collapsed it would overflow the context window in {runs}."
        case "costs_more":
            return f"It passes no gate, but collapsing it {would} add {_amount(boundary)}."
        case "saves":
            return f"It passes no gate, and collapsing it {would} save {_amount(boundary)}."
        case "saves_together":
            return (
                "It passes no gate. Alone it is cheaper as it is, "
                "but collapsed with the rest of the plan it saves."
            )


def caveat(found: Caveat, savings: Savings) -> str:
    if found.code == "few_uses":
        uses = count(found.measured_uses, "use") if found.measured_uses else "no uses"
        of_all = f" of {found.all_uses:,}" if found.measured_uses < found.all_uses else ""
        return f"it rests on {uses}{of_all}"
    if found.code == "other_assumption":
        effect = "save money" if savings.worth < 0 else "lose money"
        condition = _READINGS.get(found.assumption, found.assumption)
        when = f"if {condition}" if condition else "on another assumption"
        return f"collapsing it would {effect} {when}, so only a trial can settle it"
    return _CAVEATS[found.code]


def to_settle(boundary: ScoredBoundary) -> list[str]:
    """Return sentences on the evidence that would decide an unknown verdict. Other verdicts get none."""
    if boundary.verdict != "unknown":
        return []
    steps = [gate.to_settle for gate in boundary.gates.by_name().values() if gate.to_settle]
    parent, child = boundary.edge
    return list(dict.fromkeys(steps)) or [
        f"Add traces with token usage for each request of both {parent} and {child}. "
        f"If {parent} is plain code, it has no context to take that work in."
    ]


def _amount(boundary: ScoredBoundary) -> str:
    """Format the size of a boundary's saving for the same period as the rest of the report.

    That is a month if the volume is known, and otherwise one run of a design, or all the logged runs.
    """
    savings = boundary.savings
    if savings.cost_per_month_usd and savings.cost_usd:
        return f"{amount(times(savings, savings.cost_per_month_usd / savings.cost_usd))} a month"
    if boundary.assumed_runs and savings.tokens is not None:
        return f"{amount(Savings(savings.tokens // boundary.assumed_runs, savings.cost_per_run_usd))} a run"
    return amount(savings)
