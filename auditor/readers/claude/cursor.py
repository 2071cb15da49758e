"""Build the records of one thread (a `Strand`) from its lines in one Claude Code file."""

import re

from auditor.model import ModelCall, ToolCall
from auditor.probes import Probes
from auditor.probes.text import fingerprint
from auditor.readers.claude import delegation
from auditor.readers.claude.delegation import ROLES
from auditor.readers.claude.iterations import are_several
from auditor.readers.claude.lines import Block, ClaudeUsage, Line, MediaSource, Message, Piece, text_of
from auditor.readers.claude.reused_ids import is_another_request, own_id
from auditor.readers.claude.strands import Report, Strand
from auditor.readers.claude.windows import billed_model, chosen_window_tokens
from auditor.readers.stamps import seconds

_UUID_CHARS = 32


_TEAM_LEAD = "team-lead"
_COMMAND = re.compile(r"/?(\w[\w:.-]{0,79})")


class Cursor:
    """Collects one thread's calls, tools and messages into a `Strand` as the log's lines are read.

    `response` and `request` run for most lines, so they must be fast.
    """

    __slots__ = (
        "_attempt",
        "_may_spawn",
        "_own_ids",
        "_probes",
        "_seen",
        "_tools",
        "_unseen_reports",
        "strand",
        "streaming",
    )

    def __init__(self, strand: Strand, probes: Probes) -> None:
        self.strand = strand
        self.streaming: ModelCall | None = None  # the call that stream events are about
        self._probes = probes
        self._tools: dict[str, ToolCall] = {}
        self._seen: set[str | None] = set()
        self._unseen_reports: list[Report] = []
        # By tool call id, the arguments of calls that may start a child.
        self._may_spawn: dict[str, object] = {}
        # The key and the source of the logged request that has no response yet.
        self._attempt: tuple[str, str | None] | None = None
        self._own_ids: dict[tuple[str, int], str] = {}  # by reused message id and prompt size

    def is_repeat(self, line: Line) -> bool:
        """Whether a line with this uuid was seen before. The uuid is remembered for later calls."""
        if line.uuid in self._seen:
            return line.uuid is not None
        self._seen.add(line.uuid)
        return False

    def response(self, line: Line, message: Message, number: int) -> ModelCall | None:
        """Record an `assistant` line, which is one block of a response, and return its model call.

        Return `None` for a message that Claude Code made up itself, such as an API error. `number` is the
        line number.
        """
        if message.model == "<synthetic>":
            if line.api_error or line.error:
                self.failure(line, number)
                self._give_up_attempt()
                self.strand.ending = "error"
            return None
        time_s = seconds(line.timestamp)
        call_id = message.id or self._made_up_id(line.uuid or f"{time_s or number}")
        call, usage = self.strand.calls.get(call_id), message.usage
        if (
            call
            and usage
            and (self._own_ids or self.strand.sent_s or not time_s)
            and is_another_request(call, message)
        ):
            call_id = self._own_id(call_id, usage, time_s or line.uuid)
            call = self.strand.calls.get(call_id)
        call = call or self._open_call(call_id, message.model, line, number)
        if time_s and time_s > (call.end_s or 0.0):
            call.end_s = time_s
        if usage:
            usage.raise_counts(call)
            if usage.iterations:
                self.keep_iterations(call_id, usage)
        if message.stop_reason:
            call.output_final = True
        content = message.content
        chars = 0
        if isinstance(content, list):
            for block in content:
                if block.type == "tool_use":
                    self._tool_use(block, call, call_id, time_s, number)
                elif text := block.text or block.thinking:
                    chars += len(text)
        elif content:
            chars = len(content)
        if chars and not self.is_repeat(line):
            call.output_chars = (call.output_chars or 0) + chars
        return call

    def _made_up_id(self, line_id: str) -> str:
        """Make a call id from `line_id`, for a line with no message id.

        Only a real UUID is unique across sessions, so anything shorter is prefixed with the session and
        agent.
        """
        return (
            line_id
            if len(line_id) >= _UUID_CHARS
            else f"{self.strand.sessions[0]}/{self.strand.agent_id}/{line_id}"
        )

    def _own_id(self, message_id: str, usage: ClaudeUsage, moment: object) -> str:
        """Return a distinct id for a request that reuses `message_id`, the same for each of its lines.

        Requests are told apart by prompt size. `moment`, the line's time or else its uuid, goes into a new
        id.
        """
        size = usage.prompt_tokens
        self.strand.reused_ids.add(message_id)
        return self._own_ids.setdefault((message_id, size), own_id(message_id, size, moment))

    def keep_iterations(self, call_id: str, usage: ClaudeUsage) -> None:
        """Store `usage.iterations`, the server-side requests behind a response, under `call_id`.

        Nothing is stored for a single ordinary request, since that response need not be split later.
        """
        if usage.iterations and are_several(usage.iterations):
            self.strand.iterations[call_id] = usage.iterations

    def attempt(self, line: Line, number: int) -> None:
        """Record an `api-request` line, at line `number`, as a request that awaits its response.

        If an earlier one from the same source is still waiting, this is a retry and that one is unanswered.
        """
        if self._attempt and self._attempt[1] == line.query_source:
            self._give_up_attempt()
        self._attempt = str(line.timestamp or number), line.query_source

    def _give_up_attempt(self) -> None:
        """Count the pending `api-request`, if there is one, as a request that got no response."""
        if self._attempt:
            self.strand.unanswered.append(self._attempt[0])
        self._attempt = None

    def _open_call(self, call_id: str, model: str | None, line: Line, number: int) -> ModelCall:
        """Add and return a new model call, when the first line of its response is read at line `number`.

        The call takes the start time and the prompt and compaction flags noted since the last call. It is
        recorded as the first to see any results or messages that have come from children since then.
        """
        strand = self.strand
        self._attempt = strand.ending = None
        if model and line.requested_model:
            model = billed_model(line.requested_model, model)
            if window_tokens := chosen_window_tokens(line.requested_model):
                strand.window_tokens[model] = window_tokens
        call = strand.calls[call_id] = ModelCall(model, None, strand.sent_s)
        call.line, call.output_final, strand.sent_s = number, False, None
        if strand.prompted or strand.compacted:
            call.prompted, call.compacted = strand.prompted, strand.compacted
            call.compacted_on_request = strand.compacted_on_request
            strand.prompted = strand.compacted = strand.compacted_on_request = False
        while self._unseen_reports:
            self._unseen_reports.pop().seen_by = call_id
        return call

    def _tool_use(
        self, block: Block, call: ModelCall, call_id: str, time_s: float | None, number: int
    ) -> None:
        tool_id, name = block.id or f"{call_id}/{block.name}", block.name or "unnamed"
        if tool_id in self._tools and self.strand.asked_by[tool_id] == call_id:
            return
        tool = self._tools[tool_id] = self._probes.tool_call(name, block.input)
        tool.start_s, tool.line = time_s, number
        call.tools.append(tool)
        call.output_chars = (call.output_chars or 0) + (tool.arguments_chars or 0)
        self.strand.asked_by[tool_id] = call_id
        if name in delegation.MAY_SPAWN:
            self._may_spawn[tool_id] = block.input
            if name == "Skill" and len(self._tools) == len(self.strand.calls) == 1:
                _take_first_skill(self.strand, block.input)
        if name in ROLES:
            tool.role = ROLES[name]
            if tool.role == "delegate":
                self.strand.spawns[tool_id] = delegation.spawn_of(call_id, name, block.input, self._probes)

    def request(self, line: Line, message: Message, number: int) -> None:
        """Record a `user` line: tool results, or a message from a person, a parent or a background task.

        `number` is the line number.
        """
        content, has_results = message.content, False
        if isinstance(content, list):
            for block in content:
                if block.type == "tool_result":
                    has_results = True
                    self._tool_result(block, line, number)
        if not has_results and not self.is_repeat(line):
            self.message(text_of(content), line)

    def _tool_result(self, block: Block, line: Line, number: int) -> None:
        tool_id = block.tool_use_id or ""
        tool = self._tools.get(tool_id)
        if tool is None:
            tool = self.strand.stray_results.setdefault(tool_id, ToolCall("", line=number))
        if tool.result_print is not None:
            return
        text = block.content
        if isinstance(text, str):
            self._probes.tool_result(tool, text)
        else:
            text = self._result_in_pieces(tool, text if isinstance(text, list) else [text or ""])
        tool.outcome = delegation.failure(text) if block.is_error else "ok"
        tool.end_s = self.strand.sent_s = seconds(line.timestamp)
        if tool_id in self._may_spawn:
            call_id, arguments = self.strand.asked_by[tool_id], self._may_spawn.pop(tool_id)
            if spawn := delegation.shown_spawn(call_id, tool.name, arguments, text, line, self._probes):
                tool.role, self.strand.spawns[tool_id] = "delegate", spawn
        if tool.role == "delegate" or not (tool.name or text.startswith("<retrieval_status>")):
            report = delegation.result_report(tool_id, tool, text, line, self._probes)
            if report.outcome is None and tool_id in self.strand.spawns:
                self.strand.spawns[tool_id].background = True
            self.report(report)
        elif tool.name in ("TaskOutput", "") and (
            polled := delegation.polled_report(tool, text, self._probes)
        ):
            self.report(polled)

    def _result_in_pieces(self, tool: ToolCall, pieces: list[Piece | str]) -> str:
        """Record the size and hash of a tool result that is a list of content blocks, and return its text."""
        text = "\n".join(p if isinstance(p, str) else p.text or p.tool_name or "" for p in pieces)
        self._probes.tool_result(tool, text)
        images = [
            p.source.data or "" for p in pieces if isinstance(p, Piece) and isinstance(p.source, MediaSource)
        ]
        if images:  # an image's size in characters says nothing about its tokens
            tool.result_chars, tool.result_print = None, fingerprint("".join([text, *images]))
        return text

    def message(self, text: str, line: Line) -> None:
        """Record a message to the thread: a prompt, a brief, a compaction summary, or a child's result."""
        strand = self.strand
        strand.sent_s = seconds(line.timestamp) or strand.sent_s
        from_a_task = delegation.is_from_a_task(text)
        if not strand.calls:
            strand.opening.message_chars += len(text)
            _take_teammate(strand, line)
        if text.startswith("[Request interrupted by user"):
            self._attempt, strand.ending = None, "interrupted"
        if line.summary_of_history:
            strand.compacted = True
        elif strand.child and strand.brief is None and not strand.calls:
            if from_a_task:
                text = next((body for _, body in delegation.teammate_messages(text)), text)
            strand.brief, strand.warmup = self._probes.brief(text), text == "Warmup"
        elif from_a_task:
            for report in delegation.message_reports(text, strand.sent_s, self._probes):
                self.report(report)
        elif not (strand.child or line.meta or line.synthetic):
            strand.prompted, self._attempt = True, None
            if not strand.calls:
                _take_first_prompt(strand, text, self._probes)

    def report(self, report: Report) -> None:
        self.strand.reports.append(report)
        self._unseen_reports.append(report)

    def awaits(self, tool_id: str | None) -> bool:
        """Whether the tool call `tool_id` starts a child that this thread waits for, or may turn out to.

        For some tools, only the result shows whether a child ran.
        """
        spawn = self.strand.spawns.get(tool_id or "")
        return not spawn.background if spawn else tool_id in self._may_spawn

    def has_news(self) -> bool:
        """Whether a child's result, notification or message has arrived since the thread's last request."""
        return bool(self._unseen_reports)

    def failure(self, line: Line, number: int) -> None:
        """Record a failed request under the line's uuid, or else its line `number`, so copies count once."""
        self.strand.failures.append(line.uuid or f"line {number}")


