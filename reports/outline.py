"""The blocks that a report is made of, which the text and Markdown renderings lay out."""

from typing import NamedTuple

from reports.wording.bill import ShownCause
from reports.wording.common import Table

MAX_ACTIONS = 5


class Heading(NamedTuple):
    text: str
    level: int = 2
    is_essential: bool = False  # the app shows this section, and folds the others away


class Paragraph(NamedTuple):
    lines: list[str]  # each starts on a line of its own; empty ones are dropped
    strong: bool = False  # whether the first line is bold


class Item(NamedTuple):
    label: str
    text: str
    notes: tuple[str, ...] = ()  # empty ones are dropped


class Items(NamedTuple):
    items: list[Item]
    numbered: bool = False


class Code(NamedTuple):
    text: str
    language: str


class Bars(NamedTuple):
    """A bar chart of the parts of a bill. `head` is the heading of the column of labels."""

    head: str
    parts: list[ShownCause]


Block = Heading | Paragraph | Items | Table | Code | Bars
