"""Sampling error. Runs are the independent units: crossings within one run are not."""

import math
from collections.abc import Sequence

LEVEL = 0.95
_FEWEST_RUNS = 3


def quantile(values: Sequence[float], share: float) -> float:
    ordered = sorted(values)
    below, fraction = divmod(share * (len(ordered) - 1), 1)
    low, high = ordered[int(below)], ordered[min(int(below) + 1, len(ordered) - 1)]
    return low + (high - low) * fraction


def ratio_interval(runs: Sequence[tuple[float, float]]) -> tuple[float, float] | None:
    """For the sum of the first values over the sum of the second, leaving out one run at a time."""
    count = len(runs)
    above, below = sum(run[0] for run in runs), sum(run[1] for run in runs)
    if count < _FEWEST_RUNS or above <= 0 or below <= 0:
        return None
    logs = [math.log(max(1.0, above - first) / max(1.0, below - second)) for first, second in runs]
    mean = sum(logs) / count
    error = math.sqrt((count - 1) / count * sum((each - mean) ** 2 for each in logs))
    factor = math.exp(_student(count) * error)
    return above / below / factor, above / below * factor


def total_interval(
    count: int, total: float, sum_of_squares: float, one_sign: bool
) -> tuple[float, float] | None:
    """For a sum over `count` runs. Values of one sign are skewed, so their interval is on a log scale."""
    if count < _FEWEST_RUNS:
        return None
    variance = max(0.0, sum_of_squares - total**2 / count) / (count - 1)
    margin = _student(count) * math.sqrt(variance * count)
    if not one_sign or not total:
        return total - margin, total + margin
    factor = math.exp(margin / abs(total))
    return min(total / factor, total * factor), max(total / factor, total * factor)


def rate_interval(events: int, trials: int) -> tuple[float, float]:
    """Clopper and Pearson's bounds, each one-sided: the rates that the sample cannot exclude."""
    from scipy.special import betaincinv

    low = betaincinv(events, trials - events + 1, 1 - LEVEL) if events else 0.0
    high = betaincinv(events + 1, trials - events, LEVEL) if events < trials else 1.0
    return float(low), float(high)


def _student(count: int) -> float:
    from scipy.special import stdtrit

    return float(stdtrit(count - 1, (1 + LEVEL) / 2))
