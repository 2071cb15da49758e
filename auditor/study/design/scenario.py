"""A design measured at particular values of its assumptions."""

from collections.abc import Mapping
from functools import cached_property

from auditor.changes import Changes
from auditor.pricing import Pricer
from auditor.replay.script import Edge
from auditor.savings.price import Question
from auditor.study.boundaries import score_boundary
from auditor.study.design.loads import Key, Sketch
from auditor.study.design.runs import make_runs
from auditor.study.measure import measure
from auditor.study.read import ToolSets, read_runs
from auditor.system.model import System
from gates.thresholds import Thresholds
from reports.audit.savings import Savings
from reports.audit.verdicts import ScoredBoundary

Moved = Mapping[Key, float]  # the assumptions that are moved from the middle of their ranges, and to where


class Scenario:
    """The runs that a design would make with some assumptions moved, measured like real ones."""

    def __init__(self, sketch: Sketch, moved: Moved, system: System, tools: ToolSets) -> None:
        self.runs = make_runs(sketch, moved, Pricer(system.models))
        self.measured = measure(read_runs(self.runs, system, assumed_with=tools), None)
        self._scored: dict[tuple[Edge, Thresholds], ScoredBoundary] = {}

    def per_run(self, value: float) -> float:
        return value / max(1, len(self.runs))

    @cached_property
    def cost_usd(self) -> float | None:
        """The cost of one run, which is unknown if any model is unpriced."""
        total = self.measured.spending.total
        return None if total.unpriced_calls else self.per_run(total.cost_usd)

    def agent_cost_usd(self, agent: str) -> float | None:
        ledger = self.measured.spending.by_agent.get(agent)
        return 0.0 if ledger is None else None if ledger.unpriced_calls else self.per_run(ledger.cost_usd)

    def boundary(self, edge: Edge, thresholds: Thresholds) -> ScoredBoundary:
        if (edge, thresholds) not in self._scored:
            crossings, estimator = self.measured.context.crossings[edge], self.measured.estimator(None)
            self._scored[edge, thresholds] = score_boundary(crossings, estimator, thresholds)
        return self._scored[edge, thresholds]

    def savings(self, changes: Changes, base: Changes = ()) -> Savings:
        return self.measured.estimator(None).savings(Question(changes, base))


class Scenarios:
    """The scenarios of one design, each of which is made only once."""

    def __init__(self, sketch: Sketch, system: System, tools: ToolSets) -> None:
        self.sketch, self._system, self._tools = sketch, system, tools
        self._made: dict[frozenset[tuple[Key, float]], Scenario] = {}

    def at(self, moved: Moved, keep: bool = True) -> Scenario:
        key = frozenset(moved.items())
        found = self._made.get(key) or Scenario(self.sketch, moved, self._system, self._tools)
        if keep:
            self._made[key] = found
        return found

    def ends(self) -> tuple[Scenario, Scenario]:
        return self.at(self.extremes[0]), self.at(self.extremes[1])

    @cached_property
    def extremes(self) -> list[Moved]:
        """The cheapest and the most expensive assumptions. Only a warm cache lowers the cost as it grows."""
        ranges, keys = self.sketch.ranges, self.sketch.open_keys
        return [{key: ranges[key][end ^ (key[1] == "warm_tokens")] for key in keys} for end in (0, 1)]
