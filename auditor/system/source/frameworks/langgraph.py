"""LangGraph's graphs: https://docs.langchain.com/oss/python/langgraph/graph-api"""

import ast
from collections.abc import Iterator
from functools import partial
from itertools import pairwise

from auditor.system.source.agents import CODE, UNRESOLVED, AgentSite, Component, RunCall
from auditor.system.source.chart import END, START
from auditor.system.source.framework import Framework, Wires
from auditor.system.source.frameworks import langchain, langgraph_state
from auditor.system.source.frameworks.langgraph_supervisors import mark_supervisors
from auditor.system.source.python.objects import Frame
from auditor.system.source.python.values import (
    HOLE,
    UNKNOWN,
    CallResult,
    Function,
    Map,
    Place,
    Seq,
    Value,
    last_name,
    members,
    options,
    text,
    usual,
)

_GRAPHS = ("StateGraph", "MessageGraph", "Graph")


def _builder(instance: CallResult) -> CallResult | None:
    """Return the builder, such as a `StateGraph`, that `instance` is or comes from, or else `None`."""
    while instance.receiver and (
        instance.name in langchain.SETTERS or instance.name.startswith(("add_", "set_"))
    ):
        instance = instance.receiver
    return instance if instance.package == "langgraph" and instance.name in _GRAPHS else None


class LangGraph(Framework):
    name = langchain.NAME
    packages = {"langgraph": ("graph/state.py", "pregel")}  # noqa: RUF012

    def recognises(self, instance: CallResult) -> bool:
        return instance.package == "langgraph" and _builder(instance) is not None

    def component(self, instance: CallResult, wires: Wires) -> Component:
        if (builder := _builder(instance)) is instance:
            return _Graph(instance, wires).component()
        component = wires.component_of(builder, instance.at)
        for agent in component.members if instance.name == "with_config" else ():
            agent.limit = agent.limit or langchain.recursion_limit(instance, 0)
        if instance.name == "compile" and (name := text(instance.get("name"))):
            wires.also_named(name, component)
        return component

    def run(self, call: CallResult) -> RunCall | None:
        if call.name not in langchain.RUNS | langchain.ASYNC_RUNS:
            return None
        for link in langchain.chained(call.receiver):
            if isinstance(link, CallResult) and self.recognises(link):
                return RunCall(link, call.name in langchain.RUNS, langchain.recursion_limit(call, 1))
        return None

    def tool_followed(self, tool: Function, returned: Value, holder: AgentSite, wires: Wires) -> None:
        for value in options(returned):
            if isinstance(value, CallResult) and value.name == "Command":
                for name in _targets(value):
                    if name != END:
                        wires.link_by_name(holder, name or "", value.at)


