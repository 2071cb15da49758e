"""Work out how long a coding agent's run took, without its waits for a person or its idle time."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Mapping
from itertools import pairwise
from math import inf

from auditor.model import Crossing, ModelCall, Run, Thread
from auditor.system.harness import MAIN

_STOPPED = ("interrupted", "unfinished")
# Tools that ask the user a question, so that their whole duration is a wait for a person.
_QUESTIONS = ("AskUserQuestion", "request_user_input", "question", "ask_user", "ask_user_question")

Interval = tuple[float, float]


def done_s(call: ModelCall) -> float | None:
    """Return when the call and all the tools that it asked for had ended, or None if none has an end time."""
    latest = call.end_s
    for tool in call.tools:
        if tool.end_s is not None and (latest is None or tool.end_s > latest):
            latest = tool.end_s
    return latest


def time_run(run: Run, longest_run_s: Mapping[str, float] | None = None) -> None:
    """Set the run's start, its duration without waits for a person, and the wait before each call.

    Nothing is set if the calls have no times. `longest_run_s` maps a tool's name to the longest that it can
    take. A slower use of the tool is taken as a wait for a person.
    """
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
    pauses = list(_pauses(run, run.start_s))
    # A subagent that someone else gave a task may wake the root too.
    resumed_s = sorted(end_s for call, (_, end_s) in pauses if call)
    if resumed_s:
        woken |= {at for at, gap in _between_turns(run.threads[0]) if _any_in(resumed_s, *gap)}
    paused = {pause for _, pause in pauses}  # in a pause, the run is idle only while nothing else runs
    waits: list[Interval] = []
    for index, thread in enumerate(run.threads):
        for before, wait in _waits(thread.calls, woken if index == 0 else set(), limits_s):
            for start_s, end_s in outside(wait, busy) if index == 0 else [wait]:
                if wait not in paused:
                    waits.append((start_s, end_s))
                if before < len(thread.calls):
                    thread.calls[before].waited_s += end_s - start_s
    if pauses:
        waits += _idle(run, pauses, union(waits))
    waited_s = sum(end_s - start_s for start_s, end_s in union(waits))
    run.wall_s = max(0.0, max(ends) - run.start_s - waited_s)


def _pauses(run: Run, start_s: float) -> Iterator[tuple[ModelCall | None, Interval]]:
    """Yield (next call, interval) for each time in which a subagent that no one waits for has no task.

    That is before its first task, where the next call is given as None, and between its tasks. The parent's
    log need not show who gave it a task.
    """
    into = {crossing.child: crossing for crossing in run.crossings}
    for index, thread in enumerate(run.threads):
        crossing = into.get(index)
        if thread.housekeeping or not thread.calls or _is_session(run, index):
            continue
        if crossing is None and not thread.harness_prompt:
            continue  # outside a coding agent, code may start an agent at any time
        until_s = _awaited_until_s(run, crossing) if crossing else 0.0
        if (
            not until_s
            and (first_s := thread.calls[0].start_s or thread.calls[0].end_s)
            and first_s > start_s
        ):
            yield None, (start_s, first_s)
        yield from ((thread.calls[at], gap) for at, gap in _between_turns(thread) if gap[1] > until_s)


def _awaited_until_s(run: Run, crossing: Crossing) -> float:
    """Return when the parent stopped waiting for the child: 0 if it never waited, infinity if unknown."""
    if crossing.background:
        return 0.0
    calls = run.threads[crossing.parent].calls
    next_call = calls[crossing.returned_at :][:1] if crossing.returned_at is not None else []
    return min(filter(None, (crossing.end_s, *(call.end_s for call in next_call))), default=inf)


def _is_session(run: Run, index: int) -> bool:
    """Whether the thread is the one that a person prompts, and not a subagent whose parent left no log."""
    return index == 0 and (run.threads[0].agent == MAIN or not run.threads[0].harness_prompt)


def _between_turns(thread: Thread) -> Iterator[tuple[int, Interval]]:
    """Yield (index of the next call, interval) for each idle time after a call that left no tool running."""
    for at, (call, following) in enumerate(pairwise(thread.calls), 1):
        for tool in call.tools:
            if tool.outcome not in _STOPPED:
                break
        else:
            start_s, end_s = done_s(call), following.start_s or following.end_s
            if start_s and end_s and start_s < end_s:
                yield at, (start_s, end_s)


def _any_in(times_s: list[float], start_s: float, end_s: float) -> bool:
    """Whether any of the sorted `times_s` is after `start_s` and no later than `end_s`."""
    return bisect_right(times_s, start_s) < bisect_right(times_s, end_s)


def _idle(run: Run, pauses: list[tuple[ModelCall | None, Interval]], waits: list[Interval]) -> list[Interval]:
    """Return the intervals within `pauses` in which nothing ran, and record them as the next call's wait.

    Each pause is (next call or None, interval) for a time in which a subagent had no task. `waits` are the
    merged intervals spent waiting for a person, which do not count as running.
    """
    occupied = list(_children_at_work(run))
    for index, thread in enumerate(run.threads):
        starts_s = [start_s for call in thread.calls if (start_s := call.start_s or call.end_s)]
        if starts_s and not thread.housekeeping:
            whole = min(starts_s), max(filter(None, map(done_s, thread.calls)), default=0.0)
            gaps = [] if _is_session(run, index) else union(gap for _, gap in _between_turns(thread))
            occupied += outside(whole, gaps)
    running = union(part for interval in occupied for part in outside(interval, waits))
    idle = []
    for call, pause in pauses:
        idle += (parts := list(outside(pause, running)))
        if call is not None:
            call.waited_s = max(call.waited_s, sum(end_s - start_s for start_s, end_s in parts))
    return idle


def _waits(
    calls: list[ModelCall], woken: set[int | None], limits_s: Mapping[str, float]
) -> Iterator[tuple[int, Interval]]:
    """Yield (index of the next call, interval) for each wait for a person among a thread's `calls`.

    `woken` holds the indices of calls that a subagent's result prompted; the idle time before those is
    yielded too. `limits_s` maps a tool's name to the duration above which it is taken to have been waiting.
    """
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
        until_s = _awaited_until_s(run, crossing) if crossing.child is not None else crossing.end_s or inf
        if crossing.start_s and 0 < until_s < inf:
            yield crossing.start_s, until_s
        for index, call in enumerate([] if crossing.child is None else run.threads[crossing.child].calls):
            start_s = (None if index else crossing.start_s) or call.start_s or call.end_s
            if start_s and (until_s == inf or start_s > until_s) and (end_s := done_s(call)):
                yield start_s, end_s


def union(intervals: Iterable[Interval]) -> list[Interval]:
    """Return the intervals sorted, with those that overlap or touch merged and empty ones dropped."""
    merged: list[Interval] = []
    for start_s, end_s in sorted(intervals):
        if merged and start_s <= merged[-1][1]:
            if end_s > merged[-1][1]:
                merged[-1] = merged[-1][0], end_s
        elif start_s < end_s:
            merged.append((start_s, end_s))
    return merged


def outside(interval: Interval, busy: list[Interval]) -> Iterator[Interval]:
    """Yield the parts of `interval` that `busy` does not cover. `busy` must be sorted and disjoint."""
    start_s, end_s = interval
    index = bisect_right(busy, start_s, key=lambda other: other[1])
    while index < len(busy) and busy[index][0] < end_s:
        if start_s < busy[index][0]:
            yield start_s, busy[index][0]
        start_s = busy[index][1]
        index += 1
    if start_s < end_s:
        yield start_s, end_s
