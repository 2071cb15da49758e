"""Tango's score test for the difference of two paired rates (Statistics in Medicine 17:891, 1998).

Unlike a Wald interval, it holds on few cases and when no case changes its outcome.
"""

import math
from typing import NamedTuple

from scipy.optimize import brentq
from scipy.special import ndtri

_EDGE = 1e-9  # the variance is zero at a difference of exactly -1, 0 or 1


class Outcomes(NamedTuple):
    """How many paired cases went from pass to fail, and from fail to pass.

    A case with repeats adds a fraction to `lost` or `gained`, which errs towards a wider interval.
    """

    cases: int
    lost: float  # passed before, and failed after
    gained: float

    @property
    def change(self) -> float:
        return (self.gained - self.lost) / self.cases


def score(outcomes: Outcomes, change: float) -> float:
    """Return Tango's z-score for the hypothesis that the pass rate moved by `change`, from -1 to 1.

    It is positive if the paired outcomes show a change above that.
    """
    cases, lost, gained = outcomes
    # The likeliest chance that a case is lost, given that change, is the root of a quadratic.
    linear = (2 * cases - gained + lost) * change - gained - lost
    constant = -lost * change * (1 - change)
    loss_rate = (math.sqrt(max(0.0, linear**2 - 8 * cases * constant)) - linear) / (4 * cases)
    variance = cases * (2 * loss_rate + change * (1 - change))
    return (gained - lost - cases * change) / math.sqrt(variance) if variance > 0 else 0.0


def is_above(outcomes: Outcomes, change: float, alpha: float) -> bool:
    """Whether a one-sided test at level `alpha` shows that the pass rate's true change exceeds `change`."""
    return score(outcomes, change) > -float(ndtri(alpha))


def is_below(outcomes: Outcomes, change: float, alpha: float) -> bool:
    return score(outcomes, change) < float(ndtri(alpha))


def interval(outcomes: Outcomes, alpha: float) -> tuple[float, float]:
    """Return the confidence interval of the change in pass rate, with `alpha` in each tail."""

    def end(sign: int) -> float:
        def excess(change: float) -> float:
            return -sign * score(outcomes, change) + float(ndtri(alpha))

        limit = sign * (1 - _EDGE)
        return float(sign) if excess(limit) <= 0 else float(brentq(excess, outcomes.change, limit))

    return end(-1), end(1)
