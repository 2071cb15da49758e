"""Read Gemini CLI's chats. A file holds one session, and logs a message again as its tools progress."""

import re
from collections.abc import Iterator
from typing import Any

import msgspec
from msgspec import Struct, field

from auditor.files.input_file import InputFile
from auditor.files.json_sniffing import has_top_level
from auditor.model import Crossing, ModelCall, Thread, ToolCall
from auditor.probes.text import as_path
from auditor.readers.format import Context, Part
from auditor.readers.gemini.content import OUTCOMES, parts_of, result_of, take_counts, text_of
from auditor.readers.sessions import Session, Spawn
from auditor.readers.stamps import Timestamp, seconds
from auditor.readers.transcripts import Count, check_total, include_cache


class _Tokens(Struct, gc=False):
    input: Count | None = None
    output: Count | None = None
    cached: Count | None = None
    thoughts: Count | None = None
    tool: Count | None = None  # what the provider's own tools added to the prompt
    total: Count | None = None


class _Tool(Struct, gc=False, rename="camel"):
    id: Any = None
    name: str | None = None
    args: Any = None
    result: Any = None
    status: Any = None
    timestamp: Timestamp = None
    agent_id: str | None = None


class _Record(Struct, gc=False, rename="camel"):
    """One record of a Gemini CLI chat: a header, a message or an update.

    Older versions write one header that holds the messages.
    """

    session_id: str | None = None
    start_time: Timestamp = None
    kind: Any = None
    directories: Any = None
    messages: "list[_Record] | None" = None
    update: "_Record | None" = field(default=None, name="$set")
    id: str | None = None
    type: str | None = None
    timestamp: Timestamp = None
    content: Any = None
    model: str | None = None
    tokens: _Tokens | None = None
    tool_calls: list[_Tool] | None = None


_RECORD = msgspec.json.Decoder(_Record, strict=False)
_MARK = re.compile(rb'"projectHash"\s*:|"type"\s*:\s*"gemini"')
_PARENT_FOLDER = re.compile(r"([0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})[/\\][^/\\]+$")
_REPORT = re.compile(
    r"Subagent '([^'\n]{1,100})' finished\.\s+Termination Reason: (\w+)\s+Result:\s?(.*)", re.S
)
_WORKSPACE = re.compile(r"(?:Workspace Directories:\*\*\s+- |working in the directory: )(.+)")
_DELEGATING = ("invoke_agent", "delegate_to_agent")


def recognises(file: InputFile) -> bool:
    head = file.head
    likely = b'"projectHash"' in head or (b'"gemini"' in head and b'"tokens"' in head)
    return likely and has_top_level(head, _MARK)


def read(file: InputFile, context: Context) -> Iterator[Part]:
    chats: dict[tuple[str | None, Timestamp], _Chat] = {}
    chat = None
    for line, record in file.records(_RECORD, split_keys=("messages",)):
        if record.session_id or chat is None:
            key = record.session_id, record.start_time
            chat = chats[key] = chats.get(key) or _Chat(record, file.name, line, context)
        for message in (record.update or record).messages or [record]:
            chat.keep(message, line)
    for chat in chats.values():
        yield chat.follow().part()


