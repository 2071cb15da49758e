"""Adding up the savings of single runs."""

from msgspec import Struct, field

from auditor.replay.baseline import Saving


class Sum(Struct, gc=False):
    total: float = 0.0
    idle_total: float = 0.0  # the part of it in idle runs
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


class Tally(Struct, gc=False):
    tokens: Sum = field(default_factory=Sum)
    cost_usd: Sum = field(default_factory=Sum)
    wall_s: Sum = field(default_factory=Sum)
    overflow_runs: int = 0
    fullest: tuple[bool, int, int] = (False, 0, 0)  # overflows, peak tokens, window tokens or 0

    def add(self, saving: Saving, weight: float = 1.0, *, idle: bool = False) -> None:
        """An idle run never crosses the boundary, so its figure cannot stand in for those that do."""
        if not saving.peak_tokens and not saving.tokens:
            return
        self.tokens.add(saving.tokens, weight, idle)
        self.cost_usd.add(saving.cost_usd, weight, idle)
        self.wall_s.add(saving.wall_s, weight, idle)
        self.overflow_runs += saving.overflows
        self.fullest = max(self.fullest, (saving.overflows, saving.peak_tokens, saving.window_tokens or 0))

    def merge(self, other: "Tally") -> None:
        self.tokens.merge(other.tokens)
        self.cost_usd.merge(other.cost_usd)
        self.wall_s.merge(other.wall_s)
        self.overflow_runs += other.overflow_runs
        self.fullest = max(self.fullest, other.fullest)

    @property
    def worth(self) -> float:
        """Dollars or, where those are unknown, tokens."""
        return self.tokens.total if self.cost_usd.value is None else self.cost_usd.total
