"""Which agents end up in one context once some boundaries are gone."""

from collections.abc import Collection, Mapping
from functools import lru_cache

from auditor.replay.script import Edges


@lru_cache(maxsize=512)
def absorbed(edges: Edges) -> dict[str, frozenset[str]]:
    """By each agent that is a parent, all the others whose work it takes over."""
    children: dict[str, list[str]] = {}
    for parent, child in sorted(edges):
        children.setdefault(parent, []).append(child)
    return {host: frozenset(below(host, children) - {host}) for host in children}


def below(root: str, children: Mapping[str, Collection[str]]) -> set[str]:
    """Every agent that the root reaches. A graph library would add a tenth of a second to each process."""
    found, waiting = set[str](), [root]
    while waiting:
        for child in children.get(waiting.pop(), ()):
            if child not in found:
                found.add(child)
                waiting.append(child)
    return found
