"""Small audits for the tests of the check."""

from statistics import fmean

from auditor.check.compare import check_against
from auditor.system.model import Model, Policy, System
from gates.result import GateResult
from reports.audit.document import Audit, Boundary, Decision, Gates, Totals
from reports.audit.runs import AgentUsage, Quality, RunRecord, Usage
from reports.audit.savings import Savings

MILLION = 1_000_000
MODELS = {
    "plain": Model(input_usd_per_mtok=1, output_usd_per_mtok=4, cache_read_usd_per_mtok=0.1),
    "dear": Model(input_usd_per_mtok=3, output_usd_per_mtok=12, cache_read_usd_per_mtok=0.3),
    "tiered": Model(
        input_usd_per_mtok=1,
        output_usd_per_mtok=4,
        long_context_tokens=100_000,
        long_context_input_factor=2,
        long_context_output_factor=1.5,
    ),
}
COSTS = [1.0, 2.0, 1.5, 3.0, 0.8, 1.2]


def agent(name="lead", *, threads=1, turns=2, prompt=10_000, answer=500, cached=0.5, model="plain"):
    calls = threads * turns
    counts = calls, calls * prompt, calls * answer, prompt, round(calls * prompt * cached)
    usage = Usage(model, *counts, inherited_read_tokens=0)
    return AgentUsage(name, threads, [usage])


def costing(cost_usd, name="lead", model="plain"):
    return AgentUsage(name, 1, [Usage(model, 1, round(cost_usd * MILLION), 0, 0)])


def audit(runs, **fields):
    scores = [run.score for run in runs if run.score is not None]
    fields.setdefault("quality", Quality(len(scores), fmean(scores), fmean(scores)) if scores else None)
    fields.setdefault("last_day", "2026-01-05")
    calls = sum(usage.calls for run in runs for each in run.agents for usage in each.usage)
    return Audit(decision=Decision(""), totals=Totals(len(runs), calls), runs=runs, **fields)


def suite(side, costs=COSTS, *, times=1.0, scores=None, cases=None, key="case", **fields):
    """A run for each cost, each of its own case unless `cases` says otherwise."""
    runs = [
        RunRecord(
            f"{side}-{index}",
            **({key: f"c{cases[index] if cases else index}"} if key else {}),
            wall_s=10 * cost * times,
            score=scores and scores[index],
            passed=scores and scores[index],
            agents=[costing(cost * times)],
        )
        for index, cost in enumerate(costs)
    ]
    return audit(runs, **fields)


def alike(side, *agents, **fields):
    """Five cases that all cost the same."""
    runs = [RunRecord(f"{side}-{n}", case=f"c{n}", wall_s=10.0, agents=list(agents)) for n in range(5)]
    return audit(runs, **fields)


def boundary(parent, child, statuses=("fail", "fail", "fail"), saves=None):
    gates = Gates(*(GateResult(status, None, "low", "") for status in statuses))
    return Boundary(parent, child, "call", 5, "collapse", gates, Savings(cost_share=saves), "A reason.")


def check(baseline, now, *, strict=False, **policy):
    return check_against(now, baseline, System(models=MODELS, policy=Policy(**policy)), strict=strict)


def result(done, name="cost"):
    [found] = [each for each in done.results if each.name == name]
    return found
