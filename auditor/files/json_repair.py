"""Turn the almost-JSON that real programs write into valid JSON, keeping the length of every string."""

import re

# Escaped backslashes and complete surrogate pairs are matched only in order to skip them.
_ESCAPE = re.compile(
    rb"\\(?:\\|u[dD][89abAB]..(?:\\u[dD][c-fC-F]..|(?=[^\"]{0,5}\Z))|(u[dD][89a-fA-F][0-9a-fA-F]{2}))"
)
_STRING_OR_CONSTANT = re.compile(rb'"(?:[^"\\\n]++|\\.)*+"?|(NaN|-?Infinity)')


def repair_syntax(data: bytes) -> bytes:
    """Replace lone surrogates with U+FFFD, and NaN and Infinity with null. `data` may end mid-value."""
    if b"\\ud" in data or b"\\uD" in data:
        data = _ESCAPE.sub(lambda found: rb"\ufffd" if found[1] else found[0], data)
    if b"NaN" in data or b"Infinity" in data:
        data = _STRING_OR_CONSTANT.sub(lambda found: b"null" if found[1] else found[0], data)
    return data
