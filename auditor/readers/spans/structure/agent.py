"""The `TracedAgent`: one agent's work in a trace, before it becomes a thread."""

from dataclasses import dataclass, field

from auditor.model import Kind, ModelCall, Outcome, ToolCall
from auditor.readers.spans.span import Prompt, Span
from auditor.readers.stamps import FAR_S, PROMPTLY_S, ZONE_STEP_S


@dataclass(slots=True, eq=False)
class TracedAgent:
    name: str
    span: Span
    host: "TracedAgent | None" = None  # the agent that it runs inside
    tool: Span | None = None  # the host's tool that it runs inside
    team: int | None = None  # the index of the outermost wrapper span between it and its host
    unmarked: bool = False  # no span stands for it: its calls were found outside every agent
    missing_parent: str | None = None  # the parent id of its topmost ancestor, if that parent is absent
    aside: bool = False  # calls that a tool or a hook makes for itself, outside its agent's context
    requests: list[Span] = field(default_factory=list)
    tools: list[Span] = field(default_factory=list)
    inner_tools: list[Span] = field(default_factory=list)  # run by another tool
    failures: list[Span] = field(default_factory=list)

    # Set by `turns.fill_calls`.
    calls: list[ModelCall] = field(default_factory=list)
    loose_tools: list[ToolCall] = field(default_factory=list)
    # Maps the `id()` of each tool span to the model call that asked for it, if any, and to its tool call.
    askers: dict[int, tuple[ModelCall | None, ToolCall]] = field(default_factory=dict)
    # Maps the `id()` of each model call to the tool calls that it asked for and that have no span.
    unexecuted: dict[int, list[ToolCall]] = field(default_factory=dict)
    worked_until_s: float = 0.0  # when its last work ended; its span may stay open long after
    outcome: Outcome = "ok"

    # Set by `boundaries.link`.
    parent: "TracedAgent | None" = None
    kind: Kind = "call"
    asked: tuple[ModelCall | None, ToolCall] | None = None
    followed: bool = False  # a sibling began after it had finished
    merged_into: "TracedAgent | None" = None

    @property
    def prompt(self) -> Prompt | None:
        request = self.requests[0].request if self.requests else None
        return request.prompt if request else None

    @property
    def clock_is_off(self) -> bool:
        """Whether the agent's clock seems wrong.

        It does if the agent starts long before its caller, or after it by about a time zone's offset.
        """
        around = self.tool or (self.host.span if self.host and not self.host.unmarked else None)
        if around is None or not around.start_s or not self.span.start_s:
            return False
        late_s = self.span.begin - around.begin
        by_a_zone = self.span.begin > around.finish + FAR_S and late_s % ZONE_STEP_S < PROMPTLY_S
        return late_s < -FAR_S or (by_a_zone and around.end_s is not None)

    @property
    def current(self) -> "TracedAgent":
        """The agent that holds this agent's calls: the earlier one whose thread it continues, or itself."""
        return self.merged_into or self
