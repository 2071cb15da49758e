"""What a change would save. A negative saving is a loss, and `None` is unknown."""

from msgspec import Struct


class Span(Struct, frozen=True):
    low: float
    high: float


class Spread(Struct, frozen=True):
    """How far each figure of a saving could move."""

    tokens: Span | None = None
    cost_usd: Span | None = None
    wall_s: Span | None = None


class Causes(Struct, frozen=True):
    """The parts of a saving in dollars. They add up to it."""

    brief_not_written: float = 0.0
    startup_prompt: float = 0.0
    calls_removed: float = 0.0
    context_carried: float = 0.0
    model_price: float = 0.0
    cache: float = 0.0


class Savings(Struct, frozen=True):
    """Always an estimate. The three headline figures assume the same steps as the real runs."""

    tokens: int | None = None
    cost_usd: float | None = None
    wall_s: float | None = None
    cost_share: float | None = None  # of the whole bill
    tokens_share: float | None = None
    wall_share: float | None = None
    cost_per_run_usd: float | None = None
    cost_per_1000_runs_usd: float | None = None
    cost_per_month_usd: float | None = None  # given runs_per_month
    range: Spread | None = None  # over the stated assumptions; not a confidence interval
    interval: Spread | None = None  # 95%, from resampling runs
    by_assumption_usd: dict[str, float] = {}  # the figures that the range is made of, by a short phrase
    causes_usd: Causes | None = None
    overflow_runs: int = 0  # runs that would pass the window; the compaction is priced in
    peak_context_tokens: int | None = None
    window_tokens: int | None = None
    notes: list[str] = []  # what it leaves out, or why it is unknown

    @property
    def worth(self) -> float:
        """Dollars or, where those are unknown, tokens."""
        return (self.tokens or 0) if self.cost_usd is None else self.cost_usd

    @property
    def share(self) -> float:
        """Of the bill or, where that is unknown, of the tokens."""
        return (self.tokens_share if self.cost_usd is None else self.cost_share) or 0.0


class Action(Struct, frozen=True):
    """One remedy, priced alone. The savings of several actions do not add up."""

    kind: str  # an open set of names, such as collapse or change_model
    agents: list[str]
    title: str  # imperative, without figures
    detail: str
    savings: Savings
    needs_eval: bool
    model: str | None = None  # the one that `change_model` proposes
