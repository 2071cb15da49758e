"""The journal of a trial's runs so far. Outcomes are stored, and costs are read from the traces."""

import threading
from collections import defaultdict
from collections.abc import Iterable

from auditor.trials.folder import PROGRESS_FILE, Attempt, Folder, Progress, Stage, Status
from auditor.trials.reading import Reader, Reading
from reports.trial.document import Note

MOST_TRIES = 3  # the most tries of a case in one arm, if the provider keeps failing


class Journal:
    def __init__(self, folder: Folder, progress: Progress, reader: Reader) -> None:
        self.folder, self.progress, self._reader = folder, progress, reader
        self._lock = threading.RLock()
        self._files_lock = threading.Lock()  # a file must not move while it is read
        self._readings = {attempt: reader.read(folder.traces(attempt)) for attempt in progress.attempts}
        self._slots: dict[tuple[Stage, str, int], list[Attempt]] = defaultdict(list)
        for attempt in progress.attempts:
            self._slots[attempt.stage, attempt.case, attempt.repeat].append(attempt)

    @property
    def attempts(self) -> list[Attempt]:
        return self.progress.attempts

    @property
    def spent_usd(self) -> float:
        return self.cost_usd(self.attempts)

    def cost_usd(self, attempts: Iterable[Attempt]) -> float:
        return sum(self.reading(attempt).spent_usd for attempt in attempts)

    def reading(self, attempt: Attempt) -> Reading:
        """Return what the attempt's traces showed, such as its cost, when they were last parsed.

        The result is empty if they have not been parsed yet.
        """
        return self._readings.get(attempt) or Reading()

    def finished(self, *stages: Stage) -> list[Attempt]:
        return [attempt for attempt in self.attempts if attempt.is_finished and attempt.stage in stages]

    def measured(self, *stages: Stage) -> list[Attempt]:
        """Return the runs that called a model, and passed or failed without being stopped.

        `stages` selects among `first` (before the patch exists), `before` (unpatched arm) and `after`
        (patched).
        """
        ended = (attempt for attempt in self.finished(*stages) if attempt.status in ("passed", "failed"))
        return [attempt for attempt in ended if self.reading(attempt).run]

    def result(self, stage: Stage, case: str, repeat: int) -> Attempt | None:
        return next(
            (attempt for attempt in self._slots.get((stage, case, repeat), ()) if attempt.is_finished), None
        )

    def faults(self, stage: Stage, case: str, repeat: int) -> int:
        return sum(attempt.status == "fault" for attempt in self._slots.get((stage, case, repeat), ()))

    def start(self, stage: Stage, case: str, repeat: int) -> Attempt:
        with self._lock:
            attempt = Attempt(len(self.attempts) + 1, stage, case, repeat)
            self.attempts.append(attempt)
            self._slots[stage, case, repeat].append(attempt)
            self.save()
        return attempt

    def read_again(self, attempt: Attempt) -> Reading:
        with self._files_lock:
            reading = self._readings[attempt] = self._reader.read(self.folder.traces(attempt))
        return reading

    def end(self, attempts: Iterable[Attempt], status: Status) -> None:
        """Give the attempts this status, and save it.

        If it is `fault` (to be retried) or `voided` (discarded), their traces are moved to `unused/`.
        """
        ended = list(attempts)
        for attempt in ended:
            attempt.status = status
        self.save()  # saved before the move, so that a resumed trial can finish it
        with self._files_lock:
            for attempt in ended:
                if not attempt.is_finished:
                    self.folder.set_aside(attempt)

    def note(self, note: Note) -> None:
        if note not in self.progress.notes:
            self.progress.notes.append(note)

    def save(self) -> None:
        with self._lock:
            self.folder.write(PROGRESS_FILE, self.progress)
