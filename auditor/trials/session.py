"""Run one trial: plan it, record the unpatched evals, make the patch, run both arms and decide."""

import time
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from itertools import accumulate
from typing import NamedTuple

from auditor.errors import InputError
from auditor.recording import list_cases
from auditor.system.model import System
from auditor.trials import git, guards, patching, result, schedule
from auditor.trials.copies import Copies, copies_of
from auditor.trials.decision import Decision, Rule, decide
from auditor.trials.folder import Change, Folder, Stage
from auditor.trials.journal import MOST_TRIES
from auditor.trials.pairs import Pairs
from auditor.trials.plan import Planner
from auditor.trials.request import Request
from auditor.trials.resume import digest, open_journal
from auditor.trials.runner import Runner
from auditor.trials.schedule import ARMS, Arm, Block
from auditor.trials.stops import InvalidRunsError, StoppedError
from reports.trial.document import Note, Trial
from reports.trial.headline import PATCH_FILE

_FIRST_RECORDING_SHARE = 0.25  # once this share of the budget is spent, `_FEWEST_FIRST_CASES` are enough
_FEWEST_FIRST_CASES = 3
_RETRY_PAUSES_S = (1.0, 5.0)  # before the second and the third try


class Status(NamedTuple):
    """A trial's progress, as `on_status` gets it: the runs finished and planned, and the spend."""

    stage: Stage  # the stage of the case that has just ended
    runs: int  # finished in the first recording, or else in both arms together
    planned_runs: int
    spent_usd: float


class Callbacks(NamedTuple):
    on_plan: Callable[[Trial], None]  # before any model is called, and again once the spend is known
    on_status: Callable[[Status], None]


def run_trial(request: Request, callbacks: Callbacks) -> Trial:
    git.require_git()
    system, folder = patching.load_project(request), Folder(request.output)
    folder.refuse_if_foreign(request.project, request.patch_file)
    with nullcontext() if request.is_dry_run else folder.locked(), copies_of(request) as copies:
        return _Session(request, system, folder, copies, callbacks).run()


