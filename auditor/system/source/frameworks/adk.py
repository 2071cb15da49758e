"""Google's Agent Development Kit: https://google.github.io/adk-docs/"""

import ast
from collections.abc import Hashable
from functools import partial
from itertools import pairwise

from auditor.system.source.agents import CODE, UNRESOLVED, AgentSite, Component, RunCall, limit
from auditor.system.source.chart import START, Chart
from auditor.system.source.framework import Framework, Wires
from auditor.system.source.python.datafiles import parse_data
from auditor.system.source.python.objects import Frame
from auditor.system.source.python.resolver import Resolver
from auditor.system.source.python.values import (
    UNKNOWN,
    CallResult,
    Function,
    Map,
    Place,
    Seq,
    Value,
    elements,
    last_name,
    members,
    options,
    text,
)
from auditor.system.source.settings import model_of, type_of

_AGENTS = ("Agent", "LlmAgent", "ManagedAgent")
_CONTAINERS = ("SequentialAgent", "ParallelAgent", "LoopAgent")
_OTHERS = ("BaseAgent", "Workflow", "LangGraphAgent", "RemoteA2aAgent")
_BODIES = ("_run_async_impl", "_run_impl", "run_node_impl")
_CALLBACKS = [
    f"{when}_{what}_callback" for when in ("before", "after") for what in ("agent", "model", "tool")
]


class Adk(Framework):
    name = "google-adk"
    packages = {"google.adk": ("runners.py", "agents/llm_agent.py")}  # noqa: RUF012
    definition_files = ("root_agent.yaml",)

    def notice(self, call: CallResult, resolver: Resolver) -> None:
        if call.name == "clone" and (original := call.receiver) and self.recognises(original):
            update = call.get("update", 0)
            changed = (
                {str(key): value for key, value in update.items.items()} if isinstance(update, Map) else {}
            )
            call.path, call.kwargs = original.path, original.kwargs | original.attributes | changed
        elif call.path.startswith("google.adk.") and call.name == "from_config":
            loaded = _from_file(text(call.get("config_path", 0)) or "", call.at.file, resolver, set())
            if isinstance(loaded, CallResult):
                call.path, call.kwargs, call.at = loaded.path, loaded.kwargs, loaded.at

    def load(self, file: str, resolver: Resolver) -> Value | None:
        return _from_file(file, file, resolver, set())

    def recognises(self, instance: CallResult) -> bool:
        return instance.path.startswith("google.adk.") and instance.name in (*_AGENTS, *_CONTAINERS, *_OTHERS)

    def component(self, instance: CallResult, wires: Wires) -> Component:
        if instance.name in _AGENTS:
            return self._agent(instance, wires)
        if (body := _body(instance, wires)) and not _keeps_its_order(instance, body):
            return wires.component_of_flow(wires.enter(body)[0])
        if instance.name == "Workflow":
            return _Workflow(instance, wires).component()
        if instance.name == "LangGraphAgent":
            return wires.component_of(instance.get("graph"), instance.at, "the graph that this runs")
        if instance.name == "RemoteA2aAgent":
            wires.unresolved(instance.at, "what this remote agent does")
            return UNRESOLVED
        given = elements(instance.get("sub_agents"))
        components = [
            wires.component_of(child, instance.at, "a sub-agent of this") for child in given.items_and_rest()
        ]
        if instance.name == "ParallelAgent":
            return Component.all_of(components)
        whole = wires.chart().chain(components, instance.at, loops=instance.name == "LoopAgent")
        for agent in whole.members:
            agent.limit = agent.limit or limit(
                "max_iterations", instance.get("max_iterations"), counts_calls=False
            )
        return whole

    def _agent(self, instance: CallResult, wires: Wires) -> Component:
        prompts = map(instance.get, ("global_instruction", "static_instruction", "instruction"))
        if not (agent := wires.agent(self.name, instance, instance.get("name"), *prompts)):
            return UNRESOLVED
        agent.model = model_of("model", instance.get("model"))
        agent.returns = type_of(instance.get("output_schema"), instance.at)
        # A managed agent runs on Google's servers, with tools and a model that the source does not show.
        agent.tools_known &= not instance.get("code_executor") and instance.name != "ManagedAgent"
        # The code of a custom agent class may bring tools of its own.
        agent.tools_known &= bool(instance.get("tools")) or not _body(instance, wires)
        wires.give_tools(agent, instance.get("tools"), instance.at)
        wires.later(partial(_sub_agents, agent, instance, wires))
        for given in filter(None, map(instance.get, _CALLBACKS)):
            wires.follow_later(agent, members(given) if isinstance(given, Seq) else options(given))
        return Component.of(agent)

    def run(self, call: CallResult) -> RunCall | None:
        owner = call.receiver
        if call.name == "run_node" and call.args:  # a workflow's code runs a node through its context
            return RunCall(call.args[0], waits=False)
        if not owner or call.name not in ("run", "run_async", "run_live", "run_debug"):
            return None
        if self.recognises(owner):
            return RunCall(owner, call.name == "run")
        if not owner.path.startswith("google.adk.") or not owner.name.endswith(("Runner", "AgentTool")):
            return None
        app, config = owner.get("app"), call.get("run_config")
        target = (
            owner.get("agent", 0)
            or owner.get("node")
            or (isinstance(app, CallResult) and app.get("root_agent"))
        )
        max_calls = config.get("max_llm_calls") if isinstance(config, CallResult) else None
        return RunCall(target or UNKNOWN, call.name == "run", limit("max_llm_calls", max_calls))

    def agent_as_tool(self, tool: Value, holder: AgentSite, wires: Wires) -> bool:
        if not (
            isinstance(tool, CallResult) and tool.path.startswith("google.adk.") and tool.name == "AgentTool"
        ):
            return False
        component = wires.component_of(tool.get("agent", 0), tool.at, "the agent behind this tool")
        wires.delegate(holder, component.first, tool, tool.at)
        return True

    def tool_followed(self, tool: Function, returned: Value, holder: AgentSite, wires: Wires) -> None:
        for node in ast.walk(tool.node) if holder.framework == self.name else ():
            if isinstance(node, ast.Assign) and getattr(node.targets[0], "attr", "") == "transfer_to_agent":
                with wires.resolver.within(Frame(tool.scope)):
                    given, at = wires.resolver.evaluate(node.value), wires.resolver.place(node)
                for option in options(given):
                    wires.link_by_name(holder, text(option) or "", at)


