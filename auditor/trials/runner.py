"""Run cases until each has an outcome, and stop the trial if its spend can no longer be watched."""

from collections.abc import Callable
from pathlib import Path

from auditor.errors import InputError
from auditor.recording import Recording
from auditor.trials.copies import Copies
from auditor.trials.folder import Attempt, Stage
from auditor.trials.journal import Journal
from auditor.trials.launch import Launch
from auditor.trials.request import Request
from auditor.trials.stops import InvalidRunsError, StoppedError
from gates.words import listed
from reports.numbers import count
from reports.trial.document import Note

_OUTAGE_RUNS = 5  # so many faults in a row, with no request served, mean that the provider is down


class Runner:
    def __init__(
        self, request: Request, copies: Copies, journal: Journal, on_case: Callable[[Stage], None]
    ) -> None:
        self._request, self._copies, self._journal, self._on_case = request, copies, journal, on_case
        self._outputs: dict[Stage, str] = {}
        self._earlier_attempts = len(journal.attempts)

    def output(self, *stages: Stage) -> str:
        """Return a sentence for an error message that quotes the end of the eval command's output, or "".

        It uses the latest output of the first of `stages` (`first`, `before` or `after`) that has any.
        """
        text = next(filter(None, map(self._outputs.get, stages)), "")
        return f" The command's output ended with:\n{text}" if text else ""

    def run(
        self, stage: Stage, cases: list[str], repeat: int, is_enough: Callable[[], bool] = lambda: False
    ) -> None:
        """Run each eval case once, as its repeat number `repeat`, or until `is_enough` returns true.

        The patched copy runs if `stage` is `after`, and otherwise the unpatched one. A command that ends
        early, as when a case is stopped for its cost, is started again for the remaining cases. Raises
        `StoppedError` if the budget is spent or the provider is down.
        """

        def after_case() -> bool:
            self._on_case(stage)
            return is_enough() or bool(self._outage())

        while cases and not is_enough():
            self._refuse_unpriced(self._journal.finished("first", "before", "after"))
            if self._journal.spent_usd >= self._request.budget_usd:
                raise StoppedError("budget")
            launch = Launch(self._request, self._copies, self._journal, stage, repeat)
            recording = launch.run(cases, after_case)
            self._outputs[stage] = launch.output
            self._inspect(recording, stage, list(launch.attempts.values()))
            tried = {case for case, attempt in launch.attempts.items() if attempt.status != "voided"}
            if launch.is_out_of_budget and not tried.issuperset(cases):
                raise StoppedError("budget")
            if tried.isdisjoint(cases):
                raise InputError(
                    f"the command ran none of its cases in the {'patched ' if stage == 'after' else ''}copy "
                    f"of the project (exit code {recording.exit_code}).{self.output(stage)}"
                )
            cases = [case for case in cases if case not in tried]

    def _inspect(self, recording: Recording, stage: Stage, attempts: list[Attempt]) -> None:
        """Check the recording of a finished eval command, whose cases are `attempts`, and update the journal.

        It raises if the evals imported the original project, a model request had no span or price, or the
        provider is down. If spans were lost, the attempts are marked for a retry.
        """
        journal = self._journal
        if originals := self._copies.of_the_original(recording.imported):
            raise InvalidRunsError(
                f"the evals imported {originals[0]} from the project itself, and not from its copy, so both "
                "arms would run the same code. Remove the absolute path that leads there."
            )
        # A failure may cancel a call after its response has come, which is no fault of the tracing.
        all_passed = all(case.outcome == "passed" for case in recording.cases)
        if untraced := recording.untraced_requests + (recording.unreported_responses if all_passed else 0):
            journal.end(attempts, "voided")
            remedy = recording.install_command or "Install the instrumentor of the client that makes them."
            raise InputError(
                f"{count(untraced, 'model request')} had no span, so the spend cannot be watched. {remedy}"
            )
        self._refuse_unpriced(attempts)
        if recording.refused:  # the refused spans may belong to any of the cases
            journal.note(Note("lost_spans"))
            journal.end([attempt for attempt in attempts if attempt.is_finished], "fault")
        if outage := self._outage():
            journal.end(outage, "voided")  # so that they keep their tries for when the trial resumes
            raise StoppedError("provider_down")
        if stage == "after":
            patched = {self._copies.folder("after") / name for name in self._copies.patched_files}
            journal.progress.imported_patch |= not patched.isdisjoint(map(Path.resolve, recording.imported))

    def _outage(self) -> list[Attempt]:
        """Return the last few attempts if each hit a provider's error and spent nothing.

        That means that the provider is down. Otherwise the list is empty. Attempts from before the trial was
        resumed do not count.
        """
        attempts = self._journal.attempts[self._earlier_attempts :]
        latest = [run for run in attempts if run.status not in ("running", "voided")][-_OUTAGE_RUNS:]
        is_down = all(run.status == "fault" and not self._journal.reading(run).spent_usd for run in latest)
        return latest if is_down and len(latest) == _OUTAGE_RUNS else []

    def _refuse_unpriced(self, attempts: list[Attempt]) -> None:
        if unpriced := {model for run in attempts for model in self._journal.reading(run).unpriced_models}:
            raise unpriced_error(sorted(unpriced))


def unpriced_error(models: list[str]) -> InputError:
    return InputError(
        f"there is no price for {listed(models)}, so the budget cannot be watched. Add this, with the real "
        "prices, to your description. If you have none, save it as system.yaml in the project. Then run the "
        "command again:\n\n"
        f"    agents: {{}}\n    models:\n"
        f"      {models[0]!r}: {{input_usd_per_mtok: 2, output_usd_per_mtok: 8}}"
    )
