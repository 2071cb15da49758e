"""A span without its text, as it is passed from reading to assembly."""

from typing import Literal

from msgspec import Struct

from auditor.model import Answer, Block, Brief, Media, Outcome, PromptPart, ToolCall
from auditor.probes.phrases import Phrases

# An `agent` is declared as one. A `candidate` is one only if it calls a model itself. A `node` of a graph
# may be an agent, but a `step` is a node of an agent's own loop. A `team` holds agents, and `other` spans
# only hold the tree together. A `phase` is a part of the tool call above it. A `cached` request was answered
# from a response cache, so no model served it.
SpanKind = Literal[
    "model", "embedding", "cached", "tool", "agent", "candidate", "node", "step", "team", "phase", "other"
]
# Why a request's counts are in doubt. `doubts.py` has the wording.
CountDoubt = Literal["cache", "surplus", "total", "chunks", "above_prompt"]
Stack = tuple[str, str | None]  # a framework and its version


class SpanUsage(Struct, array_like=True, gc=False):
    input_tokens: int | None = None  # cache reads and writes included
    output_tokens: int | None = None  # reasoning included
    cache_read_tokens: int | None = None
    cache_write_tokens: int = 0
    cache_write_1h_tokens: int = 0
    reasoning_tokens: int = 0
    cache_apart: bool | None = None  # the logged input count excluded the cache; None if unknown
    tier_words: list[str] = []  # the service tier, speed and region that it was served at
    wished_tier_words: list[str] = []  # the requested tier, used if the span does not say what was served
    stated_usd: float | None = None
    marked_free: bool = False
    summed: bool = False  # the counts are a sum over several requests
    side_calls: "list[SideCall]" = []
    writes_apart: bool = False  # the logged input may include the cache reads, but excluded the writes
    cache_guessed: bool = False  # only the size of the cache counts shows that they are outside the input
    total_tokens: int | None = None  # as logged, plus whatever was added to the input and output
    media: Media | None = None
    doubt: CountDoubt | None = None


class SideCall(Struct, array_like=True, gc=False):
    """A request that the provider ran and billed along with another: a compaction, or an advisor."""

    name: str  # the name of the housekeeping thread that it is billed to
    model: str | None  # None if it is the main request's model
    usage: SpanUsage


class Standing(Struct, array_like=True, gc=False):
    """An agent's instructions and tool definitions, reduced to sizes, hashes and tool names."""

    blocks: list[Block]
    tool_names: list[str] | None
    of_framework: bool = False  # most of it is text that the framework gives to every agent
    parts: list[PromptPart] = []
    forbids_answering: bool = False


class Prompt(Struct, array_like=True, gc=False):
    standing: Standing
    opening_chars: int | None = None
    first_message_print: int | None = None
    brief: Brief | None = None  # the user messages since the last reply
    has_history: bool | None = None  # it holds earlier replies of a model; None without messages
    phrases: Phrases | None = None


class Latest(Struct, array_like=True, gc=False):
    """Sizes and hashes of the messages after the model's last reply in a prompt, such as tool results."""

    results: list[tuple[int, int]]  # the length and fingerprint of each tool result
    phrases: Phrases


class Asked(Struct, array_like=True, gc=False):
    """A tool call as the model wrote it."""

    id: str | None
    call: ToolCall
    bare_print: int | None = None  # a hash of its only argument's value, which is all that some spans log


class Reply(Struct, array_like=True, gc=False):
    chars: int | None
    asked: list[Asked]
    answer: Answer | None
    phrases: Phrases = b""  # checksums of its answer, and of any document that it hands to a tool
    rounds: int = 1  # above 1 if the reply holds tool results and the model's responses to them


class SpanRequest(Struct, array_like=True, gc=False):
    model: str | None = None
    provider: str | None = None
    usage: SpanUsage | None = None
    reply: Reply | None = None
    response_id: str | None = None
    owner: str | None = None  # the agent that the span says it belongs to
    prompt: Prompt | None = None  # left out where the request cannot be the first of its thread
    latest: Latest | None = None  # only where no tool's span has a result
    aside: bool = False  # the harness made the request for itself, outside the agent's context


class ToolUse(Struct, array_like=True, gc=False):
    call: ToolCall
    id: str | None = None
    exact_arguments: bool = False  # the arguments were logged as an object, as the model wrote them
    hands_off: bool = False
    delegate: str | None = None  # the agent that its arguments or the description name
    brief: Brief | None = None  # `brief` and `answer` are set only if the arguments name the agent
    answer: Answer | None = None
    phrases: Phrases | None = None  # checksums of its result's phrases
    owner: str | None = None  # the agent that the span says it belongs to


class RecordedCase(Struct, array_like=True, gc=False):
    """The test that `record` was running when a span started."""

    id: str  # unique to this run of the test
    name: str
    outcome: str | None = None


class Notes(Struct, array_like=True, gc=False):
    """Optional facts that only a few spans carry, such as an eval case, an expected route or a span link."""

    join: str | None = None
    case: str | None = None
    route: str | None = None
    lost_agent: str | None = None  # an agent that failed below this span, and exported no span of its own
    turn_limit: int | None = None
    own_input_tokens: int | None = None
    eval_part: Literal["case", "evaluator"] | None = None
    instance: str | None = None  # the id of the span's agent, where the agent has no span of its own
    event_of: str | None = None  # the call that this span is one event of, where each event is a span
    session: str | None = None
    waits: bool = False  # the span is a wait for a person
    task_print: int | None = None
    recorded: RecordedCase | None = None
    turn_of: str | None = None  # the agent whose turn it is, from this span on
    overwritten: bool = False  # it is the caller's span, with the attributes of its last request
    link: tuple[str, str] | None = None  # the trace and span that a span with no parent links to


class Span(Struct, array_like=True, gc=False):
    id: str
    parent: str | None
    kind: SpanKind
    name: str  # of the agent or node if it is one, else of the span
    start_s: float | None
    end_s: float | None
    outcome: Outcome = "ok"
    source: str = ""  # its tracing conventions and tracer, which tell two instrumentations apart
    line: int = 0
    request: SpanRequest | None = None  # on an agent's span, its summed usage and declared prompt
    tool: ToolUse | None = None
    notes: Notes | None = None
    stack: Stack | None = None
    trace: str = ""  # these two are filled in at assembly, from the excerpt
    file: int = 0

    # For ordering and comparing only: the times with no None, so that a missing one sorts first.
    begin: float = 0.0
    finish: float = 0.0

    def __post_init__(self) -> None:
        start_s, end_s = self.start_s or 0.0, self.end_s or 0.0
        self.begin, self.finish = start_s or end_s, end_s if end_s > start_s else start_s

    @property
    def order(self) -> tuple[float, float, str]:
        return self.begin, self.finish, self.id

    @property
    def usage(self) -> SpanUsage | None:
        return self.request.usage if self.request else None

    @property
    def served(self) -> bool:
        """Whether a model served this request. A failed request without usage was not served."""
        return self.outcome in ("ok", "unfinished") or self.usage is not None


class Excerpt(Struct, array_like=True, gc=False):
    """The spans of one trace from one file. A large file may yield several excerpts of a trace."""

    file: str
    trace: str
    spans: list[Span]
    scores: dict[str, float] = {}  # by metric
