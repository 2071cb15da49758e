"""The likely range of a saving: where real trials of such changes fell, relative to their estimates."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from reports.audit.real_trials import RealTrials

# The real pairs have no small subagent, so this limit is our own judgement.
_WIDEST_FACTOR = 10  # times what the changed agents cost


class Exposure(NamedTuple):
    """The amounts that the real trials' factors can apply to, for one change, in dollars or in tokens."""

    saving: float
    runs_after: float  # the runs that it touches
    agents_after: float
    agents_before: float


class Reach(NamedTuple):
    """How much less, and how much more, a change may save than its estimate. Neither is negative."""

    less: float
    more: float


def reach_of(trials: RealTrials | None, exposure: Exposure, assumed: Reach) -> Reach:
    """Widen the error that the replay's assumptions allow, to cover the errors seen in real trials."""
    if trials is None:
        return assumed
    amount = {"runs": -exposure.runs_after, "agents": -exposure.agents_after, "saving": exposure.saving}
    shifts = [amount[trials.applies_to] * (factor - 1) for factor in trials.band]
    less, more = max(0.0, -min(shifts) - assumed.less), max(0.0, max(shifts) - assumed.more)
    room = max(0.0, _WIDEST_FACTOR * exposure.agents_before - sum(assumed))
    scale = 1.0 if less + more <= room else room / (less + more)
    return Reach(assumed.less + scale * less, assumed.more + scale * more)


def joint_reach(reaches: Sequence[Reach], assumed: Reach) -> Reach:
    """Combine the errors of several changes as independent ones, but to no less than `assumed`."""
    less, more = (math.hypot(*(reach[side] for reach in reaches)) for side in (0, 1))
    return Reach(max(less, assumed.less), max(more, assumed.more))
