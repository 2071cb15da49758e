"""The audit's section on the agents and boundaries that were found in Python source code."""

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
    model_is_default: bool = False  # `model` is only a default, which a setting may override
    limit: Stated | None = None  # such as `max_turns=12`
    return_type: Stated | None = None
    tools: list[Stated] = []
    tools_known: bool = False  # `tools` is complete, and uses the names that the model sees
    instructions_tokens: int | None = None  # counts only the fixed text of the instructions
    in_traces: bool | None = None  # whether the agent appears in the traces; None without traces


class SourceBoundary(Struct, frozen=True):
    parent: str
    child: str
    kind: Literal["call", "handoff", "stage", "fork"]
    at: Evidence | None = None  # None for a boundary that only the traces show
    crossings: int | None = None  # None where there are no traces


class Source(Struct, frozen=True):
    agents: list[SourceAgent] = []
    boundaries: list[SourceBoundary] = []
    unresolved: list[Stated] = []  # the places in the source where an agent or a boundary may be missed
