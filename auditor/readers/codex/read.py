"""Recognise Codex's rollouts (session logs), and turn each thread into a `Part` for assembly."""

import re
from collections.abc import Iterator

import msgspec

from auditor.files.input_file import InputFile
from auditor.files.json_sniffing import has_top_level
from auditor.model import Thread
from auditor.readers.codex.cursor import Cursor
from auditor.readers.codex.items import as_object, text_of
from auditor.readers.codex.records import Line, Payload, Rollout
from auditor.readers.fields import version_of
from auditor.readers.format import Context, Part
from auditor.readers.stamps import seconds

_LINE = msgspec.json.Decoder(Line, strict=False)
_LINE_TYPE = re.compile(rb'"type"\s*:\s*"(?:session_meta|response_item|turn_context|event_msg)"')


def recognises(file: InputFile) -> bool:
    return b'"payload"' in file.head and has_top_level(file.head, _LINE_TYPE)


def read(file: InputFile, context: Context) -> Iterator[Part]:
    cursor: Cursor | None = None
    first_own = 0  # the lines before this one are a copy of the parent's
    for number, line in file.records(_LINE):
        if line.payload is None:
            continue
        time_s = seconds(line.timestamp)
        if line.type == "session_meta":
            if cursor is None or _starts_another(cursor.rollout, line.payload):
                if cursor:
                    yield _part(cursor.finish())
                cursor = Cursor(_rollout(line.payload, file.name, time_s), line.payload, context)
                first_own = line.payload.subagent_history_start_ordinal or 0
            continue
        if cursor is None:
            reason = "the rollout lacks its first line, so it is taken for a session of its own"
            context.gaps.add("doubtful_records", file.name, reason, number)
            unnamed = _rollout(Payload(id=f"rollout-{time_s or file.name}"), file.name, None)
            cursor = Cursor(unnamed, Payload(), context)
        if line.ordinal is not None and line.ordinal < first_own:
            cursor.inherit(line.type, line.payload)
        else:
            cursor.take(line.type, line.payload, time_s, number or 1)
    if cursor:
        yield _part(cursor.finish())


def _starts_another(rollout: Rollout, meta: Payload) -> bool:
    """Whether `meta`, a `session_meta` line, starts the log of another thread than `rollout`.

    It does not if it is a fork's copy of an ancestor's line.
    """
    is_copy = rollout.parent or rollout.forked_from
    return meta.id != rollout.id and not (is_copy and len(rollout.calls) == len(rollout.inherited))


def _rollout(meta: Payload, file: str, time_s: float | None) -> Rollout:
    origin = as_object(meta.source).get("subagent")
    spawn = as_object(as_object(origin).get("thread_spawn"))
    rollout = Rollout(str(meta.id or file), file, Thread("", harness_prompt=True))
    rollout.forked_from, rollout.version = meta.forked_from_id, version_of(meta.cli_version)
    rollout.parent = text_of(spawn.get("parent_thread_id")) or meta.parent_thread_id
    rollout.role = text_of(spawn.get("agent_role") or spawn.get("agent_type")) or meta.agent_role
    rollout.path = text_of(spawn.get("agent_path")) or meta.agent_path
    rollout.start_s, rollout.workdir = seconds(meta.timestamp) or time_s, text_of(meta.cwd) or None
    if origin and not spawn:  # such as "review", {"other": "guardian"} or {"other": "agent_job:ID"}
        label = text_of(as_object(origin).get("other", origin))
        rollout.purpose = label.partition(":")[0][:40] or "housekeeping"
    return rollout


def _part(rollout: Rollout) -> Part:
    threads = filter(None, (rollout.id, rollout.parent, rollout.forked_from))
    return Part([f"thread {thread}" for thread in threads], msgspec.msgpack.encode(rollout))
