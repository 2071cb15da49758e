"""Work out the agents, their costs and their boundaries once a list of changes is made."""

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

    `ledgers` has the totals of each agent that still has a thread. A child that another parent still calls,
    or that could not be inlined somewhere, stays in the graph.
    """
    collapsed = collapsed_by(changes)
    removed = {agent for change in changes if isinstance(change, Remove) for agent in change.agents}
    taken_in = graph.merges(collapsed)
    staying = [edge for edge in graph.edges if edge not in collapsed and removed.isdisjoint(edge)]
    remaining = {parent for parent, _ in graph.edges} - {child for _, child in collapsed} - removed
    remaining |= {child for _, child in staying} | ledgers.keys()
    edges = {
        (host, child)
        for parent, child in staying
        for host in [parent, *(host for host, guests in taken_in.items() if parent in guests)]
        if host in remaining
    }
    edges |= {(agent, new_subagent(agent)) for agent in remaining if new_subagent(agent) in remaining}

    node_of = {agent: agent for agent in remaining} | _merged_into(changes, remaining)
    members = {
        node: [agent for agent in sorted(remaining) if node_of[agent] == node]
        for node in sorted(node_of.values())
    }
    absorbed = {
        node: sorted({*agents}.union(*(taken_in.get(agent, ()) for agent in agents)) - {node})
        for node, agents in members.items()
    }
    return GraphAfter(
        cost_usd={
            node: rounded(Ledger.of(ledgers[agent] for agent in agents if agent in ledgers).known_cost_usd)
            for node, agents in members.items()
        },
        absorbed={node: guests for node, guests in absorbed.items() if guests},
        edges=sorted({Edge(node_of[parent], node_of[child]) for parent, child in edges}),
    )


def _merged_into(changes: Changes, remaining: set[str]) -> dict[str, str]:
    """Map each agent that a `MergeSiblings` change merges to the name of the merged agent.

    That is the name of the first agent in its group. Only the agents in `remaining` count.
    """
    node_of: dict[str, str] = {}
    for change in changes:
        if isinstance(change, MergeSiblings) and (
            group := [name for name in change.agents if name in remaining]
        ):
            nodes = {node_of.get(name, name) for name in group}
            joined = [*group, *(name for name, node in node_of.items() if node in nodes)]
            node_of |= dict.fromkeys(joined, node_of.get(group[0], group[0]))
    return node_of
