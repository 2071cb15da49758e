"""Parse and check the cells of one row, from JSON or CSV, into a `CallRow`."""

import re
from collections.abc import Callable
from functools import partial
from typing import Any, get_args
from unicodedata import normalize

from auditor.errors import InputError
from auditor.model import Gaps, Kind, Outcome
from auditor.model.observed import ToolRole
from auditor.readers.own.columns import COUNTS, TEXTS, CallRow, doubt_about
from auditor.readers.own.notation import AmbiguousError, Notation, epoch_s

_EMPTY = frozenset({"", "-", "–", "—", "na", "n/a", "#n/a", "nan", "null", "none", "\\n"})
_FLAGS = dict.fromkeys(("true", "yes", "y", "1", "1.0", "x"), True) | dict.fromkeys(
    ("false", "no", "n", "0", "0.0"), False
)
_ROUNDED_ID = re.compile(r"\d([.,]\d+)?E\+\d\d")
_TIER = re.compile(r"[A-Za-z][\w+-]{0,40}", re.ASCII)
_IDS = frozenset({"run", "id", "thread", "parent", "case"})
_DISPENSABLE = frozenset({"start", "end", "duration_s", "cost_usd", "price_tier"})
_MOST = 10**12
_A_COUNT = "a whole number of tokens, in plain digits"
_A_TIME = "a date and time with seconds, such as 2026-01-31 09:30:00, or Unix time"


class RowReader:
    def __init__(self, file: str, gaps: Gaps, notation: Notation) -> None:
        self._file, self._gaps, self._notation = file, gaps, notation
        self._doubted: set[str] = set()
        # For each column: its parser, and a description of the expected value for error messages.
        self._readers: dict[str, tuple[Callable[[Any], object], str]] = {
            **{name: (partial(self._count, name), _A_COUNT) for name in COUNTS},
            **dict.fromkeys(
                ("failed", "compacted", "prompted", "summed", "background"), (_flag, "true or false")
            ),
            **dict.fromkeys(("start", "end"), (self._moment_s, _A_TIME)),
            **dict.fromkeys(("agent_outcome", "tool_outcome"), _choice(Outcome)),
            "duration_s": (self._duration_s, "a number of seconds"),
            "cost_usd": (self._cost_usd, "a number of dollars"),
            "price_tier": (_tier, "a word such as flex, priority, batch or fast"),
            "kind": _choice(Kind),
            "tool_role": _choice(ToolRole),
        }

    def ignore(self, heading: str, line: int) -> None:
        """Add a gap, once for each heading, if an unknown column's heading resembles a known one."""
        if heading not in self._doubted and len(self._doubted) < 100:
            self._doubted.add(heading)
            if doubt := doubt_about(heading):
                self._gaps.add("doubtful_records", self._file, doubt, line)

    def skip(self, line: int, reason: str) -> None:
        self._gaps.add("skipped_lines", self._file, reason, line)

    def row(self, cells: dict[str, Any], line: int) -> CallRow | None:
        """Parse a row's cells, keyed by column. Return None, and record a gap, if the row is unusable.

        Raise `InputError` if a cell is ambiguous or the token counts contradict each other.
        """
        values: dict[str, Any] = {}
        for name, cell in cells.items():
            read, wanted = self._readers.get(name, (_name, "a name"))
            try:
                if (cell := _filled(name, cell)) is not None:
                    values[name] = cell if name in TEXTS else read(cell)
            except AmbiguousError as error:
                raise InputError(f"{self._file}:{line}: in {name}, {error}.") from None
            except (ValueError, OverflowError):
                if name not in _DISPENSABLE:
                    self.skip(line, f"{name} cannot be read; give {wanted}")
                    return None
                reason = f"{name} cannot be read, so it is taken as unknown; give {wanted}"
                self._gaps.add("doubtful_records", self._file, reason, line)
        if missing := next((name for name in ("run", "agent") if name not in values), None):
            self.skip(line, f"the row has no {missing}; every row needs a run and an agent")
            return None
        return self._consistent(CallRow(**values), line)

    def _consistent(self, row: CallRow, line: int) -> CallRow:
        row.cache_write_tokens = row.cache_write_tokens or row.cache_write_1h_tokens
        cached = (row.cache_read_tokens or 0) + (row.cache_write_tokens or 0)
        if row.input_tokens is None and row.uncached_input_tokens is not None:
            row.input_tokens = row.uncached_input_tokens + cached
        if problem := _contradiction(row, cached):
            # The file's other rows would be wrong in the same way without showing it, so none is used.
            raise InputError(f"{self._file}:{line}: {problem}.")
        if row.duration_s is not None:
            if row.end is None and row.start is not None:
                row.end = row.start + row.duration_s
            elif row.start is None and row.end is not None:
                row.start = row.end - row.duration_s
        if row.start is not None and row.end is not None and row.end < row.start:
            reason = "end is before start, so it is taken as unknown; check the two columns"
            self._gaps.add("doubtful_records", self._file, reason, line)
            row.end = None
        return row

    def _count(self, column: str, cell: Any) -> int:
        count = _quantity(self._notation.count(cell, column) if isinstance(cell, str) else cell)
        if count != int(count):
            raise ValueError
        return int(count)

    def _duration_s(self, cell: Any) -> float:
        return float(_quantity(self._notation.duration_s(cell) if isinstance(cell, str) else cell))

    def _moment_s(self, cell: Any) -> float:
        return self._notation.moment_s(cell) if isinstance(cell, str) else epoch_s(cell)

    def _cost_usd(self, cell: Any) -> float:
        return float(_quantity(self._notation.dollars(cell) if isinstance(cell, str) else cell))


