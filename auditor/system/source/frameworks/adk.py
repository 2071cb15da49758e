"""Google's Agent Development Kit: https://google.github.io/adk-docs/"""

import ast
from collections.abc import Hashable
from functools import partial
from itertools import pairwise

from auditor.system.source.chart import START, Chart
from auditor.system.source.found import CODE, UNRESOLVED, Found, Part, Run, limit
from auditor.system.source.framework import Framework, Wires
from auditor.system.source.python.datafiles import parse_data
from auditor.system.source.python.objects import Frame
from auditor.system.source.python.resolver import Resolver
from auditor.system.source.python.values import (
    UNKNOWN,
    Function,
    Map,
    Place,
    Seq,
    Thing,
    Value,
    elements,
    last_name,
    members,
    options,
    text,
)
from auditor.system.source.settings import model_of, type_of

_AGENTS = ("Agent", "LlmAgent")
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

    def notice(self, call: Thing, resolver: Resolver) -> None:
        if call.name == "clone" and (original := call.receiver) and self.makes(original):
            update = call.get("update", 0)
            changed = (
                {str(key): each for key, each in update.items.items()} if isinstance(update, Map) else {}
            )
            call.path, call.kwargs = original.path, original.kwargs | original.attributes | changed
        elif call.path.startswith("google.adk.") and call.name == "from_config":
            loaded = _from_file(text(call.get("config_path", 0)) or "", call.at.file, resolver, set())
            if isinstance(loaded, Thing):
                call.path, call.kwargs, call.at = loaded.path, loaded.kwargs, loaded.at

    def load(self, file: str, resolver: Resolver) -> Value | None:
        return _from_file(file, file, resolver, set())

    def makes(self, made: Thing) -> bool:
        return made.path.startswith("google.adk.") and made.name in (*_AGENTS, *_CONTAINERS, *_OTHERS)

    def part(self, made: Thing, wires: Wires) -> Part:
        if made.name in _AGENTS:
            return self._agent(made, wires)
        if (body := _body(made, wires)) and not _keeps_its_order(made, body):
            return wires.part_of_flow(wires.enter(body)[0])
        if made.name == "Workflow":
            return _Workflow(made, wires).part()
        if made.name == "LangGraphAgent":
            return wires.part_of(made.get("graph"), made.at, "the graph that this runs")
        if made.name == "RemoteA2aAgent":
            wires.unresolved(made.at, "what this remote agent does")
            return UNRESOLVED
        given = elements(made.get("sub_agents"))
        parts = [
            wires.part_of(each, made.at, "a sub-agent of this")
            for each in given.items + [UNKNOWN] * given.open
        ]
        if made.name == "ParallelAgent":
            return Part.all_of(parts)
        whole = wires.chart().chain(parts, made.at, loops=made.name == "LoopAgent")
        for agent in whole.members:
            agent.limit = agent.limit or limit("max_iterations", made.get("max_iterations"), None)
        return whole

    def _agent(self, made: Thing, wires: Wires) -> Part:
        prompts = map(made.get, ("global_instruction", "static_instruction", "instruction"))
        if not (agent := wires.agent(self.name, made, made.get("name"), *prompts)):
            return UNRESOLVED
        agent.model = model_of("model", made.get("model"))
        agent.returns = type_of(made.get("output_schema"), made.at)
        agent.tools_known &= not made.get("code_executor")
        agent.tools_known &= bool(made.get("tools")) or not _body(made, wires)  # its own code may bring some
        wires.give_tools(agent, made.get("tools"), made.at)
        wires.later(partial(_sub_agents, agent, made, wires))
        for given in filter(None, map(made.get, _CALLBACKS)):
            wires.follow_later(agent, members(given) if isinstance(given, Seq) else options(given))
        return Part.of(agent)

    def run(self, call: Thing) -> Run | None:
        owner = call.receiver
        if call.name == "run_node" and call.args:  # a workflow's code, through its context
            return Run(call.args[0], waits=False)
        if not owner or call.name not in ("run", "run_async", "run_live", "run_debug"):
            return None
        if self.makes(owner):
            return Run(owner, call.name == "run")
        if not owner.path.startswith("google.adk.") or not owner.name.endswith(("Runner", "AgentTool")):
            return None
        app, config = owner.get("app"), call.get("run_config")
        target = (
            owner.get("agent", 0) or owner.get("node") or (isinstance(app, Thing) and app.get("root_agent"))
        )
        most = config.get("max_llm_calls") if isinstance(config, Thing) else None
        return Run(target or UNKNOWN, call.name == "run", limit("max_llm_calls", most))

    def agent_as_tool(self, tool: Value, holder: Found, wires: Wires) -> bool:
        if not (isinstance(tool, Thing) and tool.path.startswith("google.adk.") and tool.name == "AgentTool"):
            return False
        part = wires.part_of(tool.get("agent", 0), tool.at, "the agent behind this tool")
        wires.link([holder], part.first, "call", tool.at)
        return True

    def tool_followed(self, tool: Function, returned: Value, holder: Found, wires: Wires) -> None:
        for node in ast.walk(tool.node) if holder.framework == self.name else ():
            if isinstance(node, ast.Assign) and getattr(node.targets[0], "attr", "") == "transfer_to_agent":
                with wires.resolver.within(Frame(tool.scope)):
                    given, at = wires.resolver.evaluate(node.value), wires.resolver.place(node)
                for each in options(given):
                    wires.link_by_name(holder, text(each) or "", at)


