"""Read OTLP as JSON, including Tempo's older key names."""

import re
from collections.abc import Iterator
from typing import Any

import msgspec
from msgspec import Struct

from auditor.files.input_file import InputFile
from auditor.readers.spans.containers.keys import has_keys
from auditor.readers.spans.raw import Attributes, Container, RawSpan, not_a_span
from auditor.readers.spans.values import identifier
from auditor.readers.stamps import seconds

_Scalar = str | int | float | None
_ERROR_CODES = (2, "2", "STATUS_CODE_ERROR", "ERROR")
_PARTIAL = ("PARTIAL", 1)
PARTIAL_TRACE = (
    "Tempo returned only a part of the trace, so its cost is too low and subagents may be missing; "
    "raise max_bytes_per_trace and record again, or leave the trace out"
)


class _Value(Struct, gc=False, rename="camel"):
    string_value: Any = None
    int_value: Any = None
    double_value: Any = None
    bool_value: Any = None
    array_value: "_Array | None" = None
    kvlist_value: "_Pairs | None" = None


class _Attribute(Struct, gc=False):
    key: str = ""
    value: _Value | None = None


class _Array(Struct, gc=False):
    values: list[_Value | None] | None = None


class _Pairs(Struct, gc=False):
    values: list[_Attribute] | None = None


class _Event(Struct, gc=False):
    name: str | None = None
    attributes: list[_Attribute] | None = None


class _Status(Struct, gc=False):
    code: _Scalar = None
    message: str | None = None


class _Link(Struct, gc=False, rename="camel"):
    trace_id: _Scalar = None
    span_id: _Scalar = None


class _Span(Struct, gc=False, rename="camel"):
    trace_id: _Scalar = None
    span_id: _Scalar = None
    parent_span_id: _Scalar = None
    name: str | None = None
    start_time_unix_nano: _Scalar = None
    end_time_unix_nano: _Scalar = None
    attributes: list[_Attribute] | None = None
    events: list[_Event] | None = None
    status: _Status | None = None
    dropped_attributes_count: _Scalar = None
    links: list[_Link] | None = None


class _Tracer(Struct, gc=False):
    name: str | None = None
    version: Any = None


class _Scope(Struct, gc=False, rename="camel"):
    scope: _Tracer | None = None
    instrumentation_library: _Tracer | None = None
    spans: list[_Span] | None = None


class _Resource(Struct, gc=False, rename="camel"):
    resource: _Event | None = None
    scope_spans: list[_Scope] | None = None
    instrumentation_library_spans: list[_Scope] | None = None


class _Document(Struct, gc=False, rename="camel"):
    resource_spans: list[_Resource] | None = None
    batches: list[_Resource] | None = None
    # A collector may write other signals to the same file.
    resource_logs: msgspec.Raw = msgspec.Raw()
    resource_metrics: msgspec.Raw = msgspec.Raw()
    # What collectors, Tempo and Jaeger wrap a document in.
    data: "_Document | None" = None
    trace: "_Document | None" = None
    result: "_Document | None" = None
    status: Any = None  # Tempo's, which says whether the trace is whole


_documents = msgspec.json.Decoder(_Document)
_pairs = msgspec.json.Decoder(list[_Attribute])
_SNAKE_CASE = re.compile(rb'"(string|int|double|bool|array|kvlist)_value":')
_CUT = ("resourceSpans", "batches", "scopeSpans", "instrumentationLibrarySpans", "spans", "data", "trace")


def _unwrapped(value: _Value | None) -> Any:
    """Unwrap a typed OTLP value. Integers stay strings, as they are in many other formats too."""
    if value is None:
        return None
    if value.string_value:
        return value.string_value
    if value.array_value:
        return [_unwrapped(item) for item in value.array_value.values or ()]
    if value.kvlist_value:
        return _attributes(value.kvlist_value.values)
    if value.double_value is not None:
        return value.double_value
    return value.bool_value if value.int_value is None else value.int_value


def _attributes(pairs: list[_Attribute] | None) -> Attributes:
    return {
        pair.key: (value := pair.value) and (value.string_value or value.int_value or _unwrapped(value))
        for pair in pairs or ()
    }


def listed_attributes(pairs: list[Any]) -> Attributes:
    """Convert OTLP's list of keys and typed values to a dict, for other file formats that keep that form."""
    try:
        return _attributes(_pairs.decode(_SNAKE_CASE.sub(rb'"\1Value":', msgspec.json.encode(pairs))))
    except (msgspec.DecodeError, RecursionError):
        return {str(pair.get("key")): pair.get("value") for pair in pairs if type(pair) is dict}


def _spans(file: InputFile) -> Iterator[RawSpan]:
    for line, outer in file.records(_documents, _CUT):
        if outer.status in _PARTIAL:
            file.report_missing(PARTIAL_TRACE, line)
        document = outer.data or outer.trace or outer.result or outer
        other_signal = document.resource_logs or document.resource_metrics
        if document.resource_spans is None and document.batches is None and not other_signal:
            yield not_a_span(line)
        for resource in document.resource_spans or document.batches or ():
            described = _attributes(resource.resource.attributes) if resource.resource else {}
            for scope in resource.scope_spans or resource.instrumentation_library_spans or ():
                tracer = scope.scope or scope.instrumentation_library or _Tracer()
                for span in scope.spans or ():
                    status = span.status
                    yield RawSpan(
                        identifier(span.trace_id),
                        identifier(span.span_id),
                        identifier(span.parent_span_id) or None,
                        span.name or "",
                        seconds(span.start_time_unix_nano),
                        seconds(span.end_time_unix_nano),
                        _attributes(span.attributes),
                        line,
                        status.message or "" if status and status.code in _ERROR_CODES else None,
                        [(event.name or "", _attributes(event.attributes)) for event in span.events]
                        if span.events
                        else [],
                        described,
                        span.dropped_attributes_count not in (None, 0, "0"),
                        tracer.name or "",
                        tracer.version,
                        [(identifier(link.trace_id), identifier(link.span_id)) for link in span.links or ()],
                    )


CONTAINER = Container(
    "OTLP/JSON", has_keys("resourceSpans|batches", "scopeSpans|instrumentationLibrarySpans"), _spans
)