def _take_teammate(strand: Strand, line: Line) -> None:
    """Mark the thread as a child if the line shows that it is a member of an agent team, and not the lead.

    A teammate that runs in its own terminal pane is otherwise logged like a root session.
    """
    if line.team_name and line.agent_name not in (None, _TEAM_LEAD) and not strand.child:
        strand.child, strand.agent_type = True, line.agent_name
        strand.agent_id, strand.member = strand.sessions[0], f"{line.agent_name}@{line.team_name}"


def _take_first_prompt(strand: Strand, text: str, probes: Probes) -> None:
    """Set the thread's task and brief from a prompt that comes before its first request.

    The last such prompt wins, since local commands come first.
    """
    strand.task = None
    if text.startswith("<command-"):
        name, arguments = delegation.between(text, "command-name"), delegation.between(text, "command-args")
        strand.task = _task_name(name)
        text = f"{name} {arguments}" if arguments else ""  # the name alone says nothing of this run
    elif text.startswith("/"):
        strand.typed_name = _task_name(text)
    strand.brief = probes.brief(text) if text else None


def _take_first_skill(strand: Strand, arguments: object) -> None:
    """Name the thread's task after a Skill call with these arguments, unless the task is already named."""
    if isinstance(arguments, dict) and not strand.task:
        strand.task = _task_name(arguments.get("skill") or arguments.get("command"))


def _task_name(command: object) -> str | None:
    """Return `/name` for a skill or a slash command, so that both count as the same task.

    Return `None` if `command` does not start with a valid name.
    """
    found = _COMMAND.fullmatch(command.partition(" ")[0]) if isinstance(command, str) else None
    return f"/{found[1]}" if found else None
