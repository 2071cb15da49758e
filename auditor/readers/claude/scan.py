"""Sort the lines of one Claude Code file by thread, and build a `Strand` of records for each thread."""

import re
from collections.abc import Iterable

from auditor.probes import Probes
from auditor.readers.claude import delegation
from auditor.readers.claude.cursor import Cursor
from auditor.readers.claude.lines import Attachment, Line, Message, Progress, StreamEvent, text_of
from auditor.readers.claude.strands import Report, Strand, Turn
from auditor.readers.claude.totals import total_of
from auditor.readers.claude.windows import chosen_window_tokens
from auditor.readers.stamps import seconds

# Some lines of other types carry the id of a session that they are not part of.
_THREAD_TYPES = frozenset({"user", "assistant", "system", "attachment", "stream_event", "result"})
_NOTE_TYPES = frozenset({"api-request", "api-request-shape", "cost-state"})
_VERSION = re.compile(r"\d{1,4}(\.\d{1,6}){1,3}")


class StrandScanner:
    """Routes each line of one file to its thread's `Cursor`, and collects the results in `strands`."""

    def __init__(self, probes: Probes) -> None:
        self.strands: list[Strand] = []
        self.unread_lines: list[int] = []  # lines that have token counts but an unknown type
        self._probes = probes
        self._cursors: dict[tuple[str, str | None], Cursor] = {}  # by session id and child id
        self._chains: dict[str | None, Cursor] = {}  # by line uuid, for children that have no id
        self._session = ""
        self._last_uuid: str | None = None

    def scan(self, lines: Iterable[tuple[int, Line]]) -> None:
        cursors = self._cursors
        for number, line in lines:
            kind = line.type
            if kind in _THREAD_TYPES:
                child_id = line.agent_id or line.parent_tool_use_id
                cursor = cursors.get((line.session or line.session_id or self._session, child_id))
                if cursor is None or (line.sidechain and not child_id):
                    cursor = self._cursor(line, child_id, number)
                message = line.message
                if not isinstance(message, Message):
                    self._aside(cursor, line, number)
                elif kind == "assistant":
                    cursor.response(line, message, number)
                elif kind == "user":
                    cursor.request(line, message, number)
            elif kind == "progress":
                self._relay(line, number)
            elif kind in _NOTE_TYPES:
                self._note(line, number)
            elif kind == "queue-operation":
                self._queued(line)
            elif isinstance(line.message, Message) and line.message.usage:
                self.unread_lines.append(number)
            elif line.session and not self.strands:
                self._session = line.session
            self._last_uuid = line.uuid or self._last_uuid

    def _cursor(self, line: Line, child_id: str | None, number: int) -> Cursor:
        """Return the thread builder for a line that matches no known thread by id, creating one if need be.

        `child_id` is the line's agent id or parent tool call id, if it has one. `number` is the line number.
        """
        previous_session = self._session
        self._session = line.session or line.session_id or previous_session
        if line.sidechain and not child_id:
            return self._chain(line, number)
        cursor = self._cursors.get((previous_session, child_id))
        # A resumed session continues in the same file under a new id. A file's first lines may have no id.
        if cursor and (not previous_session or (line.parent_uuid and line.parent_uuid == self._last_uuid)):
            cursor.strand.sessions = [*filter(None, cursor.strand.sessions), self._session]
        else:
            cursor = self._start(
                Strand([self._session], bool(child_id), line.agent_id, line.parent_tool_use_id)
            )
            cursor.strand.line, cursor.strand.workdir = number, line.cwd
            cursor.strand.version = _version(line)
            cursor.strand.typed = str(line.parent_tool_use_id).startswith("forked-command-")
            cursor.strand.agent_type = line.subagent_type if child_id else None
        self._cursors[self._session, child_id] = cursor
        return cursor

    def _chain(self, line: Line, number: int) -> Cursor:
        """Find or start the cursor for a line of a child that has no agent id.

        Only each line's `parentUuid` tells such children apart.
        """
        cursor = self._chains.get(line.uuid) or self._chains.get(line.parent_uuid)
        if cursor is None:
            cursor = self._start(Strand([self._session], True, line=number, follows=line.parent_uuid))
        if line.uuid:
            self._chains[line.uuid] = cursor
            cursor.strand.uuids.append(line.uuid)
        return cursor

    def _start(self, strand: Strand) -> Cursor:
        self.strands.append(strand)
        return Cursor(strand, self._probes)

    def _relay(self, line: Line, number: int) -> None:
        """Record the subagent's line that is nested in a `progress` line, at line `number` of the parent."""
        if not (isinstance(line.data, Progress) and isinstance(inner := line.data.message, Line)):
            return
        key = line.session or self._session, f"relayed {line.relayed_for}"
        if inner.type == "progress":
            inner.session = key[0]
            self._relay(inner, number)
        elif isinstance(inner.message, Message):
            if key not in self._cursors:
                strand = Strand([key[0]], True, line.data.agent_id, line.relayed_for, number)
                self._cursors[key] = self._start(strand)
            inner.timestamp = inner.timestamp or line.timestamp
            if inner.type == "assistant":
                self._cursors[key].response(inner, inner.message, number)
            elif inner.type == "user":
                self._cursors[key].request(inner, inner.message, number)

    def _note(self, line: Line, number: int) -> None:
        """Record a line of metadata: a request attempt, a cost total, or the system prompt and tools sent.

        If its thread has not started, at most its session id is kept. `number` is the line number.
        """
        cursor = self._cursors.get((line.session or self._session, line.agent_id))
        if cursor is None:
            self._session = self._session if self.strands else line.session or self._session
        elif line.type == "api-request":
            cursor.attempt(line, number)
        elif line.type == "cost-state":
            _take_total(cursor.strand, line, number)
        elif line.shape and not cursor.strand.calls:
            cursor.strand.opening.take_shape(line.shape)

    def _queued(self, line: Line) -> None:
        """Record when a child ended, from the line that queues its notification.

        The parent may read the notification much later.
        """
        cursor = self._cursors.get((line.session or self._session, None))
        text = line.content
        if (
            cursor
            and line.operation == "enqueue"
            and isinstance(text, str)
            and delegation.is_from_a_task(text)
        ):
            for report in delegation.message_reports(text, seconds(line.timestamp), self._probes):
                report.answer = None
                cursor.strand.reports.append(report)

    def _aside(self, cursor: Cursor, line: Line, number: int) -> None:
        """Record a line that is not a message: a stream event, a system or result line, or an attachment.

        `cursor` builds the line's thread, and `number` is the line number.
        """
        if isinstance(line.event, StreamEvent):
            _stream_event(cursor, line, line.event, number)
        elif cursor.is_repeat(line):
            return
        elif line.type == "system":
            self._system(cursor, line, number)
        elif line.type == "result":
            _result(cursor.strand, line, number)
        elif line.attachment:
            _attachment(cursor, line, line.attachment)

    def _system(self, cursor: Cursor, line: Line, number: int) -> None:
        strand = cursor.strand
        if line.subtype in ("compact_boundary", "microcompact_boundary"):
            strand.compacted = True
            compaction = line.compaction or line.compact_metadata
            strand.compacted_on_request = compaction is not None and compaction.trigger == "manual"
        elif line.subtype in ("api_error", "api_retry"):
            cursor.failure(line, number)
        elif line.subtype == "init":  # a stream does not echo the prompt, but opens each turn with `init`
            strand.prompted = strand.prompted or not cursor.has_news()
            strand.sent_s, strand.workdir = seconds(line.timestamp), strand.workdir or line.cwd
            strand.version = strand.version or _version(line)
            if isinstance(line.tools, list):
                names = [name for name in line.tools if isinstance(name, str)]
                strand.offered_tools = list(dict.fromkeys([*(strand.offered_tools or []), *names]))
        elif line.subtype == "task_started":
            strand.reports.append(Report(line.tool_use_id, line.task_id, outcome="unfinished"))
        elif line.subtype == "task_notification" and (outcome := delegation.ENDINGS.get(str(line.status))):
            # For a foreground child the summary is only a title, and the tool's result follows.
            if not cursor.awaits(line.tool_use_id):
                answer = self._probes.answer(line.summary) if isinstance(line.summary, str) else None
                outcome, time_s = "limit" if line.turn_limit else outcome, seconds(line.timestamp)
                cursor.report(
                    Report(line.tool_use_id, line.task_id, None, outcome, time_s, answer, kind="notice")
                )
        elif line.subtype == "local_command" and (
            output := delegation.between(str(line.content), "local-command-stdout")
        ):
            strand.command_outputs.append(
                Report(time_s=seconds(line.timestamp), answer=self._probes.answer(output))
            )


