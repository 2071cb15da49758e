"""Generate and price a design's runs at particular values of its assumptions."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property

from auditor.changes import Changes
from auditor.model import Run
from auditor.pricing import Pricer
from auditor.replay.bill import Ledger
from auditor.replay.script import Edge
from auditor.savings.estimate import Estimator
from auditor.savings.price import Question
from auditor.savings.runs import Job, R, ReadyRun, Runs
from auditor.study.boundaries import score_boundary
from auditor.study.design.casting import Role, cast
from auditor.study.design.loads import Key, Sketch
from auditor.study.design.runs import distinct_runs, make_runs
from auditor.study.measure import Measured, measure
from auditor.study.read import Intake, ToolSets, read_runs
from auditor.system.model import System
from auditor.workers import Workers
from gates.thresholds import Thresholds
from reports.audit.savings import Savings
from reports.audit.verdicts import ScoredBoundary

Moved = Mapping[Key, float]  # the assumptions that are not at the middle of their ranges, with their values

# For gate 1, the end of each range (0 low, 1 high) at which a child keeps the most out of its parent.
_COMPRESSES_MOST = {"reads_tokens": 1, "shared_tokens": 0, "reports_tokens": 0, "writes_tokens": 1}


class _WeightedRuns(Runs):
    """Distinct runs, each weighted by its number of copies.

    A rarely used agent then does not need thousands of replays.
    """

    def __init__(self, intake: Intake, copies: Mapping[str, int]) -> None:
        super().__init__(intake.entries, intake.system)
        self.sample = [
            ReadyRun(number, self.baseline(number), copies[entry.id])
            for number, entry in enumerate(intake.entries)
        ]
        self.sample_is_whole = True

    def in_batches(self, job: Job[R], workers: Workers | None, label: str) -> Iterator[R]:
        yield job(self.calibration, self.sample)


class Scenario:
    """The runs generated from a design at one set of values for its assumptions, measured like real runs."""

    def __init__(self, runs: Sequence[tuple[Run, int]], system: System, tools: ToolSets) -> None:
        """Price the runs and total them by agent. `runs` has each distinct run with its number of copies."""
        self.runs, self.run_count = runs, sum(copies for _, copies in runs)
        intake = read_runs([run for run, _ in runs], system, assumed_with=tools)
        weighted = _WeightedRuns(intake, {run.id: copies for run, copies in runs})
        self._by_agent, self._total = weighted.sample_bills, weighted.sample_bill
        self._intake, self._weighted = intake, weighted
        self._scored: dict[tuple[Edge, Thresholds], ScoredBoundary] = {}

    @cached_property
    def _estimator(self) -> Estimator:
        measured = measure(self._intake, None, runs=self._weighted)
        return replace(measured.estimator(None), before=self._total)

    def per_run(self, value: float) -> float:
        return value / max(1, self.run_count)

    @property
    def cost_usd(self) -> float | None:
        """The mean cost of a run, or `None` if any call is unpriced."""
        return None if self._total.unpriced_calls else self.per_run(self._total.cost_usd)

    @property
    def tokens(self) -> float:
        """The tokens of one run."""
        return self.per_run(self._total.tokens)

    def agent_cost_usd(self, agent: str) -> float | None:
        ledger = self._by_agent.get(agent, Ledger())
        return None if ledger.unpriced_calls else self.per_run(ledger.cost_usd)

    def boundary(self, edge: Edge, thresholds: Thresholds) -> ScoredBoundary:
        """Return the gates, saving and verdict of the boundary `edge`, a (parent, child) pair. It is cached.

        Its savings are totals over all the generated runs. The method `per_run` converts them to one run.
        """
        if (edge, thresholds) not in self._scored:
            crossings = self._estimator.context.crossings[edge]
            self._scored[edge, thresholds] = score_boundary(crossings, self._estimator, thresholds)
        return self._scored[edge, thresholds]

    def savings(self, changes: Changes, base: Changes = ()) -> Savings:
        return self._estimator.savings(Question(changes, base))


class Scenarios:
    """Builds and caches the scenarios of one design."""

    def __init__(self, sketch: Sketch, system: System, tools: ToolSets) -> None:
        self.sketch, self._system, self._tools = sketch, system, tools
        self._pricer = Pricer(system.models)
        self._scenarios: dict[frozenset[tuple[Key, float]], Scenario] = {}
        self._casts: dict[frozenset[tuple[Key, float]], list[list[Role]]] = {}

    def at(self, moved: Moved, keep: bool = True) -> Scenario:
        """Generate and measure runs with the assumed values in `moved`, and all others at mid-range.

        `moved` is keyed by (agent, field of `Load`). The result is cached unless `keep` is false.
        """
        key = frozenset(moved.items())
        if found := self._scenarios.get(key):
            return found
        loads = self.sketch.loads(moved)
        counts = frozenset(item for item in key if item[0][1] in ("per_run", "turns"))
        if counts not in self._casts:
            self._casts[counts] = cast(self.sketch, loads)
        runs = distinct_runs(self.sketch, loads, self._casts[counts], self._pricer)
        scenario = Scenario(runs, self._system, self._tools)
        if keep:
            self._scenarios[key] = scenario
        return scenario

    def measure_every_run(self) -> Measured:
        """Generate and measure the runs with every assumed number at the middle of its range.

        Identical runs are not merged into one weighted run, since the code that audits real traces expects
        each.
        """
        runs = make_runs(self.sketch, {}, self._pricer)
        return measure(read_runs(runs, self._system, assumed_with=self._tools), None)

    def ends(self) -> tuple[Scenario, Scenario]:
        return self.at(self.extremes[0]), self.at(self.extremes[1])

    @cached_property
    def extremes(self) -> list[Moved]:
        """Two sets of values for the assumed ranges: the ends that cost least, and the ends that cost most.

        Each is keyed by (agent, field of `Load`). Only `warm_tokens`, the prompt prefix that is already
        cached, lowers the cost as it grows.
        """
        ranges, keys = self.sketch.ranges, self.sketch.open_keys
        return [{key: ranges[key][end ^ (key[1] == "warm_tokens")] for key in keys} for end in (0, 1)]

    def compression_extremes(self, agents: Collection[str]) -> list[Moved]:
        """Return the ends of these agents' assumed ranges that do best at the compression gate, then worst.

        Each of the two is keyed by (agent, field of `Load`).
        """
        ranges = self.sketch.ranges
        keys = [key for key in self.sketch.open_keys if key[0] in agents and key[1] in _COMPRESSES_MOST]
        return [{key: ranges[key][_COMPRESSES_MOST[key[1]] ^ flip] for key in keys} for flip in (0, 1)]

    @cached_property
    def shared_corners(self) -> list[Moved]:
        """Four sets of values for all agents' assumed ranges, keyed by (agent, field of `Load`).

        They are the cheapest, the most expensive, the best at the compression gate, and the worst at it.
        """
        return [*self.extremes, *self.compression_extremes(set(self.sketch.agents))]

    @cached_property
    def thread_count(self) -> int:
        """The number of threads in the distinct mid-range runs, which measures the work per scenario."""
        return sum(len(run.threads) for run, _ in self.at({}).runs)
