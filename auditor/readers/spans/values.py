"""Parse values as exporters write them: numbers as strings, JSON inside JSON, ids in any spelling."""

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
    """Parse a string that holds JSON. Return any other value unchanged."""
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
    """Collapse whitespace in a name. A role that was written as a YAML block has line breaks."""
    return " ".join(name.split())


def dig(value: Any, *path: str | int) -> Any:
    """Return the value at a path of keys and indices, or `None` if there is none."""
    try:
        for step in path:
            value = value[step]
    except (LookupError, TypeError):
        return None
    return value


def pick(record: dict[str, Any], *keys: str) -> Any:
    """Return the first value under `keys` that is not None, or else None."""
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
    """Convert a logged cost to a number, or return None if it is not a plausible positive number.

    Zero is unknown too: platforms write it for a model with no price.
    """
    try:
        number = float(value)
    except (TypeError, ValueError, OverflowError):
        return None
    return number if 0 < number < _MAX_COUNT and value is not True else None


def literal(value: Any) -> Any:
    """Parse a string of JSON, or of dicts that were logged with `str()`. Return other values unchanged.

    A Python literal that is malformed or too long gives None.
    """
    if type(value) is not str or not value.startswith(("{'", "[{'")):
        return parsed(value)
    try:
        return ast.literal_eval(value) if len(value) <= _MAX_LITERAL_CHARS else None
    except (ValueError, TypeError, SyntaxError, RecursionError, MemoryError):
        return None


def python_object(text: str) -> Any:
    """Parse a dict that instrumentation logged with `str()`. Return None for any other text.

    Its keys must all be strings.
    """
    value = literal(text) if text.startswith("{'") else None
    return value if type(value) is dict and all(type(key) is str for key in value) else None


def identifier(value: object) -> str:
    """Normalise a span or trace id, so that a span exported in two formats counts once.

    Integers and base64 become hex digits. A missing or all-zero id gives "".
    """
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
