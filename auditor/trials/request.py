"""The arguments of a trial, validated before anything runs."""

import math
import os
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from auditor.errors import InputError
from auditor.files.text import LENIENT, STRICT, InvalidTextError, decode, needs_transcoding, with_line_feeds
from auditor.fixing.project import Project
from auditor.recording import is_pytest
from auditor.system.load import project_description
from reports.trial.document import Goal

PLACEHOLDER = "{case}"
DEFAULT_MARGIN = 0.1
DEFAULT_TIMEOUT_S = 1800.0


@dataclass(frozen=True, kw_only=True)
class Request:
    """The arguments of `auditor.trial`. Raises `InputError` if they contradict each other."""

    command: list[str]
    systems: list[Path]
    budget_usd: float
    output: Path
    traces: list[str | Path] = field(default_factory=list)
    collapse: list[str] = field(default_factory=list)
    models: Mapping[str, str] = field(default_factory=dict)
    changes: list[str] = field(default_factory=list)
    steps: str | None = None
    patch_file: Path | None = None
    cases_file: Path | None = None
    repeats: int = 1
    margin: float = DEFAULT_MARGIN
    goal: Goal | None = None  # by default, time for a change that only runs things in parallel
    is_scored: bool = True
    case_budget_usd: float | None = None
    case_timeout_s: float = DEFAULT_TIMEOUT_S
    is_dry_run: bool = False

    def __post_init__(self) -> None:
        if problems := [message for is_wrong, message in self._checks() if is_wrong]:
            raise InputError("\n".join(problems))

    @property
    def names_changes(self) -> bool:
        return bool(self.collapse or self.models or self.changes)

    @cached_property
    def project(self) -> Path:
        """The root folder of the project under trial, found from the first folder that `--system` names."""
        return Project([next(path for path in self.systems if path.is_dir())]).root

    @cached_property
    def found_description(self) -> Path | None:
        """The project's own system.yaml, or `None` if it has none or the user named a description."""
        return project_description(self.systems)

    @property
    def sources(self) -> list[Path]:
        """The paths that describe the system. The named ones come last, since a later description wins."""
        return [*filter(None, [self.found_description]), *self.systems]

    @cached_property
    def patch(self) -> bytes | None:
        if self.patch_file is None:
            return None
        data = _read(self.patch_file)
        try:  # PowerShell writes UTF-16. Otherwise the bytes must stay, since the project may not be UTF-8.
            return decode(data, STRICT).encode() if needs_transcoding(data) else data
        except InvalidTextError as error:
            raise InputError(
                f"{self.patch_file}:{error.line}: not valid {error.encoding}. Save it again."
            ) from None

    @cached_property
    def listed_cases(self) -> Counter[str]:
        """The lines of the file of cases, each with the number of times that it occurs."""
        if self.cases_file is None:
            return Counter()
        text = with_line_feeds(decode(_read(self.cases_file), LENIENT))
        cases = Counter(filter(None, map(str.strip, text.split("\n"))))
        if not cases or "\0" in text:
            cause = "a NUL character" if cases else "no cases"
            raise InputError(f"{self.cases_file}: it holds {cause}. Give a text file with one case a line.")
        return cases

    def _checks(self) -> list[tuple[bool, str]]:
        has_placeholder = any(PLACEHOLDER in word for word in self.command)
        has_folder = any(path.is_dir() for path in self.systems)
        return [
            (os.name != "posix", "a trial needs Linux or macOS. On Windows, run it under WSL."),
            (not self.command, "give the command that runs the evals, such as: -- pytest evals/"),
            (not has_folder, "give the project's folder with --system, such as: --system ."),
            (
                has_folder and self.project.is_relative_to(self.output.resolve()),
                "--output must not be the project, or hold it. Name a new folder, such as trial/.",
            ),
            (not 0 < self.budget_usd < math.inf, "--budget must be a number of dollars above 0."),
            (
                self.case_budget_usd is not None and not self.case_budget_usd > 0,
                "--case-budget must be a number of dollars above 0.",
            ),
            (not self.case_timeout_s > 0, "--case-timeout must be a number of seconds above 0."),
            (not 0 < self.margin < 1, "--margin is a share between 0 and 1, such as 0.05 for 5 points."),
            (self.repeats < 1, "--repeats must be at least 1."),
            (self.goal not in (None, "cost", "time"), "--goal must be cost or time."),
            (
                self.patch_file is not None and (self.names_changes or self.steps is not None),
                "--patch is the whole change. Leave out --collapse, --model, --change and --steps.",
            ),
            (
                self.cases_file is not None and not has_placeholder,
                f"with --cases, put {PLACEHOLDER} in the command where each line of the file belongs.",
            ),
            (
                self.cases_file is None
                and bool(self.command)
                and (has_placeholder or not is_pytest(self.command)),
                "a trial runs each case in both arms, so it must know the cases. Give a pytest command, or "
                f"list them in a file for --cases and put {PLACEHOLDER} in the command.",
            ),
        ]


def _read(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}. Check the path.") from None
