"""A description, after its sources are merged. `None` in `tools` or `effects` means unknown."""

from typing import Any, Literal

from msgspec import Struct, field

from gates.thresholds import Thresholds

Effect = Literal["read_private", "read_untrusted", "write", "send", "execute"]
BoundaryKind = Literal["call", "handoff", "stage"]
Sees = Literal["history", "last_answer"]
Severity = Literal["note", "warning", "error"]


class Hints(Struct, frozen=True):
    """The annotations that an MCP server gives a tool. `None` means that it left the hint out."""

    read_only: bool | None = None
    open_world: bool | None = None


class Tool(Struct, frozen=True):
    effects: list[Effect] | None = None
    arguments: dict[str, Any] | None = None  # JSON Schema
    path_argument: str | None = None
    approval: str | None = None  # the tool whose call grants one use of this one
    guessed_effects: list[Effect] | None = None  # drafted and not yet confirmed, so never used
    hints: Hints | None = None


class Paths(Struct, frozen=True):
    read: list[str] | None = None
    write: list[str] | None = None


class Budget(Struct, frozen=True):
    turns: int | None = None
    tool_calls: int | None = None
    tokens: int | None = None
    seconds: float | None = None
    errors: int | None = None


class BriefForm(Struct, frozen=True):
    scope: str | None = None
    out_of_scope: str | None = None
    output: str | None = None


Range = tuple[float, float]  # low and high, which are equal for a single number


class Workload(Struct, frozen=True):
    """What an agent is assumed to do, as ranges of turns and tokens.

    `per_run` is how many times it starts in one run, and every other figure is for one crossing. `None` means
    that the figure was not given.
    """

    per_run: Range | None = None
    turns: Range | None = None
    instructions_tokens: Range | None = None
    brief_tokens: Range | None = None
    reads_tokens: Range | None = None
    shared_tokens: Range | None = None
    writes_tokens: Range | None = None
    reports_tokens: Range | None = None
    common_tokens: Range | None = None
    warm_tokens: Range | None = None
    model: str | None = None
    caches: bool | None = None
    # Drafted and not yet confirmed, so never used.
    guessed_per_run: Range | None = None
    guessed_turns: Range | None = None
    guessed_instructions_tokens: Range | None = None
    guessed_brief_tokens: Range | None = None
    guessed_reads_tokens: Range | None = None
    guessed_reports_tokens: Range | None = None

    @property
    def unconfirmed(self) -> list[str]:
        """The fields, such as `turns`, that are unset although `init` guessed them, as in `guessed_turns`."""
        guesses = (key.removeprefix("guessed_") for key in self.__struct_fields__ if getattr(self, key))
        return [key for key in guesses if getattr(self, key) is None]


class Spot(Struct, frozen=True, order=True):
    """The location of an expression in a source file.

    Lines count from 1, and columns from 0, in characters.
    """

    file: str
    line: int
    column: int = 0
    end_line: int = 0
    end_column: int = 0  # just past its last character


class SourceSetting(Struct, frozen=True):
    """A setting that source code gives an agent, such as its model, with the location of its literal."""

    keyword: str  # as the framework spells it, such as `llm` or `max_turns`
    value: str | int
    at: Spot  # the literal itself, quotes included, wherever it is written
    literal: bool = True  # False where it is computed, or only the default of a setting or a variable
    shared_with: list[str] = []  # the other agents that take this setting from the same literal


class Code(Struct, frozen=True):
    """The facts about an agent that come from Python source and have no key in a description."""

    framework: str
    at: Spot  # the call that constructs the agent
    model: SourceSetting | None = None
    limit: SourceSetting | None = None
    return_type: str | None = None
    return_type_at: Spot | None = None
    tools_at: dict[str, Spot] = {}  # where each known tool is, even if other tools are unknown
    reached_at: dict[str, Spot] = {}  # by parent, where the source connects that parent to the agent
    aliases: list[str] = []  # other names that traces may know it by
    instructions_tokens: int | None = None  # the size of the fixed text in its instructions
    instructions_counted: bool = False  # that size was counted by tiktoken, not estimated from the length


class Unresolved(Struct, frozen=True, order=True):
    """A line of source that static analysis could not follow, which may hide an agent or a boundary."""

    file: str
    line: int
    reason: str


class Origin(Struct, frozen=True):
    """Where an agent was defined, with the facts from that source that have no key in a description."""

    file: str
    line: int = 0
    has_contract: bool = True  # False for sources that have no way to state `returns`, `brief` and so on
    instructions_chars: int | None = None  # the length of its own prompt
    claims_read_only: bool = False
    ignored_keys: list[str] = []  # keys that look like restrictions, but that the harness does not apply
    defined_in: str | None = None  # the file of the harness's own definition, which `file` may add to
    claude_code: bool = False  # it comes from a Claude Code definition
    ignored_scopes: list[str] = []  # entries of `tools` such as `Bash(git:*)`, which grant the whole tool
    codex: bool = False  # it comes from a Codex agent file or configuration
    extra_tools: list[str] = []  # tools that it holds on top of the inherited ones
    described_lines: dict[str, int] = {}  # the line in `file` of each description key
    key_lines: dict[str, int] = {}  # the line in `defined_in` of each key, as it is spelt there
    code: Code | None = None  # set if the agent was read from Python source


