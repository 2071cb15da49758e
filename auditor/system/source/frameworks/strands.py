"""Strands Agents: https://strandsagents.com/latest/documentation/docs/user-guide/concepts/multi-agent/"""

from collections.abc import Hashable

from auditor.system.source.agents import UNRESOLVED, AgentSite, Component, RunCall, limit
from auditor.system.source.chart import START
from auditor.system.source.framework import Framework, Wires
from auditor.system.source.python.containers import item
from auditor.system.source.python.datafiles import parse_data
from auditor.system.source.python.resolver import Resolver
from auditor.system.source.python.values import (
    UNKNOWN,
    CallResult,
    Const,
    Function,
    Map,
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
# Tools that create agents at run time.
_MAKE_AGENTS = ("use_agent", "use_llm", "swarm", "graph", "agent_graph", "workflow")


class Strands(Framework):
    name = "strands"
    packages = {"strands": ("agent/agent.py", "event_loop")}  # noqa: RUF012

    def notice(self, call: CallResult, resolver: Resolver) -> None:
        if call.package == "strands" and call.name == "config_to_agent":
            config = usual(call.get("config", 0))
            if (path := text(config)) and (found := resolver.project.data(path, call.at.file)):
                config = parse_data(*found)
            given = config.items if isinstance(config, Map) else {}
            renamed = {
                "system_prompt" if key == "prompt" else str(key): value for key, value in given.items()
            }
            call.path, call.args, call.kwargs, call.open = (
                "strands.Agent",
                [],
                renamed | call.kwargs,
                not given,
            )

    def recognises(self, instance: CallResult) -> bool:
        is_built = instance.name == "build" and "GraphBuilder" in instance.path
        return instance.package == "strands" and (instance.name in _KINDS or is_built)

    def component(self, instance: CallResult, wires: Wires) -> Component:
        if instance.name == "build":
            return wires.component_of(instance.receiver, instance.at)
        if instance.name == "GraphBuilder":
            return _graph(instance, wires)
        if instance.name == "Swarm":
            return _swarm(instance, wires)
        if instance.name in ("Agent", "BidiAgent"):
            return self._agent(instance, wires)
        if isinstance(body := wires.resolver.attribute(instance, "invoke_async"), Function):
            return wires.component_of_flow(wires.enter(body)[0])
        wires.unresolved(instance.at, "what this remote agent does")
        return UNRESOLVED

    def _agent(self, instance: CallResult, wires: Wires) -> Component:
        if not (
            agent := wires.agent(self.name, instance, instance.get("name"), instance.get("system_prompt", 3))
        ):
            return UNRESOLVED
        agent.model = model_of("model", instance.get("model", 0))
        outputs = [call.get("structured_output_model") for call in (instance, *instance.calls)]
        outputs += [
            call.get("output_model", 0) for call in instance.calls if "structured_output" in call.name
        ]
        agent.returns = type_of(next(filter(None, outputs), None), instance.at)
        agent.tools_known &= not instance.get("load_tools_from_directory") and not instance.get("plugins")
        wires.give_tools(agent, instance.get("tools", 2), instance.at)
        return Component.of(agent)

    def run(self, call: CallResult) -> RunCall | None:
        if not (call.receiver and call.name in _RUNS | _ASYNC_RUNS and self.recognises(call.receiver)):
            return None
        turns = item(call.get("limits") or UNKNOWN, Const("turns"))
        return RunCall(call.receiver, call.name in _RUNS, limit("turns", turns))

    def agent_as_tool(self, tool: Value, holder: AgentSite, wires: Wires) -> bool:
        if path_of(tool).startswith("strands_tools.") and last_name(tool) in _MAKE_AGENTS:
            wires.unresolved(holder.at, f"which agents the tool {last_name(tool)} makes")
        if not isinstance(tool, CallResult):
            return False
        is_wrapped = tool.name == "as_tool" and holder.framework == self.name
        if not (is_wrapped or self.recognises(tool)):
            return False
        at = tool.at if is_wrapped else holder.at
        component = wires.component_of(
            tool.receiver if is_wrapped else tool, at, "the agent behind this tool"
        )
        if is_wrapped and truth(tool.get("delegate") or Const(False)).value:
            wires.link([holder], component.first, "handoff", at)
        else:
            wires.delegate(holder, component.first, tool, at)
        return True


def _swarm(instance: CallResult, wires: Wires) -> Component:
    """Record a handoff from each member of a Strands `Swarm` to every other, and return them as one group."""
    components = [
        wires.component_of(member, instance.at, "a member of this swarm")
        for member in members(instance.get("nodes", 0))
    ]
    everyone = Component.any_of(components)
    wires.link(everyone.last, everyone.first, "handoff", instance.at)
    for agent in everyone.members:
        agent.limit = agent.limit or limit(
            "max_iterations", instance.get("max_iterations"), counts_calls=False
        )
    entry = wires.component_of(instance.get("entry_point"), instance.at).first or everyone.first[:1]
    return Component(entry, everyone.last, everyone.members)


def _graph(builder: CallResult, wires: Wires) -> Component:
    chart = wires.chart()
    for call in builder.called("add_node"):
        executor = call.get("executor", 0)
        component = wires.component_of(executor, call.at, "this node")
        names = [text(option.get("name")) for option in options(executor) if isinstance(option, CallResult)]
        name = text(call.get("node_id", 1)) or next(filter(None, names), None)
        call.attributes["node_id"] = Const(name) if name else call
        chart.steps[name or call] = component
        if name and len(component.members) == 1:
            component.members[0].fallbacks.insert(1, name)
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
            agent.limit = agent.limit or limit(
                "max_executions", call.get("max_executions", 0), counts_calls=False
            )
    return whole


def _step(end: Value | None) -> Hashable:
    """Return the key of the node that `end`, an argument of `add_edge` or `set_entry_point`, refers to.

    That is the node's name if known, or else `end` itself, such as the result of `add_node`.
    """
    name = end.get("node_id") if isinstance(end, CallResult) else end
    return text(name) or end
