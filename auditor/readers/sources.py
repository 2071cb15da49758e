"""From the paths and addresses that a user gives to the files behind them, each once."""

# Making a Path costs more than the system call, and there may be 100,000 files.
# ruff: noqa: PTH109, PTH110, PTH114, PTH116, PTH118, PTH123

import os
import re
import stat
from collections import deque
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import IO, Any, cast

from msgspec import Struct

from auditor.errors import InputError
from auditor.model import Gaps

# Never entered, unless the user names one.
IGNORED_FOLDERS = frozenset({".git", ".hg", ".svn", ".venv", "__pycache__", "__MACOSX", "node_modules"})
_ADDRESS = re.compile(r"[a-z][a-z0-9+]+://")
DESCRIPTOR = re.compile(r"/dev/stdin|/(?:dev|proc/self)/fd/(\d+)")


class Source(Struct, array_like=True, frozen=True, order=True):
    name: str  # as the user would write it, and safe to encode
    address: str  # what opens it, from any working directory
    size_bytes: int


def find_sources(paths: Sequence[str | Path], gaps: Gaps) -> list[Source]:
    """Sorted by name, and the same whatever the order of `paths`."""
    given = sorted({_local_if_it_is(str(path)) for path in paths})
    local = [path for path in given if not _ADDRESS.match(path)]
    if problems := [f"{printable(path)}: {problem}" for path in local if (problem := _problem(path))]:
        raise InputError("\n".join(problems))
    remote = {source for path in given if _ADDRESS.match(path) for source in _list_remote(path)}
    return sorted([*remote, *_walk(sorted(str(Path(path)) for path in local), gaps)])


def is_remote(address: str) -> bool:
    return _ADDRESS.match(address) is not None


def open_stored(address: str) -> IO[bytes]:
    if not _ADDRESS.match(address):
        return open(address, "rb")
    files, path = _file_system(address)
    try:
        return cast(IO[bytes], files.open(path, "rb"))
    except Exception as error:  # each store has errors of its own
        raise OSError(0, type(error).__name__) from error


def unreadable(error: OSError) -> str:
    cause = error.strerror or type(error).__name__
    return f"it cannot be read ({cause}); check that it is there and that you may read it"


def _local_if_it_is(path: str) -> str:
    """A file:// address becomes a path, so that it is told apart from the other local files like any."""
    return _file_system(path)[1] if path.startswith("file://") else path


def _problem(path: str) -> str | None:
    try:
        mode = os.stat(path).st_mode
    except (FileNotFoundError, ValueError):
        return "no such file or folder. Check the path."
    except OSError as error:
        return f"{unreadable(error)}."
    if stat.S_ISREG(mode) or stat.S_ISDIR(mode):
        return None
    return "this is a pipe or a device, not a file. Save the traces to a file, and give that."


def _walk(paths: list[str], gaps: Gaps) -> Iterator[Source]:
    here = os.getcwd()
    seen: set[object] = set()
    # Links wait until the rest is done, so that a file goes by its own name if it has one in the input.
    plain = deque(path for path in paths if not os.path.islink(path))
    links = deque(path for path in paths if os.path.islink(path))
    while plain or links:
        path = (plain or links).popleft()
        try:
            status = os.stat(path)
            identity = (status.st_dev, status.st_ino) if status.st_ino else os.path.realpath(path)
            if identity in seen:
                continue
            seen.add(identity)
            if stat.S_ISREG(status.st_mode):
                address = os.path.join(here, path)
                yield Source(printable(path), _for_any_process(address), status.st_size)
            elif stat.S_ISDIR(status.st_mode):
                for entry in sorted(os.scandir(path), key=lambda entry: entry.name):
                    if entry.name not in IGNORED_FOLDERS:
                        (links if entry.is_symlink() else plain).append(entry.path.removeprefix("./"))
            else:
                gaps.add("unrelated_files", printable(path), "a pipe, socket or device, not a file")
        except OSError as error:
            gaps.add("skipped_files", printable(path), unreadable(error))


def _for_any_process(path: str) -> str:
    """A name such as /dev/stdin means another file in each worker."""
    if not (found := DESCRIPTOR.fullmatch(path)):
        return path
    ours = f"/proc/{os.getpid()}/fd/{found[1] or 0}"  # which works even if the file has no name
    if os.path.exists(ours):
        return ours
    import fcntl

    if not hasattr(fcntl, "F_GETPATH"):
        return path
    return os.fsdecode(fcntl.fcntl(int(found[1] or 0), fcntl.F_GETPATH, bytes(1024)).rstrip(b"\0"))


def _list_remote(address: str) -> list[Source]:
    files, root = _file_system(address)
    try:
        found = files.find(root, detail=True)
        if not found and not files.exists(root):
            raise FileNotFoundError(root)
    except FileNotFoundError:
        raise InputError(f"{address}: no such file or folder. Check the address.") from None
    except Exception as error:  # each store has errors of its own
        raise InputError(
            f"{address}: it cannot be listed ({type(error).__name__}). Check the address and your access."
        ) from error
    sources = []
    for path, details in found.items():
        below = path.removeprefix(root).strip("/")
        if IGNORED_FOLDERS.isdisjoint(below.split("/")):
            # Built on the given address, since fsspec's own names leave out a host and a login.
            full = f"{address.rstrip('/')}/{below}" if below else address
            sources.append(Source(printable(_without_secrets(full)), full, details.get("size") or 0))
    return sources


def _file_system(address: str) -> tuple[Any, str]:
    protocol = address.partition("://")[0]
    try:
        import fsspec  # type: ignore[import-untyped]
    except ImportError:
        raise InputError(f"{protocol}:// addresses need fsspec. Install boundary-audit[cluster].") from None
    try:
        return cast(tuple[Any, str], fsspec.url_to_fs(address))
    except ImportError as error:
        raise InputError(f"{protocol}:// addresses need another package: {error}") from None
    except ValueError:
        raise InputError(f"{protocol}:// is not a kind of address that fsspec knows. Check it.") from None


def _without_secrets(address: str) -> str:
    """A password or a signed query must not reach a report."""
    return re.sub(r"(?<=://)[^/@]*@", "", address).partition("?")[0]


def printable(path: str) -> str:
    return path if path.isascii() else os.fsencode(path).decode(errors="backslashreplace")
