"""Render a check as plain text, for a terminal or a CI log."""

from reports.check.document import Check
from reports.check.outline import outline
from reports.text import lay_out

_LONGEST_LIST = 10


def render(check: Check) -> str:
    return lay_out(outline(check, _LONGEST_LIST))
