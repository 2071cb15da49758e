"""Escape text for terminals, Markdown, CSV and HTML.

Names from traces occur inside the audit's sentences, so every string is untrusted. Each function takes one
line of plain text, except `markdown_block`: a line break comes out as a visible `\\n`.
"""

import html as _html
import re
from itertools import pairwise

# Controls, line separators, direction overrides, invisible marks, and what UTF-8 or XML cannot hold.
# The two joiners (200C, 200D) stay: Persian, Indic scripts and emoji are spelt with them.
HIDDEN = re.compile(
    "[\x00-\x1f\x7f-\x9f\xad\u061c\u180e\u200b\u200e\u200f\u2028-\u202e\u2060-\u206f"
    "\ud800-\udfff\ufeff\ufff9-\ufffb\ufffe\uffff\U000e0000-\U000e007f]"
)

_MARKUP = re.compile(
    r"""[\\`*\[\]<>&|~$\#]
    | (?<![^\W_])_ | _(?![^\W_])    # inside a word, an underscore is no emphasis
    | :(?=\S)                       # Streamlit's directives
    | ^[-+=]                        # a list item, a rule or a heading's underline
    """,
    re.VERBOSE,
)
_NUMBERED_ITEM = re.compile(r"^(\d+)([.)])(?=\s|$)")

# GitHub and Streamlit detect these patterns after parsing Markdown, so a backslash does not escape them.
# Only a code span does.
_FOUND_LATER = re.compile(
    r"""@(?=\S)                                 # mentions and mail addresses
    | (?:\#|\bgh-)(?=\d)                        # references to issues
    | :(?=//|[\w+-]+:|material[/_])             # addresses, emoji and icons
    | www(?=\.)
    | (?<=.)\$(?!\d) | \$(?=\D)                  # the end of a formula
    | (?<!\S)(?:-(?=[->])|<(?=-)|[<>~](?==))    # Streamlit's arrows and dashes
    """,
    re.VERBOSE | re.IGNORECASE,
)
# A word that is safe inside a code span in any context, without a final full stop.
_WORD = re.compile(r"([^\s`|\\(),;]*[^\s`|\\(),;.])")

# Where the list separator is a semicolon, a spreadsheet starts a new cell after one.
_FORMULA = re.compile(r'(^|;)(?=[\s"]*[-=+@\uff1d\uff0b\uff0d\uff20])')


def terminal(text: str) -> str:
    """Escape every character that could move the cursor, or recolour, reorder or hide text."""
    return HIDDEN.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def markdown(text: str) -> str:
    """Escape text for GitHub or Streamlit Markdown.

    The result is safe in a paragraph, heading, list item, label or table cell.
    """
    shown = terminal(text).strip()
    pieces, done = [], 0
    for word in _WORD.finditer(shown):
        if _FOUND_LATER.search(word[0]):
            pieces += [_escaped(shown[done : word.start()]), f"`{word[0]}`"]
            done = word.end()
    return "".join(pieces) + _escaped(shown[done:])


def _escaped(text: str) -> str:
    return _NUMBERED_ITEM.sub(r"\1\\\2", _MARKUP.sub(r"\\\g<0>", text))


def markdown_with_code(text: str) -> str:
    """Escape text for Markdown, but keep spans between backticks as code. Not safe in a table cell."""
    pieces = re.split(r"(\s*`[^`]+`\s*)", text)
    shown = [terminal(piece) if index % 2 else markdown(piece) for index, piece in enumerate(pieces)]
    # The backticks of two adjacent spans would merge into one fence, and their text would escape it.
    touch = any(a.endswith("`") and b.startswith("`") for a, b in pairwise(filter(None, shown)))
    return markdown(text) if touch else "".join(shown)


def markdown_block(text: str, language: str = "") -> str:
    """Wrap text in a Markdown code block, with a fence that none of its lines can close."""
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return "\n".join([fence + language, *map(terminal, text.rstrip("\n").split("\n")), fence])


def csv(text: str) -> str:
    """Escape a cell so that a spreadsheet does not run it as a formula. Quoting is the CSV writer's job."""
    return _FORMULA.sub(r"\1'", terminal(text))


def html(text: str) -> str:
    """Escape text for the content or a quoted attribute of an HTML or SVG element."""
    return _html.escape(terminal(text))
