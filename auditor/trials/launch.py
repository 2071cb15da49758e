"""Run the eval command once in one arm of a trial, and watch its spend as the spans arrive."""

import tempfile
import threading
import time
from collections.abc import Callable
from pathlib import Path

from auditor.errors import InputError
from auditor.recording import Arrival, CaseResult, Recording, record
from auditor.trials import provider
from auditor.trials.copies import Copies
from auditor.trials.folder import Attempt, Stage, Status
from auditor.trials.journal import Journal
from auditor.trials.request import PLACEHOLDER, Request
from auditor.trials.schedule import Arm
from reports.trial.document import Note

_METER_S = 0.25  # the usual pause between two readings of the running cases' spend
# The share of the time that metering should take at most, since a runaway case has ever longer traces.
_METER_SHARE = 0.1
_OUTPUT_LINES = 15
_OUTPUT_BYTES = 20_000
# A case is stopped as a runaway at this multiple of the most expensive unpatched case.
_RUNAWAY_FACTOR, _EARLY_RUNAWAY_FACTOR = 5, 10
_SETTLED_CASES = 10  # with fewer cases measured, the most expensive may be still to come
_EARLY_RUNAWAY_SHARE = 0.05  # a share of the budget; before `_SETTLED_CASES`, a cheaper case is not stopped
_FIRST_CASE_SHARE = 0.25  # a share of the budget; if one case costs more, three pairs are unaffordable


