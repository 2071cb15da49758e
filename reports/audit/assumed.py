"""The audit's section on a design, or on agents added to a traced system, priced from workloads.

Every figure in the section is assumed, not measured.
"""

from typing import Literal

from msgspec import Struct

from gates.verdict import Verdict
from reports.audit.savings import Bounds


class Figure(Struct, frozen=True):
    """An estimate made from assumed ranges, such as 5 to 20 turns, instead of from traces.

    `value` has every assumption at mid-range. `low` and `high` bound the estimate over the ranges.
    """

    value: float
    low: float
    high: float


class Assumption(Struct, frozen=True):
    """The assumed range of one workload quantity, such as an agent's turns, and where the range came from."""

    low: float
    high: float
    basis: Literal["given", "default", "source", "traces"]


class AssumedAgent(Struct, frozen=True):
    name: str
    model: str | None
    crossings_per_run: float
    cost_per_run_usd: Figure | None
    workload: dict[str, Assumption] = {}  # by workload key; derived values are left out


class TurningPoint(Struct, frozen=True):
    """The value of one workload assumption at which a boundary's verdict changes.

    Every other assumption is held at the middle of its range.
    """

    agent: str
    key: str
    side: Literal["above", "below"]
    value: float
    verdict: Verdict  # the verdict on that side of `value`
    in_range: bool  # whether `value` lies within the assumed range


class AssumedBoundary(Struct, frozen=True):
    parent: str
    child: str
    verdict: Verdict
    reason: str
    saving_per_run_usd: float | None = None  # from collapsing only this boundary
    # Bounds on the saving per run, over the workload ranges and the ways a parent might do its child's work.
    saving_range_usd: Bounds | None = None
    turns_at: list[TurningPoint] = []
    is_firm: bool = True  # the verdict held at every end of the ranges that was tried


class Assumed(Struct, frozen=True):
    """The audit's section on agents that have no traces, and are priced from their assumed turns and tokens.

    Where such agents are added to a traced system, the costs and tokens are only what they add.
    """

    added: list[str] = []  # the agents added to the traced system; empty for a whole design
    cost_per_run_usd: Figure | None = None
    cost_per_month_usd: Figure | None = None
    tokens_per_run: Figure | None = None
    cost_share: float | None = None  # for added agents, their cost as a share of today's bill
    plan_saving_per_run_usd: float | None = None
    # Bounds on the saving per run, over the workload ranges and the replay's assumptions.
    plan_saving_range_usd: Bounds | None = None
    agents: list[AssumedAgent] = []
    boundaries: list[AssumedBoundary] = []
    notes: list[str] = []
