"""What was read from Python source."""

from typing import Literal

from msgspec import Struct

from reports.audit.findings import Evidence


class Stated(Struct, frozen=True):
    """A value read from source code, with its location."""

    value: str
    at: Evidence


class SourceAgent(Struct, frozen=True):
    name: str
    framework: str
    at: Evidence
    model: Stated | None = None
    model_is_default: bool = False  # a setting may override it
    limit: Stated | None = None  # as `max_turns=12`
    return_type: Stated | None = None
    tools: list[Stated] = []
    tools_known: bool = False  # `tools` has all of them, by the names that its model sees
    instructions_tokens: int | None = None  # of its fixed text
    in_traces: bool | None = None  # None where there are none


class SourceBoundary(Struct, frozen=True):
    parent: str
    child: str
    kind: Literal["call", "handoff", "stage", "fork"]
    at: Evidence | None = None  # None for one that only the traces show
    crossings: int | None = None  # None where there are no traces


class Source(Struct, frozen=True):
    agents: list[SourceAgent] = []
    boundaries: list[SourceBoundary] = []
    unresolved: list[Stated] = []  # the places in the source where an agent or a boundary may be missed
