"""Read Phoenix's dataframe of spans, saved as JSON records or as Parquet, and the spans of its API."""

import io
from collections.abc import Iterator
from datetime import datetime
from typing import Any

import msgspec

from auditor.files.input_file import InputFile
from auditor.readers.spans.containers.keys import has_keys
from auditor.readers.spans.containers.rows import raw_span
from auditor.readers.spans.raw import Attributes, Container, ContainerError, RawSpan
from auditor.readers.spans.values import count

_PREFIX = "attributes."
_WHOLE = ("metadata", "input.value", "output.value", "tool.parameters")
_WHOLE_ENDINGS = ("json_schema", "arguments")
_MAX_DEPTH = 10
_ROWS_AT_ONCE = 256
_records = msgspec.json.Decoder(dict[str, Any])
DAMAGED = "the Parquet file is damaged or cut short; export it again"
NOT_SPANS = "a Parquet file, but not a dataframe of spans from Phoenix"


def _flatten(into: Attributes, key: str, value: Any, depth: int = 0) -> None:
    """Add a nested value to `into`, under the dotted keys that OpenInference uses, starting with `key`."""
    nests = type(value) is dict or (type(value) is list and value and type(value[0]) is dict)
    if nests and key not in _WHOLE and not key.endswith(_WHOLE_ENDINGS) and depth < _MAX_DEPTH:
        for step, item in value.items() if type(value) is dict else enumerate(value):
            _flatten(into, f"{key}.{step}", item, depth + 1)
    elif value is not None and value == value:  # an empty cell may be NaN
        into[key] = value


def _raw(row: dict[str, Any], line: int) -> RawSpan:
    attributes: Attributes = {}
    for column, value in row.items():
        if column.startswith(_PREFIX):
            _flatten(attributes, column[len(_PREFIX) :], value)
    times = {key: value.isoformat() for key, value in row.items() if isinstance(value, datetime)}
    context = {"span_id": row.get("context.span_id"), "trace_id": row.get("context.trace_id")}
    events = [
        {"name": event.get("name"), "attributes": event.get("attributes")}
        for event in (row["events"] if type(row.get("events")) is list else ())
        if type(event) is dict
    ]
    row = row | times | {"context": context, "attributes": attributes, "events": events}
    return _as_sent(raw_span(row, line))


def _as_sent(span: RawSpan) -> RawSpan:
    """Restore the span's original token total in place, and return the span.

    Phoenix overwrites `llm.token_count.total` with input plus output, but `gen_ai.usage.total_tokens` keeps
    the total that was sent.
    """
    sent = {
        name: count(span.get(f"gen_ai.usage.{name}_tokens")) or 0 for name in ("input", "output", "total")
    }
    if sent["total"] and count(span.get("llm.token_count.total")) == sent["input"] + sent["output"]:
        span.attributes["llm.token_count.total"] = sent["total"]
    return span


def api_span(row: dict[str, Any], line: int) -> RawSpan:
    """Convert a span from Phoenix's REST API, found at `line` of its file, to a `RawSpan`.

    The API flattens even `metadata` and `tool.parameters`, which were each sent as one JSON value, so those
    two are nested again.
    """
    span = _as_sent(raw_span(row, line))
    for whole in ("metadata", "tool.parameters"):
        if keys := [key for key in span.attributes if key.startswith(f"{whole}.")]:
            span.attributes[whole] = _nested({key[len(whole) + 1 :]: span.attributes[key] for key in keys})
    return span


def _nested(flat: Attributes) -> Attributes:
    """Expand dotted keys into nested dicts. The dotted keys stay too, since dots may be part of a name."""
    nested = dict(flat)
    for key in [key for key in flat if "." in key]:
        *steps, last = key.split(".")
        into: Any = nested
        for step in steps:
            into = into.setdefault(step, {}) if type(into) is dict else None
        if type(into) is dict:
            into[last] = flat[key]
    return nested


def _json_spans(file: InputFile) -> Iterator[RawSpan]:
    return (_raw(row, line) for line, row in file.records(_records))


def _parquet_spans(file: InputFile) -> Iterator[RawSpan]:
    import pyarrow  # type: ignore[import-untyped]
    import pyarrow.parquet  # type: ignore[import-untyped]

    with file.open() as stream:
        try:
            table = pyarrow.parquet.ParquetFile(stream if stream.seekable() else io.BytesIO(stream.read()))
            if "context.span_id" not in table.schema_arrow.names:
                raise ContainerError("unrelated_files", NOT_SPANS)
            for rows in table.iter_batches(_ROWS_AT_ONCE, use_threads=False):
                yield from (_raw(row, 0) for row in rows.to_pylist())
        except (pyarrow.ArrowException, OSError, ValueError):
            raise ContainerError("skipped_files", DAMAGED) from None


CONTAINER = Container("Phoenix", has_keys(r"context\.span_id|attributes\.input\.mime_type"), _json_spans)
PARQUET = Container(
    "Phoenix Parquet", lambda file: file.head.startswith(b"PAR1"), _parquet_spans, splittable=False
)
