"""Compute a thread's elapsed time along the critical path."""

from collections.abc import Mapping

from msgspec import Struct

from auditor.replay.script import CrossingScript, ThreadScript


class Mark(Struct, frozen=True, gc=False):
    """A moment at which a thread starts children or waits for their results."""

    after_s: float  # the thread's own working time since the previous mark
    starts: tuple[CrossingScript, ...] = ()
    awaits: tuple[CrossingScript, ...] = ()


class Timeline(Struct, frozen=True, gc=False):
    """A thread's time, reduced to the moments at which it starts children or needs their results."""

    marks: list[Mark]

    @classmethod
    def of(cls, thread: ThreadScript, durations_s: list[float]) -> "Timeline":
        """Build the thread's timeline, given the duration of each of its model calls."""
        marks = [Mark(0.0, thread.opening)] if thread.opening else []
        own_s = after_s = 0.0
        for at, step in enumerate(thread.steps):
            if step.receives:
                marks.append(Mark(own_s, (), step.receives))
                own_s = 0.0
            own_s += after_s + durations_s[at]
            if step.starts:
                marks.append(Mark(own_s, step.starts))
                own_s = 0.0
            own_s += step.tools_s
            after_s = step.after_s
        marks.append(Mark(own_s + after_s))
        return cls(marks)


def elapsed_s(timeline: Timeline, children_s: Mapping[int, float]) -> float:
    """Return the seconds until the thread and all its children have ended.

    `children_s` has each child's elapsed time, by thread index.
    """
    if len(timeline.marks) == 1:  # the thread has no children
        return max(0.0, timeline.marks[0].after_s)
    now_s = last_s = 0.0
    ready_s: dict[int, float] = {}
    for mark in timeline.marks:  # comparisons are written out, since `max` would take most of the time
        now_s += mark.after_s
        for crossing in mark.awaits:
            if (end_s := ready_s.get(id(crossing.logged), 0.0)) > now_s:
                now_s = end_s
        if not mark.starts:
            continue
        wave, wave_start_s, wave_end_s = -1, now_s, now_s
        for crossing in mark.starts:
            if crossing.wave != wave:
                wave, wave_start_s = crossing.wave, wave_end_s
            took_s = crossing.overhead_s + (
                0.0 if crossing.child is None else children_s.get(crossing.child, 0.0)
            )
            end_s = ready_s[id(crossing.logged)] = wave_start_s + took_s if took_s > 0 else wave_start_s
            if end_s > last_s:
                last_s = end_s
            if end_s > wave_end_s and not crossing.logged.background:
                wave_end_s = end_s
    return max(now_s, last_s)
