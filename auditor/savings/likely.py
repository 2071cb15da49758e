"""Compute the likely range of a saving, from how far real trials of such changes missed their estimates."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from reports.audit.real_trials import RealTrials

# No real trial had a small subagent, so this limit on the range's width is our own judgement.
_WIDEST_FACTOR = 10  # a multiple of what the changed agents cost


class Exposure(NamedTuple):
    """One change's saving, and the totals of the runs and agents that it affects, in dollars or in tokens.

    The errors seen in real trials are factors, each of which multiplies one of these amounts.
    """

    saving: float
    runs_after: float  # the total, after the change, of the runs that it affects
    agents_after: float  # the total of the agents that it changes, after the change
    agents_before: float  # the total of those agents as logged


class Reach(NamedTuple):
    """How much less, and how much more, a change may save than its estimate. Neither is negative."""

    less: float
    more: float


def reach_of(trials: RealTrials | None, exposure: Exposure, assumed: Reach) -> Reach:
    """Return how far one change's real saving may lie below and above its estimate.

    `assumed` is that margin under the replay's other assumptions. It is widened to cover the errors seen in
    `trials`, the real trials of this kind of change, if any. Those errors are relative, and `exposure` has
    the amounts that they apply to.
    """
    if trials is None:
        return assumed
    amount = {"runs": -exposure.runs_after, "agents": -exposure.agents_after, "saving": exposure.saving}
    shifts = [amount[trials.applies_to] * (factor - 1) for factor in trials.band]
    less, more = max(0.0, -min(shifts) - assumed.less), max(0.0, max(shifts) - assumed.more)
    room = max(0.0, _WIDEST_FACTOR * exposure.agents_before - sum(assumed))
    scale = 1.0 if less + more <= room else room / (less + more)
    return Reach(assumed.less + scale * less, assumed.more + scale * more)


def joint_reach(reaches: Sequence[Reach], assumed: Reach) -> Reach:
    """Combine the error margins of several changes as independent errors, by root sum of squares.

    `assumed` is the margin with every change at its worst, and at its best, assumption. Neither side of the
    result is smaller than that side of it.
    """
    less, more = (math.hypot(*(reach[side] for reach in reaches)) for side in (0, 1))
    return Reach(max(less, assumed.less), max(more, assumed.more))
