"""Parse the YAML frontmatter of a Markdown file, exactly as leniently as Claude Code 2.1.358 does."""

import json
import re
from typing import Any, NamedTuple

from auditor.system.nodes import parse
from auditor.system.problems import UnreadableError

_FENCE = re.compile(r"^---[ \t]*$\n?", re.MULTILINE)
_KEY = re.compile(r"""["']?([A-Za-z_][\w-]*)["']?[ \t]*:""")
_ONE_LINE_VALUE = re.compile(r"^([A-Za-z_-]+):[ \t]+(\S.*)$", re.MULTILINE)
_NEEDS_QUOTES = re.compile(r"[{}\[\]*&#!|>%@`]|: ")


class Entry(NamedTuple):
    """A top-level key of the frontmatter, and the range of lines that hold it and its value."""

    key: str
    start: int
    end: int


def split(text: str) -> tuple[str, str] | None:
    """Split a Markdown file into its frontmatter and its body. Return `None` if it has no frontmatter."""
    parts = _FENCE.split(text, maxsplit=2)
    return (parts[1], parts[2]) if len(parts) == 3 and not parts[0].strip() else None


def entries(lines: list[str]) -> list[Entry]:
    """Find the top-level keys and their lines. Comments and blank lines after a value belong to no entry."""
    found: list[Entry] = []
    for index, line in enumerate(lines):
        if key := _KEY.match(line):
            found.append(Entry(key[1], index, index + 1))
        elif found and line.strip() and not line.startswith("#"):
            found[-1] = found[-1]._replace(end=index + 1)
    return found


def key_lines(frontmatter: str) -> dict[str, int]:
    """Map each top-level key to its line number, assuming that the file starts with its frontmatter."""
    return {entry.key: entry.start + 2 for entry in entries(frontmatter.split("\n"))}


def fields(frontmatter: str) -> dict[str, Any] | None:
    """Parse frontmatter, retrying with its one-line values in quotes. Return `None` if both fail."""
    text = _without_repeats(frontmatter)
    whole = mapping(text)
    return whole if whole is not None else mapping(_ONE_LINE_VALUE.sub(_quoted, text))


def _without_repeats(frontmatter: str) -> str:
    """Blank out all but the last entry of each repeated key, keeping the line numbers."""
    lines = frontmatter.split("\n")
    found = entries(lines)
    last = {entry.key: entry for entry in found}
    for entry in found:
        if entry is not last[entry.key]:
            lines[entry.start : entry.end] = [""] * (entry.end - entry.start)
    return "\n".join(lines)


def _quoted(line: re.Match[str]) -> str:
    key, value = line[1], line[2].rstrip()
    if not _NEEDS_QUOTES.search(value) or (value[0] in "\"'" and value[-1] == value[0]):
        return line[0]
    return f"{key}: {json.dumps(value)}"


def mapping(text: str) -> dict[str, Any] | None:
    """Parse strict YAML. Return `None` if it has any error or is not a mapping."""
    try:
        document = parse(text)
    except UnreadableError:
        return None
    data = document.root.data() if document.root and not document.faults else None
    return data if isinstance(data, dict) else None
