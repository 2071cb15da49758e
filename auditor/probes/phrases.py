"""Checksums of a text's phrases, by which a quotation can be found later without keeping the text."""

import re
from array import array
from collections.abc import Iterable

# Checksums of four bytes each, in the text's order.
Phrases = bytes

# A phrase is hashed by its last bytes, so that words put in front of a quotation do not hide it.
_TAIL_BYTES = 24
_ODD = 0x9E3779B97F4A7C15  # 2**64 over the golden ratio, which spreads bits well
_BREAKS = b'\r\t.:;!?"\\|<>'
_PLAIN = bytes.maketrans(_BREAKS + bytes(range(65, 91)), b"\n" * len(_BREAKS) + bytes(range(97, 123)))
_WIDE_BREAKS = "\u3002\uff01\uff1f\uff1b\uff1a"  # Chinese and Japanese punctuation
_ESCAPE = re.compile(r"\\u([0-9a-fA-F]{4})")


def phrases(texts: Iterable[str], closed_only: bool = False) -> Phrases:
    """Return a 4-byte checksum of each phrase in the texts, so that a quotation can be found later.

    A phrase ends at a line break or at punctuation such as a full stop, and short phrases are skipped.
    `closed_only` leaves out a last phrase with no punctuation, to which a quotation may add words.
    """
    text = "\n".join(texts)
    if "\\" in text and "\\u" in text:  # the first search is much the faster
        text = _ESCAPE.sub(lambda escape: chr(int(escape[1], 16)), text)
    for mark in () if text.isascii() else _WIDE_BREAKS:
        text = text.replace(mark, "\n")
    data = text.encode(errors="ignore").translate(_PLAIN)
    return _checksums_of_tails(data if closed_only else data + b"\n") if len(data) > _TAIL_BYTES else b""


def _checksums_of_tails(data: bytes) -> Phrases:
    """Return 4-byte checksums, concatenated, of the last `_TAIL_BYTES` of each complete line that is longer.

    It uses numpy, since a loop over the lines would take longer than all the rest of reading.
    """
    import numpy as np

    breaks = np.flatnonzero(np.frombuffer(b"\n" + data, np.uint8) == ord("\n"))
    ends = breaks[1:][breaks[1:] - breaks[:-1] > _TAIL_BYTES + 1] - 1
    words = np.ndarray((len(data) - 7,), "<u8", data, strides=(1,))  # eight bytes from each position
    mixed = np.zeros(len(ends), np.uint64)
    for back in range(8, _TAIL_BYTES + 1, 8):
        mixed = (mixed ^ (mixed >> 32) ^ words[ends - back]) * np.uint64(_ODD)
    return (mixed >> 32).astype(np.uint32).tobytes()


def checksums(*found: Phrases | None) -> list[int]:
    """Unpack results of `phrases` into one list of integers, skipping any that is `None`."""
    return array("I", b"".join(filter(None, found))).tolist()
