"""Remove duplicate rows of a run, and sort the rest into the order in which they happened."""

import math
from collections import Counter
from itertools import pairwise

import msgspec

from auditor.model import Gaps
from auditor.readers.own.events import Event
from auditor.readers.own.strands import ThreadRows

_SAME_CALL = (
    "a model call has the id, or the start and input, of an earlier one, and counts again; "
    "give each call's usage on one row only"
)
_IN_TWO_FILES = (
    "a child's rows have no times and are in another file than its parent's, so their order is unknown "
    "and its saving cannot be trusted; add start, or write each run in order in one file"
)
_SORTED = (
    "rows without times do not seem to be in the order in which they happened, so savings cannot be trusted; "
    "add start, or do not sort them"
)
_SAME_RUN = "a thread goes on from another file; if these are different runs, give them different ids"
_LONGEST_PAUSE_S = 60


def ordered(events: list[Event]) -> list[Event]:
    """Sort the events by start time.

    A row with no time follows the row before it, in its own thread if it has one.
    """
    keys, previous_s = [], -math.inf
    thread_s: dict[tuple[str | None, str], float] = {}
    for event in events:
        row = event.row
        known_s = row.start or row.end or (thread_s.get((row.thread, row.agent)) if row.thread else None)
        previous_s = thread_s[row.thread, row.agent] = known_s or previous_s
        keys.append(previous_s)
    return [event for _, event in sorted(zip(keys, events, strict=True), key=lambda pair: pair[0])]


def doubt_order(found: list[ThreadRows], gaps: Gaps) -> None:
    """Add a gap for each thread whose rows have no times and may be out of order.

    Without times, only the order of rows ties a child to the call that started it.
    """
    for thread_rows in found:
        if any(event.row.start or event.row.end for event in thread_rows.events):
            continue
        first, parent = thread_rows.events[0], thread_rows.parent
        if (
            parent
            and parent.call_positions
            and thread_rows.call_positions
            and first.file not in _files(parent)
        ):
            gaps.add("doubtful_records", first.file, _IN_TWO_FILES, first.line)
        elif _seems_sorted(thread_rows):
            gaps.add("doubtful_records", first.file, _SORTED, first.line)


def _files(thread_rows: ThreadRows) -> set[str]:
    return {event.file for event in thread_rows.events}


def _seems_sorted(thread_rows: ThreadRows) -> bool:
    """Whether a thread's rows seem to have been re-sorted.

    The signs are that its prompts only shrink, or that it lies before or after all of its parent's calls.
    """
    sizes = [
        event.call.input_tokens or 0
        for event in thread_rows.events
        if event.call and not event.call.compacted
    ]
    if len(sizes) > 2 and all(after < before for before, after in pairwise(sizes)):
        return True
    calls = thread_rows.parent.call_positions if thread_rows.parent else []
    returns = (
        thread_rows.said("kind") in (None, "call")
        and not thread_rows.background
        and not thread_rows.said("agent_outcome")
    )
    return (
        len(calls) > 1
        and returns
        and bool(thread_rows.call_positions)
        and not calls[0] < thread_rows.began < calls[-1]
    )


def distinct(events: list[Event], gaps: Gaps) -> list[Event]:
    """Return the events without those that duplicate another file's.

    Equal rows in one file are all kept, unless they have an id.
    """
    kept: list[Event] = []
    in_file: Counter[tuple[str, bytes]] = Counter()
    most: Counter[bytes] = Counter()
    for event in sorted(events, key=lambda event: (event.file, event.line)):
        content = msgspec.msgpack.encode(msgspec.structs.replace(event, file="", line=0))
        in_file[event.file, content] += 1
        if most[content] < (1 if event.row.id else in_file[event.file, content]):
            most[content] += 1
            kept.append(event)
    _doubt_repeats(kept, gaps)
    return kept


def _doubt_repeats(events: list[Event], gaps: Gaps) -> None:
    """Add gaps for model calls that seem to be logged twice, and for threads that span several files.

    `events` are one run's rows. Several files get no gap if they look like one rotated log.
    """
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
    """Whether the events look like one run whose log was rotated into several files.

    The first agent's prompts must only grow, and there must be no long pause between calls.
    """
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
