"""Work out how long a coding agent's run took, without its waits for a person."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Mapping
from math import inf

from auditor.model import ModelCall, Run

# Tools whose whole time is a person's.
_QUESTIONS = ("AskUserQuestion", "request_user_input", "question", "ask_user", "ask_user_question")

Interval = tuple[float, float]


def done_s(call: ModelCall) -> float | None:
    """Return the time at which the call and all the tools that it asked for had ended."""
    latest = call.end_s
    for tool in call.tools:
        if tool.end_s is not None and (latest is None or tool.end_s > latest):
            latest = tool.end_s
    return latest


def time_run(run: Run, longest_run_s: Mapping[str, float] | None = None) -> None:
    """Set the run's start, duration and waits. A tool slower than its `longest_run_s` was waiting."""
    limits_s = {**dict.fromkeys(_QUESTIONS, 0.0), **(longest_run_s or {})}
    # A warm-up starts with the program, which may be long before anyone asks for anything.
    working = [t for t in run.threads if t.calls and not t.housekeeping] or [
        t for t in run.threads if t.calls
    ]
    starts = [s for t in working if (s := next(filter(None, (c.start_s or c.end_s for c in t.calls)), None))]
    ends = [s for t in working if (s := next(filter(None, map(done_s, reversed(t.calls))), None))]
    if not starts or not ends:
        return
    run.start_s = min(starts)
    busy = union(_children_at_work(run))
    woken = {c.returned_at for c in run.crossings if c.background and c.parent == 0}
    waits: list[Interval] = []
    for index, thread in enumerate(run.threads):
        for before, wait in _waits(thread.calls, woken if index == 0 else set(), limits_s):
            for start_s, end_s in outside(wait, busy) if index == 0 else [wait]:
                waits.append((start_s, end_s))
                if before < len(thread.calls):
                    thread.calls[before].waited_s += end_s - start_s
    waited_s = sum(end_s - start_s for start_s, end_s in union(waits))
    run.wall_s = max(0.0, max(ends) - run.start_s - waited_s)


def _waits(
    calls: list[ModelCall], woken: set[int | None], limits_s: Mapping[str, float]
) -> Iterator[tuple[int, Interval]]:
    """Each wait for a person, with the index of the call that came after it."""
    for index, call in enumerate(calls):
        if index and (call.prompted or index in woken):
            idle_s, resumed_s = done_s(calls[index - 1]), call.start_s or call.end_s
            if idle_s and resumed_s and idle_s < resumed_s:
                yield index, (idle_s, resumed_s)
        ends: list[float] = []
        for tool in call.tools:
            longest_s = 0 if tool.outcome == "interrupted" else limits_s.get(tool.name, inf)
            if tool.end_s and call.end_s and tool.end_s - call.end_s > longest_s and tool.role == "work":
                # Tools may run in turn, so this one's time begins when the one before it ended.
                ends = ends or sorted([call.end_s, *(other.end_s for other in call.tools if other.end_s)])
                asked_s = max(call.end_s, ends[bisect_left(ends, tool.end_s) - 1])
                if tool.end_s - asked_s > longest_s:
                    yield index + 1, (asked_s, tool.end_s)


def _children_at_work(run: Run) -> Iterator[Interval]:
    """Yield the intervals in which a child works. They are not waits, even if the root is idle."""
    for crossing in run.crossings:
        if crossing.child is not None and (crossing.background or crossing.end_s is None):
            for index, call in enumerate(run.threads[crossing.child].calls):
                start_s = (None if index else crossing.start_s) or call.start_s or call.end_s
                if start_s and (end_s := done_s(call)):
                    yield start_s, end_s
        elif crossing.start_s and crossing.end_s:
            yield crossing.start_s, crossing.end_s


def union(intervals: Iterable[Interval]) -> list[Interval]:
    merged: list[Interval] = []
    for start_s, end_s in sorted(intervals):
        if merged and start_s <= merged[-1][1]:
            merged[-1] = merged[-1][0], max(merged[-1][1], end_s)
        elif start_s < end_s:
            merged.append((start_s, end_s))
    return merged


def outside(interval: Interval, busy: list[Interval]) -> Iterator[Interval]:
    start_s, end_s = interval
    index = bisect_right(busy, start_s, key=lambda other: other[1])
    while index < len(busy) and busy[index][0] < end_s:
        if start_s < busy[index][0]:
            yield start_s, busy[index][0]
        start_s = busy[index][1]
        index += 1
    if start_s < end_s:
        yield start_s, end_s
