"""Agents as they are found, and the parts of a system that are made of them."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from auditor.system.source.python.values import Const, Place, Thing, Value, known

Kind = Literal["call", "handoff", "stage"]


class Given(NamedTuple):
    keyword: str
    const: Const


class Limit(NamedTuple):
    keyword: str
    const: Const
    turns: int | None  # the model calls that it allows, where it counts those


def limit(keyword: str, value: Value | None, steps_per_turn: int | None = 1) -> Limit | None:
    found = known(value)
    if not found or type(found.value) is not int or found.value < 1:
        return None
    return Limit(keyword, found, -(-found.value // steps_per_turn) if steps_per_turn else None)


@dataclass(eq=False)
class Found:
    """One making of an agent. Several may turn out to be the same agent."""

    framework: str
    at: Place
    name: str | None = None  # the one that the code gives it, which traces will use
    fallbacks: list[str] = field(default_factory=list)  # other names, the best first
    patterns: list[str] = field(default_factory=list)  # globs for its name in traces
    model: Given | None = None
    limit: Limit | None = None  # its own
    run_limits: list[Limit | None] = field(default_factory=list)  # one for each place that runs it
    returns: tuple[str, Place] | None = None
    instructions: str = ""
    is_scrap: bool = False  # too little of its instructions is known to give their length
    tools: dict[str, Place] = field(default_factory=dict)
    tools_known: bool = True  # all of them, and by the names that its model sees
    is_lone: bool = False  # it is a model call in a helper or a tool, and nothing that a framework runs
    is_node: bool = False  # it is the code of a graph's node
    identity: Hashable = None  # where it has no name: equal for makings of the same agent


@dataclass(frozen=True)
class Part:
    """An agent, a graph, a crew or a function, as seen from outside."""

    first: tuple[Found, ...] = ()
    last: tuple[Found, ...] = ()
    members: tuple[Found, ...] = ()
    passes: bool = False  # it can be crossed with no agent running

    @classmethod
    def of(cls, agent: Found) -> "Part":
        return cls((agent,), (agent,), (agent,))

    @classmethod
    def any_of(cls, parts: Iterable["Part"]) -> "Part":
        """Side by side, or one or the other."""
        given = list(parts)
        first, last, members = (
            tuple(dict.fromkeys(agent for part in given for agent in getattr(part, end)))
            for end in ("first", "last", "members")
        )
        return cls(first, last, members, any(part.passes for part in given))

    @classmethod
    def all_of(cls, parts: Iterable["Part"]) -> "Part":
        given = list(parts)
        found = cls.any_of(given)
        return cls(found.first, found.last, found.members, all(part.passes for part in given))


CODE = Part(passes=True)
UNRESOLVED = Part()  # it may hold an agent, so no boundary is drawn across it


class Run(NamedTuple):
    """A call that runs something."""

    target: Value
    waits: bool
    limit: Limit | None = None


class Prompting(NamedTuple):
    """A call straight to a model."""

    framework: str
    call: Thing
    waits: bool
    model: Given | None
    prompt: list[Value]
    tools: Value | None = None
    returns: Value | None = None
    is_sure: bool = True  # False where only a variable's name says that it is a model
    counts_anywhere: bool = True  # False where traces show it as an agent only inside a node
