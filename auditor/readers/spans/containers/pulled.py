"""Read the files that `pull` writes: one trace per line, with its scores and the store's own spans."""

import re
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any

import msgspec
from msgspec import Struct, field

from auditor.files.input_file import InputFile
from auditor.readers.spans.containers import langfuse, langsmith, mlflow, phoenix
from auditor.readers.spans.raw import Container, RawSpan


class PulledTrace(Struct):
    store: str = field(name="boundary_audit_pulled_from")
    id: str
    scores: dict[str, float]
    info: dict[str, Any]
    spans: list[dict[str, Any]]


_Convert = Callable[[PulledTrace, int], Iterable[RawSpan]]

_ADK = "gcp.vertex.agent"
_traces = msgspec.json.Decoder(PulledTrace)
_CONVERTERS: dict[str, _Convert] = {
    "Phoenix": lambda trace, line: (phoenix.api_span(row, line) for row in trace.spans),
    "MLflow": lambda trace, line: mlflow.trace_spans({"info": trace.info, "spans": trace.spans}, line),
    "Langfuse": lambda trace, line: (langfuse.raw_span(row, {"id": trace.id}, line) for row in trace.spans),
    "LangSmith": lambda trace, line: (langsmith.raw_span(row, line) for row in trace.spans),
}


def _spans(convert: _Convert, file: InputFile) -> Iterator[RawSpan]:
    for line, trace in file.records(_traces):
        for span in convert(trace, line):
            span.scores = trace.scores
            if not span.tracer and f"{_ADK}.event_id" in span.attributes:  # the store dropped the scope
                span.tracer = _ADK
            yield span


def _container(store: str) -> Container:
    mark = re.compile(rb'"boundary_audit_pulled_from"\s*:\s*"%b"' % store.encode())
    return Container(
        f"{store} pull", lambda file: bool(mark.search(file.head)), partial(_spans, _CONVERTERS[store])
    )


CONTAINERS = tuple(map(_container, _CONVERTERS))
