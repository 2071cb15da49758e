"""Recognising a container by the keys at the start of a file."""

import re
from collections.abc import Callable

from auditor.files.input_file import InputFile

_OPENS_JSON = re.compile(rb"\s*[\[{]|.*\n\{")


def has_keys(*required: str) -> Callable[[InputFile], bool]:
    """Return a test that each pattern matches a JSON key in a file's head, outside quoted strings."""
    patterns = [re.compile(rb'"(?:%b)"\s*:' % key.encode()) for key in required]
    return lambda file: (
        bool(_OPENS_JSON.match(file.head)) and all(each.search(file.head) for each in patterns)
    )
