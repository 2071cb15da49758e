"""Check tool calls against what the description declares: schemas, approvals and acceptance checks.

It also finds the shell commands that write files, if an agent is restricted from writing.
"""

import re
from functools import cached_property

from auditor.model import ToolCall
from auditor.probes.restraint import writer_after, writer_in
from auditor.probes.schemas import SchemaCheck
from auditor.probes.text import Content, as_path
from auditor.system.effects import Effects
from auditor.system.model import System

_COMMAND_ARGUMENTS = ("command", "cmd", "script", "code")
_SHOWS_ONLY = re.compile(r"\s*(cat|less|head|tail|ls|grep|rg|sed|echo|wc|chmod|git)\s")
_NO = r"no|false|den(?:y|ied)|reject(?:ed)?|declined?|refused?|not approved"
_DECLINED = re.compile(
    rf"""^\W*(?:(?:approval|request) (?:was )?)?(?:{_NO})\b(?! (?:problem|objection|concern))"""
    rf"""|\b(?:approved?|granted|decision|status|answer|result)["']?\s*[:=]\s*["']?(?:{_NO})\b""",
    re.I,
)


class DeclaredChecks:
    def __init__(self, system: System, doubts: set[str]) -> None:
        self._tools, self._doubts = system.tools, doubts
        self._approvers = {tool.approval for tool in system.tools.values() if tool.approval}
        checks = sorted({agent.acceptance for agent in system.agents.values() if agent.acceptance})
        self._acceptance = {check: _invocation(check) for check in checks if check.strip()}
        self._effects = Effects(system)
        self._seeks_writers = seeks_writers(system)

    @cached_property
    def _schemas(self) -> dict[str, SchemaCheck]:
        return {
            name: SchemaCheck(tool.arguments, self._doubts)
            for name, tool in self._tools.items()
            if tool.arguments
        }

    def apply(self, call: ToolCall, arguments: Content | None) -> None:
        """Check a tool call's arguments against the description, and record the findings on `call`.

        Those are which of the agents' `acceptance` commands it runs (`runs_checks`), which program in its
        shell command changes files (`writer`), how the arguments break the tool's schema (`schema_fault`),
        and its `path`.
        """
        if self._acceptance:
            commands = _commands(arguments)
            call.runs_checks = tuple(
                check
                for check, invocation in self._acceptance.items()
                if check == call.name or any(map(invocation.search, commands))
            )
        if self._may_write(call):
            call.writer = writer_in(_command_line(arguments))
        # Some frameworks log a lone argument bare, so text is no proof of a wrong type.
        if (tool := self._tools.get(call.name)) is None or arguments is None:
            return
        if tool.arguments and not isinstance(arguments, str):
            call.schema_fault = self._schemas[call.name].fault(arguments)
        if tool.path_argument:
            path = arguments.get(tool.path_argument) if isinstance(arguments, dict) else None
            call.path = as_path(path) if isinstance(path, str) else None

    def apply_result(self, call: ToolCall, result: str) -> None:
        """Record on `call` what the text of its result shows.

        For a tool that asks for approval, `declined` says whether the answer was no. For a shell command,
        `writer`, the program thought to have changed files, is corrected from the output.
        """
        if call.name in self._approvers:
            call.declined = is_declined(result)
        if self._may_write(call):
            call.writer = writer_after(call.writer, result)

    def _may_write(self, call: ToolCall) -> bool:
        return self._seeks_writers and "execute" in self._effects.of(call.name).effects


def seeks_writers(system: System) -> bool:
    """Whether any agent has a restriction that makes it worth searching shell commands for file writes.

    That is a `denied` list or `paths` in its description, or a claim to be read-only.
    """
    return any(
        agent.denied or agent.paths or (agent.origin and agent.origin.claims_read_only)
        for agent in system.agents.values()
    )


def is_declined(result: str) -> bool:
    """Whether the result of an approval tool says no."""
    return _DECLINED.search(result[:500]) is not None


def _invocation(check: str) -> re.Pattern[str]:
    """Compile a pattern that finds `check`, the command that verifies an agent's work, in a shell command.

    It matches a script by its file name, since that may be run from any folder.
    """
    program, *rest = check.split() or [""]
    words = map(re.escape, [program.rpartition("/")[2], *rest])
    return re.compile(r"(?<![\w.-])" + r"\s+".join(words) + r"(?![\w.-])")


def _commands(arguments: Content | None) -> list[str]:
    """Split a tool's command line into commands, without those such as `cat` that only mention a script."""
    return [
        command
        for command in re.split(r"[;&|\n]+", _command_line(arguments))
        if not _SHOWS_ONLY.match(command)
    ]


def _command_line(arguments: Content | None) -> str:
    found = arguments
    if isinstance(arguments, dict):
        found = next((arguments[key] for key in _COMMAND_ARGUMENTS if key in arguments), None)
    if isinstance(found, list):
        found = " ".join(map(str, found))
    return found if isinstance(found, str) else ""
