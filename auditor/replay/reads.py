"""Recognise the tool calls that read or write, and track what a context contains and need not read again."""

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
_SIDE_EFFECTS = frozenset({"write", "send", "execute"})


class ContextContents:
    """The files and tool results that a context already contains.

    A file counts once it was read whole, written or edited, even if it has changed since. Any other read
    counts only if the tool, the arguments and the result are the same.
    """

    def __init__(self) -> None:
        self._sources: dict[Hashable, int] = {}  # maps each item to the thread that added it

    def has(self, use: ToolUse) -> bool:
        """Whether the context already contains what `use` reads."""
        return use.reads_file in self._sources or use.reads_result in self._sources

    def add(self, use: ToolUse, thread: int) -> None:
        """Record that the thread at index `thread` brought the file or result of `use` into the context."""
        if use.brings is not None:
            self._sources[use.brings] = thread

    def take(self, uses: tuple[ToolUse, ...], thread: int, *, may_repeat: bool) -> list[ToolUse]:
        """Record the tool calls `uses`, and return those that read what the context already contains.

        `thread` is the index of the thread that made them. With `may_repeat`, reading again what that thread
        itself added does not count.
        """
        sources, repeated = self._sources, []
        for use in uses:
            source = sources.get(use.reads_file, sources.get(use.reads_result))
            if source is not None and not (may_repeat and source == thread):
                repeated.append(use)
            elif use.brings is not None:
                sources[use.brings] = thread
        return repeated

    def clear(self) -> None:
        self._sources.clear()


def note_reads(use: ToolUse, effects: Effects) -> None:
    """Set `reads_file`, `reads_result` and `brings` on a tool call, unless it failed.

    These identify what it reads and what it leaves in the context, so that a repeated read can be found. They
    are computed once, because every replay of a collapse needs them for every tool call.
    """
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
    tool_effects = effects.of(tool.name).effects
    return "write" in tool_effects and "read_private" not in tool_effects


def is_read(tool: ToolCall, effects: Effects) -> bool:
    """Whether the tool call only reads.

    A tool of unknown effect counts as a read if it is a file reader, or returns more text than it is given.
    """
    if tool.arguments_print is None:
        return False
    tool_effects = effects.of(tool.name)
    if tool_effects.source == "unknown" or (
        tool.path and "read_private" in tool_effects.effects and not tool.edits
    ):
        return reads_file(tool) or (tool.result_chars or 0) > (tool.arguments_chars or 0)
    if not _SIDE_EFFECTS.isdisjoint(tool_effects.effects):
        return tool.only_looks and tool.result_print is not None
    return bool(tool_effects.effects)


@cache
def _is_file_reader(name: str) -> bool:
    return _FILE_READER.search(name) is not None
