"""The text-free records that are read from one Claude Code file, before files are joined into runs."""

from typing import Literal

from msgspec import Struct, field

from auditor.model import Answer, Brief, ModelCall, Outcome, Stated, ToolCall
from auditor.readers.claude.lines import ClaudeUsage
from auditor.readers.claude.opening import Opening


class ClaudeSpawn(Struct, array_like=True, gc=False):
    """A tool call that starts a child."""

    call_id: str  # the message id of the response that made the tool call
    agent: str | None  # None where only the child's log or an earlier use names it
    brief: Brief | None = None
    background: bool = False
    name: str | None = None  # the name by which a teammate is addressed
    resumes: str | None = None  # the id of the earlier child that this call resumes
    max_turns: int | None = None
    workflow: bool = False


class Report(Struct, array_like=True, gc=False):
    """A tool result, notification or message about a child that reached its parent.

    At least one of `spawn_id`, `agent_id` and `name` identifies the child.
    """

    spawn_id: str | None = None  # the id of the tool call that started the child
    agent_id: str | None = None
    name: str | None = None
    outcome: Outcome | None = None  # None if the report only confirms a launch in the background
    time_s: float | None = None
    answer: Answer | None = None
    seen_by: str | None = None  # the id of the parent's next request
    closing: ModelCall | None = None  # the child's last request
    tool_uses: int | None = None
    workflow_id: str | None = None
    # A notice says that the child stopped, and may repeat a result. A message is sent by the child itself.
    kind: Literal["result", "notice", "message"] = "result"
    member: str | None = None  # a teammate, as name@team


class Turn(Struct, array_like=True, frozen=True, gc=False):
    """The duration and token totals that a stream's `result` line states for one turn of the root thread."""

    key: str  # the same for duplicates of one line
    duration_s: float | None
    input_tokens: int
    output_tokens: int


class SessionTotal(Struct, array_like=True, gc=False):
    """The cost and token totals, by model, that a session's log states for everything up to that line."""

    parts: list[Stated]  # by model
    in_stream: bool
    started: str  # the start time, which stays the same while a total is carried over
    after_call: str | None  # the id of the root's last request before this total
    file: int = 0


class Strand(Struct, array_like=True, gc=False):
    """One file's records of one thread. After merging, the thread's records from all files."""

    sessions: list[str]  # the session's id, then its ids after resumes; empty for a metadata file
    child: bool = False
    agent_id: str | None = None
    spawn_id: str | None = None  # set where the lines name the tool call that started the thread
    line: int = 0
    calls: dict[str, ModelCall] = {}  # by message id, in order
    asked_by: dict[str, str] = {}  # the message id for each tool call's id, in order
    stray_results: dict[str, ToolCall] = {}  # results whose tool calls are in another file
    spawns: dict[str, ClaudeSpawn] = {}  # by tool call id
    reports: list[Report] = []
    failures: list[str] = []  # the keys of requests that failed
    unanswered: list[str] = []  # the keys of logged attempts that got no response
    iterations: dict[str, list[ClaudeUsage]] = {}  # by message id, where a response was several requests
    reused_ids: set[str] = set()  # message ids that more than one request has
    turns: list[Turn] = []
    totals: list[SessionTotal] = []
    command_outputs: list[Report] = []  # the output of slash commands that a person ran
    ending: Outcome | None = None  # set only if the log shows an error, a limit or an interruption
    member: str | None = None  # name@team, if this is a teammate with a session of its own
    typed: bool = False  # a person's slash command started this child
    brief: Brief | None = None
    warmup: bool = False
    hit_limit: bool = False
    offered_tools: list[str] | None = None
    opening: Opening = field(default_factory=Opening)
    workdir: str | None = None
    version: str | None = None
    task: str | None = None
    typed_name: str | None = None  # a slash command before the first request; it may have run as a child
    window_tokens: dict[str, int] = {}  # by model, where the log states it
    # Old logs give a child no id, so its lines are tied together by their uuids.
    follows: str | None = None  # the `parentUuid` of the first line
    uuids: list[str] = []
    # The start time and flags for the next request. They remain set if the file ends before it.
    sent_s: float | None = None
    prompted: bool = False
    compacted: bool = False
    compacted_on_request: bool = False
    # These mostly come from the subagent's metadata file and from the log's path.
    agent_type: str | None = None
    workflow_id: str | None = None
    file: int = 0


class Payload(Struct, array_like=True, gc=False):
    """The records of one session in one file, as they are serialised between reading and assembling."""

    file: str
    strands: list[Strand]