def _version(line: Line) -> str | None:
    found = _VERSION.match(str(line.version or line.claude_code_version))
    return found[0] if found else None


def _attachment(cursor: Cursor, line: Line, attachment: Attachment) -> None:
    strand = cursor.strand
    if attachment.type == "queued_command":
        cursor.message(text_of(attachment.prompt), line)
    elif attachment.type == "max_turns_reached":
        strand.hit_limit, strand.ending = True, "limit"
    elif attachment.type == "prompt_snapshot":
        strand.opening.take_snapshot(attachment)
    elif not strand.calls:
        strand.opening.attach(attachment, line)


def _stream_event(cursor: Cursor, line: Line, event: StreamEvent, number: int) -> None:
    if event.type == "message_start" and event.message:
        cursor.streaming = cursor.response(line, event.message, number)
    elif event.type == "message_delta" and event.usage and cursor.streaming:
        event.usage.raise_counts(cursor.streaming).output_final = True
        cursor.keep_iterations(next(reversed(cursor.strand.calls)), event.usage)


def _result(strand: Strand, line: Line, number: int) -> None:
    """Record how a turn ended, its duration and its token totals, from a `result` line of streamed output.

    They are stored in `strand`, the thread's records. `number` is the line number.
    """
    if str(line.subtype).startswith("error_max_"):
        strand.ending = "limit"
    elif line.is_error or str(line.subtype).startswith("error"):
        strand.ending = strand.ending or "error"
    if usage := line.usage:
        duration_s = line.duration_ms / 1000 if line.duration_ms and 0 < line.duration_ms < 1e12 else None
        counts = usage.prompt_tokens, usage.output_tokens or 0
        strand.turns.append(Turn(line.uuid or f"{counts} {duration_s}", duration_s, *counts))
    _take_total(strand, line, number)


def _take_total(strand: Strand, line: Line, number: int) -> None:
    """Record the session's totals and each model's context window, if the line has `modelUsage`."""
    if line.usage_by_model:
        strand.totals.append(total_of(line, strand, number))
        for name, used in line.usage_by_model.items():
            if window_tokens := used.context_window or chosen_window_tokens(name):
                model = name.partition("[")[0]  # a model used with both window sizes is listed twice
                strand.window_tokens[model] = max(window_tokens, strand.window_tokens.get(model, 0))
