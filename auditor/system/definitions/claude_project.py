"""Apply Claude Code's settings files to its agents, and describe the root agent, which no file defines."""

import re
from pathlib import Path
from typing import Any

from auditor.system.catalogue import well_known
from auditor.system.description import Data
from auditor.system.grants import covers, denies, split_entries
from auditor.system.harness import CLAUDE, MAIN
from auditor.system.problems import UnreadableError

SETTINGS_FILES = ("settings.json", "settings.local.json", "managed-settings.json")  # the weakest first
SUBAGENT_MODEL = "CLAUDE_CODE_SUBAGENT_MODEL"
FORCE_MODEL = "CLAUDE_CODE_SUBAGENT_MODEL_FORCE"

_SCALARS = ("agent", "model", SUBAGENT_MODEL, FORCE_MODEL)
_NAMED_AGENTS = re.compile(r"(?:Agent|Task)\((.+)\)")


def is_settings(document: Any, file_name: str) -> bool:
    if not isinstance(document, dict) or "agents" in document:
        return False
    return "permissions" in document or file_name in SETTINGS_FILES


def read_settings(document: Data) -> Data:
    """Extract the denied tools and the choice of agent and models from a Claude Code settings file.

    The keys are `blocked_tools` and, where set, `agent`, `model` and the `CLAUDE_CODE_SUBAGENT_MODEL*`
    variables. `allow` and `ask` only decide whether a person is asked, so only `deny` takes tools away.
    """
    permissions = document.get("permissions") or {}
    denied = (permissions.get("deny") or []) if isinstance(permissions, dict) else None
    if not isinstance(denied, list) or not all(isinstance(entry, str) for entry in denied):
        raise UnreadableError(
            '`permissions.deny` is not a list of rules. Write it as ["WebFetch", "Bash(rm *)"].'
        )
    env = document.get("env")
    given = document | (env if isinstance(env, dict) else {})
    return {"blocked_tools": denied} | {key: str(given[key]) for key in _SCALARS if given.get(key)}


def precedence(file: str) -> tuple[int, str]:
    """Return a sort key that puts the settings file of lowest precedence first.

    See https://code.claude.com/docs/en/settings#settings-precedence
    """
    name = Path(file).name
    return SETTINGS_FILES.index(name) if name in SETTINGS_FILES else 0, file


def add_root(agents: dict[str, Data], settings: list[Data], file: str) -> Data:
    """Apply Claude Code's settings to `agents` in place, and describe the session's top-level agent.

    Return `{"agents": {"main": entry}, "blocked_tools": [...]}`, with `file` as the entry's origin. `main`
    may call any agent that is not blocked. `settings` are from `read_settings`, lowest precedence first.
    """
    blocked = sorted({entry for file_settings in settings for entry in file_settings["blocked_tools"]})
    chosen = {key: value for file_settings in settings for key, value in file_settings.items()}
    defined = {name: agent for name, agent in agents.items() if agent["origin"].get("claude_code")}
    for agent in defined.values():
        if "tools" in agent:
            agent["tools"] = [tool for tool in agent["tools"] if not denies(blocked, tool)]
    root: Data = {"origin": {"file": file, "has_contract": False, "claude_code": True}}
    if chosen.get("agent") in defined:
        root = _as_root(defined.pop(chosen["agent"]), defined)
    if "model" in chosen:
        root.setdefault("model", chosen["model"])
    for agent in defined.values():
        _set_model(agent, chosen)
    allowed = _named(root.get("tools", [])) or defined.keys()
    delegates = covers(root.get("tools", ["*"]), "Agent") and not denies(
        blocked + root.get("denied", []), "Agent"
    )
    root["delegates"] = sorted((defined.keys() & allowed) - _named(blocked) - {MAIN}) if delegates else []
    return {"agents": {MAIN: root}, "blocked_tools": blocked}


def _as_root(agent: Data, others: dict[str, Data]) -> Data:
    """Return a subagent's entry as the top-level agent's, denying the write and shell tools that it omits.

    The top-level agent has every tool that is not denied. Children inherit the session's tools, not that
    agent's, so each of `others` that inherits its tools is given the omitted and denied ones, in place.
    """
    withheld = [tool for tool in CLAUDE.tools if not covers(agent.get("tools", ["*"]), tool)]
    acting = [tool for tool in withheld if {"write", "execute"} & set(well_known(tool) or ())]
    for child in others.values():
        if child.get("inherits_tools"):
            child["origin"]["extra_tools"] = [*child["origin"]["extra_tools"], *withheld, *agent["denied"]]
    return agent | {"denied": [*agent["denied"], *(tool for tool in acting if tool not in agent["denied"])]}


def _set_model(agent: Data, chosen: Data) -> None:
    model = chosen.get(SUBAGENT_MODEL, "inherit")
    is_own = "model" in agent["origin"]["key_lines"] and chosen.get(FORCE_MODEL) in (None, "0")
    if model != "inherit" and not is_own:
        agent["model"] = model


def _named(entries: list[str]) -> set[str]:
    """Return the agent names in entries such as `Agent(a, b)`."""
    matches = filter(None, map(_NAMED_AGENTS.fullmatch, entries))
    return {name for match in matches for name in split_entries(match[1], ",")} - {"*"}
