"""The results that `record` returns and passes to its callbacks."""

from pathlib import Path
from typing import Literal

from msgspec import Struct

CaseOutcome = Literal["passed", "failed", "skipped", "interrupted"]


class Arrival(Struct, frozen=True):
    """The notice that `on_spans` gets: how many spans were just written, for which case, and where."""

    case: str | None  # None for spans outside any case
    case_id: str | None
    spans: int
    files: list[Path]  # everything written so far for this run of the case, or outside any case


class CaseResult(Struct, frozen=True):
    """The outcome of one run of one eval case, as `on_case` gets it."""

    name: str
    id: str | None  # the id of its run in an audit; None if it made no span
    outcome: CaseOutcome  # `skipped` and `interrupted` leave its run without a score
    failure: str  # pytest's report of a failure; this is not written to the folder
    duration_s: float
    spans: int
    files: list[Path]  # these hold this run of the case and nothing else
    lost_spans: int = 0


class Recording(Struct, frozen=True):
    exit_code: int  # the command's; 128 plus the signal's number if a signal ended it
    spans: int
    files: list[Path]
    refused: dict[str, int]  # requests whose spans are lost, by reason
    cases: list[CaseResult] = []  # in the order in which they ended; spans that came later are included
    lost_spans: int = 0  # spans that a Python process started and never delivered
    outlived: bool = False  # a process was still running when the recording ended
    interrupted: bool = False  # by a signal, or by `stop`
    untraced_requests: int = 0  # model requests that had no span
    unreported_responses: int = 0  # models' responses whose tokens are on no span, though one was expected
    missing_packages: list[str] = []  # what the untraced requests needed
    install_command: str | None = None
    faults: dict[str, str] = {}  # errors of the bootstrap or an instrumentor, by what failed
    python_processes: int = 0  # those that ran the bootstrap
    imported: list[Path] = []  # the files that they imported, apart from installed packages

    @property
    def is_complete(self) -> bool:
        """Whether every span that was made is in the folder, as far as can be known."""
        return not (self.refused or self.lost_spans or self.outlived)
