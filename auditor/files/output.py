"""Write a file atomically, so that it is never left half written."""

import os
import re
import shutil
from collections.abc import Iterable, Iterator
from pathlib import Path

from auditor.errors import InputError

_STANDARD = {"/dev/stdout": 1, "/dev/stderr": 2}
_DESCRIPTOR = re.compile(r"/(?:dev|proc/self)/fd/(\d{1,6})")
_MAX_LINKS = 8


def write_file(path: str | Path, text: str | bytes | Iterator[bytes]) -> None:
    text = text.encode(errors="backslashreplace") if isinstance(text, str) else text
    data = [text] if isinstance(text, bytes) else text
    target = Path(path)
    try:
        if (descriptor := descriptor_of(target)) is not None:
            with os.fdopen(descriptor, "wb", closefd=False) as stream:
                stream.writelines(data)
        elif target.exists() and not target.is_file():
            with target.open("wb") as stream:  # a pipe or a device cannot be replaced
                stream.writelines(data)
        else:
            _replace(target.resolve(), data)
    except OSError as error:
        raise InputError(f"{path}: cannot be written: {error.strerror}. Choose another place.") from error


def descriptor_of(path: Path) -> int | None:
    """Return the file descriptor that a path such as /dev/stdout names, or None for any other path.

    The shell owns the file behind a descriptor and may be appending to it, so it must not be replaced.
    """
    for _ in range(_MAX_LINKS):
        if found := _DESCRIPTOR.fullmatch(name := os.path.normpath(path.absolute())):
            return int(found[1])
        if name in _STANDARD or not path.is_symlink():
            return _STANDARD.get(name)
        path = path.parent / path.readlink()
    return None


def _replace(target: Path, data: Iterable[bytes]) -> None:
    draft = target.with_name(f".{target.name[:100]}.{os.getpid()}.part")
    try:
        with draft.open("wb") as stream:
            stream.writelines(data)
            stream.flush()
            os.fsync(stream.fileno())
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
