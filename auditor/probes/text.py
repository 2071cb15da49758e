"""Sizes and fingerprints of text."""

import json
import re
import zlib
from typing import Any

import msgspec

from auditor.model import Block

# Text, or a decoded JSON value.
Content = str | dict[str, Any] | list[Any]

_USER = re.compile(r"(?<=://)[^/\s]*@|^[\w.-]+:[^/\s\\]+@")
_AFTER_URL = re.compile(r"[?#;]")
_AFTER_PATH = re.compile(
    r"#(?=[^/=?#]+=)|\?(?=(?!/)[^=?#]+=|[\w%-]{8})"
)  # and not a wildcard in a file's name
_LONGEST_PATH_CHARS = 1024

_encode = msgspec.json.Encoder(order="sorted").encode
_decode = msgspec.json.Decoder().decode


def as_text(content: Content) -> str:
    if isinstance(content, str):
        return content
    try:
        return _encode(content).decode()
    except (TypeError, ValueError):  # a lone surrogate, or a key or value that JSON has no form for
        plain = json.loads(json.dumps(content, default=str, skipkeys=True))
        return json.dumps(plain, ensure_ascii=False, separators=(",", ":"), sort_keys=True)


def as_path(text: str) -> str:
    """A path is kept, so it must hold no secret, and no lone surrogate, which cannot be saved."""
    text = without_secrets(text)
    if len(text) > _LONGEST_PATH_CHARS or "\n" in text or text.startswith("data:"):
        return _stand_in(text)  # content, in an argument that is named like a path
    return text if text.isascii() else text.encode(errors="backslashreplace").decode()


def without_secrets(text: str) -> str:
    """A URL's password goes, and a checksum stands for its query, so that two queries still differ."""
    if "@" in text:
        text = _USER.sub("", text)
    if "?" not in text and "#" not in text and ";" not in text:
        return text
    found = (_AFTER_URL if "://" in text else _AFTER_PATH).search(text)
    return text[: found.start() + 1] + _stand_in(text[found.start() :]) if found else text


def _stand_in(text: str) -> str:
    return f"[{fingerprint(text) & 0xFFFFFF:06x}]"


def decoded(text: str) -> Content:
    """The object or array that the text spells, or else the text."""
    if not text.lstrip().startswith(("{", "[")):
        return text
    for decode in (_decode, json.loads):  # only the slower one takes a lone surrogate
        try:
            value: Content = decode(text)
        except (ValueError, RecursionError):
            continue
        return value
    return text


def fingerprint(text: str) -> int:
    """Equal for equal text in every process. The length makes a chance match of checksums harmless."""
    data = text.encode("utf-8", "surrogatepass")
    return (len(data) & 0xFFFFF) << 32 | zlib.crc32(data)


def blocks(instructions: str, tool_definitions: list[Content]) -> list[Block]:
    """A standing prompt in pieces small enough that two agents' shared parts can be found."""
    pieces = [line for line in instructions.splitlines() if line.strip()]
    pieces += map(as_text, tool_definitions)
    return [(fingerprint(piece), len(piece) + 1) for piece in pieces]
