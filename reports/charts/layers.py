"""The layout of the agent graph: one agent to a row, indented by its depth.

With one agent to a row nothing can overlap, even on a phone or with forty agents. A breadth-first tree gives
the order. The links outside that tree (cycles, self-loops, shared children) are drawn in lanes, which are
vertical lines beside the boxes.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import networkx as nx


class Link(NamedTuple):
    parent: str
    child: str
    verdict: str | None
    follows: bool  # a stage or a handoff: the child comes after the parent, and does not return to it
    is_provisional: bool = False


class Row(NamedTuple):
    agent: str
    depth: int
    link: Link | None  # the link from the agent's parent in the tree; None for a root
    in_line: bool = False  # drawn unindented under its parent, as the next step of a pipeline


class Lane(NamedTuple):
    """A vertical line beside the chart's boxes, shared by the arrows into one agent that its tree omits.

    The chart's tree shows only one parent for each agent, so the arrows from other parents go here.
    """

    track: int  # the lane's position, from 0 next to the boxes outwards
    links: list[Link]


def rows(agents: Sequence[str], links: Sequence[Link], starts: Mapping[str, int]) -> list[Row]:
    """Return a chart row for each agent, with each agent under its parent in a breadth-first tree.

    `links` are the parent-to-child edges, and siblings keep the order of `agents`. `starts` maps each agent
    to the number of runs that began with it, and decides between possible roots.
    """
    rank = {agent: index for index, agent in enumerate(agents)}
    graph: nx.DiGraph[str] = nx.DiGraph()
    graph.add_nodes_from(agents)
    for link in sorted(links, key=lambda link: rank[link.child]):
        if link.parent != link.child:
            graph.add_edge(link.parent, link.child, link=link)
    placed: list[Row] = []
    while graph:
        # Where everything is in a cycle, the traces say where runs start.
        root = min(graph, key=lambda a: (graph.in_degree(a) > 0, -starts.get(a, 0), rank[a]))
        children = dict(nx.bfs_successors(graph, root))
        tree = list(_walk(root, {p: [graph[p][c]["link"] for c in found] for p, found in children.items()}))
        graph.remove_nodes_from(row.agent for row in tree)
        placed += tree
    return placed


def lanes(placed: Sequence[Row], links: Sequence[Link]) -> list[Lane]:
    """Group the parent-to-child edges that the tree `placed` omits into vertical lines beside the chart.

    Edges into the same agent share a line, or `Lane`. Short lines lie nearest to the agents' boxes, and lines
    that do not overlap may lie at the same distance.
    """
    row_index = {row.agent: index for index, row in enumerate(placed)}
    in_tree = {row.link for row in placed}
    into: dict[str, list[Link]] = {}
    for link in links:
        if link not in in_tree:
            into.setdefault(link.child, []).append(link)
    spans = {}
    for child, group in into.items():
        ends = [row_index[child], *(row_index[link.parent] for link in group)]
        spans[child] = set(range(min(ends), max(ends) + 1))
    taken: list[set[int]] = [set() for _ in into]
    found = []
    for child in sorted(into, key=lambda child: len(spans[child])):
        index = next(index for index, used in enumerate(taken) if not used & spans[child])
        taken[index] |= spans[child]
        found.append(Lane(index, into[child]))
    return found


def _walk(root: str, children: Mapping[str, list[Link]]) -> Iterator[Row]:
    stack = [Row(root, 0, None)]
    while stack:
        row = stack.pop()
        yield row
        links = children.get(row.agent, [])
        steps = [link for link in links if link.follows]
        # A lone next step goes last and is not indented, so a long pipeline stays narrow.
        step = steps[0] if len(steps) == 1 else None
        if step:
            stack.append(Row(step.child, row.depth, step, in_line=True))
        stack += [Row(link.child, row.depth + 1, link) for link in reversed(links) if link is not step]
