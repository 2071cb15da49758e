"""A trace file, as plain UTF-8 whatever it was saved as."""

import io
from collections.abc import Callable, Collection, Iterator
from functools import cached_property, partial
from typing import IO, NamedTuple, TypeVar

import msgspec

from auditor.model import Gaps
from auditor.readers.records import is_json_lines, opening, read_lines, read_records
from auditor.readers.sources import is_remote, open_stored
from auditor.readers.unpacking import CHUNK_BYTES, Allowance, ChunkStream, UnpackingError, is_plain, unpacked

T = TypeVar("T")
HEAD_BYTES = 256 * 1024
MAX_SKIPPED_RECORDS = 100_000


class Slice(NamedTuple):
    """Whole lines of a plain JSON Lines file."""

    start_byte: int
    end_byte: int
    first_line: int


class _HopelessError(Exception):
    pass


class TraceFile:
    def __init__(
        self,
        name: str,
        gaps: Gaps,
        stored: str | Callable[[], IO[bytes]] | None = None,
        only: Slice | None = None,
        allowance: Allowance | None = None,
    ) -> None:
        """`stored` is its address, or what opens it. The files in an archive share its `allowance`."""
        self.name = name
        self.broken = False  # it could not be read to its end, and a gap says so
        self._gaps = gaps
        self._stored = stored or name
        self._open = partial(open_stored, self._stored) if isinstance(self._stored, str) else self._stored
        self._allowance = allowance
        self._expanded_bytes = 0
        self.only = only
        self._skipped = 0

    def open(self) -> IO[bytes]:
        """The decompressed bytes, ending early if the archive does. Only a plain file can seek."""
        if is_plain(self._start):
            return self._open_stored()
        return io.BufferedReader(ChunkStream(self._unpacked()), 64 * 1024)

    @cached_property
    def head(self) -> bytes:
        """The start of the file, even where only a slice of it is to be read."""
        if is_plain(self._start):
            return self._start[:HEAD_BYTES]
        with self.open() as stream:
            return stream.read(HEAD_BYTES)

    @property
    def local_path(self) -> str | None:
        """Where its plain bytes are on this machine's disk, if they are."""
        stored = self._stored
        return stored if isinstance(stored, str) and not is_remote(stored) and is_plain(self._start) else None

    @property
    def allowance(self) -> Allowance:
        if self._allowance is None:
            with self._open_stored() as stored:
                self._allowance = Allowance(stored.seek(0, io.SEEK_END))
        return self._allowance

    def records(self, decoder: msgspec.json.Decoder[T], cut: Collection[str] = ()) -> Iterator[tuple[int, T]]:
        """Each JSON record with its line: lines, documents one after another, or the items of an array.

        A record that is damaged, or not of the decoder's type, is counted as a gap and skipped.
        A document that is large or damaged may be cut at the arrays under the keys in `cut`. It then comes
        as several of the same shape, each with some of the items and all of the other members.
        """
        try:
            with self.open() as stream:
                if self.only:
                    stream.seek(self.only.start_byte)
                    lines = stream.read(self.only.end_byte - self.only.start_byte)
                    yield from read_lines(lines, io.BytesIO(), self.only.first_line, decoder, self._skip)
                else:
                    yield from read_records(stream, self.open, decoder, cut, self._skip)
        except _HopelessError:
            self.give_up(
                f"over {MAX_SKIPPED_RECORDS:,} of its records are unusable, so the rest is left out; "
                "remove what is not a trace from it"
            )

    def can_be_sliced(self) -> bool:
        if not is_plain(self._start):
            return False
        with self.open() as stream:
            return is_json_lines(opening(stream))

    @cached_property
    def _start(self) -> bytes:
        """Most files fit in this, and so are opened only once."""
        with self._open() as stored:
            size_bytes = stored.seek(0, io.SEEK_END)
            stored.seek(0)
            return stored.read(
                min(size_bytes, CHUNK_BYTES)
            )  # asking for more costs an allocation of that size

    def _open_stored(self) -> IO[bytes]:
        return io.BytesIO(self._start) if len(self._start) < CHUNK_BYTES else self._open()

    def _unpacked(self) -> Iterator[bytes]:
        with self._open_stored() as stored:
            size_bytes = 0
            try:
                for chunk in unpacked(stored, self._start):
                    size_bytes += len(chunk)
                    # Reading it a second time costs nothing more.
                    self.allowance.spend(max(0, size_bytes - self._expanded_bytes))
                    self._expanded_bytes = max(size_bytes, self._expanded_bytes)
                    yield chunk
            except UnpackingError as error:
                self.give_up(str(error))

    def _skip(self, line: int, reason: str) -> None:
        self._gaps.add("skipped_lines", self.name, reason, line)
        self._skipped += 1
        if self._skipped > MAX_SKIPPED_RECORDS:
            raise _HopelessError

    def give_up(self, reason: str) -> None:
        """The rest of the file cannot be read. Only the first reason is reported."""
        if not self.broken:
            self._gaps.add("skipped_files", self.name, reason)
        self.broken = True
