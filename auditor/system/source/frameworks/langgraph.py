"""LangGraph's graphs: https://docs.langchain.com/oss/python/langgraph/graph-api"""

import ast
from collections.abc import Iterator
from functools import partial
from itertools import pairwise

from auditor.system.source.chart import END, START
from auditor.system.source.found import CODE, UNRESOLVED, Found, Part, Run
from auditor.system.source.framework import Framework, Wires
from auditor.system.source.frameworks import langchain
from auditor.system.source.python.objects import Frame
from auditor.system.source.python.values import (
    HOLE,
    UNKNOWN,
    Function,
    Map,
    Place,
    Seq,
    Thing,
    Value,
    last_name,
    members,
    options,
    text,
    usual,
)

_GRAPHS = ("StateGraph", "MessageGraph", "Graph")


def _builder(made: Thing) -> Thing | None:
    """The graph that it is, or that it was compiled from."""
    while made.receiver and (made.name in langchain.SETTERS or made.name.startswith(("add_", "set_"))):
        made = made.receiver
    return made if made.package == "langgraph" and made.name in _GRAPHS else None


class LangGraph(Framework):
    name = langchain.NAME
    packages = {"langgraph": ("graph/state.py", "pregel")}  # noqa: RUF012

    def makes(self, made: Thing) -> bool:
        return made.package == "langgraph" and _builder(made) is not None

    def part(self, made: Thing, wires: Wires) -> Part:
        if (builder := _builder(made)) is made:
            return _Graph(made, wires).part()
        part = wires.part_of(builder, made.at)
        for agent in part.members if made.name == "with_config" else ():
            agent.limit = agent.limit or langchain.recursion_limit(made, 0, None)
        if made.name == "compile" and (name := text(made.get("name"))):
            wires.also_named(name, part)
        return part

    def run(self, call: Thing) -> Run | None:
        if call.name not in langchain.RUNS | langchain.ASYNC_RUNS:
            return None
        for link in langchain.chained(call.receiver):
            if isinstance(link, Thing) and self.makes(link):
                return Run(link, call.name in langchain.RUNS, langchain.recursion_limit(call, 1, None))
        return None

    def tool_followed(self, tool: Function, returned: Value, holder: Found, wires: Wires) -> None:
        for value in options(returned):
            if isinstance(value, Thing) and value.name == "Command":
                for name in _targets(value):
                    if name != END:
                        wires.link_by_name(holder, name or "", value.at)


