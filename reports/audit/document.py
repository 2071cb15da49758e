"""The `Audit` and its sections. Keys may be added with a default; none is ever renamed or removed."""

from typing import Literal

from msgspec import UNSET, Struct, UnsetType, field

from gates.thresholds import Thresholds
from gates.verdict import Verdict
from reports.audit.assumed import Assumed
from reports.audit.bill import Bill
from reports.audit.change import ChangeSpec, boundary_name
from reports.audit.design import Definition
from reports.audit.doubts import Doubt, OpenCause
from reports.audit.findings import BoundaryReview, Evidence, Finding, Route, RuleStatus
from reports.audit.outcomes import Outcomes
from reports.audit.runs import Quality, RunRecord
from reports.audit.savings import Action, Savings, TrialSize
from reports.audit.source import Source
from reports.audit.verdicts import Gates
from reports.trial.document import Trial

SCHEMA_VERSION = 1
MOSTLY = 0.5


class Totals(Struct, frozen=True):
    runs: int = 0
    model_calls: int = 0
    input_tokens: int | None = None  # cache reads and writes included
    cache_read_tokens: int | None = None
    cache_write_tokens: int | None = None
    output_tokens: int | None = None  # reasoning included
    cost_usd: float | None = None
    wall_s: float | None = None
    cost_is_partial: bool = False  # some calls are unpriced or unlogged, so the real bill is higher
    cost_per_run_usd: float | None = None
    cost_per_month_usd: float | None = None
    median_wall_s: float | None = None  # the median over single runs
    p95_wall_s: float | None = None


class AgentTotals(Struct, frozen=True):
    """One agent's calls, tokens and cost over all runs, as the logs report them."""

    name: str
    threads: int = 0  # counts only the threads that left a log
    model_calls: int | None = None
    input_tokens: int | None = None
    cache_read_tokens: int | None = None
    output_tokens: int | None = None
    cost_usd: float | None = None
    cost_share: float | None = None
    models: list[str] = []
    tools_used: list[str] = []


class Point(Struct, frozen=True, array_like=True):
    """The tokens that a child read and reported in one crossing: a dot in the scatter chart."""

    read_tokens: int
    reported_tokens: int


class Boundary(Struct, frozen=True):
    """The audit's record of one parent agent and subagent pair: its gate results, verdict and evidence."""

    parent: str
    child: str
    kind: Literal["call", "handoff", "stage", "fork"]
    crossings: int
    verdict: Verdict
    gates: Gates
    savings: Savings  # from collapsing only this boundary
    reason: str = ""  # the verdict in one sentence
    provisional: list[str] = []  # why the verdict may change; empty when it is firm
    to_settle: list[str] = []  # the evidence that would settle an unknown verdict
    runs: int = 0
    child_cost_usd: float | None = None  # what the child spent in these crossings
    points: list[Point] = []  # one for each crossing, or an even sample if there are many
    place: Evidence | None = None  # locates the first crossing, or the child's entry in the description
    review: BoundaryReview = field(default_factory=BoundaryReview)
    reason_code: str | None = None  # `reason` as a code, such as permission or costs_more
    provisional_codes: list[str] = []  # a code for each entry of `provisional`

    @property
    def edge(self) -> tuple[str, str]:
        return self.parent, self.child


class Edge(Struct, frozen=True, order=True):
    parent: str
    child: str


class GraphAfter(Struct, frozen=True):
    """The agents, with their costs, and the boundaries that remain after a plan or roadmap is carried out."""

    cost_usd: dict[str, float | None] = {}  # by remaining agent
    absorbed: dict[str, list[str]] = {}  # maps each remaining agent to the children merged into it
    edges: list[Edge] = []


