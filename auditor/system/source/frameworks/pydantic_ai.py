"""Pydantic AI and its graphs: https://ai.pydantic.dev/multi-agent-applications/"""

from collections.abc import Hashable, Iterator

from auditor.system.source.agents import CODE, UNRESOLVED, Component, RunCall, limit
from auditor.system.source.chart import END, START, Chart
from auditor.system.source.framework import Framework, Wires
from auditor.system.source.python.datafiles import parse_data
from auditor.system.source.python.resolver import Resolver
from auditor.system.source.python.values import (
    UNKNOWN,
    CallResult,
    Class,
    Function,
    Map,
    Seq,
    Value,
    last_name,
    members,
    options,
    text,
    usual,
)
from auditor.system.source.settings import model_of, type_of
from auditor.system.source.tools import decorated

_RUNS = {"run_sync", "run_stream_sync", "run_stream", "iter", "to_cli_sync"}
_ASYNC_RUNS = {"run", "run_stream_events", "to_cli"}
_MORE_TOOLS = ("mcp_servers", "builtin_tools", "capabilities")
_WRAPPERS = ("TemporalAgent", "DBOSAgent", "PrefectAgent", "WrapperAgent")


class PydanticAi(Framework):
    name = "pydantic-ai"
    packages = {  # noqa: RUF012
        "pydantic_ai": ("messages.py", "models", "tools.py"),
        "pydantic_graph": ("exceptions.py", "__init__.py"),
    }

    def notice(self, call: CallResult, resolver: Resolver) -> None:
        # `agent.tool(name=...)(f)` and `agent.tool(f, name=...)` mean the same as the decorator.
        method = call.receiver if call.name == "__call__" and call.receiver else call
        if call.package == "pydantic_ai" and method.name in ("tool", "tool_plain") and method.kwargs:
            for function in call.args[:1]:
                if isinstance(function, Function) and method not in function.decorators:
                    function.decorators.append(method)
        if call.package != "pydantic_ai" or not call.path.endswith(("Agent.from_file", "Agent.from_spec")):
            return
        spec = usual(call.get("spec", 0) or call.get("path"))
        if (path := text(spec)) and (found := resolver.project.data(path, call.at.file)):
            spec = parse_data(*found)
        given = {str(key): value for key, value in spec.items.items()} if isinstance(spec, Map) else {}
        call.path, call.args, call.kwargs = "pydantic_ai.Agent", [], given | call.kwargs
        call.open |= not given

    def recognises(self, instance: CallResult) -> bool:
        if instance.package == "pydantic_graph":
            return instance.name in ("Graph", "GraphBuilder") or instance.path.endswith("GraphBuilder.build")
        return instance.package == "pydantic_ai" and instance.name in ("Agent", *_WRAPPERS)

    def component(self, instance: CallResult, wires: Wires) -> Component:
        if instance.name == "Graph":
            return _node_graph(instance, wires)
        if instance.name == "GraphBuilder":
            return _step_graph(instance, wires)
        if instance.name != "Agent":
            return wires.component_of(
                instance.receiver or instance.get("wrapped", 0), instance.at, "what this wraps"
            )
        prompts = [instance.get("system_prompt"), instance.get("instructions")]
        prompts += decorated(instance, "system_prompt", "instructions")
        if not (agent := wires.agent(self.name, instance, instance.get("name"), *prompts)):
            return UNRESOLVED
        runs = instance.called(*_RUNS, *_ASYNC_RUNS)
        agent.model = model_of(
            "model", instance.get("model", 0) or next((run.get("model") for run in runs), None)
        )
        output = instance.get("output_type") or instance.get("result_type")
        agent.returns = type_of(output, instance.at)
        agent.tools_known &= not any(
            members(instance.get(key)) for key in _MORE_TOOLS
        ) and not instance.called("toolset")
        added = Seq(decorated(instance, "tool", "tool_plain"))
        for tools in (
            instance.get("tools"),
            instance.get("toolsets"),
            added,
            *(run.get("toolsets") for run in runs),
        ):
            wires.give_tools(agent, tools, instance.at)
        wires.follow_later(agent, decorated(instance, "output_validator", "result_validator"))
        wires.follow_later(agent, _output_functions(output), "handoff")
        return Component.of(agent)

    def run(self, call: CallResult) -> RunCall | None:
        if not (call.receiver and call.name in _RUNS | _ASYNC_RUNS and self.recognises(call.receiver)):
            return None
        limits = usual(call.get("usage_limits"))
        max_requests = limits.get("request_limit") if isinstance(limits, CallResult) else None
        return RunCall(call.receiver, call.name in _RUNS, limit("request_limit", max_requests))


