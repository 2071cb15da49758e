"""Build one Qwen Code agent's model calls and subagent uses from that agent's own records."""

import re
from collections.abc import Iterator
from typing import Any

from auditor.model import Crossing, Gaps, ModelCall, ToolCall
from auditor.readers.format import Context
from auditor.readers.gemini.content import OUTCOMES, parts_of, result_of, take_counts, text_of
from auditor.readers.gemini.qwen_records import QwenUsage, Record, ToolResult
from auditor.readers.sessions import Session, Spawn
from auditor.readers.stamps import seconds
from auditor.readers.transcripts import check_total, include_cache

_DELEGATING = ("agent", "task")
_CONTROLS = ("send_message", "task_stop", "list_agents")
_RECEIPT_ID = re.compile(r"^(?:task_id|agentId): (\S+)", re.M)
_NOTICE = re.compile(r"<task-id>([^<]+)</task-id>.*?<status>(\w+)</status>", re.S)
_NOTICES_RESULT = re.compile(r"<result>(.*)</result>", re.S)


def counted_call(
    usage: QwenUsage, end_s: float | None, line: int, file: str, gaps: Gaps
) -> tuple[str, ModelCall]:
    """Return (key, model call) for a usage record that was logged at `end_s`, at `line` of `file`.

    Qwen Code logs a request both as a chat message and as a telemetry event, with no shared id. So the key
    that matches them is made of the token counts, or of the time if there are none.
    """
    call = ModelCall(end_s=end_s, line=line)
    if not (prompt := usage.prompt_token_count):
        return f"uncounted {end_s}", call
    cached, output = usage.cached_content_token_count or 0, usage.candidates_token_count or 0
    take_counts(call, prompt, cached, output, usage.thoughts_token_count or 0, usage.total_token_count)
    include_cache(call, file, gaps)
    check_total(call, usage.total_token_count, file, gaps)
    return f"{prompt} {cached} {output}", call


