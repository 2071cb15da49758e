"""Build the model calls and subagent uses of one OpenCode session from its messages."""

import re
from collections.abc import Iterator

from auditor.model import Crossing, ModelCall, Outcome, Thread, ToolCall
from auditor.probes.text import as_path, as_text
from auditor.readers.fields import version_of, whole_output
from auditor.readers.format import Context, Part
from auditor.readers.opencode.records import About, Info, Message, Metadata, Piece, State, Tokens
from auditor.readers.sessions import Session, Spawn
from auditor.readers.stamps import seconds
from auditor.readers.transcripts import check_total

_TASK = re.compile(r'\s*<task id="([^"]+)" state="(\w+)">')
_RESULT = re.compile(r"<task_(?:result|error)>\n?(.*?)\n?</task_", re.S)
_STOPPED = re.compile(r"aborted|cancelled|user rejected|user dismissed", re.I)
_COMMAND = re.compile(r"[\w:./-]{1,64}")


class Follower:
    """A state machine that fills in a `Session` from OpenCode's messages, taken in order."""

    def __init__(self, about: About, file: str, context: Context) -> None:
        thread = Thread(_text(about.agent) if about.parent else "", harness_prompt=True)
        self._session = Session("opencode", about.id, about.id, file, thread, about.parent)
        self._session.workdir = as_path(_text(about.directory)) or None
        self._session.version = version_of(about.version)
        self._probes, self._gaps = context.probes, context.gaps
        self._next = ModelCall()
        self._chores: list[Session] = []

    def parts(self) -> Iterator[Part]:
        """Yield the session encoded for assembly, then each compaction request as a session of its own."""
        return (session.part() for session in (self._session, *self._chores))

    def take(self, message: Message, line: int) -> None:
        info = message.info
        if info.role == "user":
            self._take_user_message(message)
        elif info.role == "assistant":
            thread = self._session.thread
            if self._session.parent and info.summary is not True:
                thread.agent = thread.agent or _text(info.agent or info.mode)
            thread.failed_requests += sum(piece.type == "retry" for piece in message.parts)
            start_s = seconds(info.time.created)
            for index, pieces in enumerate(_steps(message.parts)):
                key = f"{info.id or start_s} {index}"
                start_s = self._step(key, info, pieces, start_s, line)
            thread.ending = _ending(info)
            thread.failed_requests += thread.ending == "error"

    def _take_user_message(self, message: Message) -> None:
        session, typed = self._session, []
        for piece in message.parts:
            if piece.type == "compaction":
                self._next.compacted_on_request = piece.auto is False
            elif piece.type == "subtask" and not session.calls and _COMMAND.fullmatch(_text(piece.command)):
                session.task = f"/{piece.command}"
            elif piece.type == "text" and not piece.synthetic:
                typed.append(_text(piece.text))
            elif piece.type == "text" and (notice := _TASK.match(_text(piece.text))):
                for spawn in session.spawns.values():
                    if spawn.child == notice[1] and spawn.crossing.outcome == "unfinished":
                        self._answered(spawn.crossing, piece.text, seconds(message.info.time.created))
        if typed:
            self._next.prompted = session.parent is None
            if session.prompt_print is None:
                session.prompt_print = self._probes.brief("\n".join(typed)).fingerprint

    def _step(
        self, key: str, info: Info, pieces: list[Piece], start_s: float | None, line: int
    ) -> float | None:
        """Record one request under `key`, and return when it and its tools had ended, or None if unknown.

        `pieces` are the parts of the message `info` that belong to that request. If no model served it, only
        its tools are recorded and `start_s` is returned.
        """
        counted = pieces[-1] if pieces and pieces[-1].tokens else None
        # Before a step has ended, a message of several steps still has the counts of the one before.
        tokens = counted.tokens if counted else info.tokens if key.endswith(" 0") else None
        if tokens and not (tokens.input or tokens.output or tokens.cache.read or tokens.cache.write):
            tokens = None
        # A command runs its tool in a message that no model wrote.
        asked = tokens is not None or any(piece.type == "step-start" for piece in pieces)
        tools: list[ToolCall] = []
        for piece in pieces:
            if piece.type == "tool" and piece.state:
                tools.append(self._tool(piece, piece.state, key, len(tools), asked, line))
        if not asked or (tokens is None and info.error):
            self._session.thread.loose_tools += tools
            return start_s
        is_summary = info.summary is True
        call = ModelCall() if is_summary else self._next
        call.model, call.provider, call.start_s, call.line = info.model, info.provider, start_s, line
        call.tools, call.stated_usd = tools, (counted.cost if counted else info.cost) or None
        written = [piece for piece in pieces if piece.type in ("text", "reasoning")]
        call.output_chars = sum(len(_text(piece.text)) for piece in written)
        call.output_chars += sum(tool.arguments_chars or 0 for tool in tools)
        ends_s = [*(seconds(piece.time.end) for piece in written), *(tool.start_s for tool in tools)]
        call.end_s = max(filter(None, ends_s), default=None) or seconds(info.time.completed)
        if tokens:
            _take_counts(call, tokens)
            check_total(call, tokens.total, self._session.file, self._gaps)
        if is_summary:
            self._chores.append(self._session.chore("compact", key, call))
            self._next.compacted = True
        else:
            self._session.calls[key], self._next = call, ModelCall()
        return max(filter(None, [call.end_s, *(tool.end_s for tool in tools)]), default=None)

    def _tool(self, piece: Piece, state: State, key: str, at: int, asked: bool, line: int) -> ToolCall:
        """Return the tool call in a message part, and record a subagent's start if the tool is `task`.

        `key` names the request, and `at` is the tool's index in it. `asked` is false if a command, and not a
        model, ran the tool.
        """
        given = state.input if isinstance(state.input, dict) else {}
        metadata = state.metadata or Metadata()
        tool = self._probes.tool_call(piece.tool or "unnamed", given)
        tool.start_s, tool.end_s, tool.line = seconds(state.time.start), seconds(state.time.end), line
        result = _text(state.error if state.status == "error" else state.output)
        if state.status in ("completed", "error"):
            self._probes.tool_result(tool, result)
            failed = state.status == "error" or bool(metadata.exit)
            stopped = state.status == "error" and _STOPPED.search(result[:200])
            tool.outcome = "interrupted" if stopped else "error" if failed else "ok"
        if tool.name == "task":
            tool.role = "delegate"
            crossing = Crossing(0, _text(given.get("subagent_type")), outcome="unfinished", line=line)
            crossing.start_s, crossing.tool_at = tool.start_s, at
            crossing.brief = self._probes.brief(_text(given.get("prompt")))
            crossing.background = metadata.background is True and tool.outcome == "ok"
            if tool.outcome != "unfinished" and not crossing.background:
                self._answered(crossing, result, tool.end_s)
                crossing.outcome = crossing.outcome if tool.outcome == "ok" else tool.outcome
            child = _text(metadata.child) or None
            self._session.spawns[f"{key} {at}"] = Spawn(crossing, key if asked else None, child)
        return tool

    def _answered(self, crossing: Crossing, text: str, time_s: float | None) -> None:
        """Set the crossing's answer, outcome and end time from a `task` tool's result.

        The answer is the text inside the `<task_result>` tags, but its size is that of the whole result.
        """
        envelope, inner = _TASK.match(text), _RESULT.search(text)
        crossing.answer = self._probes.answer(inner[1] if inner else text)
        crossing.answer.chars, crossing.end_s = len(text), time_s
        crossing.outcome = "error" if envelope and envelope[2] == "error" else "ok"


