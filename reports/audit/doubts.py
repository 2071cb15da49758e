"""The sanity checks that an audit's figures failed, and the large costs that no roadmap step addresses."""

from typing import Literal

from msgspec import Struct

from reports.audit.findings import Evidence

DoubtCode = Literal[
    "changes_other_runs",  # `found` tokens are added to calls in runs that never use the agent
    "count_not_caused",  # `found` runs are said to overflow, but the change is about only `limit` runs
    "time_not_worked",  # in `found` seconds of the time, nothing was running
    "time_beyond_work",  # a collapse adds `found` seconds, far more than all the work took
    "mostly_estimated",  # a share `found` of the bill is estimated for gaps in the logs
    "catch_all_cause",  # a share `found` of the bill has the catch-all cause `name`
    "counts_disagree",  # a share `found` of the calls contradict their own totals
    "beyond_window",  # a share `found` of the input is in calls that are too large for the model `name`
    "within_error",  # the saving of `found` dollars rests on the cache, whose error is `limit` dollars
]
# The part of the audit that a doubt is about. `audit` means the totals and the bill; every other subject has
# a `Savings`.
Subject = Literal["audit", "boundary", "plan", "roadmap", "step", "action"]
# The figure in doubt. `cost` covers the token counts too, and `causes` is the bill's split by cause.
Figure = Literal["cost", "causes", "time", "overflow_runs"]


class Doubt(Struct, frozen=True, kw_only=True):
    """A record that one of the audit's figures failed a sanity check.

    The JSON keeps the figure as it was computed.
    """

    code: DoubtCode
    subject: Subject = "audit"
    key: str | None = None  # a boundary's PARENT:CHILD, or the `change` of a step or an action
    figure: Figure
    withheld: bool = False  # if true, reports hide the figure; if false, they show it with the reason
    found: float
    limit: float
    agent: str | None = None
    name: str | None = None
    place: Evidence | None = None


CauseReason = Literal[
    # Reasons for cache misses.
    "model_changed",
    "tools_changed",
    "history_rewritten",
    "long_gap",
    "new_message",
    "prefix_changes",
    "nothing_cached",
    # Reasons for expired caches.
    "waited_for_person",
    "waited_for_subagent",
    "waited_for_tool",
    # Reasons for any other cause.
    "tool",
    "prompt_part",
    "reasoning",
    "agent",
]


class OpenCause(Struct, frozen=True, kw_only=True):
    """A large category of cost, such as cache misses, that no roadmap step addresses.

    `reason` is the likeliest explanation of that cost.
    """

    cause: str
    cost_share: float  # the cause's share of the bill
    reason: CauseReason
    reason_share: float  # the share of the cause that `reason` explains
    agent: str | None = None  # the agent with the largest part of that cost
    name: str | None = None  # the tool, or the part of the first prompt
    kind: str | None = None  # the kind of the prompt part, as in `bill.first_prompt`
    tokens: int | None = None  # the median of the tokens that a miss still read from the cache
    wait_s: float | None = None  # the median time since the previous call
    place: Evidence | None = None  # the largest example
