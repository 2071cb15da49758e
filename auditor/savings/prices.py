"""Answers to questions of price, each worked out once."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from typing import Protocol, Self, TypeVar

from msgspec.structs import replace

from auditor.replay.calibration import Calibration
from auditor.savings.price import Question, price
from auditor.savings.runs import Job, ReadyRun, Runs
from auditor.savings.sums import Total
from auditor.workers import Workers


class Gatherer(Protocol):
    """Something else that is added up over the runs while they are prepared."""

    def add(self, run: ReadyRun, calibration: Calibration) -> None: ...

    def merge(self, other: Self) -> None: ...


R = TypeVar("R")
G = TypeVar("G", bound=Gatherer)


class PriceCache:
    def __init__(self, runs: Runs) -> None:
        self.runs = runs
        self._of_all = {Question((), in_detail=detail): Total() for detail in (False, True)}
        self._of_sample = self._of_all if runs.sample_is_whole else {}
        self._if_ideal: dict[Question, Total] = {}

    def of_all(self, question: Question) -> Total:
        self.work_out([question], None)
        return self._of_all[question]

    def of_sample(self, questions: Sequence[Question]) -> list[Total]:
        """Scaled up to all the runs."""
        if new := [each for each in dict.fromkeys(questions) if each not in self._of_sample]:
            self._of_sample.update(zip(new, price(new, self.runs.calibration, self.runs.sample), strict=True))
        return [self._of_sample[each] for each in questions]

    def with_ideal_cache(self, question: Question) -> Total | None:
        """Like `of_sample`. `None` if all its logs show whether they cache."""
        if self.runs.ideal_sample and question not in self._if_ideal:
            (self._if_ideal[question],) = price([question], self.runs.calibration, self.runs.ideal_sample)
        return self._if_ideal.get(question)

    def work_out(self, questions: Iterable[Question], workers: Workers | None) -> None:
        """Ahead of `of_all`. Preparing a run is much of the work, so one pass answers many questions."""
        if new := self._unanswered(questions):
            self.work_out_beside(_Nothing, new, workers, "Replaying the changes")

    def work_out_beside(
        self, gatherer: type[G], questions: Iterable[Question], workers: Workers | None, label: str
    ) -> G:
        totals, whole = {each: Total() for each in self._unanswered(questions)}, gatherer()
        for answers, gathered in self._in_batches(partial(_both, list(totals), gatherer), workers, label):
            for total, answer in zip(totals.values(), answers, strict=True):
                total.merge(answer)
            whole.merge(gathered)
        self._of_all.update(totals)
        # A detailed answer is an answer to the plain question too.
        self._of_all.update((Question(each.changes, each.base), total) for each, total in totals.items())
        return whole

    def _unanswered(self, questions: Iterable[Question]) -> list[Question]:
        asked = dict.fromkeys(each for each in questions if each not in self._of_all)
        return [each for each in asked if each.in_detail or replace(each, in_detail=True) not in asked]

    def _in_batches(self, job: Job[R], workers: Workers | None, label: str) -> Iterator[R]:
        return self.runs.in_batches(job, workers, label)


def _both(
    questions: list[Question], gatherer: type[G], calibration: Calibration, runs: Iterable[ReadyRun]
) -> tuple[list[Total], G]:
    gathered = gatherer()

    def gathering() -> Iterator[ReadyRun]:
        for run in runs:
            gathered.add(run, calibration)
            yield run

    return price(questions, calibration, gathering()), gathered


class _Nothing:
    def add(self, run: ReadyRun, calibration: Calibration) -> None:
        pass

    def merge(self, other: Self) -> None:
        pass
