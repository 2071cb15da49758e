"""Small traces, written as nested calls. Times are seconds after `START_S`."""

import json
from dataclasses import dataclass, field

from auditor.system.model import System, TraceHints
from benchmarks.read_runs import read_runs

START_S = 1_780_000_000
TRACE = "5eed" * 8


@dataclass
class Span:
    name: str
    start: float
    end: float
    attributes: dict
    children: tuple = ()
    error: str | None = None
    events: list = field(default_factory=list)
    dropped: int = 0
    id: str = ""
    parent: str | None = None
    trace: str = TRACE
    links: tuple = ()  # spans of other traces


def span(name, start, end, *children, **rest):
    return Span(name, start, end, rest.pop("attributes", {}), children, **rest)


def _marked(attributes, name, start, end, children, rest):
    attributes = {key: value for key, value in attributes.items() if value is not None}
    return span(name, start, end, *children, attributes=attributes | rest.pop("attributes", {}), **rest)


def agent(name, start, end, *children, **rest):
    attributes = {"gen_ai.operation.name": "invoke_agent", "gen_ai.agent.name": name}
    return _marked(attributes, f"invoke_agent {name}", start, end, children, rest)


def chat(start, end, tokens=None, *children, asks=(), says=None, prompt=None, **rest):
    """`tokens` is input and output. `asks` lists tool names, or (id, name, arguments)."""
    calls = [(None, each, {}) if isinstance(each, str) else each for each in asks]
    parts = [{"type": "tool_call", "id": id_, "name": name, "arguments": given} for id_, name, given in calls]
    parts += [{"type": "text", "content": says}] if says else []
    messages = [{"role": role, "parts": [{"type": "text", "content": text}]} for role, text in prompt or ()]
    attributes = {
        "gen_ai.operation.name": "chat",
        "gen_ai.request.model": "gpt-4.1",
        **usage(tokens),
        "gen_ai.input.messages": json.dumps(messages) if messages else None,
        "gen_ai.output.messages": json.dumps([{"role": "assistant", "parts": parts}]) if parts else None,
    }
    return _marked(attributes, rest.pop("name", "chat gpt-4.1"), start, end, children, rest)


def usage(tokens):
    return dict(zip(("gen_ai.usage.input_tokens", "gen_ai.usage.output_tokens"), tokens or (), strict=False))


def tool(name, start, end, *children, given=None, result=None, call_id=None, **rest):
    attributes = {
        "gen_ai.operation.name": "execute_tool",
        "gen_ai.tool.name": name,
        "gen_ai.tool.call.id": call_id,
        "gen_ai.tool.call.arguments": None if given is None else json.dumps(given),
        "gen_ai.tool.call.result": result,
    }
    return _marked(attributes, f"execute_tool {name}", start, end, children, rest)


def inference(kind, name, start, end, *children, **rest):
    """An OpenInference span."""
    return _marked({"openinference.span.kind": kind}, name, start, end, children, rest)


def node(name, start, end, *children, **rest):
    """A LangGraph node under OpenInference, which takes anything with "agent" in its name for one."""
    marks = {"openinference.span.kind": "AGENT" if "agent" in name else "CHAIN"}
    marks["metadata"] = json.dumps({"langgraph_node": name})
    return _marked(marks, name, start, end, children, rest)


def flat(*roots, trace=TRACE):
    """Every span with its ids, in the order in which they end, as exporters write them."""
    spans, stack = [], list(reversed(roots))
    while stack:
        spans.append(each := stack.pop())
        each.id, each.trace = f"{trace[:4]}{len(spans):012x}", trace
        for child in reversed(each.children):
            child.parent = each.id
            stack.append(child)
    return sorted(spans, key=lambda each: (each.end, -int(each.id, 16)))


def nanoseconds(seconds):
    return START_S * 10**9 + round(seconds * 1000) * 10**6


def _typed(value):
    if isinstance(value, list):
        return {"arrayValue": {"values": [_typed(item) for item in value]}}
    kind = {bool: "boolValue", int: "intValue", float: "doubleValue"}.get(type(value), "stringValue")
    return {kind: str(value) if kind == "intValue" else value}


def _pairs(attributes):
    return [{"key": key, "value": _typed(value)} for key, value in attributes.items()]


def otlp_span(each):
    record = {
        "traceId": each.trace,
        "spanId": each.id,
        "parentSpanId": each.parent,
        "name": each.name,
        "startTimeUnixNano": str(nanoseconds(each.start)),
        "endTimeUnixNano": str(nanoseconds(each.end)),
        "attributes": _pairs(each.attributes),
        "events": [{"name": name, "attributes": _pairs(found)} for name, found in each.events],
        "status": None if each.error is None else {"code": 2, "message": each.error},
        "droppedAttributesCount": each.dropped,
        "links": [{"traceId": to.trace, "spanId": to.id} for to in each.links],
    }
    return {key: value for key, value in record.items() if value}


def otlp(spans):
    return {"resourceSpans": [{"scopeSpans": [{"spans": [otlp_span(each) for each in spans]}]}]}


def write(path, *records):
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return path


def read(folder, *spans, **hints):
    """The runs and gaps of spans that are already flat."""
    write(folder / "trace.jsonl", otlp(spans))
    runs, gaps = read_runs([folder], System(traces=TraceHints(**hints)))
    return runs, list(gaps)


def run_of(folder, *roots, **hints):
    [run], gaps = read(folder, *flat(*roots), **hints)
    assert gaps == []
    return run


def reasons(gaps):
    return " | ".join(gap.reason for gap in gaps)


def tokens(run):
    return [(call.input_tokens, call.output_tokens) for call in run.calls()]


def agents(run):
    return [(thread.agent, len(thread.calls)) for thread in run.threads]


def boundaries(run):
    return [(*run.boundary(crossing), crossing.kind) for crossing in run.crossings]
