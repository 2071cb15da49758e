"""Find the files in a folder that describe agents."""

import os
from collections.abc import Iterator
from pathlib import Path

from auditor.system.definitions import codex
from auditor.system.definitions.claude_plugin import MANIFEST, listed_agents, plugin_prefix
from auditor.system.definitions.claude_project import SETTINGS_FILES
from auditor.system.problems import UnreadableError

MAX_FOLDERS = 50_000

_SIGNS = (".claude", "CLAUDE.md", ".claude-plugin", ".codex", ".agents", "AGENTS.md")
_CREWS = ("agents.yaml", "agents.yml")
# These folders hold other people's code, copies of the project, or Markdown with an agent's frontmatter.
_PASSED_OVER = {"node_modules", "venv", "site-packages", "__pycache__", "worktrees", "skills", "commands"}


def files_in(folder: Path, stack: str | None = None) -> list[Path]:
    """List the agent definitions and settings of Claude Code, Codex or CrewAI in and below the folder.

    If `stack` names the coding agent that ran, such as "codex", other coding agents' files are left out.
    """
    files = sorted(_walk(folder))
    definitions = _definitions(folder, [path for path in files if path.suffix.lower() == ".md"])
    for plugin in (path.parent.parent for path in files if path.name == MANIFEST.name):
        if (listed := listed_agents(plugin)) is not None:
            definitions = [path for path in definitions if not path.is_relative_to(plugin / "agents")]
            definitions += [path for path in listed if path.is_file() and path not in definitions]
    homes = {folder / ".claude"} | ({folder} if folder.absolute().name == ".claude" else set())
    # A copy of `.claude` may have another name, so look beside each `agents` folder.
    if not (folder / ".claude").is_dir():
        above = (parent for path in definitions for parent in path.relative_to(folder).parents)
        homes |= {folder / parent.parent for parent in above if parent.name == "agents"}
    settings = [home / name for home in sorted(homes) for name in SETTINGS_FILES if (home / name).is_file()]
    crews = [path for path in files if path.name in _CREWS]
    # Both coding agents call their root `main`, so only one of them can be read.
    codex_files = _codex_files(folder)
    if stack is None:
        has_agents = any(path.name != codex.CONFIG for path in codex_files)
        is_codex = not any("agents" in path.parts for path in definitions) and (
            has_agents or not settings + crews
        )
    else:
        is_codex = stack == "codex"
    files = codex_files + crews if codex_files and is_codex else settings + definitions + crews
    return [path for path in files if stack is None or loaded_by(path) in (None, stack)]


def loaded_by(path: Path) -> str | None:
    """Return the coding agent that loads this file, "codex" or "claude-code", judging by its path.

    Return `None` if neither does, as for an application's own prompts.
    """
    if path.suffix.lower() == ".toml":
        return "codex"
    is_claude = path.suffix.lower() in (".md", ".json") and (
        ".claude" in path.absolute().parts or plugin_prefix(path)
    )
    return "claude-code" if is_claude else None


def is_coding_project(folder: Path) -> bool:
    """Whether the folder has the files of a coding agent, even if it defines no subagent."""
    return any((folder / sign).exists() or folder.absolute().name == sign for sign in _SIGNS)


def _codex_files(folder: Path) -> list[Path]:
    whole = folder.absolute()
    if whole.name == "agents" and whole.parent.name == ".codex":
        return sorted(folder.rglob("*.toml"))
    return codex.files_in(folder if whole.name == ".codex" else folder / ".codex")


def _definitions(folder: Path, markdown: list[Path]) -> list[Path]:
    """Return the files in `markdown` that may define agents.

    These are the files where Claude Code would look, or else those in any `agents` folder, or else those in
    `folder`.
    """
    nested = [path for path in markdown if "agents" in path.relative_to(folder).parts]
    loaded = [path for path in nested if path.is_relative_to(folder / ".claude") or plugin_prefix(path)]
    if loaded and (folder / ".claude").is_dir():
        return loaded
    is_agents = folder.absolute().name == "agents"
    return nested or [path for path in markdown if is_agents or path.parent == folder]


def _walk(folder: Path) -> Iterator[Path]:
    visited = set()
    for current, below, names in os.walk(folder, followlinks=True):
        here = Path(current)
        visited.add(here.resolve())
        if len(visited) > MAX_FOLDERS:
            raise UnreadableError(f"holds more than {MAX_FOLDERS:,} folders. Name the agents folder itself.")
        among_agents = "agents" in (folder.absolute().name, *here.relative_to(folder).parts)
        all_load = "/.claude/agents/" in f"{here.absolute().as_posix()}/"
        if MANIFEST.parts[0] in below and (here / MANIFEST).is_file():
            yield here / MANIFEST
        below[:] = [
            name
            for name in sorted(below)
            if (all_load or name == ".claude" or not (name.startswith(".") or name in _PASSED_OVER))
            # Shared agents are often linked in. Other links could lead anywhere.
            and (among_agents or name == "agents" or not (here / name).is_symlink())
            and (here / name).resolve() not in visited
        ]
        yield from (
            path
            for name in names
            if name.lower().endswith((".md", *_CREWS)) and (path := here / name).is_file()
        )
