"""The fields that are decoded from a Codex log's lines, and the text-free records kept of a thread."""

from typing import Any

from msgspec import Struct

from auditor.model import Answer, Crossing, ModelCall, Outcome, Thread
from auditor.readers.stamps import Timestamp
from auditor.readers.transcripts import Count


class CodexUsage(Struct, frozen=True, gc=False):
    input_tokens: Count | None = None  # includes the two cache counts below
    cached_input_tokens: Count | None = None
    cache_write_input_tokens: Count | None = None
    output_tokens: Count | None = None  # reasoning included
    reasoning_output_tokens: Count | None = None
    total_tokens: Count | None = None


class Info(Struct, gc=False):
    total_token_usage: CodexUsage | None = None
    last_token_usage: CodexUsage | None = None
    model_context_window: Count | None = None


class Item(Struct, gc=False):
    """One action of a Codex tool, such as a command or a file change. An `exec` call may perform several."""

    type: Any = None
    exit_code: Any = None
    changes: Any = None


class Payload(Struct, gc=False):
    """The `payload` object of any line. A field is loosely typed where kinds of line use it differently."""

    type: str | None = None
    id: Any = None
    timestamp: Timestamp = None
    cwd: Any = None
    source: Any = None
    parent_thread_id: str | None = None
    forked_from_id: str | None = None
    agent_role: str | None = None
    agent_path: str | None = None
    model_provider: str | None = None
    model: str | None = None
    turn_id: Any = None
    role: str | None = None
    author: Any = None
    content: Any = None
    summary: Any = None
    name: str | None = None
    call_id: str | None = None
    arguments: Any = None
    input: Any = None
    action: Any = None
    output: Any = None
    new_thread_id: str | None = None
    info: Info | None = None
    item: Item | None = None
    usage: CodexUsage | None = None
    thread_id: Any = None
    response_id: Any = None
    compaction_response_id: Any = None
    service_tier: Any = None
    thread_settings: Any = None
    model_context_window: Count | None = None
    tools: Any = None
    base_instructions: Any = None
    cli_version: Any = None
    subagent_history_start_ordinal: Count | None = None
    error: Any = None


class Line(Struct, gc=False):
    ordinal: Count | None = None
    timestamp: Timestamp = None
    type: str | None = None
    payload: Payload | None = None


class CodexSpawn(Struct, array_like=True, gc=False):
    """A tool call that starts a child, or that sends a child a follow-up message."""

    crossing: Crossing
    asked_by: str | None = None  # the key of the request
    names: list[str] = []  # the child's thread id and its path, as far as they were logged
    follows_up: bool = False  # a message to a child, which starts a new use if the child had answered


class Ending(Struct, array_like=True, gc=False):
    """A report to the parent that the child `name` has ended."""

    name: str
    outcome: Outcome
    time_s: float | None
    answer: Answer | None
    seen_by: str | None = None  # the key of the parent's first request that saw the report


class Rollout(Struct, array_like=True, gc=False):
    """The text-free record of one Codex thread's log."""

    id: str
    file: str
    thread: Thread  # still without its name and its calls
    parent: str | None = None
    forked_from: str | None = None
    role: str | None = None
    path: str | None = None
    purpose: str | None = None  # why the harness started this thread, if no agent did
    start_s: float | None = None
    workdir: str | None = None
    # Keyed by response id, or else by the call's token counts and the running total.
    calls: dict[str, ModelCall] = {}
    echoes: list[str] = []  # the count-based keys of the calls that are stored by response id
    compactions: list[str] = []  # the keys of the calls that wrote a summary of the history
    inherited: list[str] = []  # the keys of the calls that are older than the thread, and so are copies
    spawns: dict[str, CodexSpawn] = {}
    endings: list[Ending] = []
    prompt_print: int | None = None
    version: str | None = None
    task: str | None = None
