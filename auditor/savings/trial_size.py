"""Work out how many runs a trial needs to show a change in cost, and whether it is worth paying for."""

import math
from collections import defaultdict
from collections.abc import Iterable
from statistics import NormalDist, fmean, variance
from typing import NamedTuple

from reports.audit.document import Totals
from reports.audit.savings import Savings, TrialSize
from reports.numbers import rounded

# The standard deviation of log cost between repeats of a task. docs/accuracy.md lists public sets.
USUAL_REPEAT_SPREAD = 0.35
MOST_RUNS = 10_000  # beyond this many runs, a trial is not worth suggesting
_FEWEST_RUNS = 4
_FEWEST_CASES = 3  # to measure the spread between cases
_FEWEST_REPEATS = 4  # degrees of freedom; a spread from fewer says little
_CONFIDENCE_Z, _POWER_Z = NormalDist().inv_cdf(0.975), NormalDist().inv_cdf(0.8)
_PAYBACK_MONTHS = 12
_PAYBACK_BILLS = 20  # where the volume is unknown, a trial may cost this many times the audited bill


class RunNoise(NamedTuple):
    """The relative variance of a run's cost, between repeats of one eval case and between cases."""

    within_cases: float
    between_cases: float | None  # None where there are too few cases to tell
    repeats_measured: bool  # otherwise `within_cases` assumes the usual spread between repeats

    @classmethod
    def of(cls, runs: Iterable[tuple[str, float]]) -> "RunNoise":
        """Measure the variances from one (case, size) pair for each run. Sizes are dollars or tokens."""
        sizes: dict[str, list[float]] = defaultdict(list)
        for case, size in runs:
            if size:
                sizes[case].append(size)
        means = [fmean(case) for case in sizes.values()]
        between = variance(means) / fmean(means) ** 2 if len(means) >= _FEWEST_CASES else None
        repeated = [list(map(math.log, case)) for case in sizes.values() if len(case) > 1]
        freedom = sum(len(case) - 1 for case in repeated)
        if freedom >= _FEWEST_REPEATS:
            return cls(sum(variance(case) * (len(case) - 1) for case in repeated) / freedom, between, True)
        # Repeats of one task differ no more than runs of any task do.
        return cls(min(USUAL_REPEAT_SPREAD**2, math.inf if between is None else between), between, False)

    def runs_on_same_tasks(self, change_share: float) -> int | None:
        """Return the runs that each version needs to show a change in cost, if both run the same tasks.

        The test has 80% power. `change_share` is the relative change, so a saving is negative. Return `None`
        if it would take more than `MOST_RUNS`.
        """
        # Expensive cases make most of a bill, so it is as noisy as if there were fewer cases.
        same = _runs(self.within_cases * (1 + (self.between_cases or 0.0)), change_share)
        other = self.runs_on_any_tasks(change_share)
        return min(same, other) if same and other else same

    def runs_on_any_tasks(self, change_share: float) -> int | None:
        """Return the runs that each version needs to show a change in cost, if they run different tasks.

        The test has 80% power. `change_share` is the relative change, so a saving is negative. Return `None`
        if it would take more than `MOST_RUNS`, or if too few eval cases were seen to measure their spread.
        """
        return None if self.between_cases is None else _runs(self.between_cases, change_share)


def trial_size(savings: Savings, before: Totals, noise: RunNoise) -> TrialSize | None:
    """Return the runs of each version, and the total cost, that a trial needs to show this saving.

    `before` has the totals without the change, and `noise` the variance of a run's cost. Return `None` if the
    saving is unknown.
    """
    if savings.tokens is None:
        return None
    runs = noise.runs_on_same_tasks(-savings.share)
    if runs is None:
        return TrialSize(None, None, too_small_to_test=True)
    if savings.cost_usd is None or before.cost_usd is None or before.cost_per_run_usd is None:
        return TrialSize(runs, None)
    cost_usd = runs * before.cost_per_run_usd * (2 - savings.share)
    monthly_usd = savings.cost_per_month_usd
    worth_usd = (
        _PAYBACK_BILLS * before.cost_usd if monthly_usd is None else _PAYBACK_MONTHS * abs(monthly_usd)
    )
    return TrialSize(runs, rounded(cost_usd), too_small_to_test=cost_usd > worth_usd)


def _runs(run_variance: float, change_share: float) -> int | None:
    """Return the runs on each side that a paired t-test needs to detect the relative change `change_share`.

    It uses the normal formula with Guenther's correction for small samples. Return `None` for no change, or
    for more than `MOST_RUNS`.
    """
    if not (distance := abs(math.log1p(max(change_share, -0.999)))):
        return None
    runs = (_CONFIDENCE_Z + _POWER_Z) ** 2 * 2 * run_variance / distance**2 + _CONFIDENCE_Z**2 / 2
    return max(_FEWEST_RUNS, math.ceil(runs)) if runs <= MOST_RUNS else None