class Turns:
    """A state machine that fills in a `Session` from one agent's records, taken in order."""

    def __init__(self, session: Session, context: Context) -> None:
        self._session, self._probes, self._gaps = session, context.probes, context.gaps
        self._next = ModelCall()
        self._expected: list[tuple[str, ModelCall]] = []
        self._waiting: list[tuple[str, ToolCall, Spawn | None]] = []
        self._key: str | None = None  # the key of the latest request
        self._responses: set[tuple[str | None, str]] = set()

    def expect(self, key: str, call: ModelCall) -> None:
        """Queue a request seen in telemetry, until a chat message with the same token counts (`key`) is read.

        If none follows, the harness made the request for itself.
        """
        self._expected.append((key, call))

    def fail(self) -> None:
        self._session.thread.failed_requests += 1
        self._session.thread.ending = "error"

    def finish(self) -> Iterator[Session]:
        """Yield the agent's session, unless it is a subagent's and has no calls, and then any side requests.

        Those are requests in the telemetry that match no chat message. Each is a session of its own, marked
        as the harness's own work.
        """
        if self._session.calls or self._session.parent is None:  # older transcripts have no counts
            yield self._session
        for key, call in self._expected:
            yield self._session.chore("side-query", f"{key} {call.end_s}", call)

    def take(self, record: Record, line: int) -> None:
        parts, time_s = record.message.parts if record.message else None, seconds(record.timestamp)
        if record.type == "assistant":
            self._respond(record, parts, time_s, line)
        elif record.type == "tool_result":
            self._next.start_s = time_s
            for response in parts_of(parts, "functionResponse"):
                self._result(response, record.tool_call_result or ToolResult(), time_s)
        elif record.type == "user":
            self._next.start_s = time_s
            self._take_user_message(text_of(parts), record.subtype, time_s)
        elif record.subtype == "chat_compression":
            self._next.compacted = True
        elif record.subtype == "slash_command" and record.system_payload:
            self._next.compacted_on_request |= text_of(record.system_payload.raw_command).startswith(
                "/compress"
            )

    def _take_user_message(self, text: str, subtype: str | None, time_s: float | None) -> None:
        """Record a `user` record: a prompt, or notifications that background children have ended."""
        session = self._session
        if subtype is None:
            self._next.prompted = session.parent is None
            session.prompt_print = session.prompt_print or self._probes.brief(text).fingerprint
        for notice in text.split("<task-notification>")[1:]:
            found, result = _NOTICE.match(notice.lstrip()), _NOTICES_RESULT.search(notice)
            for spawn in session.spawns.values():
                crossing = spawn.crossing
                if found and spawn.child == self._name(found[1]) and crossing.answer is None:
                    crossing.outcome, crossing.end_s = OUTCOMES.get(found[2], "error"), time_s
                    crossing.answer = self._probes.answer(result[1] if result else notice)
                    crossing.answer.chars = len(notice)

    def _respond(self, record: Record, parts: object, time_s: float | None, line: int) -> None:
        session = self._session
        if record.uuid and (record.uuid, str(parts)) in self._responses:
            return
        self._responses.add((record.uuid, str(parts)))
        # A subagent's tool calls are records of their own, after the one with the counts.
        if record.usage_metadata or session.parent is None:
            self._begin(record, time_s, line)
        if self._key is None:
            return
        call = session.calls[self._key]
        call.output_chars = (call.output_chars or 0) + len(text_of(parts))
        for asked in parts_of(parts, "functionCall"):
            given = asked["args"] if isinstance(asked.get("args"), dict) else {}
            tool = self._probes.tool_call(text_of(asked.get("name")) or "unnamed", given)
            tool.start_s, tool.line = time_s, line
            tool.role = (
                "delegate" if tool.name in _DELEGATING else "control" if tool.name in _CONTROLS else "work"
            )
            spawn = (
                self._spawn(given, text_of(asked.get("id")), tool, call) if tool.role == "delegate" else None
            )
            self._waiting.append((text_of(asked.get("id")), tool, spawn))
            call.tools.append(tool)
            call.output_chars += tool.arguments_chars or 0

    def _begin(self, record: Record, time_s: float | None, line: int) -> None:
        session, before = self._session, self._next
        key, call = counted_call(record.usage_metadata or QwenUsage(), time_s, line, session.file, self._gaps)
        call.model, call.prompted, call.compacted = record.model, before.prompted, before.compacted
        call.compacted_on_request = before.compacted and before.compacted_on_request
        # A subagent's telemetry, which is in another file, has the true start.
        call.start_s = before.start_s if session.parent is None else None
        for at in reversed(range(len(self._expected))):
            if self._expected[at][0] == key or call.input_tokens is None:
                call.start_s = self._expected.pop(at)[1].start_s or call.start_s
                break
        self._key = key if session.parent else f"{key} {record.uuid}"
        session.calls[self._key], self._next, self._waiting = call, ModelCall(), []
        session.thread.window_tokens = record.context_window_size or session.thread.window_tokens
        session.thread.ending = None

    def _spawn(self, given: dict[str, Any], call_id: str, tool: ToolCall, call: ModelCall) -> Spawn:
        named = text_of(given.get("subagent_type"))
        crossing = Crossing(0, named or "fork", outcome="unfinished", tool_at=len(call.tools), line=tool.line)
        crossing.kind, crossing.start_s = "fork" if crossing.agent == "fork" else "call", tool.start_s
        crossing.brief = self._probes.brief(text_of(given.get("prompt")))
        spawn = Spawn(crossing, self._key, self._name(f"{crossing.agent}-{call_id}") if call_id else None)
        self._session.spawns[f"{self._key} {len(call.tools)}"] = spawn
        return spawn

    def _name(self, agent_id: str) -> str:
        return f"{self._session.parent or self._session.name}#{agent_id}"

    def _result(self, response: dict[str, Any], logged: ToolResult, time_s: float | None) -> None:
        """Record a tool's result on its call, and on its crossing if the tool started a subagent.

        `response` is the `functionResponse` that the model got, and `logged` is Qwen Code's own record of the
        status and the displayed result. They are matched to the call by id, or by name and order in old
        versions that log no id.
        """
        same_id = (entry for entry in self._waiting if entry[0] == response.get("id"))
        same_name = (
            entry for entry in self._waiting if not entry[0] and entry[1].name == response.get("name")
        )
        if (found := next(same_id, None) or next(same_name, None)) is None:
            return
        self._waiting = [entry for entry in self._waiting if entry is not found]
        call_id, tool, spawn = found
        text, body = result_of(response), response.get("response")
        self._probes.tool_result(tool, text)
        failed = isinstance(body, dict) and "error" in body
        tool.outcome, tool.end_s = OUTCOMES.get(str(logged.status), "error" if failed else "ok"), time_s
        if spawn is None:
            return
        shown = logged.result_display if isinstance(logged.result_display, dict) else {}
        crossing = spawn.crossing
        if agent := text_of(shown.get("subagentName")):
            crossing.agent, crossing.kind = agent, "fork" if agent == "fork" else "call"
            spawn.child = self._name(f"{agent}-{call_id}") if call_id else None
        if shown.get("status") == "background" or text.startswith("Background agent launched"):
            crossing.background = True
            spawn.child = self._name(receipt[1]) if (receipt := _RECEIPT_ID.search(text)) else spawn.child
        else:
            crossing.outcome = OUTCOMES.get(
                str(shown.get("terminateReason") or shown.get("status")), tool.outcome
            )
            crossing.answer, crossing.end_s = self._probes.answer(text), time_s
