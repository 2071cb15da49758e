"""Values as exporters write them: numbers as strings, JSON inside JSON, ids in any spelling."""

import ast
import binascii
from base64 import b64decode
from typing import Any

import msgspec

from auditor.files.json_records import decode

_any_json = msgspec.json.Decoder()
_MAX_COUNT = 10**12
_MAX_LITERAL_CHARS = 100_000


def parsed(value: Any) -> Any:
    """What a string of JSON stands for. Anything else is returned as it is."""
    if type(value) is str and value.lstrip().startswith(("{", "[", '"')):
        try:
            return decode(_any_json, value)
        except msgspec.DecodeError:
            pass
    return value


def as_mapping(value: Any) -> dict[str, Any]:
    value = parsed(value)
    return value if type(value) is dict else {}


def as_list(value: Any) -> list[Any]:
    value = parsed(value)
    return value if type(value) is list else []


def as_name(value: Any) -> str | None:
    return (str(value) or None) if type(value) in (str, int) else None


def one_line(name: str) -> str:
    """A role that is written as a block of YAML has line breaks."""
    return " ".join(name.split())


def dig(value: Any, *path: str | int) -> Any:
    """The value at a path of keys and indexes, or None."""
    try:
        for step in path:
            value = value[step]
    except (LookupError, TypeError):
        return None
    return value


def pick(record: dict[str, Any], *keys: str) -> Any:
    """The first of these members that has a value."""
    for key in keys:
        if (value := record.get(key)) is not None:
            return value
    return None


def count(value: Any) -> int | None:
    if value is None or type(value) is bool:
        return None
    try:
        number = float(value)
    except (TypeError, ValueError, OverflowError):
        return None
    return int(number) if 0 <= number < _MAX_COUNT else None


def dollars(value: Any) -> float | None:
    """A platform that has no price for a model writes zero, so that is no statement either."""
    try:
        number = float(value)
    except (TypeError, ValueError, OverflowError):
        return None
    return number if 0 < number < _MAX_COUNT and value is not True else None


def python_object(text: str) -> Any:
    """Some instrumentation logs `str(mapping)`."""
    if not text.startswith("{'") or len(text) > _MAX_LITERAL_CHARS:
        return None
    try:
        value = ast.literal_eval(text)
    except (ValueError, TypeError, SyntaxError, RecursionError, MemoryError):
        return None
    return value if type(value) is dict and all(type(key) is str for key in value) else None


def identifier(value: object) -> str:
    """One spelling for an id, so that the same span exported in two formats counts once. "" for none."""
    if type(value) is not str:
        return f"{value:0{16 if value < 1 << 64 else 32}x}" if type(value) is int and value else ""
    if len(value) in (16, 32) and value[0] != "0":  # as nearly all are
        return value
    if value.endswith("=") and len(value) in (12, 24):
        try:
            value = b64decode(value, validate=True).hex()
        except (binascii.Error, ValueError):
            return value
    value = value.removeprefix("0x")
    return value if value.strip("0") else ""