class Plan(Struct, frozen=True):
    """The recommended collapses, or the changes that the user gave, priced together."""

    collapse: list[Edge] = []
    before: Totals = field(default_factory=Totals)  # includes estimates for gaps in the logs
    after: Totals = field(default_factory=Totals)
    savings: Savings = field(default_factory=Savings)
    models: dict[str, str] = {}  # the new model of each agent whose model changes
    search: Literal["exact", "greedy", "given"] = "exact"
    unsafe: list[str] = []  # the reasons not to carry out a plan that the user gave
    left_out: list[str] = []  # why a boundary with the verdict `collapse` is not in the plan
    graph: GraphAfter = field(default_factory=GraphAfter)
    changes: list[str] = []  # the whole plan, as `--change` arguments
    titles: list[str] = []  # `changes` in words
    trial: TrialSize | None = None  # None if the plan needs no eval, or its saving is unknown
    caveats: list[str] = []  # what a reader must know before agreeing to the plan

    @property
    def edges(self) -> frozenset[tuple[str, str]]:
        """The (parent, child) pairs that the plan collapses."""
        return frozenset((edge.parent, edge.child) for edge in self.collapse)


class RoadmapStep(Struct, frozen=True):
    change: str  # as `--change` takes it
    needs_eval: bool  # the model can see the change, so it may behave differently
    saves_usd: float | None  # on top of the steps before
    after: Totals  # after this step and all before it
    kind: str = ""
    agents: list[str] = []
    title: str = ""
    detail: str = ""
    setting: str = ""  # what to set, in the system's own stack
    savings: Savings = field(default_factory=Savings)  # on top of the steps before
    basis: Literal["counted", "estimated", "measured"] = "estimated"
    trial: TrialSize | None = None  # None if the step needs no eval
    caveat: str = ""  # what a reader must know before agreeing to the step

    @property
    def is_too_small_to_test(self) -> bool:
        return self.trial is not None and self.trial.too_small_to_test


class Roadmap(Struct, frozen=True):
    """The recommended changes, in an order in which their savings add up.

    The steps start from `plan.before`, and ignore any plan that the user gave.
    """

    steps: list[RoadmapStep] = []
    savings: Savings = field(default_factory=Savings)  # of all the steps
    saves_without_eval_usd: float | None = None
    graph: GraphAfter = field(default_factory=GraphAfter)  # the system after all the steps


class NextTrial(Struct, frozen=True):
    """The change that should be measured first by a trial, with its estimated saving and the trial's size."""

    changes: list[str]  # as `--change` takes them
    titles: list[str]
    savings: Savings
    size: TrialSize
    is_collapse: bool = False  # the change collapses boundaries that the audit chose


class Decision(Struct, frozen=True):
    headline: str
    detail: str = ""
    code: str | None = None  # what is decided, such as collapse or keep


class Unpriced(Struct, frozen=True):
    model: str
    model_calls: int
    tokens: int


class Skipped(Struct, frozen=True):
    """A problem in one input file, such as unreadable lines, with its location and how often it occurred."""

    kind: str
    file: str
    reason: str
    line: int
    count: int
    later_lines: list[int] = []  # the next few lines with the same problem
    code: str | UnsetType = UNSET  # "unread_format" for a known format that has no reader; else left out


class InferredPrice(Struct, frozen=True):
    """The price of a model that the price table lacks, inferred from the costs that the logs state."""

    model: str
    input_usd_per_mtok: float
    output_usd_per_mtok: float
    cache_read_usd_per_mtok: float | None = None
    cache_write_usd_per_mtok: float | None = None
    cache_write_1h_usd_per_mtok: float | None = None


class Reconciled(Struct, frozen=True):
    """A comparison of the totals that we compute with the totals that the logs state themselves."""

    runs: int = 0  # the runs whose logs state a total
    differing_runs: int = 0
    stated_usd: float | None = None  # sums only the usage that has a list price on both sides
    own_usd: float | None = None
    # Tokens that only the logs' totals show; they are in the audit's cost, but not in its token counts.
    remainder_tokens: int = 0
    remainder_usd: float | None = None
    fees_usd: float | None = None  # web search fees that the logs state; not in the audit's cost


