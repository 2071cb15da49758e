"""Read files with one JSON object per span, such as the Python SDK's `to_json()` or ClickHouse's rows."""

from collections.abc import Iterator
from typing import Any

import msgspec

from auditor.files.input_file import InputFile
from auditor.readers.spans.containers.keys import has_keys
from auditor.readers.spans.containers.otlp import listed_attributes
from auditor.readers.spans.raw import Attributes, Container, Event, RawSpan
from auditor.readers.spans.values import as_list, as_mapping, as_name, count, dig, identifier, parsed, pick
from auditor.readers.stamps import seconds

_LISTS = ("spans", "sessionSpans", "data", "traces", "resource_spans", "scope_spans")
_SPAN_IDS = ("span_id", "spanId", "SpanId")
_TRACE_IDS = ("trace_id", "traceId", "TraceId")
_PARENT_IDS = ("parent_id", "parent_span_id", "parentSpanId", "ParentSpanId", "parentId")
_STARTS = ("start_time", "start_time_unix_nano", "startTimeUnixNano", "Timestamp", "startTime")
_ENDS = ("end_time", "end_time_unix_nano", "endTimeUnixNano", "endTime")
_PHOENIX_KINDS = (
    "LLM",
    "TOOL",
    "AGENT",
    "CHAIN",
    "EMBEDDING",
    "EVALUATOR",
    "GUARDRAIL",
    "RETRIEVER",
    "RERANKER",
)
_MAX_DOTS = 16
_records = msgspec.json.Decoder(dict[str, Any] | list[Any])


def _as_one_row(items: list[Any]) -> list[Any]:
    """Convert CloudWatch's list of fields and values into one row. Return any other list unchanged."""
    if items and all(type(item) is dict and item.keys() == {"field", "value"} for item in items):
        return [{str(item["field"]): item["value"] for item in items}]
    return items


def _rows(record: Any, trace: Any = None, depth: int = 0) -> Iterator[tuple[dict[str, Any], Any]]:
    """Yield (object, trace id) for each object that may be a span in a JSON record, however it is wrapped.

    The trace id is that of the nearest enclosing object that has one, or else `trace`. `depth` counts the
    levels of recursion, which are limited.
    """
    if type(record) is list and depth < 6:
        for item in _as_one_row(record):
            yield from _rows(item, trace, depth + 1)
    elif type(record) is dict:
        inner = _contents(record)
        if type(inner) in (list, dict) and depth < 6:
            yield from _rows(inner, pick(record, *_TRACE_IDS) or trace, depth + 1)
        else:
            yield record, trace


def _contents(record: dict[str, Any]) -> Any:
    """Return the span or spans that a record wraps, or None if it is itself a span or wraps none.

    A log store keeps each span in a field of its row.
    """
    if _is_span(record):
        return None
    if not pick(record, *_SPAN_IDS, "context") and (listed := pick(record, *_LISTS)) is not None:
        return listed
    return next((found for found in map(parsed, record.values()) if _holds_a_span(found)), None)


def _is_span(record: dict[str, Any]) -> bool:
    """Whether the record is a span. An id is not enough: a log store's row or a link may have one too."""
    has_id = pick(record, *_SPAN_IDS, "context") is not None
    return has_id and bool(pick(record, *_STARTS) or record.keys() >= {"name", "attributes"})


def _holds_a_span(value: Any, depth: int = 0) -> bool:
    if type(value) is dict and _is_span(value):
        return True
    members = value.values() if type(value) is dict else value if type(value) is list else ()
    return depth < 4 and any(_holds_a_span(parsed(member), depth + 1) for member in members)


def _attributes(value: Any) -> Attributes:
    return listed_attributes(value) if type(value) is list else as_mapping(value)


def _dotted(column: Any, prefix: str = "") -> Attributes:
    """Flatten a ClickHouse JSON column, which nests attributes at the dots of their names."""
    found: Attributes = {}
    for key, value in _attributes(column).items():
        if type(value) is dict and prefix.count(".") < _MAX_DOTS:
            found |= _dotted(value, f"{prefix}{key}.")
        else:
            found[prefix + key] = value
    return found


