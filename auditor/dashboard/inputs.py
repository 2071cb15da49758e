"""Turn the user's paths and uploads into files on disk that the readers can open."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from filecmp import cmp
from itertools import takewhile
from pathlib import Path, PurePath, PurePosixPath
from tempfile import TemporaryDirectory
from typing import NamedTuple, Protocol

from auditor.dashboard.boxes import WORDING
from auditor.errors import InputError, NothingToAuditError


class Upload(Protocol):
    @property
    def name(self) -> str:
        """The file's name, with its relative folders if a whole folder was uploaded."""

    def getvalue(self) -> bytes: ...


class Stored(NamedTuple):
    """A file that the app holds in memory, and treats as an upload."""

    name: str
    data: bytes

    def getvalue(self) -> bytes:
        return self.data


Input = str | Upload


class OnDisk(NamedTuple):
    paths: list[str]
    folder: str  # the temporary folder of the uploads, or ""; no page or download may name it


@contextmanager
def on_disk(inputs: Sequence[Input]) -> Iterator[OnDisk]:
    """Put the inputs on disk for a `with` block, and yield (their paths, the uploads' folder or "").

    Uploads are written to a private folder that is deleted on exit. An uploaded folder gives one path.
    """
    paths = [given for given in inputs if isinstance(given, str)]
    uploads = [given for given in inputs if not isinstance(given, str)]
    if not uploads:
        yield OnDisk(paths, "")
        return
    with TemporaryDirectory(prefix="boundary-audit-") as name:
        root = Path(name).resolve()
        try:
            # An uploaded folder is passed as one path, so that the readers skip the same files as on the
            # command line.
            written = [_write(upload, root) for upload in uploads]
            folders = {root / file.relative_to(root).parts[0] for file in written if file.parent != root}
            tops = folders | {_in_its_folder(file, folders) for file in written if file.parent == root}
            yield OnDisk([*paths, *sorted(map(str, tops))], str(root))
        except InputError as error:
            kind = NothingToAuditError if isinstance(error, NothingToAuditError) else InputError
            raise kind(relative_to(error.worded(WORDING), [str(root)])) from None


def relative_to(text: str, folders: Sequence[str]) -> str:
    """Remove these folders from the paths in `text`. A folder on its own becomes `.`."""
    for folder in filter(None, folders):
        text = text.replace(folder + os.sep, "").replace(folder, ".")
    return text


def name_of(given: Input) -> str:
    return Path(given if isinstance(given, str) else given.name).name


def common_folder(files: Sequence[PurePath]) -> PurePosixPath:
    """Return the deepest folder that holds all the files."""
    levels = zip(*(file.parent.parts for file in files), strict=False)
    return PurePosixPath(*(names[0] for names in takewhile(lambda names: len(set(names)) == 1, levels)))


def places(inputs: Sequence[Input]) -> list[tuple[str, ...]]:
    """Return each distinct input's path as a tuple of parts, for use in labels.

    A typed path is made absolute. An upload gives only its first part, so an uploaded folder appears once.
    """
    found = (
        Path(os.path.abspath(given)).parts if isinstance(given, str) else (_parts(given.name)[0],)  # noqa: PTH100
        for given in inputs
    )
    return list(dict.fromkeys(found))


def _write(upload: Upload, root: Path) -> Path:
    """Write an upload below `root`, and return its path.

    The file keeps its name, since logs refer to each other by name. A duplicate gets a folder of its own.
    """
    parts, copy = _parts(upload.name), 1
    target = root.joinpath(*parts)
    try:
        while target.exists():
            copy += 1
            target = root.joinpath(f"({copy})", *parts)
        target.parent.mkdir(parents=True, exist_ok=True)
        target.write_bytes(upload.getvalue())
    except OSError as error:
        raise InputError(
            f"{upload.name}: cannot be stored for reading: {error.strerror}. Give its path instead."
        ) from None
    return target


def _in_its_folder(file: Path, folders: Iterable[Path]) -> Path:
    """Return an identical copy of `file` at the top of one of the uploaded `folders`, or else `file`.

    The copy is preferred so that a patch can edit it inside the project.
    """
    copies = (folder / file.name for folder in sorted(folders))
    return next((copy for copy in copies if copy.is_file() and cmp(copy, file, shallow=False)), file)


def _parts(name: str) -> list[str]:
    """Split an upload's name into path parts, dropping any that could lead out of the folder."""
    return [part for part in re.split(r"[/\\:\0]", name) if part.strip(". ")] or ["upload"]
