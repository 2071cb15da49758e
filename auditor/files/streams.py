"""File objects over data that can only be read forwards, such as decompressed bytes."""

import io
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import IO, Any, cast

CHUNK_BYTES = 1024 * 1024
_MAX_CURSORS = 3


class ChunkStream(io.RawIOBase):
    """An iterator of chunks, presented as a file that can be read once from start to end."""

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
        self._chunks = iter(())  # dropping the generator closes the file that it reads
        super().close()


@dataclass
class _Cursor:
    """An open stream that cannot seek, with the chunk that was last read from it and that chunk's offset."""

    stream: IO[bytes]
    start: int = 0  # the offset of `chunk`, which was read last
    chunk: bytes = b""


class Tape:
    """Random access to a stream that cannot seek.

    Going back means reopening the stream, so a few cursors stay open, each with the chunk that it read last.
    """

    def __init__(self, open_stream: Callable[[], IO[bytes]]) -> None:
        self._open_stream = open_stream
        self._cursors: list[_Cursor] = []

    def read(self, offset: int, size: int) -> bytes:
        """Return `size` bytes from `offset`, or fewer at the end of the stream."""
        pieces = []
        while size > 0 and (piece := self._read_once(offset, size)):
            pieces.append(piece)
            offset, size = offset + len(piece), size - len(piece)
        return b"".join(pieces)

    def window(self, size: int, max_read_bytes: int | None = None) -> IO[bytes]:
        """Return a seekable file of the first `size` bytes.

        If `max_read_bytes` is given, a larger or unbounded read of that file raises `ValueError`.
        """
        window = _Window(self, size, max_read_bytes)
        return cast(IO[bytes], window if max_read_bytes else io.BufferedReader(window))

    def close(self) -> None:
        while self._cursors:
            self._cursors.pop().stream.close()

    def _read_once(self, offset: int, size: int) -> bytes:
        """Return up to `size` bytes from `offset`, stopping at the end of the chunk that holds it.

        It reads on in the open stream that is closest before `offset`, or opens a new one if all are past it.
        The result is empty past the end of the stream.
        """
        cursor = max(
            (candidate for candidate in self._cursors if candidate.start <= offset),
            key=lambda candidate: candidate.start,
            default=None,
        )
        if cursor is None:
            if len(self._cursors) == _MAX_CURSORS:
                self._cursors.pop(0).stream.close()
            self._cursors.append(cursor := _Cursor(self._open_stream()))
        while offset >= cursor.start + len(cursor.chunk):
            if not (chunk := cursor.stream.read(CHUNK_BYTES)):
                return b""
            cursor.start, cursor.chunk = cursor.start + len(cursor.chunk), chunk
        return cursor.chunk[offset - cursor.start : offset - cursor.start + size]


class _Window(io.RawIOBase):
    def __init__(self, tape: Tape, size: int, max_read_bytes: int | None) -> None:
        self._tape, self._size, self._max_read_bytes = tape, size, max_read_bytes
        self._position = 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position = max(0, offset + (0, self._position, self._size)[whence])
        return self._position

    def read(self, size: int = -1) -> bytes:
        if self._max_read_bytes and not 0 <= size <= self._max_read_bytes:
            raise ValueError(size)
        return super().read(size) or b""

    def readinto(self, buffer: Any) -> int:
        data = self._tape.read(self._position, min(len(buffer), self._size - self._position))
        buffer[: len(data)] = data
        self._position += len(data)
        return len(data)
