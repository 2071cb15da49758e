"""The error and the line handling that all the editors share."""

import re

from auditor.files.text import LENIENT, decode

BYTE_ORDER_MARK = "\ufeff"


class ByHandError(Exception):
    """A change cannot be patched with certainty. The message is a sentence that says why."""


def lines_of(text: str) -> list[str]:
    """Split the text into lines that keep their endings. As in git, only a line feed ends a line."""
    return re.findall(r"[^\n]*\n|[^\n]+", text)


def ending_of(text: str) -> str:
    """Return the line ending to use for lines that are added to this text."""
    return "\r\n" if text.partition("\n")[0].endswith("\r") else "\n"


def readable(text: str) -> str:
    """Return the text as the loaders decode it, with plain line feeds."""
    return decode(text.encode(errors="surrogateescape"), LENIENT).replace("\r\n", "\n")
