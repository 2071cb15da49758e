"""A cache of the total savings that `price` computes, on the sample and on all runs."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from typing import Protocol, Self, TypeVar

from msgspec.structs import replace

from auditor.replay.calibration import Calibration
from auditor.savings.price import Question, price
from auditor.savings.runs import ReadyRun, Runs
from auditor.savings.sums import Total
from auditor.workers import Workers


class Accumulator(Protocol):
    """The interface of a collector of statistics, which is given each run while the runs are being priced.

    There is one for each batch of runs, and `merge` combines them.
    """

    def add(self, run: ReadyRun, calibration: Calibration) -> None: ...

    def merge(self, other: Self) -> None: ...


A = TypeVar("A", bound=Accumulator)


class PriceCache:
    """Caches the total saving of each `Question`, both on the sample and on all runs.

    On small input the sample is every run, and the two share their answers.
    """

    def __init__(self, runs: Runs) -> None:
        self.runs = runs
        self._of_all = {Question((), in_detail=detail): Total() for detail in (False, True)}
        self._of_sample = self._of_all if runs.sample_is_whole else {}
        self._with_ideal_cache: dict[Question, Total] = {}

    def of_all(self, question: Question) -> Total:
        """Return the question's total over all runs, pricing it in this process if it is not cached."""
        self.prefetch([question], None)
        return self._of_all[question]

    def of_sample(self, questions: Sequence[Question]) -> list[Total]:
        """Price the questions on the sample, weighted to represent all runs."""
        if new := [question for question in dict.fromkeys(questions) if question not in self._of_sample]:
            self._of_sample.update(zip(new, price(new, self.runs.calibration, self.runs.sample), strict=True))
        return [self._of_sample[question] for question in questions]

    def with_ideal_cache(self, question: Question) -> Total | None:
        """Return the saving on the sample, assuming ideal prompt caching where the logs do not show its use.

        Return `None` if the logs show, for every thread in the sample, whether it used the cache.
        """
        if self.runs.ideal_sample and question not in self._with_ideal_cache:
            (total,) = price([question], self.runs.calibration, self.runs.ideal_sample)
            self._with_ideal_cache[question] = total
        return self._with_ideal_cache.get(question)

    def prefetch(self, questions: Iterable[Question], workers: Workers | None) -> None:
        """Price the questions on all runs in one pass, and cache them for `of_all`.

        Preparing the runs takes much of a pass, so it pays to ask together.
        """
        if new := self._unanswered(questions):
            self.prefetch_and_accumulate(_NoAccumulator, new, workers, "Replaying the changes")

    def prefetch_and_accumulate(
        self, accumulator: type[A], questions: Iterable[Question], workers: Workers | None, label: str
    ) -> A:
        """Price `questions` on all runs and cache the totals, and collect statistics in the same pass.

        Return a new instance of the class `accumulator` to which every run was added. `label` names the pass
        on the progress bar.
        """
        totals, whole = {question: Total() for question in self._unanswered(questions)}, accumulator()
        job = partial(_price_and_accumulate, list(totals), accumulator)
        for answers, accumulated in self.runs.in_batches(job, workers, label):
            for total, answer in zip(totals.values(), answers, strict=True):
                total.merge(answer)
            whole.merge(accumulated)
        self._of_all.update(totals)
        # A detailed answer is an answer to the plain question too.
        self._of_all.update((Question(asked.changes, asked.base), total) for asked, total in totals.items())
        return whole

    def _unanswered(self, questions: Iterable[Question]) -> list[Question]:
        """Return the distinct pricing requests that have no cached total yet.

        A request is dropped if the same one with `in_detail` is among them, since that answers both.
        """
        new = dict.fromkeys(question for question in questions if question not in self._of_all)
        return [asked for asked in new if asked.in_detail or replace(asked, in_detail=True) not in new]


def _price_and_accumulate(
    questions: list[Question], accumulator: type[A], calibration: Calibration, runs: Iterable[ReadyRun]
) -> tuple[list[Total], A]:
    accumulated = accumulator()

    def accumulating() -> Iterator[ReadyRun]:
        for run in runs:
            accumulated.add(run, calibration)
            yield run

    return price(questions, calibration, accumulating()), accumulated


class _NoAccumulator:
    def add(self, run: ReadyRun, calibration: Calibration) -> None:
        pass

    def merge(self, other: Self) -> None:
        pass
