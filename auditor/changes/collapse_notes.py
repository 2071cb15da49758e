"""Sentences on the assumptions and omissions in the estimated saving of a collapse."""

from collections.abc import Iterator

from auditor.changes.context import ChangeContext
from auditor.replay.script import Edges
from gates.words import briefly

_HIGHER_PRICE = 1.1  # a smaller difference is a region or a release of the same model


def collapse_notes(edges: Edges, context: ChangeContext) -> list[str]:
    return [*_of_the_logs(edges, context), *_of_the_graph(edges, context), *_of_the_models(edges, context)]


def _of_the_logs(edges: Edges, context: ChangeContext) -> Iterator[str]:
    if hidden := sorted(
        filter(context.calibration.agent_prompts.lacks_instructions, {child for _, child in edges})
    ):
        yield f"The logs do not hold the instructions of {briefly(hidden)}, so carrying them is not priced."


def _of_the_graph(edges: Edges, context: ChangeContext) -> Iterator[str]:
    graph = context.graph
    inlined = {child for parent, child in edges if parent != child}
    if below := {edge for agent in inlined for edge in graph.out_of.get(agent, ())} - edges - graph.onward:
        names = briefly(sorted({child for _, child in below}))
        yield f"The reports of {names} would go straight into the merged context."
    if any(graph.unit(edge) != {edge} for edge in edges):
        yield "Agents that pass the work back and forth are merged in both directions."


def _of_the_models(edges: Edges, context: ChangeContext) -> Iterator[str]:
    agent_prompts = context.calibration.agent_prompts
    for host, model in agent_prompts.models_after(edges).items():
        yield f"{host} would run on {model}, like the agent whose work it takes over."
    usual = agent_prompts.usual_models
    moved = {
        child
        for parent, child in edges - context.graph.onward
        if parent in usual and child in usual and usual[child][0] > _HIGHER_PRICE * usual[parent][0]
    }
    if moved:
        yield (
            f"The work of {briefly(sorted(moved))} would move to a cheaper model, which is part of the "
            "saving and needs testing."
        )
