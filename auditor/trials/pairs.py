"""Pair each case's unpatched and patched runs for comparison, and note what had to be left out."""

from collections.abc import Iterator
from statistics import fmean

from auditor.check.explain import explain
from auditor.check.pairing import Sample
from auditor.check.priced import PricedRun
from auditor.check.warmth import as_cold
from auditor.trials.folder import Attempt
from auditor.trials.journal import MOST_TRIES, Journal
from auditor.trials.schedule import ARMS
from reports.check.document import CostPart
from reports.trial.document import Note, Pair, Side

# The (before, after) attempts of one case, for each repeat that both finished.
_Runs = list[tuple[Attempt, Attempt]]


class Pairs:
    """The cases that both arms of a trial finished, with each arm's mean cost and outcome in `pairs`."""

    def __init__(self, journal: Journal, cases: list[str], *, is_scored: bool) -> None:
        self._journal, self._cases, self._is_scored = journal, cases, is_scored
        finished = {case: runs for case in cases if (runs := list(self._finished(case)))}
        # A test that calls no model says nothing about the patch, and would only pad the test of quality.
        self._runs = {case: runs for case, runs in finished.items() if self._calls_a_model(runs)}
        self._without_model = sorted(finished.keys() - self._runs.keys())
        costed = {case: sides for case, runs in self._runs.items() if all(sides := self._priced(runs))}
        self._sample = Sample(
            [old for old, _ in costed.values()], [new for _, new in costed.values()], paired=True
        )
        cold = as_cold(self._sample)
        cold_runs = dict(zip(costed, zip(cold.before, cold.after, strict=True), strict=True))
        self.pairs = [
            Pair(case, *(self._side(runs, arm, costed.get(case), cold_runs.get(case)) for arm in (0, 1)))
            for case, runs in self._runs.items()
        ]

    def explanation(self) -> list[CostPart]:
        return explain(self._sample) if self._sample.before else []

    def notes(self, timeout_s: float) -> Iterator[Note]:
        journal = self._journal
        faults = [sum(run.stage == arm and run.status == "fault" for run in journal.attempts) for arm in ARMS]
        if any(faults):
            yield Note("faults", sorted(filter(self._is_voided, self._cases)), faults)
        if self._without_model:
            yield Note("no_model_call", self._without_model)
        if unknown := sorted(pair.case for pair in self.pairs if pair.before.cost_usd is None):
            yield Note("cost_unknown", unknown)
        for status, counts in (("runaway", []), ("timeout", [round(timeout_s)])):
            if stopped := [
                f"{run.case} ({run.stage})" for run in journal.finished(*ARMS) if run.status == status
            ]:
                yield Note(status, stopped, counts)
        if unlogged := sum(journal.reading(run).unlogged_calls for run in journal.attempts):
            yield Note("unlogged_calls", counts=[unlogged])

    def _finished(self, case: str) -> Iterator[tuple[Attempt, Attempt]]:
        for repeat in range(self._journal.progress.repeats):
            before, after = (self._journal.result(arm, case, repeat) for arm in ARMS)
            if before and after and before.status != "skipped":
                yield before, after

    def _is_voided(self, case: str) -> bool:
        slots = ((arm, case, repeat) for arm in ARMS for repeat in range(self._journal.progress.repeats))
        return case not in self._runs and any(self._journal.faults(*slot) >= MOST_TRIES for slot in slots)

    def _calls_a_model(self, runs: _Runs) -> bool:
        """Whether an eval case is to be compared: it called a model, or the patch changed its outcome.

        `runs` has the case's (unpatched, patched) attempts, one pair for each repeat.
        """
        return any(
            self._journal.reading(before).run
            or self._journal.reading(after).run
            or before.status != after.status
            for before, after in runs
        )

    def _priced(self, runs: _Runs) -> tuple[list[PricedRun], list[PricedRun]]:
        known = [
            (old, new)
            for before, after in runs
            if (old := self._whole(before)) and (new := self._whole(after))
        ]
        return [old for old, _ in known], [new for _, new in known]

    def _whole(self, attempt: Attempt) -> PricedRun | None:
        """Return the attempt's priced run, or `None` if some of its usage is unlogged or has no price.

        It is also `None` for a failed run in an unscored trial, which would look like a saving. A run that
        was stopped for its cost or time counts with what it had spent.
        """
        reading = self._journal.reading(attempt)
        # With no test of quality, a failed run would look like a saving.
        if attempt.status == "failed" and not self._is_scored:
            return None
        has_gaps = reading.unlogged_calls and attempt.status not in ("runaway", "timeout")
        return (
            None
            if has_gaps or reading.unpriced_models or not (reading.run and reading.run.lines)
            else reading.run
        )

    def _side(
        self,
        runs: _Runs,
        arm: int,
        billed: tuple[list[PricedRun], list[PricedRun]] | None,
        cold: tuple[list[PricedRun], list[PricedRun]] | None,
    ) -> Side:
        passed = fmean(pair[arm].status == "passed" for pair in runs) if self._is_scored else None
        if billed is None or cold is None:
            return Side(None, passed)
        return Side(
            _mean([run.cost_usd for run in billed[arm]]),
            passed,
            _mean([run.cost_usd for run in cold[arm]]),
            _mean([run.tokens for run in billed[arm]]),
            _mean([run.record.wall_s for run in billed[arm]]),
        )


def _mean(values: list[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return round(fmean(known), 9) if len(known) == len(values) else None
