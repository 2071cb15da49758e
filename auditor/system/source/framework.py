"""What a framework's file has to say."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import ClassVar, Protocol

from auditor.system.source.chart import Chart
from auditor.system.source.found import Found, Kind, Part, Prompting, Run
from auditor.system.source.python.flow import Flow
from auditor.system.source.python.resolver import Resolver
from auditor.system.source.python.values import Function, Place, Thing, Value


class Wires(Protocol):
    """What a framework may ask for. `wiring.Wiring` has the details."""

    resolver: Resolver

    def agent(
        self, framework: str, made: Thing, name: Value | None, *prompts: Value | None
    ) -> Found | None: ...

    def prompted(self, promptings: list[Prompting], found: Found) -> Found: ...

    def give_tools(self, agent: Found, tools: Value | None, at: Place) -> None: ...

    def part_of(self, value: Value | None, at: Place, what: str = "") -> Part: ...

    def is_runnable(self, value: Value) -> bool: ...

    def enter(self, function: Function) -> tuple[Flow, Value]: ...

    def part_of_flow(self, flow: Flow, own: Found | None = None) -> Part: ...

    def promptings(self, flow: Flow) -> list[Prompting]: ...

    def follow_later(self, agent: Found, functions: Iterable[Value], kind: Kind = "call") -> None: ...

    def later(self, work: Callable[[], object]) -> None: ...

    def claim(self, function: Function, agent: Found) -> None: ...

    def link(self, parents: Iterable[Found], children: Iterable[Found], kind: Kind, at: Place) -> None: ...

    def link_by_name(self, parent: Found, name: str, at: Place) -> None: ...

    def also_named(self, name: str, part: Part) -> None: ...

    def chart(self) -> Chart: ...

    def unresolved(self, at: Place, what: str) -> None: ...


class Framework:
    name: ClassVar[str]
    packages: ClassVar[Mapping[str, Sequence[str]]] = {}  # each with files by which a copy of it is known
    definition_files: ClassVar[tuple[str, ...]] = ()  # that it loads with no Python at all

    def notice(self, call: Thing, resolver: Resolver) -> None:
        """Called while the code is followed, for what the framework does that later code relies on."""

    def load(self, file: str, resolver: Resolver) -> Value | None:
        """What it makes of one of its `definition_files`."""

    def makes(self, made: Thing) -> bool:
        """Whether it is an agent of this framework, or something that runs agents."""
        return False

    def part(self, made: Thing, wires: Wires) -> Part:
        """Of something that it `makes`. Asked once, after the code that sets it up has been followed."""
        raise NotImplementedError

    def run(self, call: Thing) -> Run | None:
        """What the call runs, if it runs anything."""

    def prompting(self, call: Thing) -> Prompting | None:
        """Where the call goes straight to a model."""

    def agent_as_tool(self, tool: Value, holder: Found, wires: Wires) -> bool:
        """Wires a tool that is another agent, or a way to one, and says whether it was."""
        return False

    def tool_followed(self, tool: Function, returned: Value, holder: Found, wires: Wires) -> None:
        """For a tool that passes control on."""