class _Graph:
    def __init__(self, builder: Thing, wires: Wires) -> None:
        self._wires, self._chart = wires, wires.chart()
        self._calls = sorted(_calls_on(builder), key=lambda call: call.born)
        self._edges: list[tuple[str | None, str | None, Place]] = []
        self._tool_nodes: list[tuple[str, Part, Place]] = []  # with what their code runs
        self._tools: list[tuple[str, Thing]] = []

    def part(self) -> Part:
        for call in self._calls:
            self._read(call)
        chart, wires = self._chart, self._wires
        for source, target, at in [*self._edges, *self._implied_edges()]:
            if {source, target} <= {START, END, *chart.steps}:
                chart.connect(source, target, at)
            else:
                wires.unresolved(at, "an end of this edge")
        for name, part, at in self._tool_nodes:
            wires.link(chart.agents_before(name), part.first, "call", at)
        for name, node in self._tools:
            for agent in chart.agents_before(name):
                wires.later(partial(self._lend, agent, node))
        return chart.close()

    def _implied_edges(self) -> list[tuple[str | None, str | None, Place]]:
        """A graph's only route to a name that is not known leads to the nodes that nothing else does."""
        blind = {source: at for source, target, at in self._edges if target is None}
        reached = {target for _, target, _ in self._edges}
        if len(blind) != 1 or None in blind or all(source != START for source, _, _ in self._edges):
            return []
        [(source, at)] = blind.items()
        return [(source, str(name), at) for name in self._chart.steps if name not in reached]

    def _lend(self, agent: Found, node: Thing) -> None:
        """Where the tools that its model is shown were not seen."""
        if not agent.tools and not agent.tools_known:
            self._wires.give_tools(agent, node.get("tools", 0), node.at)

    def _read(self, call: Thing) -> None:
        if call.name == "add_node":
            first, action = call.get("node", 0), call.get("action", 1)
            is_named = action is not None and text(action) is None
            name = self._add(first if is_named else None, action if is_named else first, call.at)
            self._connect([name], _names(call.get("destinations"), keys=True), call.at)
        elif call.name == "add_sequence":
            pairs = (
                each.items if isinstance(each, Seq) else [None, each]
                for each in members(call.get("nodes", 0))
            )
            names = [self._add(pair[0], pair[-1], call.at) for pair in pairs if pair]
            self._edges += [(source, target, call.at) for source, target in pairwise(names)]
        elif call.name == "add_edge":
            self._connect(_names(call.get("start_key", 0)), _names(call.get("end_key", 1)), call.at)
        elif call.name == "set_entry_point":
            self._connect([START], _names(call.get("key", 0)), call.at)
        elif call.name == "set_finish_point":
            self._connect(_names(call.get("key", 0)), [END], call.at)
        elif call.name == "add_conditional_edges":
            self._branch(_names(call.get("source", 0)), call.get("path", 1), call.get("path_map", 2), call.at)
        elif call.name == "set_conditional_entry_point":
            self._branch([START], call.get("path", 0), call.get("path_map", 1), call.at)

    def _connect(self, sources: list[str | None], targets: list[str | None], at: Place) -> None:
        self._edges += [(source, target, at) for source in sources for target in targets]

    def _branch(
        self, sources: list[str | None], router: Value | None, path_map: Value | None, at: Place
    ) -> None:
        """A router that asks a model is a step of its own."""
        function = usual(router)
        if isinstance(function, Function) and self._wires.enter(function)[0].calls:
            step = f"{function.name} at {at}"
            self._chart.steps[step] = self._runs(function.name or "router", function)
            self._connect(sources, [step], at)
            sources = [step]
        self._connect(sources, self._routes(router, path_map), at)

    def _routes(self, router: Value | None, path_map: Value | None) -> list[str | None]:
        functions = [each for each in options(router) if isinstance(each, Function)]
        returned = [
            name for each in functions for name in self._next_of(each, self._wires.enter(each)[1], True)
        ]
        if path_map:
            return _names(path_map)
        return ["tools", END] if last_name(router) == "tools_condition" else returned or [None]

    def _next_of(self, function: Function, returned: Value, is_router: bool) -> list[str | None]:
        """Where it sends the run, by its results and by its annotation."""
        results = [
            each
            for value in options(returned)
            for each in (members(value) if isinstance(value, Seq) else [value])
        ]
        found = [
            name for each in results if is_router or last_name(each) == "Command" for name in _targets(each)
        ]
        resolver, annotation = self._wires.resolver, getattr(function.node, "returns", None)
        promised: list[str | None] = []
        if annotation and (is_router or "Command" in ast.dump(annotation)):
            if isinstance(annotation, ast.Subscript) and "Command" in ast.dump(annotation.value):
                annotation = annotation.slice
            with resolver.within(Frame(function.scope)):
                value = resolver.evaluate(annotation)
            promised = [name for name in _names(value) if name]
        return (
            [name for name in found if name] + promised if promised and None in found else found or promised
        )

    def _add(self, given: Value | None, action: Value | None, at: Place) -> str | None:
        single = usual(action)
        name = text(given) if given else text(self._wires.resolver.attribute(single or UNKNOWN, "name"))
        name = name or (None if given or last_name(single) != "ToolNode" else "tools")
        if not name or not name.strip(f"{HOLE} _-"):
            self._wires.unresolved(at, "the name of this node")
            return None
        part = Part.any_of(self._node(name, each, at) for each in options(action))
        self._chart.steps[name] = Part.any_of([part, self._chart.steps.get(name, UNRESOLVED)])
        self._wires.also_named(name, part)
        return name

    def _node(self, name: str, action: Value, at: Place) -> Part:
        wires = self._wires
        if not any(map(wires.is_runnable, langchain.chained(action))):
            action = _wrapped(action) or action
        if (
            isinstance(action, Thing)
            and action.cls
            and isinstance(call := wires.resolver.attribute(action, "__call__"), Function)
        ):
            action = call
        if isinstance(action, Function):
            self._connect([name], self._next_of(action, wires.enter(action)[1], False), action.at)
            return self._runs(name, action)
        if runnable := next(filter(wires.is_runnable, langchain.chained(action)), None):
            return _as_node(name, wires.part_of(runnable, at))
        if prompting := langchain.prompting_of(action, Thing("", at)):
            found = Found(langchain.NAME, at, fallbacks=[name], is_node=True, identity=(name, at))
            return Part.of(wires.prompted([prompting], found))
        if isinstance(action, Thing) and action.package != "?":
            if "ToolNode" in action.path:
                self._tools.append((name, langchain.unwrapped(action)))
            return CODE
        wires.unresolved(at, "what this node does")
        return UNRESOLVED

    def _runs(self, name: str, function: Function) -> Part:
        wires = self._wires
        flow, _ = wires.enter(function)
        if promptings := wires.promptings(flow):
            names = [name.replace(HOLE, "*"), function.name or name]
            agent = Found(
                langchain.NAME, function.at, fallbacks=names, is_node=True, identity=(name, function.at)
            )
            wires.claim(function, wires.prompted(promptings, agent))
            wires.link([agent], wires.part_of_flow(flow, agent).first, "call", function.at)
            return Part.of(agent)
        part = wires.part_of_flow(flow)
        if any(getattr(node, "attr", "") == "tool_calls" for node in ast.walk(function.node)) and (
            any(getattr(node, "id", "") == "ToolMessage" for node in ast.walk(function.node))
            or "tool" in name
        ):  # it answers a model's tool calls
            self._tool_nodes.append((name, _as_node(name, part), function.at))
            return CODE
        if all(each.is_lone for each in part.members):
            return part if part.passes else _as_node(name, part)
        # An agent that is skipped only when something is amiss is still the step between its neighbours.
        return _as_node(name, Part(part.first, part.last, part.members))


