"""Find the files that still name an agent or a tool which the patch removes."""

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from auditor.fixing.project import Project
from auditor.fixing.result import Mention

_LARGEST_FILE_BYTES = 1_000_000
_SKIPPED_FOLDERS = {".git", "node_modules", "venv", ".venv", "site-packages", "__pycache__", "worktrees"}
_LOGS = (".jsonl", ".log", ".patch", ".diff")
_READ_BY_AGENTS = re.compile(r"(?:^|/)(?:(?:\.|dot-)(?:claude|codex|agents)/|(?:CLAUDE|AGENTS)[.\w]*\.md$)")
_CHECKLIST = re.compile(r"## Checklist: |Do this yourself, in place of calling ")  # the patch's own words
_ABOUT_AGENTS = re.compile(r"agent|\bTask\b", re.IGNORECASE)


def heading(child: str) -> str:
    """Return the heading under which a collapsed child's instructions are added to its parent's."""
    return f"## Checklist: {child}"


def mentions_of(agents: Sequence[str], project: Project) -> list[Mention]:
    """Find the files and lines that still name these agents or tools.

    A common word, such as `test`, counts only in text about agents or read by them.
    """
    found = []
    for path in searchable_files(project) if agents else ():
        file, text = project.name(path), project.current(path)
        for agent in agents:
            name = agent.rpartition(":")[2]
            if name in text and (lines := list(_lines(name, text, file))):
                found.append(Mention(agent, file, lines))
    return sorted(found, key=lambda item: (item.agent, not _READ_BY_AGENTS.search(item.file), item.file))


def _lines(name: str, text: str, file: str) -> Iterator[int]:
    """Yield the numbers of the lines in `text` that refer to the agent or tool `name`."""
    read_by_agents = _READ_BY_AGENTS.search(file)
    word = re.compile(rf"(?<![\w-]){re.escape(name)}(?![\w-])")
    quoted = re.compile(rf"""[`"'*@(]{re.escape(name)}(?![\w -])|@agent-{re.escape(name)}(?![\w-])""")
    for number, line in enumerate(text.split("\n"), 1):
        named = word.search(line) and (not name.isalpha() or _ABOUT_AGENTS.search(line))
        if re.search(rf'"Agent\((?:.*:)?{re.escape(name)}\)"', line) and file.endswith(".json"):
            continue  # this is the deny rule that the patch itself adds
        if _CHECKLIST.search(line):
            continue
        if named or (read_by_agents and (quoted.search(line) or (word.search(line) and _is_rare(name)))):
            yield number


def _is_rare(name: str) -> bool:
    """Whether the name is long enough not to occur by chance, unlike `dev` or `docs`."""
    return len(name) > 4


def searchable_files(project: Project) -> Iterator[Path]:
    """Yield the project's files, without environments, logs and large files."""
    for folder, below, names in os.walk(project.root):
        below[:] = sorted(set(below) - _SKIPPED_FOLDERS)
        for path in (Path(folder, name) for name in sorted(names) if not name.endswith(_LOGS)):
            if path.is_file() and not path.is_symlink() and path.stat().st_size <= _LARGEST_FILE_BYTES:
                yield path
