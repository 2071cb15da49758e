"""Parse a parent's calls that start children, and the results and notices that report back."""

import re
from collections.abc import Iterator
from textwrap import dedent
from typing import Any

import msgspec

from auditor.files.json_records import decode
from auditor.model import Answer, ModelCall, Outcome, ToolCall
from auditor.model.observed import ToolRole
from auditor.probes import Probes
from auditor.probes.text import decoded
from auditor.readers.claude.lines import DelegationResult, Line
from auditor.readers.claude.strands import ClaudeSpawn, Report

DEFAULT_AGENT = "general-purpose"
WORKFLOW_AGENT = "workflow-subagent"
_CONTROLS = ("TaskOutput", "AgentOutputTool", "TaskStop", "SendMessage", "TeamCreate", "TeamDelete")
ROLES: dict[str, ToolRole] = {
    **dict.fromkeys(("Task", "Agent", "Workflow"), "delegate"),
    **dict.fromkeys((*_CONTROLS, "StructuredOutput", "SubagentHandback"), "control"),
}
MAY_SPAWN = frozenset({"Skill", "SendMessage"})  # a skill may fork, and a message may resume a child
ENDINGS: dict[str, Outcome] = {
    "completed": "ok",
    "failed": "error",
    "error": "error",
    "killed": "interrupted",
    "stopped": "interrupted",
}

_RESULT = msgspec.json.Decoder(DelegationResult, strict=False)
_LAUNCHED = ("async_launched", "teammate_spawned", "remote_launched")
_RECEIPTS = ("Async agent launched", "Spawned successfully", "Workflow launched")
_STOPPED = ("The user doesn't want to", "[Request interrupted by user", "Interrupted by user")
_AGENT_ID = re.compile(r"agentId: ([\w-]+)")
_NOTIFICATION = re.compile(r"<(?:task|agent)-notification>")
_TEAMMATE = re.compile(r'teammate_id="([^"]{1,200})"[^>]{0,2000}>')
_AGENT_MESSAGE = re.compile(r'<agent-message from="([^"]{1,200})"[^>]{0,2000}>')
_MEMBER = re.compile(r"^agent_id: (\S{1,200}@\S{1,200})", re.MULTILINE)
_FORKED_SKILL = re.compile(r'Skill "[^"]{1,200}" (completed|launched) \(forked execution')
_RESUMED = re.compile(r'"resumedAgentId": ?"([\w@-]{1,200})"')
_TURN_LIMIT = re.compile(r"stopped at its \d+-turn limit")
_OWN_WORDS = re.compile(r"\[Subagent hand-back\][^\n]*\n|\(forked execution\)\.\s+Result:\n")
_FRAME_CHARS = 2_000  # the most that the harness puts before a child's own words
_PREAMBLE_CHARS = 600  # the harness may put a few sentences before a tag


def failure(text: str) -> Outcome:
    """Classify a tool result that is flagged as an error: `interrupted`, `unfinished` or `error`."""
    if text.startswith(_STOPPED):
        return "interrupted"
    # These calls were cancelled because another call of the same response failed.
    called_off = ("<tool_use_error>Sibling tool call errored", "<tool_use_error>Cancelled: parallel")
    return "unfinished" if text.startswith(called_off) else "error"


def spawn_of(call_id: str, tool_name: str, arguments: object, probes: Probes) -> ClaudeSpawn:
    """Describe the child that a Task, Agent or Workflow tool call asks for, from the call's arguments."""
    if tool_name == "Workflow":
        return ClaudeSpawn(call_id, WORKFLOW_AGENT, workflow=True)
    given: dict[str, Any] = arguments if isinstance(arguments, dict) else {}
    texts = {key: value for key, value in given.items() if isinstance(value, str) and value}
    max_turns = str(given.get("max_turns"))
    return ClaudeSpawn(
        call_id,
        texts.get("subagent_type", DEFAULT_AGENT),
        probes.brief(texts["prompt"]) if "prompt" in texts else None,
        given.get("run_in_background") in (True, "true"),
        texts.get("name"),
        texts.get("resume"),
        int(max_turns) if max_turns.isdecimal() and len(max_turns) < 10 else None,
    )


def shown_spawn(
    call_id: str, tool_name: str, arguments: object, text: str, line: Line, probes: Probes
) -> ClaudeSpawn | None:
    """Describe the child that a Skill or SendMessage call started or resumed, or return `None` if none ran.

    Only the tool's result shows this: `text` is the result, and `line` is the log line that holds it.
    """
    result, head = _structured_result(line), text[:_PREAMBLE_CHARS]
    given: dict[str, Any] = arguments if isinstance(arguments, dict) else {}
    task = given.get("args") or given.get("message")
    if tool_name == "Skill":
        forked = _FORKED_SKILL.search(head)
        if not forked and result.status != "forked":
            return None
        spawn = ClaudeSpawn(call_id, None, background=bool(forked and forked[1] == "launched"))
    elif resumed := result.resumed_agent_id or next(iter(_RESUMED.findall(head)), None):
        spawn = ClaudeSpawn(call_id, None, background=True, resumes=resumed)
    else:
        return None
    spawn.brief = probes.brief(task) if isinstance(task, str) else None
    return spawn


