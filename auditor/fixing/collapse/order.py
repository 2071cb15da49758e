"""Describe a collapse to be made by hand: the merged prompt, the tools to add and the lines to delete."""

import ast
import textwrap
from collections.abc import Collection, Iterator, Sequence
from typing import Any

from auditor.fixing.collapse.reading import Reading
from auditor.fixing.collapse.refusal import RefusedError
from auditor.fixing.collapse.syntax import DISPLAYS, FUNCTIONS, first_line, last_word
from auditor.fixing.mentions import heading
from auditor.fixing.result import Merge
from auditor.system.source.agents import AgentSite
from auditor.system.source.python.tracing import READS, Evaluation
from auditor.system.source.python.values import HOLE, Place, text
from auditor.system.source.settings import prose_with_gaps

_GAP = "<filled in at run time>"
_GRAPH_WIRING = ("add_node", "add_edge", "add_conditional_edges", "set_entry_point", "set_finish_point")


def merge_by_hand(reading: Reading, parent: str, children: Sequence[str], stays: Collection[str]) -> Merge:
    """Describe a collapse for a person to make: the merged prompt, the tools and the lines to delete.

    `stays` has the children that are still needed elsewhere, whose definitions are not to be deleted.
    """
    agents = reading.found.agents
    checklists = (f"{heading(child)}\n{_instructions(reading, child, with_tasks=True)}" for child in children)
    tools = [tool for child in children for tool in agents[child].tools if tool not in agents[parent].tools]
    places = {place for child in children for place in _places(reading, parent, child, child in stays)}
    return Merge(
        parent,
        _span(reading, agents[parent].at),
        "\n\n".join([_instructions(reading, parent, with_tasks=False), *checklists]),
        list(dict.fromkeys(tools)),
        list(dict.fromkeys(_span(reading, place) for place in _outermost(places))),
    )


def _instructions(reading: Reading, agent: str, with_tasks: bool) -> str:
    """Return an agent's instructions as text, with placeholders for the parts only known at run time.

    `with_tasks` adds the text of the tasks that the source assigns to the agent, as in CrewAI.
    """
    site = max(reading.sites(agent), key=lambda site: len(site.instructions))
    tasks = (value for other in reading.sites(agent) for task in other.tasks for value in task.texts)
    words = prose_with_gaps(*site.prompts, *(tasks if with_tasks else ()))
    if site.prompts and not words.replace(HOLE, "").strip():
        return f"<the instructions of {agent}, which are made at run time: see {_span(reading, site.at)}>"
    return textwrap.dedent(words.replace(HOLE, _GAP)).strip("\n").rstrip() or f"<{agent} has no instructions>"


def _places(reading: Reading, parent: str, child: str, stays: bool) -> Iterator[Place]:
    """Yield the code that connects the child to the parent and, unless the child `stays`, its definition."""
    wiring = list(_delegations(reading, parent, child))
    if not wiring:
        wiring = [
            *_graph_wiring(reading, child, parent if stays else None),
            *_mentions(reading, child, parent if stays else None),
        ]
    links = (
        at._replace(end_line=0)
        for link, at in reading.found.links.items()
        if link[:2] == (parent, child) and at.file
    )
    yield from wiring or links
    for site in reading.sites(child) if not stays else ():
        yield from _definition(reading, site, child)
        yield from (_widened(reading, task.at) for task in site.tasks)


def _delegations(reading: Reading, parent: str, child: str) -> Iterator[Place]:
    """Yield the source locations of the list items that give the parent a tool which calls the child.

    The location of such a tool's function is yielded too, unless another boundary uses that function.
    """
    names, delegations = reading.found.names, reading.wiring.delegations
    for delegation in delegations:
        if (names[delegation.parent], names[delegation.child]) == (parent, child):
            uses = [
                use
                for use in reading.trace.evaluations_of(delegation.tool)
                if use.outer and isinstance(use.outer.node, DISPLAYS)
            ]
            yield from map(_place, _within(reading, uses, parent) or uses)
            sharing = {
                (names[other.parent], names[other.child])
                for other in delegations
                if other.body and delegation.body and other.body.node is delegation.body.node
            }
            if delegation.body and len(sharing) == 1:
                yield _widened(reading, delegation.body.at)


