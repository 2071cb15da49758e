"""Sizes and fingerprints of text."""

import json
import zlib
from typing import Any

import msgspec

from auditor.model import Block
from auditor.probes.secrets import as_path, without_secrets

__all__ = ["Content", "as_path", "as_text", "blocks", "decoded", "fingerprint", "without_secrets"]

# Text, or a decoded JSON value.
Content = str | dict[str, Any] | list[Any]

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
