"""The fields that are decoded from an OpenCode session, its messages and their parts."""

from typing import Any

from msgspec import Struct, field

from auditor.readers.fields import Dollars
from auditor.readers.stamps import Timestamp
from auditor.readers.transcripts import Count


class About(Struct, gc=False):
    """An OpenCode session's own metadata."""

    id: str
    parent: str | None = field(default=None, name="parentID")
    agent: Any = None
    directory: Any = None
    version: Any = None


class Cache(Struct, gc=False):
    read: Count = 0
    write: Count = 0


class Tokens(Struct, gc=False):
    input: Count = 0  # excludes cache reads and writes
    output: Count = 0
    reasoning: Count = 0
    cache: Cache = field(default_factory=Cache)
    total: Count | None = None


class Times(Struct, gc=False):
    created: Timestamp = None
    completed: Timestamp = None  # set after a message's tools have ended, and so after its children
    start: Timestamp = None
    end: Timestamp = None


class Fault(Struct, gc=False):
    name: Any = None


class Info(Struct, gc=False):
    """An OpenCode message's metadata."""

    id: str | None = None
    role: str | None = None
    time: Times = field(default_factory=Times)
    model: str | None = field(default=None, name="modelID")
    provider: str | None = field(default=None, name="providerID")
    agent: Any = None
    mode: Any = None
    summary: Any = None  # True on the response that summarises the history
    finish: Any = None
    error: Fault | None = None
    tokens: Tokens | None = None
    cost: Dollars | None = None


class Metadata(Struct, gc=False):
    child: Any = field(default=None, name="sessionId")
    background: Any = None
    exit: Any = None


class State(Struct, gc=False):
    status: Any = None
    input: Any = None
    output: Any = None
    error: Any = None
    metadata: Metadata | None = None
    time: Times = field(default_factory=Times)


class Piece(Struct, gc=False):
    """One part of an OpenCode message: text, a tool call, or the start or end of a step."""

    type: str | None = None
    text: Any = None
    synthetic: Any = None
    auto: Any = None
    command: Any = None
    time: Times = field(default_factory=Times)
    tool: str | None = None
    state: State | None = None
    tokens: Tokens | None = None
    cost: Dollars | None = None


class Message(Struct, gc=False):
    info: Info
    parts: list[Piece] = []
