"""Compute the limit that an audit suggests for an agent. It never stops logged work that succeeded."""

import math
from collections.abc import Iterable

from auditor.model import Outcome, Thread

_HEADROOM = 1.5
_QUANTILE = 0.95

BASIS = f"{_HEADROOM} times the 95th percentile, and no less than the longest"


def suggested_limit(finished: Iterable[float]) -> int | None:
    """Return a limit that leaves headroom above the amounts that successful crossings used.

    `finished` has one amount for each crossing, in any unit. Return `None` if nothing was used.
    """
    used = sorted(finished)
    if not used or not used[-1]:
        return None
    limit = max(_HEADROOM * used[math.ceil(_QUANTILE * len(used)) - 1], used[-1])
    step: int = 10 ** max(0, len(str(int(limit))) - 2)  # two significant digits
    return math.ceil(limit / step) * step


def is_spared(outcome: Outcome) -> bool:
    """Whether a crossing with this outcome must fit within a suggested limit: it succeeded, or may have."""
    return outcome in ("ok", "unfinished")


def turns_of(thread: Thread) -> int | None:
    """Count the thread's requests, failed ones included, or return `None` if the log does not list them."""
    if any(call.aggregate for call in thread.calls):
        return None
    return len(thread.calls) + thread.failed_requests or None
