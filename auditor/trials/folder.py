"""A trial's folder. It holds all that is needed to resume, and is valid whenever the process dies.

trial.json, report.html   the result so far, which the rest determines
change.patch              the change
before/, after/           the traces of the pairs, one file for each run
first/, unused/           those of the first recording, and of the runs that were voided
progress.json             the inputs, the plan, and each run's outcome
project.json              a hash of each file of the project
"""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal, TypeVar

import msgspec
from msgspec import Struct

from auditor.errors import InputError
from auditor.files.output import write_file
from auditor.files.text import STRICT, decode
from reports.trial.document import FORMAT_VERSION, Goal, Note, Trial
from reports.trial.headline import PATCH_FILE
from reports.trial.notes import WORK_ORDER_FILE

# Where a run belongs: the first recording, made before the patch exists, or one of the two arms.
Stage = Literal["first", "before", "after"]
# A `fault` is an error of the provider, and the run is retried. A `voided` run was cut short, or belongs to
# other inputs.
Status = Literal["running", "passed", "failed", "skipped", "runaway", "timeout", "fault", "voided"]
Document = TypeVar("Document")

RESULT_FILE, REPORT_FILE, PROGRESS_FILE, PROJECT_FILE = (
    "trial.json",
    "report.html",
    "progress.json",
    "project.json",
)
_UNUSED = "unused"
_TRACE_FOLDERS = ("first", "before", "after", _UNUSED)
_TRACE_ENDINGS = (".jsonl", ".pb")
_OWN_NAMES = {RESULT_FILE, REPORT_FILE, PROJECT_FILE, WORK_ORDER_FILE, PATCH_FILE, *_TRACE_FOLDERS}


class Attempt(Struct, eq=False):
    """One try at running one eval case in a trial, with its status.

    Its `stage` is `first` (before the patch exists), `before` (the unpatched arm) or `after` (the patched).
    """

    number: int
    stage: Stage
    case: str  # empty for spans outside any case, which count only towards the spend
    repeat: int = 0
    status: Status = "running"

    @property
    def is_finished(self) -> bool:
        return self.status not in ("running", "fault", "voided")


class Change(Struct, frozen=True):
    """What a trial's patch does: its changes, its predicted cost ratio, and its goal (cost or time)."""

    changes: list[str] = []
    titles: list[str] = []
    predicted_cost_ratio: float | None = None
    goal: Goal = "cost"
    notes: list[Note] = []


class Progress(Struct, kw_only=True):
    """The state from which a trial resumes, as progress.json stores it."""

    format_version: int = FORMAT_VERSION
    price_day: str  # all runs are priced as of one day, however late the trial resumes
    inputs: dict[str, str] = {}  # hashes, because a command may hold a key
    change: Change | None = None
    cases: int | None = None  # this and `repeats` are fixed before the first pair runs
    repeats: int = 1
    imported_patch: bool = False  # the patched copy imported a file that the patch changes
    notes: list[Note] = []
    attempts: list[Attempt] = []


class Folder:
    def __init__(self, path: Path) -> None:
        self.path = path

    def progress(self) -> Progress | None:
        return _load(self.path / PROGRESS_FILE, Progress) if is_trial(self.path) else None

    def project_hashes(self) -> dict[str, str]:
        path = self.path / PROJECT_FILE
        return _load(path, dict[str, str]) if path.exists() else {}

    def patch(self) -> bytes | None:
        path = self.path / PATCH_FILE
        return path.read_bytes() if path.is_file() else None

    def write(self, name: str, content: object) -> None:
        """Replace a file atomically. Anything but text and bytes is written as JSON."""
        if not isinstance(content, str | bytes):
            content = json.dumps(msgspec.to_builtins(content), indent=1) + "\n"
        write_file(self.path / name, content)

    def traces(self, attempt: Attempt) -> list[Path]:
        paths = (
            self._trace(folder, attempt, end) for folder in (attempt.stage, _UNUSED) for end in _TRACE_ENDINGS
        )
        return [path for path in paths if path.exists()]

    def append_trace(self, attempt: Attempt, ending: str, data: bytes) -> None:
        is_used = attempt.is_finished or attempt.status == "running"
        path = self._trace(attempt.stage if is_used else _UNUSED, attempt, ending)
        path.parent.mkdir(exist_ok=True)
        with path.open("ab") as file:
            file.write(data)

    def set_aside(self, attempt: Attempt) -> None:
        """Move an attempt's trace files to `unused/`, because it was cut short or must not count.

        An audit of an arm's folder then agrees with the trial.
        """
        for path in self.traces(attempt):
            (self.path / _UNUSED).mkdir(exist_ok=True)
            path.replace(self.path / _UNUSED / path.name)

    def refuse_if_foreign(self, project: Path, patch_file: Path | None) -> None:
        """Raise `InputError` if the output folder is not a trial's, and holds files that it would harm.

        A trial overwrites any file named like its own outputs. It also leaves the folder out of its copies of
        `project`, which would hide any of the project's files in it. The user's `patch_file` may be there.
        """
        if not self.path.is_dir() or is_trial(self.path):
            return
        found = [path for path in self.path.iterdir() if not (patch_file and path.samefile(patch_file))]
        if not self.path.resolve().is_relative_to(project):
            found = [path for path in found if path.name in _OWN_NAMES]
        if names := sorted(path.name for path in found if not path.name.startswith(".")):
            raise InputError(
                f"{self.path}: it holds {names[0]}, and is not a trial's folder. Name a new folder."
            )

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Create the folder, and keep other trials out of it. The lock ends with the process."""
        import fcntl

        try:
            if not self.path.exists():
                self.path.mkdir(parents=True)
                self.write(".gitignore", "# These traces hold prompts.\n*\n")
            descriptor = os.open(self.path, os.O_RDONLY | os.O_DIRECTORY)
        except OSError as error:
            raise InputError(
                f"{self.path}: cannot be a folder: {error.strerror}. Choose another place."
            ) from None
        try:
            try:
                fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise InputError(
                    f"{self.path}: another trial is running there. Wait for it to end."
                ) from None
            yield
        finally:
            os.close(descriptor)

    def _trace(self, folder: str, attempt: Attempt, ending: str) -> Path:
        return self.path / folder / f"run-{attempt.number:05}{ending}"


def is_trial(path: Path) -> bool:
    return (path / PROGRESS_FILE).is_file() and (path / PROJECT_FILE).is_file()


def load_trial(path: str | Path) -> Trial:
    """Load a trial's result from its folder or its trial.json. Raise `InputError` if damaged or too new."""
    path = Path(path)
    return _load(path / RESULT_FILE if path.is_dir() else path, Trial)


def _load(path: Path, kind: type[Document]) -> Document:
    try:
        document = json.loads(decode(path.read_bytes(), STRICT))
        version = document.get("format_version") if isinstance(document, dict) else None
        if isinstance(version, int) and version > FORMAT_VERSION:
            raise InputError(
                f"{path}: it has format version {version}, and this release reads up to {FORMAT_VERSION}. "
                "Upgrade boundary-audit."
            )
        return msgspec.convert(document, kind)
    except OSError as error:
        raise InputError(
            f"{path}: cannot be read: {error.strerror}. Name the --output folder of a trial."
        ) from None
    except (ValueError, RecursionError, msgspec.ValidationError) as error:
        remedy = (
            "Run the trial's command again" if kind is Trial else "Restore it, or choose another --output"
        )
        raise InputError(f"{path}: it is damaged, or not a trial's: {error}. {remedy}.") from None