class _Chat:
    """The messages of one Gemini CLI session, collected so that each is read once in its final form."""

    def __init__(self, header: _Record, file: str, line: int, context: Context) -> None:
        self._probes, self._gaps = context.probes, context.gaps
        name = header.session_id or f"chat-{header.id or file}"
        self._session = Session("gemini-cli", name, name, file, Thread("", harness_prompt=True))
        if header.session_id is None:
            reason = "the chat lacks its first line, so it is taken for a session of its own"
            self._gaps.add("doubtful_records", file, reason, line)
        if header.kind == "subagent":  # older versions give it the id of its parent
            folder = _PARENT_FOLDER.search(file)
            self._session.id, self._session.parent = (
                f"{name} {header.start_time}",
                folder[1] if folder else name,
            )
        self._messages: dict[str, tuple[int, _Record]] = {}
        self._tools: set[tuple[str, str | None]] = set()

    def keep(self, message: _Record, line: int) -> None:
        """Store a message, replacing any earlier version of it. `line` is its line number.

        The earlier version's line and time are kept, as are its counts, model and tool calls if this one
        lacks them.
        """
        if message.type:
            key = message.id or f"{message.timestamp} {message.type}"
            line, before = self._messages.get(key, (line, message))
            message.tokens, message.model = message.tokens or before.tokens, message.model or before.model
            message.tool_calls = message.tool_calls or before.tool_calls
            message.timestamp = before.timestamp or message.timestamp
            self._messages[key] = line, message

    def follow(self) -> Session:
        """Turn the collected messages into model calls, and return the session."""
        session, call = self._session, ModelCall()
        for key, (line, message) in self._messages.items():
            time_s = seconds(message.timestamp)
            if message.type == "user":
                call.start_s = time_s
                self._take_user_message(text_of(message.content), message.content, call)
            elif message.type == "error" and "API Error" in text_of(message.content)[:50]:
                session.thread.failed_requests += 1
                session.thread.ending = "error"
            elif (message.type == "gemini" or message.tokens) and self._is_request(message):
                call.model, call.end_s, call.line = message.model, time_s, line
                self._respond(key, message, call)
                session.calls[key], session.thread.ending = call, None
                call = ModelCall(start_s=max(filter(None, (tool.end_s for tool in call.tools)), default=None))
        return session

    def _take_user_message(self, text: str, content: object, call: ModelCall) -> None:
        """Record a `user` message: the working directory, a compaction summary, or a prompt.

        `text` is the text of the message parts in `content`. `call` is the next model call, which is flagged
        as following a compaction or a person's prompt.
        """
        session = self._session
        if text.startswith("<session_context>"):
            found = _WORKSPACE.search(text)
            session.workdir = session.workdir or (as_path(found[1].strip()) if found else None)
        elif "<state_snapshot>" in text[:200]:
            call.compacted = True
        elif text and not any(parts_of(content, "functionResponse")):
            call.prompted = session.parent is None
            session.prompt_print = session.prompt_print or self._probes.brief(text).fingerprint

    def _is_request(self, message: _Record) -> bool:
        """Whether a model wrote this reply. The harness writes some, and repeats some after a compaction."""
        asked = {(str(tool.id), tool.name) for tool in message.tool_calls or ()}
        is_new = bool(asked - self._tools) if asked else message.model is not None
        self._tools |= asked
        return message.tokens is not None or is_new

    def _respond(self, key: str, message: _Record, call: ModelCall) -> None:
        if (tokens := message.tokens) and tokens.input:
            prompt = tokens.input + (tokens.tool or 0)
            take_counts(
                call, prompt, tokens.cached or 0, tokens.output or 0, tokens.thoughts or 0, tokens.total
            )
            include_cache(call, self._session.file, self._gaps)
            check_total(call, tokens.total, self._session.file, self._gaps)
        for logged in message.tool_calls or ():
            call.tools.append(self._tool(key, logged, call))
        call.output_chars = len(text_of(message.content)) + sum(t.arguments_chars or 0 for t in call.tools)

    def _tool(self, key: str, logged: _Tool, call: ModelCall) -> ToolCall:
        given = logged.args if isinstance(logged.args, dict) else {}
        tool = self._probes.tool_call(logged.name or "unnamed", given)
        tool.start_s, tool.line = call.end_s, call.line
        tool.outcome = OUTCOMES.get(str(logged.status), "unfinished")
        result = "".join(map(result_of, parts_of(logged.result, "functionResponse"))) + text_of(logged.result)
        if tool.outcome != "unfinished":
            tool.end_s = seconds(logged.timestamp)
            if logged.result is not None:
                self._probes.tool_result(tool, result)
        report = _REPORT.match(result)
        if tool.name == "complete_task":
            tool.role = "control"
        # Older versions offer each agent as a tool of its name.
        elif tool.name in _DELEGATING or logged.agent_id or (report and report[1] == tool.name):
            tool.role = "delegate"
            agent = text_of(given.get("agent_name")) if tool.name in _DELEGATING else tool.name
            crossing = Crossing(0, agent, outcome=tool.outcome, tool_at=len(call.tools), line=call.line)
            crossing.start_s, crossing.end_s = tool.start_s, tool.end_s
            crossing.brief = self._probes.brief(text_of(given.get("prompt")) or given)
            if tool.result_chars is not None:
                crossing.answer = self._probes.answer(report[3] if report else result)
                crossing.answer.chars = len(result)
                crossing.outcome = OUTCOMES.get(report[2], "error") if report else tool.outcome
            self._session.spawns[f"{key} {len(call.tools)}"] = Spawn(crossing, key, logged.agent_id)
        return tool
