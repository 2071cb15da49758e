"""Which files a Claude Code plugin loads as agents: https://code.claude.com/docs/en/plugins-reference"""

import json
import os.path
from pathlib import Path
from typing import Any

from auditor.system.problems import UnreadableError
from auditor.system.text import read_text

MANIFEST = Path(".claude-plugin", "plugin.json")


def listed_agents(plugin: Path) -> list[Path] | None:
    """Return the agent files that a plugin's manifest lists, or `None` if the `agents` folder applies."""
    given = _manifest(plugin).get("agents")
    if given is None:
        return None
    names = [item for item in (given if isinstance(given, list) else [given]) if isinstance(item, str)]
    inside = (os.path.normpath(name) for name in names if name.startswith("./") and name.endswith(".md"))
    return [plugin / name for name in inside if not name.startswith("..")]


def plugin_prefix(path: Path) -> str:
    """Return the prefix that logs give to the name of a plugin's agent, or an empty string for other files.

    The prefix is the plugin's name, then any folders below `agents`, each followed by a colon.
    """
    whole = Path(os.path.normpath(path.absolute()))
    for parent in whole.parents:
        if (parent / MANIFEST).is_file() and whole in (listed_agents(parent) or ()):
            return f"{_name(parent)}:"
    folder = next((parent for parent in whole.parents if parent.name == "agents"), None)
    if folder is None:
        return ""
    plugin = folder.parent
    if not (plugin / MANIFEST).is_file() and plugin.parent.name not in ("plugins", "external_plugins"):
        return ""
    return ":".join([_name(plugin), *whole.parent.relative_to(folder).parts, ""])


def _name(plugin: Path) -> str:
    return str(_manifest(plugin).get("name") or plugin.name)


def _manifest(plugin: Path) -> dict[str, Any]:
    try:
        manifest = json.loads(read_text(plugin / MANIFEST))
    except (UnreadableError, ValueError, RecursionError):
        return {}
    return manifest if isinstance(manifest, dict) else {}
