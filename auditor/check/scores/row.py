"""What every kind of scores file is read into."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress

from msgspec import Struct
from msgspec.structs import replace

from reports.audit.runs import LARGEST_SCORE

# C, P, I and N are Inspect's grades: correct, partial, incorrect and no answer.
_WORDS = {
    **dict.fromkeys(["true", "yes", "y", "pass", "passed", "correct", "c"], 1.0),
    **dict.fromkeys(["false", "no", "fail", "failed", "incorrect", "i", "n"], 0.0),
    "p": 0.5,
}
_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?")


class ScoreRow(Struct, frozen=True):
    place: str  # such as `line 4`; it stands for the row in warnings, since a name may be a prompt
    score: float | None  # None where the eval gave none
    passed: bool | None = None
    run: str | None = None
    names: tuple[str, ...] = ()  # what the case may be called, the likeliest first
    prompts: tuple[str, ...] = ()  # what its first prompt may have been


class Sheet(Struct, frozen=True):
    rows: list[ScoreRow]
    scorer: str | None = None
    warnings: list[str] = []
    others: dict[str, list[ScoreRow]] = {}  # the rows of its other metrics, by name


class BadScoresError(Exception):
    """A scores file cannot be used. The caller puts the file's name before the message."""


def score_of(value: object, place: str) -> float | None:
    """Parse a number, a percentage or a word such as `pass`. An empty cell or NaN gives None."""
    text = "" if value is None else str(value).strip().lower().replace("−", "-")
    if text in ("", "nan", "null", "none", "na", "n/a", "#n/a", "-", "–", "—"):
        return None
    if text in _WORDS:
        return _WORDS[text]
    digits = text.removesuffix("%").rstrip()
    if _NUMBER.fullmatch(digits) and abs(number := float(digits)) < LARGEST_SCORE:
        return number / 100 if text.endswith("%") else number
    raise BadScoresError(
        f"{place}: {text[:30]!r} is not a score. Write a number such as 0.75, or pass or fail."
    )


def other_metrics(
    rows: list[ScoreRow], values: Sequence[Mapping[str, object]], main: str | None
) -> dict[str, list[ScoreRow]]:
    """Return the rows of each metric but `main`. `values` has each row's metrics; labels are skipped."""
    others = defaultdict(list)
    for row, its in zip(rows, values, strict=True):
        for name in its.keys() - {main}:
            with suppress(BadScoresError):
                others[name].append(replace(row, score=score_of(its[name], row.place), passed=None))
    return dict(others)
