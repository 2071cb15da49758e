"""Turn paths, uploads or the demo into an open audit. Each function raises `InputError` for bad input."""

import os
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import msgspec

from auditor.api import description_for
from auditor.dashboard import archives
from auditor.dashboard.boxes import WORDING
from auditor.dashboard.inputs import Input, name_of, on_disk, places
from auditor.dashboard.opened import Inputs, Opened
from auditor.demo import DEMO_SYSTEM, DEMO_TRACES, as_demo
from auditor.errors import InputError, NothingToAuditError
from auditor.files.paths import find_files
from auditor.hints import Hint
from auditor.model import Gaps
from auditor.saved import head_of, is_saved_audit, load_whole_audit
from auditor.study import open_study
from auditor.system.load import load_system
from auditor.system.model import System
from auditor.system.text import is_description
from auditor.workers import Progress, Workers
from reports.audit.document import Audit


def check_paths(traces: Sequence[str], systems: Sequence[str]) -> None:
    """Raise `InputError` if the paths cannot be opened, without reading the traces in full."""
    with on_disk(_unpacked(systems)[0]) as described:
        _saved_or_described(traces, described.paths)
    find_files(traces, Gaps())


def open_inputs(
    traces: Sequence[Input], systems: Sequence[Input], progress: Progress | None = None
) -> Opened:
    """Open an audit of the given traces and descriptions (`systems`).

    An archive in either list may hold the project, the logs or both. Logs in an archive among `systems` are
    used only if `traces` is empty, and a project in an archive among `traces` only if `systems` is empty.
    """
    if not traces and not systems:
        raise InputError("Nothing was chosen. Give traces, a saved audit or a description.")
    source = Inputs(places(traces or systems))
    if systems:
        systems, with_logs, notes = _unpacked(systems)
        may_lack_runs = bool(with_logs) and not traces
        traces, notes = (traces, []) if traces else (with_logs, notes)
    else:
        systems, notes = _projects_among(traces)
        may_lack_runs = bool(systems)
    try:
        return _open(source._replace(notes=notes), traces, systems, progress)
    except NothingToAuditError as error:
        if not may_lack_runs:
            raise
        notes = ["This is the project alone, since " + " ".join(str(error).split("\n")[:-1])]
        return _open(source._replace(notes=notes), [], systems, progress)


def open_demo(progress: Progress | None = None) -> Opened:
    systems = [str(DEMO_SYSTEM)]
    source = Inputs([("the demo",)], [str(DEMO_TRACES)], systems, [str(DEMO_TRACES.parent)])
    return _read(source, systems, as_demo, progress)


def _unpacked(systems: Sequence[Input]) -> tuple[list[Input], list[Input], list[str]]:
    """Replace each archive among `systems` with the source files and descriptions inside it.

    Return the resulting inputs, the archives that also hold logs, and notes for the user about those logs.
    """
    files: list[Input] = []
    with_logs, notes = [], []
    for given in systems:
        contents = archives.contents(given)
        files += contents.files or [given]
        if contents.has_logs:
            with_logs.append(given)
            notes.append(f"The traces are read from {name_of(given)} too.")
        elif contents.has_inner_logs:
            notes.append(f"If {name_of(given)} holds traces too, give it under Traces.")
    return files, with_logs, notes


def _projects_among(traces: Sequence[Input]) -> tuple[list[Input], list[str]]:
    """Return the files that describe agents in the archives among `traces`, and notes for the user.

    A note says where the agents were read from, or why an archive's description could not be read.
    """
    systems: list[Input] = []
    notes = []
    for given in traces:
        try:
            if not (files := archives.contents(given).files):
                continue
            with on_disk(files) as described:
                load_system(described.paths)
        except InputError as error:
            # The archive was given for its logs, so an unreadable project must not stop the audit.
            first_problem = error.worded(WORDING).partition("\n")[0]
            notes.append(f"No description was read from {name_of(given)}. {first_problem}")
        else:
            systems += files
            notes.append(f"The agents are read from {Inputs(places(files)).label()} in {name_of(given)}.")
    return systems, notes


def _open(
    source: Inputs, traces: Sequence[Input], systems: Sequence[Input], progress: Progress | None
) -> Opened:
    # Each box has its own temporary folder, since a client's two folders often have the same name.
    with on_disk(traces) as read, on_disk(systems) as described:
        folders = [folder for folder in (read.folder, described.folder) if folder]
        notes = [*source.notes, *_unread_descriptions(described.paths)]
        source = source._replace(traces=read.paths, systems=systems, folders=folders, notes=notes)
        try:
            return _read(source, described.paths, lambda audit: _relative(audit, folders), progress)
        except NothingToAuditError:
            if not systems and (path := next(filter(_describes_agents, read.paths), None)):
                problem = f"{path}: it describes agents, and holds no run. "
                raise InputError(problem, Hint.GIVE_AS_DESCRIPTION, path=path) from None
            raise


def _unread_descriptions(systems: Sequence[str]) -> Iterator[str]:
    """Yield a note for each YAML description at the top of a folder in `systems`, to say it was not read.

    Giving a folder loads only the agent definitions in it. There are no notes if `systems` names a
    description file itself.
    """
    given = [Path(path).resolve() for path in systems]
    if not any(is_description(head_of(path)) for path in given):
        for path in sorted(path for folder in given for path in folder.glob("*.y*ml")):
            if is_description(head_of(path)):
                yield f"{path.parent.name}/{path.name} was not read. To use it, add it under Descriptions."


def _describes_agents(path: str) -> bool:
    try:
        return bool(load_system([path]).agents)
    except InputError:
        return False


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
    """Return the saved audit if `traces` names one, or else the description of the system.

    `systems` are the paths of descriptions. Raises `InputError` if a saved audit comes with any other path.
    """
    saved = next(filter(is_saved_audit, traces), None)
    if saved is None:
        return description_for(traces, systems)
    if len(traces) > 1 or systems:
        raise InputError(
            f"{saved}: a saved audit cannot be combined with traces or a description. Open it alone, or "
            "open several in the view History."
        )
    return load_whole_audit(saved)


def _relative(audit: Audit, folders: Sequence[str]) -> Audit:
    """Return the audit with these folders removed from every path in it."""
    if not folders:
        return audit
    saved = msgspec.json.encode(audit)
    for folder in folders:
        saved = saved.replace(msgspec.json.encode(folder + os.sep)[1:-1], b"")
    return msgspec.json.decode(saved, type=Audit)
