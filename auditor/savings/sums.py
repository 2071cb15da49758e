"""Add up the savings of single runs. A sampled run counts with its weight."""

from msgspec import Struct, field

from auditor.replay.baseline import Saving
from auditor.replay.bill import Fullness, Ledger
from auditor.replay.differences import SavingCauses
from auditor.savings.runs import ReadyRun


class RunCount(Struct, gc=False):
    """A number of runs: as replayed, and scaled up from the sample to all runs."""

    replayed: int = 0  # the runs that were actually replayed
    weight: float = 0.0  # the number of runs that those represent

    def add(self, weight: float) -> None:
        self.replayed += 1
        self.weight += weight

    def merge(self, other: "RunCount") -> None:
        self.replayed += other.replayed
        self.weight += other.weight

    def __bool__(self) -> bool:
        return self.replayed > 0

    def __int__(self) -> int:
        return round(self.weight)


class Sum(Struct):
    """The weighted sum over runs of one saved figure, such as dollars, with data for its interval."""

    total: float = 0.0
    idle_total: float = 0.0  # the part from idle runs: those that a change affects only by a longer prompt
    squares: float = 0.0  # the sum of the squares of the weighted values
    known: RunCount = field(default_factory=RunCount)  # the runs that have a figure, idle ones aside
    unknown: RunCount = field(default_factory=RunCount)  # the runs whose figure is unknown
    gains: bool = False  # some run has a positive saving
    loses: bool = False  # some run has a negative saving

    def add(self, value: float | None, weight: float, idle: bool) -> None:
        if value is None:
            self.unknown.add(weight)
            return
        weighted = value * weight
        self.total += weighted
        self.squares += weighted * weighted
        if idle:
            self.idle_total += weighted
        else:
            self.known.add(weight)
        self.gains, self.loses = self.gains or value > 0, self.loses or value < 0

    def merge(self, other: "Sum") -> None:
        self.total += other.total
        self.idle_total += other.idle_total
        self.squares += other.squares
        self.known.merge(other.known)
        self.unknown.merge(other.unknown)
        self.gains, self.loses = self.gains or other.gains, self.loses or other.loses

    @property
    def value(self) -> float | None:
        """The total, or `None` if the figure is unknown for half or more of the affected runs."""
        return None if self.unknown and self.unknown.weight >= self.known.weight else self.total


class Total(Struct):
    """The tokens, cost and time that some changes save, summed over many runs."""

    tokens: Sum = field(default_factory=Sum)
    cost_usd: Sum = field(default_factory=Sum)
    wall_s: Sum = field(default_factory=Sum)
    # Runs that cannot be replayed count as saving nothing.
    not_replayable: RunCount = field(default_factory=RunCount)
    after_usd: float = 0.0  # the cost, after the changes, of the threads that changed
    touched_usd: float = 0.0  # the logged cost of the runs that the changes act on
    touched_tokens: float = 0.0
    overflows: RunCount = field(default_factory=RunCount)
    # By run index, the weight of each run that overflows a window that nothing would compact.
    broken: dict[int, float] = {}
    fullest: Fullness = Fullness()
    by_agent: dict[str, Ledger] = {}  # each agent's totals after, less before; only if `in_detail` was asked
    saved_s: dict[int, float] = {}  # the seconds saved, by run index; only if `in_detail` was asked
    causes: SavingCauses = field(default_factory=SavingCauses)  # only if `with_causes` was asked

    def add(self, run: ReadyRun, saving: Saving, *, idle: bool) -> None:
        """Add one run's saving, multiplied by the number of runs that it represents in the sample.

        `idle` says that the run has none of the agents or boundaries that the changes name. Its saving is
        added, but it is not counted among the affected runs.
        """
        weight = run.weight
        if not idle:
            self.touched_tokens += run.baseline.ledger.tokens * weight
            self.touched_usd += 0.0 if saving.cost_usd is None else run.baseline.ledger.cost_usd * weight
        self.tokens.add(saving.tokens, weight, idle)
        self.cost_usd.add(saving.cost_usd, weight, idle)
        self.wall_s.add(saving.wall_s, weight, idle)
        if saving.cost_usd is not None:
            self.after_usd += saving.after_usd * weight
        if saving.fullness.overflows:
            self.overflows.add(weight)
        if saving.fullness.breaks:
            self.broken[run.number] = weight
        self.fullest = max(self.fullest, saving.fullness)

    def merge(self, other: "Total") -> None:
        self.tokens.merge(other.tokens)
        self.cost_usd.merge(other.cost_usd)
        self.wall_s.merge(other.wall_s)
        self.not_replayable.merge(other.not_replayable)
        self.after_usd += other.after_usd
        self.touched_usd += other.touched_usd
        self.touched_tokens += other.touched_tokens
        self.overflows.merge(other.overflows)
        self.broken |= other.broken
        self.fullest = max(self.fullest, other.fullest)
        for agent, ledger in other.by_agent.items():
            self.by_agent.setdefault(agent, Ledger()).add(ledger)
        self.saved_s.update(other.saved_s)
        self.causes.add(other.causes, 1.0)

    @property
    def worth(self) -> float:
        """The saving in dollars or, where those are unknown, in tokens."""
        return self.tokens.total if self.cost_usd.value is None else self.cost_usd.total
