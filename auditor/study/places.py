"""What the paths of the input say: the system's name, and the folders that a reader need not see."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from reports.homes import without_homes

_SAYS_NOTHING = re.compile(
    r"(\.|dot-).*|[\d_.-]*|(agent|download|export|log|output|pack|project|run|session|span|trace)s?"
    r"|before|after|data|desktop|documents|out|src|tmp.*|temp",
    re.IGNORECASE,
)
_BUNDLES = (".zip", ".tar", ".tgz", ".parquet", ".pack")
_MOST_FOLDERS_UP = 3


def name_of(traces: Sequence[str | Path], sources: Sequence[str]) -> str | None:
    """The nearest folder or archive whose name says something. Never a home folder, which names a person."""
    for paths in filter(None, (traces, sources)):
        common = _common(paths)
        if common is None:
            continue
        is_bundle = any(suffix in _BUNDLES for suffix in common.suffixes)
        nearest = [common] if is_bundle or common.is_dir() else []
        for each in [*nearest, *common.parents][:_MOST_FOLDERS_UP]:
            shown = without_homes(str(each))
            if shown == "~" or each == Path.home():
                break
            name = Path(shown).name.removeprefix("-~").lstrip("-")
            name = name if each.is_dir() else name.partition(".")[0]
            if not _SAYS_NOTHING.fullmatch(name):
                return name
    return None


def folders_above(traces: Sequence[str | Path], sources: Sequence[str]) -> list[str]:
    """As they start the paths in an audit. Below the working folder, a path gives nothing away."""
    given = [os.path.commonpath(group) for group in _by_anchor(traces) + _by_anchor(sources)]
    above = {Path(each).parent for each in given if Path(each).is_absolute() or each.startswith("..")}
    return sorted(f"{each}{os.sep}" for each in above if each.name)


def _by_anchor(paths: Sequence[str | Path]) -> list[list[str]]:
    """Only paths that start alike have a folder in common."""
    groups: dict[tuple[str, ...], list[str]] = {}
    for path in map(Path, paths):
        groups.setdefault(path.parts[:2], []).append(str(path))
    return list(groups.values())


def _common(paths: Sequence[str | Path]) -> Path | None:
    try:
        return Path(os.path.commonpath([Path(path).resolve() for path in paths]))
    except ValueError:  # on different drives
        return None
