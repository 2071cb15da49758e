"""Tell which format a file is in, or else why it is not read and what to give instead."""

import re
from typing import NamedTuple

from auditor.files.archives import is_archive, is_office_document
from auditor.files.input_file import InputFile
from auditor.files.json_sniffing import has_top_level, opens_with_json
from auditor.files.sqlite import is_database, is_write_ahead_log
from auditor.model import Gaps
from auditor.readers.format import Format
from auditor.readers.pull_manifest import is_manifest, read_manifest
from auditor.readers.registry import FORMATS
from auditor.system.text import is_description

_OTHER_ARCHIVE = re.compile(rb"7z\xbc\xaf|Rar!\x1a\x07")


_SNIFFED_BYTES = 16 * 1024
_NOT_READ = "which this version does not read"
_SPANS = "its OpenTelemetry spans can be given instead"
_OPENHANDS = f"a log of OpenHands, {_NOT_READ}; {_SPANS}"


class _UnreadFormat(NamedTuple):
    """A trace format that we can recognise but do not read, with the message that says so."""

    words: tuple[bytes, ...]  # all of these occur near the start of the file
    member: bytes  # a pattern for a top-level member of one of its records
    reason: str


# These formats are tested before any reader, since they would be mistaken for Claude Code's stream.
_LOOKALIKES = (
    _UnreadFormat(
        (b"qwen_code_version",),
        rb'"qwen_code_version"\s*:',
        f"Qwen Code's stream, {_NOT_READ}; give its logs in ~/.qwen/projects",
    ),
    _UnreadFormat(
        (b"ToolCall", b'"session_id"', b'"call_id"'),
        rb'"type"\s*:\s*"tool_call"\s*,\s*"subtype"',
        f"the Cursor CLI's stream, {_NOT_READ}, since it has no token counts for each request",
    ),
)
_OTHERS = (
    _UnreadFormat(
        (b'"resource',),
        rb'"resource(?:Logs|Metrics)"\s*:',
        f"OpenTelemetry logs or metrics, {_NOT_READ}; export traces",
    ),
    _UnreadFormat(
        (b'"data"',),
        rb'"type"\s*:\s*"(?:session\.(?:start|resume|shutdown)|assistant\.(?:turn_start|message|usage))"',
        f"a log of GitHub Copilot CLI, {_NOT_READ}; {_SPANS}",
    ),
    _UnreadFormat(
        (b'"role"', b'"content"'),
        rb'"role"\s*:\s*"(?:user|assistant)"\s*,\s*"message"\s*:\s*\{\s*"content"',
        f"a transcript of Cursor, {_NOT_READ}, since it has no token counts",
    ),
    _UnreadFormat(
        (b'"thread_id"',),
        rb'"type"\s*:\s*"thread\.started"',
        f"the output of `codex exec --json`, {_NOT_READ}; give the rollouts in ~/.codex/sessions",
    ),
    _UnreadFormat(
        (b'"ses_', b'"part"'),
        rb'"sessionID"\s*:',
        f"the output of `opencode run`, {_NOT_READ}; give ~/.local/share/opencode/opencode.db",
    ),
    _UnreadFormat(
        (b'"ses_', b'"modelID"'),
        rb'"sessionID"\s*:',
        f"a message in OpenCode's old storage, {_NOT_READ}; give the output of `opencode export`",
    ),
    _UnreadFormat(
        (b'"session_id"', b'"model"', b'"timestamp"'),
        rb'"type"\s*:\s*"init"',
        f"Gemini CLI's stream, {_NOT_READ}; give its chats in ~/.gemini/tmp",
    ),
    _UnreadFormat((b'"source"', b'"timestamp"', b'"args"'), rb'"action"\s*:\s*"[a-z_]+"', _OPENHANDS),
    _UnreadFormat((b'"source"', b'"timestamp"', b'"extras"'), rb'"observation"\s*:\s*"[a-z_]+"', _OPENHANDS),
    _UnreadFormat(
        (b'"source"', b'"timestamp"'),
        rb'"kind"\s*:\s*"(?:Action|Observation|Message|SystemPrompt)Event"',
        _OPENHANDS,
    ),
    _UnreadFormat((b'"accumulated_token_usage"',), rb'"(?:stats|metrics|history)"\s*:', _OPENHANDS),
)
_OWN_FORMAT = "give spans instead, or convert it to our own format (docs/own-format.md)"
_BEDROCK = f"Amazon Bedrock's invocation logs, {_NOT_READ}, since they name no run or agent; {_OWN_FORMAT}"
_INSPECT = f"a log of Inspect, {_NOT_READ} as traces; give it with --scores, beside that eval's spans"
# Formats that come as JSON, as JSON inside JSON or as CSV, and so are recognised by keywords alone.
_BY_WORDS = (
    ((b"ModelInvocationLog", b"modelId"), _BEDROCK),
    ((b"inputContentType", b"requestId", b"modelId"), _BEDROCK),  # a long prompt comes before the schema
    (
        (b"request_id", b"spend", b"call_type", b"prompt_tokens"),
        f"LiteLLM's spend logs, {_NOT_READ}, since they name no agent or tool; turn on its `otel` callback",
    ),
    (
        (b"generation_id", b"tokens_prompt", b"tokens_completion"),
        f"OpenRouter's activity export, {_NOT_READ}, since it names no run or agent; {_OWN_FORMAT}",
    ),
)
_INSPECT_ARCHIVE = re.compile(rb"PK\x03\x04.{26}_journal/start\.json", re.DOTALL)
_INSPECT_MEMBER = re.compile(rb'"eval"\s*:\s*\{')
_AGENTOPS = re.compile(
    rb'"span_attributes".{0,4000}?"agentops[".]|"event_type"\s*:\s*"llms"|"llm_events"', re.S
)


