"""A design, or an addition to today's system, priced from workloads. Nothing in it was measured."""

from typing import Literal

from msgspec import Struct

from gates.verdict import Verdict
from reports.audit.savings import Bounds


class Figure(Struct, frozen=True):
    """An estimate with every assumption at the middle of its range, and its lowest and highest values."""

    value: float
    low: float
    high: float


class Assumption(Struct, frozen=True):
    low: float
    high: float
    basis: Literal["given", "default", "source", "traces"]


class AssumedAgent(Struct, frozen=True):
    name: str
    model: str | None
    crossings_per_run: float
    cost_per_run_usd: Figure | None
    workload: dict[str, Assumption] = {}  # by key; those that follow from the rest are left out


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
    saving_per_run_usd: float | None = None  # of collapsing it alone
    saving_range_usd: Bounds | None = None  # for one run, over the workloads and the readings of a collapse
    turns_at: list[TurningPoint] = []
    is_firm: bool = True  # the verdict held at every end of the ranges that was tried


class Assumed(Struct, frozen=True):
    """The audit's section on a design that is priced from assumed workloads instead of traces.

    Where agents are added to a traced system, the costs and tokens are only what they add.
    """

    added: list[str] = []  # the agents that the traces lack; empty for a whole design
    cost_per_run_usd: Figure | None = None
    cost_per_month_usd: Figure | None = None
    tokens_per_run: Figure | None = None
    cost_share: float | None = None  # for added agents, their cost as a share of today's bill
    plan_saving_per_run_usd: float | None = None
    plan_saving_range_usd: Bounds | None = None  # for one run, over the workloads and the plan's own range
    agents: list[AssumedAgent] = []
    boundaries: list[AssumedBoundary] = []
    notes: list[str] = []