def _steps(pieces: list[Piece]) -> Iterator[list[Piece]]:
    """Split a message's parts into requests. Only early versions put several in one message."""
    step: list[Piece] = []
    any_finished = False
    for piece in pieces:
        step.append(piece)
        if piece.type == "step-finish":
            yield step
            step, any_finished = [], True
    if not any_finished or any(piece.type in ("step-start", "tool") for piece in step):
        yield step


def _take_counts(call: ModelCall, tokens: Tokens) -> None:
    call.cache_read_tokens, call.cache_write_tokens = tokens.cache.read, tokens.cache.write
    call.input_tokens = tokens.input + tokens.cache.read + tokens.cache.write
    total = tokens.total
    if total is None and not re.search("gemini|grok", call.model or ""):
        # Versions that log no total pass on the provider's output count. Only Gemini and Grok leave reasoning
        # out of it.
        total = call.input_tokens + tokens.output
    call.output_tokens = whole_output(call.input_tokens, tokens.output, tokens.reasoning, total)
    call.reasoning_tokens = tokens.reasoning


def _ending(info: Info) -> Outcome | None:
    if info.error:
        return "interrupted" if info.error.name == "MessageAbortedError" else "error"
    return "limit" if info.finish == "length" else None


def _text(value: object) -> str:
    return as_text(value) if isinstance(value, str | dict | list) else ""
