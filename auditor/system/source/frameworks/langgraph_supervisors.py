"""Recognise a supervisor in a graph: a node that picks a worker, and runs again when the worker is done."""

import re
from collections.abc import Hashable, Mapping

from auditor.system.source.chart import END, START, Chart

_NAMED_LIKE_A_SUPERVISOR = re.compile(r"(?i)\w*(supervis|orchestrat|coordinat)")


def mark_supervisors(chart: Chart) -> None:
    """Find the graph's supervisors, and mark their edges to workers as calls and the edges back as returns.

    A supervisor is a one-agent node with two or more successors that lead back to it. One is enough if it is
    named like a supervisor.
    """
    following = {step: chart.steps_after(step) for step in (START, *chart.steps)}
    for hub, component in chart.steps.items():
        if len(component.members) != 1 or hub in chart.called_steps:
            continue
        # A step that the graph starts with leads into the loop, so it is nobody's worker.
        candidates = following[hub] - following[START] - chart.supervisor_steps - {hub, END}
        last_steps = {step: last for step in candidates if (last := _returns_from(step, hub, following))}
        # One step that leads back is usually a writer's critic, or the other side of a debate.
        if len(last_steps) < (1 if _NAMED_LIKE_A_SUPERVISOR.match(str(hub)) else 2):
            continue
        last_steps |= {step: step for step in candidates if hub in following[step]}
        component.members[0].is_supervisor = True
        chart.supervise(hub, workers=last_steps.keys(), returning=last_steps.values())


def _returns_from(first: Hashable, hub: Hashable, following: Mapping[Hashable, set[Hashable]]) -> Hashable:
    """Return the last step of an unbranched path from `first` back to `hub`, or `None` if there is none.

    `following` maps each step to the steps that can run next.
    """
    if following[first] - {first, END} == {hub}:
        return first
    step, seen = first, {END, hub}
    while step not in seen and len(onward := following[step] - {step}) == 1:
        if onward == {hub}:
            return step
        seen.add(step)
        (step,) = onward
    return None
