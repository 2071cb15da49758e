"""The rows of one run, each once and in the order in which they happened."""

import math
from collections import Counter
from itertools import pairwise

import msgspec

from auditor.model import Gaps
from auditor.readers.own.events import Event

_SAME_CALL = (
    "a model call has the id, or the start and input, of an earlier one, and counts again; "
    "give each call's usage on one row only"
)
_SAME_RUN = "a thread goes on from another file; if these are different runs, give them different ids"
_LONGEST_PAUSE_S = 60


def ordered(events: list[Event], gaps: Gaps) -> list[Event]:
    """By start. A row with no time follows the one written before it, in its thread if there is one."""
    events = _distinct(sorted(events, key=lambda event: (event.file, event.line)), gaps)
    keys, previous_s = [], -math.inf
    thread_s: dict[tuple[str | None, str], float] = {}
    for event in events:
        row = event.row
        known_s = row.start or row.end or (thread_s.get((row.thread, row.agent)) if row.thread else None)
        previous_s = thread_s[row.thread, row.agent] = known_s or previous_s
        keys.append(previous_s)
    return [event for _, event in sorted(zip(keys, events, strict=True), key=lambda pair: pair[0])]


def _distinct(events: list[Event], gaps: Gaps) -> list[Event]:
    """Equal rows in two files are copies. In one file they are a repeated call, unless they have an id."""
    kept: list[Event] = []
    in_file: Counter[tuple[str, bytes]] = Counter()
    most: Counter[bytes] = Counter()
    for event in events:
        content = msgspec.msgpack.encode(msgspec.structs.replace(event, file="", line=0))
        in_file[event.file, content] += 1
        if most[content] < (1 if event.row.id else in_file[event.file, content]):
            most[content] += 1
            kept.append(event)
    _doubt_repeats(kept, gaps)
    return kept


def _doubt_repeats(events: list[Event], gaps: Gaps) -> None:
    calls: set[tuple[object, ...]] = set()
    file_of: dict[tuple[str | None, str], str] = {}
    resumed = []
    for event in events:
        row, thread = event.row, (event.row.thread, event.row.agent)
        if event.call and (row.id or row.start):
            if (call := (thread, row.id or (row.start, row.input_tokens))) in calls:
                gaps.add("doubtful_records", event.file, _SAME_CALL, event.line)
            calls.add(call)
        if file_of.setdefault(thread, event.file) != event.file:
            file_of[thread] = event.file
            resumed.append(event)
    if resumed and not _is_rotated(events):
        for event in resumed:
            gaps.add("doubtful_records", event.file, _SAME_RUN, event.line)


def _is_rotated(events: list[Event]) -> bool:
    """Whether the run only goes on in a new file: its first agent's context grows, and never starts anew."""
    calls = [event.row for event in events if event.call]
    if not calls or not all(row.start for row in calls):
        return False
    calls.sort(key=lambda row: row.start or 0.0)
    sizes = [
        row.input_tokens or 0 for row in calls if (row.thread, row.agent) == (calls[0].thread, calls[0].agent)
    ]
    pauses_s = [
        (later.start or 0.0) - (earlier.end or earlier.start or 0.0) for earlier, later in pairwise(calls)
    ]
    return all(a < b for a, b in pairwise(sizes)) and max(pauses_s, default=0.0) < _LONGEST_PAUSE_S
