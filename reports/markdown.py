"""Render an audit as Markdown, for a ticket or a pull request."""

from collections.abc import Callable, Iterable, Iterator

from reports.appendix import Depth, appendix
from reports.audit.document import Audit
from reports.escape import markdown, markdown_block, markdown_with_code
from reports.homes import without_folders
from reports.numbers import percent
from reports.outline import Bars, Block, Code, Heading, Items, Paragraph
from reports.page_one import page_one
from reports.wording.bill import bar
from reports.wording.common import Table

# Small enough for GitHub's limit of 65,536 characters in an issue or a comment.
_DEPTH = Depth(rows=50, reasons=20, rules=20, warnings=15, remedies=True)
_BREAK = "  \n"


def render(audit: Audit) -> str:
    audit = without_folders(audit)
    return lay_out([*page_one(audit), *appendix(audit, _DEPTH)], markdown_with_code)


def lay_out(blocks: Iterable[Block], escape: Callable[[str], str] = markdown) -> str:
    """Join the blocks into a Markdown document, skipping those that are empty."""
    return "\n\n".join(filter(None, ("\n".join(_lines(block, escape)) for block in blocks))) + "\n"


def table(content: Table) -> Iterator[str]:
    if any(content.notes):
        rows = [[*row, note] for row, note in zip(content.rows, content.notes, strict=True)]
        content = Table([*content.head, "Notes"], rows, content.figures)
    head, *rows = ([markdown(cell) for cell in row] for row in (content.head, *content.rows))
    rule = ["--:" if column in content.figures else "---" for column in range(len(head))]
    for row in (head, rule, *rows):
        yield f"| {' | '.join(row)} |"


def _lines(block: Block, escape: Callable[[str], str]) -> Iterator[str]:
    match block:
        case Heading(text, level):
            yield f"{'#' * level} {escape(text)}"
        case Paragraph([first, *rest], strong):
            yield _BREAK.join(
                filter(None, [_bold(escape(first)) if strong else escape(first), *map(escape, rest)])
            )
        case Items(items, numbered):
            for number, item in enumerate(items, 1):
                bullet = f"{number}. " if numbered else "- "
                lead = ": ".join(filter(None, (_bold(escape(item.label)), escape(item.text))))
                lines = filter(None, [lead, *map(escape, item.notes)])
                yield bullet + (_BREAK + " " * len(bullet)).join(lines)
        case Bars(head, parts):
            rows = [[part.label, part.cost, percent(part.share), bar(part.share)] for part in parts]
            yield from table(Table([head, "Cost", "Share", ""], rows, (1, 2)))
        case Table():
            yield from table(block)
        case Code(text, language):
            yield markdown_block(text, language)


def _bold(escaped: str) -> str:
    return f"**{escaped}**" if escaped else ""
