"""The reader of a Claude Code agent definition: https://code.claude.com/docs/en/sub-agents"""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

from auditor.system.catalogue import CLAUDE_CODE, is_delegation, names_in
from auditor.system.definitions import frontmatter
from auditor.system.definitions.claude_plugin import plugin_prefix
from auditor.system.definitions.secrets import credentials
from auditor.system.description import Data
from auditor.system.grants import denies, is_whole, split_entries, unscoped
from auditor.system.kinds import Place
from auditor.system.nodes import as_number
from auditor.system.problems import quoted

_MEMORY_TOOLS = ["Read", "Write", "Edit"]
_APPLIED = {"tools", "disallowedTools", "maxTurns", "permissionMode"}
# Keys that look like restrictions, in lower-case letters only. `allowed-tools` is a key of skills and
# commands, not of agents.
_LIKE_RESTRICTIONS = {
    *map(str.lower, _APPLIED),
    *("allowedtools", "deniedtools", "forbiddentools", "permission", "permissions", "readonly", "maxsteps"),
}
_READ_ONLY = r"read[- ]only\b"
_DESCRIBED_READ_ONLY = re.compile(
    rf"(?:^|[.;:(]\s*|\bis |\b(?:an?|fast|strictly) ){_READ_ONLY}"
    r"|never (?:modifies|edits|writes) (?:any )?(?:files|code)",
    re.IGNORECASE,
)
_TOLD_READ_ONLY = re.compile(rf"\byou are (?:an? |strictly )?\**{_READ_ONLY}", re.IGNORECASE)
_LONGEST_NAME_CHARS = 256
_BUILT_IN_TOOLS = {name.lower(): name for name in (*names_in(CLAUDE_CODE), "Agent", "Task")}


def is_definition(text: str) -> bool:
    parts = frontmatter.split(text)
    keys = set(re.findall(r"^(name|description|agents)[ \t]*:", parts[0], re.MULTILINE)) if parts else set()
    return "description" in keys or keys == {"name"}


def defines_agent(path: Path, text: str) -> bool:
    """Whether the file defines a Claude Code agent.

    A plugin's agent needs no frontmatter, but a name in capitals is taken for a README or the like.
    """
    bare = path.suffix == ".md" and not path.stem.isupper() and bool(plugin_prefix(path))
    return is_definition(text) or bare


def read_definition(path: Path, text: str, place: Place) -> Data:
    head, body = frontmatter.split(text) or ("", text)
    parsed = frontmatter.fields(head) if text.startswith("---") else None
    prefix, lines = plugin_prefix(path), frontmatter.key_lines(head)
    if not prefix and (fault := _why_skipped(text, parsed)):
        place.problems.warn(place.file, 1, f"{fault}, so Claude Code does not load it. It was left out.")
        return {}
    if parsed is None and head:
        place.problems.warn(
            place.file, 1, "has frontmatter that Claude Code cannot read, so it has every tool."
        )
    fields = parsed or {}

    def warn(key: str, message: str) -> None:
        place.problems.warn(place.file, lines.get(key, 1), message)

    denied = _whole_tools(fields, "disallowedTools", warn)
    servers = {} if prefix else _servers(fields.get("mcpServers"))  # plugins may not bring their own
    memory_tools = _MEMORY_TOOLS if fields.get("memory") else []
    extra = memory_tools + [f"mcp__{server}" for server in servers]
    description = str(fields.get("description") or "")
    agent: Data = {
        "denied": denied,
        "credentials": credentials(servers, ("env", "headers")),
        "origin": {
            "file": place.file,
            "line": lines.get("name", 1),
            "has_contract": False,
            "defined_in": place.file,
            "claude_code": True,
            "instructions_chars": len(body.strip()),
            "claims_read_only": bool(
                _DESCRIBED_READ_ONLY.search(description) or _TOLD_READ_ONLY.search(body)
            ),
            "ignored_keys": _ignored_keys(fields, in_plugin=bool(prefix)),
            "ignored_scopes": [
                entry
                for entry in tool_entries(fields.get("tools"))
                if not is_whole(entry) and not is_delegation(unscoped(entry))
            ],
            "extra_tools": extra,
            "key_lines": lines,
        },
    }
    tools = _whole_tools(fields, "tools", warn)
    if "tools" in fields and "*" not in tools:
        agent["tools"] = [tool for tool in dict.fromkeys(tools + extra) if not denies(denied, tool)]
    else:
        agent["inherits_tools"] = True
    if isinstance(model := fields.get("model"), str) and model != "inherit":
        agent["model"] = model
    if fields.get("maxTurns") is not None:
        turns = as_number(str(fields["maxTurns"]))
        if isinstance(turns, int) and turns > 0:
            agent["budget"] = {"turns": turns}
        else:
            warn("maxTurns", "`maxTurns` is not a whole number above 0, so it is no limit.")
    return {"agents": {prefix + str(fields.get("name") or path.stem).strip(): agent}}