class _Session:
    def __init__(
        self, request: Request, system: System, folder: Folder, copies: Copies, callbacks: Callbacks
    ) -> None:
        self._request, self._system, self._copies, self._callbacks = request, system, copies, callbacks
        self._cases = schedule.shuffled(self._list_cases("before"))
        self._journal = open_journal(request, system, folder, copies, self._cases)
        self._progress = self._journal.progress
        self._planner = Planner(request, system, self._journal, len(self._cases))
        self._runner = Runner(request, copies, self._journal, self._tell_status)

    def run(self) -> Trial:
        """Run the trial and return its result. If it stops early, its folder records why, and the spend."""
        try:
            return self._conduct()
        except StoppedError as stop:
            return self._publish(Decision("inconclusive", stop.reason), notes=stop.notes)
        except (KeyboardInterrupt, InputError) as error:
            if isinstance(error, InvalidRunsError):
                self._start_again()
            self._publish(
                Decision("inconclusive", "error" if isinstance(error, InputError) else "interrupted")
            )
            raise

    def _conduct(self) -> Trial:
        request, progress = self._request, self._progress
        if progress.change or request.patch_file or request.traces:
            self._patch()
        self._callbacks.on_plan(self._publish(Decision("inconclusive", "running")))
        if request.is_dry_run:
            raise StoppedError("dry_run")
        if progress.cases is None:
            self._record_first()
            if not progress.change:
                self._patch()
            plan = self._planner.plan(is_recorded=True)
            progress.cases, progress.repeats = plan.cases, plan.repeats
            self._journal.save()
            self._callbacks.on_plan(self._publish(Decision("inconclusive", "running")))

        cases = self._cases[: progress.cases]
        goal = request.goal or (progress.change or Change()).goal
        stages = zip(schedule.stages(cases, progress.repeats), schedule.looks(len(cases)), strict=True)
        for look, (blocks, seen) in enumerate(stages, 1):
            self._run_stage(blocks, cases)
            rule = Rule(request.margin, goal, guards.is_change_seen(self._journal, cases[:seen]))
            pairs = Pairs(self._journal, cases[:seen], is_scored=request.is_scored).pairs
            if decided := decide(pairs, rule, is_last=seen == len(cases)):
                return self._publish(decided, look)
        raise AssertionError("the last look always decides")

    def _list_cases(self, arm: Arm) -> list[str]:
        if self._request.cases_file:
            return list(self._request.listed_cases)
        copies = self._copies
        try:
            return list_cases(
                copies.command(self._request.command, arm), cwd=copies.fresh(arm), env=copies.environment(arm)
            )
        except InputError as error:
            copy = "the patched copy" if arm == "after" else "a copy"
            raise InputError(f"in {copy} of {copies.project}, where the command runs: {error}") from None

    def _patch(self) -> None:
        """Apply the trial's patch to a copy of the project. If none is saved yet, make, check and save it.

        Raises `InputError` if there is no usable patch, or if it changes the list of eval cases.
        """
        request, journal, progress = self._request, self._journal, self._progress
        if progress.change:
            self._copies.apply(journal.folder.patch() or b"", str(journal.folder.path / PATCH_FILE))
            return
        made = patching.make(request, self._system, journal)
        patch = self._copies.apply(made.patch, str(request.patch_file or "the patch"))
        made.change.notes.extend(guards.check_patch(request, self._copies, patch, self._cases))
        if sorted(self._list_cases("after")) != sorted(self._cases):
            raise InputError(
                "the patched copy has other tests than the original, so they cannot be paired. The patch "
                "must not change the cases, and a test's id must be the same each time."
            )
        self._planner.audit, progress.change = made.audit if request.traces else None, made.change
        if not request.is_dry_run:
            journal.folder.write(PATCH_FILE, patch)
            progress.inputs["patch"] = digest(patch)
            journal.save()

    def _record_first(self) -> None:
        journal, wanted = self._journal, self._planner.first_recording_cases

        def is_enough() -> bool:
            measured = len(journal.measured("first"))
            if not measured:
                return len(journal.finished("first")) >= guards.MOST_SILENT_CASES
            spent_usd = journal.cost_usd(run for run in journal.attempts if run.status != "voided")
            is_expensive = spent_usd >= _FIRST_RECORDING_SHARE * self._request.budget_usd
            return measured >= (min(wanted, _FEWEST_FIRST_CASES) if is_expensive else wanted)

        while not is_enough():
            pending = [case for case in self._cases if self._is_due("first", case, 0, MOST_TRIES)]
            if not pending:
                break
            pending.sort(key=lambda case: journal.faults("first", case, 0))
            self._runner.run("first", pending[: wanted - len(journal.measured("first"))], 0, is_enough)
        if not journal.finished("first"):
            journal.end(journal.attempts, "voided")
            raise StoppedError("provider_down")
        guards.check_first_recording(journal, len(self._cases), self._runner.output("first"))

    def _run_stage(self, blocks: list[Block], cases: list[str]) -> None:
        """Run these groups of eval cases in both arms, then retry the cases that hit a provider's error.

        `cases` are all those of the trial, for the checks of the runs.
        """
        for block in blocks:
            self._run_block(block, 1, cases)
        for tries, pause_s in enumerate(_RETRY_PAUSES_S, 2):
            for repeat in range(self._progress.repeats):
                names = [case for block in blocks if block.repeat == repeat for case in block.cases]
                retry = Block(names, repeat, blocks[tries % len(blocks)].arms)
                if self._due(retry, tries):
                    time.sleep(pause_s)
                    self._run_block(retry, tries, cases)

    def _run_block(self, block: Block, tries: int, cases: list[str]) -> None:
        """Run a group's pending eval cases in both arms, and check that the runs really measure the patch.

        `tries` numbers this try, from 1, and `cases` are all those of the trial. Raises `StoppedError` if the
        budget runs out or the patched copy ran without the patch.
        """
        journal = self._journal
        while due := self._due(block, tries):
            # Only whole pairs are started, since half of one shows nothing.
            costs_usd = (sum(self._planner.case_usd(arm) or 0.0 for arm in arms) for arms in due.values())
            left_usd = self._request.budget_usd - journal.spent_usd
            affordable = [
                case
                for case, cost_usd in zip(due, accumulate(costs_usd), strict=True)
                if cost_usd <= left_usd
            ]
            if not affordable:
                raise StoppedError("budget")
            for arm in block.arms:
                self._runner.run(
                    arm,
                    [case for case in affordable if self._is_due(arm, case, block.repeat, tries)],
                    block.repeat,
                )
            self._publish(Decision("inconclusive", "running"))
        guards.check_pairs(journal, cases, self._runner.output("before"))
        if note := guards.unpatched(journal, self._copies, cases):
            journal.end(journal.finished(*ARMS), "voided")
            raise StoppedError("not_patched", note)

    def _due(self, block: Block, tries: int) -> dict[str, list[Arm]]:
        """Map each eval case in `block` that still has to run to the arms in which it must.

        `tries` numbers this try, from 1. An arm is left out if it has a result, or has had that many
        provider's errors.
        """
        arms = {
            case: [arm for arm in ARMS if self._is_due(arm, case, block.repeat, tries)]
            for case in block.cases
        }
        return {case: due for case, due in arms.items() if due}

    def _is_due(self, stage: Stage, case: str, repeat: int, tries: int) -> bool:
        journal = self._journal
        if journal.result(stage, case, repeat) or journal.faults(stage, case, repeat) >= tries:
            return False
        before = journal.result("before", case, repeat)
        is_void = any(journal.faults(arm, case, repeat) >= MOST_TRIES for arm in ARMS)
        return not is_void and not (before and before.status == "skipped")

    def _start_again(self) -> None:
        """Discard every run so far, so that the same command starts afresh once the problem is fixed."""
        self._journal.end(self._journal.attempts, "voided")
        self._progress.cases, self._progress.imported_patch = None, False
        self._journal.save()

    def _tell_status(self, stage: Stage) -> None:
        journal, progress = self._journal, self._progress
        if stage == "first":
            runs, planned = len(journal.measured("first")), self._planner.first_recording_cases
        else:
            runs, planned = len(journal.finished(*ARMS)), 2 * (progress.cases or 0) * progress.repeats
        self._callbacks.on_status(Status(stage, runs, planned, journal.spent_usd))

    def _publish(self, decided: Decision, look: int | None = None, notes: Sequence[Note] = ()) -> Trial:
        plan = self._planner.plan()
        cases = self._cases[: plan.looks[look - 1] if look else plan.cases]
        name = self._system.name or self._copies.project.name
        trial = result.document(self._request, name, self._copies, self._journal, plan, cases, decided, look)
        trial.notes.extend(notes)
        if not self._request.is_dry_run:
            result.publish(trial, self._journal.folder)
        return trial
