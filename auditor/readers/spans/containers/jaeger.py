"""Read Jaeger's JSON: a response of its API, a download from its UI, or one bare trace."""

from collections.abc import Iterator
from typing import Any

import msgspec
from msgspec import Struct

from auditor.files.input_file import InputFile
from auditor.readers.spans.containers.keys import has_keys
from auditor.readers.spans.raw import Attributes, Container, Event, RawSpan, not_a_span
from auditor.readers.spans.values import as_name, count, identifier, pick
from auditor.readers.stamps import seconds


class _Tag(Struct, gc=False):
    key: str
    value: Any = None


class _Log(Struct, gc=False):
    fields: list[_Tag] | None = None


class _Process(Struct, gc=False):
    tags: list[_Tag] | None = None


class _Reference(Struct, gc=False, rename={"span": "spanID", "trace": "traceID", "kind": "refType"}):
    span: str
    trace: str | None = None
    kind: str | None = None


class _Span(Struct, gc=False, rename={"trace": "traceID", "id": "spanID", "process": "processID"}):
    trace: str | None = None
    id: str | None = None
    process: str | None = None
    operationName: str | None = None
    startTime: Any = None
    duration: Any = None  # microseconds
    references: list[_Reference] | None = None
    tags: list[_Tag] | None = None
    logs: list[_Log] | None = None


class _Trace(Struct, gc=False):
    spans: list[_Span] | None = None
    processes: dict[str, _Process] | None = None
    data: "list[_Trace] | None" = None


_documents = msgspec.json.Decoder(_Trace)


def _tags(tags: list[_Tag] | None) -> Attributes:
    return {tag.key: tag.value for tag in tags or ()}


def _event(log: _Log) -> Event:
    fields = _tags(log.fields)
    return str(fields.get("event", "")), fields


def _spans(file: InputFile) -> Iterator[RawSpan]:
    for line, document in file.records(_documents, ("data",)):
        if document.data is None and document.spans is None:
            yield not_a_span(line)
        for trace in document.data or [document]:
            resources = {name: _tags(process.tags) for name, process in (trace.processes or {}).items()}
            for span in trace.spans or ():
                yield _raw(span, resources.get(span.process or "", {}), line)


def _raw(span: _Span, resource: Attributes, line: int) -> RawSpan:
    tags, start_s, duration = _tags(span.tags), seconds(span.startTime), count(span.duration)
    parents = [reference for reference in span.references or () if reference.trace in (None, span.trace)]
    parent = min(parents, key=lambda reference: reference.kind != "CHILD_OF", default=None)
    failed = tags.get("error") in (True, "true") or tags.get("otel.status_code") == "ERROR"
    return RawSpan(
        identifier(span.trace),
        identifier(span.id),
        identifier(parent.span) or None if parent else None,
        span.operationName or "",
        start_s,
        start_s + (duration or 0) / 1e6 if start_s else None,
        tags,
        line,
        str(tags.get("otel.status_description") or "") if failed else None,
        [_event(log) for log in span.logs or ()],
        resource,
        bool(count(tags.get("otel.dropped_attributes_count"))),
        as_name(pick(tags, "otel.scope.name", "otel.library.name")) or "",
        as_name(pick(tags, "otel.scope.version", "otel.library.version")),
        [(identifier(to.trace), identifier(to.span)) for to in span.references or () if to not in parents],
    )


CONTAINER = Container("Jaeger", has_keys("spanID", "operationName"), _spans)
