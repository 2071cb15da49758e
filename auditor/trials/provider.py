"""Inspect raw spans for errors of the model provider, and for the ids that reveal a cached response."""

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from auditor.files.input_file import InputFile
from auditor.model import Gaps
from auditor.readers.spans.containers import otlp, otlp_protobuf
from auditor.readers.spans.raw import ContainerError, RawSpan

# Rate limits, overloads and outages. Any other error, such as a prompt that is too long, may be the change's.
_FAULT = re.compile(
    r"rate.?limit|too many requests|overloaded|resource.?exhausted|throttl|service.?unavailable"
    r"|bad gateway|internal.?server.?error|api.?connection.?error|api.?timeout.?error|\bconnection error\b"
    r"|(?:status|code|\bhttp|\berror)\W{0,4}(?:408|429|5\d\d)\b",
    re.IGNORECASE,
)
_EXCEPTION = re.compile(r"^(?:E\s+)?([\w.]*(?:Error|Exception)\b.*)", re.MULTILINE)
_STATUS_KEYS = ("error.type", "status_code", "http.status_code", "http.response.status_code")
_ID_KEYS = ("gen_ai.response.id", "request_id")
_OUTPUT_KEYS = re.compile(r"output|response|completion")
_GENERATED_ID = re.compile(r"\b(?:chatcmpl-|resp_|msg_|call_|toolu_)[\w-]{16,}")
_SHORTEST_ID = 16  # characters; a stub's ids, such as `chatcmpl-1`, repeat without any cache


def has_fault(files: list[Path], failure: str) -> bool:
    """Whether the provider had a rate limit, an overload or an outage during a run.

    The evidence is a span in the trace `files`, or an exception in `failure`, the command's failure report.
    """
    errors = [*_EXCEPTION.findall(failure), *(error for span in _spans(files) for error in _errors(span))]
    # A failed assertion quotes the answer, which may be about anything.
    return any(
        _FAULT.search(error) for error in errors if not error.startswith(("AssertionError", "assert "))
    )


def response_ids(files: list[Path]) -> set[str]:
    """Return the response and tool call ids in the trace files.

    A provider generates them anew for each response, so a repeated id reveals a response cache.
    """
    ids: set[str] = set()
    for span in _spans(files):
        ids.update(str(span.get(key)) for key in _ID_KEYS if len(str(span.get(key))) >= _SHORTEST_ID)
        for key, value in span.attributes.items():
            if _OUTPUT_KEYS.search(key):
                ids.update(_GENERATED_ID.findall(str(value)))
    return ids


def _errors(span: RawSpan) -> Iterator[str]:
    if span.error is not None:
        yield span.error
        yield from (f"status {span.get(key)}" for key in _STATUS_KEYS if span.get(key))
    if span.get("success") is False:  # Claude Code marks a failed request this way
        yield f"status {span.get('status_code')} {span.get('error')}"
    if exception := span.event("exception"):
        yield f"{exception.get('exception.type')}: {exception.get('exception.message')}"


def _spans(files: list[Path]) -> Iterator[RawSpan]:
    for path in files:
        container = otlp_protobuf.CONTAINER if path.suffix == ".pb" else otlp.CONTAINER
        with suppress(ContainerError):  # a crash may have cut the file short
            yield from container.spans(InputFile(str(path), Gaps()))
