"""The reader of Codex's `config.toml` and agent files: https://developers.openai.com/codex/subagents"""

import re
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from auditor.system.definitions.secrets import credentials
from auditor.system.description import Data
from auditor.system.harness import MAIN
from auditor.system.problems import Problems, UnreadableError, quoted
from auditor.system.text import read_text

CONFIG = "config.toml"

_REQUIRED = ("name", "description", "developer_instructions")
_SECRET_TABLES = ("env", "env_vars", "http_headers", "env_http_headers")
# Codex 0.177 skips a file that has any unknown key. These keys of other coding agents are the likely ones.
_FOREIGN = {"tools", "allowedtools", "disallowedtools", "maxturns", "readonly", "permissionmode"}
_EDITOR = "apply_patch"
_KEY = re.compile(r"^[ \t]*\[*([\w-]+)[ \t]*[=.\]]", re.MULTILINE)


def files_in(home: Path) -> list[Path]:
    """List the configuration file and the agent files in a `.codex` folder."""
    agents = sorted(path for path in (home / "agents").rglob("*.toml") if path.is_file())
    config = [home / CONFIG] if (home / CONFIG).is_file() else []
    return config + agents


def checked(path: Path, text: str) -> str:
    """Return `text`, or raise `UnreadableError` if it is not Codex's configuration or an agent file."""
    given = read_file(text)
    if path.name != CONFIG and "agents" not in path.parts and given.keys().isdisjoint(_REQUIRED):
        raise UnreadableError("is neither Codex's config.toml nor one of its agent files.")
    return text


def read_file(text: str) -> Data:
    try:
        return tomllib.loads(text)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        line = re.search(r"at line (\d+)", str(error))
        raise UnreadableError(
            f"is not valid TOML: {error}. Correct it.", int(line[1]) if line else 0
        ) from None


def read_project(texts: dict[str, str], problems: Problems) -> Data:
    """Describe a Codex project as `{"agents": {name: entry}}`, including its top-level agent, `main`.

    `texts` maps the path of each TOML file to its text. A file that Codex would skip gets a warning.
    """
    home = next((file for file in texts if Path(file).name == CONFIG), None)
    config = read_file(texts[home]) if home else {}
    agents = dict(_roles(config, home, problems)) if home else {}
    taken = {home, *(agent["origin"]["file"] for agent in agents.values())}
    for file in sorted(texts.keys() - taken):
        given = read_file(texts[file])
        if fault := _why_skipped(given):
            problems.warn(file, 1, f"{fault}, so Codex does not load it. It was left out.")
        else:
            agents.setdefault(given["name"].strip(), _agent(texts[file], file, config))
    root: Data = {
        "delegates": sorted(agents.keys() - {MAIN}),
        "denied": [_EDITOR] if _is_read_only(config) else [],
        "origin": {"file": home or str(Path(min(texts)).parent), "has_contract": False, "codex": True},
    }
    return {"agents": agents | {MAIN: root | _model(config)}}


def _why_skipped(given: Data) -> str | None:
    for key in _REQUIRED:
        if not isinstance(given.get(key), str) or not given[key].strip():
            return f"has no `{key}`"
    for key, value in given.items():
        if re.sub("[^a-z]", "", key.lower()) in _FOREIGN and not isinstance(value, dict):
            return f"has {quoted(key)} in the form of another coding agent"
    return None


def _roles(config: Data, home: str, problems: Problems) -> Iterator[tuple[str, Data]]:
    """Yield the name and the description entry of each agent under `agents` in Codex's `config`.

    `home` is the path of the configuration file. An agent whose own file is unreadable gets only a warning.
    """
    for name, role in _tables(config.get("agents")).items():
        file = Path(home).parent / str(role.get("config_file") or CONFIG)
        try:
            yield name, _agent(read_text(file) if role.get("config_file") else "", str(file), config)
        except UnreadableError:
            problems.warn(str(file), 0, f"is missing or is not TOML, so {quoted(name)} was left out.")


def _agent(text: str, file: str, config: Data) -> Data:
    """Describe a Codex agent from its TOML file. What the file leaves out is inherited from `config`."""
    given = read_file(text)
    inherited = _tables(config.get("mcp_servers"))
    servers = _tables(given.get("mcp_servers"))
    off = [name for name, setup in servers.items() if setup.get("enabled") is False]
    own = {name: setup for name, setup in servers.items() if name not in off and name not in inherited}
    denied = [f"mcp__{name}" for name in off]
    denied += [
        f"mcp__{name}__{tool}" for name, setup in servers.items() for tool in _list(setup, "disabled_tools")
    ]
    extra = [
        f"mcp__{name}{tool}"
        for name, setup in own.items()
        for tool in [f"__{enabled}" for enabled in _list(setup, "enabled_tools")] or [""]
    ]
    read_only = _is_read_only(config | given)
    tokens = [f"{name}:{key}" for name, setup in own.items() if (key := setup.get("bearer_token_env_var"))]
    lines = {match[1]: text.count("\n", 0, match.start()) + 1 for match in reversed([*_KEY.finditer(text)])}
    return _model(given) | {
        "denied": denied + ([_EDITOR] if read_only else []),
        "credentials": credentials(own, _SECRET_TABLES) + tokens,
        "origin": {
            "file": file,
            "line": lines.get("name", 1),
            "has_contract": False,
            "defined_in": file,
            "codex": True,
            "instructions_chars": len(str(given.get("developer_instructions") or "").strip()),
            "extra_tools": extra + ([_EDITOR] if _is_read_only(config) and not read_only else []),
            "key_lines": {key: lines[key] for key in given if key in lines},
        },
    }


def _is_read_only(given: Data) -> bool:
    return given.get("sandbox_mode") == "read-only"


def _model(given: Data) -> Data:
    return {"model": given["model"]} if isinstance(given.get("model"), str) else {}


def _tables(value: Any) -> dict[str, Data]:
    found = value.items() if isinstance(value, dict) else ()
    return {name: table for name, table in found if isinstance(table, dict)}


def _list(setup: Data, key: str) -> list[str]:
    return list(map(str, setup[key])) if isinstance(setup.get(key), list) else []
