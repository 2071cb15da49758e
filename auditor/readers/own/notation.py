"""Parse numbers and dates as people and spreadsheets write them.

Where a cell can be read in two ways, the other cells of its file decide. If they do not, `AmbiguousError` is
raised and nothing is guessed.
"""

import re
from collections.abc import Callable, Iterable
from datetime import UTC, datetime
from functools import cached_property

from auditor.readers.own.columns import COUNTS
from auditor.readers.stamps import seconds

_SPACING = re.compile(r"(?<=\d)[\s'’_](?=\d{3}(?!\d))")
_GROUPED = re.compile(r"[1-9]\d{0,2}([.,])(?:\d{2,3}\1)*\d{3}(?:(?!\1)[.,]\d+)?")
_DECIMAL = re.compile(r"(?:\d*([.,]))?\d+(?:[eE][-+]?\d+)?")
_EITHER = re.compile(r"[1-9]\d{0,2}([.,])\d{3}")
_ISO = re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d")
_LOCAL_TIME = re.compile(
    r"(\d{1,4})([./-])(\d\d?)\2(\d{1,4}),?[T ]+(\d\d?):(\d\d):(\d\d(?:[.,]\d+)?)\s?([AP]M)?", re.IGNORECASE
)
_OTHER_MARK = {".": ",", ",": "."}
_EARLIEST_S = 1e9  # 2001
_FIRST_YEAR = 20  # no agent ran before 2020


class AmbiguousError(Exception):
    """A cell can be read in two ways. The message gives the cause and a remedy."""


