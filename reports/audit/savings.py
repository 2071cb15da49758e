"""The structs for a change's estimated saving. A negative saving is a loss, and `None` is unknown."""

from msgspec import Struct

# A key of `by_assumption_usd`, used when the logs do not show a child's prompt.
SHARED_INSTRUCTIONS = "the parent has the child's instructions already"
_FEWEST_RUNS = 3  # one or two runs cannot show what other runs would do


class Bounds(Struct, frozen=True):
    low: float
    high: float

    @property
    def spans_zero(self) -> bool:
        return self.low < 0 < self.high

    def including(self, other: "Bounds | None") -> "Bounds":
        """Return the smallest bounds that cover both these and `other`."""
        return Bounds(min(self.low, other.low), max(self.high, other.high)) if other else self


class Spread(Struct, frozen=True):
    """Low and high bounds on the tokens, cost and time of a saving."""

    tokens: Bounds | None = None
    cost_usd: Bounds | None = None
    wall_s: Bounds | None = None


class Causes(Struct, frozen=True):
    """A saving in dollars, split by cause. The parts add up to the saving."""

    brief_not_written: float = 0.0
    startup_prompt: float = 0.0
    calls_removed: float = 0.0
    context_carried: float = 0.0
    model_price: float = 0.0
    cache: float = 0.0


class UnloggedUses(Struct, frozen=True):
    """How many crossings a collapse's saving leaves out for lack of a full log, and out of how many."""

    uses: int
    of_uses: int
    agents: int  # the subagents none of whose uses is priced


class Savings(Struct, frozen=True):
    """The estimated tokens, cost and time that a change saves, with their uncertainty. A loss is negative.

    For a collapse, `tokens`, `cost_usd` and `wall_s` assume that the parent does the child's work itself, and
    skips reading what its context already holds.
    """

    tokens: int | None = None
    cost_usd: float | None = None
    wall_s: float | None = None
    cost_share: float | None = None  # the saving as a share of the whole bill
    tokens_share: float | None = None
    wall_share: float | None = None
    cost_per_run_usd: float | None = None
    cost_per_1000_runs_usd: float | None = None
    cost_per_month_usd: float | None = None  # None unless `runs_per_month` is set
    range: Spread | None = None  # over the stated assumptions; not a confidence interval
    interval: Spread | None = None  # 95%, from resampling runs
    # The saving under each assumption in `range`, keyed by a short phrase for the assumption.
    by_assumption_usd: dict[str, float] = {}
    causes_usd: Causes | None = None
    # Runs that would overflow the context window or reach the harness's limit. Their compaction is priced in.
    overflow_runs: int = 0
    peak_context_tokens: int | None = None
    window_tokens: int | None = None
    notes: list[str] = []  # what the saving leaves out, or why it is unknown
    runs_changed: int | None = None
    runs_not_replayed: int = 0  # runs that the change applies to but that log too little; they add no saving
    sampled_runs: int | None = None  # the size of the sample, where the figures do not cover every run
    unlogged_uses: UnloggedUses | None = None
    likely: Spread | None = None  # where a real model's result probably lies, going by real trials
    evidence: list[str] = []  # the entries of real_trials.toml that `likely` comes from

    @property
    def worth(self) -> float:
        """The saving in dollars, or in tokens if the dollars are unknown."""
        return (self.tokens or 0) if self.cost_usd is None else self.cost_usd

    @property
    def share(self) -> float:
        """The saving as a share of the bill, or of all tokens if the dollars are unknown."""
        return (self.tokens_share if self.cost_usd is None else self.cost_share) or 0.0

    @property
    def could_be_chance(self) -> bool:
        """Whether the confidence interval spans zero, so that other runs could reverse the saving's sign."""
        return self._spans_zero(self.interval)

    @property
    def range_spans_zero(self) -> bool:
        return self._spans_zero(self.range)

    @property
    def likely_spans_zero(self) -> bool:
        return self._spans_zero(self.likely or self.range)

    @property
    def is_settled(self) -> bool:
        """Whether it is reliably known if the change saves or loses.

        The saving must have a confidence interval, and must not rest on only one or two changed runs. Neither
        that interval nor `likely`, the range expected with a real model, may span zero. Without `likely`, the
        `range` over the replay's assumptions is used.
        """
        is_shown = self.interval is not None and (self.runs_changed or _FEWEST_RUNS) >= _FEWEST_RUNS
        return is_shown and not self.likely_spans_zero and not self.could_be_chance

    def _spans_zero(self, spread: Spread | None) -> bool:
        if spread is None:
            return False
        span = spread.tokens if self.cost_usd is None else spread.cost_usd
        return span is not None and span.spans_zero


class TrialSize(Struct, frozen=True):
    """The runs and cost that a trial needs to detect a saving.

    Both figures are `None` if no practical number of runs would detect it.
    """

    runs_per_arm: int | None
    cost_usd: float | None  # for both arms together
    too_small_to_test: bool = False  # the trial would cost more than the saving is worth


class Action(Struct, frozen=True):
    """One change, priced alone. The savings of several actions do not add up; those of the roadmap do."""

    kind: str  # an open set of names, such as collapse or change_model
    agents: list[str]
    title: str  # imperative, without figures
    detail: str
    savings: Savings
    needs_eval: bool
    model: str | None = None  # the model that a `change_model` action proposes
    change: str | None = None  # as `--change` takes it
