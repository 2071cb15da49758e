"""From paths, uploads or the demo to an open audit. Each raises `InputError` for bad input."""

import os
from collections.abc import Callable, Sequence

import msgspec

from auditor.api import description_for
from auditor.dashboard.inputs import Input, on_disk, places
from auditor.dashboard.opened import Inputs, Opened
from auditor.demo import DEMO_SYSTEM, DEMO_TRACES, as_demo
from auditor.errors import InputError
from auditor.files.paths import find_files
from auditor.model import Gaps
from auditor.saved import is_saved_audit, load_whole_audit
from auditor.study import open_study
from auditor.system.model import System
from auditor.workers import Progress, Workers
from reports.audit.document import Audit


def check_paths(traces: Sequence[str], systems: Sequence[str]) -> None:
    """Finds what is wrong with them, short of reading the traces."""
    _saved_or_described(traces, systems)
    find_files(traces, Gaps())


def open_inputs(
    traces: Sequence[Input], systems: Sequence[Input], progress: Progress | None = None
) -> Opened:
    if not traces and not systems:
        raise InputError("Nothing was chosen. Give traces, a saved audit or a description.")
    # Apart, since a client's two folders often have one name.
    with on_disk(traces) as read, on_disk(systems) as described:
        folders = [folder for folder in (read.folder, described.folder) if folder]
        source = Inputs(places(traces or systems), read.paths, systems, folders)
        return _read(source, described.paths, lambda audit: _relative(audit, folders), progress)


def open_demo(progress: Progress | None = None) -> Opened:
    systems = [str(DEMO_SYSTEM)]
    source = Inputs([("the demo",)], [str(DEMO_TRACES)], systems, [str(DEMO_TRACES.parent)])
    return _read(source, systems, as_demo, progress)


def _read(
    source: Inputs, systems: Sequence[str], tidy: Callable[[Audit], Audit], progress: Progress | None
) -> Opened:
    found = _saved_or_described(source.traces, systems)
    if isinstance(found, Audit):
        return Opened(source, found)
    with Workers(progress=progress) as workers:
        study = open_study(source.traces, found, workers)
        audit = study.audit(workers=workers)
    study.measured.runs.prepare_all()
    return Opened(source, audit, study, tidy)


def _saved_or_described(traces: Sequence[str], systems: Sequence[str]) -> Audit | System:
    saved = next(filter(is_saved_audit, traces), None)
    if saved is None:
        return description_for(traces, systems)
    if len(traces) > 1 or systems:
        raise InputError(
            f"{saved}: a saved audit cannot be combined with traces or a description. Open it alone."
        )
    return load_whole_audit(saved)


def _relative(audit: Audit, folders: Sequence[str]) -> Audit:
    if not folders:
        return audit
    saved = msgspec.json.encode(audit)
    for folder in folders:
        saved = saved.replace(msgspec.json.encode(folder + os.sep)[1:-1], b"")
    return msgspec.json.decode(saved, type=Audit)
