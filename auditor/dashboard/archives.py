"""Find the project inside a zip or tar archive, which may hold a client's logs as well."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from io import BytesIO
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from auditor.dashboard.inputs import Input, Stored, common_folder, name_of
from auditor.errors import InputError
from auditor.files.archives import ZipShare, files_in, is_archive
from auditor.files.input_file import InputFile
from auditor.model import Gaps
from auditor.system.text import is_description

_LARGEST_FILE_BYTES = 2_000_000  # no source file, prompt or definition is larger
_LOG_SUFFIXES = {
    ".jsonl",
    ".ndjson",
    ".csv",
    ".parquet",
    ".pb",
    ".db",
    ".sqlite",
    ".gz",
    ".xz",
    ".zst",
    ".zip",
}
_ROOT_FILES = {"CLAUDE.md", "AGENTS.md", "pyproject.toml", "setup.py", "requirements.txt"}
_ROOT_FOLDERS = {".claude", ".codex", ".claude-plugin"}
_CREWS = {"agents.yaml", "agents.yml"}


class Contents(NamedTuple):
    """The files of an archive that describe agents, and whether the archive may also hold traces."""

    files: list[Input]  # the project as if its folder had been uploaded, and the descriptions beside it
    has_logs: bool = False  # files outside the project may be traces
    has_inner_logs: bool = False  # files inside the project may be traces, but are more often test data


def contents(given: Input) -> Contents:
    """Extract the audited project's source files and any YAML descriptions from an archive into memory.

    The result has no files if `given` is not an archive, or if nothing in it describes agents.
    """
    with _members(given) as members:
        paths = [path for path, _ in members]
    root = _project_root([path for path in paths if path.suffix.lower() not in _LOG_SUFFIXES])
    description_folders = {root, common_folder(paths)}
    yamls = {
        path
        for path in paths
        if path.parent in description_folders
        and path.suffix.lower() in (".yaml", ".yml")
        and path.name not in _CREWS
    }
    inside = {path for path in paths if root is not None and path.is_relative_to(root)}
    wanted = yamls | {path for path in inside if path.suffix.lower() not in _LOG_SUFFIXES}
    if not wanted:
        return Contents([])
    folder = (root and root.name) or name_of(given).partition(".")[0]
    files: list[Input] = []
    with _members(given) as members:
        for path, file in members:
            data = file.stored_bytes(_LARGEST_FILE_BYTES + 1) if path in wanted else b""
            if path in yamls and is_description(data):
                files.append(Stored(path.name, data))
            if root is not None and path in inside and path in wanted and len(data) <= _LARGEST_FILE_BYTES:
                files.append(Stored(f"{folder}/{path.relative_to(root)}", data))
    has_logs = any(path.suffix.lower() in {".json", *_LOG_SUFFIXES} for path in set(paths) - inside)
    return Contents(files, has_logs, has_inner_logs=bool(inside - wanted))


@contextmanager
def _members(given: Input) -> Iterator[Iterator[tuple[PurePosixPath, InputFile]]]:
    """Open an archive, and yield an iterator of (path in the archive, file) pairs.

    The iterator is empty if `given` is not an archive. Raises `InputError` on exit if some files could not be
    read.
    """
    gaps, name = Gaps(), name_of(given)
    if isinstance(given, str):
        is_readable = Path(given).is_file() and os.access(given, os.R_OK)
        archive = InputFile(name, gaps, given) if is_readable else None
    else:
        archive = InputFile(name, gaps, lambda: BytesIO(given.getvalue()))
    if archive is None or not is_archive(archive.head):
        yield iter(())
        return
    files = files_in(archive, gaps, ZipShare())
    yield ((PurePosixPath(file.name.removeprefix(f"{name}/")), file) for file in files)
    if problems := [f"{gap.file}: {gap.reason}." for gap in gaps]:
        raise InputError("\n".join(problems))


def _project_root(paths: Sequence[PurePosixPath]) -> PurePosixPath | None:
    """Return the project's root folder among an archive's paths, or `None` if no file can define an agent.

    A patch is applied in this folder.
    """
    defining = list(filter(_may_define_agents, paths))
    if not defining:
        return None
    marked = {path.parent for path in paths if path.name in _ROOT_FILES}
    marked |= {above.parent for path in defining for above in path.parents if above.name in _ROOT_FOLDERS}
    # Without a root marker, the code may be a package that imports itself by name, so the root is above it.
    packages = {path.parent.parent for path in defining if path.name == "__init__.py"}
    return common_folder(
        [folder / "_" for folder in marked] or [*defining, *(folder / "_" for folder in packages)]
    )


def _may_define_agents(path: PurePosixPath) -> bool:
    if not _ROOT_FOLDERS.isdisjoint(path.parts):
        return path.suffix in (".md", ".toml") or path.name.startswith(("settings", "plugin"))
    return path.suffix == ".py" or path.name in _CREWS or (path.suffix == ".md" and "agents" in path.parts)