def _body(made: Thing, wires: Wires) -> Function | None:
    found = (wires.resolver.attribute(made, name) for name in _BODIES)
    return next((each for each in found if isinstance(each, Function)), None)


def _keeps_its_order(made: Thing, body: Function) -> bool:
    """A container whose own code still goes through its sub-agents, as to change when it stops."""
    loops = (each.iter for each in ast.walk(body.node) if isinstance(each, ast.For))
    return made.name in _CONTAINERS and any(getattr(each, "attr", "") == "sub_agents" for each in loops)


def _sub_agents(agent: Found, made: Thing, wires: Wires) -> None:
    for each in members(made.get("sub_agents")):
        mode = text(each.get("mode")) if isinstance(each, Thing) else None
        part = wires.part_of(each, made.at, "a sub-agent of this")
        wires.link([agent], part.first, "call" if mode in ("task", "single_turn") else "handoff", made.at)
        for child in part.members if isinstance(each, Thing) and not each.get("model") else ():
            child.model = child.model or agent.model  # it is inherited


class _Workflow:
    def __init__(self, made: Thing, wires: Wires) -> None:
        self._made, self._wires = made, wires
        self._chart: Chart = wires.chart()

    def part(self) -> Part:
        for edge in members(self._made.get("edges")):
            if isinstance(edge, Thing) and edge.name == "Edge":
                chain = [edge.get("from_node") or UNKNOWN, edge.get("to_node") or UNKNOWN]
            else:
                chain = edge.items if isinstance(edge, Seq) else [UNKNOWN]
            for sources, targets in pairwise([self._steps(each) for each in chain]):
                for source in sources:
                    for target in targets:
                        self._chart.connect(source, target, self._made.at)
        return self._chart.close()

    def _steps(self, element: Value) -> list[Hashable]:
        """A node, several that fan out, or a choice by route."""
        inner = list(element.items.values()) if isinstance(element, Map) else [element]
        nodes = [
            node for each in inner for node in (members(each) if isinstance(each, Seq) else options(each))
        ]
        return [self._step(node) for node in nodes]

    def _step(self, node: Value) -> Hashable:
        if "START" in (text(node), last_name(node)):
            return START
        if node not in self._chart.steps:
            self._chart.steps[node] = self._part(node)
        return node

    def _part(self, node: Value) -> Part:
        wires = self._wires
        if isinstance(node, Thing) and node.name in ("node", "FunctionNode"):
            node = node.get("node_like", 0) or node.get("func") or UNKNOWN
        if isinstance(node, Thing) and not wires.is_runnable(node) and node.package != "?":
            node = _body(node, wires) or node
            if isinstance(node, Thing):  # a join, or a tool
                return CODE
        if isinstance(node, Function):
            return wires.part_of_flow(wires.enter(node)[0])
        return wires.part_of(node, self._made.at, "a node of this workflow")


def _from_file(path: str, near: str, resolver: Resolver, above: set[str]) -> Value:
    """An agent that is defined in YAML, as if Python had made it."""
    found = resolver.project.data(path, near)
    config = parse_data(*found) if found and found[0] not in above and len(above) < 8 else None
    if not found or not isinstance(config, Map):
        return UNKNOWN
    file, given = found[0], {str(key): each for key, each in config.items.items()}

    def referred(entry: Value | None) -> Value:
        its_path = text(entry.items.get("config_path")) if isinstance(entry, Map) else None
        return _from_file(its_path, file, resolver, {*above, file}) if its_path else UNKNOWN

    def tool(entry: Value) -> Value:
        name = entry.items.get("name", UNKNOWN) if isinstance(entry, Map) else UNKNOWN
        args = entry.items.get("args") if isinstance(entry, Map) else None
        if text(name) == "AgentTool" and isinstance(args, Map):
            return Thing(
                "google.adk.AgentTool", args.at or Place(file, 1), [referred(args.items.get("agent"))]
            )
        return name

    given["sub_agents"] = Seq([referred(each) for each in members(given.get("sub_agents"))])
    given["tools"] = Seq([tool(each) for each in members(given.get("tools"))])
    kind = text(given.get("agent_class")) or "LlmAgent"
    return Thing(f"google.adk.{kind}", config.at or Place(file, 1), kwargs=given)