def _body(instance: CallResult, wires: Wires) -> Function | None:
    """Return the run method, such as `_run_async_impl`, of a custom agent class, or `None` if it has none."""
    found = (wires.resolver.attribute(instance, name) for name in _BODIES)
    return next((method for method in found if isinstance(method, Function)), None)


def _keeps_its_order(instance: CallResult, body: Function) -> bool:
    """Whether a sequential, parallel or loop agent's custom run method `body` loops over `sub_agents`.

    If so, the sub-agents are taken to run as the ADK base class would run them.
    """
    loops = (node.iter for node in ast.walk(body.node) if isinstance(node, ast.For))
    return instance.name in _CONTAINERS and any(
        getattr(iterable, "attr", "") == "sub_agents" for iterable in loops
    )


def _sub_agents(agent: AgentSite, instance: CallResult, wires: Wires) -> None:
    """Record a boundary from `agent` to each of the `sub_agents` in its constructor call, `instance`.

    It is a handoff, or a call if the sub-agent's `mode` is "task" or "single_turn". A sub-agent with no model
    inherits the agent's.
    """
    for sub_agent in members(instance.get("sub_agents")):
        mode = text(sub_agent.get("mode")) if isinstance(sub_agent, CallResult) else None
        component = wires.component_of(sub_agent, instance.at, "a sub-agent of this")
        if mode in ("task", "single_turn"):  # ADK gives the parent a tool that runs it
            wires.delegate(agent, component.first, sub_agent, instance.at)
        else:
            wires.link([agent], component.first, "handoff", instance.at)
        if (
            isinstance(sub_agent, CallResult)
            and not sub_agent.get("model")
            and sub_agent.name != "ManagedAgent"
        ):
            for child in component.members:
                child.model = child.model or agent.model


