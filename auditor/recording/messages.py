"""The messages that `bootstrap/` sends from each of the command's Python processes, as lines of JSON."""

from typing import Any

import msgspec
from msgspec import Struct

from auditor.recording.result import CaseOutcome


class _Message(Struct, tag_field="kind"):
    lane: str


class Hello(_Message, tag="hello"):
    pass


class SpanStarted(_Message, tag="span_started"):
    trace_id: str
    span_id: str


class SpanEnded(_Message, tag="span"):
    trace_id: str
    span_id: str
    resource: list[Any]
    scope: Any
    span: msgspec.Raw


class ModelRequest(_Message, tag="model_request"):
    expects_span: bool
    missing: list[str]  # the packages without which the request gets no span
    installer: list[str]  # the start of the command that installs them
    project_has_tracing: bool


class Unreported(_Message, tag="unreported"):
    responses: int  # model responses whose token counts are on no span, though one was expected
    project_has_tracing: bool


class PytestStarted(_Message, tag="pytest_started"):
    pass


class Listed(_Message, tag="listed"):
    names: list[str]


class CaseStarted(_Message, tag="case_started"):
    name: str


class CaseEnded(_Message, tag="case_ended"):
    outcome: CaseOutcome
    failure: str


class Imported(_Message, tag="imported"):
    files: list[str]


class Fault(_Message, tag="fault"):
    subject: str
    error: str


Message = (
    Hello
    | SpanStarted
    | SpanEnded
    | ModelRequest
    | Unreported
    | PytestStarted
    | Listed
    | CaseStarted
    | CaseEnded
    | Imported
    | Fault
)
DECODER: "msgspec.json.Decoder[Message]" = msgspec.json.Decoder(Message)
