"""The report for a terminal: 80 columns, whatever the names."""

import re
from collections.abc import Iterable, Iterator

from rich.cells import cell_len, chop_cells

from reports.audit.document import Audit
from reports.escape import terminal
from reports.outline import Block, Code, Depth, Heading, Items, Paragraph, outline
from reports.wording.common import Table

COLUMNS = 80
_DEPTH = Depth(rows=20, reasons=10, rules=5, warnings=6, remedies=False)
_GAP = "  "
_NARROWEST_NAME = 8
_WORD = re.compile(r"[^ ]+(?: (?:s|min|h)\b[^ ]*)?")  # a time stays with its unit


def render(audit: Audit) -> str:
    return lay_out(outline(audit, _DEPTH))


def lay_out(blocks: Iterable[Block]) -> str:
    """A block with nothing in it leaves no gap."""
    return "\n\n".join(filter(None, ("\n".join(_lines(block)) for block in blocks))) + "\n"


def wrap(text: str, first: str = "", rest: str = "") -> list[str]:
    """Escapes and wraps one paragraph by terminal cells, which `textwrap` does not count."""
    lines, line, empty = [], first, True
    for word in _WORD.findall(terminal(text)):
        for piece in chop_cells(word, COLUMNS - max(len(first), len(rest))):
            if not empty and cell_len(line) + 1 + cell_len(piece) > COLUMNS:
                lines.append(line)
                line, empty = rest, True
            line += piece if empty else f" {piece}"
            empty = False
    return [] if empty else [*lines, line]


def table(content: Table) -> Iterator[str]:
    """A name too long for the first column gets a line of its own, so it is never cut."""
    rows = [[terminal(cell) for cell in row] for row in (content.head, *content.rows)]
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
    room = COLUMNS - sum(width + len(_GAP) for width in widths[1:])
    widths[0] = min(widths[0], max(room, _NARROWEST_NAME))
    rows.insert(1, ["-" * width for width in widths])
    for row in rows:
        if cell_len(row[0]) > widths[0]:
            yield from wrap(row[0], rest=_GAP)
            row[0] = ""
        cells = []
        for column, (cell, width) in enumerate(zip(row, widths, strict=True)):
            padding = " " * (width - cell_len(cell))
            cells.append(padding + cell if column in content.figures else cell + padding)
        yield from chop_cells(_GAP.join(cells).rstrip(), COLUMNS)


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
        case Table():
            yield from table(block)
        case Code(text):  # not wrapped, so that it can be pasted
            yield from (f"  {terminal(line)}" for line in text.split("\n"))
