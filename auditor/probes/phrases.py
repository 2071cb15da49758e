"""Checksums of a text's phrases, by which a quotation can be found later without keeping the text."""

import re
import zlib
from array import array
from collections.abc import Iterable

# Checksums of four bytes each, in the text's order.
Phrases = bytes

# A phrase is known by its end, so that words put in front of a quotation do not hide it.
_TAIL_BYTES = 24
_BREAKS = b'\r\t.:;!?"\\|<>'
_PLAIN = bytes.maketrans(_BREAKS + bytes(range(65, 91)), b"\n" * len(_BREAKS) + bytes(range(97, 123)))
_WIDE_BREAKS = "\u3002\uff01\uff1f\uff1b\uff1a"  # Chinese and Japanese punctuation
_ESCAPE = re.compile(r"\\u([0-9a-fA-F]{4})")


def phrases(texts: Iterable[str], closed_only: bool = False) -> Phrases:
    """`closed_only` leaves out a last phrase with no punctuation, to which a quotation may add words."""
    text = "\n".join(texts)
    if "\\u" in text:
        text = _ESCAPE.sub(lambda escape: chr(int(escape[1], 16)), text)
    for mark in () if text.isascii() else _WIDE_BREAKS:
        text = text.replace(mark, "\n")
    pieces = text.encode(errors="ignore").translate(_PLAIN).split(b"\n")
    if closed_only:
        pieces.pop()
    found = [zlib.crc32(piece[-_TAIL_BYTES:]) for piece in pieces if len(piece) > _TAIL_BYTES]
    return array("I", found).tobytes()


def checksums(*found: Phrases | None) -> list[int]:
    return array("I", b"".join(filter(None, found))).tolist()
