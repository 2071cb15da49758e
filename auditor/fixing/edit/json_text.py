"""Edit JSON text in place, keeping its layout."""

import json
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from auditor.fixing.edit.lines import ByHandError, ending_of

_GAP = re.compile(r"[ \t\r\n\ufeff]*")
_DECODER = json.JSONDecoder()


class _Member(NamedTuple):
    """An item of a JSON object or list, with its offsets in the text."""

    key: str | None  # None in a list
    start: int
    value_start: int
    end: int
    value: Any


def set_value(text: str, path: Sequence[str], value: Any) -> str:
    """Return the JSON text with `value` at the key path `path`, creating any missing objects on the way."""
    opening = _skip(text, 0)
    for depth, key in enumerate(path):
        if text[opening] != "{":
            raise ByHandError(f"`{'.'.join(path[:depth])}` is not an object.")
        found = [member for member in _members(text, opening) if member.key == key]
        if not found or (found[-1].value is None and depth + 1 < len(path)):
            for inner in reversed(path[depth + 1 :]):
                value = {inner: value}
            return _replace(text, found[-1], value) if found else _add(text, opening, key, value)
        opening = found[-1].value_start
    return text if found[-1].value == value else _replace(text, found[-1], value)


def add_item(text: str, path: Sequence[str], item: Any) -> str:
    """Return the JSON text with `item` in the list at `path`, appending it or creating the list if needed."""
    opening = _skip(text, 0)
    for key in path:
        found = [member for member in _members(text, opening) if member.key == key]
        if not found or found[-1].value is None:
            return set_value(text, path, [item])
        opening = found[-1].value_start
    return text if item in found[-1].value else _add(text, opening, None, item)


def _skip(text: str, index: int) -> int:
    gap = _GAP.match(text, index)
    return gap.end() if gap else index


def _members(text: str, opening: int) -> list[_Member]:
    members, index = [], _skip(text, opening + 1)
    while text[index] not in "]}":
        key, start = None, index
        if text[opening] == "{":
            key, index = _DECODER.raw_decode(text, index)
            index = _skip(text, _skip(text, index) + 1)
        value, end = _DECODER.raw_decode(text, index)
        members.append(_Member(key, start, index, end, value))
        index = _skip(text, end)
        index = _skip(text, index + 1) if text[index] == "," else index
    return members


def _replace(text: str, member: _Member, value: Any) -> str:
    return text[: member.value_start] + json.dumps(value, ensure_ascii=False) + text[member.end :]


def _add(text: str, opening: int, key: str | None, value: Any) -> str:
    """Return the text with a member appended to the object or list whose bracket is at index `opening`.

    The new member is laid out like the last one. `key` is `None` for a list.
    """
    members, step = _members(text, opening), _indent_unit(text)
    if members:
        last = members[-1]
        gap = text[len(text[: last.start].rstrip()) : last.start]
        gap = gap if "\n" in gap else " "
        return f"{text[: last.end]},{gap}{_formatted(key, value, gap, step)}{text[last.end :]}"
    outer = ending_of(text) + _indent_at(text, opening)
    inside = outer + step + _formatted(key, value, outer + step, step) + outer
    return text[: opening + 1] + inside + text[_skip(text, opening + 1) :]


def _formatted(key: str | None, value: Any, gap: str, step: str) -> str:
    new_line = re.search(r"\r?\n[ \t]*\Z", gap)
    written = json.dumps(value, indent=step if new_line else None, ensure_ascii=False)
    written = written.replace("\n", new_line[0]) if new_line else written
    return written if key is None else f"{json.dumps(key)}: {written}"


def _indent_unit(text: str) -> str:
    """Return the text's whitespace for one level of indentation."""
    first = re.search(r'^([ \t]+)"', text, re.MULTILINE)
    return first[1] if first else "  "


def _indent_at(text: str, index: int) -> str:
    line = text[text.rfind("\n", 0, index) + 1 : index]
    return line[: len(line) - len(line.lstrip(" \t"))]
