"""Read the spans in Mastra's LibSQL database, including the OpenTelemetry spans of versions before 1.0."""

import re
from collections.abc import Iterator
from itertools import groupby
from operator import itemgetter
from typing import Any

from auditor.files.input_file import InputFile
from auditor.files.sqlite import tables_of
from auditor.readers.spans.containers.rows import raw_span
from auditor.readers.spans.databases import attributes
from auditor.readers.spans.databases.tables import Row, json_in, rows_of, tables_with
from auditor.readers.spans.raw import Attributes, Container, ContainerError, RawSpan
from auditor.readers.spans.usage import from_object
from auditor.readers.spans.values import as_mapping, as_name, dig, identifier, pick
from auditor.readers.spans.vocabularies import stored
from auditor.readers.stamps import seconds

_STACK = "mastra"
_LOOPS = ("llm_generation", "model_generation")  # each covers all the requests of one run of an agent
_REQUESTS = ("model_step", "model_inference")
_OPERATIONS = {"workflow_run": "invoke_workflow", "scorer_run": "evaluate"}
_QUOTED = re.compile(r"'(.+?)'")  # as in `agent run: 'planner'`
NO_SPANS = "a database of Mastra with no spans; turn on its observability with the storage exporter"


def _recognises(file: InputFile) -> bool:
    return any(name.startswith("mastra_") for name in tables_of(file))


def _spans(file: InputFile) -> Iterator[RawSpan]:
    traces = 0
    for table in tables_with(file, "traceId", "spanId", "spanType", "startedAt"):
        for _, group in groupby(rows_of(file, table, ("traceId", "startedAt")), itemgetter("traceId")):
            rows = [row for row in group if row["spanType"] != "model_chunk"]
            traces += 1
            yield from (_raw(row, rows) for row in rows)
    for table in tables_with(file, "traceId", "parentSpanId", "startTime", "endTime", "attributes"):
        for row in rows_of(file, table, ("traceId",)):
            cells = {key: json_in(row.get(key)) for key in ("attributes", "status", "events")}
            traces += 1
            yield raw_span(row | cells | {"spanId": row.get("id"), "scope": {"name": row.get("scope")}}, 0)
    if not traces and not file.broken:
        raise ContainerError("unrelated_files", NO_SPANS)


def _raw(row: Row, trace: list[Row]) -> RawSpan:
    error = json_in(row.get("error"))
    return RawSpan(
        identifier(row["traceId"]),
        identifier(row["spanId"]),
        identifier(row.get("parentSpanId")) or None,
        as_name(row.get("name")) or "",
        seconds(row["startedAt"]),
        seconds(row["startedAt"] if row.get("isEvent") else row.get("endedAt")),
        _attributes(row, trace),
        error=str(dig(error, "message") or "") if error else None,
    )


def _attributes(row: Row, trace: list[Row]) -> Attributes:
    kind, said = str(row["spanType"]), as_mapping(json_in(row.get("attributes")))
    quoted = _QUOTED.search(str(row.get("name")))
    name = pick(row, "entityName", "entityId") or pick(said, "agentId", "toolId") or (quoted and quoted[1])
    if kind == "agent_run":
        return attributes.agent(_STACK, name)
    if _is_tool(row):
        given, result = json_in(row.get("input")), json_in(row.get("output"))
        return attributes.tool(_STACK, name, said.get("toolCallId"), given, result)
    if kind not in (*_LOOPS, *_REQUESTS, "rag_embedding"):
        return attributes.operation(_OPERATIONS.get(kind, kind), _STACK)
    found = attributes.request(
        _STACK,
        pick(said, "responseModel", "model") or row.get("model"),
        from_object(said.get("usage")),
        _reply(json_in(row.get("output"))),
        provider=said.get("provider"),
        prompt=json_in(row.get("input")),
        tools=said.get("tools"),
    )
    if kind == "rag_embedding":
        return found | attributes.operation("embeddings", _STACK)
    if kind in _LOOPS and found[stored.USAGE]:
        found[stored.USAGE].summed = _hides_requests(row, trace)
    return found


def _is_tool(row: Row) -> bool:
    return row["spanType"] in ("tool_call", "mcp_tool_call", "client_tool_call")


def _reply(output: Any) -> Any:
    output = as_mapping(output)
    text, calls = output.get("text") or output.get("object"), output.get("toolCalls")
    return {"role": "assistant", "content": text, "tool_calls": calls} if text or calls else None


def _hides_requests(loop: Row, trace: list[Row]) -> bool:
    """Whether `loop`, a Mastra generation span among the spans of `trace`, sums several model requests.

    It does if tools ran during it and it has no child spans for single requests.
    """
    if any(row["spanType"] in _REQUESTS and row.get("parentSpanId") == loop["spanId"] for row in trace):
        return False
    parents, start, end = (loop["spanId"], loop.get("parentSpanId")), loop["startedAt"], loop.get("endedAt")
    tools = (row for row in trace if _is_tool(row) and row.get("parentSpanId") in parents)
    return any(str(start) <= str(row["startedAt"]) <= str(end) for row in tools)


CONTAINER = Container("Mastra database", _recognises, _spans, splittable=False)
