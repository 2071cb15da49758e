"""Render a check as Markdown that fits in a pull request comment."""

from reports.check.document import Check
from reports.check.outline import outline
from reports.markdown import lay_out

MOST_BYTES = 65_000  # GitHub's limit for a comment is 65,536 characters, and the Action adds a few lines
_LONGEST_LISTS = (16, 6, 2)
_CUT = "\n\nCut short to fit a comment. The JSON result has all of it.\n"


def render(check: Check) -> str:
    for most in _LONGEST_LISTS:
        text = lay_out(outline(check, most))
        if len(text.encode()) <= MOST_BYTES:
            return text
    return text.encode()[: MOST_BYTES - len(_CUT)].decode(errors="ignore") + _CUT