class Notation:
    """A parser for the cells of one file. Each method raises `ValueError` for a cell that it cannot read."""

    def __init__(self, cells: Callable[[], Iterable[tuple[str, str]]], usual_mark: str | None) -> None:
        self._cells = cells  # the whole file as (column, cell), read only when some cell is in doubt
        self._usual_mark = usual_mark  # the decimal mark to assume where no cell shows one

    def count(self, cell: str, column: str) -> int:
        if cell.isdigit():
            return int(cell)
        cell = _SPACING.sub("", cell.removeprefix("+"))
        if found := _EITHER.fullmatch(cell):
            grouped = self._is_grouped(column, found[1]) if cell.endswith("000") else True
            if grouped is None:
                raise AmbiguousError(f"{cell} may be {cell[:-4]} or {cell[:-4]}000. Write it as plain digits")
            return int(cell[:-4] + cell[-3:]) if grouped else int(cell[:-4])
        number = _number(cell)
        # A spreadsheet's 1.23E+05 has lost digits.
        if not number.is_integer() or "e" in cell.lower():
            raise ValueError
        return int(number)

    def duration_s(self, cell: str) -> float:
        cell = _SPACING.sub("", cell.removeprefix("+").removesuffix("s").rstrip())
        if not (found := _EITHER.fullmatch(cell)):
            return _number(cell)
        if not self._shown_mark and found[1] != self._usual_mark:
            raise AmbiguousError(
                f"the mark in {cell} may set off decimals or thousands. Write it with two or four decimals"
            )
        return float(
            cell.replace(found[1], "." if found[1] == (self._shown_mark or self._usual_mark) else "")
        )

    def dollars(self, cell: str) -> float:
        """Parse an amount. No call costs thousands, so a comma or a point is always the decimal mark."""
        return float(cell.strip("$ ").replace(",", "."))

    def moment_s(self, cell: str) -> float:
        if _ISO.match(cell):
            return epoch_s(cell)
        if found := _LOCAL_TIME.fullmatch(cell):
            return self._local_moment_s(found)
        if "e+" in cell.lower():
            raise ValueError
        return epoch_s(_number(_SPACING.sub("", cell)))

    def _local_moment_s(self, found: re.Match[str]) -> float:
        first, second, third, hour, minute = (int(found[group]) for group in (1, 3, 4, 5, 6))
        if len(found[1]) == 4 or self._opens_with_year(found):
            year, month, day = first if first > 99 else 2000 + first, second, third
        else:
            day_first = _shows_day_first(found)
            if day_first is None and first != second and (day_first := self._days_come_first) is None:
                raise AmbiguousError(
                    f"{first}{found[2]}{second} may have the day or the month first. "
                    "Write times as 2026-01-31 09:30:00"
                )
            year = third if third > 99 else 2000 + third
            day, month = (first, second) if day_first else (second, first)
        if found[8]:
            hour = hour % 12 + (12 if found[8].upper() == "PM" else 0)
        start_s = datetime(year, month, day, hour, minute, tzinfo=UTC).timestamp()
        return epoch_s(start_s + float(found[7].replace(",", ".")))

    def _opens_with_year(self, found: re.Match[str]) -> bool:
        """Whether a date with a two-digit year, such as 26-03-17, has the year first.

        `found` is a match of `_LOCAL_TIME`. The file's other dates help to decide.
        """
        if len(found[4]) > 2 or int(found[1]) < _FIRST_YEAR or int(found[3]) > 12:
            return False
        firsts, thirds = (
            seen | {int(found[group])} for seen, group in zip(self._short_dates, (1, 4), strict=True)
        )
        if min(firsts) < _FIRST_YEAR or min(thirds) < _FIRST_YEAR:
            return min(firsts) >= _FIRST_YEAR
        if len(firsts) != len(thirds):
            return len(firsts) < len(thirds)  # the day changes more often
        if found[2] == "-":
            raise AmbiguousError(
                f"{found[1]}-{found[3]}-{found[4]} may have the year first or last. "
                "Write times as 2026-01-31 09:30:00"
            )
        return False

    @cached_property
    def _short_dates(self) -> tuple[set[int], set[int]]:
        """The sets of first and of last numbers in the file's dates that have no four-digit year."""
        times = map(_LOCAL_TIME.fullmatch, self._column({"start", "end"}))
        short = {(int(found[1]), int(found[4])) for found in times if found and len(found[1] + found[4]) <= 4}
        return {first for first, _ in short}, {last for _, last in short}

    def _column(self, names: Iterable[str]) -> Iterable[str]:
        return (cell for name, cell in self._cells() if name in names)

    def _is_grouped(self, column: str, mark: str) -> bool | None:
        """Whether `mark` (a comma or a point) separates thousands in a count such as `12.000` in `column`.

        The column's other cells decide, or else those of all count columns. Return None if they do not show
        it, or disagree.
        """
        for columns in ({column}, COUNTS):
            shown = {mark != decimal for name, decimal in self._count_marks if name in columns and decimal}
            if shown:
                return shown.pop() if len(shown) == 1 else None
            if columns != COUNTS and (column, None) in self._count_marks:
                return True  # if the column had decimals, every cell would show them
        return None

    @cached_property
    def _count_marks(self) -> set[tuple[str, str | None]]:
        """The (column, decimal mark) pairs that the cells of the token count columns imply.

        The mark is None for an integer of up to three digits, which shows that the column has no decimals.
        """
        found: set[tuple[str, str | None]] = set()
        for name, cell in self._cells():
            if name not in COUNTS:
                continue
            if (either := _EITHER.fullmatch(cell)) and not cell.endswith("000"):
                found.add((name, _OTHER_MARK[either[1]]))  # a count has no fraction
            elif (mark := _decimal_mark(cell)) or (cell.isdigit() and len(cell) < 4):
                found.add((name, mark))
        return found

    @cached_property
    def _shown_mark(self) -> str | None:
        """The decimal mark that the file's durations or counts show, or None if they show none or both."""
        marks = {_decimal_mark(cell) for cell in self._column({"duration_s"})} - {None}
        if not marks:  # a count has no fraction, so its mark sets off thousands
            grouped = map(_GROUPED.fullmatch, self._column(COUNTS))
            marks = {_OTHER_MARK[found[1]] for found in grouped if found and not found[0].endswith("000")}
        return marks.pop() if len(marks) == 1 else None

    @cached_property
    def _days_come_first(self) -> bool | None:
        """Whether the file's dates put the day before the month, or None if they show neither or both."""
        times = map(_LOCAL_TIME.fullmatch, self._column({"start", "end"}))
        orders = {_shows_day_first(found) for found in times if found and len(found[1]) < 4} - {None}
        return orders.pop() if len(orders) == 1 else None


def epoch_s(stamp: object) -> float:
    """Parse a time into seconds since the epoch, or raise `ValueError`.

    A time before 2001 is refused, since so small a number is a spreadsheet's serial date or an offset.
    """
    if (found := seconds(stamp)) is None or found < _EARLIEST_S:
        raise ValueError
    return found


def _number(cell: str) -> float:
    if found := _GROUPED.fullmatch(cell):
        cell = cell.replace(found[1], "")
    elif not _DECIMAL.fullmatch(cell):
        raise ValueError
    return float(cell.replace(",", "."))


def _decimal_mark(cell: str) -> str | None:
    if _EITHER.fullmatch(cell):
        return None
    if found := _GROUPED.fullmatch(cell):
        return _OTHER_MARK[found[1]]
    return found[1] if (found := _DECIMAL.fullmatch(cell)) else None


def _shows_day_first(found: re.Match[str]) -> bool | None:
    if found[2] == "." or int(found[1]) > 12:
        return True
    return False if int(found[3]) > 12 else None
