"""The time that a run's spans say it spent waiting for a person."""

from bisect import bisect_left

from auditor.readers.spans.structure.agent import Agent
from auditor.readers.spans.structure.tree import Tree
from auditor.readers.timing import outside, union


def take_out_waits(trees: list[Tree], agents: list[Agent]) -> float:
    """Notes each wait on the call after it. Returns the time in which no request was open either."""
    waits = [span for tree in trees for span in tree.spans if span.notes and span.notes.waits]
    if not waits:
        return 0.0
    owners = {span.id: agent for agent in agents for span in agent.tools}
    for wait in waits:
        if agent := owners.get(wait.parent or ""):
            after = bisect_left(agent.requests, wait.finish, key=lambda span: span.begin)
            for call in agent.calls[after : after + 1]:
                call.waited_s += wait.finish - wait.begin
    busy = union((span.begin, span.finish) for agent in agents for span in agent.requests)
    idle = (
        part for wait in union((span.begin, span.finish) for span in waits) for part in outside(wait, busy)
    )
    return sum(end_s - start_s for start_s, end_s in idle)
