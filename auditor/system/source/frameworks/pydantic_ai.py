"""Pydantic AI and its graphs: https://ai.pydantic.dev/multi-agent-applications/"""

from collections.abc import Hashable, Iterator

from auditor.system.source.chart import END, START, Chart
from auditor.system.source.found import CODE, UNRESOLVED, Part, Run, limit
from auditor.system.source.framework import Framework, Wires
from auditor.system.source.python.datafiles import parse_data
from auditor.system.source.python.resolver import Resolver
from auditor.system.source.python.values import (
    UNKNOWN,
    Class,
    Function,
    Map,
    Seq,
    Thing,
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

    def notice(self, call: Thing, resolver: Resolver) -> None:
        if call.package != "pydantic_ai" or not call.path.endswith(("Agent.from_file", "Agent.from_spec")):
            return
        spec = usual(call.get("spec", 0) or call.get("path"))
        if (path := text(spec)) and (found := resolver.project.data(path, call.at.file)):
            spec = parse_data(*found)
        given = {str(key): each for key, each in spec.items.items()} if isinstance(spec, Map) else {}
        call.path, call.args, call.kwargs = "pydantic_ai.Agent", [], given | call.kwargs
        call.open |= not given

    def makes(self, made: Thing) -> bool:
        if made.package == "pydantic_graph":
            return made.name in ("Graph", "GraphBuilder") or made.path.endswith("GraphBuilder.build")
        return made.package == "pydantic_ai" and made.name in ("Agent", *_WRAPPERS)

    def part(self, made: Thing, wires: Wires) -> Part:
        if made.name == "Graph":
            return _of_nodes(made, wires)
        if made.name == "GraphBuilder":
            return _of_steps(made, wires)
        if made.name != "Agent":
            return wires.part_of(made.receiver or made.get("wrapped", 0), made.at, "what this wraps")
        prompts = [made.get("system_prompt"), made.get("instructions")]
        prompts += decorated(made, "system_prompt", "instructions")
        if not (agent := wires.agent(self.name, made, made.get("name"), *prompts)):
            return UNRESOLVED
        runs = made.called(*_RUNS, *_ASYNC_RUNS)
        agent.model = model_of(
            "model", made.get("model", 0) or next((run.get("model") for run in runs), None)
        )
        output = made.get("output_type") or made.get("result_type")
        agent.returns = type_of(output, made.at)
        agent.tools_known &= not any(members(made.get(key)) for key in _MORE_TOOLS) and not made.called(
            "toolset"
        )
        added = Seq(decorated(made, "tool", "tool_plain"))
        for tools in (made.get("tools"), made.get("toolsets"), added, *(run.get("toolsets") for run in runs)):
            wires.give_tools(agent, tools, made.at)
        wires.follow_later(agent, decorated(made, "output_validator", "result_validator"))
        wires.follow_later(agent, _output_functions(output), "handoff")
        return Part.of(agent)

    def run(self, call: Thing) -> Run | None:
        if not (call.receiver and call.name in _RUNS | _ASYNC_RUNS and self.makes(call.receiver)):
            return None
        limits = usual(call.get("usage_limits"))
        most = limits.get("request_limit") if isinstance(limits, Thing) else None
        return Run(call.receiver, call.name in _RUNS, limit("request_limit", most))


def _output_functions(output: Value | None) -> Iterator[Value]:
    """The agent's run ends in one, so an agent that it runs takes over."""
    for each in members(output) if isinstance(output, Seq) else options(output):
        yield from each.args if isinstance(each, Thing) else [each]


def _of_nodes(graph: Thing, wires: Wires) -> Part:
    """Each node is a class, whose `run` returns the next."""
    chart = wires.chart()
    for node in members(graph.get("nodes", 0)):
        _add_node(node, chart, graph, wires)
    starts = [each for call in graph.calls for each in options(call.get("start_node", 0))]
    for start in [each.cls for each in starts if isinstance(each, Thing) and each.cls] or list(chart.steps)[
        :1
    ]:
        chart.connect(START, start, graph.at)
    return chart.close()


def _add_node(node: Value, chart: Chart, graph: Thing, wires: Wires) -> None:
    body = wires.resolver.attribute(node, "run") if isinstance(node, Class) else node
    if not isinstance(body, Function):
        wires.unresolved(graph.at, "a node of this graph")
        return
    flow, returned = wires.enter(body)
    chart.steps[node] = wires.part_of_flow(flow)
    for each in options(returned):
        if isinstance(each, Thing) and (each.name == "End" or (each.cls and each.name == "BaseNode")):
            chart.connect(node, each.cls or END, each.at)


def _of_steps(builder: Thing, wires: Wires) -> Part:
    chart = wires.chart()
    nodes = [each for call in builder.called("node") for each in options(call.get("node_type", 0))]
    for node in [*decorated(builder, "step", "stream"), *nodes]:
        _add_node(node, chart, builder, wires)
    chart.steps |= dict.fromkeys(builder.called("join"), CODE)
    pairs = [(call.args[:1], call.args[1:], call) for call in builder.called("add_edge", "add_mapping_edge")]
    pairs += [(call.args, _destinations(call), call) for call in builder.called("edge_from")]
    for sources, targets, call in pairs:
        for source in sources:
            for target in (inner for each in targets for inner in _branches(each)):
                chart.connect(_step(source), _step(target), call.at)
    return chart.close()


def _destinations(path: Thing) -> list[Value]:
    """Past `map`, `label` and the like."""
    return [each for call in path.calls for each in (call.args if call.name == "to" else _destinations(call))]


def _branches(target: Value) -> list[Value]:
    if isinstance(target, Thing) and target.name == "branch":
        rest = _branches(target.receiver) if target.receiver and target.receiver.name == "branch" else []
        return rest + [each for branch in target.args for each in getattr(branch, "args", [UNKNOWN])]
    return [target]


def _step(value: Value) -> Hashable:
    return {"start_node": START, "end_node": END}.get(last_name(value), value)
