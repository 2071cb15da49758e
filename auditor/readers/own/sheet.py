"""Read the plain format's rows from CSV, in the forms in which spreadsheets save it."""

import csv
import io
import re
from collections.abc import Iterator
from functools import partial
from itertools import islice, pairwise
from typing import NamedTuple

from auditor.errors import InputError
from auditor.files.csv_header import Header, find_header
from auditor.files.input_file import InputFile
from auditor.files.json_scanner import MAX_RECORD_BYTES
from auditor.files.text import decode_utf8, text_stream
from auditor.readers.format import Context, Part
from auditor.readers.own.columns import COUNTS, CallRow, are_ours, column
from auditor.readers.own.events import parts
from auditor.readers.own.notation import Notation
from auditor.readers.own.rows import RowReader

_TITLE_LINES = 20
_HEADER_BYTES = 8192
_SPLIT = re.compile(r"[1-9]\d{0,2},\d{3}")
_MAYBE_SPLIT = (
    "the row has more cells than others, so input_tokens may have a comma for thousands that has moved them; "
    "write plain digits, and give every row all its cells"
)
_NEVER_COUNTS = frozenset({"agent", "model", "provider", "tool", "price_tier", "kind", "start", "end"})


class _Cells(NamedTuple):
    line: int
    cells: list[str]
    ended: bool  # whether a line break ends the row
    header: Header  # the nearest header above the row, since files may have been concatenated
    names: list[str | None]  # the columns of that header

    def named(self) -> dict[str, str]:
        return {name: cell for name, cell in zip(self.names, self.cells, strict=False) if name and cell}


def recognises(file: InputFile) -> bool:
    return _header(file.head) is not None


def read(file: InputFile, context: Context) -> Iterator[Part]:
    return parts(_rows(file, context), file.name, context)


def _header(head: bytes) -> Header | None:
    if head.lstrip()[:2] in (b'{"', b"[{"):
        return None
    lines = list(map(decode_utf8, head[:_HEADER_BYTES].splitlines(keepends=True)[: _TITLE_LINES + 2]))
    header = find_header(lines, are_ours)
    return None if header is None or _is_markdown(lines, header) else header


def _is_markdown(lines: list[str], header: Header) -> bool:
    """Whether the header belongs to an example or a table in a Markdown page."""
    has_fence = any(line.startswith("```") for line in lines[: header.line])
    return has_fence or any(line.lstrip("|: ").startswith("---") for line in lines[1 : header.line + 1])


def _rows(file: InputFile, context: Context) -> Iterator[tuple[int, CallRow]]:
    header = _header(file.head)
    assert header

    def every_cell() -> Iterator[tuple[str, str]]:
        for row in _body(file, header):
            yield from ((name, cell.strip()) for name, cell in row.named().items())

    # A point is surely the decimal mark only where commas separate the cells.
    notation = Notation(every_cell, "." if header.delimiter == "," else None)
    reader = RowReader(file.name, context.gaps, notation)
    widths: set[tuple[int, int]] = set()
    narrowest: dict[int, int] = {}  # the fewest cells under each header
    suspects: list[tuple[int, int, int]] = []  # (line, header's line, number of cells)
    _check_headings(file.name, above := header, reader)
    for row in _body(file, header):
        if row.header is not above:
            _check_headings(file.name, above := row.header, reader)
        line, cells, width = row.line, row.cells, len(row.names)
        if len(cells) > width:
            # Empty cells past the header are harmless only if every row has them. Otherwise cells have moved.
            widths = widths or {(other.header.line, len(other.cells)) for other in _body(file, header)}
            if sum(at == row.header.line for at, _ in widths) > 1 or any(map(str.strip, cells[width:])):
                reader.skip(
                    line, "more cells than the header has; put quotes round any that hold the separator"
                )
                continue
        if header.delimiter == "," and (name := _split_count(row)):
            raise InputError(
                f"{file.name}:{line}: {name} seems to have a comma for thousands, which has moved the cells "
                "after it. Write it as plain digits, or put quotes round it."
            )
        narrowest[above.line] = min(len(cells), narrowest.get(above.line, width))
        if header.delimiter == "," and _may_be_split(row):
            suspects.append((line, above.line, len(cells)))
        if len(cells) < width and not row.ended:
            reader.skip(line, "the last row seems cut short; complete it, or end it with a line break")
        elif read := reader.row(row.named(), line):
            yield line, read
    for line, header_line, cell_count in suspects:
        if cell_count > narrowest[header_line]:
            context.gaps.add("doubtful_records", file.name, _MAYBE_SPLIT, line)


def _check_headings(file: str, header: Header, reader: RowReader) -> None:
    names = [column(heading) for heading in header.headings]
    if twice := next((name for name in names if name and names.count(name) > 1), None):
        raise InputError(f"{file}:{header.line}: two columns both mean {twice}. Remove or rename one.")
    for heading, name in zip(header.headings, names, strict=True):
        if not name:
            reader.ignore(heading, header.line)


def _split_count(row: _Cells) -> str | None:
    """Return the column whose count an unquoted thousands comma has split into two cells, if any."""
    cells = list(zip(row.names, row.cells, strict=False))
    for index, ((name, cell), (_, following)) in enumerate(pairwise(cells)):
        if len(following) == 3 and name in COUNTS and _SPLIT.fullmatch(f"{cell},{following}"):
            numbered = {other for other, value in cells[index + 1 :] if value.isdigit() and len(value) < 9}
            no_prompt_is_so_short = name == "input_tokens" and len(cell) == 1 and numbered - COUNTS
            if numbered & _NEVER_COUNTS or no_prompt_is_so_short or following.startswith("0"):
                return name
    return None


def _may_be_split(row: _Cells) -> bool:
    """Whether `input_tokens` and the next cell could be one number split at a thousands comma.

    The cell after those two must be a number as well.
    """
    if "input_tokens" not in row.names:
        return False
    cells = row.cells[row.names.index("input_tokens") :][:3]
    return len(cells) == 3 and cells[2].isdigit() and _SPLIT.fullmatch(",".join(cells[:2])) is not None


def _body(file: InputFile, header: Header) -> Iterator[_Cells]:
    """Yield the rows below the header, except empty ones, comments and repeated headers."""
    csv.field_size_limit(MAX_RECORD_BYTES)
    last = ""

    def lines(stream: io.TextIOBase) -> Iterator[str]:
        nonlocal last
        for last in islice(iter(partial(stream.readline, MAX_RECORD_BYTES), ""), header.last_line, None):
            yield last.removeprefix("\ufeff")  # a byte order mark is left where files were joined

    with text_stream(file.open()) as stream:
        # Strict, or one stray quote would swallow the rows after it.
        rows = csv.reader(lines(stream), delimiter=header.delimiter, skipinitialspace=True, strict=True)
        line, above, names = header.last_line + 1, header, list(map(column, header.headings))
        try:
            for cells in rows:
                filled = [cell for cell in cells if cell.strip()]
                comment = len(filled) == 1 and filled[0].startswith("#")
                if not any(map(str.isdigit, filled)) and are_ours(cell for cell in filled if len(cell) < 40):
                    above, names = header._replace(line=line, headings=cells), list(map(column, cells))
                elif filled and not comment:
                    yield _Cells(line, cells, last.endswith(("\n", "\r")), above, names)
                line = header.last_line + rows.line_num + 1
        except csv.Error:
            raise InputError(
                f"{file.name}:{line}: a quoted cell in this row does not end where it should. "
                'Close it just before the separator, and write a quote inside it as "".'
            ) from None
