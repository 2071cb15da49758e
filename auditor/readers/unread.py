"""Traces that we know and do not read. The user is told which they are, and what to give instead."""

import re
from typing import NamedTuple

from auditor.files.json_sniffing import has_top_level
from auditor.files.sqlite import is_database

_SNIFFED_BYTES = 16 * 1024
_NOT_READ = "which this version does not read"
_SPANS = "its OpenTelemetry spans can be given instead"


class _Kind(NamedTuple):
    words: tuple[bytes, ...]  # all of them are near its start
    member: bytes  # a pattern for a member of one of its records
    reason: str


# These would be taken for Claude Code's stream.
_LOOKALIKES = (
    _Kind(
        (b'"qwen_code_version"',),
        rb'"qwen_code_version"\s*:',
        f"Qwen Code's stream, {_NOT_READ}; give its logs in ~/.qwen/projects",
    ),
    _Kind(
        (b'ToolCall"', b'"session_id"', b'"call_id"'),
        rb'"type"\s*:\s*"tool_call"\s*,\s*"subtype"',
        f"the Cursor CLI's stream, {_NOT_READ}, since it has no token counts for each request",
    ),
)
_OTHERS = (
    _Kind(
        (b'"resource',),
        rb'"resource(?:Logs|Metrics)"\s*:',
        f"OpenTelemetry logs or metrics, {_NOT_READ}; export traces",
    ),
    _Kind(
        (b'"data"',),
        rb'"type"\s*:\s*"(?:session\.(?:start|resume|shutdown)|assistant\.(?:turn_start|message|usage))"',
        f"a log of GitHub Copilot CLI, {_NOT_READ}; {_SPANS}",
    ),
    _Kind(
        (b'"role"', b'"content"'),
        rb'"role"\s*:\s*"(?:user|assistant)"\s*,\s*"message"\s*:\s*\{\s*"content"',
        f"a transcript of Cursor, {_NOT_READ}, since it has no token counts",
    ),
    _Kind(
        (b'"thread_id"',),
        rb'"type"\s*:\s*"thread\.started"',
        f"the output of `codex exec --json`, {_NOT_READ}; give the rollouts in ~/.codex/sessions",
    ),
    _Kind(
        (b'"ses_', b'"part"'),
        rb'"sessionID"\s*:',
        f"the output of `opencode run`, {_NOT_READ}; give ~/.local/share/opencode/opencode.db",
    ),
    _Kind(
        (b'"ses_', b'"modelID"'),
        rb'"sessionID"\s*:',
        f"a message in OpenCode's old storage, {_NOT_READ}; give the output of `opencode export`",
    ),
    _Kind(
        (b'"session_id"', b'"model"', b'"timestamp"'),
        rb'"type"\s*:\s*"init"',
        f"Gemini CLI's stream, {_NOT_READ}; give its chats in ~/.gemini/tmp",
    ),
)
_AGENTOPS = re.compile(
    rb'"span_attributes".{0,4000}?"agentops[".]|"event_type"\s*:\s*"llms"|"llm_events"', re.S
)


def lookalike(head: bytes) -> str | None:
    return _reason(head, _LOOKALIKES)


def unread_format(head: bytes) -> str | None:
    """For a file that no reader took."""
    if is_database(head) and (b"cursorDiskKV" in head or b"TABLE blobs" in head):
        return f"a database of Cursor, {_NOT_READ}, since it has no token counts for each request"
    if head.lstrip().startswith((b"{", b"[")) and _AGENTOPS.search(head[:_SNIFFED_BYTES]):
        return f"an export of AgentOps, {_NOT_READ}; {_SPANS}"
    return _reason(head, _OTHERS)


def _reason(head: bytes, kinds: tuple[_Kind, ...]) -> str | None:
    start = head[:_SNIFFED_BYTES]
    for kind in kinds:
        if all(word in start for word in kind.words) and has_top_level(start, re.compile(kind.member)):
            return kind.reason
    return None
