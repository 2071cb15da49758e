"""Separate the time that a parent waited for its children from the time that it would have spent anyway."""

from collections import defaultdict

from auditor.replay.clock import Timeline, elapsed_s
from auditor.replay.script import CrossingScript, Step, ThreadScript


def measure_waits(threads: list[ThreadScript], crossings: list[CrossingScript]) -> None:
    """Set, in place, the duration and overhead of each crossing, and the waits of the steps around it.

    Crossings that follow one model call and ran concurrently get the same `wave` number.
    """
    parents: dict[int, list[CrossingScript]] = defaultdict(list)
    for crossing in crossings:
        parents[crossing.logged.parent].append(crossing)
    took_s: dict[int, float] = {}
    away_s = _waits_for_a_person_s(threads, crossings)
    for index in reversed(range(len(threads)) if crossings else ()):
        thread = threads[index]
        if thread.steps:
            thread.steps[-1].after_s = _tools_s(thread.steps[-1])
        if index in parents:
            _measure_thread(thread, threads, took_s)
            for crossing in parents[index]:
                if crossing.child is not None and crossing.returns:
                    crossing.overhead_s -= min(away_s[crossing.child], max(0.0, crossing.overhead_s))
        took_s[index] = elapsed_s(Timeline.of(thread, [step.duration_s for step in thread.steps]), took_s)


def _waits_for_a_person_s(threads: list[ThreadScript], crossings: list[CrossingScript]) -> list[float]:
    """Return, by thread index, the time that each thread and its descendants waited for a person.

    The list is empty if the run has no crossings.
    """
    away_s = [sum([step.waited_s for step in thread.steps]) for thread in threads] if crossings else []
    for crossing in sorted(crossings, key=lambda crossing: -crossing.logged.parent):
        if crossing.child is not None:
            away_s[crossing.logged.parent] += away_s[crossing.child]
    return away_s


def _measure_thread(thread: ThreadScript, threads: list[ThreadScript], took_s: dict[int, float]) -> None:
    """Set the timing of the crossings that `thread` starts, and of the steps that wait for them.

    `took_s` has each child's elapsed time, by thread index.
    """
    _measure_crossings(thread.opening, None, threads, took_s)
    waited_s = 0.0
    waited_at_start_s: dict[int, float] = {}
    before: Step | None = None
    for step in thread.steps:
        waited_s += step.waited_s
        if step.receives and before is not None:
            _measure_wait(before, step, threads)
            for crossing in step.receives:
                if crossing.logged.background:
                    # A child that works while the person is away costs the run no time.
                    away_s = waited_s - waited_at_start_s.get(id(crossing), waited_s)
                    crossing.overhead_s -= min(crossing.duration_s, away_s)
        if step.starts:
            _measure_crossings(step.starts, step.call.end_s, threads, took_s)
            waited_at_start_s.update((id(crossing), waited_s) for crossing in step.starts)
        before = step


def _measure_crossings(
    crossings: tuple[CrossingScript, ...],
    from_s: float | None,
    threads: list[ThreadScript],
    took_s: dict[int, float],
) -> None:
    """Set the duration, overhead and `wave` of the crossings that follow one model call.

    `from_s` is when that call ended, if known. Crossings that ran concurrently get the same wave.
    """
    wave, wave_end_s = 0, None
    for crossing in crossings:
        start_s, end_s = _span_s(crossing, threads)
        child_s = 0.0 if crossing.child is None else took_s[crossing.child]
        if start_s is None or end_s is None:
            crossing.wave, crossing.duration_s = wave, child_s
            continue
        if wave_end_s is not None and start_s >= wave_end_s:
            wave, from_s = wave + 1, wave_end_s
        if not crossing.logged.background:
            wave_end_s = max(end_s, wave_end_s or end_s)
        crossing.wave = wave
        crossing.duration_s = max(0.0, end_s - (start_s if from_s is None else from_s))
        crossing.overhead_s = crossing.duration_s - child_s
        if not crossing.returns:
            # A stage's logged end excludes the later stages, but its elapsed time must include them.
            crossing.overhead_s = 0.0 if from_s is None else max(0.0, start_s - from_s)
            crossing.duration_s = crossing.overhead_s + child_s


def _span_s(crossing: CrossingScript, threads: list[ThreadScript]) -> tuple[float | None, float | None]:
    """Return the crossing's (start, end) times, each as logged, or else from the child's calls, or `None`."""
    steps = [] if crossing.child is None else threads[crossing.child].steps
    logged = crossing.logged
    if not steps:
        return logged.start_s, logged.end_s
    return logged.start_s or steps[0].call.start_s, logged.end_s or steps[-1].call.end_s


def _measure_wait(before: Step, step: Step, threads: list[ThreadScript]) -> None:
    """Split the time between the consecutive steps `before` and `step`, where `step` gets children's results.

    The time in tools goes into `before.tools_s`. `before.after_s`, which held the whole wait, keeps only the
    time in which neither tools nor those children ran.
    """
    if before.call.end_s is None:
        return
    before.tools_s = min(before.after_s, _tools_s(before))
    busy_s = before.tools_s
    for crossing in step.receives:
        end_s = _span_s(crossing, threads)[1] if crossing.returns else before.call.end_s + crossing.duration_s
        busy_s = max(busy_s, (end_s or 0.0) - before.call.end_s)
    before.after_s = max(0.0, before.after_s - busy_s)


def _tools_s(step: Step) -> float:
    """Return the duration of the step's slowest tool call, other than delegating, polling or answering."""
    tools = [tool for tool in step.call.tools if tool.role == "work"]
    return max((tool.end_s - tool.start_s for tool in tools if tool.start_s and tool.end_s), default=0.0)