class Coverage(Struct, frozen=True):
    """How much of the input could be read and priced, with a count for each kind of gap."""

    files_read: int = 0
    formats: list[str] = []
    skipped_lines: int = 0
    skipped_files: int = 0
    unrelated_files: int = 0
    dropped_attributes: int = 0  # the spans from which the exporter dropped attributes
    unlinked_threads: int = 0
    doubtful_records: int = 0
    calls_without_usage: int = 0
    calls_estimated_from_text: int = 0
    calls_without_cache_counts: int = 0
    placeholder_output_calls: int = 0
    # The tokens added by replacing placeholder output counts with estimates.
    estimated_extra_output_tokens: int = 0
    failed_requests: int = 0
    children_without_log: int = 0
    crossings_not_replayed: int = 0
    runs_without_time: int = 0
    unpriced_models: list[Unpriced] = []
    detail_runs: int = 0  # the runs used for ranges, causes and remedies; a sample on large inputs
    places: list[Skipped] = []
    unpriced_share: float = 0.0  # the share of all tokens that have no price
    learnt_prices: list[InferredPrice] = []
    differing_totals: int = 0
    reconciled: Reconciled = Reconciled()

    @property
    def is_mostly_unpriced(self) -> bool:
        """Whether over half of the usage has no price, so that the known cost is too partial to decide on."""
        return self.unpriced_share > MOSTLY


class Error(Struct, frozen=True):
    """The replay's prediction error in a backtest: its median and 90th percentile over `runs` runs.

    A run's error is the absolute difference between predicted and logged, as a share of the logged value.
    """

    runs: int
    median: float
    p90: float


class Backtest(Struct, frozen=True):
    """How well the replay predicts the input cost and wall time of the logged runs."""

    input_cost: Error | None = None
    wall: Error | None = None
    sentence: str = ""
    # The error when the replay is given each thread's first cache read and cache lifetime.
    input_cost_given_start: Error | None = None


class AuditFacts(Struct, frozen=True, kw_only=True):
    """Every section of an audit except the decision, which is worded from these sections."""

    schema_version: int = SCHEMA_VERSION
    name: str | None = None
    totals: Totals  # as the logs report them, each request once
    agents: list[AgentTotals] = []  # the most expensive first
    boundaries: list[Boundary] = []
    plan: Plan = field(default_factory=Plan)
    bill: Bill = field(default_factory=Bill)
    roadmap: Roadmap = field(default_factory=Roadmap)
    actions: list[Action] = []  # the largest saving first
    findings: list[Finding] = []
    rules: list[RuleStatus] = []
    routes: list[Route] = []
    # Today's tokens divided by the estimated tokens of one agent that does all the work.
    token_multiple: float | None = None
    backtest: Backtest = field(default_factory=Backtest)
    quality: Quality | None = None
    outcomes: Outcomes = field(default_factory=Outcomes)
    coverage: Coverage = field(default_factory=Coverage)
    warnings: list[str] = []
    first_day: str | None = None  # of the traces, as an ISO date in UTC
    last_day: str | None = None
    first_run_at: str | None = None  # when the oldest run started, as an ISO time in UTC
    last_run_at: str | None = None
    described: bool = False
    description_file: str | None = None  # the first, where several were merged
    runs_per_month: float | None = None
    thresholds: Thresholds = field(default_factory=Thresholds)
    price_table: str = ""
    prices: dict[str, dict[str, bool | int | float | str]] = {}  # `models` of the description
    definitions: list[Definition] = []
    stack: str | None = None  # the coding agent or framework of most runs
    source: Source | None = None  # None unless Python source was read
    assumed: Assumed | None = None  # for a design, every figure of the audit is assumed
    doubts: list[Doubt] = []  # the checks that figures failed
    open_causes: list[OpenCause] = []  # the large causes of the bill that no step addresses
    next_trial: NextTrial | None = None
    trial: Trial | None = None  # the result that `--trial` gave, without its cases
    system_files: list[str] = []  # each `--system` that is a file, relative to the project if it is inside
    runs: list[RunRecord] = []

    def parse_change(self, text: str) -> ChangeSpec:
        """Parse a `KIND:AGENTS[=VALUE]` string from this audit, such as a roadmap step's `change`.

        The audit's agent and boundary names are matched whole, even if they contain `,` or `=`.
        """
        boundaries = [(boundary.parent, boundary.child) for boundary in self.boundaries]
        names = {agent.name for agent in self.agents}.union(*boundaries)
        return ChangeSpec.parse(text, names.union(boundary_name(*pair) for pair in boundaries))

    def planned_changes(self) -> list[ChangeSpec]:
        return [self.parse_change(text) for text in self.plan.changes]


class Audit(AuditFacts, frozen=True, kw_only=True):
    decision: Decision
