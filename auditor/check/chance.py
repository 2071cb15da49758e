"""Exact tests of whether something happens more often than it did. They hold on a handful of runs."""

from collections.abc import Sequence

import numpy as np
from scipy.special import bdtrc, gammaln

from auditor.check.jackknife import Values

# The number of runs in which something happened, and the number of all runs.
Rate = tuple[int, int]


def of_rates(pairs: Sequence[tuple[Rate, Rate]]) -> float:
    """Return the one-sided p-value for a rise in a rate, by an exact test stratified by pair.

    Each pair is the old and the new `(hits, runs)`. For one pair this is Fisher's exact test, and for pairs
    of single runs it is the sign test.
    """
    chances, seen = np.ones(1), 0
    for (old, old_runs), (new, new_runs) in pairs:
        hits = old + new
        least, most = max(0, hits - old_runs), min(hits, new_runs)
        if least < most:
            dealt = np.arange(least, most + 1, dtype=float)
            ways = _log_choose(new_runs, dealt) + _log_choose(old_runs, hits - dealt)
            shares = np.exp(ways - ways.max())
            chances, seen = np.convolve(chances, shares / shares.sum()), seen + new - least
    return float(chances[seen:].sum())


def of_counts(old: int, old_size: int, new: int, new_size: int) -> float:
    """Return the p-value of `new` or more events in `new_size` runs, given `old` events in `old_size`.

    The null hypothesis is an unchanged rate. The sizes may count calls instead of runs, and each run or call
    may have any number of events.
    """
    return float(bdtrc(new - 1, old + new, new_size / (old_size + new_size))) if new else 1.0


def _log_choose(whole: int, parts: Values) -> Values:
    """Return the log of the binomial coefficients, without the term that is the same for all `parts`."""
    logs: Values = -gammaln(parts + 1) - gammaln(whole - parts + 1)
    return logs
