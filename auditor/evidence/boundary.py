"""The evidence for gates 1 and 3, pooled over the crossings of one boundary."""

from collections import Counter
from statistics import median

from auditor.evidence.crossings import MOST_FILES, Crossed
from auditor.evidence.trouble import is_runaway
from auditor.model import Kind
from auditor.model.compressed import CompressedList
from auditor.replay.script import Edge
from auditor.system.model import Agent, Budget
from gates.compression import CompressionEvidence, Reading
from gates.containment import ContainmentEvidence
from gates.thresholds import Thresholds


class Crossings:
    def __init__(self, edge: Edge) -> None:
        self.edge = edge
        self.each = CompressedList(list[Crossed])
        self.left_out_of_replay = 0
        self._run_of: list[int] = []

    def add(self, run: int, crossed: Crossed) -> None:
        self.each.append(crossed)
        self._run_of.append(run)
        self.left_out_of_replay += crossed.left_out_of_replay

    def merge(self, other: "Crossings") -> None:
        self.each.extend(other.each)
        self.left_out_of_replay += other.left_out_of_replay
        self._run_of += other._run_of

    @property
    def runs(self) -> int:
        return len(set(self._run_of))

    @property
    def measured(self) -> int:
        """The crossings whose child left a log with sizes."""
        return sum(each.shed_tokens is not None or each.read_tokens is not None for each in self.each)

    @property
    def kind(self) -> Kind:
        kinds = Counter(each.kind for each in self.each)
        return min(kinds, key=lambda kind: (-kinds[kind], kind), default="call")

    def compression(self) -> CompressionEvidence:
        crossed = list(self.each)
        readings = [
            Reading(run, each.read_tokens, each.reported_tokens, each.overlap_tokens, each.guessed)
            for run, each in zip(self._run_of, crossed, strict=True)
            if each.read_tokens is not None and each.reported_tokens is not None
        ]
        shed = [each.shed_tokens for each in crossed if each.shed_tokens is not None]
        files = sorted({path for each in crossed for path in each.files_written})[:MOST_FILES]
        guessed = 2 * sum(each.guessed for each in crossed if each.shed_tokens is not None) > len(shed)
        return CompressionEvidence(self.edge[1], len(crossed), readings, shed, self.runs, files, guessed)

    def containment(self, child: Agent | None, thresholds: Thresholds) -> ContainmentEvidence:
        calls = [each.model_calls for each in self.each if each.model_calls]
        usual_calls = median(calls) if calls else 0
        contained: Counter[str] = Counter()
        troubled_runs = set()
        for run, each in zip(self._run_of, self.each, strict=True):
            ran_away = each.model_calls and is_runaway(each.model_calls, usual_calls, thresholds)
            if each.parent_went_on and (each.trouble or ran_away):
                contained[each.trouble or "runaway"] += 1
                troubled_runs.add(run)
        budget = child.budget if child and child.budget != Budget() else None
        return ContainmentEvidence(
            *self.edge,
            crossings=len(self.each),
            runs=self.runs,
            is_handoff=self.kind == "handoff",
            contained=dict(contained),
            troubled_runs=len(troubled_runs),
            most_calls=max(calls, default=None),
            has_limit=budget is not None,
            limit_could_trip=budget is not None and self._could_trip(budget, thresholds.runaway_factor),
            is_restart_point=child is not None and bool(child.artifact and child.acceptance),
        )

    def _could_trip(self, budget: Budget, runaway_factor: float) -> bool:
        """Some limit is within reach of the largest crossing, were that to run away."""
        limits = budget.turns, budget.tool_calls, budget.tokens, budget.seconds
        used = [(each.turns or 0, *each.used) for each in self.each]
        most = [max(column) for column in zip(*used, strict=True)]
        return any(
            limit and limit <= runaway_factor * each for limit, each in zip(limits, most, strict=False)
        )
