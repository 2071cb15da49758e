"""Edit block-style YAML line by line, so that a file which is not quite valid can be edited too."""

import copy
import json
import re
from collections.abc import Callable, Collection, Sequence
from typing import Any, NamedTuple

from auditor.fixing.edit.lines import BYTE_ORDER_MARK, ByHandError, ending_of, lines_of, readable
from auditor.system.definitions.claude_agent import tool_entries

Data = dict[str, Any]

_PLAIN = re.compile(r"(?!(?i:true|false|null|yes|no|on|off)$)(?:[A-Za-z][\w./@\[\]:-]*(?<!:)|\d+[mh])")
# The groups are the key with its colon, the gap, the value, and any comment with the line ending.
_LINE = re.compile(
    r"""([^:]*:)([ \t]*)("[^"]*"(?=\s*(?:\#|\Z))|.*?)((?:(?<=[ \t])\#.*?|[ \t]+\#.*?|[ \t]*)\r?\n?)\Z"""
)
_OPENS_BLOCK_SCALAR = re.compile(r"[:-][ \t]+(?:[&!]\S+[ \t]+)*[|>][-+\d]*\s*(?:#.*\s*)?\Z")


class _Span(NamedTuple):
    """The range of lines that holds a key and its value."""

    start: int
    end: int


class Yaml:
    """An editable YAML text. An edit raises `ByHandError` if it would change anything but its own key.

    `parse` must parse the text as the program that loads the file does, and return `None` if it cannot.
    """

    def __init__(self, text: str, parse: Callable[[str], Data | None], ending: str | None = None) -> None:
        self._mark = BYTE_ORDER_MARK if text.startswith(BYTE_ORDER_MARK) else ""
        self._lines = lines_of(text.removeprefix(BYTE_ORDER_MARK))
        self._ending = ending or ending_of(text)
        self._parse = parse
        data = parse(readable(text))
        if data is None:
            raise ByHandError("Its YAML cannot be read.")
        self.data = data

    @property
    def text(self) -> str:
        return self._mark + "".join(self._lines)

    def get(self, *path: str) -> Any:
        value: Any = self.data
        for key in path:
            value = value.get(key) if isinstance(value, dict) else None
        return value

    def lines_of_key(self, *path: str) -> str:
        span = self._find(path)
        return "".join(self._lines[span.start : span.end]) if span else ""

    def set(self, path: Sequence[str], value: str | int) -> None:
        if str(self.get(*path)) != str(value):
            self._write(
                path, str(value) if isinstance(value, int) or _PLAIN.fullmatch(value) else json.dumps(value)
            )
            self._confirm(path, lambda found: str(found) == str(value))

    def rename(self, key: str, new_key: str) -> None:
        """Rename a top-level key."""
        index = self._span([key]).start
        self._lines[index] = self._lines[index].replace(key, new_key, 1)
        value = self.data.pop(key)
        self._confirm([new_key], lambda found: found == value)

    def set_list(self, path: Sequence[str], names: Sequence[str]) -> None:
        written = (name if _PLAIN.fullmatch(name) else json.dumps(name) for name in names)
        self._write(path, f"[{', '.join(written)}]")
        self._confirm(path, lambda found: found == list(names))

    def remove(self, path: Sequence[str]) -> None:
        """Remove a key and its value, if it is there."""
        holder = self.get(*path[:-1])
        if not isinstance(holder, dict) or path[-1] not in holder:
            return
        span = self._span(path)
        del self._lines[span.start : span.end]
        self._confirm(path, lambda found: found is None)

    def add_items(self, path: Sequence[str], names: Sequence[str]) -> None:
        had = tool_entries(self.get(*path))
        if not (new := [name for name in names if name not in had]):
            return
        span = self._find(path)
        if span and (dash := re.match(r"[ \t]*- +", self._lines[span.end - 1])):
            self._insert(span.end, [dash[0] + name for name in new])
        elif had:
            span = self._span(path)
            head, gap, value, tail = self._parts(span.start)
            inner = value.rstrip(" ,]" if value.startswith("[") else " ,\"'")
            self._lines[span.start] = head + gap + ", ".join([inner, *new]) + value[len(inner) :] + tail
        else:
            self._write(path, ", ".join(new))
        self._confirm(path, lambda found: tool_entries(found) == had + new)

    def remove_items(self, path: Sequence[str], names: Collection[str]) -> None:
        had = tool_entries(self.get(*path))
        kept = [name for name in had if name not in names]
        if kept == had:
            return
        span = self._span(path)
        text = "".join(self._lines[span.start : span.end])
        key, _, value = text.partition(":")
        for name in sorted(set(had) - set(kept)):
            value = _without_item(value, name)
        self._lines[span.start : span.end] = lines_of(f"{key}:{value}")
        if not kept:
            self._write(path, "[]")
        self._confirm(path, lambda found: tool_entries(found) == kept)

    def _write(self, path: Sequence[str], written: str) -> None:
        """Set the key at `path` to the YAML source `written`, adding the key and its parents if necessary."""
        if span := self._find(path):
            head, gap, value, tail = self._parts(span.start)
            if value[:1] in ("'", '"') and _PLAIN.fullmatch(written):
                written = value[0] + written + value[0]
            tail = f" {tail}" if tail.startswith("#") else tail
            self._lines[span.start : span.end] = [head + (gap or " ") + written + tail]
            return
        depth = next(depth for depth in range(len(path) - 1, -1, -1) if not depth or self._find(path[:depth]))
        above = self._span(path[:depth]) if depth else _Span(-1, len(self._lines))
        indent = self._indent(above) or ("  " * depth)
        keys = [f"{indent}{'  ' * level}{key}:" for level, key in enumerate(path[depth:])]
        self._insert(above.end, [*keys[:-1], f"{keys[-1]} {written}"])

    def _insert(self, index: int, lines: list[str]) -> None:
        new = [line + self._ending for line in lines]
        if index and not self._lines[index - 1].endswith("\n"):
            self._lines[index - 1] += self._ending
            new[-1] = lines[-1]
        self._lines[index:index] = new

    def _parts(self, index: int) -> tuple[str, ...]:
        parts = _LINE.match(self._lines[index])
        if parts is None:
            raise ByHandError(f"Line {index + 1} of its YAML is not `key: value`.")
        return parts.groups()

    def _indent(self, above: _Span) -> str:
        """Return the indentation of the keys nested under the span's first line."""
        first = next((line for line in self._lines[above.start + 1 : above.end] if _has_content(line)), "")
        return first[: len(first) - len(first.lstrip(" \t"))]

    def _span(self, path: Sequence[str]) -> _Span:
        span = self._find(path)
        if span is None:
            raise ByHandError(f"`{'.'.join(path)}` is not on a line of its own.")
        return span

    def _find(self, path: Sequence[str]) -> _Span | None:
        """Return the line range of the key at `path` and its value, or `None` if no line starts it.

        If a key appears twice, the last one counts.
        """
        span = _Span(-1, len(self._lines))
        for key in path:
            indent = self._indent(span)
            opens = re.compile(rf"""{indent}["']?{re.escape(key)}["']?[ \t]*:""")
            starts = [index for index in range(span.start + 1, span.end) if opens.match(self._lines[index])]
            if not starts:
                return None
            span = _Span(starts[-1], self._end_of_value(starts[-1], span.end, indent))
        return span

    def _end_of_value(self, start: int, limit: int, indent: str) -> int:
        """Return the index just past the last line of the value whose key is on line `start`.

        `indent` is that key's indentation. The search stops before the line at index `limit`.
        """
        end, in_block_scalar = start + 1, False
        for index in range(start + 1, limit):
            line = self._lines[index]
            in_block_scalar |= bool(_OPENS_BLOCK_SCALAR.search(self._lines[index - 1]))
            is_nested = re.match(rf"{indent}(?:[ \t]|- )", line)
            # In a block scalar, a line that starts with `#` or `---` is text.
            if _has_content(line) or (in_block_scalar and is_nested and line.strip()):
                if not is_nested:
                    break
                end = index + 1
        return end

    def _confirm(self, path: Sequence[str], is_right: Callable[[Any], bool]) -> None:
        """Parse the edited text into `data`, and check the edit of the key at `path`.

        Raises `ByHandError` if `is_right` rejects the key's new value, or if anything else changed.
        """
        before, self.data = self.data, self._parse(readable(self.text)) or {}
        if not is_right(self.get(*path)) or _without_key(self.data, path) != _without_key(before, path):
            raise ByHandError(f"`{'.'.join(path)}` cannot be edited there without changing more than that.")


