"""Recognise a span file's format by the JSON keys at the start of the file."""

import re
from collections.abc import Callable

from auditor.files.input_file import InputFile

_OPENS_JSON = re.compile(rb"\s*[\[{]|.*\n\{")


def has_keys(*required: str) -> Callable[[InputFile], bool]:
    """Return a test of whether a file starts as JSON and has a key that matches each regex in `required`.

    Only the file's first bytes are searched. Keys inside quoted strings do not match.
    """
    patterns = [re.compile(rb'"(?:%b)"\s*:' % key.encode()) for key in required]
    return lambda file: (
        bool(_OPENS_JSON.match(file.head)) and all(pattern.search(file.head) for pattern in patterns)
    )