def recognise(file: InputFile, gaps: Gaps) -> Format | None:
    """Return the file's format, or add a gap and return None. The caller opens any archive first."""
    head = file.head
    if is_office_document(head):
        gaps.add("unrelated_files", file.name, "an office document; save a sheet of calls as CSV")
    elif reason := _why_not_opened(file):
        file.give_up(reason)
    elif is_manifest(head):
        read_manifest(head, file.name, gaps)
    elif reason := _why_lookalike(head):
        file.give_up(reason, "unread_format")
    elif not head or head.isspace():
        if not file.broken:
            gaps.add("unrelated_files", file.name, "an empty file")
    elif known := next((candidate for candidate in FORMATS if candidate.recognises(file)), None):
        return known
    elif is_inspect_log(head):
        # An Inspect log often lies beside the traces to give their scores, so it is not lost input.
        gaps.add("unrelated_files", file.name, _INSPECT)
    elif reason := _why_unread(head):
        file.give_up(reason, "unread_format")
    elif not file.broken:
        gaps.add("unrelated_files", file.name, _why_unknown(head))
    return None


def _why_not_opened(file: InputFile) -> str | None:
    """Return why an archive or a SQLite write-ahead log cannot be read, or `None` for any other file.

    This is tested before the trace formats, which might otherwise match a record inside the container.
    """
    if is_archive(file.head) and not is_inspect_log(file.head):
        return "an archive inside too many others; unpack them first"
    if _OTHER_ARCHIVE.match(file.head):
        return "a 7z or RAR archive; unpack it first, or make it a zip or a tar"
    if is_write_ahead_log(file.head) and not file.local_path:
        return "a database's latest changes, which are read only on disk; unpack it and the database"
    return None


def _why_unknown(head: bytes) -> str:
    """Return a message that says what a file is, when it is in no known trace format."""
    if is_description(head):
        # An audit stores this reason, and may be opened by either the command or the app.
        return "a description, not a trace; give it with --system, or under Descriptions in the app"
    if head.startswith(b"version https://git-lfs"):
        return "a Git LFS pointer in place of the file; run `git lfs pull`"
    if is_database(head):
        return "a SQLite database, but not one of OpenCode, Google ADK, Mastra or Agno"
    if is_write_ahead_log(head):
        return "a database's latest changes, which are read with the database"
    return "binary data in no known trace format" if b"\x00" in head else "not a known trace format"


def _why_lookalike(head: bytes) -> str | None:
    """Return the message for an unsupported format that resembles Claude Code's streamed output.

    Return `None` if `head`, the file's first bytes, matches no such format.
    """
    return _matching_reason(head, _LOOKALIKES)


def _why_unread(head: bytes) -> str | None:
    """Return a message that names a known but unsupported trace format and says what to do about it.

    Return `None` if `head`, the file's first bytes, matches no such format.
    """
    if is_database(head) and (b"cursorDiskKV" in head or b"TABLE blobs" in head):
        return f"a database of Cursor, {_NOT_READ}, since it has no token counts for each request"
    if head.lstrip().startswith((b"{", b"[")) and _AGENTOPS.search(head[:_SNIFFED_BYTES]):
        return f"an export of AgentOps, {_NOT_READ}; {_SPANS}"
    start = head[:_SNIFFED_BYTES]
    record = start if opens_with_json(start) else start.partition(b"\n")[0]  # of a CSV file, its header
    named = (reason for words, reason in _BY_WORDS if all(word in record for word in words))
    return _matching_reason(head, _OTHERS) or next(named, None)


def is_inspect_log(head: bytes) -> bool:
    start = head[:_SNIFFED_BYTES]
    is_json = b'"task_id"' in start and b'"status"' in start and has_top_level(start, _INSPECT_MEMBER)
    return is_json or _INSPECT_ARCHIVE.match(head) is not None


def _matching_reason(head: bytes, formats: tuple[_UnreadFormat, ...]) -> str | None:
    """Return the message of the first of `formats` that matches a file's first bytes, or `None`."""
    start = head[:_SNIFFED_BYTES]
    for known in formats:
        if all(map(start.__contains__, known.words)) and has_top_level(start, re.compile(known.member)):
            return known.reason
    return None
