"""Answers to questions of price, each worked out once."""

from collections.abc import Iterable, Sequence
from functools import partial
from typing import TypeVar

from msgspec.structs import replace

from auditor.replay.calibration import Calibration
from auditor.savings.price import Question, price
from auditor.savings.runs import Job, ReadyRun, Runs
from auditor.savings.sums import Total
from auditor.workers import Workers

R = TypeVar("R")


class Prices:
    def __init__(self, runs: Runs) -> None:
        self.runs = runs
        self._of_all = {Question((), in_detail=detail): Total() for detail in (False, True)}
        self._of_sample = self._of_all if runs.sample_is_whole else {}

    def of_all(self, question: Question) -> Total:
        self.work_out([question], None)
        return self._of_all[question]

    def of_sample(self, questions: Sequence[Question]) -> list[Total]:
        """Scaled up to all the runs."""
        if new := [each for each in dict.fromkeys(questions) if each not in self._of_sample]:
            self._of_sample.update(zip(new, price(new, self.runs.learnt, self.runs.sample), strict=True))
        return [self._of_sample[each] for each in questions]

    def work_out(self, questions: Iterable[Question], workers: Workers | None) -> None:
        """Ahead of `of_all`. Preparing a run is much of the work, so one pass answers many questions."""
        asked = dict.fromkeys(each for each in questions if each not in self._of_all)
        if new := [each for each in asked if each.in_detail or replace(each, in_detail=True) not in asked]:
            self.work_out_beside(_nothing, new, workers, "Replaying the changes")

    def work_out_beside(
        self, job: Job[R], questions: Iterable[Question], workers: Workers | None, label: str
    ) -> list[R]:
        """The same pass does another job too, whose result for each batch is returned."""
        totals = {each: Total() for each in questions}
        results = []
        for answers, result in self.runs.in_batches(partial(_both, list(totals), job), workers, label):
            for total, answer in zip(totals.values(), answers, strict=True):
                total.merge(answer)
            results.append(result)
        self._of_all.update(totals)
        # A detailed answer is an answer to the plain question too.
        self._of_all.update((Question(each.changes, each.base), total) for each, total in totals.items())
        return results


def _both(
    questions: list[Question], job: Job[R], learnt: Calibration, runs: list[ReadyRun]
) -> tuple[list[Total], R]:
    return price(questions, learnt, runs), job(learnt, runs)


def _nothing(learnt: Calibration, runs: list[ReadyRun]) -> None:
    return None
