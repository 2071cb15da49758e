"""Read OTLP as protobuf: consecutive export requests, bare or length-prefixed as by the Collector."""

import re
from collections.abc import Iterator
from typing import IO, Any

from auditor.files.input_file import InputFile
from auditor.files.json_scanner import MAX_RECORD_BYTES
from auditor.readers.spans.raw import Attributes, Container, ContainerError, RawSpan
from auditor.readers.spans.values import identifier
from auditor.readers.stamps import seconds

_RESOURCE_SPANS = b"\x0a"  # the tag of a request's only field
_LENGTH_BYTES = 4
_OPENING = re.compile(rb"([\x00-\x09].{3})?\x0a[\x80-\xff]{0,4}[\x00-\x7f][\x0a\x12]", re.DOTALL)
_SPAN_IDS = re.compile(rb"\x0a\x10.{16}\x12\x08", re.DOTALL)
_ERROR_CODE = 2
DAMAGED = "the protobuf is damaged or cut short, so the rest is left out; export it again"


def _recognises(file: InputFile) -> bool:
    return bool(_OPENING.match(file.head) and _SPAN_IDS.search(file.head))


def _messages(stream: IO[bytes]) -> Iterator[bytes]:
    """Yield the bytes of each `ResourceSpans`, so that the file need not fit in memory."""
    while tag := stream.read(1):
        if tag < _RESOURCE_SPANS:  # a length prefix, which is skipped: each field has its own length
            stream.read(_LENGTH_BYTES - 1)
            continue
        size = 0
        for shift in range(0, 35, 7):
            byte = stream.read(1)
            size |= (byte[0] & 0x7F) << shift if byte else MAX_RECORD_BYTES
            if byte < b"\x80":
                break
        if tag != _RESOURCE_SPANS or size >= MAX_RECORD_BYTES or len(message := stream.read(size)) < size:
            raise ContainerError("skipped_files", DAMAGED)
        yield message


def _value(value: Any) -> Any:
    kind = value.WhichOneof("value")
    if kind == "array_value":
        return [_value(item) for item in value.array_value.values]
    if kind == "kvlist_value":
        return _attributes(value.kvlist_value.values)
    return None if kind in (None, "bytes_value") else getattr(value, kind)


def _attributes(pairs: Any) -> Attributes:
    return {pair.key: _value(pair.value) for pair in pairs}


def _spans(file: InputFile) -> Iterator[RawSpan]:
    from google.protobuf.message import DecodeError
    from opentelemetry.proto.trace.v1.trace_pb2 import ResourceSpans

    with file.open() as stream:
        for message in _messages(stream):
            try:
                resource = ResourceSpans.FromString(message)
            except DecodeError:
                raise ContainerError("skipped_files", DAMAGED) from None
            described = _attributes(resource.resource.attributes)
            for tracer, span in (
                (scope.scope, span) for scope in resource.scope_spans for span in scope.spans
            ):
                yield RawSpan(
                    identifier(span.trace_id.hex()),
                    identifier(span.span_id.hex()),
                    identifier(span.parent_span_id.hex()) or None,
                    span.name,
                    seconds(span.start_time_unix_nano),
                    seconds(span.end_time_unix_nano),
                    _attributes(span.attributes),
                    error=span.status.message if span.status.code == _ERROR_CODE else None,
                    events=[(event.name, _attributes(event.attributes)) for event in span.events],
                    resource=described,
                    dropped=span.dropped_attributes_count > 0,
                    tracer=tracer.name,
                    tracer_version=tracer.version,
                    links=[
                        (identifier(to.trace_id.hex()), identifier(to.span_id.hex())) for to in span.links
                    ],
                )


CONTAINER = Container("OTLP/protobuf", _recognises, _spans, splittable=False)
