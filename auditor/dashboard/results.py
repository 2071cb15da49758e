"""Open a trial's folder, or a history of saved audits. Bad input raises `InputError`."""

from collections.abc import Sequence
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from auditor.check.history import read_history, snapshots
from auditor.dashboard.inputs import Input, Stored, name_of, on_disk, places, relative_to
from auditor.dashboard.opened import Inputs
from auditor.errors import InputError
from auditor.saved import is_saved_audit
from auditor.trials.folder import RESULT_FILE, Folder, load_trial
from reports.check.document import Snapshot
from reports.trial.document import Trial


class OpenedTrial(NamedTuple):
    label: str
    trial: Trial
    patch: bytes | None


class History(NamedTuple):
    label: str
    snapshots: list[Snapshot]
    warnings: list[str]


def is_trial(given: Sequence[Input]) -> bool:
    """Whether the inputs are one trial's folder, or its result file."""
    paths = [Path(source) for source in given if isinstance(source, str)]
    uploads = [PurePosixPath(source.name) for source in given if not isinstance(source, str)]
    return len(places(given)) == 1 and (
        any(path.name == RESULT_FILE or (path / RESULT_FILE).is_file() for path in paths)
        or any(upload.name == RESULT_FILE and len(upload.parts) <= 2 for upload in uploads)
    )


def is_history(given: Sequence[Input]) -> bool:
    """Whether the inputs are the path of one folder that holds mostly saved audits."""
    if len(given) != 1 or not isinstance(given[0], str) or not Path(given[0]).is_dir():
        return False
    entries = [path for path in Path(given[0]).glob("[!.]*") if path.suffix.lower() not in (".md", ".txt")]
    if any(path.suffix.lower() != ".json" for path in entries):
        return False
    return 2 * sum(map(is_saved_audit, entries)) > len(entries)


def open_trial(given: Sequence[Input]) -> OpenedTrial:
    with on_disk(given) as (paths, _):
        # The files of the folder may have been uploaded one by one.
        path = next((path for path in paths if Path(path).name == RESULT_FILE), None)
        if path is None and len(paths) != 1:
            raise InputError(f"Give one folder that `boundary-audit trial` wrote, or its {RESULT_FILE}.")
        found = Path(path or paths[0])
        trial, folder = load_trial(found), found if found.is_dir() else found.parent
        return OpenedTrial(Inputs(places(given)).label(), trial, Folder(folder).patch())


def open_history(given: Sequence[Input]) -> History:
    """Load saved audits, given as one folder or as files, as a series of costs and pass rates over time.

    Raises `InputError` if there are several folders, or if no audit can be read.
    """
    if not given:
        raise InputError("Nothing was chosen. Give a folder of saved audits.")
    files: Sequence[Input] = [_in_one_folder(source) for source in given if _is_loose_file(source)]
    folders = [source for source in given if not _is_loose_file(source)]
    with on_disk([*files, *folders]) as (paths, temporary):
        if len(paths) > 1:
            raise InputError("Give one folder of saved audits, or audits whose names differ.")
        audits, warnings = read_history(paths[0])
        warnings = [relative_to(warning, [temporary]) for warning in warnings]
        if not audits:
            raise InputError("\n".join(warnings))
    return History(Inputs(places(given)).label(), snapshots(audits), warnings)


def _is_loose_file(given: Input) -> bool:
    return Path(given).is_file() if isinstance(given, str) else "/" not in given.name


def _in_one_folder(given: Input) -> Stored:
    try:
        data = Path(given).read_bytes() if isinstance(given, str) else given.getvalue()
    except OSError as error:
        raise InputError(f"{given}: cannot be read: {error.strerror}. Check its rights.") from None
    return Stored(f"audits/{name_of(given)}", data)