class _Graph:
    """Finds a LangGraph graph's agents and boundaries from the calls on its builder, such as `add_edge`."""

    def __init__(self, builder: CallResult, wires: Wires) -> None:
        self._wires, self._chart = wires, wires.chart()
        self._calls = sorted(_calls_on(builder), key=lambda call: call.created_at)
        self._edges: list[tuple[str | None, str | None, Place]] = []
        # The nodes whose own code answers tool calls: each one's name, the agents it runs, and its location.
        self._tool_nodes: list[tuple[str, Component, Place]] = []
        self._tools: list[tuple[str, CallResult]] = []
        self._state_uses: dict[str, langgraph_state.StateUse] = {}  # by node

    def component(self) -> Component:
        for call in self._calls:
            self._read(call)
        chart, wires = self._chart, self._wires
        for source, target, at in [*self._edges, *self._implied_edges()]:
            if {source, target} <= {START, END, *chart.steps}:
                chart.connect(source, target, at)
            else:
                wires.unresolved(at, "an end of this edge")
        for name, component, at in self._tool_nodes:
            wires.link(chart.agents_before(name), component.first, "call", at)
            for agent in chart.agents_before(name):
                agent.tool_node_delegates |= any(not child.is_standalone for child in component.first)
        for name, node in self._tools:
            for agent in chart.agents_before(name):
                wires.later(partial(self._give_node_tools, agent, node))
        mark_supervisors(chart)
        self._mark_state_readers()
        return chart.close()

    def _mark_state_readers(self) -> None:
        chart = self._chart
        agents = {name: chart.steps[name].members for name in self._state_uses}
        is_cleared = any(use.removes_messages for use in self._state_uses.values())
        for name, use in self._state_uses.items():
            if len(agents[name]) == 1 and use.reads:
                earlier = chart.steps_before(name) - {name}
                writers = {
                    agent: self._state_uses[step]
                    for step in agents
                    if step in earlier
                    for agent in chart.steps[step].last
                }
                previous = [] if name in chart.called_steps else chart.agents_before(name)
                langgraph_state.mark_reader(agents[name][0], use, writers, previous, is_cleared=is_cleared)

    def _implied_edges(self) -> list[tuple[str | None, str | None, Place]]:
        """Guess the edges of a node whose target is only known at run time: one to each node with no way in.

        Each edge is (source name, target name, location in the code). The list is empty unless exactly one
        node has an unknown target and the graph has an entry edge.
        """
        unknown_routes = {source: at for source, target, at in self._edges if target is None}
        reached = {target for _, target, _ in self._edges}
        if (
            len(unknown_routes) != 1
            or None in unknown_routes
            or all(source != START for source, _, _ in self._edges)
        ):
            return []
        [(source, at)] = unknown_routes.items()
        return [(source, str(name), at) for name in self._chart.steps if name not in reached]

    def _give_node_tools(self, agent: AgentSite, node: CallResult) -> None:
        """Give the agent the tools of `node`, the `ToolNode` after it, if its own are all unknown."""
        if not agent.tools and not agent.tools_known:
            self._wires.give_tools(agent, node.get("tools", 0), node.at)

    def _read(self, call: CallResult) -> None:
        if call.name == "add_node":
            first, action = call.get("node", 0), call.get("action", 1)
            is_named = action is not None and text(action) is None
            name = self._add(first if is_named else None, action if is_named else first, call.at)
            self._connect([name], _names(call.get("destinations"), keys=True), call.at)
        elif call.name == "add_sequence":
            pairs = (
                node.items if isinstance(node, Seq) else [None, node]
                for node in members(call.get("nodes", 0))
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
        """Add the edges of an `add_conditional_edges(sources, router, path_map)` call located at `at`.

        `None` in `sources` is an unknown name. A router that calls a model or an agent becomes a node of its
        own.
        """
        function = usual(router)
        if isinstance(function, Function) and self._wires.enter(function)[0].calls:
            step = f"{function.name} at {at}"
            self._chart.steps[step] = self._function_node(function.name or "router", function)
            self._connect(sources, [step], at)
            sources = [step]
        self._connect(sources, self._routes(router, path_map), at)

    def _routes(self, router: Value | None, path_map: Value | None) -> list[str | None]:
        """Return the nodes that a conditional edge may lead to, by name, with `None` for an unknown one.

        They are the targets in LangGraph's `path_map` if given, or else what the function `router` may
        return.
        """
        functions = [function for function in options(router) if isinstance(function, Function)]
        returned = [
            name
            for function in functions
            for name in self._next_of(function, self._wires.enter(function)[1], True)
        ]
        if path_map:
            return _names(path_map)
        return ["tools", END] if last_name(router) == "tools_condition" else returned or [None]

    def _next_of(self, function: Function, returned: Value, is_router: bool) -> list[str | None]:
        """Return the names of the nodes that a function may route to, with `None` for an unknown one.

        They come from its result, `returned`, and its return annotation. `is_router` says that it chooses a
        conditional edge, and so may return plain names. Otherwise it is a node, and only a `Command` routes.
        """
        results = [
            result
            for value in options(returned)
            for result in (members(value) if isinstance(value, Seq) else [value])
        ]
        found = [
            name
            for result in results
            if is_router or last_name(result) == "Command"
            for name in _targets(result)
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
        """Add a node that runs `action`, and return its name, or `None` if the name is unknown.

        `given` is the name argument. Without it, the node is named after the action.
        """
        single = usual(action)
        name = text(given) if given else text(self._wires.resolver.attribute(single or UNKNOWN, "name"))
        name = name or (None if given or last_name(single) != "ToolNode" else "tools")
        if not name or not name.strip(f"{HOLE} _-"):
            self._wires.unresolved(at, "the name of this node")
            return None
        component = Component.any_of(self._node(name, option, at) for option in options(action))
        self._chart.steps[name] = Component.any_of([component, self._chart.steps.get(name, UNRESOLVED)])
        self._wires.also_named(name, component)
        return name

    def _node(self, name: str, action: Value, at: Place) -> Component:
        """Register and return the agents that the graph's node `name` runs, and note the state that it uses.

        `action` is what `add_node` was given at `at`: a function, a runnable, a model or a `ToolNode`.
        """
        wires = self._wires
        if not any(map(wires.is_runnable, langchain.chained(action))):
            action = _wrapped(action) or action
        if (
            isinstance(action, CallResult)
            and action.cls
            and isinstance(call := wires.resolver.attribute(action, "__call__"), Function)
        ):
            action = call
        if isinstance(action, Function):
            self._connect([name], self._next_of(action, wires.enter(action)[1], False), action.at)
            prompts = [part for call in wires.direct_calls(wires.enter(action)[0]) for part in call.prompt]
            self._state_uses[name] = langgraph_state.use_of_function(action, prompts, wires.resolver)
            return self._function_node(name, action)
        # A subgraph's agents are marked when their own graph is read.
        is_subgraph = isinstance(action, CallResult) and _builder(action) is not None
        self._state_uses[name] = (
            langgraph_state.StateUse()
            if is_subgraph
            else langgraph_state.use_of_runnable(langchain.chained(action))
        )
        if runnable := next(filter(wires.is_runnable, langchain.chained(action)), None):
            return _as_node(name, wires.component_of(runnable, at))
        if direct_call := langchain.direct_call_of(action, CallResult("", at)):
            found = AgentSite(langchain.NAME, at, fallbacks=[name], is_node=True, identity=(name, at))
            return Component.of(wires.add_direct_caller([direct_call], found))
        if isinstance(action, CallResult) and action.package != "?":
            if "ToolNode" in action.path:
                self._tools.append((name, langchain.unwrapped(action)))
            return CODE
        wires.unresolved(at, "what this node does")
        return UNRESOLVED

    def _function_node(self, name: str, function: Function) -> Component:
        """Register and return the agents that run in the graph's node `name`, whose code is `function`.

        A function that calls a model itself is one agent. One that only answers a model's tool calls gives
        none, and the agents that it runs count as called by the agent before it.
        """
        wires = self._wires
        flow, _ = wires.enter(function)
        if direct_calls := wires.direct_calls(flow):
            names = [name.replace(HOLE, "*"), function.name or name]
            agent = AgentSite(
                langchain.NAME, function.at, fallbacks=names, is_node=True, identity=(name, function.at)
            )
            wires.claim(function, wires.add_direct_caller(direct_calls, agent))
            wires.link([agent], wires.component_of_flow(flow, agent).first, "call", function.at)
            return Component.of(agent)
        component = wires.component_of_flow(flow)
        if any(getattr(node, "attr", "") == "tool_calls" for node in ast.walk(function.node)) and (
            any(getattr(node, "id", "") == "ToolMessage" for node in ast.walk(function.node))
            or "tool" in name
        ):  # the node answers a model's tool calls
            self._tool_nodes.append((name, _as_node(name, component), function.at))
            return CODE
        if all(member.is_standalone for member in component.members):
            return component if component.passes else _as_node(name, component)
        # An agent that is skipped only on an error is still the step between its neighbours.
        return _as_node(name, Component(component.first, component.last, component.members))


def _wrapped(action: Value) -> Value | None:
    """Return the function inside `RunnableLambda(f)` or a library's wrapper, such as a tracer.

    Return `None` if `action` is no such wrapper.
    """
    if not isinstance(action, CallResult) or action.cls or langchain.direct_call_of(action, action):
        return None
    for link in langchain.chained(action):
        instance = langchain.unwrapped(link) if isinstance(link, CallResult) else None
        if instance and "ToolNode" not in instance.path:
            given = instance.get("func", 0) or instance.get("afunc")
            if isinstance(usual(given), Function) or instance.name in ("RunnableLambda", "RunnableCallable"):
                return usual(given) or UNKNOWN
    return None


def _as_node(name: str, component: Component) -> Component:
    """Return the group of agents. If it is one agent, add the node's `name` as a fallback name for it.

    Traces will use the node's name.
    """
    for agent in (
        component.members
        if len({member.name or member.identity for member in component.members}) == 1
        else ()
    ):
        keeps_its_name = agent.is_node or (agent.is_standalone and "tool" in name)
        agent.fallbacks.insert(1 if keeps_its_name else 0, name.replace(HOLE, "*"))
    return component


def _calls_on(builder: CallResult) -> Iterator[CallResult]:
    waiting = list(builder.calls)
    while waiting:
        yield (call := waiting.pop())
        waiting += call.calls if call.name.startswith(("add_", "set_")) else []


def _names(value: Value | None, keys: bool = False) -> list[str | None]:
    """Return the node names in `value`, with `None` for an unknown one.

    Of a dictionary it returns the values, or the keys if `keys` is set.
    """
    found: list[str | None] = []
    for candidate in options(value):
        if isinstance(candidate, Map) and not keys:
            inner = candidate.values_and_rest()
        else:
            inner = members(candidate) if isinstance(candidate, Seq | Map) else [candidate]
        for name in (option for item in inner for option in options(item)):
            found.append({"START": START, "END": END}.get(last_name(name)) or text(name))
    return found


def _targets(result: Value) -> list[str | None]:
    """Return the nodes that a name, a `Send` or a `Command` routes to, with `None` for an unknown one."""
    if isinstance(result, CallResult) and result.name == "Send":
        return _names(result.get("node", 0))
    if isinstance(result, CallResult) and result.name == "Command":
        given = options(result.get("goto"))
        inner = [
            target for value in given for target in (members(value) if isinstance(value, Seq) else [value])
        ]
        return [name for target in inner for name in _targets(target)]
    return _names(result)
