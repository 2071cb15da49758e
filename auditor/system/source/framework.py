"""The interface between the support for one agent framework and the rest of the source reader."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import ClassVar, Protocol

from auditor.system.source.agents import AgentSite, Component, DirectCall, Kind, RunCall
from auditor.system.source.chart import Chart
from auditor.system.source.python.flow import Flow
from auditor.system.source.python.resolver import Resolver
from auditor.system.source.python.values import CallResult, Function, Place, Value


class Wires(Protocol):
    """The interface through which a `Framework` registers agents and the boundaries between them.

    `wiring.Wiring` implements and documents the methods.
    """

    resolver: Resolver

    def agent(
        self, framework: str, instance: CallResult, name: Value | None, *prompts: Value | None
    ) -> AgentSite | None: ...

    def add_direct_caller(self, direct_calls: list[DirectCall], site: AgentSite) -> AgentSite: ...

    def give_tools(self, agent: AgentSite, tools: Value | None, at: Place) -> None: ...

    def component_of(self, value: Value | None, at: Place, what: str = "") -> Component: ...

    def is_runnable(self, value: Value) -> bool: ...

    def enter(self, function: Function) -> tuple[Flow, Value]: ...

    def component_of_flow(self, flow: Flow, own: AgentSite | None = None) -> Component: ...

    def direct_calls(self, flow: Flow) -> list[DirectCall]: ...

    def follow_later(self, agent: AgentSite, functions: Iterable[Value], kind: Kind = "call") -> None: ...

    def later(self, work: Callable[[], object]) -> None: ...

    def claim(self, function: Function, agent: AgentSite) -> None: ...

    def link(
        self, parents: Iterable[AgentSite], children: Iterable[AgentSite], kind: Kind, at: Place
    ) -> None: ...

    def delegate(self, parent: AgentSite, children: Iterable[AgentSite], tool: Value, at: Place) -> None: ...

    def link_by_name(self, parent: AgentSite, name: str, at: Place) -> None: ...

    def also_named(self, name: str, component: Component) -> None: ...

    def chart(self) -> Chart: ...

    def unresolved(self, at: Place, what: str) -> None: ...


class Framework:
    """The base class for a framework: its hooks say what that framework's calls mean."""

    name: ClassVar[str]
    # Maps each package to files that identify a vendored copy.
    packages: ClassVar[Mapping[str, Sequence[str]]] = {}
    definition_files: ClassVar[tuple[str, ...]] = ()  # names of files that define agents without any Python

    def notice(self, call: CallResult, resolver: Resolver) -> None:
        """Update `call` in place to model a side effect in the framework, such as loading a config file.

        Static analysis calls this hook for each library call and each new instance of a project's class.
        """

    def load(self, file: str, resolver: Resolver) -> Value | None:
        """Model the object that the framework would build from a config file named in `definition_files`.

        Return `None` if the framework has no such files, or cannot use this one.
        """

    def recognises(self, instance: CallResult) -> bool:
        """Whether a call in the source constructs an agent of this framework, or a group such as a graph."""
        return False

    def component(self, instance: CallResult, wires: Wires) -> Component:
        """Register with `wires` the agents and boundaries of an object that `recognises` accepts.

        Return its agents, with those that can run first and last. This hook is called once for each object,
        after the code that configures it has been analysed.
        """
        raise NotImplementedError

    def run(self, call: CallResult) -> RunCall | None:
        """Return a `RunCall` if the call runs an agent or a group of agents, and otherwise `None`."""

    def direct_call(self, call: CallResult) -> DirectCall | None:
        """Return a `DirectCall` if the call goes straight to a model, and otherwise `None`."""

    def agent_as_tool(self, tool: Value, holder: AgentSite, wires: Wires) -> bool:
        """If the agent `holder`'s tool wraps or hands off to another agent, record that boundary.

        Return whether it does, in which case it is not listed as an ordinary tool.
        """
        return False

    def tool_followed(self, tool: Function, returned: Value, holder: AgentSite, wires: Wires) -> None:
        """Record with `wires` any handoff that the code of one of the agent `holder`'s tools makes.

        This hook is called after static analysis of the tool's body, and `returned` is what the tool may
        return.
        """
