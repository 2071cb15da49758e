"""Split the log of a resumed child, which holds several tasks, into one thread for each task."""

from bisect import bisect_right
from collections.abc import Iterable
from itertools import accumulate

from auditor.model import Crossing, Thread
from auditor.readers.transcripts import Node


def share_resumed(nodes: Iterable[Node]) -> list[Node]:
    """Split each resumed child into one thread for each crossing into it.

    A crossing gets the requests that were made after it was asked for. Return the given nodes (threads with
    their outgoing crossings), which are changed in place, followed by the new ones.
    """
    nodes = list(nodes)
    uses: dict[Node, list[Crossing]] = {}
    for node in nodes:
        for crossing, child in node.links:
            if child is not None:
                uses.setdefault(child, []).append(crossing)
    node_of_crossing: dict[int, Node] = {}
    for child, crossings in uses.items():
        if len(crossings) > 1:
            crossings.sort(key=lambda crossing: crossing.start_s or 0.0)
            task_nodes = _split(child, crossings)
            nodes += task_nodes[1:]
            node_of_crossing |= zip(map(id, crossings), task_nodes, strict=True)
    for node in nodes:
        links = ((crossing, node_of_crossing.get(id(crossing), child)) for crossing, child in node.links)
        node.links = [
            (crossing, child if child and child.thread.calls else None) for crossing, child in links
        ]
    return nodes


def _split(child: Node, crossings: list[Crossing]) -> list[Node]:
    """Split the child's calls at the start times of `crossings`, and return one thread for each crossing.

    `crossings` lead into the child, in order of time. The first result is `child` itself, cut short. Each
    crossing that leaves the child moves to the thread whose call asked for it.
    """
    whole, links = child.thread, child.links
    ends_s = list(accumulate((call.end_s or 0.0 for call in whole.calls), max))
    firsts = [0] * len(crossings)
    first = len(ends_s)
    for at in reversed(range(1, len(crossings))):  # a later crossing with no time gets no calls
        start_s = crossings[at].start_s
        first = firsts[at] = bisect_right(ends_s, start_s) if start_s else first
    task_nodes = [child]
    for crossing, first, end in zip(crossings[1:], firsts[1:], [*firsts[2:], len(ends_s)], strict=True):
        thread = Thread(whole.agent, whole.calls[first:end], harness_prompt=True)
        thread.window_tokens, crossing.kind = whole.window_tokens, "call"
        task_nodes.append(Node(thread))
    ending, whole.ending, whole.calls, child.links = whole.ending, None, whole.calls[: firsts[1]], []
    task_nodes[-1].thread.ending = ending
    for link in links:
        crossing = link[0]
        at = next((i for i in reversed(range(len(task_nodes))) if firsts[i] <= (crossing.asked_at or 0)), 0)
        if crossing.asked_at is not None:
            crossing.asked_at -= firsts[at]
        if crossing.returned_at is not None:
            seen_at = crossing.returned_at - firsts[at]
            crossing.returned_at = seen_at if 0 <= seen_at < len(task_nodes[at].thread.calls) else None
        task_nodes[at].links.append(link)
    return task_nodes
