"""A design studied with some of its assumptions moved."""

from collections.abc import Mapping
from functools import cached_property

from auditor.changes import Changes
from auditor.pricing import Pricer
from auditor.replay.script import Edge
from auditor.savings.price import Question
from auditor.study import Study
from auditor.study.boundaries import score_boundary
from auditor.study.design.loads import Key, Sketch
from auditor.study.design.runs import make_runs
from auditor.study.intake import take_runs
from auditor.study.study import Tools
from auditor.system.model import System
from gates.thresholds import Thresholds
from reports.audit.document import Boundary
from reports.audit.savings import Savings

Moved = Mapping[Key, float]


class Scenario(Study):
    def __init__(self, sketch: Sketch, moved: Moved, system: System, tools: Tools) -> None:
        self.made = make_runs(sketch, moved, Pricer(system.models))
        super().__init__(take_runs(self.made, system), None, tools)
        self._scored: dict[tuple[Edge, Thresholds], Boundary] = {}

    def per_run(self, value: float) -> float:
        return value / max(1, len(self.made))

    @cached_property
    def cost_usd(self) -> float | None:
        """Of one run. It is unknown if any model is unpriced."""
        total = self.spending.total
        return None if total.unpriced_calls else self.per_run(total.cost_usd)

    def agent_cost_usd(self, agent: str) -> float | None:
        ledger = self.spending.by_agent.get(agent)
        return 0.0 if ledger is None else None if ledger.unpriced_calls else self.per_run(ledger.cost_usd)

    def boundary(self, edge: Edge, thresholds: Thresholds) -> Boundary:
        if (edge, thresholds) not in self._scored:
            scored = score_boundary(self.context.crossings[edge], self.estimator(None), thresholds)
            self._scored[edge, thresholds] = scored
        return self._scored[edge, thresholds]

    def savings(self, changes: Changes, base: Changes = ()) -> Savings:
        return self.estimator(None).savings(Question(changes, base))


class Scenarios:
    """Each is made once."""

    def __init__(self, sketch: Sketch, system: System, tools: Tools) -> None:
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
        """The cheapest and the dearest. Only a warm cache lowers the cost by growing."""
        ranges, keys = self.sketch.ranges, self.sketch.open_keys
        return [{key: ranges[key][end ^ (key[1] == "warm_tokens")] for key in keys} for end in (0, 1)]
