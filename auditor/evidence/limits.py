"""The one limit that an audit suggests for an agent. It never stops work that succeeded."""

import math
from collections.abc import Iterable

from auditor.model import Outcome, Thread

_HEADROOM = 1.5
_QUANTILE = 0.95

BASIS = f"{_HEADROOM} times the 95th percentile, and no less than the longest"


def suggested_limit(finished: Iterable[float]) -> int | None:
    """From what each crossing that succeeded used, in any unit. None if there was none."""
    used = sorted(finished)
    if not used or not used[-1]:
        return None
    limit = max(_HEADROOM * used[math.ceil(_QUANTILE * len(used)) - 1], used[-1])
    step: int = 10 ** max(0, len(str(int(limit))) - 2)  # two significant digits
    return math.ceil(limit / step) * step


def is_spared(outcome: Outcome) -> bool:
    """A crossing whose log ends early may have succeeded too."""
    return outcome in ("ok", "unfinished")


def turns_of(thread: Thread) -> int | None:
    """Requests that failed count too. None where the log does not show them one by one."""
    if any(call.aggregate for call in thread.calls):
        return None
    return len(thread.calls) + thread.failed_requests or None
