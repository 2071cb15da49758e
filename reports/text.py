"""Render an audit as plain text that fits 80 columns, however long its names are."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain, repeat, zip_longest

from rich.cells import cell_len, chop_cells

from reports.appendix import Depth, appendix
from reports.audit.document import Audit
from reports.escape import terminal
from reports.homes import without_folders
from reports.numbers import percent
from reports.outline import Bars, Block, Code, Heading, Items, Paragraph
from reports.page_one import page_one
from reports.wording.bill import ShownCause, bar
from reports.wording.common import Table

COLUMNS = 80
_DEPTH = Depth(rows=20, reasons=10, rules=5, warnings=6, remedies=False)
_GAP = "  "
_HANG = "   "  # the indent of a first cell's later lines
_NARROWEST = 8
_WIDEST_NAME = 15  # a longer name takes a line of its own, rather than making every other cell wrap
_MORE = "Add --full for what to set and the appendix, or --format html for a client."
_WORD = re.compile(r"[^ ]+(?: (?:s|min|h)\b[^ ]*)?")  # a time stays with its unit


def render(audit: Audit, *, full: bool = False) -> str:
    """Render page one as text, or the whole report if `full`.

    An audit without traces is always shown in full, since its first page says too little.
    """
    audit = without_folders(audit)
    if full or not audit.totals.runs:
        return lay_out([*page_one(audit), *appendix(audit, _DEPTH)])
    sections: list[list[str]] = []
    for block in [*page_one(audit, is_tight=True), Paragraph([_MORE])]:
        if isinstance(block, Heading) or (isinstance(block, Paragraph) and block.strong):
            sections.append([])
        sections[-1] += table(block, is_ruled=False) if isinstance(block, Table) else _lines(block)
    return "\n\n".join(map("\n".join, sections)) + "\n"


def lay_out(blocks: Iterable[Block]) -> str:
    """Join the blocks into plain text, skipping those that are empty."""
    return "\n\n".join(filter(None, ("\n".join(_lines(block)) for block in blocks))) + "\n"


def wrap(text: str, first: str = "", rest: str = "", columns: int = COLUMNS) -> list[str]:
    """Escape one paragraph and return its wrapped lines.

    `first` prefixes the first line, and `rest` the others. Width is measured in terminal cells, which
    `textwrap` does not count.
    """
    lines, line, empty = [], first, True
    for word in _WORD.findall(terminal(text)):
        for piece in chop_cells(word, columns - max(len(first), len(rest))):
            if not empty and cell_len(line) + 1 + cell_len(piece) > columns:
                lines.append(line)
                line, empty = rest, True
            line += piece if empty else f" {piece}"
            empty = False
    return [] if empty else [*lines, line]


def table(content: Table, *, is_ruled: bool = True) -> Iterator[str]:
    """Yield the lines of a table that fits the terminal. `is_ruled` puts dashes under the headings.

    A name too long for the first column gets a line of its own, so that it is never cut.
    """
    rows = [[terminal(cell) for cell in row] for row in (content.head, *content.rows)]
    widths = _widths(list(zip(*rows, strict=True)))
    notes = ["", *content.notes]
    if is_ruled:
        rows.insert(1, ["-" * width for width in widths])
        notes.insert(1, "")
    for row, note in zip(rows, chain(notes, repeat("")), strict=False):
        if cell_len(row[0]) > widths[0] and max(map(cell_len, row[0].split(" "))) + len(_HANG) > widths[0]:
            yield from wrap(row[0], rest=_HANG)
            row[0] = ""
        pieces = [
            [cell] if cell_len(cell) <= width else wrap(cell, rest="" if at else _HANG, columns=width)
            for at, (cell, width) in enumerate(zip(row, widths, strict=True))
        ]
        for line in zip_longest(*pieces, fillvalue=""):
            cells = []
            for column, (cell, width) in enumerate(zip(line, widths, strict=True)):
                padding = " " * (width - cell_len(cell))
                cells.append(padding + cell if column in content.figures else cell + padding)
            yield from chop_cells(_GAP.join(cells).rstrip(), COLUMNS)
        yield from wrap(note, _HANG, _HANG)


def _widths(columns: list[tuple[str, ...]]) -> list[int]:
    """Return a width for each column, narrowed until the table fits the terminal.

    The narrowing wraps as few cells as it can, and cuts words only as a last resort.
    """
    lengths = [[cell_len(cell) for cell in column] for column in columns]
    widths = [min(COLUMNS, max(column)) for column in lengths]
    words = [max(cell_len(word) for cell in column for word in cell.split(" ")) for column in columns]
    words[0] = min(words[0], _WIDEST_NAME)
    for least in ([max(_NARROWEST, word) for word in words], [_NARROWEST] * len(columns)):
        while sum(widths) + len(_GAP) * (len(widths) - 1) > COLUMNS:
            if not (wide := [at for at, width in enumerate(widths) if width > least[at]]):
                break
            is_prose = max(widths) > COLUMNS // 3
            costs = {at: (0 if is_prose else lengths[at].count(widths[at]), -widths[at]) for at in wide}
            widths[min(costs, key=costs.__getitem__)] -= 1
    return widths


def _bars(parts: list[ShownCause]) -> list[str]:
    rows = [[part.label, part.cost, percent(part.share), bar(part.share)] for part in parts]
    return list(table(Table(rows[0], rows[1:], (1, 2)), is_ruled=False))


def _lines(block: Block) -> Iterator[str]:
    match block:
        case Heading(text):
            title, colon, rest = text.partition(":")
            yield from wrap(title.upper() + colon + rest)
        case Paragraph(lines):
            for line in lines:
                yield from wrap(line)
        case Items(items, numbered):
            for number, item in enumerate(items, 1):
                bullet = f"{number}. " if numbered else "- "
                margin = " " * len(bullet)
                yield from wrap(": ".join(filter(None, (item.label, item.text))), bullet, margin)
                for note in item.notes:
                    yield from wrap(note, margin, margin)
        case Bars(_, parts):
            yield from _bars(parts)
        case Table():
            yield from table(block)
        case Code(text):  # not wrapped, so that it can be pasted
            yield from (f"  {terminal(line)}" for line in text.split("\n"))
