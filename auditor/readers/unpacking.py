"""Stored bytes to plain UTF-8: compression and encodings, each known by its first bytes."""

import codecs
import io
import lzma
import re
import zlib
from collections.abc import Callable, Iterator
from typing import IO, Any

CHUNK_BYTES = 1024 * 1024
# Real traces shrink up to about 130 times. A file is refused only once it is past both of these.
MAX_EXPANSION = 1000
FREE_EXPANSION_BYTES = 256 * 1024 * 1024

_COMPRESSED = re.compile(
    rb"(?P<gzip>\x1f\x8b)|(?P<xz>\xfd7zXZ\x00)|(?P<zstd>\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18)"
    rb"|(?P<bzip2>BZh[1-9]1AY&SY)"
)
_ENCODED = re.compile(
    rb"(?P<utf_8_sig>\xef\xbb\xbf)|(?P<utf_32>\xff\xfe\x00\x00|\x00\x00\xfe\xff)|(?P<utf_16>\xff\xfe|\xfe\xff)"
    rb"|(?P<utf_16_le>([\t-~]\x00){6})|(?P<utf_16_be>(\x00[\t-~]){6})"
)


class UnpackingError(Exception):
    """The rest of the file cannot be had. The message is the cause and a remedy."""


class Allowance:
    """How much a stored file may still expand to, together with all that is packed in it."""

    def __init__(self, stored_bytes: int) -> None:
        self._left_bytes = max(FREE_EXPANSION_BYTES, MAX_EXPANSION * stored_bytes)

    def spend(self, size_bytes: int) -> None:
        self._left_bytes -= size_bytes
        if self._left_bytes < 0:
            raise UnpackingError(
                f"it expands to over {MAX_EXPANSION:,} times its size, so the rest is left out; "
                "if it really holds traces, decompress it first"
            )


def is_plain(start: bytes) -> bool:
    return not (_COMPRESSED.match(start) or _ENCODED.match(start))


def unpacked(stored: IO[bytes], start: bytes) -> Iterator[bytes]:
    """Everything that can be read is yielded before an `UnpackingError`."""
    if compression := _COMPRESSED.match(start):
        return _as_utf8(_decompressed(stored, str(compression.lastgroup)))
    return _as_utf8(iter(lambda: stored.read(CHUNK_BYTES), b""))


def _decompressed(stored: IO[bytes], kind: str) -> Iterator[bytes]:
    """The libraries' file readers take some damaged or shortened files for whole ones, so we drive them."""
    new_stream, damaged = _decompressor(kind)
    stream = new_stream()
    # Not every library can cap its output, so the input is capped: each read gives under 100 MB.
    while data := stored.read(48 if kind == "bzip2" else 2048):
        while data := data.lstrip(b"\x00") if stream.eof else data:  # padding may follow a stream
            stream = new_stream() if stream.eof else stream
            try:
                chunk = stream.decompress(data)
            except damaged:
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


def _as_utf8(chunks: Iterator[bytes]) -> Iterator[bytes]:
    start = b""
    while len(start) < 12 and (chunk := next(chunks, None)) is not None:
        start += chunk
    encoding = found.lastgroup if (found := _ENCODED.match(start)) else None
    if encoding in (None, "utf_8_sig"):
        yield start.removeprefix(codecs.BOM_UTF8)
        yield from chunks
        return
    decoder = codecs.getincrementaldecoder(str(encoding))("replace")
    yield decoder.decode(start).encode()
    for chunk in chunks:
        yield decoder.decode(chunk).encode()


class ChunkStream(io.RawIOBase):
    """Chunks as a file that can be read once, from start to end."""

    def __init__(self, chunks: Iterator[bytes]) -> None:
        self._chunks = chunks
        self._left = memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        while not self._left:
            if (chunk := next(self._chunks, None)) is None:
                return 0
            self._left = memoryview(chunk)
        taken, self._left = self._left[: len(buffer)], self._left[len(buffer) :]
        buffer[: len(taken)] = taken
        return len(taken)

    def close(self) -> None:
        self._chunks = iter(())  # which ends the generator, and so closes the file behind it
        super().close()
