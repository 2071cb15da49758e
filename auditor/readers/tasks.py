"""Divide the input files into workers' tasks of about equal size. The division depends on the files alone."""

from collections.abc import Iterator
from typing import NamedTuple

from auditor.files.archives import ZipShare, is_zip
from auditor.files.input_file import InputFile, LineRange
from auditor.files.json_scanner import MAX_RECORD_BYTES
from auditor.files.paths import StoredFile, open_stored
from auditor.files.streams import CHUNK_BYTES
from auditor.model import Gaps
from auditor.readers.crashes import contained
from auditor.readers.recognise import recognise
from auditor.workers import Workers

TASK_BYTES = 16 * 1024 * 1024
TASK_FILES = 500
_COMPRESSED_ENDINGS = (".gz", ".xz", ".zst", ".bz2", ".tgz", ".zip")
_USUAL_EXPANSION = 10
_MOST_SHARES = 32  # each worker that shares a zip reads its whole list of files


class Piece(NamedTuple):
    """A unit of reading: a whole file, a range of its lines, or a share of a zip's members."""

    source: StoredFile
    line_range: LineRange | None = None  # None for the whole file
    share: ZipShare = ZipShare()  # which of an archive's members to read


def plan_tasks(sources: list[StoredFile], workers: Workers) -> list[list[Piece]]:
    """Divide the files into lists of pieces, each list to be read by one worker.

    A piece is a whole file, or a range of lines of a huge file, or some of a huge zip's members.
    """
    huge = [source for source in sources if source.size_bytes > 2 * TASK_BYTES and _splittable(source)]
    ranges = [(source, start) for source in huge for start in range(0, source.size_bytes, TASK_BYTES)]
    line_ends: dict[str, list[tuple[int, int]]] = {source.address: [] for source in huge}
    for (source, _), found in zip(ranges, workers.map(_line_ends, ranges, "Indexing"), strict=True):
        line_ends[source.address].append(found)
    return list(
        _tasks(piece for source in sources for piece in _pieces(source, line_ends.get(source.address)))
    )


def _shares(source: StoredFile) -> int:
    """Return how many workers can share the file. A zip has random access, but a compressed tar does not."""
    if source.size_bytes < TASK_BYTES // 2 or not source.name.endswith(".zip"):
        return 1
    ignored_gaps = Gaps()
    with contained(ignored_gaps, source.name, "the file"):
        if is_zip(InputFile(source.name, ignored_gaps, source.address).head):
            return min(_MOST_SHARES, source.size_bytes // (TASK_BYTES // 4))
    return 1


def _splittable(source: StoredFile) -> bool:
    """Whether the file's format and storage allow it to be read in separate ranges of lines."""
    ignored_gaps = Gaps()  # whatever is wrong with the file will be met again when it is read
    with contained(ignored_gaps, source.name, "the file"):
        file = InputFile(source.name, ignored_gaps, source.address)
        known = recognise(file, ignored_gaps)
        return bool(known and known.splittable and file.can_be_sliced())
    return False


def _line_ends(byte_range: tuple[StoredFile, int]) -> tuple[int, int]:
    """Count the newlines in `TASK_BYTES` of a file. `byte_range` is the file and the start offset.

    Return the count and the offset that follows the last newline, or (0, 0) if there is none.
    """
    source, start = byte_range
    lines = next_start = 0
    with open_stored(source.address) as stored:
        stored.seek(start)
        for offset in range(start, start + TASK_BYTES, CHUNK_BYTES):
            chunk = stored.read(min(CHUNK_BYTES, start + TASK_BYTES - offset))
            if count := len(chunk) - len(chunk.replace(b"\n", b"")):  # several times faster than `count`
                lines, next_start = lines + count, offset + chunk.rfind(b"\n") + 1
    return lines, next_start


def _pieces(source: StoredFile, line_ends: list[tuple[int, int]] | None) -> list[Piece]:
    """Split a file into ranges of lines if `line_ends` is given, or else a large zip into sets of members.

    `line_ends` has (newline count, offset after the last newline) for each chunk of the file. Any other file,
    or one with an overlong line, is a single piece.
    """
    if not line_ends:
        shares = _shares(source)
        return [Piece(source, None, ZipShare(number, shares)) for number in range(shares)]
    slices, start, line = [], 0, 1
    for lines, next_start in line_ends:
        if lines:
            slices.append(LineRange(start, next_start, line))
            start, line = next_start, line + lines
    if start < source.size_bytes:
        slices.append(LineRange(start, source.size_bytes, line))
    if any(line_range.end_byte - line_range.start_byte > MAX_RECORD_BYTES for line_range in slices):
        return [Piece(source)]  # a slice is held whole, while a stream can step over a line that is too long
    return [Piece(source, line_range) for line_range in slices]


def _tasks(pieces: Iterator[Piece]) -> Iterator[list[Piece]]:
    task, size_bytes = [], 0
    for piece in pieces:
        task.append(piece)
        compressed = piece.source.name.endswith(_COMPRESSED_ENDINGS)
        size_bytes += piece.source.size_bytes * (_USUAL_EXPANSION if compressed else 1)
        if size_bytes >= TASK_BYTES or len(task) >= TASK_FILES:
            yield task
            task, size_bytes = [], 0
    if task:
        yield task
