"""Expand the paths and URLs that a user gives into a list of files, without duplicates."""

# Making a Path costs more than the system call, and there may be 100,000 files.
# ruff: noqa: PTH109, PTH110, PTH114, PTH116, PTH118, PTH123

import os
import re
import stat
from collections import deque
from collections.abc import Iterator, Sequence
from itertools import accumulate, islice
from pathlib import Path
from typing import IO, Any, cast

from msgspec import Struct

from auditor.errors import InputError
from auditor.model import Gaps

PULL_STATE_FOLDER = ".pulling"
# These folders are skipped, unless the user names one.
IGNORED_FOLDERS = frozenset(
    {PULL_STATE_FOLDER, ".git", ".hg", ".svn", ".venv", "__pycache__", "__MACOSX", "node_modules"}
)
_GLANCED_FILES = 3_000
_URL = re.compile(r"[a-z][a-z0-9+]+://")
_FILE_OR_FOLDER = re.compile(r"(\.[a-z]\w*|/)\Z", re.IGNORECASE)
_USE_PULL = (
    "To fetch traces from Phoenix, MLflow, Langfuse or LangSmith, use "
    "`boundary-audit pull STORE --url URL --project NAME --output FOLDER`."
)
DESCRIPTOR = re.compile(r"/dev/stdin|/(?:dev|proc/self)/fd/(\d+)")


class StoredFile(Struct, array_like=True, frozen=True, order=True):
    name: str  # as the user would write it, and safe to encode
    address: str  # an absolute path or a URL, for `open_stored`
    size_bytes: int


def find_files(paths: Sequence[str | Path], gaps: Gaps) -> list[StoredFile]:
    """Return the files at or below `paths`, which may be URLs, sorted by name.

    A bad path among `paths` raises `InputError`. Anything unreadable below a local one is added to `gaps`.
    """
    given = sorted({_file_url_to_path(str(path)) for path in paths})
    local = [path for path in given if not is_remote(path)]
    if problems := [f"{printable(path)}: {problem}" for path in local if (problem := _path_problem(path))]:
        raise InputError("\n".join(problems))
    remote = {source for path in given if is_remote(path) for source in _list_remote(path)}
    return sorted([*remote, *_walk(sorted(str(Path(path)) for path in local), gaps)])


def holds_more_than(paths: Sequence[str | Path], size_bytes: int) -> bool:
    """Whether the first few thousand local files at or below `paths` add up to more than `size_bytes`.

    It is a quick estimate of the input's size, so bad paths are ignored.
    """
    files = islice(_walk([str(path) for path in paths if os.path.exists(path)], Gaps()), _GLANCED_FILES)
    return any(total > size_bytes for total in accumulate(file.size_bytes for file in files))


def is_remote(address: str) -> bool:
    return _URL.match(address) is not None


def open_stored(address: str) -> IO[bytes]:
    if not is_remote(address):
        return open(address, "rb")
    files, path = _file_system(address)
    try:
        return cast(IO[bytes], files.open(path, "rb"))
    except Exception as error:  # each store has errors of its own
        raise OSError(0, type(error).__name__) from error


def describe_os_error(error: OSError) -> str:
    cause = error.strerror or type(error).__name__
    return f"it cannot be read ({cause}); check that it is there and that you may read it"


def _file_url_to_path(path: str) -> str:
    """Turn a file:// URL into a path, so that it is de-duplicated with the other local files."""
    return _file_system(path)[1] if path.startswith("file://") else path


def _path_problem(path: str) -> str | None:
    try:
        mode = os.stat(path).st_mode
    except (FileNotFoundError, ValueError):
        return "no such file or folder. Check the path."
    except OSError as error:
        return f"{describe_os_error(error)}."
    if stat.S_ISREG(mode) or stat.S_ISDIR(mode):
        return None
    return "this is a pipe or a device, not a file. Save the traces to a file, and give that."


def _walk(paths: list[str], gaps: Gaps) -> Iterator[StoredFile]:
    """Yield each regular file at or below the local `paths` once. Anything unreadable becomes a gap."""
    workdir = os.getcwd()
    seen: set[object] = set()
    # Symbolic links are followed last, so that a file keeps its own name if the input has both.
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
                address = os.path.join(workdir, path)
                yield StoredFile(printable(path), _for_any_process(address), status.st_size)
            elif stat.S_ISDIR(status.st_mode):
                for entry in sorted(os.scandir(path), key=lambda entry: entry.name):
                    if entry.name not in IGNORED_FOLDERS:
                        (links if entry.is_symlink() else plain).append(entry.path.removeprefix("./"))
            else:
                gaps.add("unrelated_files", printable(path), "a pipe, socket or device, not a file")
        except OSError as error:
            gaps.add("skipped_files", printable(path), describe_os_error(error))


def _for_any_process(path: str) -> str:
    """Return a path that worker processes can open too: /dev/stdin means another file in each of them."""
    if not (found := DESCRIPTOR.fullmatch(path)):
        return path
    proc_path = f"/proc/{os.getpid()}/fd/{found[1] or 0}"  # this works even for a deleted file
    if os.path.exists(proc_path):
        return proc_path
    import fcntl

    if not hasattr(fcntl, "F_GETPATH"):
        return path
    return os.fsdecode(fcntl.fcntl(int(found[1] or 0), fcntl.F_GETPATH, bytes(1024)).rstrip(b"\0"))


def _list_remote(address: str) -> list[StoredFile]:
    if address.startswith(("http://", "https://")):
        return _list_on_web(address)
    return _list_with_fsspec(address)


def _list_on_web(address: str) -> list[StoredFile]:
    """List the files at an HTTP address.

    If the address does not look like a file or folder, or cannot be listed, it may be a trace server's, so
    the `InputError` suggests the `pull` command.
    """
    try:
        if _FILE_OR_FOLDER.search(address.partition("://")[2].partition("?")[0].partition("/")[2]):
            return _list_with_fsspec(address)
    except InputError as error:
        raise InputError(f"{error} {_USE_PULL}") from error
    raise InputError(f"{_without_secrets(address)}: this is not the address of a file. {_USE_PULL}")


def _list_with_fsspec(address: str) -> list[StoredFile]:
    files, root = _file_system(address)
    try:
        found = files.find(root, detail=True)
        if not found and not files.exists(root):
            raise FileNotFoundError(root)
    except FileNotFoundError:
        raise InputError(f"{_without_secrets(address)}: no such file or folder. Check the address.") from None
    except Exception as error:  # each store has errors of its own
        raise InputError(
            f"{_without_secrets(address)}: it cannot be listed ({type(error).__name__}). "
            "Check the address and your access."
        ) from error
    stored_files = []
    for path, details in found.items():
        below = path.removeprefix(root).strip("/")
        if IGNORED_FOLDERS.isdisjoint(below.split("/")):
            # The URL is built from the given one, because fsspec's names leave out the host and the login.
            full = f"{address.rstrip('/')}/{below}" if below else address
            stored_files.append(StoredFile(printable(_without_secrets(full)), full, details.get("size") or 0))
    return stored_files


def _file_system(address: str) -> tuple[Any, str]:
    """Return the fsspec file system for a URL, and the path within that file system."""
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
    """Remove a URL's login and query, because a password or a signature must not reach a report."""
    return re.sub(r"(?<=://)[^/@]*@", "", address).partition("?")[0]


def printable(path: str) -> str:
    """Escape the bytes of a file name that are not UTF-8."""
    return path if path.isascii() else os.fsencode(path).decode(errors="backslashreplace")