def _filled(name: str, cell: Any) -> Any:
    """Return the cell of column `name` with its text normalised, or None if it counts as empty."""
    if not isinstance(cell, str):
        return cell
    if name in TEXTS:
        return cell.replace("\r\n", "\n") if cell.strip() else None
    cell = (cell if name == "workdir" else normalize("NFKC", cell)).strip()
    if name in _IDS and _ROUNDED_ID.fullmatch(cell):
        raise AmbiguousError(
            "a spreadsheet has rounded a long id. Format the column as text and fill it again"
        )
    return None if cell.lower() in _EMPTY else cell


def _contradiction(row: CallRow, cached: int) -> str | None:
    if row.input_tokens is not None and cached > row.input_tokens:
        return (
            "the cached tokens are more than input_tokens, which must include them. If the column leaves "
            "them out, as Anthropic's usage does, name it uncached_input_tokens"
        )
    if row.uncached_input_tokens is not None and row.uncached_input_tokens + cached != row.input_tokens:
        return "input_tokens is not uncached_input_tokens plus the cached tokens. Give only one of the two"
    if (row.cache_write_1h_tokens or 0) > (row.cache_write_tokens or 0):
        return "cache_write_1h_tokens is more than cache_write_tokens, which must include it. Add it in"
    if row.output_tokens is not None and (row.reasoning_tokens or 0) > row.output_tokens:
        return "reasoning_tokens is more than output_tokens, which must include it. Add it in"
    return None


def _quantity(value: Any) -> float:
    if isinstance(value, bool) or not isinstance(value, int | float) or not 0 <= value <= _MOST:
        raise ValueError
    return value


def _name(cell: Any) -> str:
    if isinstance(cell, float) and cell.is_integer():  # pandas writes ids as floats if a column has blanks
        cell = int(cell)
    if isinstance(cell, bool) or not isinstance(cell, str | int | float):
        raise ValueError
    return str(cell)


def _tier(cell: Any) -> str:
    if not _TIER.fullmatch(tier := _name(cell)):
        raise ValueError
    return tier


def _flag(cell: Any) -> bool:
    if (flag := _FLAGS.get(str(cell).lower())) is None:
        raise ValueError
    return flag


def _choice(literal: object) -> tuple[Callable[[Any], str], str]:
    return partial(_one_of, get_args(literal)), f"one of {', '.join(get_args(literal))}"


def _one_of(words: tuple[str, ...], cell: Any) -> str:
    return words[words.index(str(cell).lower())]
