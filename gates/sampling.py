"""Confidence intervals. Runs are the independent units: crossings within one run are not."""

import math
from collections.abc import Sequence

LEVEL = 0.95
_MIN_RUNS = 3


def quantile(values: Sequence[float], share: float) -> float:
    ordered = sorted(values)
    below, fraction = divmod(share * (len(ordered) - 1), 1)
    low, high = ordered[int(below)], ordered[min(int(below) + 1, len(ordered) - 1)]
    return low + (high - low) * fraction


def ratio_interval(runs: Sequence[tuple[float, float]]) -> tuple[float, float] | None:
    """Return a 95% jackknife interval for a ratio of sums, from each run's `(numerator, denominator)`.

    The result is `None` if there are too few runs, or if either sum is not positive.
    """
    count = len(runs)
    numerator, denominator = sum(run[0] for run in runs), sum(run[1] for run in runs)
    if count < _MIN_RUNS or numerator <= 0 or denominator <= 0:
        return None
    logs = [math.log(max(1.0, numerator - first) / max(1.0, denominator - second)) for first, second in runs]
    mean = sum(logs) / count
    error = math.sqrt((count - 1) / count * sum((log - mean) ** 2 for log in logs))
    factor = math.exp(_student(count) * error)
    return numerator / denominator / factor, numerator / denominator * factor


def total_interval(
    count: int, total: float, sum_of_squares: float, one_sign: bool
) -> tuple[float, float] | None:
    """Return a 95% Student's t interval for `total`, a sum of `count` runs' values, or `None` if too few.

    It takes at least 3 runs. `sum_of_squares` is of the same values. `one_sign` says that they all have the
    same sign. Such values are skewed, so their interval is computed on a log scale.
    """
    if count < _MIN_RUNS:
        return None
    variance = max(0.0, sum_of_squares - total**2 / count) / (count - 1)
    margin = _student(count) * math.sqrt(variance * count)
    if not one_sign or not total:
        return total - margin, total + margin
    factor = math.exp(margin / abs(total))
    return min(total / factor, total * factor), max(total / factor, total * factor)


def rate_interval(events: int, trials: int) -> tuple[float, float]:
    """Return the lower and upper one-sided 95% Clopper-Pearson bounds on the rate `events / trials`."""
    from scipy.special import betaincinv

    low = betaincinv(events, trials - events + 1, 1 - LEVEL) if events else 0.0
    high = betaincinv(events + 1, trials - events, LEVEL) if events < trials else 1.0
    return float(low), float(high)


def _student(count: int) -> float:
    """Return the two-sided critical value of Student's t for a sample of `count`."""
    from scipy.special import stdtrit

    return float(stdtrit(count - 1, (1 + LEVEL) / 2))
