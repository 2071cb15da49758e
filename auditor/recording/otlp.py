"""Split OTLP requests into spans, and encode each span as its own request, with its case's attributes."""

from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Any, NamedTuple

import msgspec
from msgspec import Raw, Struct

JSON_FILE, PROTOBUF_FILE = ".jsonl", ".pb"


class BadRequestError(Exception):
    def __init__(self, status: int, reason: str) -> None:
        super().__init__(reason)
        self.status = status


class ReceivedSpan(NamedTuple):
    trace_id: str
    span_id: str
    start_ns: int
    encode: Callable[[Mapping[str, str]], bytes]  # encodes it as a request, with these resource attributes


class _Ids(Struct, rename="camel"):
    trace_id: Any = ""
    span_id: Any = ""
    start_time_unix_nano: Any = 0


class _Scope(Struct):
    scope: Any = None
    spans: list[Raw] | None = None


class _Attributes(Struct):
    attributes: list[Any] | None = None


class _Resource(Struct, rename="camel"):
    resource: _Attributes | None = None
    scope_spans: list[_Scope] | None = None


class _Request(Struct, rename="camel"):
    resource_spans: list[_Resource] | None = None


def json_spans(body: bytes) -> list[ReceivedSpan]:
    try:
        return list(_json_spans(msgspec.json.decode(body, type=_Request)))
    except (ValueError, msgspec.DecodeError, RecursionError):
        raise BadRequestError(400, "not OTLP JSON") from None


def _json_spans(request: _Request) -> Iterator[ReceivedSpan]:
    for resource in request.resource_spans or ():
        attributes = (resource.resource and resource.resource.attributes) or []
        for scope in resource.scope_spans or ():
            for span in scope.spans or ():
                ids = msgspec.json.decode(span, type=_Ids)
                start_ns = int(start) if (start := str(ids.start_time_unix_nano)).isdecimal() else 0
                encode = partial(json_line, attributes, scope.scope, span)
                yield ReceivedSpan(str(ids.trace_id), str(ids.span_id), start_ns, encode)


def json_line(attributes: list[Any], scope: Any, span: Any, added: Mapping[str, str]) -> bytes:
    pairs = [*attributes, *({"key": key, "value": {"stringValue": value}} for key, value in added.items())]
    resource = {"resource": {"attributes": pairs}, "scopeSpans": [{"scope": scope, "spans": [span]}]}
    # Valid JSON has no line break inside a string.
    return msgspec.json.encode({"resourceSpans": [resource]}).translate(None, b"\r\n") + b"\n"


def protobuf_spans(body: bytes) -> list[ReceivedSpan]:
    from google.protobuf.message import DecodeError
    from opentelemetry.proto.trace.v1.trace_pb2 import TracesData  # the same bytes as a request

    def encode(resource: Any, scope: Any, span: Any, added: Mapping[str, str]) -> bytes:
        alone = TracesData()
        entry = alone.resource_spans.add(resource=resource)
        for key, value in added.items():
            entry.resource.attributes.add(key=key).value.string_value = value
        entry.scope_spans.add(scope=scope, spans=[span])
        return alone.SerializeToString()

    try:
        request = TracesData.FromString(body)
    except DecodeError:
        raise BadRequestError(400, "not OTLP protobuf") from None
    return [
        ReceivedSpan(
            span.trace_id.hex(),
            span.span_id.hex(),
            span.start_time_unix_nano,
            partial(encode, resource.resource, scope.scope, span),
        )
        for resource in request.resource_spans
        for scope in resource.scope_spans
        for span in scope.spans
    ]
