"""The rows that every format of scores file is read into, and the parsing of a score."""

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
    """One score from a scores file, with whatever identifies its run or case."""

    place: str  # such as `line 4`; warnings cite this, since a name may be a prompt
    score: float | None  # None where the eval gave none
    passed: bool | None = None
    run: str | None = None
    names: tuple[str, ...] = ()  # possible names of the case, the likeliest first
    prompts: tuple[str, ...] = ()  # possible texts of the case's first prompt


class Sheet(Struct, frozen=True):
    """The contents of a scores file. `rows` are those of the main metric, which `scorer` names."""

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
    """Return, by metric name, a copy of `rows` scored by each metric other than `main`.

    `values` has each row's metrics by name. A value that is not a score, such as a label, is skipped.
    """
    others = defaultdict(list)
    for row, metrics in zip(rows, values, strict=True):
        for name in metrics.keys() - {main}:
            with suppress(BadScoresError):
                others[name].append(replace(row, score=score_of(metrics[name], row.place), passed=None))
    return dict(others)
