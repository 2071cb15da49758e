"""An input file, read as plain UTF-8 however it is compressed or encoded."""

import io
from collections.abc import Callable, Collection, Iterator
from functools import cached_property, partial
from typing import IO, NamedTuple, TypeVar

import msgspec
from msgspec import UNSET

from auditor.files.compression import ExpansionLimit, UnpackingError, decompressed_chunks, is_compressed
from auditor.files.json_records import is_json_lines, read_lines, read_records, read_start
from auditor.files.paths import is_remote, open_stored
from auditor.files.streams import CHUNK_BYTES, ChunkStream
from auditor.files.text import as_utf8, needs_transcoding
from auditor.model.gaps import GapCode, Gaps

T = TypeVar("T")
HEAD_BYTES = 256 * 1024
MAX_SKIPPED_RECORDS = 100_000


class LineRange(NamedTuple):
    """A range of whole lines in an uncompressed JSON Lines file, which one worker reads."""

    start_byte: int
    end_byte: int
    first_line: int


class _TooManySkippedError(Exception):
    pass


class InputFile:
    def __init__(
        self,
        name: str,
        gaps: Gaps,
        stored: str | Callable[[], IO[bytes]] | None = None,
        line_range: LineRange | None = None,
        expansion_limit: ExpansionLimit | None = None,
    ) -> None:
        """Prepare to read a file, whose problems are reported to `gaps` under `name`.

        `stored` is its path or URL, or a function that opens it, and defaults to `name`. `line_range` limits
        `records` to those lines. The files of one archive share an `expansion_limit`.
        """
        self.name = name
        self.broken = False  # True once a gap says that the file cannot be read to its end
        self._gaps = gaps
        self._stored = stored or name
        self._open = partial(open_stored, self._stored) if isinstance(self._stored, str) else self._stored
        self._expansion_limit = expansion_limit
        self._expanded_bytes = 0
        self.line_range = line_range
        self._skipped = 0
        self._incomplete = False

    def open(self) -> IO[bytes]:
        """Open the content as a binary stream, decompressed and converted to UTF-8.

        The stream ends early if compressed data is damaged. It can seek only if neither conversion was
        needed.
        """
        if self._is_plain:
            return self._open_stored()
        return io.BufferedReader(ChunkStream(self._unpacked()), 64 * 1024)

    def stored_bytes(self, most_bytes: int) -> bytes:
        """Read the start of the file as it is stored, with no decompressing or transcoding."""
        with self._open_stored() as stored:
            return stored.read(most_bytes)

    @cached_property
    def head(self) -> bytes:
        """The first `HEAD_BYTES` of the decompressed UTF-8 content, even if `line_range` starts later."""
        if self._is_plain:
            return self._start[:HEAD_BYTES]
        with self.open() as stream:
            return stream.read(HEAD_BYTES)

    @property
    def local_path(self) -> str | None:
        """The file's path on the local disk. None if it has none, or needs decompressing or transcoding."""
        stored = self._stored
        return stored if isinstance(stored, str) and not is_remote(stored) and self._is_plain else None

    @property
    def expansion_limit(self) -> ExpansionLimit:
        if self._expansion_limit is None:
            with self._open_stored() as stored:
                self._expansion_limit = ExpansionLimit(stored.seek(0, io.SEEK_END))
        return self._expansion_limit

    def records(
        self, decoder: msgspec.json.Decoder[T], split_keys: Collection[str] = ()
    ) -> Iterator[tuple[int, T]]:
        """Yield each JSON record's line number and value, from JSON Lines, consecutive documents or an array.

        A record that is damaged, or not of the decoder's type, is counted as a gap and skipped. A large or
        damaged document may be split at the arrays under `split_keys`. It then comes as several documents of
        the same shape, each with some of the items and all of the other members.
        """
        try:
            with self.open() as stream:
                if self.line_range:
                    stream.seek(self.line_range.start_byte)
                    lines = stream.read(self.line_range.end_byte - self.line_range.start_byte)
                    yield from read_lines(
                        lines, io.BytesIO(), self.line_range.first_line, decoder, self._skip
                    )
                else:
                    yield from read_records(stream, self.open, decoder, split_keys, self._skip)
        except _TooManySkippedError:
            self.give_up(
                f"over {MAX_SKIPPED_RECORDS:,} of its records are unusable, so the rest is left out; "
                "remove what is not a trace from it"
            )

    @property
    def damaged(self) -> bool:
        """Whether reading has so far skipped a record, or given up on the rest of the file."""
        return self.broken or self._skipped > 0

    def can_be_sliced(self) -> bool:
        """Whether the file is uncompressed UTF-8 JSON Lines, so that workers can read ranges of its lines."""
        if not self._is_plain:
            return False
        with self.open() as stream:
            return is_json_lines(read_start(stream))

    @cached_property
    def _start(self) -> bytes:
        """The first chunk of the stored bytes. Most files fit in it, and so are opened only once."""
        with self._open() as stored:
            size_bytes = stored.seek(0, io.SEEK_END)
            stored.seek(0)
            # A read allocates as many bytes as it asks for.
            return stored.read(min(size_bytes, CHUNK_BYTES))

    @cached_property
    def _is_plain(self) -> bool:
        """Whether the stored bytes need neither decompressing nor transcoding."""
        return not (is_compressed(self._start) or needs_transcoding(self._start))

    def _open_stored(self) -> IO[bytes]:
        return io.BytesIO(self._start) if len(self._start) < CHUNK_BYTES else self._open()

    def _unpacked(self) -> Iterator[bytes]:
        """Yield the decompressed UTF-8 content in chunks. Damage ends it early and is reported as a gap."""
        with self._open_stored() as stored:
            size_bytes = 0
            try:
                for chunk in as_utf8(decompressed_chunks(stored, self._start)):
                    size_bytes += len(chunk)
                    # Only new bytes count towards the limit, because a file may be read several times.
                    self.expansion_limit.spend(max(0, size_bytes - self._expanded_bytes))
                    self._expanded_bytes = max(size_bytes, self._expanded_bytes)
                    yield chunk
            except UnpackingError as error:
                self.give_up(str(error))

    def _skip(self, line: int, reason: str) -> None:
        self._gaps.add("skipped_lines", self.name, reason, line)
        self._skipped += 1
        if self._skipped > MAX_SKIPPED_RECORDS:
            raise _TooManySkippedError

    def report_missing(self, reason: str, line: int) -> None:
        """Add a gap with `reason` for the record at `line`, which says that some of its content is missing.

        The file counts once as a skipped file, however many such records it has. The rest of it is still
        read.
        """
        self._gaps.add("skipped_files", self.name, reason, line, count=0 if self._incomplete else 1)
        self._incomplete = True

    def give_up(self, reason: str, code: GapCode = UNSET) -> None:
        """Mark the file as `broken`, and add a gap saying that `reason` keeps the rest from being read.

        `code` is an optional machine-readable cause for the gap. Only the first call adds a gap.
        """
        if not self.broken:
            self._gaps.add("skipped_files", self.name, reason, code=code)
        self.broken = True