def _events(row: dict[str, Any]) -> list[Event]:
    if names := as_list(pick(row, "Events.Name", "EventsName")):
        attributes = as_list(pick(row, "Events.Attributes", "EventsAttributes"))
        return [(str(name), as_mapping(values)) for name, values in zip(names, attributes, strict=False)]
    events = map(as_mapping, as_list(pick(row, "events", "span_events")))
    return [
        (str(pick(event, "name", "event_name")), _attributes(event.get("attributes"))) for event in events
    ]


def _links(row: dict[str, Any]) -> list[tuple[str, str]]:
    if traces := as_list(pick(row, "Links.TraceId", "LinksTraceId")):
        spans = as_list(pick(row, "Links.SpanId", "LinksSpanId"))
        return list(zip(map(identifier, traces), map(identifier, spans), strict=False))
    links = (as_mapping(dig(link, "context") or link) for link in as_list(row.get("links")))
    return [(identifier(pick(link, *_TRACE_IDS)), identifier(pick(link, *_SPAN_IDS))) for link in links]


def _error(row: dict[str, Any]) -> str | None:
    status = row.get("status")
    if type(status) is dict:
        code, message = pick(status, "status_code", "code"), pick(status, "description", "message")
    else:
        code = pick(row, "status_code", "StatusCode", "status")
        message = pick(row, "status_message", "StatusMessage")
    return str(message or "") if str(code).upper().endswith("ERROR") or code in (2, "2") else None


def raw_span(row: dict[str, Any], line: int, trace: Any = None) -> RawSpan:
    context = as_mapping(row.get("context"))
    start_s, end_s = seconds(pick(row, *_STARTS)), seconds(pick(row, *_ENDS))
    if start_s and end_s is None and str(row.get("Duration")).isdecimal():
        end_s = start_s + float(str(row["Duration"])[:18]) / 1e9
    attributes = _attributes(row.get("attributes")) or _dotted(row.get("SpanAttributes"))
    kind = as_name(row.get("span_kind"))
    if kind and kind.upper() in _PHOENIX_KINDS:  # Phoenix takes it out of the attributes
        attributes.setdefault("openinference.span.kind", kind)
    tracer = as_mapping(pick(row, "scope", "instrumentation_scope", "instrumentationScope"))
    return RawSpan(
        identifier(pick(context, *_TRACE_IDS) or pick(row, *_TRACE_IDS) or trace),
        identifier(pick(context, *_SPAN_IDS) or pick(row, *_SPAN_IDS)),
        identifier(pick(row, *_PARENT_IDS) or dig(row, "parent", "span_id")) or None,
        as_name(pick(row, "name", "span_name", "SpanName")) or "",
        start_s,
        end_s,
        attributes,
        line,
        _error(row),
        _events(row),
        _attributes(dig(row, "resource", "attributes")) or _dotted(row.get("ResourceAttributes")),
        bool(count(pick(row, "dropped_attributes_count", "droppedAttributesCount"))),
        as_name(tracer.get("name") or row.get("ScopeName")) or "",
        as_name(tracer.get("version") or row.get("ScopeVersion")),
        _links(row),
    )


def _spans(file: InputFile) -> Iterator[RawSpan]:
    for line, record in file.records(_records, _LISTS):
        for row, trace in _rows(record):
            yield raw_span(row, line, trace)


_KEYS = ("|".join(_SPAN_IDS), "|".join(_TRACE_IDS), "attributes|SpanAttributes", "|".join(_STARTS))
_has_rows = has_keys(*_KEYS)
# The same keys in a string of JSON, under a name that log stores give to a whole record.
_has_quoted_rows = has_keys(
    r"@?message|@ptr|field|raw\w*|_raw|body|log|textPayload", *(rf"(?:{keys})\\" for keys in _KEYS)
)

CONTAINER = Container("span rows", lambda file: _has_rows(file) or _has_quoted_rows(file), _spans)
