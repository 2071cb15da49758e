"""What the wording modules share: `Table`, `Section`, sentence helpers, and verdict and gate labels."""

from typing import NamedTuple

VERDICTS = {"collapse": "collapse", "keep": "keep", "keep_for_cost": "keep for cost", "unknown": "unknown"}
VERDICT_MARKS = {"collapse": "✕", "keep": "✓", "keep_for_cost": "$", "unknown": "?"}
VERDICT_MEANINGS = {
    "keep": "passes at least one of three tests, the gates",
    "collapse": "fails all three gates, and collapsing it is estimated to cost no more",
    "keep_for_cost": "fails all three gates, but collapsing it is estimated to cost more, or does not fit",
    "unknown": "passes no gate so far, and evidence is missing",
}
GATES = {
    "compression": "Context compression",
    "permission": "Permission scope",
    "containment": "Failure containment",
}


class Table(NamedTuple):
    head: list[str]
    rows: list[list[str]]
    figures: tuple[int, ...] = ()  # the columns to align right
    notes: tuple[str, ...] = ()  # a line of text under each row, where there is one


class Section(NamedTuple):
    title: str
    tables: list[Table]  # tables with no rows are dropped
    lines: list[str]  # empty ones are dropped


def sentence(text: str) -> str:
    """Add a full stop to the text if it lacks one. The case is kept, as the text may start with a name."""
    text = text.strip()
    return text if not text or text.endswith((".", "?", "!")) else text + "."


def sentences(*texts: str | None) -> str:
    return " ".join(sentence(text) for text in texts if text)


def capital(text: str) -> str:
    return text[:1].upper() + text[1:]


def arrow(parent: str, child: str) -> str:
    return f"{parent} → {child}"
