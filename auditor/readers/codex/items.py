"""Parse the text of a rollout's items: exit codes, edited files and children's results."""

import re
from collections.abc import Iterator
from typing import Any

from auditor.model import Outcome, ToolCall
from auditor.probes import Probes
from auditor.probes.text import as_path, as_text, decoded
from auditor.readers.codex.records import Ending

_EXIT_CODE = re.compile(r'(?:^Process exited with code|^Exit code:|"exit_code":) ?(-?\d+)', re.M)
_STOPPED = re.compile(r"(?:aborted|rejected) by (?:the )?user")
_FAILED = (
    "apply_patch verification failed",
    "failed to parse function",
    "unsupported call",
    "execution error",
    "Script failed",
)
_PATCHED = re.compile(r"^\*\*\* (Update|Add|Delete) File: (.+)$", re.M)
_HEADER_CHARS = 300
_NOTIFICATION = "<subagent_notification>"
_CONTEXT = re.compile(r"\s*(?:# AGENTS\.md instructions|<[a-z]+(?:[_ ][a-z]+)+>|<skill>)")


def text_of(content: object) -> str:
    if isinstance(content, list):
        return "\n".join(text_of(part.get("text")) if isinstance(part, dict) else "" for part in content)
    if isinstance(content, dict):
        return content["content"] if isinstance(content.get("content"), str) else as_text(content)
    return content if isinstance(content, str) else ""


def as_object(value: object) -> dict[str, Any]:
    found = decoded(value) if isinstance(value, str) else value
    return found if isinstance(found, dict) else {}


def is_context(text: str) -> bool:
    """Whether a `user` message was written by the harness, as its notes on the environment are."""
    return _CONTEXT.match(text) is not None


def outcome_of(text: str) -> Outcome:
    """Infer a tool's outcome from the text of its result, because Codex logs no error flag."""
    head = text[:_HEADER_CHARS].partition("Output:\n")[0]
    if _STOPPED.search(head):
        return "interrupted"
    code = _EXIT_CODE.search(text[-_HEADER_CHARS:] if text.startswith('{"output"') else head)
    return "error" if (code and code[1] != "0") or text.startswith(_FAILED) else "ok"


def note_patched_file(tool: ToolCall, patch: object) -> None:
    """Set `tool.path` to the first file that an `apply_patch` argument names.

    `tool.edits` is set too: it is true unless the patch creates the file.
    """
    if found := _PATCHED.search(text_of(as_object(patch).get("input", patch))):
        tool.path, tool.edits = as_path(found[2].strip()), found[1] != "Add"


def note_changed_file(tool: ToolCall, changes: object) -> None:
    """Set `tool.path`, if it is unset, to the first file in the `changes` of a `FileChange` item.

    `tool.edits` is set with it: it is true unless the change creates the file.
    """
    for path, change in as_object(changes).items():
        if tool.path is None:
            tool.path, tool.edits = as_path(path), as_object(change).get("type") != "add"


def waited_endings(text: str, time_s: float | None, probes: Probes) -> Iterator[Ending]:
    """Yield the end of each child that the result of a tool such as `wait_agent` reports as ended."""
    for name, status in as_object(as_object(text).get("status")).items():
        yield from status_ending(name, status, time_s, probes)


def notified_endings(text: str, time_s: float | None, probes: Probes) -> Iterator[Ending]:
    """Yield the child's end that `text` reports, if it is a `<subagent_notification>`."""
    if text.startswith(_NOTIFICATION):
        notice = as_object(text.removeprefix(_NOTIFICATION).rpartition("</")[0])
        name = str(notice.get("agent_path") or notice.get("agent_id"))
        yield from status_ending(name, notice.get("status"), time_s, probes)


def status_ending(name: str, status: object, time_s: float | None, probes: Probes) -> Iterator[Ending]:
    """Yield the end of the child `name` if Codex's `status` says that it has ended, or else nothing."""
    if isinstance(status, dict) and "completed" in status:
        yield Ending(name, "ok", time_s, probes.answer(text_of(status["completed"])))
    elif isinstance(status, dict) and "errored" in status:
        yield Ending(name, "error", time_s, probes.answer(text_of(status["errored"])))
    elif status in ("interrupted", "shutdown"):
        yield Ending(name, "interrupted", time_s, None)


def mailed_endings(author: str, text: str, time_s: float | None, probes: Probes) -> Iterator[Ending]:
    """Yield the outcome and answer of a child, if `text`, a message from agent `author`, says that it ended.

    Newer versions of Codex pass a child's result in such a message.
    """
    header, found, body = text.partition("Payload:")
    if found and "FINAL_ANSWER" in header:
        answer = probes.answer(body.strip())
        answer.chars = len(text)
        yield Ending(author, "error" if body.strip().startswith("Agent errored") else "ok", time_s, answer)
    else:
        yield from notified_endings(text, time_s, probes)
