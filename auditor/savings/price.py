"""The loop that applies changes to runs and sums what they save. Every saving in an audit comes from here."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from msgspec import Struct

from auditor.changes import Changes
from auditor.replay.baseline import Comparer
from auditor.replay.bill import Ledger
from auditor.replay.calibration import Calibration
from auditor.replay.differences import SavingCauses, add_causes
from auditor.replay.script import Script
from auditor.savings.runs import ReadyRun
from auditor.savings.sums import Total

# Up to this many longer prompts for one agent are each replayed; more are scaled from one replay.
_EXACT_IDLE_CHANGES = 8


class Question(Struct, frozen=True):
    """A request to price changes: what the runs cost after `base`, less what they cost after `changes`.

    `changes` is the whole list, including those in `base`.
    """

    changes: Changes
    base: Changes = ()
    in_detail: bool = False  # also ask for the figures of each agent and each run
    with_causes: bool = False  # also split the saving by cause, which needs an empty `base`


class _Growth(NamedTuple):
    """A pricing request whose only effect on the current run is to add `tokens` to one agent's prompt.

    `total` is the sum to which the run's saving is added.
    """

    tokens: int
    question: Question
    total: Total


def price(questions: Sequence[Question], calibration: Calibration, runs: Iterable[ReadyRun]) -> list[Total]:
    """Replay the runs, and return the total saving of the changes in each of `questions`, in order.

    A run that has none of the agents or boundaries that the changes name (an *idle* run) is priced too. It
    may cost more, because a parent's prompt gains the instructions of a collapsed child.
    """
    totals = [Total() for _ in questions]
    subjects = [[change for change in asked.changes if change not in asked.base] for asked in questions]
    growths = [_prompt_growth(question, calibration) for question in questions]
    for run in runs:
        replay, script = _Replay(run, calibration), run.baseline.script
        growths_by_agent: dict[str, list[_Growth]] = defaultdict(list)
        for question, subject, growth, total in zip(questions, subjects, growths, totals, strict=True):
            acting = [change for change in subject if change.acts_on(script)]
            if not acting and growth:
                growths_by_agent[growth[0]].append(_Growth(growth[1], question, total))
            elif replay.answer(question, total, idle=not acting):
                continue
            elif any(not change.can_replay(script) for change in acting):
                total.not_replayable.add(run.weight)
        for agent_growths in growths_by_agent.values():
            replay.answer_idle(agent_growths)
    return totals


def new_subagent(parent: str) -> str:
    """Return the name under which `Total.by_agent` holds the threads that a change adds to `parent`."""
    return f"{parent}'s new subagent"


def _payer(script: Script, thread: int) -> str:
    """Return the name under which the thread's cost is booked: its agent, or that agent's new subagent."""
    agent = script.agent_of(thread)
    return agent if thread < len(script.run.threads) else new_subagent(agent)


def _prompt_growth(question: Question, calibration: Calibration) -> tuple[str, int] | None:
    """Return (agent, tokens added to its prompt) in the runs that lack what the change in `question` names.

    For example, a parent gains a collapsed child's instructions even where it never calls the child. Return
    `None` unless `question` is one change, without `base` or `in_detail`, that has only this effect there.
    """
    if question.base or question.in_detail or len(question.changes) != 1:
        return None
    return question.changes[0].prompt_growth(calibration)


class _Replay:
    """Prices lists of changes on one run. Lists with a common prefix share the work for that prefix."""

    def __init__(self, run: ReadyRun, calibration: Calibration) -> None:
        self._run, self._calibration = run, calibration
        self._comparer = Comparer(run.baseline)
        self._scripts: dict[Changes, Script] = {(): run.baseline.script}

    def answer(self, question: Question, total: Total, *, idle: bool) -> bool:
        """Add this run's saving to `total`. Return False if the changes leave the run as it is.

        `idle` says that the run has none of the agents or boundaries that the changes name.
        """
        number, _, weight = self._run
        before, after = self._script(question.base), self._script(question.changes)
        saving = self._comparer.saving(before, after) if after is not before else None
        if saving is None or not (saving.tokens or saving.fullness.peak_tokens):
            return False
        total.add(self._run, saving, idle=idle)
        if question.in_detail:
            total.saved_s[number] = saving.wall_s or 0.0
            for sign, script, bills in zip(
                (-1, 1), (before, after), self._comparer.differing(before, after), strict=True
            ):
                for index, bill in bills.items():
                    total.by_agent.setdefault(_payer(script, index), Ledger()).add(bill.ledger, sign)
        if question.with_causes and saving.cost_usd is not None and not idle:
            add_causes(causes := SavingCauses(), before, after)
            total.causes.add(causes, weight)
        return True

    def answer_idle(self, growths: list[_Growth]) -> None:
        """Price the instructions that a parent gains from collapsed children that this run never calls.

        Each of `growths` is one collapse into the same parent, and the result is added to its `total`. If
        there are many, one replay gives the price of a token of instructions for all of them.
        """
        largest = max(growths, key=lambda growth: growth.tokens)
        if len(growths) > _EXACT_IDLE_CHANGES and largest.tokens > 0:
            probe = self._comparer.saving(self._script(()), self._script(largest.question.changes))
            if probe.fullness.peak_tokens and not probe.fullness.overflows:
                for tokens, _, total in growths:
                    if tokens:
                        saving = probe.scaled(tokens / largest.tokens)
                        total.add(self._run, saving, idle=True)
                return
        for _, question, total in growths:
            self.answer(question, total, idle=True)

    def _script(self, changes: Changes) -> Script:
        """Return the run's script with `changes` applied in order, and cache it and each prefix's."""
        if changes not in self._scripts:
            self._scripts[changes] = changes[-1].apply(self._script(changes[:-1]), self._calibration)
        return self._scripts[changes]
