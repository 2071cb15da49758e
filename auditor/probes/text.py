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
    """Return text unchanged, and a decoded JSON value as compact JSON with sorted keys."""
    if isinstance(content, str):
        return content
    try:
        return _encode(content).decode()
    except (TypeError, ValueError):  # a lone surrogate, or a key or value that JSON has no form for
        plain = json.loads(json.dumps(content, default=str, skipkeys=True))
        return json.dumps(plain, ensure_ascii=False, separators=(",", ":"), sort_keys=True)


def decoded(text: str) -> Content:
    """Parse text that holds a JSON object or array. Return any other text unchanged."""
    if not text.lstrip().startswith(("{", "[")):
        return text
    for decode in (_decode, json.loads):  # only the slower `json.loads` accepts a lone surrogate
        try:
            value: Content = decode(text)
        except (ValueError, RecursionError):
            continue
        return value
    return text


def fingerprint(text: str) -> int:
    """Hash text to an integer of its length and CRC-32, which is the same in every process.

    Including the length makes a chance collision harmless.
    """
    data = text.encode("utf-8", "surrogatepass")
    return (len(data) & 0xFFFFF) << 32 | zlib.crc32(data)


def blocks(instructions: str, tool_definitions: list[Content]) -> list[Block]:
    """Return (hash, characters) for each non-blank line of `instructions`, and then each tool definition.

    Each size includes one character for a separator. The pieces are small so that the parts that two agents
    share can be found.
    """
    pieces = [line for line in instructions.splitlines() if line.strip()]
    pieces += map(as_text, tool_definitions)
    return [(fingerprint(piece), len(piece) + 1) for piece in pieces]
