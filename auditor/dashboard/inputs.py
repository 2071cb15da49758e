"""What the user gave, by path or by upload, as files that the readers can open."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple, Protocol

from auditor.dashboard.boxes import WORDING
from auditor.errors import InputError


class Upload(Protocol):
    name: str  # with its folders, where a folder was uploaded

    def getvalue(self) -> bytes: ...


Input = str | Upload


class OnDisk(NamedTuple):
    paths: list[str]
    folder: str  # the one that holds the uploads, which no page or download may name


@contextmanager
def on_disk(inputs: Sequence[Input]) -> Iterator[OnDisk]:
    """Uploads lie in a private folder for as long as they are read."""
    paths = [each for each in inputs if isinstance(each, str)]
    uploads = [each for each in inputs if not isinstance(each, str)]
    if not uploads:
        yield OnDisk(paths, "")
        return
    with TemporaryDirectory(prefix="boundary-audit-") as name:
        root = Path(name).resolve()
        try:
            # A folder is read as a folder, so that the same files are passed over as in the command.
            tops = {root / _write(upload, root).relative_to(root).parts[0] for upload in uploads}
            yield OnDisk([*paths, *sorted(map(str, tops))], str(root))
        except InputError as error:
            raise InputError(relative_to(error.worded(WORDING), [str(root)])) from None


def relative_to(text: str, folders: Sequence[str]) -> str:
    for folder in filter(None, folders):
        text = text.replace(folder + os.sep, "").replace(folder, ".")
    return text


def places(inputs: Sequence[Input]) -> list[tuple[str, ...]]:
    """The parts of each path. An uploaded folder counts once."""
    found = (
        Path(os.path.abspath(each)).parts if isinstance(each, str) else (_parts(each.name)[0],)  # noqa: PTH100
        for each in inputs
    )
    return list(dict.fromkeys(found))


def _write(upload: Upload, root: Path) -> Path:
    """Names are kept, as logs are linked by them. Of two files with one name, neither is lost."""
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


def _parts(name: str) -> list[str]:
    """The browser chooses the name, so it may not lead out of the folder."""
    return [part for part in re.split(r"[/\\:\0]", name) if part.strip(". ")] or ["upload"]
