"""Count how runs and crossings ended, with their cost as logged."""

from collections import Counter
from collections.abc import Iterable

from msgspec import Struct, field

from auditor.evidence.outcomes import crossing_outcomes, run_outcome, unanswered
from auditor.model import Run
from reports.audit.outcomes import FAILURES, Ended, Ending, Outcomes

_Key = tuple[str, Ending]  # the child agent of a crossing, or `_RUN` for a whole run; and the outcome
_RUN = ""


class Endings(Struct):
    """The number and the logged cost of runs and crossings, by agent and outcome."""

    counts: Counter[_Key] = field(default_factory=Counter)
    costs_usd: dict[_Key, float] = {}
    runs_with_lost_work: int = 0  # runs that ended well although an agent failed and was not retried
    never_started: int = 0  # failed crossings that the harness refused at once

    def add(self, run: Run, threads_usd: list[float | None]) -> None:
        """Count the run and its crossings. `threads_usd` has each thread's cost, or `None` if unknown."""
        self._count((_RUN, outcome := run_outcome(run)), 1, threads_usd)
        self.runs_with_lost_work += outcome == "ok" and bool(unanswered(run))
        for crossing, ending in zip(run.crossings, crossing_outcomes(run), strict=True):
            child = crossing.child
            self.never_started += crossing.never_started and ending in FAILURES
            self._count((crossing.agent, ending), 1, [] if child is None else [threads_usd[child]])

    def merge(self, other: "Endings") -> None:
        for key, times in other.counts.items():
            self._count(key, times, [other.costs_usd.get(key)])
        self.runs_with_lost_work += other.runs_with_lost_work
        self.never_started += other.never_started

    def section(self) -> Outcomes:
        rows = []
        for (agent, outcome), times in sorted(self.counts.items()):
            cost_usd = self.costs_usd.get((agent, outcome))
            rows.append(Ended(outcome, times, cost_usd and round(cost_usd, 6), agent or None))
        runs, crossings = [row for row in rows if not row.agent], [row for row in rows if row.agent]
        return Outcomes(runs, crossings, self.runs_with_lost_work, self.never_started)

    def _count(self, key: _Key, times: int, costs_usd: Iterable[float | None]) -> None:
        self.counts[key] += times
        for cost_usd in costs_usd:
            if cost_usd is not None:
                self.costs_usd[key] = self.costs_usd.get(key, 0.0) + cost_usd
