"""Collect everything that is wrong with a description, so that it is all reported at once."""

from collections.abc import Iterable
from difflib import get_close_matches
from typing import NamedTuple

from auditor.errors import InputError
from auditor.hints import Hint

_MOST_SHOWN = 100
_LONGEST_QUOTE_CHARS = 60


class _Problem(NamedTuple):
    file: str
    line: int  # 0 for the whole file
    message: str
    hint: str | Hint = ""

    def parts(self) -> list[str | Hint]:
        place = f"{self.file}:{self.line}" if self.line else self.file
        return [f"{place}: {self.message} ", self.hint] if self.hint else [f"{place}: {self.message}"]


class Problems:
    def __init__(self) -> None:
        # These are sets, because a YAML alias repeats the problems of its anchor.
        self._errors: set[_Problem] = set()
        self._warnings: set[_Problem] = set()

    def error(self, file: str, line: int, message: str, hint: Hint | None = None) -> None:
        """Record an error. `line` is 0 for the whole file. A `hint` is shown after the message."""
        self._errors.add(_Problem(file, line, message, hint or ""))

    def warn(self, file: str, line: int, message: str) -> None:
        self._warnings.add(_Problem(file, line, message))

    def warnings(self) -> list[str]:
        return ["".join(parts) for parts in _lines(self._warnings)]

    def raise_errors(self) -> None:
        if self._errors:
            parts = [part for line in _lines(self._errors) for part in ("\n", *line)]
            raise InputError(*parts[1:])


class UnreadableError(Exception):
    """A fault after which the rest of the file cannot be read."""

    def __init__(self, message: str, line: int = 0, hint: Hint | None = None) -> None:
        super().__init__(message)
        self.line = line
        self.hint = hint


def _lines(problems: set[_Problem]) -> list[list[str | Hint]]:
    """Return one output line for each problem, sorted by file and line, as a list of text and hints.

    Beyond `_MOST_SHOWN` problems, one last line counts the rest.
    """
    lines = [problem.parts() for problem in sorted(problems)]
    left = len(lines) - _MOST_SHOWN
    return lines if left <= 0 else [*lines[:_MOST_SHOWN], [f"... and {left} more."]]


def quoted(text: str) -> str:
    """Quote user text for a message: shortened, on one line, and with control characters escaped."""
    return repr(text if len(text) <= _LONGEST_QUOTE_CHARS else f"{text[:_LONGEST_QUOTE_CHARS]}...")


def nearest(word: str, known: Iterable[str], cutoff: float = 0.7) -> str | None:
    by_plain_name = {_plain(name): name for name in sorted(known)}
    found = get_close_matches(_plain(word[:200]), by_plain_name, n=1, cutoff=cutoff)
    return by_plain_name[found[0]] if found else None


def did_you_mean(word: str, known: Iterable[str], otherwise: str) -> str:
    match = nearest(word, known)
    return otherwise if match is None else f"Did you mean {quoted(match)}?"


def _plain(word: str) -> str:
    return word.lower().replace("-", "_").replace(" ", "_")
