"""Detect agents whose clocks disagree with their parents', and correct those that are off by a time zone."""

from collections import defaultdict

from auditor.model import Gaps
from auditor.readers.own.events import Event
from auditor.readers.stamps import FAR_S, PROMPTLY_S, ZONE_STEP_S

_WIDEST_ZONES_S = 26 * 3600
_ROUNDING_S = 1

_MOVED = (
    "an agent's clock is in another time zone than its parent's, so its times were moved; "
    "write every time with its zone, or in UTC"
)
_APART = (
    "an agent ran long before or after the parent that called it, so the run's time is unknown; "
    "check their clocks, or mark it as background"
)


def align_clocks(events: list[Event], gaps: Gaps) -> bool:
    """Shift, in place, the times of agents that are off from their parents by a time zone.

    Return whether all clocks then agree: False if some agent is far off for another reason.
    """
    timed: dict[str, list[Event]] = defaultdict(list)
    for event in events:
        if event.row.start or event.row.end:
            timed[event.row.agent].append(event)
    agent_of = {event.row.thread: event.row.agent for event in events if event.row.thread}
    parent_of = {e.row.agent: agent_of.get(e.row.parent, e.row.parent) for e in events if e.row.parent}
    # Work that waits for a person, or in a queue, may start at any time.
    free = {event.row.agent for event in events if event.row.background or event.row.prompted}
    follows = {event.row.agent for event in events if event.row.kind in ("stage", "handoff")}
    agree = True
    for agent in _parents_first(parent_of):
        child_events, parent_events = timed.get(agent), timed.get(parent_of[agent])
        if (
            agent in free
            or not child_events
            or not parent_events
            or not _far_apart(_times(child_events), _times(parent_events))
        ):
            continue
        if offset_s := _zone_offset_s(min(_times(child_events)), _times(parent_events)):
            _move(child_events, -offset_s)
            gaps.add("doubtful_records", child_events[0].file, _MOVED, child_events[0].line)
        elif agent not in follows and any(event.call for event in parent_events):
            gaps.add("doubtful_records", child_events[0].file, _APART, child_events[0].line)
            agree = False
    return agree


def _parents_first(parent_of: dict[str, str]) -> list[str]:
    order: dict[str, None] = {}
    for agent in sorted(parent_of):
        lineage: dict[str, None] = {}
        while agent in parent_of and agent not in order and agent not in lineage:
            lineage[agent] = None
            agent = parent_of[agent]
        order.update(dict.fromkeys(reversed(lineage)))
    return list(order)


def _times(events: list[Event]) -> list[float]:
    return [moment for event in events for moment in (event.row.start, event.row.end) if moment]


def _far_apart(child_times_s: list[float], parent_times_s: list[float]) -> bool:
    return (
        min(child_times_s) > max(parent_times_s) + FAR_S or max(child_times_s) < min(parent_times_s) - FAR_S
    )


def _zone_offset_s(start_s: float, parents: list[float]) -> float | None:
    """Return the time zone offset to subtract for a child to start soonest after one of its parent's times.

    `start_s` is the child's start, and `parents` holds the parent's times. Return None if no real offset
    makes the child start within a minute (`PROMPTLY_S`).
    """
    late_s, steps = min(divmod(start_s - moment + _ROUNDING_S, ZONE_STEP_S)[::-1] for moment in parents)
    offset_s = steps * ZONE_STEP_S
    return offset_s if late_s <= PROMPTLY_S and abs(offset_s) <= _WIDEST_ZONES_S else None


def _move(events: list[Event], by_s: float) -> None:
    for event in events:
        row = event.row
        row.start, row.end = row.start and row.start + by_s, row.end and row.end + by_s
        timed = event.call or event.tool  # a row's times are its call's, if it has both
        if timed:
            timed.start_s, timed.end_s = row.start, row.end
