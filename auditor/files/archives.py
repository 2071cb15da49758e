"""Read the files in a zip or tar archive without extracting them to disk."""

import io
import posixpath
import re
import struct
import sys
import tarfile
import zipfile
import zlib
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import partial
from typing import NamedTuple

from auditor.files.compression import ZIP_SIGNATURE, ExpansionLimit, UnpackingError
from auditor.files.input_file import InputFile
from auditor.files.paths import IGNORED_FOLDERS, printable
from auditor.files.streams import CHUNK_BYTES, ChunkStream, Tape
from auditor.model import Gaps

MAX_DEPTH = 3  # how deep archives may be nested; a CI system wraps an artifact in a zip of its own
_ZIP = (ZIP_SIGNATURE, b"PK\x05\x06")  # the second is an empty archive
_TAR = re.compile(rb".{257}ustar(\x00|  \x00)", re.DOTALL)
_OFFICE = re.compile(ZIP_SIGNATURE + rb".{26}(?:\[Content_Types]|_rels/|docProps/|xl/|mimetype)", re.DOTALL)
_TRAILING_DATA = "other data is joined on after the end of the archive, and is not read; give it separately"
_JOINED_ZIPS = "another archive is joined on before this zip, and is not read; give each one separately"
_DAMAGE_ERRORS = (
    zipfile.BadZipFile,
    tarfile.TarError,
    zlib.error,
    struct.error,
    EOFError,
    ValueError,
    NotImplementedError,
)


class ZipShare(NamedTuple):
    """The part of a zip's files that one worker reads: part `number` (from 0) of `of` equal parts."""

    number: int = 0
    of: int = 1


class _Member(NamedTuple):
    """A file in an archive, with a function that reads its content in chunks."""

    path: str
    size_bytes: int
    chunks: Callable[[], Iterator[bytes]]
    refusal: str | None = None  # why the file cannot be read, if it cannot


def is_zip(head: bytes) -> bool:
    return head.startswith(_ZIP) and not is_office_document(head)


def is_office_document(head: bytes) -> bool:
    return _OFFICE.match(head) is not None


def is_archive(head: bytes) -> bool:
    return is_zip(head) or _TAR.match(head) is not None


def files_in(archive: InputFile, gaps: Gaps, share: ZipShare) -> Iterator[InputFile]:
    """Yield the files of a zip or tar, named as if it were a folder. Each is closed when the next is yielded.

    Of a zip, only this worker's `share` of the files is yielded. Damage and unreadable files are reported as
    gaps, and are not raised.
    """
    members = _zip_members(archive, share) if is_zip(archive.head) else _tar_members(archive)
    copies: Counter[str] = Counter()
    try:
        for member in members:
            path = posixpath.normpath("/" + member.path.replace("\\", "/"))
            if not IGNORED_FOLDERS.isdisjoint(path.split("/")) or posixpath.basename(path).startswith("._"):
                continue
            name = archive.name + printable(path)
            copies[name] += 1
            if copies[name] > 1:  # readers tell files apart by name
                name = f"{archive.name}/({copies[name]}){printable(path)}"
            if member.refusal:
                gaps.add("skipped_files", name, f"{member.refusal}; unpack the archive first")
                continue
            with _as_file(member, name, gaps, archive.expansion_limit) as file:
                yield file
    except UnpackingError as error:
        archive.give_up(str(error))
    except _DAMAGE_ERRORS:
        archive.give_up("the archive is damaged or cut short, so it was not read to its end; copy it again")


@contextmanager
def _as_file(member: _Member, name: str, gaps: Gaps, expansion_limit: ExpansionLimit) -> Iterator[InputFile]:
    """Present an archive member as a seekable `InputFile` called `name`, valid until the `with` block ends.

    Damage is reported to `gaps`. What the file decompresses to counts against `expansion_limit`, the
    archive's cap on unpacked bytes.
    """

    def chunks() -> Iterator[bytes]:
        try:
            yield from member.chunks()
        except _DAMAGE_ERRORS:
            file.give_up(
                "it is damaged in the archive, so it was not read to its end; copy the archive again"
            )

    with closing(Tape(lambda: io.BufferedReader(ChunkStream(chunks())))) as tape:
        file = InputFile(name, gaps, partial(tape.window, member.size_bytes), expansion_limit=expansion_limit)
        yield file


def _zip_members(archive: InputFile, share: ZipShare) -> Iterator[_Member]:
    with archive.open() as stream, zipfile.ZipFile(stream) as zipped:
        entries = sorted(zipped.infolist(), key=lambda entry: entry.header_offset)
        # A zip is read from its end, so of two that were joined only the last is seen.
        if entries and entries[0].header_offset and share.number == 0:
            archive.give_up(_JOINED_ZIPS)
        first, end = (len(entries) * number // share.of for number in (share.number, share.number + 1))
        for entry in entries[first:end]:
            if entry.filename.endswith("/"):
                continue
            refusal = None
            if entry.flag_bits & 1:
                refusal = "it is encrypted"
            # Python cannot read some other methods, and cannot limit how far the rest expand.
            elif entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                refusal = "it is compressed by a method other than deflate"
            # `zipfile` reads no more than the size that the entry declares.
            archive.expansion_limit.spend(0 if refusal else entry.file_size)
            yield _Member(entry.filename, entry.file_size, partial(_zip_chunks, zipped, entry), refusal)


def _tar_members(archive: InputFile) -> Iterator[_Member]:
    with closing(Tape(archive.open)) as tape:
        # A header may claim a name of any length, so the size of one read is limited.
        headers = tape.window(sys.maxsize, max_read_bytes=CHUNK_BYTES)
        start: int | None = 0
        while start is not None:  # archives may have been joined with `cat`
            headers.seek(start)
            with tarfile.open(fileobj=headers, mode="r:") as tar:
                while entry := tar.next():
                    tar.members.clear()  # type: ignore[attr-defined]
                    if entry.isfile():
                        refusal = "it is stored as a sparse file" if entry.issparse() else None
                        opener = partial(_byte_range, tape, entry.offset_data, entry.offset_data + entry.size)
                        yield _Member(entry.name, entry.size, opener, refusal)
                # Tarfile treats a damaged or missing header as the end of the archive.
                if tape.read(tar.offset, tarfile.BLOCKSIZE) != bytes(tarfile.BLOCKSIZE):
                    raise EOFError
                start = _after_padding(tape, tar.offset)
            if start is not None and not _TAR.match(tape.read(start, tarfile.BLOCKSIZE)):
                raise UnpackingError(_TRAILING_DATA)


def _after_padding(tape: Tape, offset: int) -> int | None:
    """Return the offset of a tar's first non-zero byte from `offset` on, or `None` if there is none.

    `tape` reads the tar's bytes. Reading to the end also verifies the checksum of a compressed archive.
    """
    while chunk := tape.read(offset, CHUNK_BYTES):
        if rest := chunk.lstrip(b"\0"):
            return offset + len(chunk) - len(rest)
        offset += len(chunk)
    return None


def _zip_chunks(zipped: zipfile.ZipFile, entry: zipfile.ZipInfo) -> Iterator[bytes]:
    with zipped.open(entry) as stream:
        yield from iter(partial(stream.read, CHUNK_BYTES), b"")


def _byte_range(tape: Tape, start: int, end: int) -> Iterator[bytes]:
    while start < end and (chunk := tape.read(start, min(CHUNK_BYTES, end - start))):
        yield chunk
        start += len(chunk)
