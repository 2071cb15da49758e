"""Start a trial in its folder, or resume the one that is there if its inputs are the same."""

import hashlib
from datetime import UTC, date, datetime

from auditor.errors import InputError
from auditor.saved import head_of
from auditor.system.model import System
from auditor.system.text import is_description
from auditor.trials import tree
from auditor.trials.copies import Copies
from auditor.trials.folder import PROJECT_FILE, Folder, Progress
from auditor.trials.journal import Journal
from auditor.trials.reading import Reader
from auditor.trials.request import Request
from gates.words import listed
from reports.trial.document import Note
from reports.trial.headline import PATCH_FILE

_INPUTS = {
    "command": "the command",
    "cases": "the list of cases",
    "change": "the change or patch that is tried",
    "options": "--repeats, --margin, --goal or --unscored",
    "patch": f"the folder's {PATCH_FILE}",
}


def open_journal(
    request: Request, system: System, folder: Folder, copies: Copies, cases: list[str]
) -> Journal:
    """Open the record of a trial's runs in `folder`, new or resumed, and discard runs that were cut short.

    If the project, command, eval `cases`, change or options differ from last time, it raises `InputError`
    once either arm has a result, and before that plans the trial afresh. A dry run writes nothing.
    """
    stored = folder.progress()
    progress = stored or Progress(price_day=datetime.now(UTC).date().isoformat())
    journal = Journal(folder, progress, Reader(system, date.fromisoformat(progress.price_day)))
    inputs, hashes = _inputs(request, cases), _project_hashes(request, copies)
    if "patch" in progress.inputs:
        inputs["patch"] = digest(folder.patch())
    files = tree.changed(folder.project_hashes(), hashes) if stored else []
    differing = [key for key in _INPUTS if stored and progress.inputs.get(key) != inputs.get(key)]

    if (files or differing) and journal.finished("before", "after"):
        names = [f"the project ({listed(files)})"] if files else []
        names += [_INPUTS[key] for key in differing]
        raise InputError(
            f"{folder.path}: {listed(names)} changed since this trial started, and results of the two must "
            "not be mixed. Undo that to resume, or choose another --output for a new trial."
        )
    is_stale = bool(files or "command" in differing)  # otherwise the first recording is still valid
    if files or differing:
        progress.change, progress.cases, progress.imported_patch = None, None, False
        progress.notes = [Note("restarted")] if is_stale and progress.attempts else []
        inputs.pop("patch", None)
    progress.inputs = inputs
    if not request.is_dry_run:
        journal.end(
            [run for run in journal.attempts if is_stale or run.status in ("running", "voided")], "voided"
        )
        journal.end([run for run in journal.attempts if run.status == "fault"], "fault")
        folder.write(PROJECT_FILE, hashes)
    return journal


def digest(value: object) -> str:
    return hashlib.sha256(ascii(value).encode()).hexdigest()[:16]


def _inputs(request: Request, cases: list[str]) -> dict[str, str]:
    change = request.patch, request.collapse, sorted(request.models.items()), request.changes, request.steps
    return {
        "command": digest(request.command),
        "cases": digest(sorted(cases)),
        "change": digest(change),
        "options": digest((request.repeats, request.margin, request.goal, request.is_scored)),
    }


def _project_hashes(request: Request, copies: Copies) -> dict[str, str]:
    """Return a hash of each project file by relative path, by which a resumed trial notices a change.

    The description, the patch and the file of cases are left out: the evals do not read them, and a price may
    have to be added.
    """
    own = [path for path in request.sources if is_description(head_of(path))]
    own += filter(None, [request.patch_file, request.cases_file])
    left_out = {path.resolve() for path in own}
    return {name: value for name, value in copies.hashes.items() if copies.project / name not in left_out}
