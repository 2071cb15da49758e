"""What a context already holds, and so need not read again."""

import re
from collections.abc import Hashable
from functools import cache

from auditor.model import ToolCall
from auditor.replay.script import ToolUse
from auditor.system.effects import Effects

# Other tools take a path too, such as a linter or a search, and do not return the file.
_FILE_READER = re.compile(
    r"(?:^|__)(?:(?:read|view|open|cat|get)_?(?:text_?)?(?:file(?:_?contents?)?)?|notebookread|file_?read)(?:tool)?$",
    re.IGNORECASE,
)
_ACTS = frozenset({"write", "send", "execute"})


class Held:
    """A file that it read, wrote or edited, whatever has changed since; or a read with the same result."""

    def __init__(self) -> None:
        self._sources: dict[Hashable, int] = {}  # the thread whose work brought each in

    def has(self, use: ToolUse) -> bool:
        return use.reads_file in self._sources or use.reads_result in self._sources

    def add(self, use: ToolUse, thread: int) -> None:
        if use.brings is not None:
            self._sources[use.brings] = thread

    def take(self, uses: tuple[ToolUse, ...], thread: int, *, may_repeat: bool) -> list[ToolUse]:
        """Adds the uses, and returns those that were held already. `may_repeat` spares the thread's own."""
        sources, held = self._sources, []
        for use in uses:
            source = sources.get(use.reads_file, sources.get(use.reads_result))
            if source is not None and not (may_repeat and source == thread):
                held.append(use)
            elif use.brings is not None:
                sources[use.brings] = thread
        return held

    def clear(self) -> None:
        self._sources.clear()


def note_reads(use: ToolUse, effects: Effects) -> None:
    """Fills in what `Held` needs. Every replay of a collapse asks it of every tool call."""
    tool = use.logged
    if tool.outcome == "error":
        return
    if is_read(tool, effects):
        use.reads_result = use.brings = tool.name, tool.arguments_print, tool.result_print
    if tool.path is not None or tool.edits:
        if is_file := reads_file(tool):
            use.reads_file = tool.path
        if (is_file and not tool.partial) or writes_file(tool, effects):
            use.brings = tool.path


def reads_file(tool: ToolCall) -> bool:
    return tool.path is not None and not tool.edits and _is_file_reader(tool.name)


def writes_file(tool: ToolCall, effects: Effects) -> bool:
    if tool.path is None or tool.edits:
        return tool.edits
    its = effects.of(tool.name).effects
    return "write" in its and "read_private" not in its


def is_read(tool: ToolCall, effects: Effects) -> bool:
    """A tool of unknown effect is taken to read if it returns more than it is given."""
    if tool.arguments_print is None:
        return False
    its = effects.of(tool.name)
    if its.source == "unknown" or (tool.path and "read_private" in its.effects and not tool.edits):
        return reads_file(tool) or (tool.result_chars or 0) > (tool.arguments_chars or 0)
    if not _ACTS.isdisjoint(its.effects):
        return tool.only_looks and tool.result_print is not None
    return bool(its.effects)


@cache
def _is_file_reader(name: str) -> bool:
    return _FILE_READER.search(name) is not None
