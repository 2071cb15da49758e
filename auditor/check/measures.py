"""Measure cost, tokens and time in the baseline and in the new runs.

These vary by factors, so each change is estimated as a log ratio.
"""

import math
from collections.abc import Callable
from statistics import fmean

from msgspec import Struct

from auditor.check import jackknife
from auditor.check.jackknife import Estimate, Figure
from auditor.check.pairing import Case, Sample
from auditor.check.priced import PricedRun
from reports.check.document import Difference, Unit

Reading = Callable[[PricedRun], float | None]

_LARGEST_LOG = 50.0  # a cap, since three extreme cases can give an interval that overflows a float


class Measure(Struct, frozen=True):
    """One metric compared between the baseline and the new runs.

    `shown` has the figures for the report, and `estimate` the change as a log ratio.
    """

    sample: Sample  # the runs that have this figure
    shown: Difference
    estimate: Estimate | None = None


def cost(sample: Sample) -> Measure:
    return _mean(sample, "usd", lambda run: run.cost_usd)


def typical_cost(sample: Sample) -> Measure:
    """Measure the geometric mean cost. Logs are averaged within a case, so repeats do not raise it."""

    def figure(cases: list[Case]) -> Figure:
        logs = jackknife.mean(list(map(_log_cost, cases)))
        return Figure(math.exp(logs.value), math.e**logs.without, logs.weights)

    return _measure(sample.where(lambda run: bool(run.cost_usd)), "usd", figure)


def middle_cost(sample: Sample) -> Measure:
    """Estimate the change in cost as the 20% trimmed mean of each paired eval case's log cost ratio.

    That leaves out the cases that rose or fell most, which are mostly noise. The measure has no before and
    after figures, and no estimate either if the cases are unpaired or too few.
    """
    known = sample.where(lambda run: bool(run.cost_usd))
    pairs = zip(known.before, known.after, strict=True) if known.paired else ()
    estimate = jackknife.trimmed_mean([_log_cost(now) - _log_cost(was) for was, now in pairs])
    return _shown(known, Difference("usd", None, None), estimate)


def cost_per_pass(sample: Sample) -> Measure:
    def figure(cases: list[Case]) -> Figure:
        passes = case_means(cases, lambda run: run.record.passed)
        return jackknife.ratio(case_means(cases, lambda run: run.cost_usd), passes)

    known = sample.where(lambda run: run.cost_usd is not None and run.record.passed is not None)
    return _measure(known, "usd", figure)


def tokens(sample: Sample) -> Measure:
    return _mean(sample, "tokens", lambda run: run.tokens)


def mean_time(sample: Sample) -> Measure:
    return _mean(sample, "s", lambda run: run.record.wall_s)


def p95_time(sample: Sample) -> Measure:
    def figure(cases: list[Case]) -> Figure:
        return jackknife.quantile([[run.record.wall_s or 0.0 for run in case] for case in cases], 0.95)

    return _measure(sample.where(lambda run: run.record.wall_s is not None), "s", figure)


def case_means(cases: list[Case], reading: Reading) -> list[float]:
    """Return, for each case, the mean of `reading(run)` over its runs. A `None` counts as 0."""
    return [fmean([reading(run) or 0.0 for run in case]) for case in cases]


def _log_cost(case: Case) -> float:
    return fmean(math.log(run.cost_usd or 1) for run in case)


def _mean(sample: Sample, unit: Unit, reading: Reading) -> Measure:
    known = sample.where(lambda run: reading(run) is not None)
    return _measure(
        known, unit, lambda cases: jackknife.ratio(case_means(cases, reading), [1.0] * len(cases))
    )


def _measure(sample: Sample, unit: Unit, figure: Callable[[list[Case]], Figure]) -> Measure:
    if not sample.before or not sample.after:
        return Measure(sample, Difference(unit, None, None))
    before, after = figure(sample.before), figure(sample.after)
    old, new = (side.value if math.isfinite(side.value) else None for side in (before, after))
    estimate = jackknife.difference(before.log(), after.log(), paired=sample.paired)
    return _shown(sample, Difference(unit, old, new), estimate)


def _shown(sample: Sample, levels: Difference, estimate: Estimate | None) -> Measure:
    """Build a `Measure` from a metric's values before and after (`levels`) and its estimated log ratio.

    For the report, the estimate and its interval are converted to fractions, such as 0.1 for a rise of 10%.
    With no estimate, the measure has only the two values.
    """
    if estimate is None:
        return Measure(sample, levels)
    change, margin = estimate.change, estimate.margin
    ends = () if margin is None else (_share(change - margin), _share(change + margin))
    return Measure(
        sample, Difference(levels.unit, levels.before, levels.after, _share(change), *ends), estimate
    )


def _share(log_ratio: float) -> float:
    return round(math.expm1(min(log_ratio, _LARGEST_LOG)), 12)
