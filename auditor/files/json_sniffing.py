"""Cheap tests on the first bytes of a file, for recognising a format of JSON records."""

import re
from itertools import islice

_OPENING = re.compile(rb"(?:\s*+[^\n]*+\n){0,3}?\s*+(?:\[\s*+)?\{")
_STRING = re.compile(rb'"[^"\\\n]*+(?:\\.[^"\\\n]*+)*+"')
_MEMBERS_TRIED = 20


def opens_with_json(head: bytes) -> bool:
    """Whether JSON starts within the first four lines, which allows for a banner or a truncated line."""
    return _OPENING.match(head) is not None


def has_top_level(head: bytes, member: re.Pattern[bytes]) -> bool:
    """Whether the pattern `member` matches at the top level of a JSON record in a file's first bytes.

    A match inside a nested object does not count.
    """
    if not opens_with_json(head):
        return False
    depth = start = 0
    for found in islice(member.finditer(head), _MEMBERS_TRIED):
        if (record_at := head.rfind(b"\n{", start, found.start())) >= 0:  # a new record resets the depth
            depth, start = 0, record_at
        without_strings = _STRING.sub(b"", head[start : found.start()])
        depth, start = depth + without_strings.count(b"{") - without_strings.count(b"}"), found.start()
        if depth <= 1:
            return True
    return False
