"""The history of a check as a table. `reports.charts.history` draws it."""

from collections.abc import Iterator, Sequence

from reports.check.document import Snapshot
from reports.check.words import amount, step
from reports.numbers import count, percent
from reports.outline import Block, Heading, Paragraph
from reports.wording.common import Table

TITLE = "History"
_SHORT_ROWS = 8
_LONGEST_NAME = 24  # characters, so that the table fits 80 columns


def section(history: Sequence[Snapshot]) -> Iterator[Block]:
    if history:
        yield Heading(TITLE)
        yield table(history, _SHORT_ROWS)
        yield Paragraph([note(history, _SHORT_ROWS)])


def table(history: Sequence[Snapshot], most: int | None = None) -> Table:
    """Return a table with a row for each of the newest `most` audits, or for all if `most` is `None`.

    The oldest comes first. The Change column compares each cost per case with that of the previous audit.
    """
    rows = [
        [
            snapshot.name
            if len(snapshot.name) <= _LONGEST_NAME
            else f"…{snapshot.name[1 - _LONGEST_NAME :]}",
            snapshot.day or "unknown",
            f"{snapshot.cases:,}{'*' if snapshot.other_cases else ''}",
            amount(snapshot.cost_per_case_usd, "usd"),
            _change(before, snapshot),
            percent(snapshot.pass_rate),
        ]
        for before, snapshot in zip([None, *history], history, strict=False)
    ]
    head = ["Audit", "Day", "Cases", "Per case", "Change", "Passed"]
    return Table(head, rows[-most:] if most else rows, (2, 3, 4, 5))


def note(history: Sequence[Snapshot], most: int | None = None) -> str:
    shown = history[-most:] if most else history
    sentences = ["All costs are at the same prices, and include what a warm cache saved."]
    if any(snapshot.other_cases for snapshot in shown):
        sentences.append("A star marks a change in the set of cases, so no change in cost is given.")
    if len(shown) < len(history):
        sentences.append(
            f"The HTML and JSON results have {count(len(history) - len(shown), 'earlier audit')}."
        )
    return " ".join(sentences)


def _change(before: Snapshot | None, after: Snapshot) -> str:
    if before is None or after.other_cases or not before.cost_per_case_usd or after.cost_per_case_usd is None:
        return ""
    return step(round(after.cost_per_case_usd / before.cost_per_case_usd - 1, 9), "usd")
