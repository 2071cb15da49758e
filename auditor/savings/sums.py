"""Adding up the savings of single runs."""

from collections import Counter
from typing import Literal

from msgspec import Struct, field

from auditor.replay.baseline import Saving
from auditor.replay.bill import Fullness, Ledger
from auditor.replay.differences import Parts

# What became of one run. One that cannot be replayed neither pays nor gains.
Status = Literal["priced", "untouched", "not_replayable", "unpriced"]


class Sum(Struct, gc=False):
    total: float = 0.0
    idle_total: float = 0.0  # the part of it in runs that only gain instructions
    squares: float = 0.0
    known_runs: int = 0  # of those that the change is meant for
    unknown_runs: int = 0
    unknown_weight: float = 0.0  # the runs that those stand for
    gains: bool = False  # in some run
    loses: bool = False

    def add(self, value: float | None, weight: float, idle: bool) -> None:
        if value is None:
            self.unknown_runs += 1
            self.unknown_weight += weight
        else:
            self.total += value * weight
            self.idle_total += value * weight * idle
            self.squares += value * value * weight
            self.known_runs += not idle
            self.gains, self.loses = self.gains or value > 0, self.loses or value < 0

    def merge(self, other: "Sum") -> None:
        self.total += other.total
        self.idle_total += other.idle_total
        self.squares += other.squares
        self.known_runs += other.known_runs
        self.unknown_runs += other.unknown_runs
        self.unknown_weight += other.unknown_weight
        self.gains, self.loses = self.gains or other.gains, self.loses or other.loses

    @property
    def value(self) -> float | None:
        """Unknown unless most of the runs that the change is meant for have a figure."""
        return None if self.unknown_runs and self.unknown_runs >= self.known_runs else self.total


class Total(Struct):
    """What some changes save over many runs."""

    tokens: Sum = field(default_factory=Sum)
    cost_usd: Sum = field(default_factory=Sum)
    wall_s: Sum = field(default_factory=Sum)
    statuses: Counter[Status] = field(default_factory=Counter)
    after_usd: float = 0.0  # what the threads that changed now cost
    overflow_runs: int = 0
    broken: list[int] = []  # the numbers of the runs that overflow with nothing to compact them
    fullest: Fullness = Fullness()
    by_agent: dict[str, Ledger] = {}  # after less before, where that was asked for
    saved_s: dict[int, float] = {}  # by run, likewise
    parts: Parts = field(default_factory=Parts)  # where causes were asked for

    def add(self, run: int, saving: Saving, weight: float, *, idle: bool) -> None:
        """An idle run lacks what the changes are about, so its figure cannot stand in for the others."""
        self.statuses["unpriced" if saving.cost_usd is None else "priced"] += 1
        self.tokens.add(saving.tokens, weight, idle)
        self.cost_usd.add(saving.cost_usd, weight, idle)
        self.wall_s.add(saving.wall_s, weight, idle)
        self.after_usd += saving.after_usd * weight * (saving.cost_usd is not None)
        self.overflow_runs += saving.fullness.overflows
        if saving.fullness.breaks:
            self.broken.append(run)
        self.fullest = max(self.fullest, saving.fullness)

    def merge(self, other: "Total") -> None:
        self.tokens.merge(other.tokens)
        self.cost_usd.merge(other.cost_usd)
        self.wall_s.merge(other.wall_s)
        self.statuses.update(other.statuses)
        self.after_usd += other.after_usd
        self.overflow_runs += other.overflow_runs
        self.broken += other.broken
        self.fullest = max(self.fullest, other.fullest)
        for agent, ledger in other.by_agent.items():
            self.by_agent.setdefault(agent, Ledger()).add(ledger)
        self.saved_s.update(other.saved_s)
        self.parts.add(other.parts, 1.0)

    @property
    def worth(self) -> float:
        """Dollars or, where those are unknown, tokens."""
        return self.tokens.total if self.cost_usd.value is None else self.cost_usd.total
