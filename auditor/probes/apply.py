"""The interface through which readers reduce text to sizes and hashes. Each call takes microseconds."""

import re
from typing import Any

from auditor.model import Answer, Brief, Gaps, ToolCall
from auditor.probes.answers import AnswerProbe
from auditor.probes.declared import DeclaredChecks
from auditor.probes.text import Content, as_path, as_text, decoded, fingerprint, without_secrets
from auditor.system.model import System

_PATH_ARGUMENTS = ("file_path", "path", "notebook_path", "filePath", "target_file")
_EDIT_ARGUMENTS = frozenset({"old_string", "old_str", "old_text", "oldString", "edits", "patch", "diff"})
_PART_ARGUMENTS = frozenset(
    {
        "offset",
        "limit",
        "pages",
        "view_range",
        "start_line",
        "end_line",
        "startLine",
        "endLine",
        "head",
        "tail",
    }
)
# Next to a command or a prompt, these arguments are only labels for a person. Elsewhere they may be the real
# content.
_LABELS = frozenset({"description", "explanation", "justification"})
_LABELLED = frozenset({"command", "cmd", "prompt"})
_KEY_PUNCTUATION_CHARS = len(',"":""')
# A model's turn, in JSON and in prose. Each pattern opens with a plain character, which keeps it fast.
_REPLIES = (
    re.compile(r""":(?:(?<=(?:role|type)["']:)|(?<=(?:role|type)\\":)) ?\\?["'](?:assistant|ai|model)\b"""),
    re.compile(r"\n[\[*]*(?:Assistant|ASSISTANT|assistant|AI)[\]*]*:"),
)


_WITHOUT = r"(?![^;&|\n]*\s(?:{}))"  # the program has none of these options, with which it would write
_READ_ONLY_PROGRAM = (
    r"(?:cd|ls|pwd|cat|head|tail|wc|grep|rg|stat|file|which|echo|cut|nl|jq|diff"
    r"|uniq(?! (?:-\S+ )*[^\s;&|-]\S* [^\s;&|2-])"  # a second file name is its output
    rf"|(?:sort|tree){_WITHOUT.format('-[A-Za-z]*o|--output')}"
    rf"|sed -n{_WITHOUT.format('-i|--in-place')}"
    rf"|find{_WITHOUT.format('-exec|-ok|-delete|-fprint|-fls')}"
    rf"|git (?:status|diff|log|show|ls-files|blame|rev-parse){_WITHOUT.format('--output')})(?![\w.-])"
)
# Quoted text may hold any character. Outside quotes, only stderr may be redirected, and substitution is not
# allowed.
_ARGUMENTS = r"""(?:[^;&|\n<>'"`$2]|'[^']*'|"[^"`$]*"|2>&1|2>/dev/null|2)*+"""
_READ_ONLY_COMMAND = re.compile(
    rf"\s*{_READ_ONLY_PROGRAM}{_ARGUMENTS}(?:(?:&&|\|\||[;|\n])\s*{_READ_ONLY_PROGRAM}{_ARGUMENTS})*+"
)
_MAX_COMMAND_CHARS = 2_000


class Probes:
    """Reduces the text in traces to sizes, hashes and flags.

    No method needs to know which agent the text belongs to, since readers often learn that only later.
    """

    def __init__(self, system: System) -> None:
        self._doubts: set[str] = set()
        self._declared = DeclaredChecks(system, self._doubts) if system.agents or system.tools else None
        self._answer = AnswerProbe(system, self._doubts)

    def report_doubts(self, gaps: Gaps, file: str) -> None:
        """Add to `gaps`, under the name `file`, each reason why a JSON Schema check could not be made.

        The reasons are those collected since the last call, and are then forgotten.
        """
        while self._doubts:
            gaps.add("doubtful_records", file, self._doubts.pop())

    def tool_call(self, name: str, arguments: Content | None) -> ToolCall:
        """Build a `ToolCall` from a tool's name and arguments, which may be JSON text.

        The reader adds the role, times and outcome.
        """
        call = ToolCall(without_secrets(name) if "/" in name else name)
        if isinstance(arguments, str):
            arguments = decoded(arguments)
        if isinstance(arguments, dict):
            _read_arguments(call, arguments)
        elif arguments is not None:
            text = as_text(arguments)
            call.arguments_chars, call.arguments_print = len(text), fingerprint(text)
        if self._declared:
            self._declared.apply(call, arguments)
        return call

    def tool_result(self, call: ToolCall, result: Content) -> None:
        """Record the size and hash of a tool's result on `call`, and set the flags that its text implies.

        Those say that the call edits a file, that it was refused because the file had not been read, and,
        where the description needs to know, that an approval was declined or that a program changed files.
        """
        text = as_text(result)
        call.result_chars, call.result_print = len(text), fingerprint(text)
        if call.path:
            if text.startswith("<tool_use_error>File has not been read yet"):
                call.edits = call.refused_unread = True
            elif text.startswith("The file ") and text.startswith(" has been updated", 9 + len(call.path)):
                call.edits = True
        if self._declared:
            self._declared.apply_result(call, text)

    def brief(self, content: Content) -> Brief:
        text = as_text(content)
        return Brief(len(text), fingerprint(text), sum(len(reply.findall(text)) for reply in _REPLIES))

    def answer(self, content: Content) -> Answer:
        return self._answer(content)


def _read_arguments(call: ToolCall, arguments: dict[str, Any]) -> None:
    """Set the call's argument size and hash, and any file path, from the tool's arguments.

    It also sets whether the call edits that file, reads only part of it, or runs a read-only shell command.
    An argument such as `description` that only labels a command or prompt counts in the size, but not the
    hash.
    """
    label_chars = 0
    if not _LABELS.isdisjoint(arguments) and not _LABELLED.isdisjoint(arguments):
        arguments = arguments.copy()
        for key in _LABELS.intersection(arguments):
            label_chars += len(key) + len(str(arguments.pop(key))) + _KEY_PUNCTUATION_CHARS
    text = as_text(arguments)
    call.arguments_chars, call.arguments_print = len(text) + label_chars, fingerprint(text)
    for key in _PATH_ARGUMENTS:
        if key in arguments and isinstance(path := arguments[key], str):
            call.path, call.edits = as_path(path), not _EDIT_ARGUMENTS.isdisjoint(arguments)
            call.partial = not _PART_ARGUMENTS.isdisjoint(arguments)
            break
    if isinstance(command := arguments.get("command") or arguments.get("cmd"), str):
        call.only_looks = _is_read_only(command)


def _is_read_only(command: str) -> bool:
    """Whether a shell command only reads, like `ls` or `git diff`."""
    return len(command) <= _MAX_COMMAND_CHARS and _READ_ONLY_COMMAND.fullmatch(command) is not None