def _output_functions(output: Value | None) -> Iterator[Value]:
    """Yield the functions in an agent's output type.

    The agent's run ends in such a function, so any agent that the function runs is a handoff.
    """
    for option in members(output) if isinstance(output, Seq) else options(output):
        yield from option.args if isinstance(option, CallResult) else [option]


def _node_graph(graph: CallResult, wires: Wires) -> Component:
    """Record the boundaries in a `pydantic_graph.Graph`, and return its agents as one group.

    Each node is a class whose `run` returns the next node.
    """
    chart = wires.chart()
    for node in members(graph.get("nodes", 0)):
        _add_node(node, chart, graph, wires)
    starts = [node for call in graph.calls for node in options(call.get("start_node", 0))]
    classes = [node.cls for node in starts if isinstance(node, CallResult) and node.cls]
    for start in classes or list(chart.steps)[:1]:
        chart.connect(START, start, graph.at)
    return chart.close()


def _add_node(node: Value, chart: Chart, graph: CallResult, wires: Wires) -> None:
    body = wires.resolver.attribute(node, "run") if isinstance(node, Class) else node
    if not isinstance(body, Function):
        wires.unresolved(graph.at, "a node of this graph")
        return
    flow, returned = wires.enter(body)
    chart.steps[node] = wires.component_of_flow(flow)
    for result in options(returned):
        if isinstance(result, CallResult) and (
            result.name == "End" or (result.cls and result.name == "BaseNode")
        ):
            chart.connect(node, result.cls or END, result.at)


def _step_graph(builder: CallResult, wires: Wires) -> Component:
    """Record the boundaries along a `GraphBuilder`'s edges, and return its steps' agents as one group."""
    chart = wires.chart()
    nodes = [node for call in builder.called("node") for node in options(call.get("node_type", 0))]
    for node in [*decorated(builder, "step", "stream"), *nodes]:
        _add_node(node, chart, builder, wires)
    chart.steps |= dict.fromkeys(builder.called("join"), CODE)
    pairs = [(call.args[:1], call.args[1:], call) for call in builder.called("add_edge", "add_mapping_edge")]
    pairs += [(call.args, _destinations(call), call) for call in builder.called("edge_from")]
    for sources, targets, call in pairs:
        for source in sources:
            for target in (inner for destination in targets for inner in _branches(destination)):
                chart.connect(_step(source), _step(target), call.at)
    return chart.close()


def _destinations(path: CallResult) -> list[Value]:
    """Return the arguments of `.to(...)` in an edge's call chain, skipping `map`, `label` and the like."""
    return [
        target for call in path.calls for target in (call.args if call.name == "to" else _destinations(call))
    ]


def _branches(target: Value) -> list[Value]:
    """Return the nodes that a decision's branches lead to, or `[target]` if the target is no decision."""
    if isinstance(target, CallResult) and target.name == "branch":
        rest = _branches(target.receiver) if target.receiver and target.receiver.name == "branch" else []
        return rest + [
            destination for branch in target.args for destination in getattr(branch, "args", [UNKNOWN])
        ]
    return [target]


def _step(value: Value) -> Hashable:
    return {"start_node": START, "end_node": END}.get(last_name(value), value)