class _Workflow:
    """Finds the agents of an ADK `Workflow`, and the boundaries between them, from its `edges` argument."""

    def __init__(self, instance: CallResult, wires: Wires) -> None:
        self._made, self._wires = instance, wires
        self._chart: Chart = wires.chart()

    def component(self) -> Component:
        for edge in members(self._made.get("edges")):
            if isinstance(edge, CallResult) and edge.name == "Edge":
                chain = [edge.get("from_node") or UNKNOWN, edge.get("to_node") or UNKNOWN]
            else:
                chain = edge.items if isinstance(edge, Seq) else [UNKNOWN]
            for sources, targets in pairwise([self._steps(element) for element in chain]):
                for source in sources:
                    for target in targets:
                        self._chart.connect(source, target, self._made.at)
        return self._chart.close()

    def _steps(self, element: Value) -> list[Hashable]:
        """Add the nodes in one item of an `edges` tuple to the graph, and return their keys in it.

        The item is a node, a tuple of parallel nodes, or a dictionary from routes to nodes.
        """
        inner = list(element.items.values()) if isinstance(element, Map) else [element]
        nodes = [
            node for value in inner for node in (members(value) if isinstance(value, Seq) else options(value))
        ]
        return [self._step(node) for node in nodes]

    def _step(self, node: Value) -> Hashable:
        if "START" in (text(node), last_name(node)):
            return START
        if node not in self._chart.steps:
            self._chart.steps[node] = self._component(node)
        return node

    def _component(self, node: Value) -> Component:
        wires = self._wires
        if isinstance(node, CallResult) and node.name in ("node", "FunctionNode"):
            node = node.get("node_like", 0) or node.get("func") or UNKNOWN
        if isinstance(node, CallResult) and not wires.is_runnable(node) and node.package != "?":
            node = _body(node, wires) or node
            if isinstance(node, CallResult):  # a join, or a tool
                return CODE
        if isinstance(node, Function):
            return wires.component_of_flow(wires.enter(node)[0])
        return wires.component_of(node, self._made.at, "a node of this workflow")


def _from_file(path: str, near: str, resolver: Resolver, above: set[str]) -> Value:
    """Model the constructor call for the agent in an ADK YAML file, or return `UNKNOWN` if unreadable.

    A relative `path` is tried in each folder above the file `near`. `above` has the files that refer to this
    one, to stop cycles.
    """
    found = resolver.project.data(path, near)
    config = parse_data(*found) if found and found[0] not in above and len(above) < 8 else None
    if not found or not isinstance(config, Map):
        return UNKNOWN
    file, given = found[0], {str(key): value for key, value in config.items.items()}

    def referred(entry: Value | None) -> Value:
        config_path = text(entry.items.get("config_path")) if isinstance(entry, Map) else None
        return _from_file(config_path, file, resolver, {*above, file}) if config_path else UNKNOWN

    def tool(entry: Value) -> Value:
        name = entry.items.get("name", UNKNOWN) if isinstance(entry, Map) else UNKNOWN
        args = entry.items.get("args") if isinstance(entry, Map) else None
        if text(name) == "AgentTool" and isinstance(args, Map):
            return CallResult(
                "google.adk.AgentTool", args.at or Place(file, 1), [referred(args.items.get("agent"))]
            )
        return name

    given["sub_agents"] = Seq([referred(entry) for entry in members(given.get("sub_agents"))])
    given["tools"] = Seq([tool(entry) for entry in members(given.get("tools"))])
    kind = text(given.get("agent_class")) or "LlmAgent"
    return CallResult(f"google.adk.{kind}", config.at or Place(file, 1), kwargs=given)
