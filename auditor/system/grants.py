"""Match tool names against the entries of an agent's `tools` or `denied` list.

An entry is a name, a pattern with `*`, a whole MCP server (`mcp__linear`), or a tool with a scope
(`Bash(git:*)`).
"""

import re
from collections.abc import Iterable
from fnmatch import fnmatchcase
from functools import lru_cache

_SCOPED = re.compile(r"([\w.-]+)\((.*)\)", re.DOTALL)
_WHOLE_SCOPES = ("", "*", "**", "domain:*")
_RENAMED = {"Task": "Agent"}  # in Claude Code 2.1.63


def unscoped(entry: str) -> str:
    """Return a tool entry without its scope: `Bash(git:*)` gives `Bash`."""
    scoped = _SCOPED.fullmatch(entry)
    return scoped[1] if scoped else entry


def mcp_parts(tool: str) -> tuple[str, str] | None:
    """Split `mcp__SERVER__TOOL` into its server and tool, or return `None` for any other name.

    The tool is empty if the entry names a whole server.
    """
    if not tool.startswith("mcp__"):
        return None
    server, _, name = tool.removeprefix("mcp__").partition("__")
    return server, "" if name == "*" else name


def is_pattern(entry: str) -> bool:
    """Whether an item of a tool list may stand for several tools: it has a `*` or is a whole MCP server.

    A `*` inside brackets, as in `Bash(git:*)`, does not count.
    """
    parts = mcp_parts(entry)
    return "*" in unscoped(entry) or (parts is not None and not parts[1])


def covers(grants: Iterable[str], tool: str) -> bool:
    """Whether a name or pattern in `grants` allows at least some use of the tool, as `Bash(git:*)` does."""
    return any(_matches(unscoped(entry), unscoped(tool)) for entry in grants)


def denies(denials: Iterable[str], tool: str) -> bool:
    """Whether a name or pattern in `denials` takes all of the tool away. `Bash(rm:*)` leaves a shell."""
    return any(entry == tool or (is_whole(entry) and covers([entry], tool)) for entry in denials)


def is_whole(entry: str) -> bool:
    """Whether an item of a tool list means all uses: `Bash` and `Bash(*)` do, and `Bash(git:*)` does not."""
    scoped = _SCOPED.fullmatch(entry)
    return not scoped or scoped[2] in _WHOLE_SCOPES


@lru_cache(maxsize=16_384)
def _matches(entry: str, tool: str) -> bool:
    if _RENAMED.get(entry, entry) == _RENAMED.get(tool, tool):
        return True
    if not is_pattern(entry):
        return False
    pattern = entry if "*" in entry else f"{entry}__*"
    name = f"{tool}__*" if is_pattern(tool) and "*" not in tool else tool
    return fnmatchcase(name, pattern.replace("[", "[[]").replace("?", "[?]"))


def split_entries(text: str, separators: str) -> list[str]:
    """Split text at the separators outside brackets, so that `Agent(a, b)` and `*.{js,ts}` stay whole."""
    entries, start, depth = [], 0, 0
    for index, character in enumerate(text):
        depth = max(0, depth + (character in "({") - (character in ")}"))
        if character in separators and not depth:
            entries.append(text[start:index])
            start = index + 1
    return [entry.strip() for entry in (*entries, text[start:]) if entry.strip()]
