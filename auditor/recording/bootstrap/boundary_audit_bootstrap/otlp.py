"""Encode an SDK span as OTLP/JSON, so that the project needs no exporter package."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import Any


def ids(span: Any) -> dict[str, str]:
    return {"trace_id": f"{span.context.trace_id:032x}", "span_id": f"{span.context.span_id:016x}"}


def encode(span: Any, added: Mapping[str, Any]) -> dict[str, Any]:
    scope, own = span.instrumentation_scope, ids(span)
    return {
        "resource": _pairs(span.resource.attributes),
        "scope": {"name": scope.name, "version": scope.version or ""} if scope else {},
        "span": {
            "traceId": own["trace_id"],
            "spanId": own["span_id"],
            "parentSpanId": f"{span.parent.span_id:016x}" if span.parent else "",
            "name": str(span.name),
            "kind": span.kind.value + 1,  # OTLP keeps 0 for "unspecified"
            "startTimeUnixNano": str(int(span.start_time)),
            "endTimeUnixNano": str(int(span.end_time or 0)),
            "attributes": _pairs({**span.attributes, **added}),
            "droppedAttributesCount": span.dropped_attributes,
            "events": [
                {
                    "name": event.name,
                    "timeUnixNano": str(event.timestamp),
                    "attributes": _pairs(event.attributes),
                }
                for event in span.events
            ],
            "status": {"code": span.status.status_code.value, "message": span.status.description or ""},
        },
    }


def _pairs(attributes: Mapping[str, Any] | None) -> list[dict[str, Any]]:
    return [{"key": str(key), "value": _value(value)} for key, value in (attributes or {}).items()]


def _value(value: Any) -> dict[str, Any]:
    if isinstance(value, str):
        return {"stringValue": value}
    if isinstance(value, bool):
        return {"boolValue": value}
    if isinstance(value, int):
        return {"intValue": str(int(value))}
    if isinstance(value, float):
        return {"doubleValue": value} if math.isfinite(value) else {}
    if isinstance(value, Mapping):
        return {"kvlistValue": {"values": _pairs(value)}}
    if isinstance(value, Sequence) and not isinstance(value, bytes):
        return {"arrayValue": {"values": [_value(item) for item in value]}}
    return {}
