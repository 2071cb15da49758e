"""What the saving of a collapse leaves out, in sentences."""

from collections.abc import Iterator

from auditor.changes.known import Known
from auditor.replay.script import Edges
from gates.words import briefly
from reports.numbers import count
from reports.wording.savings import LEAVES_OUT

_DEARER = 1.1  # a smaller difference is a region or a release of the same model


def collapse_notes(edges: Edges, known: Known) -> list[str]:
    return [*_of_the_logs(edges, known), *_of_the_graph(edges, known), *_of_the_models(edges, known)]


def left_out(edges: Edges, known: Known) -> str:
    """Empty where every crossing of these boundaries is priced."""
    crossed = [known.crossings[edge] for edge in edges if edge in known.crossings]
    left, uses = sum(its.left_out_of_replay for its in crossed), sum(len(its.each) for its in crossed)
    whole = {child for _, child in edges} - {child for _, child in edges & known.replayable}
    agents = f", and {count(len(whole), 'subagent')} altogether" * bool(whole)
    return f"{LEAVES_OUT} {left:,} of {count(uses, 'use')}{agents}, for want of logs." * bool(left)


def _of_the_logs(edges: Edges, known: Known) -> Iterator[str]:
    if note := left_out(edges, known):
        yield note
    if hidden := sorted(filter(known.learnt.standing.lacks_instructions, {child for _, child in edges})):
        yield f"The logs do not hold the instructions of {briefly(hidden)}, so carrying them is not priced."


def _of_the_graph(edges: Edges, known: Known) -> Iterator[str]:
    graph = known.graph
    inlined = {child for parent, child in edges if parent != child}
    if below := {edge for agent in inlined for edge in graph.out_of.get(agent, ())} - edges - graph.onward:
        names = briefly(sorted({child for _, child in below}))
        yield f"The reports of {names} would go straight into the merged context."
    if any(graph.unit(edge) != {edge} for edge in edges):
        yield "Agents that pass the work back and forth are merged in both directions."


def _of_the_models(edges: Edges, known: Known) -> Iterator[str]:
    standing = known.learnt.standing
    for host, model in standing.models_after(edges).items():
        yield f"{host} would run on {model}, like the agent whose work it takes over."
    usual = standing.usual_models
    moved = {
        child
        for parent, child in edges - known.graph.onward
        if parent in usual and child in usual and usual[child][0] > _DEARER * usual[parent][0]
    }
    if moved:
        yield (
            f"The work of {briefly(sorted(moved))} would move to a cheaper model, which is part of the "
            "saving and needs testing."
        )