class Agent(Struct, frozen=True):
    question: str | None = None
    model: str | None = None
    tools: list[str] | None = None
    denied: list[str] = []
    credentials: list[str] = []
    delegates: list[str] = []
    expects: dict[str, int] = {}
    paths: Paths | None = None
    budget: Budget | None = None
    brief: BriefForm | None = None
    returns: dict[str, Any] | None = None  # JSON Schema
    refusals: list[str] = []
    contract_version: int | None = None
    artifact: str | None = None
    acceptance: str | None = None
    owns: list[str] = []
    module: str | None = None  # relative to the folder of `origin.file`
    origin: Origin | None = None
    inherits_tools: bool = False  # it has no list of its own, and holds those of Claude Code's `main`
    guessed_tools: list[str] | None = None  # drafted and not yet confirmed, so never used
    handoffs: list[str] = []  # the agents that it passes the conversation to
    after: list[str] = []  # the agents that code runs just before it
    workload: Workload | None = None
    supervisor: bool = False  # it calls its `delegates` one at a time, and is called again after each
    sees: Sees | None = None  # how much of a shared conversation its prompt holds
    reads_from: list[str] = []  # the agents whose answers reach it through shared state

    @property
    def reads_state(self) -> bool:
        """Whether other agents' answers reach this one through state that they share."""
        return bool(self.sees or self.reads_from)


class Model(Struct, frozen=True):
    """A description's prices and cache rules for one model. Prices are dollars per million tokens."""

    alias: str | None = None  # the public model that this name stands for
    provider: str | None = None
    input_usd_per_mtok: float | None = None
    output_usd_per_mtok: float | None = None
    cache_read_usd_per_mtok: float | None = None
    cache_write_usd_per_mtok: float | None = None
    cache_write_1h_usd_per_mtok: float | None = None
    long_context_tokens: int | None = None  # a prompt above this size is repriced by the two factors
    long_context_input_factor: float | None = None
    long_context_output_factor: float | None = None
    window_tokens: int | None = None
    min_cache_tokens: int | None = None
    cache_step_tokens: int | None = None
    cache_lifetime_s: float | None = None
    keeps_reasoning: bool | None = None


class TraceHints(Struct, frozen=True):
    """A description's `traces` section, for traces that do not mark their agents, runs or eval cases."""

    agent_spans: list[str] = []  # span names, or glob patterns, that are agents
    merge: dict[str, str] = {}  # maps a name or glob pattern in the traces to the agent that it means
    join_by: str | None = None  # the attribute that joins traces into one run
    case_attribute: str | None = None
    route_attribute: str | None = None


class Policy(Struct, frozen=True):
    """What `check` enforces. Shares are fractions: 0.1 is 10%."""

    max_cost_increase: float | None = None
    max_token_increase: float | None = None
    max_time_increase: float | None = None
    max_cost_per_pass_increase: float | None = None
    max_run_cost_usd: float | None = None
    max_agent_cost_usd: dict[str, float] = {}
    no_new_failing_boundary: bool = False
    fail_on_finding: Severity | None = None
    max_score_drop: float | None = None  # in the eval's own points


class Ignore(Struct, frozen=True):
    rule: str
    reason: str
    agent: str | None = None


class System(Struct, frozen=True):
    agents: dict[str, Agent] = {}
    name: str | None = None
    runs_per_month: float | None = None
    tools: dict[str, Tool] = {}
    models: dict[str, Model] = {}
    gates: Thresholds = field(default_factory=Thresholds)
    traces: TraceHints = field(default_factory=TraceHints)
    policy: Policy = field(default_factory=Policy)
    ignore: list[Ignore] = []
    blocked_tools: list[str] = []  # the tools that a harness's settings keep from every agent
    sources: list[str] = []  # the files it came from; empty when there is no description
    warnings: list[str] = []
    unresolved: list[Unresolved] = []
    given_paths: list[str] = []  # the files and folders that the user named
    coding_stack: str | None = None  # the coding agent whose files were read from a folder, if any

    def boundaries(self) -> dict[tuple[str, str], BoundaryKind]:
        """Map each declared `(parent, child)` to its kind of boundary.

        A "stage" is a child that code runs after the parent, as in a pipeline. If a pair is declared twice, a
        call wins over a handoff, and a handoff over a stage.
        """
        found: dict[tuple[str, str], BoundaryKind] = {}
        for name, agent in self.agents.items():
            for child in agent.delegates:
                found.setdefault((name, child), "call")
            for child in agent.handoffs:
                found.setdefault((name, child), "handoff")
        for name, agent in self.agents.items():
            for parent in agent.after:
                found.setdefault((parent, name), "stage")
        return found