def _mentions(reading: Reading, child: str, parent: str | None) -> Iterator[Place]:
    """Yield the source locations of the expressions that refer to the child's agent object.

    If `parent` is given, only those in a statement that constructs the parent or refers to it are yielded.
    """
    for site in reading.sites(child):
        evaluations = reading.trace.evaluations_of(site.instance) if site.instance else []
        uses = [use for use in evaluations if isinstance(use.node, READS)]
        yield from map(_place, _within(reading, uses, parent) if parent else uses)


def _within(reading: Reading, uses: list[Evaluation], parent: str) -> list[Evaluation]:
    """Return the `uses` that are in a statement which constructs the parent or refers to it."""
    instances = filter(None, (site.instance for site in reading.sites(parent)))
    named = (use for instance in instances for use in reading.trace.evaluations_of(instance))
    statements = {
        _statement(reading, use)
        for use in named
        if not isinstance(getattr(use.outer, "node", None), DISPLAYS)
    }
    return [use for use in uses if _statement(reading, use) in statements]


def _statement(reading: Reading, use: Evaluation) -> ast.AST:
    try:
        return reading.file(use.file).statement(use.node)
    except RefusedError:
        return use.node


def _graph_wiring(reading: Reading, child: str, parent: str | None) -> Iterator[Place]:
    """Yield the places of graph calls, such as `add_edge`, that name the child and, if given, `parent`."""
    for node, evaluations in reading.trace.by_node.items():
        for call in evaluations if isinstance(node, ast.Call) and last_word(node) in _GRAPH_WIRING else ():
            parts = (step for part in call.inner for step in (part, *part.inner))
            named = {text(part.value) or getattr(part.node, "id", "") for part in parts}
            if child in named and (not parent or parent in named):
                yield _place(call)


def _definition(reading: Reading, site: AgentSite, name: str) -> Iterator[Place]:
    """Yield the location of the code to delete in order to remove the agent `name`, constructed at `site`.

    That is its constructor call or, if a factory builds other agents too, this agent's call of the factory.
    """
    if all(other.at != site.at or agent == name for other, agent in reading.found.names.items()):
        yield _widened(reading, site.at)
        return
    for use in reading.trace.evaluations_of(site.instance) if site.instance else ():
        results = {reading.agent_of.get(other.value) for other in reading.trace.by_node[use.node]}
        if isinstance(use.node, ast.Call) and results == {name}:
            yield _widened(reading, _place(use))
            return


def _place(evaluation: Evaluation) -> Place:
    node = evaluation.node
    return Place(evaluation.file, node.lineno, node.col_offset, node.end_lineno or 0)


def _widened(reading: Reading, at: Place) -> Place:
    """Widen the place of a call or function to the statement or function that should be deleted with it.

    That is the statement whose whole value it is, or the function that returns it.
    """
    try:
        file = reading.file(at.file)
    except RefusedError:
        return at
    for node in file.parents:
        if isinstance(node, (ast.Call, *FUNCTIONS)) and (node.lineno, node.col_offset) == (
            at.line,
            at.column,
        ):
            whole: Any = (
                file.statement(node) if getattr(file.statement(node), "value", None) is node else node
            )
            if isinstance(whole, ast.Return) and isinstance(file.parents[whole], FUNCTIONS):
                whole = file.parents[whole]
            return Place(at.file, first_line(whole), 0, whole.end_lineno or 0)
    return at


def _outermost(places: set[Place]) -> list[Place]:
    """Return the places in order, without those that lie inside another."""
    kept: list[Place] = []
    for place in sorted(places, key=lambda place: (place.file, place.line, -place.end_line)):
        if not kept or kept[-1].file != place.file or kept[-1].end_line < max(place.line, place.end_line):
            kept.append(place)
    return kept


def _span(reading: Reading, at: Place) -> str:
    """Format a place as `FILE:LINE` or `FILE:FIRST-LAST`."""
    lines = f"{at.line}-{at.end_line}" if at.end_line > at.line else at.line
    return f"{reading.project.name(at.file)}:{lines}"
