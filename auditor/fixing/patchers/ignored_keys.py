"""Rename keys that look like restrictions, but that Claude Code ignores, to the keys that it applies."""

import re
from typing import Any

from auditor.fixing.edit.lines import ByHandError
from auditor.fixing.job import Job
from auditor.system.catalogue import is_delegation, well_known
from auditor.system.definitions.claude_agent import tool_entries
from auditor.system.grants import covers, is_whole, mcp_parts, unscoped
from gates.words import listed

_MEANT = {
    **dict.fromkeys(("tools", "allowedtools"), "tools"),
    **dict.fromkeys(("disallowedtools", "deniedtools", "forbiddentools"), "disallowedTools"),
    **dict.fromkeys(("maxturns", "maxsteps"), "maxTurns"),
}


def meant_by(key: str) -> str | None:
    """Return the frontmatter key that was probably meant by `key`, which Claude Code ignores, or `None`.

    For example, `allowed-tools` gives `tools`. The result is never `permissionMode`, which could loosen the
    agent's permissions.
    """
    return _MEANT.get(re.sub("[^a-z]", "", key.lower()))


def rename(job: Job) -> None:
    """Rename the ignored frontmatter key in `job.value` to the one that Claude Code applies."""
    origin, key = job.context.origin(job.agent), job.value
    meant = meant_by(key)
    if meant is None or not origin.claude_code or origin.defined_in is None:
        raise ByHandError("No key that works says the same.")
    with job.editing(origin.defined_in) as definition:
        if meant in definition.head.data:
            raise ByHandError(f"The definition of {job.agent} has `{meant}` too, and only that counts.")
        _CHECKS[meant](job, definition.head.get(key))
        definition.head.rename(key, meant)


def _check_tools(job: Job, value: Any) -> None:
    tools = tool_entries(value)
    if not any(_is_real(unscoped(tool)) for tool in tools):
        raise ByHandError(f"The list of {job.agent} names no tool of Claude Code, so it would not start.")
    used = job.context.tools_used(job.agent)
    if lost := sorted(tool for tool in used if not covers(tools, tool) and not _is_bookkeeping(tool)):
        job.notes.append(
            f"{job.agent} has called {listed(lost)}, which its list leaves out. It will lose that."
        )
    if scoped := [tool for tool in tools if not is_whole(tool)]:
        job.notes.append(f"A scope counts for nothing there: {job.agent} keeps all of {unscoped(scoped[0])}.")


def _check_denials(job: Job, value: Any) -> None:
    tools = tool_entries(value)
    if scoped := [tool for tool in tools if not is_whole(tool)]:
        raise ByHandError(
            f"Under `disallowedTools`, `{scoped[0]}` would take all of {unscoped(scoped[0])} away. "
            "A rule with a scope belongs in `permissions.deny` in the settings, and holds for every agent."
        )
    if lost := sorted(tool for tool in job.context.tools_used(job.agent) if covers(tools, tool)):
        job.notes.append(f"{job.agent} has called {listed(lost)}. It will lose that.")


def _check_turns(job: Job, value: Any) -> None:
    if not re.fullmatch("[1-9][0-9]*", str(value)):
        raise ByHandError("Its value is not a whole number above 0.")
    job.notes.append(f"{job.agent} will now be stopped after {value} turns, with no closing summary.")


def _is_real(tool: str) -> bool:
    """Whether Claude Code accepts this tool name: `*`, an MCP tool, or one of its built-in tools.

    Of the tools that we know, those with lower-case names belong to other frameworks.
    """
    return tool == "*" or mcp_parts(tool) is not None or (tool[:1].isupper() and well_known(tool) is not None)


def _is_bookkeeping(tool: str) -> bool:
    """Whether the tool is a well-known one that neither reads nor changes anything outside the conversation.

    `Skill` and the tools that start subagents do not count.
    """
    return well_known(tool) == () and not is_delegation(tool) and tool != "Skill"


_CHECKS = {"tools": _check_tools, "disallowedTools": _check_denials, "maxTurns": _check_turns}
