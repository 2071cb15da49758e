"""Tell from the first bytes of a file which kind of Claude Code file it is, if any."""

import re
from collections.abc import Iterator
from io import BytesIO
from itertools import islice
from typing import Any, Literal

import msgspec
from msgspec import UNSET, Struct, UnsetType

from auditor.files.json_records import decode
from auditor.files.json_scanner import Scanner
from auditor.files.json_sniffing import has_top_level, opens_with_json

# `lines` is a session log or a stream, and `wrapped` has SDK messages inside another program's JSON.
# A `sidecar` is the metadata file that gives a child's type, and a `journal` lists a workflow's children.
Layout = Literal["lines", "wrapped", "sidecar", "journal"]

_MESSAGE_TYPES = frozenset(
    {"user", "assistant", "system", "result", "progress", "attachment", "stream_event"}
)
_NOTE_TYPES = frozenset(
    {"summary", "file-history-snapshot", "queue-operation", "last-prompt", "mode", "permission-mode"}
    | {"ai-title", "custom-title", "agent-name", "agent-setting", "pr-link", "worktree-state"}
    | {"cost-state", "api-request-route"}
)
_OWN_KEY = re.compile(rb'"(?:parentUuid|isSidechain|leafUuid|parent_tool_use_id|modelUsage)"\s*:')
_LIKELY_KEY = re.compile(
    rb'"(?:sessionId|session_id|parentUuid|isSidechain|leafUuid|snapshot|agentId|assistant)"'
)
_SIDECAR_KEY = re.compile(rb'"agentType"\s*:\s*"')
_NOT_IN_SIDECAR = re.compile(rb'"(?:type|sessionId)"\s*:|[tT]okens"\s*:')
_SNIFFED_RECORDS = 40
_SIDECAR_BYTES = 20_000
_WRAPPER_DEPTH = 6
_WRAPPER_TIMES = ("capturedAt", "timestamp", "time", "ts")


class _Sniffed(Struct, gc=False, rename="camel"):
    """The fields of a record that show whether Claude Code wrote it."""

    type: Any = None
    session_id: Any = None
    stream_session: Any = msgspec.field(default=None, name="session_id")
    parent_uuid: str | UnsetType | None = UNSET
    uuid: Any = None
    agent_id: Any = None
    key: Any = None


_SNIFFED = msgspec.json.Decoder(_Sniffed)
ANY = msgspec.json.Decoder()


def layout_of(head: bytes) -> Layout | None:
    if head.startswith(b'{"parentUuid":'):
        return "lines"
    if len(head) < _SIDECAR_BYTES and has_top_level(head, _SIDECAR_KEY) and not _NOT_IN_SIDECAR.search(head):
        return "sidecar"
    if not (opens_with_json(head) and _LIKELY_KEY.search(head)):
        return None
    for raw in _first_records(head):
        if (record := _sniff(raw)) and (layout := _line_layout(record, raw)):
            return layout
    # The first record may be longer than the head.
    return "lines" if has_top_level(head, _OWN_KEY) else None


def _first_records(head: bytes) -> Iterator[bytes]:
    """Yield the first few possible JSON records in `head`, a file's first bytes.

    Whole lines come first, to get past a banner or damage. Then come the JSON values found by parsing, which
    may span lines.
    """
    yield from islice(BytesIO(head), _SNIFFED_RECORDS)
    yield from (raw for _, raw in islice(Scanner(head), _SNIFFED_RECORDS) if isinstance(raw, bytes))


def _line_layout(record: _Sniffed, raw: bytes) -> Layout | None:
    """Return the kind of Claude Code file that one record points to, or `None` if it points to none.

    The kinds are `lines` (a session log or streamed output), `journal` (a workflow's) and `wrapped` (SDK
    messages inside another program's JSON). `raw` is the record's JSON.
    """
    kind = str(record.type)
    if kind in ("started", "result") and record.agent_id and record.key:
        return "journal"
    if kind in _NOTE_TYPES and (record.session_id or b'"leafUuid"' in raw or b'"snapshot"' in raw):
        return "lines"
    if kind in _MESSAGE_TYPES:
        tied = record.session_id or record.stream_session or record.parent_uuid is not UNSET
        marked = record.uuid or b'"message"' in raw or b'"subtype"' in raw
        return "lines" if (tied and marked) or (kind == "assistant" and b'"input_tokens"' in raw) else None
    if b'"session_id"' in raw and b'"uuid"' in raw and _is_envelope(raw):
        return "wrapped"
    return None


def _is_envelope(raw: bytes) -> bool:
    """Whether a JSON record wraps an Agent SDK message, and is not a tracing span."""
    try:
        record = decode(ANY, raw)
    except msgspec.DecodeError:
        return False
    # A span may carry such a message as its input or output.
    is_span = any(key in record for key in ("trace_id", "traceId", "span_id", "spanId", "run_type"))
    return not is_span and unwrapped(record) is not None


def _sniff(raw: bytes) -> _Sniffed | None:
    try:
        return (
            decode(_SNIFFED, raw) if raw.lstrip().startswith(b"{") and raw.rstrip().endswith(b"}") else None
        )
    except msgspec.DecodeError:
        return None


def unwrapped(value: object, time: object = None, depth: int = 0) -> dict[str, Any] | None:
    """Return the Agent SDK message nested in another program's JSON record, or `None` if there is none.

    A message with no timestamp gets that of the nearest enclosing object, which the recursion passes as
    `time`.
    """
    if not isinstance(value, dict) or depth > _WRAPPER_DEPTH:
        return None
    if "session_id" in value and "uuid" in value and str(value.get("type")) in _MESSAGE_TYPES:
        return value | {"timestamp": value.get("timestamp") or time}
    time = next((value[key] for key in _WRAPPER_TIMES if isinstance(value.get(key), str | int | float)), time)
    return next(filter(None, (unwrapped(inner, time, depth + 1) for inner in value.values())), None)
