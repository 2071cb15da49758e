"""The `Check`, which is the result of comparing runs with a baseline.

Keys may be added with a default; none is ever renamed or removed. Figures are for one run, with each compared
case counting once. Shares are fractions: 0.1 is 10%.
"""

from typing import Literal

from msgspec import Struct

SCHEMA_VERSION = 1

Status = Literal["pass", "fail", "inconclusive", "not_checked"]
Unit = Literal["usd", "tokens", "s", "score"]
PriceSource = Literal["table", "description", "audit", "baseline", "logs"]
Cause = Literal["crossings", "turns", "prompts", "answers", "cache", "model"]


class Difference(Struct, frozen=True):
    """One metric before and after, with its change and the change's 95% interval.

    `change`, `low` and `high` are shares of `before`. For a score they are absolute differences.
    """

    unit: Unit
    before: float | None
    after: float | None
    change: float | None = None
    low: float | None = None
    high: float | None = None


class Result(Struct, frozen=True):
    """The outcome of one test in a check, such as cost per run, with its figures and explanation."""

    name: str
    title: str
    status: Status
    sentence: str
    details: list[str] = []
    measured: Difference | None = None
    typical: Difference | None = None  # set only for cost: the geometric mean over cases
    limit: float | None = None  # in the units of `measured.change`, so negative for a score
    runs_needed: int | None = None  # on each side, to settle an inconclusive result
    # Set only for a cost: the same comparison, with reads of a cache that earlier runs wrote priced as
    # misses.
    cold: Difference | None = None
    warmth: bool = False  # `measured` and `cold` disagree, so the change is neither a failure nor a saving


class Pairing(Struct, frozen=True):
    """How `check` matched the new runs with the baseline audit's, and which eval cases only one side has."""

    by: Literal["case", "prompt", "run"] | None  # None where the comparison is unpaired
    sentence: str
    baseline_runs: int  # counts only the runs that were compared
    runs: int
    cases: int | None = None  # the number of matched pairs
    added: list[str] = []
    missing: list[str] = []


class CostPart(Struct, frozen=True):
    """The part of the change in cost per run that is due to one agent and one cause.

    The parts add up to that change.
    """

    agent: str
    cause: Cause
    cost_usd: float
    label: str  # such as "lost cache"
    detail: str


class Mover(Struct, frozen=True):
    """One eval case's mean cost in the baseline and in the new runs, for listing the largest changes."""

    case: str
    before_usd: float
    after_usd: float


class ComparedSaving(Struct, frozen=True):
    """A predicted saving beside the measured one. A negative saving is a loss. Shares are of the baseline."""

    title: str
    unit: Unit
    predicted: float | None
    predicted_share: float | None
    measured: float | None
    measured_share: float | None
    low_share: float | None  # the 95% interval of the measured share
    high_share: float | None


class CollapseCheck(Struct, frozen=True):
    """The baseline's boundaries that have since been removed, with the predicted and measured savings."""

    boundaries: list[tuple[str, str]]  # parent and child
    sentence: str
    savings: list[ComparedSaving]


class PredictionCheck(Struct, frozen=True):
    """The savings that the baseline predicted for its plan or roadmap, beside the measured savings."""

    source: Literal["plan", "roadmap"]
    changes: list[str]  # in words; the roadmap's are in order
    sentence: str
    savings: list[ComparedSaving]


class ModelPrice(Struct, frozen=True):
    """A model's prices per million tokens, without any long-context surcharge, and where they came from."""

    model: str
    source: PriceSource
    input_usd_per_mtok: float
    cache_read_usd_per_mtok: float
    output_usd_per_mtok: float


class Snapshot(Struct, frozen=True):
    """One audit's cost per eval case and pass rate, as a point in a series of saved audits.

    Each case counts once, however often it ran.
    """

    name: str
    day: str | None  # the date of the audit's newest run
    cases: int
    cost_per_case_usd: float | None  # None unless nearly all of the audit's tokens have a price
    pass_rate: float | None
    other_cases: bool = False  # its cases differ from those of the previous snapshot


class Check(Struct, frozen=True, kw_only=True):
    schema_version: int = SCHEMA_VERSION
    status: Literal["pass", "fail", "inconclusive"]
    passed: bool  # an inconclusive check passes, unless it is strict
    strict: bool
    headline: str
    results: list[Result]
    pairing: Pairing
    change_usd: float | None  # the change in cost per run
    change_per_month_usd: float | None  # None unless `runs_per_month` is set
    explanation: list[CostPart]  # the largest first
    movers: list[Mover]
    collapse: CollapseCheck | None
    price_table: str
    price_date: str
    warnings: list[str]
    trial: PredictionCheck | None = None
    prices: list[ModelPrice] = []
    baseline_is_stale: bool = False  # cost clearly fell, so a later rise back to the baseline would pass
    history: list[Snapshot] = []  # the oldest first, and the checked runs last
