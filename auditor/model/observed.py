"""The facts that probes extract from a trace's text. `None` always means that the trace did not show it."""

from typing import Literal

from msgspec import Struct

# `interrupted` is a person stopping or refusing the work, `limit` a turn, token or time limit,
# and `unfinished` a log that ends before the result.
Outcome = Literal["ok", "error", "limit", "interrupted", "unfinished"]

# `delegate` starts a crossing of any kind. `control` only manages a crossing: it polls or closes a child, or
# hands in the agent's own final answer. Everything else is `work`.
ToolRole = Literal["work", "delegate", "control"]

# One line of instructions or one tool definition: its fingerprint, and its length in characters.
Block = tuple[int, int]

# The JSON type found at each place in a value. The root is "", a key adds ".key" and an item ".[]".
Shape = list[tuple[str, str]]


class PromptPart(Struct, array_like=True, gc=False, frozen=True):
    """A section of a thread's first prompt that can be changed on its own, such as one tool definition."""

    kind: Literal["instructions", "tool", "memory", "listing"]  # a listing names skills or agents
    name: str  # the tool, the memory file or what is listed; "" for instructions
    chars: int


class ToolCall(Struct, array_like=True, gc=False):
    """One call of a tool. Its arguments and result are kept only as lengths and hashes."""

    name: str
    role: ToolRole = "work"
    outcome: Outcome = "unfinished"
    start_s: float | None = None
    end_s: float | None = None
    arguments_chars: int | None = None
    arguments_print: int | None = None  # a hash of the arguments
    result_chars: int | None = None
    result_print: int | None = None  # a hash of the result
    path: str | None = None  # the file that it read or wrote
    file: int = 0  # index into Run.files
    line: int = 0  # 0 where the format has no lines
    edits: bool = False  # it changes an existing file
    refused_unread: bool = False  # the harness turned it down because the file had not been read
    declined: bool = False  # it asked for an approval, and the answer was no
    schema_fault: str | None = None  # how its arguments break the declared schema; "" if they fit
    runs_checks: tuple[str, ...] = ()  # the declared acceptance checks that it runs
    # A known file-writing command that the call runs. It is only looked for if an agent must not write.
    writer: str | None = None
    partial: bool = False  # it reads only a portion of the file
    only_looks: bool = False  # a shell command that changes nothing


class Brief(Struct, array_like=True, gc=False):
    """The task that a parent gave to a child."""

    chars: int
    fingerprint: int
    pasted_replies: int = 0  # how many model replies it quotes from a conversation


class Answer(Struct, array_like=True, gc=False):
    """The result that a child returned."""

    chars: int
    fingerprint: int
    status: str | None = None  # from a fixed list of words, or one that the description names
    reason: str | None = None  # only a code that a declared return schema lists
    shape: Shape | None = None  # only if it is JSON
    # Maps an agent to how this answer breaks that agent's `returns` schema; "" if the answer fits.
    schema_faults: dict[str, str] | None = None
