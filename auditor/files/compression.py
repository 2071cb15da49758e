"""Recognise gzip, xz, zstd and bzip2 by their first bytes, and decompress them as a stream."""

import lzma
import re
import zlib
from collections.abc import Callable, Iterator
from typing import IO, Any

from auditor.files.streams import CHUNK_BYTES

# Real traces shrink up to about 130 times. A file is refused only once it exceeds both of these limits.
MAX_EXPANSION = 1000
FREE_EXPANSION_BYTES = 256 * 1024 * 1024

ZIP_SIGNATURE = b"PK\x03\x04"
_COMPRESSED = re.compile(
    rb"(?P<gzip>\x1f\x8b)|(?P<xz>\xfd7zXZ\x00)|(?P<zstd>\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18)"
    rb"|(?P<bzip2>BZh[1-9]1AY&SY)"
)


class UnpackingError(Exception):
    """The rest of a file cannot be unpacked. The message gives the cause and a remedy."""


class ExpansionLimit:
    """A guard against compression bombs: the bytes that a file and all files in it may expand to."""

    def __init__(self, stored_bytes: int) -> None:
        self._left_bytes = max(FREE_EXPANSION_BYTES, MAX_EXPANSION * stored_bytes)

    def spend(self, size_bytes: int) -> None:
        """Count unpacked bytes against the limit, and raise `UnpackingError` once it is exceeded."""
        self._left_bytes -= size_bytes
        if self._left_bytes < 0:
            raise UnpackingError(
                f"it expands to over {MAX_EXPANSION:,} times its size, so the rest is left out; "
                "if it really holds traces, decompress it first"
            )


def is_compressed(start: bytes) -> bool:
    return _COMPRESSED.match(start) is not None


def decompressed_chunks(stored: IO[bytes], start: bytes) -> Iterator[bytes]:
    """Yield the content of the stream `stored` in chunks, decompressing it if it is compressed.

    `start` is a copy of its first bytes, which show the format; the stream must still be at its beginning.
    Damage raises `UnpackingError`, but only after all that can be read has been yielded.
    """
    if compression := _COMPRESSED.match(start):
        return _decompress(stored, str(compression.lastgroup))
    return iter(lambda: stored.read(CHUNK_BYTES), b"")


def _decompress(stored: IO[bytes], kind: str) -> Iterator[bytes]:
    """Yield the decompressed chunks of a file in the compression format `kind`, such as `gzip`.

    It uses the low-level decompressors, because the libraries' file readers miss some damage.
    """
    new_stream, damage_error = _decompressor(kind)
    stream = new_stream()
    # Not every library can cap its output, so the input is capped: each read gives under 100 MB.
    while data := stored.read(48 if kind == "bzip2" else 2048):
        while data := data.lstrip(b"\x00") if stream.eof else data:  # padding may follow a stream
            stream = new_stream() if stream.eof else stream
            try:
                chunk = stream.decompress(data)
            except damage_error:
                raise UnpackingError(
                    f"the {kind} data is damaged, so it was read only in part; copy or export it again"
                ) from None
            yield chunk
            data = stream.unused_data if stream.eof else b""
    if not stream.eof:
        raise UnpackingError(
            f"the {kind} data is cut short, so only its start was read; copy or export it again"
        )


def _decompressor(kind: str) -> tuple[Callable[[], Any], type[Exception]]:
    """Return a factory of decompressors for this format, and the exception that they raise on damage."""
    if kind == "gzip":
        return lambda: zlib.decompressobj(wbits=16 + zlib.MAX_WBITS), zlib.error
    if kind == "xz":
        return lzma.LZMADecompressor, lzma.LZMAError
    if kind == "bzip2":
        import bz2

        return bz2.BZ2Decompressor, OSError
    import zstandard

    # The largest window is the one that `zstd --long=31` uses.
    return zstandard.ZstdDecompressor(max_window_size=2**31).decompressobj, zstandard.ZstdError
