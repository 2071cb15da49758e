"""Edit a top-level key of a TOML text in place."""

import json
import re
import tomllib
from collections.abc import Iterator
from typing import Any

from auditor.fixing.edit.lines import BYTE_ORDER_MARK, ByHandError, ending_of, readable

_VALUE = r""" "(?:[^"\\\n]|\\.)*" | '[^'\n]*' | [^\s\#]+ """


def set_value(text: str, key: str, value: str | int) -> str:
    """Return the TOML text with a top-level key set to `value`, or raise `ByHandError`."""
    before = _parsed(text)
    if before is None:
        raise ByHandError("The file is not valid TOML.")
    if before.get(key) == value:
        return text
    # A line of a long string may look like a key, so each place is tried.
    for edited in _candidate_edits(text, key, json.dumps(value, ensure_ascii=False)):
        if _parsed(edited) == before | {key: value}:
            return edited
    raise ByHandError(f"`{key}` is not written as one plain value.")


def _candidate_edits(text: str, key: str, written: str) -> Iterator[str]:
    for found in re.finditer(rf"""\b{key}["']?[ \t]*=[ \t]*({_VALUE})""", text, re.VERBOSE):
        yield text[: found.start(1)] + written + text[found.end(1) :]
    line = f"{key} = {written}{ending_of(text)}"
    first_key = re.search(rf"^{BYTE_ORDER_MARK}?+(?=[ \t]*[\w\"'])", text, re.MULTILINE)
    places = [found.end() for found in re.finditer(r"^name[ \t]*=.*\n", text, re.MULTILINE)]
    for index in (*places, *([first_key.end()] if first_key else []), int(text.startswith(BYTE_ORDER_MARK))):
        yield text[:index] + line + text[index:]


def _parsed(text: str) -> dict[str, Any] | None:
    try:
        return tomllib.loads(readable(text))
    except tomllib.TOMLDecodeError:
        return None
