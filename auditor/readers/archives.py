"""The files in a zip or tar archive, read where they lie. Nothing is written to disk."""

import io
import posixpath
import re
import struct
import sys
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import partial
from typing import NamedTuple

from auditor.model import Gaps
from auditor.readers.files import TraceFile
from auditor.readers.sources import IGNORED_FOLDERS, printable
from auditor.readers.tape import Tape
from auditor.readers.unpacking import CHUNK_BYTES, Allowance, ChunkStream, UnpackingError

MAX_DEPTH = 3  # a CI system wraps what it is given in a zip of its own
_ZIP = re.compile(rb"PK\x03\x04|PK\x05\x06")
_TAR = re.compile(rb".{257}ustar(\x00|  \x00)", re.DOTALL)
_OFFICE = re.compile(rb"PK\x03\x04.{26}(?:\[Content_Types]|_rels/|docProps/|xl/|mimetype)", re.DOTALL)
_DAMAGE = (
    zipfile.BadZipFile,
    tarfile.TarError,
    zlib.error,
    struct.error,
    EOFError,
    ValueError,
    NotImplementedError,
)


class Share(NamedTuple):
    """One of several equal stretches of a zip's files."""

    number: int = 0
    of: int = 1


class _Member(NamedTuple):
    path: str
    size_bytes: int
    chunks: Callable[[], Iterator[bytes]]
    refusal: str | None = None


def is_zip(head: bytes) -> bool:
    return _ZIP.match(head) is not None and not is_office_document(head)


def is_office_document(head: bytes) -> bool:
    return _OFFICE.match(head) is not None


def is_archive(head: bytes) -> bool:
    return is_zip(head) or _TAR.match(head) is not None


def files_in(archive: TraceFile, gaps: Gaps, share: Share) -> Iterator[TraceFile]:
    """Each is named as if the archive were a folder, and can be read only until the next is asked for."""
    members = _in_zip(archive, share) if is_zip(archive.head) else _in_tar(archive)
    try:
        for member in members:
            path = posixpath.normpath("/" + member.path.replace("\\", "/"))
            if not IGNORED_FOLDERS.isdisjoint(path.split("/")) or posixpath.basename(path).startswith("._"):
                continue
            name = archive.name + printable(path)
            if member.refusal:
                gaps.add("skipped_files", name, f"{member.refusal}; unpack the archive first")
                continue
            with _as_file(member, name, gaps, archive.allowance) as file:
                yield file
    except UnpackingError as error:
        archive.give_up(str(error))
    except _DAMAGE:
        archive.give_up("the archive is damaged or cut short, so it was not read to its end; copy it again")


@contextmanager
def _as_file(member: _Member, name: str, gaps: Gaps, allowance: Allowance) -> Iterator[TraceFile]:
    def chunks() -> Iterator[bytes]:
        try:
            yield from member.chunks()
        except _DAMAGE:
            file.give_up(
                "it is damaged in the archive, so it was not read to its end; copy the archive again"
            )

    with closing(Tape(lambda: io.BufferedReader(ChunkStream(chunks())))) as tape:
        file = TraceFile(name, gaps, partial(tape.window, member.size_bytes), allowance=allowance)
        yield file


def _in_zip(archive: TraceFile, share: Share) -> Iterator[_Member]:
    with archive.open() as stream, zipfile.ZipFile(stream) as zipped:
        entries = sorted(zipped.infolist(), key=lambda entry: entry.header_offset)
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
            archive.allowance.spend(0 if refusal else entry.file_size)  # the library reads no more than this
            yield _Member(entry.filename, entry.file_size, partial(_inflated, zipped, entry), refusal)


def _in_tar(archive: TraceFile) -> Iterator[_Member]:
    with closing(Tape(archive.open)) as tape:
        # A header may claim any size for a name.
        headers = tape.window(sys.maxsize, most_bytes=CHUNK_BYTES)
        with tarfile.open(fileobj=headers, mode="r:") as tar:
            while entry := tar.next():
                tar.members.clear()  # type: ignore[attr-defined]
                if entry.isfile():
                    refusal = "it is stored as a sparse file" if entry.issparse() else None
                    opener = partial(_stretch, tape, entry.offset_data, entry.offset_data + entry.size)
                    yield _Member(entry.name, entry.size, opener, refusal)
            # The library takes a damaged header, or none, for the end.
            if tape.read(tar.offset, tarfile.BLOCKSIZE) != bytes(tarfile.BLOCKSIZE):
                raise EOFError
            tape.read(tar.offset + CHUNK_BYTES, 1)  # as far as the checksum of its compression


def _inflated(zipped: zipfile.ZipFile, entry: zipfile.ZipInfo) -> Iterator[bytes]:
    with zipped.open(entry) as stream:
        yield from iter(partial(stream.read, CHUNK_BYTES), b"")


def _stretch(tape: Tape, start: int, end: int) -> Iterator[bytes]:
    while start < end and (chunk := tape.read(start, min(CHUNK_BYTES, end - start))):
        yield chunk
        start += len(chunk)