def _wrapped(action: Value) -> Value | None:
    """The function inside `RunnableLambda(f)`, or inside a library's wrapper, such as one that traces it."""
    if not isinstance(action, Thing) or action.cls or langchain.prompting_of(action, action):
        return None
    for link in langchain.chained(action):
        made = langchain.unwrapped(link) if isinstance(link, Thing) else None
        if made and "ToolNode" not in made.path:
            given = made.get("func", 0) or made.get("afunc")
            if isinstance(usual(given), Function) or made.name in ("RunnableLambda", "RunnableCallable"):
                return usual(given) or UNKNOWN
    return None


def _as_node(name: str, part: Part) -> Part:
    """Traces know an agent by the node that wraps it."""
    for agent in part.members if len({each.name or each.identity for each in part.members}) == 1 else ():
        keeps_its_name = agent.is_node or (agent.is_lone and "tool" in name)
        agent.fallbacks.insert(1 if keeps_its_name else 0, name.replace(HOLE, "*"))
    return part


def _calls_on(builder: Thing) -> Iterator[Thing]:
    waiting = list(builder.calls)
    while waiting:
        yield (call := waiting.pop())
        waiting += call.calls if call.name.startswith(("add_", "set_")) else []


def _names(value: Value | None, keys: bool = False) -> list[str | None]:
    """The nodes that it names. None is one that is not known."""
    found: list[str | None] = []
    for each in options(value):
        if isinstance(each, Map) and not keys:
            inner = [*each.items.values(), *[UNKNOWN] * each.open]
        else:
            inner = members(each) if isinstance(each, Seq | Map) else [each]
        for name in (option for item in inner for option in options(item)):
            found.append({"START": START, "END": END}.get(last_name(name)) or text(name))
    return found


def _targets(result: Value) -> list[str | None]:
    if isinstance(result, Thing) and result.name == "Send":
        return _names(result.get("node", 0))
    if isinstance(result, Thing) and result.name == "Command":
        given = options(result.get("goto"))
        inner = [each for value in given for each in (members(value) if isinstance(value, Seq) else [value])]
        return [name for each in inner for name in _targets(each)]
    return _names(result)
