"""What a person needs for a collapse that is not patched: the merged prompt, the tools and the lines."""

import ast
import textwrap
from collections.abc import Iterator, Sequence

from auditor.fixing.collapse.prompt import heading
from auditor.fixing.collapse.reading import Reading
from auditor.fixing.collapse.syntax import COMPREHENSIONS, DISPLAYS, FUNCTIONS, first_line
from auditor.fixing.edit.lines import ByHandError
from auditor.fixing.result import Merge
from auditor.system.source.agents import AgentSite
from auditor.system.source.python.values import HOLE, Place, Value
from auditor.system.source.settings import is_fragment, prose_with_gaps

_GAP = "<filled in at run time>"


def merge_by_hand(reading: Reading, parent: str, children: Sequence[str], stays: set[str]) -> Merge:
    """`stays` has the children that are still needed elsewhere, of which only the wiring is to be deleted."""
    agents = reading.found.agents
    checklists = (f"{heading(child)}\n{_instructions(reading, child)}" for child in children)
    tools = [tool for child in children for tool in agents[child].tools if tool not in agents[parent].tools]
    places = (place for child in children for place in _places(reading, parent, child, child in stays))
    return Merge(
        parent,
        _span(reading, agents[parent].at),
        "\n\n".join([_instructions(reading, parent), *checklists]),
        list(dict.fromkeys(tools)),
        list(dict.fromkeys(_span(reading, place) for place in _outermost(set(places)))),
    )


def _instructions(reading: Reading, agent: str) -> str:
    site = max(reading.sites(agent), key=lambda site: len(site.instructions))
    if site.prompts and not site.instructions.strip() and is_fragment(*site.prompts):
        return f"<the instructions of {agent}, which are made at run time: see {_span(reading, site.at)}>"
    words = prose_with_gaps(*site.prompts).replace(HOLE, _GAP)
    return textwrap.dedent(words).strip("\n").rstrip() or f"<{agent} has no instructions>"


def _places(reading: Reading, parent: str, child: str, stays: bool) -> Iterator[Place]:
    """Yield what wires the child to the parent, and unless it stays, what defines the child alone."""
    names, sites = reading.found.names, reading.sites(child)
    ways = [
        way for way in reading.wiring.delegations if (names[way.parent], names[way.child]) == (parent, child)
    ]
    for way in ways:
        yield from _list_items(reading, way.tool, reading.sites(parent))
        if (
            way.body
            and not stays
            and all(
                other.body is None or other.body.node is not way.body.node or names[other.child] == child
                for other in reading.wiring.delegations
            )
        ):
            yield _statement(reading, way.body.at)
    for site in sites:
        if site.instance and not ways:
            yield from _list_items(reading, site.instance, reading.sites(parent) if stays else None)
        if not stays:
            yield from _definition(reading, site, child)


def _list_items(reading: Reading, value: Value, owners: list[AgentSite] | None) -> Iterator[Place]:
    """Yield where the value is an item of a list. With `owners`, prefer the lists in their constructors."""
    uses = [
        use
        for use in reading.trace.evaluations_of(value)
        if use.outer
        and isinstance(use.outer.node, DISPLAYS)
        and not any(isinstance(step.node, COMPREHENSIONS) for step in use.outwards())
    ]
    made = {reading.creation(site.instance) for site in owners or ()}
    for use in [use for use in uses if not made.isdisjoint(use.outwards())] or uses:
        yield Place(use.file, use.node.lineno, 0, use.node.end_lineno or 0)


def _definition(reading: Reading, site: AgentSite, name: str) -> Iterator[Place]:
    """Yield the statement that makes the agent, or its call of a factory that other agents share."""
    others = {other.at for other, agent in reading.found.names.items() if agent != name}
    if site.at not in others:
        yield _statement(reading, site.at)
        return
    for use in reading.trace.evaluations_of(site.instance) if site.instance else ():
        results = {reading.agent_of.get(other.value) for other in reading.trace.by_node[use.node]}
        if isinstance(use.node, ast.Call) and results == {name}:
            yield _statement(
                reading, Place(use.file, use.node.lineno, use.node.col_offset, use.node.end_lineno or 0)
            )
            return


def _statement(reading: Reading, at: Place) -> Place:
    """Widen a place to its function, or to the assignment of which it is the whole value."""
    try:
        file = reading.file(at.file)
    except ByHandError:
        return at
    for node in file.parents:
        if isinstance(node, (ast.Call, *FUNCTIONS)) and (node.lineno, node.col_offset) == (
            at.line,
            at.column,
        ):
            is_value = getattr(file.statement(node), "value", None) is node
            whole = file.statement(node) if is_value else node
            holder = file.parents[whole]
            if isinstance(whole, ast.Return) and isinstance(holder, FUNCTIONS):
                whole = holder
            return Place(at.file, first_line(whole), 0, whole.end_lineno or 0)
    return at


def _outermost(places: set[Place]) -> list[Place]:
    def holds(outer: Place, inner: Place) -> bool:
        return (
            outer != inner
            and outer.file == inner.file
            and outer.line <= inner.line <= inner.end_line <= outer.end_line
        )

    return sorted(place for place in places if not any(holds(other, place) for other in places))


def _span(reading: Reading, at: Place) -> str:
    lines = f"{at.line}-{at.end_line}" if at.end_line > at.line else at.line
    return f"{reading.project.name(at.file)}:{lines}"
