"""The audit's section on what was assumed."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence

from auditor.study.design.loads import KEYS
from auditor.study.design.scenario import Scenario, Scenarios
from auditor.study.design.turning import Turning, saving_range
from gates.thresholds import Thresholds
from gates.words import listed
from reports.audit.assumed import Assumed, AssumedAgent, AssumedBoundary, Assumption, Figure
from reports.audit.verdicts import ScoredBoundary
from reports.numbers import number
from reports.wording import verdicts

_SHORTFALL = 0.9


def assumed_section(
    scenarios: Scenarios,
    names: Sequence[str],
    boundaries: list[ScoredBoundary],
    thresholds: Thresholds,
    runs_per_month: float | None,
    without: Scenario | None = None,
) -> Assumed:
    """Of the agents with these names. For an addition, `without` is the system as it is today."""
    middle = scenarios.at({})
    before_usd = without.cost_usd if without else 0.0
    before_tokens = _tokens(without) if without else 0.0

    def cost_usd(scenario: Scenario, times: float | None = 1) -> float | None:
        if scenario.cost_usd is None or before_usd is None or times is None:
            return None
        return (scenario.cost_usd - before_usd) * times

    threads = Counter(thread.agent for run in middle.runs for thread in run.threads)
    return Assumed(
        added=list(names) if without else [],
        cost_per_run_usd=_figure(scenarios, cost_usd),
        cost_per_month_usd=_figure(scenarios, lambda scenario: cost_usd(scenario, runs_per_month)),
        tokens_per_run=_figure(scenarios, lambda scenario: round(_tokens(scenario) - before_tokens)),
        agents=[_agent(scenarios, name, middle.per_run(threads[name])) for name in names],
        boundaries=[_boundary(scenarios, each, thresholds) for each in boundaries],
        notes=list(_notes(scenarios, names, threads)),
    )


def _tokens(scenario: Scenario) -> float:
    return scenario.per_run(scenario.measured.spending.total.tokens)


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
        round(per_run, 3),
        _figure(scenarios, lambda scenario: scenario.agent_cost_usd(name)),
        {key: Assumption(*sketch.ranges[name, key], sketch.bases[name, key]) for key in keys},
    )


def _boundary(scenarios: Scenarios, scored: ScoredBoundary, thresholds: Thresholds) -> AssumedBoundary:
    edge = (scored.parent, scored.child)
    if not scored.crossings:
        return AssumedBoundary(*edge, scored.verdict, verdicts.reason(scored))
    turning = Turning(scenarios, edge, thresholds)
    # One that saves only with the rest of the plan turns on its own only by passing a gate.
    is_own = scenarios.at({}).boundary(edge, thresholds).verdict == scored.verdict
    return AssumedBoundary(
        *edge,
        scored.verdict,
        verdicts.reason(scored),
        scored.savings.cost_per_run_usd,
        saving_range(scenarios, turning.corners, turning.savings),
        [each for each in turning.points() if is_own or each.verdict == "keep"],
        turning.is_firm(),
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
    loads = sketch.loads({})
    for name in names:
        load, made = loads[name], middle.per_run(threads[name])
        if load.per_run is not None and made < _SHORTFALL * load.per_run:
            yield f"{name} is priced for {number(made)} uses a run: its parents allow no more."
        most = max((loads[parent].reads_tokens for parent, child in sketch.edges if child == name), default=0)
        if load.shared_tokens > min(most, load.reads_tokens):
            yield f"The shared_tokens of {name} count only as far as both it and its parent read that much."
        calls = [len(each.calls) for run in middle.runs for each in run.threads if each.agent == name]
        if load.turns and calls and min(calls) >= load.turns + 1:
            yield f"{name} is priced with {min(calls)} turns, as it needs them to read, to ask and to answer."
    if any(call.compacted for run in middle.runs for call in run.calls()):
        yield "A context would pass its model's window, and is taken to be compacted there."
