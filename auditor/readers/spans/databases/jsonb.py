"""Decode SQLite's binary JSON (https://sqlite.org/jsonb.html), which SQLite before 3.45 cannot do itself."""

import json
from typing import Any

_CONSTANTS = (None, True, False)
_NUMBERS, _ESCAPED_TEXT, _PLAIN_TEXT, _ARRAY, _OBJECT = (3, 4, 5, 6), (8, 9), (7, 10), 11, 12
_LARGEST_INLINE_SIZE = 11


def from_jsonb(data: bytes) -> Any:
    """Decode a JSONB blob. If it is not JSONB, return it as text: a blob may hold ordinary JSON too."""
    if data[:1] + data[-1:] in (b"{}", b"[]"):  # a short text can also pass for a JSONB array
        return data.decode(errors="replace")
    try:
        [value] = _elements(memoryview(data))
    except (ValueError, RecursionError):
        return data.decode(errors="replace")
    return value


def _elements(data: memoryview) -> list[Any]:
    """Decode consecutive JSONB elements.

    Each element is a byte of size and type, any further bytes of its size, and its payload.
    """
    values, at = [], 0
    while at < len(data):
        size, kind = divmod(data[at], 16)
        at += 1
        if size > _LARGEST_INLINE_SIZE:
            width = 1 << (size - _LARGEST_INLINE_SIZE - 1)
            size, at = int.from_bytes(data[at : at + width], "big"), at + width
        if at + size > len(data):
            raise ValueError("cut short")
        values.append(_value(kind, data[at : at + size]))
        at += size
    return values


def _value(kind: int, payload: memoryview) -> Any:
    if kind < len(_CONSTANTS):
        return _CONSTANTS[kind]
    if kind == _ARRAY:
        return _elements(payload)
    if kind == _OBJECT:
        members = _elements(payload)
        return dict(zip(map(str, members[::2]), members[1::2], strict=True))
    text = str(payload, "utf-8", "replace")
    if kind in _PLAIN_TEXT:
        return text
    if kind in _NUMBERS or kind in _ESCAPED_TEXT:
        return json.loads(text if kind in _NUMBERS else f'"{text}"', strict=False)
    raise ValueError("unknown type")
