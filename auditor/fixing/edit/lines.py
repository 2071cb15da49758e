"""What the editors share."""

import re

from auditor.files.text import LENIENT, decode

BYTE_ORDER_MARK = "\ufeff"


class ByHandError(Exception):
    """A change cannot be patched with certainty. The message is a sentence that says why."""


def lines_of(text: str) -> list[str]:
    """With their endings. Only a line feed ends a line, as for git."""
    return re.findall(r"[^\n]*\n|[^\n]+", text)


def ending_of(text: str) -> str:
    """The line ending that new lines get."""
    return "\r\n" if text.partition("\n")[0].endswith("\r") else "\n"


def readable(text: str) -> str:
    """As the loaders see it."""
    return decode(text.encode(errors="surrogateescape"), LENIENT).replace("\r\n", "\n")
