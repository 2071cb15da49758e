"""Decide a trial's verdict from the paired cases so far. docs/trial.md has the rule's error rates."""

import math
from bisect import bisect_left
from collections.abc import Callable, Sequence
from statistics import fmean
from typing import NamedTuple

from msgspec.structs import replace

from auditor.check import jackknife
from auditor.check.jackknife import MOST_CASES, Estimate
from auditor.trials import tango
from reports.trial.document import Goal, Pair, PassRate, Ratio, Side, Verdict

Reading = Callable[[Side], float | None]

# One-sided error rates. The first two are the tails of a 99% and a 95% interval.
_EARLY_ALPHA, _FINAL_ALPHA = 0.005, 0.025
QUALITY_ALPHA = 0.05
# If both arms look the same in the traces, the patch may have had no effect, and chance must not decide.
_UNSEEN_ALPHA = 0.001
_NOISE = 1e-9  # floating-point tolerance, in a log ratio
_LARGEST_LOG = 50.0


class Rule(NamedTuple):
    """The settings by which a trial reaches its verdict.

    `margin` is the accepted drop in pass rate, and `goal` is what the patch must reduce: cost or time.
    `is_change_seen` says that the unpatched and the patched traces differ in what the model was given. If
    they do not, the tests are stricter.
    """

    margin: float = 0.1
    goal: Goal = "cost"
    is_change_seen: bool = True


class Decision(NamedTuple):
    verdict: Verdict
    reason: str
    more_cases: int | None = None


def decide(pairs: Sequence[Pair], rule: Rule, *, is_last: bool) -> Decision | None:
    """Return a trial's verdict on the eval cases run so far in both arms, or `None` if it is to go on.

    `is_last` says that all planned cases have run, and then there is always a verdict. Before that, the patch
    can only be rejected.
    """
    alpha = _UNSEEN_ALPHA if not rule.is_change_seen else _FINAL_ALPHA if is_last else _EARLY_ALPHA
    billed, cold, time = (_direction(_estimate(pairs, reading), alpha) for reading in (cost, cold_cost, wall))
    outcomes = _outcomes(pairs)
    holds = outcomes is not None and tango.is_above(outcomes, -rule.margin, QUALITY_ALPHA)
    # A drop that is real but within the margin is one that the user accepts.
    may_exceed = outcomes is not None and (not holds if is_last else outcomes.change < -rule.margin)
    if outcomes and may_exceed and tango.is_below(outcomes, 0.0, alpha):
        return Decision("reject", "worse")
    if billed > 0 and cold > 0:
        return Decision("reject", "more_expensive")
    if rule.goal == "time" and time > 0:
        return Decision("reject", "slower")
    if not is_last:
        return None
    if time < 0 if rule.goal == "time" else billed < 0 and cold < 0:
        if holds:
            return Decision("adopt", "faster" if rule.goal == "time" else "cheaper")
        if outcomes is None:
            return Decision("quality_unproven", "no_scores")
        return Decision("quality_unproven", "too_few_cases", _more_for_quality(outcomes, rule.margin))
    if not rule.is_change_seen:
        return Decision("inconclusive", "no_effect")
    if rule.goal == "cost" and billed != cold:
        return Decision("inconclusive", "cache_warmth")
    estimate = _estimate(pairs, wall if rule.goal == "time" else cost)
    needed = estimate and estimate.cases_to_resolve(abs(estimate.change))
    # `needed` counts only the cases that have the metric in both arms.
    return Decision("inconclusive", "within_noise", needed - estimate.cases if estimate and needed else None)


def cost(side: Side) -> float | None:
    return side.cost_usd


def cold_cost(side: Side) -> float | None:
    return side.cost_usd if side.cold_cost_usd is None else side.cold_cost_usd


def wall(side: Side) -> float | None:
    return side.wall_s


def tokens(side: Side) -> float | None:
    return side.tokens


def ratio(pairs: Sequence[Pair], reading: Reading) -> Ratio:
    """Return the ratio of a metric's total in the patched arm to the original's, with its 95% interval.

    `reading` gets the metric from one arm of a case. Only cases that have it in both arms count.
    """
    before, after = _known(pairs, reading)
    levels = Ratio(before=fmean(before), after=fmean(after)) if before else Ratio()
    if (estimate := _estimate(pairs, reading)) is None:
        return levels
    point = replace(levels, estimate=math.exp(estimate.change))
    if estimate.margin is None:
        return point
    margin = min(estimate.margin, _LARGEST_LOG)
    return replace(point, low=math.exp(estimate.change - margin), high=math.exp(estimate.change + margin))


def pass_rate(pairs: Sequence[Pair]) -> PassRate:
    if (outcomes := _outcomes(pairs)) is None:
        return PassRate()
    before, after = _known(pairs, lambda side: side.passed)
    return PassRate(fmean(before), fmean(after), *tango.interval(outcomes, QUALITY_ALPHA))


def _known(pairs: Sequence[Pair], reading: Reading) -> tuple[list[float], list[float]]:
    values = [(reading(pair.before), reading(pair.after)) for pair in pairs]
    known = [(before, after) for before, after in values if before is not None and after is not None]
    return [before for before, _ in known], [after for _, after in known]


def _estimate(pairs: Sequence[Pair], reading: Reading) -> Estimate | None:
    """Estimate the log of a metric's total in the patched arm over its total in the unpatched arm.

    `reading` gets the metric from one arm of an eval case. Return `None` if no case has it in both arms, or
    if a total is zero.
    """
    before, after = _known(pairs, reading)
    if not before:
        return None
    old, new = (jackknife.ratio(side, [1.0] * len(side)).log() for side in (before, after))
    return jackknife.difference(old, new, paired=True)


def _direction(estimate: Estimate | None, alpha: float) -> int:
    """Return 1 for a significant rise, -1 for a significant fall, and otherwise 0. `alpha` is one-sided."""
    if estimate is None or estimate.cases < jackknife.FEWEST_CASES:
        return 0
    margin = replace(estimate, upper_tail=1 - alpha).margin
    if margin is None or abs(estimate.change) <= margin + _NOISE:
        return 0
    return 1 if estimate.change > 0 else -1


def _outcomes(pairs: Sequence[Pair]) -> tango.Outcomes | None:
    changes = [after - before for before, after in zip(*_known(pairs, lambda side: side.passed), strict=True)]
    if not changes:
        return None
    lost, gained = (
        sum(-change for change in changes if change < 0),
        sum(change for change in changes if change > 0),
    )
    return tango.Outcomes(len(changes), lost, gained)


def _more_for_quality(outcomes: tango.Outcomes, margin: float) -> int | None:
    """Return how many more cases would show that the pass rate fell by less than `margin`.

    Cases are assumed to turn to failures and to passes at the rates so far. Return `None` if it takes too
    many.
    """

    def is_enough(cases: int) -> bool:
        growth = cases / outcomes.cases
        scaled = tango.Outcomes(cases, outcomes.lost * growth, outcomes.gained * growth)
        return tango.is_above(scaled, -margin, QUALITY_ALPHA)

    sizes = range(outcomes.cases + 1, MOST_CASES + 1)
    found = bisect_left(sizes, True, key=is_enough)
    return found + 1 if found < len(sizes) else None
