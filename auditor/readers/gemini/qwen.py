"""Read Qwen Code's chats. A session's log has its own turns, and telemetry for its subagents' requests.

Newer versions also give each subagent a transcript, which adds its tools' results.
"""

import re
from collections.abc import Iterator

import msgspec

from auditor.files.input_file import InputFile
from auditor.files.json_sniffing import has_top_level
from auditor.model import ModelCall, Thread
from auditor.probes.text import as_path
from auditor.readers.fields import version_of
from auditor.readers.format import Context, Part
from auditor.readers.gemini.content import OUTCOMES, text_of
from auditor.readers.gemini.qwen_records import Event, Record
from auditor.readers.gemini.qwen_turns import Turns, counted_call
from auditor.readers.sessions import Session
from auditor.readers.stamps import seconds

_RECORD = msgspec.json.Decoder(Record, strict=False)
_MARK = re.compile(rb'"message"\s*:\s*\{\s*(?:"role"\s*:\s*"\w+"\s*,\s*)?"parts"\s*:|"systemPayload"\s*:')
_METADATA_MARK = re.compile(rb'"parentSessionId"\s*:')
_SNIFFED_BYTES = 8192
_CHILDS_PROMPT = re.compile(r"([^#]+#[^#]+)#\d+")
_HARNESS_AGENTS = "managed-"  # the prefix of the harness's own agents, which maintain its memory


def recognises(file: InputFile) -> bool:
    start = file.head[:_SNIFFED_BYTES]
    if b'"parts"' in start or b'"systemPayload"' in start:
        return b'"sessionId"' in file.head and b'"parentUuid"' in file.head and has_top_level(start, _MARK)
    return _is_metadata_file(start)


def _is_metadata_file(start: bytes) -> bool:
    """Whether a file that begins with `start` is a subagent's metadata, which adds nothing to its log."""
    marked = b'"parentSessionId"' in start and b'"agentType"' in start and b'"createdAt"' in start
    return marked and has_top_level(start, _METADATA_MARK)


def read(file: InputFile, context: Context) -> Iterator[Part]:
    if _is_metadata_file(file.head[:_SNIFFED_BYTES]):
        return
    chat = _Chat(file.name, context)
    for line, record in file.records(_RECORD):
        chat.take(record, line)
    yield from (session.part() for session in chat.finish())


class _Chat:
    """A reader of one Qwen Code file, which routes each record to the agent that it belongs to."""

    def __init__(self, file: str, context: Context) -> None:
        self._file, self._context = file, context
        self._turns: dict[str, Turns] = {}
        self._relayed: dict[str, Session] = {}
        self._seen: set[str] = set()
        self._session_id = "unnamed"

    def take(self, record: Record, line: int) -> None:
        if record.uuid in self._seen and record.type != "assistant":
            return
        self._seen.add(record.uuid or "")
        top = self._session_id = record.session_id or self._session_id
        name = f"{top}#{record.agent_id}" if record.agent_id else top
        if name not in self._turns:
            session = self._session(name, record.agent_name, top if record.agent_id else None)
            session.workdir, session.version = (
                as_path(text_of(record.cwd)) or None,
                version_of(record.version),
            )
            self._turns[name] = Turns(session, self._context)
        event = record.system_payload.ui_event if record.system_payload else None
        if event is None:
            self._turns[name].take(record, line)
        elif child_match := _CHILDS_PROMPT.fullmatch(event.prompt_id or ""):
            if child_match[1] not in self._relayed:
                agent = event.subagent_name or child_match[1].partition("#")[2].rpartition("-")[0]
                self._relayed[child_match[1]] = self._session(child_match[1], agent, top)
            self._relay(self._relayed[child_match[1]], event, seconds(record.timestamp), line)
        elif event.name == "qwen-code.api_response":
            self._turns[name].expect(*self._call(event, seconds(record.timestamp), line))
        elif event.name == "qwen-code.api_error":
            self._turns[name].fail()

    def finish(self) -> Iterator[Session]:
        for turns in self._turns.values():
            yield from turns.finish()
        yield from self._relayed.values()

    def _session(self, name: str, agent: str | None, parent: str | None) -> Session:
        thread = Thread(agent or "", harness_prompt=True)
        thread.housekeeping = thread.agent.startswith(_HARNESS_AGENTS)
        return Session("qwen-code", name, name, self._file, thread, parent)

    def _call(self, event: Event, end_s: float | None, line: int) -> tuple[str, ModelCall]:
        key, call = counted_call(event.usage(), end_s, line, self._file, self._context.gaps)
        call.model, call.start_s = event.model, _before(end_s, event.duration_ms)
        return key, call

    def _relay(self, child: Session, event: Event, end_s: float | None, line: int) -> None:
        """Add to `child` a subagent's request, error or tool call from its parent's telemetry."""
        if event.name == "qwen-code.api_response":
            key, call = self._call(event, end_s, line)
            call.output_chars = len(text_of(event.response_text))
            child.calls[key] = call
        elif event.name == "qwen-code.api_error":
            child.thread.failed_requests += 1
        elif event.name == "qwen-code.tool_call" and child.calls:
            given = event.function_args if isinstance(event.function_args, dict) else None
            tool = self._context.probes.tool_call(event.function_name or "unnamed", given)
            tool.start_s, tool.end_s, tool.line = _before(end_s, event.duration_ms), end_s, line
            tool.outcome, tool.result_chars = OUTCOMES.get(str(event.status), "ok"), event.content_length
            call = next(reversed(child.calls.values()))
            call.tools.append(tool)
            call.output_chars = (call.output_chars or 0) + (tool.arguments_chars or 0)


def _before(end_s: float | None, duration_ms: float | None) -> float | None:
    """Return the start time that an end time and a duration imply, or None if either is missing or absurd."""
    return end_s - duration_ms / 1000 if end_s and duration_ms and 0 < duration_ms < end_s else None
