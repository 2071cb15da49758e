"""Read MLflow's `Trace.to_json()`. Its spans are as in `rows.py`, but each attribute is JSON-encoded."""

from collections.abc import Iterator
from typing import Any

import msgspec

from auditor.files.input_file import InputFile
from auditor.readers.spans.containers.keys import has_keys
from auditor.readers.spans.containers.rows import raw_span
from auditor.readers.spans.raw import Container, RawSpan
from auditor.readers.spans.values import as_list, as_mapping, dig, parsed, pick

_records = msgspec.json.Decoder(dict[str, Any])


def trace_spans(trace: dict[str, Any], line: int) -> Iterator[RawSpan]:
    info = as_mapping(trace.get("info"))
    described = as_mapping(pick(info, "trace_metadata", "request_metadata")) | as_mapping(info.get("tags"))
    for row in as_list(dig(trace, "data", "spans") or trace.get("spans")) or [trace]:
        span = raw_span(as_mapping(row), line)
        span.resource = described
        span.attributes = {
            key: value if key.startswith("mlflow.") else parsed(value)
            for key, value in span.attributes.items()
        }
        yield span


def _spans(file: InputFile) -> Iterator[RawSpan]:
    for line, record in file.records(_records, ("traces",)):
        for trace in as_list(record.get("traces")) or [record]:
            yield from trace_spans(as_mapping(trace), line)


CONTAINER = Container(
    "MLflow", has_keys(r"mlflow\.(spanType|traceRequestId|traceInputs|trace_schema\.version)"), _spans
)
