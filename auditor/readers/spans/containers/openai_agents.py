"""Read the OpenAI Agents SDK's own `export()`, and translate its spans to the GenAI conventions."""

from collections.abc import Iterator
from typing import Any

import msgspec
from msgspec import Struct

from auditor.files.input_file import InputFile
from auditor.readers.spans.containers.keys import has_keys
from auditor.readers.spans.raw import Attributes, Container, RawSpan, not_a_span
from auditor.readers.spans.values import as_mapping, as_name, dig
from auditor.readers.stamps import seconds


class _Data(Struct, gc=False):
    type: str | None = None
    name: str | None = None
    model: str | None = None
    model_config: Any = None
    to_agent: str | None = None
    response_id: str | None = None
    usage: Any = None
    input: Any = None
    output: Any = None
    response: Any = None
    tools: Any = None


class _Item(Struct, gc=False):
    id: str | None = None
    trace_id: str | None = None
    parent_id: str | None = None
    started_at: Any = None
    ended_at: Any = None
    error: Any = None
    span_data: _Data | None = None
    group_id: Any = None
    metadata: Any = None
    data: "list[_Item] | None" = None  # the body of a request to the ingest endpoint


_items = msgspec.json.Decoder(_Item)


def _attributes(data: _Data) -> Attributes:
    operation = "gen_ai.operation.name"
    if data.type == "agent":
        return {operation: "invoke_agent", "gen_ai.agent.name": data.name, "gen_ai.agent.tools": data.tools}
    if data.type == "handoff":
        return {operation: "agent_handoff", "gen_ai.handoff.to_agent": data.to_agent}
    if data.type == "function":
        return {
            operation: "execute_tool",
            "gen_ai.tool.name": data.name,
            "gen_ai.tool.call.arguments": data.input,
            "gen_ai.tool.call.result": data.output,
        }
    if data.type in ("generation", "response"):
        response = as_mapping(data.response)
        return {
            operation: "chat",
            "gen_ai.request.model": data.model or response.get("model"),
            "gen_ai.response.id": data.response_id,
            "gen_ai.usage": data.usage or response.get("usage"),
            "openai.response.service_tier": response.get("service_tier"),
            "openai.request.service_tier": dig(data.model_config, "extra_args", "service_tier"),
            "gen_ai.system_instructions": response.get("instructions"),
            "gen_ai.tool.definitions": response.get("tools") or data.tools,
            "gen_ai.input.messages": data.input,
            "gen_ai.output.messages": response.get("output") or data.output,
        }
    # A task or a turn repeats the usage of everything below it.
    return {}


def _raw(item: _Item, data: _Data, line: int) -> RawSpan:
    return RawSpan(
        item.trace_id or "",
        item.id or "",
        item.parent_id or None,
        data.name or data.type or "",
        seconds(item.started_at),
        seconds(item.ended_at),
        _attributes(data),
        line,
        as_name(dig(item.error, "message")) or "" if item.error else None,
        tracer="openai-agents",
    )


def _spans(file: InputFile) -> Iterator[RawSpan]:
    for line, record in file.records(_items, ("data",)):
        for item in [record] if record.data is None else record.data:
            if item.span_data is None and item.trace_id:
                yield not_a_span(line)
            elif item.span_data is None:
                described = {"group_id": item.group_id, "metadata": item.metadata}
                yield RawSpan(item.id or "", item.id or "", None, "", None, None, described, line)
            else:
                yield _raw(item, item.span_data, line)


CONTAINER = Container("OpenAI Agents SDK", has_keys("span_data|workflow_name", "object"), _spans)
