"""Work out which agents end up in one context when some boundaries are collapsed."""

from collections.abc import Collection, Mapping
from functools import lru_cache

from auditor.replay.script import Edges


@lru_cache(maxsize=512)
def absorbed(edges: Edges) -> dict[str, frozenset[str]]:
    """Map each parent in `edges` to all the agents whose work it takes over if those edges are collapsed."""
    children: dict[str, list[str]] = {}
    for parent, child in sorted(edges):
        children.setdefault(parent, []).append(child)
    return {host: frozenset(below(host, children) - {host}) for host in children}


def below(root: str, children: Mapping[str, Collection[str]]) -> set[str]:
    """Return every agent reachable from `root`, given each agent's `children`.

    The search is written out because importing a graph library would cost each process 0.1 s.
    """
    reached, stack = set[str](), [root]
    while stack:
        for child in children.get(stack.pop(), ()):
            if child not in reached:
                reached.add(child)
                stack.append(child)
    return reached
