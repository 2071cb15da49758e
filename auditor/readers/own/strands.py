"""Sort the rows of one run into threads, and find each thread's parent."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any

from auditor.model import Gaps
from auditor.readers.own.events import Event


@dataclass(eq=False)
class ThreadRows:
    """The rows of one thread. A position is an index into the ordered rows of the whole run."""

    agent: str
    parent_name: str | None = None
    parent: "ThreadRows | None" = None
    background: bool = False
    worked: bool = False  # some row is a request or a tool call
    events: list[Event] = field(default_factory=list)
    positions: list[int] = field(default_factory=list)
    call_positions: list[int] = field(default_factory=list)

    @property
    def began(self) -> int:
        """The position of the thread's first model call, or of its first row if it has no call."""
        return (self.call_positions or self.positions)[0]

    def said(self, column: str) -> Any:
        """Return the last value that any of the thread's rows gives for the column, or None."""
        values = (getattr(event.row, column) for event in reversed(self.events))
        return next((value for value in values if value is not None), None)


def strands(events: list[Event], gaps: Gaps) -> list[ThreadRows]:
    """Group one run's rows into threads, in the order of their first rows, and find each thread's parent.

    The parents form no cycle.
    """
    found: list[ThreadRows] = []
    by_id: dict[tuple[str, str], ThreadRows] = {}
    latest: dict[str, ThreadRows] = {}  # by agent
    ids: dict[str, ThreadRows] = {}
    for position, event in enumerate(events):
        row = event.row
        current = by_id.get((row.thread, row.agent)) if row.thread else latest.get(row.agent)
        if current is None or (not row.thread and _starts_anew(current, event, latest)):
            found.append(thread_rows := ThreadRows(row.agent))
            if current and row.parent in (None, current.parent_name):
                row.parent, row.kind = current.parent_name, row.kind or current.said("kind")
        else:
            thread_rows = current
        if row.parent and not thread_rows.parent_name:
            thread_rows.parent_name = row.parent
            parent = ids.get(row.parent) or latest.get(row.parent)
            thread_rows.parent = None if parent is thread_rows else parent
        if row.thread:
            by_id[row.thread, row.agent] = ids[row.thread] = thread_rows
        latest[row.agent] = thread_rows
        thread_rows.background |= bool(row.background)
        thread_rows.worked |= _is_work(event)
        thread_rows.events.append(event)
        thread_rows.positions.append(position)
        if event.call:
            thread_rows.call_positions.append(position)
    _link_the_rest(found, ids, gaps)
    _doubt_spellings(found, gaps)
    return found


def _starts_anew(current: ThreadRows, event: Event, latest: dict[str, ThreadRows]) -> bool:
    """Whether a row without a thread id starts a new thread, and does not continue `current`.

    It does, for example, when the parent has made another call since. `current` is the latest thread of the
    row's agent, and `latest` maps every agent to its latest thread.
    """
    row, parent = event.row, current.parent
    if row.parent and row.parent != current.parent_name:
        # An agent that had no parent is either being described late, or is handed the work back.
        return bool(current.parent_name or (row.kind in ("handoff", "stage") and current.call_positions))
    if not parent or current.background:
        return False
    if event.brief and next((e.brief for e in current.events if e.brief), event.brief) != event.brief:
        return True
    # A row that only describes a use may stand well before it or well after it.
    if not (_is_work(event) or row.agent_outcome):
        return False
    if not ((_is_work(event) and current.worked) or current.said("agent_outcome")):
        return False
    if current.parent_name == parent.agent and latest[parent.agent] is not parent:
        return True
    return bool(parent.call_positions) and parent.call_positions[-1] > current.began


def _is_work(event: Event) -> bool:
    return bool(event.call or event.tool or event.row.failed)


def _link_the_rest(found: list[ThreadRows], ids: dict[str, ThreadRows], gaps: Gaps) -> None:
    by_agent: dict[str, list[ThreadRows]] = defaultdict(list)
    for thread_rows in found:
        by_agent[thread_rows.agent].append(thread_rows)
    for thread_rows in found:
        name, first = thread_rows.parent_name, thread_rows.events[0]
        if not name:
            continue
        thread_rows.parent = ids.get(name) or thread_rows.parent or next(iter(by_agent[name]), None)
        if not thread_rows.parent:
            reason = "its parent is no thread or agent of this run; correct the name, or add a row for it"
            gaps.add("unlinked_threads", first.file, reason, first.line)
        elif name not in ids and len(by_agent[name]) > 1 and thread_rows.parent.events[0].row.thread:
            reason = "its parent is an agent with several threads, so the latest is taken; name the thread"
            gaps.add("doubtful_records", first.file, reason, first.line)
    _cut_cycles(found, gaps)


def _doubt_spellings(found: list[ThreadRows], gaps: Gaps) -> None:
    spelling: dict[str, str] = {}
    for thread_rows in found:
        if (
            spelling.setdefault(thread_rows.agent.casefold().rstrip("."), thread_rows.agent)
            != thread_rows.agent
        ):
            reason = "two agents' names differ only in case or a full stop; if they are one, spell it one way"
            gaps.add("doubtful_records", thread_rows.events[0].file, reason, thread_rows.events[0].line)


def _cut_cycles(found: list[ThreadRows], gaps: Gaps) -> None:
    walk_of: dict[ThreadRows, ThreadRows] = {}
    for start in found:
        thread_rows: ThreadRows | None = start
        while thread_rows and thread_rows not in walk_of:
            walk_of[thread_rows] = start
            thread_rows = thread_rows.parent
        if thread_rows and walk_of[thread_rows] is start:
            thread_rows.parent, first = None, thread_rows.events[0]
            reason = "it is among its own parents; leave the first agent's parent empty"
            gaps.add("unlinked_threads", first.file, reason, first.line)
