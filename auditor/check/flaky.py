"""Tell a flaky case from a broken one by the scores of its repeats."""

from collections.abc import Iterator
from math import comb
from statistics import fmean
from typing import Literal

from msgspec import Struct
from scipy.special import pdtrc

from auditor.check import chance
from auditor.check.pairing import Case, Sample, case_name
from auditor.check.verdict import NOISE
from reports.check.words import amount

# The repeats on each side that tell a broken case from a flaky one. Three passes and then three failures are
# one of the 20 orders of six results.
SETTLING_REPEATS = 3
_CHANCE = 0.05
_RATES_CHANCE = 0.032  # the same significance level as for failed runs

Kind = Literal["broken", "worse", "unrepeated", "flaky"]
_KINDS: tuple[Kind, ...] = ("broken", "worse", "unrepeated", "flaky")


class Repeats(Struct, frozen=True):
    """The scores of each repeat of one case, in the baseline and in the new runs."""

    name: str
    before: list[float]
    after: list[float]

    @property
    def fell(self) -> bool:
        return fmean(self.after) < fmean(self.before) - NOISE

    @property
    def is_pass_or_fail(self) -> bool:
        return {*self.before, *self.after} <= {0, 1}

    @property
    def kind(self) -> Kind:
        """Classify an eval case whose mean score fell.

        It is `flaky` if its best score now reaches its worst score before, and else `unrepeated` if it now
        ran only once. Otherwise it is `broken` if it is scored pass or fail, and `worse` if it is scored on a
        scale.
        """
        if max(self.after) >= min(self.before):
            return "flaky"
        if len(self.after) == 1:
            return "unrepeated"
        return "broken" if self.is_pass_or_fail else "worse"

    @property
    def sentence(self) -> str:
        label = {"unrepeated": "Fell", "worse": "Worse in every repeat"}.get(
            self.kind, self.kind.capitalize()
        )
        if self.is_pass_or_fail:
            old, new = (f"{sum(side):.0f} of {len(side)}" for side in (self.before, self.after))
            return f"{label}: {self.name} passed {old} in the baseline, and {new} now."
        old, new = (amount(fmean(side), "score") for side in (self.before, self.after))
        return f"{label}: {self.name}, from {old} to {new}."


def repeats(scored: Sample) -> list[Repeats]:
    """Return each eval case's scores in the baseline and now, or an empty list if they are unpaired."""
    pairs = zip(scored.before, scored.after, strict=True) if scored.paired else ()
    return [Repeats(case_name(now + was), _scores(was), _scores(now)) for was, now in pairs]


def fallen(cases: list[Repeats]) -> list[Repeats]:
    """Return the cases whose score fell, the most serious first."""
    return sorted((case for case in cases if case.fell), key=lambda case: _KINDS.index(case.kind))


def surely_broken(cases: list[Repeats]) -> list[Repeats]:
    """Return the eval cases that passed every repeat in the baseline and now fail all of several repeats.

    Return an empty list if so many cases have mixed results that chance could explain that number.
    """
    broken = [case for case in fallen(cases) if case.kind == "broken"]
    expected = sum(_chances_to_look_broken(cases))
    return broken if broken and pdtrc(len(broken) - 1, expected) <= _CHANCE else []


def fail_more_often(cases: list[Repeats]) -> bool:
    """Whether the eval cases scored pass or fail now fail significantly more often than in the baseline.

    One exact test covers them all, and compares each case's repeats only with its own.
    """
    rates = [
        ((case.before.count(0), len(case.before)), (case.after.count(0), len(case.after)))
        for case in cases
        if case.is_pass_or_fail
    ]
    return chance.of_rates(rates) <= _RATES_CHANCE


def _chances_to_look_broken(cases: list[Repeats]) -> Iterator[float]:
    """Yield, for each repeated eval case with both passes and failures, the probability of a false alarm.

    That is the chance that all its passes fall in the baseline and all its failures in the new runs, if the
    case is merely flaky and any number of passes is equally likely.
    """
    for case in cases:
        results = case.before + case.after
        if set(results) == {0, 1} and len(case.after) > 1:
            yield 1 / (len(results) - 1) / comb(len(results), len(case.after))


def _scores(case: Case) -> list[float]:
    """Return one score for each repeat of a case.

    If the scores were given for the case and not for single runs, its runs all hold the same mean. That mean
    is expanded to its passes and failures if it is a pass rate, and otherwise counts once.
    """
    records = [run.record for run in case]
    scores = [record.score or 0.0 for record in records if not record.case_scores]
    if shared := next((record for record in records if record.case_scores), None):
        if shared.passed is None or shared.passed != shared.score:
            return [*scores, shared.score or 0.0]
        passes = round(shared.passed * shared.case_scores)
        return scores + [1.0] * passes + [0.0] * (shared.case_scores - passes)
    return scores
