"""What one file says about one thread, without the text."""

from msgspec import Struct, field

from auditor.model import Answer, Brief, ModelCall, Outcome, ToolCall
from auditor.readers.claude.opening import Opening


class Spawn(Struct, array_like=True, gc=False):
    """A tool call that starts a child."""

    call_id: str
    agent: str
    brief: Brief | None = None
    background: bool = False
    name: str | None = None  # what a teammate is addressed as
    resumes: str | None = None  # the id of an earlier child that goes on
    max_turns: int | None = None
    workflow: bool = False


class Report(Struct, array_like=True, gc=False):
    """Word of a child that reached its parent. It names the child in at least one of three ways."""

    spawn_id: str | None = None
    agent_id: str | None = None
    name: str | None = None
    outcome: Outcome | None = None  # None for the receipt of a launch in the background
    time_s: float | None = None
    answer: Answer | None = None
    seen_by: str | None = None  # the id of the parent's next request
    closing: ModelCall | None = None  # the child's last request
    tool_uses: int | None = None
    workflow_id: str | None = None


class Turn(Struct, array_like=True, frozen=True, gc=False):
    """A stream's own account of one turn. Each pair is input and output tokens."""

    key: str
    duration_s: float | None
    root: tuple[int, int]  # this turn, without children
    so_far: dict[str, tuple[int, int, int]]  # by model, with children; the third is the cached input


class Strand(Struct, array_like=True, gc=False):
    sessions: list[str]
    child: bool = False
    agent_id: str | None = None
    spawn_id: str | None = None  # set where the lines name the tool call that started the thread
    line: int = 0
    calls: dict[str, ModelCall] = {}  # by message id, in order
    asked_by: dict[str, str] = {}  # the message id for each tool call's id, in order
    stray_results: dict[str, ToolCall] = {}  # their tool calls are in another file
    spawns: dict[str, Spawn] = {}  # by tool call id
    reports: list[Report] = []
    failures: list[str] = []  # the keys of requests that failed
    turns: list[Turn] = []
    brief: Brief | None = None
    warmup: bool = False
    hit_limit: bool = False
    offered_tools: list[str] | None = None
    opening: Opening = field(default_factory=Opening)
    workdir: str | None = None
    version: str | None = None
    task: str | None = None
    window_tokens: dict[str, int] = {}  # by model, where the log states it
    # Old logs give a child no id, so its lines are tied together by their own ids.
    follows: str | None = None
    uuids: list[str] = []
    # What the next request will be marked with. It is left over where a file ends between two.
    sent_s: float | None = None
    prompted: bool = False
    compacted: bool = False
    compacted_on_request: bool = False
    # From the files round the transcript.
    agent_type: str | None = None
    workflow_id: str | None = None
    file: int = 0


class Payload(Struct, array_like=True, gc=False):
    file: str
    strands: list[Strand]
