"""Reading at any place in bytes that can only be read from their start, such as compressed ones."""

import io
from collections.abc import Callable
from dataclasses import dataclass
from typing import IO, Any, cast

from auditor.readers.unpacking import CHUNK_BYTES

_MOST_HEADS = 3


@dataclass
class _Head:
    stream: IO[bytes]
    start: int = 0  # of the chunk that it read last
    chunk: bytes = b""


class Tape:
    """Going back means starting again, so it keeps a few reading heads, and what each read last."""

    def __init__(self, open_stream: Callable[[], IO[bytes]]) -> None:
        self._open_stream = open_stream
        self._heads: list[_Head] = []

    def read(self, at: int, size: int) -> bytes:
        """Fewer bytes only at the end."""
        pieces = []
        while size > 0 and (piece := self._read_once(at, size)):
            pieces.append(piece)
            at, size = at + len(piece), size - len(piece)
        return b"".join(pieces)

    def window(self, size: int, most_bytes: int | None = None) -> IO[bytes]:
        """It as a file of that size, which can seek. `most_bytes` limits a single read."""
        window = _Window(self, size, most_bytes)
        return cast(IO[bytes], window if most_bytes else io.BufferedReader(window))

    def close(self) -> None:
        while self._heads:
            self._heads.pop().stream.close()

    def _read_once(self, at: int, size: int) -> bytes:
        head = max(
            (each for each in self._heads if each.start <= at), key=lambda each: each.start, default=None
        )
        if head is None:
            if len(self._heads) == _MOST_HEADS:
                self._heads.pop(0).stream.close()
            self._heads.append(head := _Head(self._open_stream()))
        while at >= head.start + len(head.chunk):
            if not (chunk := head.stream.read(CHUNK_BYTES)):
                return b""
            head.start, head.chunk = head.start + len(head.chunk), chunk
        return head.chunk[at - head.start : at - head.start + size]


class _Window(io.RawIOBase):
    def __init__(self, tape: Tape, size: int, most_bytes: int | None) -> None:
        self._tape, self._size, self._most_bytes = tape, size, most_bytes
        self._at = 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._at = max(0, offset + (0, self._at, self._size)[whence])
        return self._at

    def read(self, size: int = -1) -> bytes:
        if self._most_bytes and not 0 <= size <= self._most_bytes:
            raise ValueError(size)
        return super().read(size) or b""

    def readinto(self, buffer: Any) -> int:
        data = self._tape.read(self._at, min(len(buffer), self._size - self._at))
        buffer[: len(data)] = data
        self._at += len(data)
        return len(data)
