"""Estimate a change and its confidence interval by the jackknife, leaving out one case at a time.

The jackknife with Student's t is valid on five cases, where a bootstrap is too narrow and a permutation test
cannot reach significance at all. For a plain mean it is exactly the paired t-test, or Welch's. Where a few
cases make most of a figure, only those few count towards the degrees of freedom.
"""

import math
from bisect import bisect_left
from collections.abc import Sequence
from functools import cache

import numpy as np
from msgspec import Struct
from msgspec.structs import replace
from numpy.typing import NDArray
from scipy.special import betainc, stdtrit

Values = NDArray[np.float64]

FEWEST_CASES = 3  # two cases that both fail by chance would show no spread at all
MOST_CASES = 10_000  # needing more cases than this is not worth advising
_TRIMMED_SHARE = 0.2  # the share of the cases that a trimmed mean drops at each end
_POWER_Z = 0.84  # the z-score for 80% power
_MOST_GROUPS = 200  # cases are left out in at most so many groups, since each costs a pass over all runs


class Figure(Struct, frozen=True):
    """A statistic over eval cases, with its value as each case in turn is left out, for the jackknife."""

    value: float
    without: Values
    weights: Values  # how much each case's noise moves the statistic

    def log(self) -> "Figure":
        with np.errstate(divide="ignore", invalid="ignore"):
            return Figure(float(np.log(self.value)), np.log(self.without), self.weights)


class Estimate(Struct, frozen=True):
    """An estimated change, with what is needed for its confidence interval."""

    change: float
    error: float | None  # the standard error; None where there are too few cases to tell
    freedom: float  # degrees of freedom
    cases: int  # the number of cases on the smaller side
    upper_tail: float = 0.975

    @property
    def margin(self) -> float | None:
        """Half the width of the confidence interval, or `None` if there is no standard error."""
        return self.error and float(stdtrit(self.freedom, self.upper_tail)) * self.error

    def cases_to_resolve(self, distance: float) -> int | None:
        """Return how many cases would show a difference of `distance` with 80% power.

        Return `None` if there is no standard error, or if it takes more than `MOST_CASES`.
        """
        error = self.error
        if error is None:
            return None

        def enough(cases: int) -> bool:
            growth = cases / self.cases
            reach = float(stdtrit(self.freedom * growth, self.upper_tail)) + _POWER_Z
            return reach * error / math.sqrt(growth) < distance

        sizes = range(self.cases + 1, MOST_CASES + 1)
        found = bisect_left(sizes, True, key=enough)
        return sizes[found] if found < len(sizes) else None


def mean(values: Sequence[float]) -> Figure:
    """Return the mean of the values, one for each eval case, with its leave-one-out values.

    Every case counts equally towards the degrees of freedom.
    """
    return replace(ratio(values, [1.0] * len(values)), weights=np.ones(len(values)))


def ratio(tops: Sequence[float], bottoms: Sequence[float]) -> Figure:
    """Return sum(tops) / sum(bottoms), with its leave-one-out values. Each list has one entry per eval case.

    A case with a larger numerator is taken to be noisier, so a few large cases give few degrees of freedom.
    """
    top, bottom = np.array(tops, dtype=float), np.array(bottoms, dtype=float)
    with np.errstate(divide="ignore", invalid="ignore"):
        return Figure(float(top.sum() / bottom.sum()), (top.sum() - top) / (bottom.sum() - bottom), top)


def quantile(cases: Sequence[Sequence[float]], share: float) -> Figure:
    """Return the interpolated quantile at `share` (such as 0.95) of the values of all cases.

    The leave-one-out values use the Harrell-Davis estimator, since the jackknife fails on a plain quantile.
    """
    values = np.concatenate(cases)
    groups = np.repeat(np.arange(len(cases)) % _MOST_GROUPS, [len(case) for case in cases])
    order = np.argsort(values, kind="stable")
    values, groups = values[order], groups[order]

    @cache
    def weights(size: int) -> Values:
        return np.diff(betainc(share * (size + 1), (1 - share) * (size + 1), np.linspace(0, 1, size + 1)))

    def estimate(ranked: Values) -> float:
        return float(weights(len(ranked)) @ ranked) if len(ranked) else math.nan

    without = np.array([estimate(values[groups != group]) for group in range(min(len(cases), _MOST_GROUPS))])
    sway = np.bincount(groups, weights(len(values)) * values).astype(float)
    return Figure(float(np.quantile(values, share)), without, sway)


def trimmed_mean(changes: Sequence[float]) -> Estimate | None:
    """Estimate the 20% trimmed mean of the cases' changes, or return `None` if the cases are too few.

    The standard error is Tukey and McLaughlin's.
    """
    cases, ordered = len(changes), np.sort(changes)
    if not (cut := int(_TRIMMED_SHARE * cases)):
        return None
    middle = ordered[cut:-cut]
    squares = float(np.clip(ordered, middle[0], middle[-1]).var()) * cases
    return Estimate(
        float(middle.mean()), math.sqrt(squares / len(middle) / (len(middle) - 1)), len(middle) - 1, cases
    )


def difference(before: Figure, after: Figure, *, paired: bool) -> Estimate | None:
    """Estimate `after` minus `before`. Return None if a side has no value, such as the log of zero."""
    change = after.value - before.value
    if not math.isfinite(change):
        return None
    cases = min(len(before.without), len(after.without))
    if paired and change == 0 and np.array_equal(before.without, after.without, equal_nan=True):
        return Estimate(0.0, 0.0, cases, cases)
    if cases < FEWEST_CASES or not (np.isfinite(before.without).all() and np.isfinite(after.without).all()):
        return Estimate(change, None, 0, cases)
    if paired:
        parts = [_spread(after.without - before.without, _shares(before.weights) + _shares(after.weights))]
    else:
        parts = [_spread(side.without, side.weights) for side in (before, after)]
    total = sum(variance for variance, _ in parts)
    # Welch and Satterthwaite's rule.
    doubt = sum(variance**2 / freedom for variance, freedom in parts)
    return Estimate(change, math.sqrt(total), total**2 / doubt if doubt else cases, cases)


def _spread(without: Values, weights: Values) -> tuple[float, float]:
    """Return a statistic's jackknife variance and its degrees of freedom.

    `without` has the leave-one-out values, and `weights` how much each case's noise moves the statistic. The
    degrees of freedom are Kish's effective number of cases for those weights, less one, and at least 1.
    """
    effective = 1 / float((_shares(weights) ** 2).sum())
    return (len(without) - 1) * float(without.var()), max(1.0, effective - 1)


def _shares(weights: Values) -> Values:
    return weights / float(weights.sum())