def result_report(tool_id: str, tool: ToolCall, text: str, line: Line, probes: Probes) -> Report:
    """Build a `Report` of a child's id, outcome and answer from the result of the tool that started it.

    `text` is the result, and `line` may also hold it in structured form. If the result only confirms a launch
    in the background, the report has no outcome or answer.
    """
    result = _structured_result(line)
    trailer_at = text.rfind("agentId: ")
    named = (
        _AGENT_ID.match(text, trailer_at) if trailer_at == 0 or text[trailer_at - 1 :][:1] == "\n" else None
    )
    report = Report(tool_id, result.agent_id or result.task_id or (named[1] if named else None))
    report.time_s, report.workflow_id = tool.end_s, result.run_id
    forked = _FORKED_SKILL.search(text, 0, _PREAMBLE_CHARS) if tool.name == "Skill" else None
    still_running = tool.name == "SendMessage" or (forked is not None and forked[1] == "launched")
    if tool.outcome == "ok" and (still_running or result.status in _LAUNCHED or text.startswith(_RECEIPTS)):
        report.member = next(iter(_MEMBER.findall(text, 0, _PREAMBLE_CHARS)), None)
        return report
    # A child that the provider cut off is still reported as completed.
    report.outcome = "error" if tool.outcome == "ok" and text.startswith("API Error") else tool.outcome
    if result.turn_limit or _TURN_LIMIT.search(text.lstrip().partition("\n")[0], 0, 60):
        report.outcome = "limit"
    answer_end = trailer_at if named else text.rfind("\n<usage>")
    report.answer = _answer(text[:answer_end].rstrip() if answer_end >= 0 else text, len(text), probes)
    report.tool_uses = result.total_tool_use_count
    if result.usage:
        closing = result.usage.raise_counts(
            ModelCall(result.resolved_model, end_s=tool.end_s, line=tool.line)
        )
        closing.output_chars, closing.output_final = max(answer_end, 0) or len(text), False
        report.closing = closing if closing.input_tokens else None
    return report


def _structured_result(line: Line) -> DelegationResult:
    try:
        return decode(_RESULT, line.tool_result or line.tool_use_result or b"{}")
    except msgspec.DecodeError:  # after an error the result is plain text
        return DelegationResult()


def polled_report(tool: ToolCall, text: str, probes: Probes) -> Report | None:
    """Return the child's id, outcome and answer from `text`, the result of a `TaskOutput` tool call.

    Return `None` for an unfinished child or a shell job. For a shell job, `tool.role` is also set to `work`,
    since the call does not manage a subagent.
    """
    head = text.partition("<output>")[0]
    if "bash" in (between(head, "task_type") or ""):
        tool.role = "work"
    elif (agent_id := between(head, "task_id")) and (outcome := ENDINGS.get(between(head, "status") or "")):
        answer = _answer(between(text, "output") or "", len(text), probes)
        return Report(None, agent_id, None, outcome, tool.end_s, answer)
    return None


def is_from_a_task(text: str) -> bool:
    """Whether a user message is a background task's notification or another agent's message."""
    head = text[:_PREAMBLE_CHARS]
    return "<" in head and (
        "<teammate-message " in head or "<agent-message " in head or _NOTIFICATION.search(head) is not None
    )


def message_reports(text: str, time_s: float | None, probes: Probes) -> Iterator[Report]:
    """Yield the sender, outcome and answer of each task notification and agent's message in `text`.

    Teammates' messages count too. So does a background shell job's notification, which later matches no
    child. `time_s` is when the text arrived.
    """
    for notice in _NOTIFICATION.split(text)[1:]:
        head = notice.partition("<result>")[0]
        if outcome := ENDINGS.get(between(head, "status") or ""):
            agent_id = between(head, "task-id") or between(head, "agent-id")
            answer = _answer(between(notice, "result") or "", len(notice), probes)
            outcome = "limit" if outcome == "ok" and "-turn limit" in head else outcome
            yield Report(between(head, "tool-use-id"), agent_id, None, outcome, time_s, answer, kind="notice")
    pieces = _AGENT_MESSAGE.split(text)
    for sender, rest in zip(pieces[1::2], pieces[2::2], strict=True):
        body = rest.rpartition("</agent-message>")[0] or rest
        yield Report(
            None, sender, sender, "ok", time_s, _answer(body.strip("\n"), len(rest), probes), kind="message"
        )
    for name, body in teammate_messages(text):
        if own_text := _idle_result(body) if '"idle_notification"' in body[:40] else body:
            yield Report(None, None, name, "ok", time_s, _answer(own_text, len(body), probes), kind="message")


def _idle_result(body: str) -> str | None:
    """Return the `result` text of a teammate's JSON idle notification, or `None` if it has none."""
    notice = decoded(body)
    result = notice.get("result") if isinstance(notice, dict) else None
    return result if isinstance(result, str) else None


def teammate_messages(text: str) -> Iterator[tuple[str, str]]:
    """Yield the sender's name and the body of each `<teammate-message>` in the text."""
    for message in text.split("<teammate-message ")[1:]:
        if opening := _TEAMMATE.match(message):
            yield opening[1], message[opening.end() :].partition("</teammate-message>")[0].strip("\n")


def _answer(own_text: str, received_chars: int, probes: Probes) -> Answer:
    """Build an `Answer` from the child's text, without the header that Claude Code puts before it.

    Its size is `received_chars`, which is the length of all that the parent received.
    """
    if frame := _OWN_WORDS.search(own_text, 0, _FRAME_CHARS):
        own_text = dedent(own_text[frame.end() :])
    answer = probes.answer(own_text)
    answer.chars = received_chars
    return answer


def between(text: str, tag: str) -> str | None:
    """Return the stripped text from the first `<tag>` to the last `</tag>`, or `None` without such a pair."""
    start, end = text.find(f"<{tag}>"), text.rfind(f"</{tag}>")
    return text[start + len(tag) + 2 : end].strip() if 0 <= start < end else None
