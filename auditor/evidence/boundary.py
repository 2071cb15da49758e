"""Pool the crossings of one boundary into the evidence for the compression and containment gates."""

from collections import Counter
from statistics import median

from auditor.evidence.crossings import MAX_FILES, Crossed
from auditor.evidence.trouble import is_runaway
from auditor.model import Kind
from auditor.model.compressed import CompressedList
from auditor.replay.script import Edge
from auditor.system.model import Agent, Budget
from gates.compression import CompressionEvidence, Reading
from gates.containment import ContainmentEvidence
from gates.thresholds import Thresholds


class Crossings:
    """All the measured crossings of one boundary: evidence for the compression and containment gates."""

    def __init__(self, edge: Edge) -> None:
        self.edge = edge
        self.records = CompressedList(list[Crossed])
        self.left_out_of_replay = 0  # the number of crossings whose child ran but cannot be inlined
        self._run_of: list[int] = []  # for each crossing, the number of its run

    def add(self, run: int, crossed: Crossed) -> None:
        """Add one measured crossing. `run` is the index of the run that it is in."""
        self.records.append(crossed)
        self._run_of.append(run)
        self.left_out_of_replay += crossed.left_out_of_replay

    def merge(self, other: "Crossings") -> None:
        self.records.extend(other.records)
        self.left_out_of_replay += other.left_out_of_replay
        self._run_of += other._run_of

    @property
    def runs(self) -> int:
        """The number of runs that cross this boundary."""
        return len(set(self._run_of))

    @property
    def measured(self) -> int:
        """The number of crossings whose child left a log with token counts."""
        return sum(
            crossed.shed_tokens is not None or crossed.read_tokens is not None for crossed in self.records
        )

    @property
    def kind(self) -> Kind:
        """The most common kind of crossing, or `call` if there is none."""
        kinds = Counter(crossed.kind for crossed in self.records)
        return min(kinds, key=lambda kind: (-kinds[kind], kind), default="call")

    def compression(self) -> CompressionEvidence:
        """Build the evidence for the compression gate: how much the child read, and how much it reported."""
        crossings = list(self.records)
        readings = [
            Reading(
                run, crossed.read_tokens, crossed.reported_tokens, crossed.overlap_tokens, crossed.guessed
            )
            for run, crossed in zip(self._run_of, crossings, strict=True)
            if crossed.read_tokens is not None and crossed.reported_tokens is not None
        ]
        shed = [crossed.shed_tokens for crossed in crossings if crossed.shed_tokens is not None]
        files = sorted({path for crossed in crossings for path in crossed.files_written})[:MAX_FILES]
        guessed = 2 * sum(crossed.guessed for crossed in crossings if crossed.shed_tokens is not None) > len(
            shed
        )
        return CompressionEvidence(self.edge[1], len(crossings), readings, shed, self.runs, files, guessed)

    def containment(self, child: Agent | None, thresholds: Thresholds) -> ContainmentEvidence:
        """Build the evidence for the containment gate: the child's failures that the parent survived.

        It also says whether the child has a budget (of turns, tool calls, tokens or seconds) tight enough to
        stop it running away. `child` is the child's description, if there is one.
        """
        calls = [crossed.model_calls for crossed in self.records if crossed.model_calls]
        usual_calls = median(calls) if calls else 0
        contained: Counter[str] = Counter()
        troubled_runs = set()
        for run, crossed in zip(self._run_of, self.records, strict=True):
            ran_away = crossed.model_calls and is_runaway(crossed.model_calls, usual_calls, thresholds)
            if crossed.parent_went_on and (crossed.trouble or ran_away):
                contained[crossed.trouble or "runaway"] += 1
                troubled_runs.add(run)
        budget = child.budget if child and child.budget != Budget() else None
        return ContainmentEvidence(
            *self.edge,
            crossings=len(self.records),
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
        """Whether some limit in `budget` is at most `runaway_factor` times the most that a crossing used.

        The limits are on turns, tool calls, tokens and seconds.
        """
        limits = budget.turns, budget.tool_calls, budget.tokens, budget.seconds
        used = [(crossed.turns or 0, *crossed.used) for crossed in self.records]
        largest = [max(column) for column in zip(*used, strict=True)]
        return any(
            limit and limit <= runaway_factor * amount for limit, amount in zip(limits, largest, strict=False)
        )