def _has_content(line: str) -> bool:
    return bool(line.strip()) and not line.lstrip().startswith(("#", "---"))


def _without_item(value: str, name: str) -> str:
    """Return a YAML list's text without the item `name`, and without that item's line or one separator."""
    item = rf"""(?:"{re.escape(name)}"|'{re.escape(name)}'|{re.escape(name)})"""
    value = re.sub(rf"(?<=\n)[ \t]*(?:- +)?{item},?[ \t]*(?:\#.*)?(?:\r?\n|\Z)", "", value)
    start, end = r"""(?<![^\s,\["'])""", r"""(?![^\s,\]"'])"""
    for pattern in (
        rf"{start}{item}[ \t]*,[ \t]*",
        rf"(?:[ \t]*,[ \t]*|[ \t]+){item}{end}",
        rf"{start}{item}{end}",
    ):
        value, count = re.subn(pattern, "", value, count=1)
        if count:
            break
    return value


def _without_key(data: Data, path: Sequence[str]) -> Data:
    """Return the data without the key at `path`, and without any parent that held only that key."""
    rest = copy.copy(data)
    inner = rest.pop(path[0], None)
    if len(path) > 1 and isinstance(inner, dict) and (left := _without_key(inner, path[1:])):
        rest[path[0]] = left
    return rest
