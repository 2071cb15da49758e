"""The records of what is found in source: agents, groups of agents, and the calls that run them."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from auditor.system.source.python.values import CallResult, Const, Function, Place, Value, known

Kind = Literal["call", "handoff", "stage"]


class ModelSetting(NamedTuple):
    """A model name in the source, with the keyword argument that sets it."""

    keyword: str
    const: Const


class Limit(NamedTuple):
    """A numeric limit on an agent in the source, with the keyword argument that sets it."""

    keyword: str
    const: Const
    turns: int | None  # how many model calls it allows; None if it counts something else


def limit(keyword: str, value: Value | None, *, counts_calls: bool = True) -> Limit | None:
    """Return the `Limit` that the argument `keyword` sets, or `None` unless `value` is a known positive int.

    `counts_calls` says that the limit counts model calls.
    """
    found = known(value)
    if not found or type(found.value) is not int or found.value < 1:
        return None
    return Limit(keyword, found, found.value if counts_calls else None)


class Task(NamedTuple):
    """A CrewAI `Task` that is assigned to an agent: its place in the source and its prompt texts."""

    at: Place
    texts: list[Value]  # its description and its expected output


@dataclass(eq=False)
class AgentSite:
    """A place in the source where an agent is constructed. Several may turn out to be the same agent."""

    framework: str
    at: Place
    name: str | None = None  # the name that the code gives it, which traces will use
    fallbacks: list[str] = field(default_factory=list)  # other names, the best first
    patterns: list[str] = field(default_factory=list)  # globs for its name in traces
    model: ModelSetting | None = None
    limit: Limit | None = None  # set on the agent itself
    run_limits: list[Limit | None] = field(default_factory=list)  # one for each place that runs it
    returns: tuple[str, Place] | None = None  # the name and location of its return type
    instructions: str = ""
    prompt_is_fragment: bool = False  # too little of its instructions is known to give their length
    tools: dict[str, Place] = field(default_factory=dict)
    tools_known: bool = True  # all its tools are known, by the names that its model sees
    is_standalone: bool = False  # it is a direct model call in a helper or a tool, not a framework's agent
    is_supervisor: bool = False  # it calls its workers one at a time, and runs again after each
    sees: Literal["history", "last_answer"] | None = None  # how much of a shared conversation it is given
    reads_from: list["AgentSite"] = field(default_factory=list)  # the agents that write state that it reads
    tool_node_delegates: bool = False  # the node that answers its tool calls runs other agents
    # Its tools that are only a schema class, with no code.
    schema_tools: set[str] = field(default_factory=set)
    is_node: bool = False  # it is the code of a graph's node
    identity: Hashable = None  # if it has no name: equal for sites that construct the same agent
    instance: CallResult | None = None  # the object that the framework's constructor returned
    prompts: list[Value] = field(default_factory=list)  # the values that `instructions` was read from
    tasks: list[Task] = field(default_factory=list)


class Delegation(NamedTuple):
    """A tool, or an entry in a list of subagents, through which one agent calls another."""

    parent: AgentSite
    child: AgentSite
    tool: Value
    body: Function | None  # the project's function that runs the child, unless the framework runs it


@dataclass(frozen=True)
class Component:
    """A group of agents, such as a graph or what a function runs, with those that can run first and last."""

    first: tuple[AgentSite, ...] = ()  # the agents that can run first
    last: tuple[AgentSite, ...] = ()  # the agents that can run last
    members: tuple[AgentSite, ...] = ()  # all its agents
    passes: bool = False  # control can pass through it without any agent running

    @classmethod
    def of(cls, agent: AgentSite) -> "Component":
        return cls((agent,), (agent,), (agent,))

    @classmethod
    def any_of(cls, components: Iterable["Component"]) -> "Component":
        """Summarise a choice among groups of agents, by uniting their first, last and member agents.

        The result can finish without running an agent (`passes`) if any of the groups can.
        """
        given = list(components)
        first, last, members = (
            tuple(dict.fromkeys(agent for component in given for agent in getattr(component, end)))
            for end in ("first", "last", "members")
        )
        return cls(first, last, members, any(component.passes for component in given))

    @classmethod
    def all_of(cls, components: Iterable["Component"]) -> "Component":
        """Summarise groups of agents that run in parallel, by uniting their first, last and member agents.

        The result can finish without running an agent (`passes`) only if all of the groups can.
        """
        given = list(components)
        found = cls.any_of(given)
        return cls(found.first, found.last, found.members, all(component.passes for component in given))


CODE = Component(passes=True)  # plain code, with no agent
UNRESOLVED = Component()  # it may hold an agent, so no boundary is drawn across it


class RunCall(NamedTuple):
    """A call in the source that runs an agent or another component, such as `Runner.run(agent)`."""

    target: Value
    waits: bool  # it blocks until the run ends
    limit: Limit | None = None


class DirectCall(NamedTuple):
    """A call in the source that goes straight to a model, without a framework's agent."""

    framework: str
    call: CallResult
    waits: bool
    model: ModelSetting | None
    prompt: list[Value]
    tools: Value | None = None
    returns: Value | None = None
    is_sure: bool = True  # False where only a variable's name says that it is a model
    counts_anywhere: bool = True  # False where traces show it as an agent only inside a graph's node
