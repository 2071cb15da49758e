"""List, hash and copy a working tree, ignored files included."""

import hashlib
import os
import shutil
import stat
from collections.abc import Callable, Iterator
from pathlib import Path

from auditor.errors import InputError

Entries = dict[str, os.stat_result]  # by relative path, with each folder before its contents

# Tools rebuild these, and they change whenever the user runs anything.
_CACHES = {"__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".hypothesis", ".DS_Store"}
_ENVIRONMENTS = {"node_modules", ".tox", ".nox", ".pixi"}
_ENVIRONMENT_MARKS = ("pyvenv.cfg", "conda-meta")
_BY_PRODUCTS = (".log", ".coverage", ".swp", "~", "nohup.out")


def copy_project(project: Path, target: Path, is_left_out: Callable[[Path], bool]) -> list[str]:
    """Copy a project to `target`, without its .git and tool caches.

    Installed environments, such as a virtualenv, are symlinked instead. Return their relative paths.
    """
    linked = []

    def is_skipped(path: Path) -> bool:
        return path.name in _CACHES or path.name == ".git" or is_left_out(path)

    target.mkdir(parents=True)
    try:
        for path, status in _walk(project, is_skipped, enters=lambda path: not _is_environment(path)):
            copy = target / path.relative_to(project)
            if stat.S_ISLNK(status.st_mode):
                copy.symlink_to(_link_target(path, project))
            elif stat.S_ISDIR(status.st_mode) and _is_environment(path):
                copy.symlink_to(path)
                linked.append(path.relative_to(project).as_posix())
            else:
                _copy(path, copy, status)
    except OSError as error:
        raise InputError(
            f"{error.filename or project}: cannot be copied for the trial: {error.strerror}. Check its "
            "rights, and that the folder for temporary files (TMPDIR) has room for three copies."
        ) from None
    return linked


def restore(source: Path, target: Path) -> None:
    """Make `target` a copy of `source`. Only what differs is copied, so a fresh copy is cheap."""
    target.mkdir(parents=True, exist_ok=True)
    wanted, present = _entries(source), _entries(target)
    stale = {name for name, status in present.items() if name not in wanted or _differ(status, wanted[name])}
    for name in sorted(stale, reverse=True):
        if stat.S_ISDIR(present[name].st_mode):
            shutil.rmtree(target / name)
        else:
            (target / name).unlink()
    for name, status in wanted.items():
        if name in stale or name not in present:
            _copy(source / name, target / name, status)


def hashes(root: Path) -> dict[str, str]:
    """Return the hash of each file that may affect a run, by relative path. Logs and .git are left out."""
    found = {}
    for path, status in _walk(root, lambda path: path.name == ".git" or path.name.endswith(_BY_PRODUCTS)):
        name = path.relative_to(root).as_posix()
        if stat.S_ISREG(status.st_mode):
            with path.open("rb") as file:
                found[name] = hashlib.file_digest(file, "sha256").hexdigest()[:16]
        elif stat.S_ISLNK(status.st_mode) and not _is_environment(path):
            found[name] = hashlib.sha256(os.fsencode(path.readlink())).hexdigest()[:16]
    return found


def changed(before: dict[str, str], after: dict[str, str]) -> list[str]:
    return sorted(name for name in before.keys() | after.keys() if before.get(name) != after.get(name))


def _walk(
    folder: Path,
    is_skipped: Callable[[Path], bool] = lambda _: False,
    enters: Callable[[Path], bool] = lambda _: True,
) -> Iterator[tuple[Path, os.stat_result]]:
    for path in sorted(folder.iterdir()):
        if not is_skipped(path):
            status = path.lstat()
            yield path, status
            if stat.S_ISDIR(status.st_mode) and enters(path):
                yield from _walk(path, is_skipped, enters)


def _entries(root: Path) -> Entries:
    return {path.relative_to(root).as_posix(): status for path, status in _walk(root)}


def _differ(one: os.stat_result, other: os.stat_result) -> bool:
    if stat.S_ISDIR(one.st_mode) and stat.S_ISDIR(other.st_mode):
        return False
    return (one.st_mode, one.st_size, one.st_mtime_ns) != (other.st_mode, other.st_size, other.st_mtime_ns)


def _copy(path: Path, copy: Path, status: os.stat_result) -> None:
    """Copy one file or link, or create one folder. Sockets and pipes are left out."""
    if stat.S_ISDIR(status.st_mode):
        copy.mkdir()
    elif stat.S_ISREG(status.st_mode) or stat.S_ISLNK(status.st_mode):
        shutil.copy2(path, copy, follow_symlinks=False)


def _is_environment(path: Path) -> bool:
    return path.name in _ENVIRONMENTS or any((path / mark).exists() for mark in _ENVIRONMENT_MARKS)


def _link_target(link: Path, project: Path) -> str:
    """Return the target for a link's copy: relative if it is inside the project, and else absolute."""
    target = Path(os.path.realpath(link))
    return os.path.relpath(target, link.parent) if target.is_relative_to(project) else str(target)
