"""Strands Agents: https://strandsagents.com/latest/documentation/docs/user-guide/concepts/multi-agent/"""

from collections.abc import Hashable

from auditor.system.source.chart import START
from auditor.system.source.found import UNRESOLVED, Found, Part, Run, limit
from auditor.system.source.framework import Framework, Wires
from auditor.system.source.python.containers import item
from auditor.system.source.python.datafiles import parse_data
from auditor.system.source.python.resolver import Resolver
from auditor.system.source.python.values import (
    UNKNOWN,
    Const,
    Function,
    Map,
    Thing,
    Value,
    last_name,
    members,
    options,
    path_of,
    text,
    truth,
    usual,
)
from auditor.system.source.settings import model_of, type_of

_RUNS = {"__call__", "structured_output"}
_ASYNC_RUNS = {"invoke_async", "stream_async", "structured_output_async", "execute_async"}
_KINDS = ("Agent", "BidiAgent", "A2AAgent", "Swarm", "GraphBuilder", "MultiAgentBase")
_MAKE_AGENTS = ("use_agent", "use_llm", "swarm", "graph", "agent_graph", "workflow")  # as their model asks


class Strands(Framework):
    name = "strands"
    packages = {"strands": ("agent/agent.py", "event_loop")}  # noqa: RUF012

    def notice(self, call: Thing, resolver: Resolver) -> None:
        if call.package == "strands" and call.name == "config_to_agent":
            config = usual(call.get("config", 0))
            if (path := text(config)) and (found := resolver.project.data(path, call.at.file)):
                config = parse_data(*found)
            given = config.items if isinstance(config, Map) else {}
            renamed = {"system_prompt" if key == "prompt" else str(key): each for key, each in given.items()}
            call.path, call.args, call.kwargs, call.open = (
                "strands.Agent",
                [],
                renamed | call.kwargs,
                not given,
            )

    def makes(self, made: Thing) -> bool:
        is_built = made.name == "build" and "GraphBuilder" in made.path
        return made.package == "strands" and (made.name in _KINDS or is_built)

    def part(self, made: Thing, wires: Wires) -> Part:
        if made.name == "build":
            return wires.part_of(made.receiver, made.at)
        if made.name == "GraphBuilder":
            return _graph(made, wires)
        if made.name == "Swarm":
            return _swarm(made, wires)
        if made.name in ("Agent", "BidiAgent"):
            return self._agent(made, wires)
        if isinstance(body := wires.resolver.attribute(made, "invoke_async"), Function):
            return wires.part_of_flow(wires.enter(body)[0])
        wires.unresolved(made.at, "what this remote agent does")
        return UNRESOLVED

    def _agent(self, made: Thing, wires: Wires) -> Part:
        if not (agent := wires.agent(self.name, made, made.get("name"), made.get("system_prompt", 3))):
            return UNRESOLVED
        agent.model = model_of("model", made.get("model", 0))
        outputs = [each.get("structured_output_model") for each in (made, *made.calls)]
        outputs += [each.get("output_model", 0) for each in made.calls if "structured_output" in each.name]
        agent.returns = type_of(next(filter(None, outputs), None), made.at)
        agent.tools_known &= not made.get("load_tools_from_directory") and not made.get("plugins")
        wires.give_tools(agent, made.get("tools", 2), made.at)
        return Part.of(agent)

    def run(self, call: Thing) -> Run | None:
        if not (call.receiver and call.name in _RUNS | _ASYNC_RUNS and self.makes(call.receiver)):
            return None
        turns = item(call.get("limits") or UNKNOWN, Const("turns"))
        return Run(call.receiver, call.name in _RUNS, limit("turns", turns))

    def agent_as_tool(self, tool: Value, holder: Found, wires: Wires) -> bool:
        if path_of(tool).startswith("strands_tools.") and last_name(tool) in _MAKE_AGENTS:
            wires.unresolved(holder.at, f"which agents the tool {last_name(tool)} makes")
        if not isinstance(tool, Thing):
            return False
        is_wrapped = tool.name == "as_tool" and holder.framework == self.name
        if not (is_wrapped or self.makes(tool)):
            return False
        at = tool.at if is_wrapped else holder.at
        part = wires.part_of(tool.receiver if is_wrapped else tool, at, "the agent behind this tool")
        takes_over = is_wrapped and truth(tool.get("delegate") or Const(False)).value
        wires.link([holder], part.first, "handoff" if takes_over else "call", at)
        return True


def _swarm(made: Thing, wires: Wires) -> Part:
    """Each may hand off to any other."""
    parts = [wires.part_of(each, made.at, "a member of this swarm") for each in members(made.get("nodes", 0))]
    everyone = Part.any_of(parts)
    wires.link(everyone.last, everyone.first, "handoff", made.at)
    for agent in everyone.members:
        agent.limit = agent.limit or limit("max_iterations", made.get("max_iterations"), None)
    entry = wires.part_of(made.get("entry_point"), made.at).first or everyone.first[:1]
    return Part(entry, everyone.last, everyone.members)


def _graph(builder: Thing, wires: Wires) -> Part:
    chart = wires.chart()
    for call in builder.called("add_node"):
        executor = call.get("executor", 0)
        part = wires.part_of(executor, call.at, "this node")
        names = [text(each.get("name")) for each in options(executor) if isinstance(each, Thing)]
        name = text(call.get("node_id", 1)) or next(filter(None, names), None)
        call.attributes["node_id"] = Const(name) if name else call
        chart.steps[name or call] = part
        if name and len(part.members) == 1:
            part.members[0].fallbacks.insert(1, name)
    targets = set()
    for call in builder.called("add_edge"):
        source, target = _step(call.get("from_node", 0)), _step(call.get("to_node", 1))
        if source not in chart.steps or target not in chart.steps:
            wires.unresolved(call.at, "an end of this edge")
        chart.connect(source, target, call.at)
        targets.add(target)
    entries = [_step(call.get("node_id", 0)) for call in builder.called("set_entry_point")]
    for entry in entries or [step for step in chart.steps if step not in targets]:
        chart.connect(START, entry, builder.at)
    whole = chart.close()
    for call in builder.called("set_max_node_executions"):
        for agent in whole.members:
            agent.limit = agent.limit or limit("max_executions", call.get("max_executions", 0), None)
    return whole


def _step(end: Value | None) -> Hashable:
    """A node's name, or what `add_node` returned."""
    name = end.get("node_id") if isinstance(end, Thing) else end
    return text(name) or end
