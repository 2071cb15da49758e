"""The files in a zip or tar archive, read where they lie. Nothing is written to disk."""

import io
import posixpath
import re
import struct
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial
from typing import IO, NamedTuple

from auditor.model import Gaps
from auditor.readers.files import TraceFile
from auditor.readers.sources import IGNORED_FOLDERS, printable
from auditor.readers.tape import Tape
from auditor.readers.unpacking import CHUNK_BYTES, TOO_LARGE, UnpackingError

MAX_DEPTH = 3  # a CI system wraps what it is given in a zip of its own
_ZIP = re.compile(rb"PK\x03\x04|PK\x05\x06")
_TAR = re.compile(rb".{257}ustar(\x00|  \x00)", re.DOTALL)
_OFFICE = (b"[Content_Types].xml", b"application/vnd.oasis")
_ENTRY_BYTES = 512  # even an empty file counts towards the limit on size
_DAMAGE = (zipfile.BadZipFile, tarfile.TarError, zlib.error, struct.error, EOFError, ValueError)
_DAMAGED = "the archive is damaged or cut short, so it was not read to its end; copy or make it again"


class Share(NamedTuple):
    """One of several equal stretches of a zip's files."""

    number: int = 0
    of: int = 1


class _Member(NamedTuple):
    path: str
    size_bytes: int
    open: Callable[[], IO[bytes]]
    refusal: str | None = None


def is_zip(head: bytes) -> bool:
    return _ZIP.match(head) is not None and not is_office_document(head)


def is_office_document(head: bytes) -> bool:
    start = head[:2048]  # further on it could be a document in an archive
    return _ZIP.match(head) is not None and any(mark in start for mark in _OFFICE)


def is_archive(head: bytes) -> bool:
    return is_zip(head) or _TAR.match(head) is not None


def files_in(archive: TraceFile, gaps: Gaps, share: Share) -> Iterator[TraceFile]:
    """Each is named as if the archive were a folder, and can be read only until the next is asked for."""
    members = _in_zip(archive, share) if is_zip(archive.head) else _in_tar(archive)
    try:
        for member in members:
            archive.allowance.spend(member.size_bytes + _ENTRY_BYTES)
            path = posixpath.normpath("/" + member.path.replace("\\", "/"))
            if not IGNORED_FOLDERS.isdisjoint(path.split("/")) or posixpath.basename(path).startswith("._"):
                continue
            name = archive.name + printable(path)
            if member.refusal:
                gaps.add("skipped_files", name, f"{member.refusal}; unpack the archive first")
                continue
            with closing(Tape(member.open)) as tape:
                opener = partial(tape.window, 0, member.size_bytes)
                yield TraceFile(name, gaps, opener, allowance=archive.allowance)
    except UnpackingError:
        archive.give_up(TOO_LARGE)
    except (*_DAMAGE, NotImplementedError):
        archive.give_up(_DAMAGED)


def _in_zip(archive: TraceFile, share: Share) -> Iterator[_Member]:
    with archive.seekable() as stream, zipfile.ZipFile(stream) as zipped:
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
            yield _Member(entry.filename, entry.file_size, partial(_Checked, partial(zipped.open, entry)), refusal)


def _in_tar(archive: TraceFile) -> Iterator[_Member]:
    with closing(Tape(archive.open)) as tape:
        # A header may claim any size for a name.
        headers = tape.window(0, None, most_bytes=CHUNK_BYTES)
        with tarfile.open(fileobj=headers, mode="r:") as tar:
            while entry := tar.next():
                tar.members.clear()  # type: ignore[attr-defined]
                if entry.isfile():
                    refusal = "it is stored as a sparse file" if entry.issparse() else None
                    opener = partial(tape.window, entry.offset_data, entry.size)
                    yield _Member(entry.name, entry.size, opener, refusal)
            # The library takes a damaged header, or none, for the end.
            if tape.read(tar.offset, tarfile.BLOCKSIZE) != bytes(tarfile.BLOCKSIZE):
                raise EOFError
            tape.read(tar.offset + CHUNK_BYTES, 1)  # as far as the checksum of its compression


class _Checked(io.BufferedIOBase):
    """A file in a zip, whose damage is reported like that of any compressed file."""

    def __init__(self, open_entry: Callable[[], IO[bytes]]) -> None:
        self._open_entry, self._stream = open_entry, None

    def read(self, size: int | None = -1) -> bytes:
        raise NotImplementedError
