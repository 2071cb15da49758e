"""A name for a system whose description gives none."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from auditor.files.paths import DESCRIPTOR
from reports.homes import without_homes

_SAYS_NOTHING = re.compile(
    r"(\.|dot-).*|[\d_.-]*|(agent|download|export|log|output|pack|project|run|session|span|trace)s?"
    r"|before|after|data|desktop|documents|out|src",
    re.IGNORECASE,
)
_TEMPORARY = re.compile(r"te?mp|tmp\w{8}|boundary-audit-\w{8}", re.IGNORECASE)  # the last holds uploads
_BUNDLES = (".zip", ".tar", ".tgz", ".parquet", ".pack")
_MOST_FOLDERS_UP = 3


def name_of(traces: Sequence[str | Path], sources: Sequence[str]) -> str | None:
    """The nearest folder or archive whose name says something. Never a home folder, which names a person."""
    stored = [path for path in traces if not DESCRIPTOR.fullmatch(str(path))]
    for paths in filter(None, (stored, sources)):
        common = _common(paths)
        if common is None:
            continue
        is_bundle = any(suffix in _BUNDLES for suffix in common.suffixes)
        nearest = [common] if is_bundle or common.is_dir() else []
        for each in [*nearest, *common.parents][:_MOST_FOLDERS_UP]:
            shown = without_homes(str(each))
            if shown == "~" or each == Path.home() or _TEMPORARY.fullmatch(each.name):
                break
            name = Path(shown).name.removeprefix("-~").lstrip("-")
            name = name if each.is_dir() else name.partition(".")[0]
            if not _SAYS_NOTHING.fullmatch(name):
                return name
    return None


def _common(paths: Sequence[str | Path]) -> Path | None:
    try:
        return Path(os.path.commonpath([Path(path).resolve() for path in paths]))
    except ValueError:  # on different drives
        return None
