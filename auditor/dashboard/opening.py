"""From paths, uploads or the demo to an open audit. Each raises `InputError` for bad input."""

import os
import re
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Protocol

from auditor.api import description_for
from auditor.dashboard.opened import Opened
from auditor.demo import DEMO_SYSTEM, DEMO_TRACES, as_demo
from auditor.design.study import open_study
from auditor.errors import InputError
from auditor.model import Gaps
from auditor.readers.sources import find_sources
from auditor.saved import is_saved_audit, load_audit
from auditor.study import Study
from auditor.system.model import System
from auditor.workers import Progress, Workers
from gates.words import listed
from reports.audit.document import Audit


class Upload(Protocol):
    name: str  # with its folders, where a folder was uploaded

    def getvalue(self) -> bytes: ...


def check_paths(traces: Sequence[str], systems: Sequence[str]) -> None:
    """Finds what is wrong with them, short of reading the traces."""
    _saved_or_described(traces, systems)
    find_sources(traces, Gaps())


def open_paths(traces: Sequence[str], systems: Sequence[str], progress: Progress | None = None) -> Opened:
    label = listed([Path(path).name or path for path in traces or systems], 2)
    return Opened(label, *_read(traces, systems, progress))


def open_demo(progress: Progress | None = None) -> Opened:
    folder = f"{DEMO_TRACES.parent}{os.sep}"
    return Opened("the demo", *_read([str(DEMO_TRACES)], [str(DEMO_SYSTEM)], progress), folder, as_demo)


def open_uploads(
    traces: Sequence[Upload], systems: Sequence[Upload], progress: Progress | None = None
) -> Opened:
    """The readers need files, so the uploads lie in a private folder for as long as they are read."""
    with TemporaryDirectory(prefix="boundary-audit-") as name:
        root, folder = Path(name), name + os.sep
        try:
            written = [_write(upload, root) for upload in traces]
            # A folder is read as a folder, so that the same files are passed over as in the command.
            tops = sorted({str(root / path.relative_to(root).parts[0]) for path in written})
            audit, study = _read(tops, [str(_write(upload, root)) for upload in systems], progress)
        except InputError as error:
            raise InputError(str(error).replace(folder, "")) from None
    names = dict.fromkeys(_parts(upload.name)[0] for upload in traces or systems)
    return Opened(listed(list(names), 2), audit, study, folder)


def _read(
    traces: Sequence[str], systems: Sequence[str], progress: Progress | None
) -> tuple[Audit, Study | None]:
    if not traces and not systems:
        raise InputError("Nothing was chosen. Give traces, a saved audit or a description.")
    found = _saved_or_described(traces, systems)
    if isinstance(found, Audit):
        return found, None
    with Workers(progress=progress) as workers:
        study = open_study(traces, found, workers)
        audit = study.audit(workers=workers)
    study.runs.prepare_all()
    return audit, study


def _saved_or_described(traces: Sequence[str], systems: Sequence[str]) -> Audit | System:
    saved = next(filter(is_saved_audit, traces), None)
    if saved is None:
        return description_for(traces, systems)
    if len(traces) > 1 or systems:
        raise InputError(
            f"{saved}: a saved audit cannot be combined with traces or a description. Open it alone."
        )
    return load_audit(saved)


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
