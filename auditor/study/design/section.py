"""Build the audit's `Assumed` section: a design's assumptions, costs and verdicts."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence

from auditor.study.design.loads import KEYS
from auditor.study.design.scenario import Scenario, Scenarios
from auditor.study.design.turning import Sensitivity, saving_range, within_budget
from gates.thresholds import Thresholds
from gates.words import listed
from reports.audit.assumed import Assumed, AssumedAgent, AssumedBoundary, Assumption, Figure
from reports.audit.verdicts import ScoredBoundary
from reports.wording import verdicts

_NOTABLE_ROUNDING = 0.05  # of `per_run`


def assumed_section(
    scenarios: Scenarios,
    names: Sequence[str],
    boundaries: list[ScoredBoundary],
    thresholds: Thresholds,
    runs_per_month: float | None,
    without: Scenario | None = None,
) -> Assumed:
    """Build the audit's section on the agents in `names`, whose figures are assumed and not traced.

    It gives their cost, and how each verdict in `boundaries` depends on the assumed values. If those agents
    are added to a traced system, `without` has the runs generated without them, and the total cost and tokens
    are the increase over it.
    """
    middle = scenarios.at({})
    before_usd = without.cost_usd if without else 0.0
    before_tokens = without.tokens if without else 0.0

    def cost_usd(scenario: Scenario, times: float | None = 1) -> float | None:
        if scenario.cost_usd is None or before_usd is None or times is None:
            return None
        return (scenario.cost_usd - before_usd) * times

    threads: Counter[str] = Counter()
    for run, copies in middle.runs:
        for thread in run.threads:
            threads[thread.agent] += copies
    crossed = [boundary for boundary in boundaries if boundary.crossings]
    searched = set(within_budget(scenarios, [boundary.edge for boundary in crossed]))
    notes = list(_notes(scenarios, names, threads))
    if len(searched) < len(crossed):
        notes.append(
            f"The design is large, so turning points were searched for the {len(searched):,} most expensive "
            f"of {len(crossed):,} boundaries. The rest were tried only with all ranges at their extremes."
        )
    return Assumed(
        added=list(names) if without else [],
        cost_per_run_usd=_figure(scenarios, cost_usd),
        cost_per_month_usd=_figure(scenarios, lambda scenario: cost_usd(scenario, runs_per_month)),
        tokens_per_run=_figure(scenarios, lambda scenario: round(scenario.tokens - before_tokens)),
        agents=[_agent(scenarios, name, middle.per_run(threads[name])) for name in names],
        boundaries=[
            _boundary(scenarios, scored, thresholds, scored.edge in searched) for scored in boundaries
        ],
        notes=notes,
    )


def _figure(scenarios: Scenarios, of: Callable[[Scenario], float | None]) -> Figure | None:
    values = [
        round(value, 9) for value in map(of, (scenarios.at({}), *scenarios.ends())) if value is not None
    ]
    return Figure(values[0], min(values), max(values)) if len(values) == 3 else None


def _agent(scenarios: Scenarios, name: str, per_run: float) -> AssumedAgent:
    sketch = scenarios.sketch
    keys = [key for key in KEYS if (name, key) in sketch.ranges]
    return AssumedAgent(
        name,
        sketch.models[name],
        float(f"{per_run:.4g}") if per_run < 1 else round(per_run, 3),
        _figure(scenarios, lambda scenario: scenario.agent_cost_usd(name)),
        {key: Assumption(*sketch.ranges[name, key], sketch.bases[name, key]) for key in keys},
    )


def _boundary(
    scenarios: Scenarios, scored: ScoredBoundary, thresholds: Thresholds, is_searched: bool
) -> AssumedBoundary:
    edge = (scored.parent, scored.child)
    if not scored.crossings:
        return AssumedBoundary(*edge, scored.verdict, verdicts.reason(scored))
    sensitivity, middle = Sensitivity(scenarios, edge, thresholds, is_full=is_searched), scenarios.at({})
    # If a boundary saves only with the rest of the plan, only passing a gate changes its verdict.
    alone = middle.boundary(edge, thresholds)
    saved_usd = alone.savings.cost_usd
    return AssumedBoundary(
        *edge,
        scored.verdict,
        verdicts.reason(scored),
        None if saved_usd is None else round(middle.per_run(saved_usd), 9),
        saving_range(scenarios, sensitivity.corners, sensitivity.savings),
        [
            point
            for point in sensitivity.turning_points()
            if alone.verdict == scored.verdict or point.verdict == "keep"
        ],
        sensitivity.is_firm(),
    )


def _notes(scenarios: Scenarios, names: Sequence[str], threads: Counter[str]) -> Iterator[str]:
    sketch, middle = scenarios.sketch, scenarios.at({})
    if unpriced := [name for name in sketch.agents if middle.agent_cost_usd(name) is None]:
        yield (
            f"The model of {listed(unpriced, 4)} is not given or has no price, so the cost is unknown. "
            "Give each a `model` by its full public name, or a price under `models`."
        )
    defaulted = [name for name in names if any(sketch.bases.get((name, key)) == "default" for key in KEYS)]
    if defaulted := [name for name in defaulted if threads[name]]:
        yield f"The workload of {listed(defaulted, 4)} is incomplete, so defaults stand in for the rest."
    loads, calls = sketch.loads({}), defaultdict(list)
    for thread in (thread for run, _ in middle.runs for thread in run.threads):
        calls[thread.agent].append(len(thread.calls))
    for name in names:
        load, made = loads[name], middle.per_run(threads[name])
        if load.per_run and abs(made / load.per_run - 1) > _NOTABLE_ROUNDING:
            is_rounded = abs(made - load.per_run) * middle.run_count < 1
            reason = (
                f"a design of this size has at most {middle.run_count:,} runs"
                if is_rounded
                else "its parents allow no more"
            )
            yield f"{name} is priced for {made:.3g} uses a run, and not {load.per_run:.3g}: {reason}."
        most = max((loads[parent].reads_tokens for parent in sketch.parents[name]), default=0)
        if load.shared_tokens > min(most, load.reads_tokens):
            yield f"The shared_tokens of {name} count only as far as both it and its parent read that much."
        if sketch.sharing[name].supervisor and sketch.children[name] and calls[name]:
            yield f"{name} is called again after each worker, so it is priced with {max(calls[name])} calls."
        elif load.turns and (fewest := min(calls[name], default=0)) >= load.turns + 1:
            yield f"{name} is priced with {fewest} turns, as it needs them to read, to ask and to answer."
    if any(call.compacted for run, _ in middle.runs for call in run.calls()):
        yield "A context would pass its model's window, and is taken to be compacted there."
