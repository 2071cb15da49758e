"""Which agents end up in one context once some boundaries are gone."""

from functools import lru_cache

from auditor.replay.script import Edges


@lru_cache(maxsize=4_096)
def absorbed(edges: Edges) -> dict[str, frozenset[str]]:
    """By each agent that is a parent, all the others whose work it takes over."""
    if len(edges) < 2:  # most calls, which need not wait for the library to load
        return {parent: frozenset({child} - {parent}) for parent, child in edges}
    import networkx as nx

    graph = nx.DiGraph(sorted(edges))
    return {host: frozenset(nx.descendants(graph, host)) for host in graph if graph.out_degree(host)}
