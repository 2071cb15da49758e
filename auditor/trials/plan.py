"""Plan a trial: how many cases it runs, what it will spend, and the smallest effects it can show."""

from bisect import bisect_left
from statistics import fmean

from auditor.check.jackknife import FEWEST_CASES
from auditor.check.sizing import run_noise
from auditor.system.model import System
from auditor.trials import schedule, tango
from auditor.trials.decision import QUALITY_ALPHA
from auditor.trials.journal import Journal
from auditor.trials.reading import audit_of
from auditor.trials.request import Request
from auditor.trials.schedule import ARMS, Arm
from reports.audit.document import Audit
from reports.trial.document import Plan

_PERCENTS = range(1, 100)
_NAMED_CHANGE_CASES = 10  # enough to see the agents and to estimate the change
_MOST_PROBE_CASES = 3


class Planner:
    def __init__(self, request: Request, system: System, journal: Journal, available: int) -> None:
        self._request, self._system, self._journal, self._available = request, system, journal, available
        self.audit: Audit | None = None  # of the traces that the user gave

    @property
    def first_recording_cases(self) -> int:
        """The number of eval cases to run unpatched at the start of a trial, before the arms are compared.

        Their traces are audited to make the patch. If the user gave a patch or traces, a few still run, to
        price the trial and to expose a response cache.
        """
        request = self._request
        if request.patch_file or request.traces:
            return max(1, min(_MOST_PROBE_CASES, self._available // 10))
        return min(self._available, _NAMED_CHANGE_CASES if request.names_changes else schedule.USUAL_CASES)

    def case_usd(self, arm: Arm) -> float | None:
        """Return the expected cost of one run of a case in this arm, or `None` if there is no basis yet."""
        journal, change = self._journal, self._journal.progress.change
        if measured := journal.measured("after") if arm == "after" else journal.measured("first", "before"):
            return fmean(journal.reading(attempt).spent_usd for attempt in measured)
        if arm == "before":
            return self.audit.totals.cost_per_run_usd if self.audit else None
        before_usd = self.case_usd("before")
        return before_usd and before_usd * ((change and change.predicted_cost_ratio) or 1.0)

    def plan(self, *, is_recorded: bool = False) -> Plan:
        """Return the trial's planned size and spend, and the smallest saving and quality drop it can show.

        `is_recorded` says that the unpatched runs that start a trial have ended, so none are still to pay
        for. Once the trial has fixed its numbers of cases and repeats, those are used.
        """
        request, journal, progress = self._request, self._journal, self._journal.progress
        before_usd, after_usd = self.case_usd("before") or 0.0, self.case_usd("after") or 0.0
        first = (
            0
            if progress.cases or is_recorded
            else max(0, self.first_recording_cases - len(journal.measured("first")))
        )
        other_usd = journal.spent_usd - journal.cost_usd(journal.finished(*ARMS)) + first * before_usd
        pair_usd = before_usd + after_usd
        pairs = max(0.0, request.budget_usd - other_usd) / pair_usd if pair_usd else None
        cases, repeats = schedule.size(self._available, request.repeats, pairs)
        if progress.cases:
            cases, repeats = progress.cases, progress.repeats
        return Plan(
            available_cases=self._available,
            cases=cases,
            repeats=repeats,
            looks=schedule.looks(cases),
            first_recording_cases=first,
            expected_usd=round(other_usd + cases * repeats * pair_usd, 6) if pair_usd else None,
            affordable_cases=None if pairs is None else int(pairs / repeats),
            smallest_saving=self._smallest_saving(cases * repeats) if cases >= FEWEST_CASES else None,
            smallest_drop=-tango.interval(tango.Outcomes(cases, 0, 0), QUALITY_ALPHA)[0]
            if request.is_scored
            else None,
        )

    def _smallest_saving(self, runs: int) -> float | None:
        priced = (self._journal.reading(attempt).run for attempt in self._journal.measured("first"))
        audit = self.audit or audit_of([run.record for run in priced if run])
        noise = run_noise(audit, self._system)

        def is_shown(percent: int) -> bool:
            needed = noise.runs_on_same_tasks(-percent / 100)
            return needed is not None and needed <= runs

        found = bisect_left(_PERCENTS, True, key=is_shown)
        return _PERCENTS[found] / 100 if found < len(_PERCENTS) else None
