"""Find the header row of a CSV file, and with it the delimiter. Any lines above the header are a title."""

import csv
from collections.abc import Callable, Sequence
from typing import NamedTuple

_DELIMITERS = ",;\t|"
_MAX_HEADER_LINES = 20  # a spreadsheet writes a wrapped heading as a quoted cell with a line break


class Header(NamedTuple):
    line: int  # counted from 1
    last_line: int  # later than `line` if a heading holds a line break
    delimiter: str
    headings: list[str]


def find_header(lines: Sequence[str], is_header: Callable[[list[str]], bool]) -> Header | None:
    """Return the first row whose cells `is_header` accepts, trying each delimiter, or `None`.

    `lines` must keep their line endings.
    """
    for index in range(len(lines)):
        for delimiter in _DELIMITERS:
            cells, line_count = _first_row(lines[index : index + _MAX_HEADER_LINES], delimiter)
            if len(cells) > 1 and is_header(cells):
                return Header(index + 1, index + line_count, delimiter, cells)
    return None


def _first_row(lines: Sequence[str], delimiter: str) -> tuple[list[str], int]:
    """Parse the first CSV row of `lines`. Return its cells and the number of lines that it spans.

    If the quoting is invalid, only the first line is parsed, so that a stray quote cannot swallow later
    lines.
    """
    for candidate, strict in ((lines, True), ([lines[0].rstrip("\r\n")], False)):
        reader = csv.reader(candidate, delimiter=delimiter, skipinitialspace=True, strict=strict)
        try:
            return next(reader, []), reader.line_num
        except csv.Error:
            continue
    return [], 1