def _why_skipped(text: str, fields: dict[str, Any] | None) -> str | None:
    """Return why Claude Code would skip an agent file with this text, or `None` if it would load it.

    `fields` is the parsed frontmatter, or `None` if that is not valid YAML. A plugin's files load regardless.
    """
    if not text.startswith("---"):
        return "does not have its `---` on the first line"
    if fields is None:
        return "has frontmatter that is not valid YAML (quote a value of several lines, or start it with `|`)"
    for key in ("name", "description"):
        if not isinstance(fields.get(key), str) or not fields[key].strip():
            return f"has no `{key}`"
    name = fields["name"]
    if ":" in name or name.startswith("-") or len(name) > _LONGEST_NAME_CHARS:
        return f"has a `name` that holds `:`, starts with `-` or is over {_LONGEST_NAME_CHARS} characters"
    return None


def _whole_tools(fields: dict[str, Any], key: str, warn: Callable[[str, str], None]) -> list[str]:
    """Return the tools under a frontmatter key, cutting `Bash(git:*)` to `Bash` as Claude Code does there.

    A tool that starts agents keeps its brackets under `tools`, as in `Agent(a, b)`. A name in the wrong case
    matches no tool, so it is left out and reported through `warn(key, message)`.
    """
    tools = []
    for entry in tool_entries(fields.get(key)):
        tool = unscoped(entry)
        if tool == "all" or _BUILT_IN_TOOLS.get(tool.lower(), tool) != tool:
            right = _BUILT_IN_TOOLS.get(tool.lower(), "*")
            warn(key, f"Claude Code knows no tool {quoted(tool)}, and passes over it. Write {quoted(right)}.")
        elif key == "tools" and is_delegation(tool):
            tools.append(entry)  # the scope does apply when the agent runs as the root
        else:
            tools.append(tool)
            if key != "tools" and not is_whole(entry):
                warn(key, f"a scope in `{key}` counts for nothing, so the agent loses all of {quoted(tool)}.")
    return list(dict.fromkeys(tools))


def tool_entries(value: Any) -> list[str]:
    """Split a frontmatter value into items such as `Read` and `Bash(git:*)`.

    The value is a YAML list, or a string separated by commas or spaces, which may be a malformed list.
    """
    texts = [str(item) for item in (value if isinstance(value, list) else [value]) if item is not None]
    entries = (entry.strip("[]\"'") for text in texts for entry in split_entries(text, ", \t\n"))
    return [entry for entry in entries if entry not in ("", "-")]


def _servers(value: Any) -> dict[str, Any]:
    """Map the name of each of an agent's MCP servers to its settings.

    A bare name refers to one of the session's servers, and maps to `None`.
    """
    servers: dict[str, Any] = {}
    for item in value if isinstance(value, list) else [value]:
        servers |= item if isinstance(item, dict) else dict.fromkeys(tool_entries(item))
    return servers


def _ignored_keys(fields: dict[str, Any], in_plugin: bool) -> list[str]:
    ignored = {
        key for key in fields.keys() - _APPLIED if re.sub("[^a-z]", "", key.lower()) in _LIKE_RESTRICTIONS
    }
    if in_plugin:
        ignored |= fields.keys() & {"permissionMode", "hooks"}
    return sorted(ignored)
