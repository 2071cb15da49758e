"""The agents, their costs and their boundaries once a list of changes is made."""

from collections.abc import Mapping

from auditor.changes import Changes
from auditor.changes.collapse import collapsed_by
from auditor.changes.graph import Graph
from auditor.changes.merge_siblings import MergeSiblings
from auditor.changes.remove import Remove
from auditor.replay.bill import Ledger
from auditor.savings.price import new_subagent
from reports.audit.document import Edge, GraphAfter
from reports.numbers import rounded


def graph_after(graph: Graph, changes: Changes, ledgers: Mapping[str, Ledger]) -> GraphAfter:
    """Return the agents, their costs and their boundaries once the changes are made.

    A child that another parent still calls, or that could not be inlined somewhere, stays in the graph.
    """
    collapsed = collapsed_by(changes)
    removed = {agent for change in changes if isinstance(change, Remove) for agent in change.agents}
    taken_in = graph.merges(collapsed)
    staying = [edge for edge in graph.edges if edge not in collapsed and removed.isdisjoint(edge)]
    left = {parent for parent, _ in graph.edges} - {child for _, child in collapsed} - removed
    left |= {child for _, child in staying} | ledgers.keys()
    edges = {
        (host, child)
        for parent, child in staying
        for host in [parent, *(host for host, guests in taken_in.items() if parent in guests)]
        if host in left
    }
    edges |= {(agent, new_subagent(agent)) for agent in left if new_subagent(agent) in left}

    box_of = {agent: agent for agent in left} | _merged_into(changes, left)
    members = {
        box: [agent for agent in sorted(left) if box_of[agent] == box] for box in sorted(box_of.values())
    }
    absorbed = {
        box: sorted({*agents}.union(*(taken_in.get(agent, ()) for agent in agents)) - {box})
        for box, agents in members.items()
    }
    return GraphAfter(
        cost_usd={
            box: rounded(Ledger.of(ledgers[agent] for agent in agents if agent in ledgers).known_cost_usd)
            for box, agents in members.items()
        },
        absorbed={box: guests for box, guests in absorbed.items() if guests},
        edges=sorted({Edge(box_of[parent], box_of[child]) for parent, child in edges}),
    )


def _merged_into(changes: Changes, left: set[str]) -> dict[str, str]:
    """Map each merged sibling to the first of its group, whose name the merged subagent keeps."""
    box_of: dict[str, str] = {}
    for change in changes:
        if isinstance(change, MergeSiblings) and (group := [name for name in change.agents if name in left]):
            boxes = {box_of.get(name, name) for name in group}
            joined = [*group, *(name for name, box in box_of.items() if box in boxes)]
            box_of |= dict.fromkeys(joined, box_of.get(group[0], group[0]))
    return box_of