class Launch:
    """One execution of the eval command in a copy of the project, which may run several eval cases.

    `record` calls back from its own threads, and a further thread watches the spend.
    """

    def __init__(self, request: Request, copies: Copies, journal: Journal, stage: Stage, repeat: int) -> None:
        self.attempts: dict[str, Attempt] = {}  # by case
        self.is_out_of_budget = False
        self.output = ""  # the end of what the command printed; it may hold secrets, and is never stored
        self._request, self._copies, self._journal = request, copies, journal
        self._stage, self._repeat = stage, repeat
        self._arm: Arm = "after" if stage == "after" else "before"
        self._stop, self._has_ended = threading.Event(), threading.Event()
        self._stopped_as: dict[str, Status] = {}
        self._timed_out = False
        self._copied_bytes: dict[Path, int] = {}
        self._unread: set[Attempt] = set()
        self._last_end_s = time.monotonic()
        self._meter_error: Exception | None = None
        self._log = copies.scratch / "output.log"

    def run(self, cases: list[str], after_case: Callable[[], bool]) -> Recording:
        """Run the eval command on these cases, and return its recording.

        If the user listed the cases in a file (--cases), the command takes one at a time, so only the first
        is run. `after_case` is called as each case ends, and returns whether to stop early.
        """
        command, has_list = self._copies.command(self._request.command, self._arm), self._request.cases_file
        meter = threading.Thread(target=self._meter, daemon=True)
        with tempfile.TemporaryDirectory(dir=self._copies.scratch) as scratch:
            self._log.write_bytes(b"")
            folder = self._copies.fresh(self._arm)
            meter.start()
            try:
                recording = record(
                    [word.replace(PLACEHOLDER, cases[0]) for word in command] if has_list else command,
                    scratch,
                    cwd=folder,
                    env=self._copies.environment(self._arm),
                    log=self._log,
                    select=None if has_list else cases,
                    case=cases[0] if has_list else None,
                    on_spans=self._on_spans,
                    on_case=lambda result: self._on_case(result, after_case),
                    stop=self._stop,
                )
            finally:
                self._has_ended.set()
                meter.join()
                self._close()
        if self._meter_error:
            raise self._meter_error
        if recording.interrupted and not self._stop.is_set():
            raise KeyboardInterrupt
        return recording

    def _on_spans(self, arrival: Arrival) -> None:
        """Copy newly arrived spans to the trial's folder, with secrets masked.

        `record` calls this as they arrive. It parses nothing, because the eval case waits for it and its time
        is being measured.
        """
        self._copy(self._attempt(arrival.case or ""), arrival.files)

    def _on_case(self, result: CaseResult, after_case: Callable[[], bool]) -> None:
        attempt = self._attempt(result.name)
        self._copy(attempt, result.files)
        self._read(attempt)
        self._journal.end([attempt], self._status(attempt, result))
        if after_case():
            self._stop.set()
        self._last_end_s = time.monotonic()

    def _status(self, attempt: Attempt, result: CaseResult) -> Status:
        if result.outcome == "interrupted" or "KeyboardInterrupt" in result.failure:
            return self._stopped_as.get(result.name, "timeout" if self._timed_out else "voided")
        if result.lost_spans and result.outcome == "passed":  # its cost would be too low
            self._journal.note(Note("lost_spans"))
            return "fault"
        # A case that passed may have recovered from a provider's error. That is a fault only if some work
        # went undone.
        run = self._journal.reading(attempt).run
        if result.outcome != "passed" or (run and (run.record.unanswered or run.record.outcome == "error")):
            report = self._tail() if self._request.cases_file else result.failure
            if provider.has_fault(self._journal.folder.traces(attempt), report):
                return "fault"
        return result.outcome

    def _attempt(self, case: str) -> Attempt:
        if case not in self.attempts:
            self.attempts[case] = self._journal.start(self._stage, case, self._repeat)
        return self.attempts[case]

    def _copy(self, attempt: Attempt, files: list[Path]) -> None:
        for path in files:
            with path.open("rb") as file:
                file.seek(self._copied_bytes.get(path, 0))
                data, self._copied_bytes[path] = file.read(), file.tell()
            try:
                self._journal.folder.append_trace(attempt, path.suffix, self._copies.secrets.masked(data))
            except OSError as error:
                folder = self._journal.folder.path
                raise InputError(f"{folder}: cannot be written: {error.strerror}.") from None
        self._unread.add(attempt)

    def _read(self, attempt: Attempt) -> None:
        self._unread.discard(attempt)
        reading = self._journal.read_again(attempt)
        if reading.unpriced_models:  # `Runner` reports the error
            self._stop.set()
        elif self._journal.spent_usd >= self._request.budget_usd:
            self.is_out_of_budget = True
            self._stop.set()

    def _meter(self) -> None:
        """Poll the spend until the command ends, in a thread of its own.

        It stops the command if the budget is spent, a case times out, or a case costs more than its own
        budget or, without one, far more than any unpatched case.
        """
        pause_s = _METER_S
        try:
            while not self._has_ended.wait(pause_s) and not self._stop.is_set():
                start_s = time.monotonic()
                for attempt in self._unread.copy():
                    self._read(attempt)
                    if attempt.case and attempt.status == "running":
                        self._stop_if_runaway(attempt)
                if start_s - self._last_end_s > self._request.case_timeout_s:
                    self._timed_out = True
                    self._stop.set()
                pause_s = min(max(_METER_S, (time.monotonic() - start_s) / _METER_SHARE), 10 * _METER_S)
        except Exception as error:  # nothing may go on spending unwatched
            self._meter_error = error
            self._stop.set()

    def _stop_if_runaway(self, attempt: Attempt) -> None:
        journal, budget_usd = self._journal, self._request.budget_usd
        spent_usd, limit_usd = journal.reading(attempt).spent_usd, self._request.case_budget_usd
        known_usd = [journal.reading(other).spent_usd for other in journal.measured("first", "before")]
        if limit_usd is None and len(known_usd) >= _SETTLED_CASES:
            limit_usd = _RUNAWAY_FACTOR * max(known_usd)
        elif limit_usd is None and known_usd:
            limit_usd = max(_EARLY_RUNAWAY_FACTOR * max(known_usd), _EARLY_RUNAWAY_SHARE * budget_usd)
        if limit_usd is None and spent_usd > _FIRST_CASE_SHARE * budget_usd:
            self.is_out_of_budget = True
            self._stop.set()
        elif limit_usd and spent_usd > limit_usd:
            self._stopped_as[attempt.case] = "runaway"
            self._stop.set()

    def _close(self) -> None:
        for attempt in self._unread.copy():
            self._journal.read_again(attempt)
        self._journal.end(
            [attempt for attempt in self.attempts.values() if attempt.status == "running"], "voided"
        )
        self.output = "\n".join(self._tail().splitlines()[-_OUTPUT_LINES:])

    def _tail(self) -> str:
        with self._log.open("rb") as file:
            file.seek(max(0, self._log.stat().st_size - _OUTPUT_BYTES))
            return self._copies.secrets.masked(file.read()).decode(errors="replace")
