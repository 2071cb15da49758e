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
        """Imitate any side effect of `call` that later code relies on.

        This hook is called for each external call and each new instance.
        """

    def load(self, file: str, resolver: Resolver) -> Value | None:
        """Return the object that the framework would build from one of its `definition_files`."""

    def recognises(self, instance: CallResult) -> bool:
        """Whether the object is an agent of this framework, or something that runs agents."""
        return False

    def component(self, instance: CallResult, wires: Wires) -> Component:
        """Register the agents of an object that `recognises` accepts, and return them as a component.

        This hook is called once, after the object is set up.
        """
        raise NotImplementedError

    def run(self, call: CallResult) -> RunCall | None:
        """Return a `RunCall` if the call runs an agent or a group of agents, and otherwise `None`."""

    def direct_call(self, call: CallResult) -> DirectCall | None:
        """Return a `DirectCall` if the call goes straight to a model, and otherwise `None`."""

    def agent_as_tool(self, tool: Value, holder: AgentSite, wires: Wires) -> bool:
        """If the tool is or leads to another agent, link the tool's `holder` to it and return true."""
        return False

    def tool_followed(self, tool: Function, returned: Value, holder: AgentSite, wires: Wires) -> None:
        """Link any handoff that a tool of the agent `holder` makes.

        This hook is called after the tool's body is evaluated, and `returned` is its result.
        """
