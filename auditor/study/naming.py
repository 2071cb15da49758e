"""Choose a name for a system whose description gives none, from the paths of its files."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from auditor.files.paths import DESCRIPTOR
from reports.homes import without_homes

_GENERIC_NAME = re.compile(
    r"(\.|dot-).*|[\d_.-]*|(agent|download|export|log|output|pack|project|run|session|span|trace)s?"
    r"|(audit|config|description|design|doc|draft|example|setting|system)s?|boundary[-_]audit"
    r"|before|after|data|desktop|documents|out|src",
    re.IGNORECASE,
)
# The last pattern is the app's folder for uploads.
_TEMPORARY = re.compile(r"te?mp|tmp\w{8}|boundary-audit-\w{8}", re.IGNORECASE)
_BUNDLES = (".zip", ".tar", ".tgz", ".parquet", ".pack")
_PROJECT_SIGNS = (".git", "pyproject.toml", "package.json", ".claude", ".codex")
_MOST_FOLDERS_UP = 3
_MOST_FOLDERS_TO_PROJECT = 6


def name_of(traces: Sequence[str | Path], sources: Sequence[str]) -> str | None:
    """Name the system after its project, or else its traces, or else its description. `None` if all fail.

    `sources` are the paths given to `--system`. Generic folder names are skipped. A home folder is never
    used, because it names a person.
    """
    folders = [path for path in sources if Path(path).is_dir()]
    files = [Path(path).resolve() for path in sources if path not in folders]
    stored = [path for path in traces if not DESCRIPTOR.fullmatch(str(path))]
    return (
        _folder_name(folders[:1]) or _folder_name(stored) or next(filter(None, map(_file_name, files)), None)
    )


def _file_name(file: Path) -> str | None:
    """Return the stem of a description file such as `billing.yaml`, or else the name of its project.

    Generic names are skipped, and the result is `None` if no other is found.
    """
    stem = file.name.partition(".")[0]
    if file.suffix.lower() in (".yaml", ".yml") and not _GENERIC_NAME.fullmatch(stem):
        return stem
    return _folder_name([_project_around(file.parent) or file])


def _project_around(folder: Path) -> Path | None:
    """Return the root of the project that holds the folder, or `None` if none is found nearby."""
    for candidate in [folder, *folder.parents][:_MOST_FOLDERS_TO_PROJECT]:
        if _is_personal_or_temporary(candidate):
            return None
        if any((candidate / sign).exists() for sign in _PROJECT_SIGNS):
            return candidate
    return None


def _folder_name(paths: Sequence[str | Path]) -> str | None:
    """Return the name of the nearest folder or archive that holds all `paths`, skipping generic names.

    Return `None` if there is none within a few levels, or if a home or temporary folder comes first.
    """
    try:
        common = Path(os.path.commonpath([Path(path).resolve() for path in paths]))
    except ValueError:  # there are none, or they are on different drives
        return None
    is_bundle = any(suffix in _BUNDLES for suffix in common.suffixes)
    nearest = [common] if is_bundle or common.is_dir() else []
    for path in [*nearest, *common.parents][:_MOST_FOLDERS_UP]:
        if _is_personal_or_temporary(path):
            break
        name = Path(without_homes(str(path))).name.removeprefix("-~").lstrip("-")
        name = name if path.is_dir() else name.partition(".")[0]
        if not _GENERIC_NAME.fullmatch(name):
            return name
    return None


def _is_personal_or_temporary(path: Path) -> bool:
    return without_homes(str(path)) == "~" or path == Path.home() or bool(_TEMPORARY.fullmatch(path.name))
