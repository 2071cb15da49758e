"""The one place where changes are applied to runs and summed. Every saving in an audit comes from here."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from msgspec import Struct

from auditor.changes import Changes
from auditor.replay.baseline import Comparer
from auditor.replay.bill import Ledger
from auditor.replay.calibration import Calibration
from auditor.replay.differences import Parts, add_causes
from auditor.replay.script import Script
from auditor.savings.runs import ReadyRun
from auditor.savings.sums import Total

_EXACT_IDLE_CHANGES = 8


class Question(Struct, frozen=True):
    """What the runs cost after `base`, less what they cost after `changes`. Each list stands for itself."""

    changes: Changes
    base: Changes = ()
    in_detail: bool = False  # also the figures of each agent and each run
    with_causes: bool = False  # only with no base


def price(questions: Sequence[Question], calibration: Calibration, runs: Iterable[ReadyRun]) -> list[Total]:
    totals = [Total() for _ in questions]
    subjects = [[each for each in its.changes if each not in its.base] for its in questions]
    paddings = [_padding(each, calibration) for each in questions]
    for run in runs:
        replay, script = _Replay(run, calibration), run.baseline.script
        idle: dict[str, list[tuple[int, Question, Total]]] = defaultdict(list)
        for question, subject, padding, total in zip(questions, subjects, paddings, totals, strict=True):
            acting = [change for change in subject if change.acts_on(script)]
            if not acting and padding:
                idle[padding[0]].append((padding[1], question, total))
            elif replay.answer(question, total, idle=not acting):
                continue
            elif any(not change.can_replay(script) for change in acting):
                total.statuses["not_replayable"] += 1
            else:
                total.statuses["untouched"] += 1
        for its in idle.values():
            replay.answer_idle(its)
    return totals


def _padding(question: Question, calibration: Calibration) -> tuple[str, int] | None:
    """The agent and the tokens, where all that the question does to an idle run is to lengthen one prompt."""
    if question.base or question.in_detail or len(question.changes) != 1:
        return None
    return question.changes[0].prompt_growth(calibration)


class _Replay:
    """One run. Lists of changes that begin alike share that part of the work."""

    def __init__(self, run: ReadyRun, calibration: Calibration) -> None:
        self._run, self._calibration = run, calibration
        self._comparer = Comparer(run.baseline)
        self._scripts: dict[Changes, Script] = {(): run.baseline.script}

    def answer(self, question: Question, total: Total, *, idle: bool) -> bool:
        """False if the changes leave the run as it is."""
        number, _, weight = self._run
        before, after = self._script(question.base), self._script(question.changes)
        saving = self._comparer.saving(before, after) if after is not before else None
        if saving is None or not (saving.tokens or saving.fullness.peak_tokens):
            return False
        total.add(number, saving, weight, idle=idle)
        if question.in_detail:
            total.saved_s[number] = saving.wall_s or 0.0
            for times, script, bills in zip(
                (-1, 1), (before, after), self._comparer.differing(before, after), strict=True
            ):
                for index, bill in bills.items():
                    total.by_agent.setdefault(script.agent_of(index), Ledger()).add(bill.ledger, times)
        if question.with_causes and saving.cost_usd is not None and not idle:
            add_causes(parts := Parts(), before, after)
            total.parts.add(parts, weight)
        return True

    def answer_idle(self, padded: list[tuple[int, Question, Total]]) -> None:
        """A parent pays for a child's instructions even in runs that never call it.

        For a parent of many children, one replay gives the price of a token of instructions for all.
        """
        most_tokens, largest, _ = max(padded, key=lambda each: each[0])
        if len(padded) > _EXACT_IDLE_CHANGES and most_tokens > 0:
            probe = self._comparer.saving(self._script(()), self._script(largest.changes))
            if probe.fullness.peak_tokens and not probe.fullness.overflows:
                for tokens, _, total in padded:
                    if tokens:
                        total.add(
                            self._run.number, probe.scaled(tokens / most_tokens), self._run.weight, idle=True
                        )
                return
        for _, question, total in padded:
            total.statuses["untouched"] += not self.answer(question, total, idle=True)

    def _script(self, changes: Changes) -> Script:
        if changes not in self._scripts:
            self._scripts[changes] = changes[-1].apply(self._script(changes[:-1]), self._calibration)
        return self._scripts[changes]
