"""The boundaries of a system, and the names that users give them."""

from collections.abc import Iterable, Mapping
from functools import cached_property

from auditor.changes.errors import ChangeError, suggestion
from auditor.model import Kind
from auditor.replay.merging import absorbed
from auditor.replay.script import Edge, Edges
from reports.audit.change import boundary_name


class Graph:
    def __init__(self, kinds: Mapping[Edge, set[Kind]], roots: Iterable[str] = ()) -> None:
        self.edges = sorted(kinds)
        self.roots = frozenset(roots)  # the agents that start runs
        self.onward = {
            edge for edge, edge_kinds in kinds.items() if edge_kinds & {"handoff", "stage"}
        }  # handoffs and stages, whose children never return
        self.coded = {
            edge for edge, edge_kinds in kinds.items() if edge_kinds == {"stage"}
        }  # stages, which code and not a model chooses
        self.into: dict[str, list[Edge]] = {}
        self.out_of: dict[str, list[Edge]] = {}
        for edge in self.edges:
            self.out_of.setdefault(edge[0], []).append(edge)
            self.into.setdefault(edge[1], []).append(edge)

    def unit(self, edge: Edge) -> Edges:
        """Return the boundaries that must collapse together: `edge`, and its reverse in a two-agent cycle.

        The reverse counts only if control passes on without returning in both directions, as in a handoff or
        a sequence that code runs.
        """
        both = frozenset({edge, (edge[1], edge[0])})
        return both if both <= self.onward else frozenset({edge})

    def closed(self, edges: Iterable[Edge]) -> Edges:
        """Return the boundaries, plus the reverse of each one that must be collapsed with it.

        That is the case where two agents each pass control on to the other without returning, as in a
        handoff.
        """
        return frozenset().union(*map(self.unit, edges))

    @cached_property
    def by_name(self) -> dict[str, list[Edge]]:
        """Map each name that a user may give to its boundaries.

        `PARENT:CHILD` names one boundary, and an agent's name stands for all that have the agent as their
        child.
        """
        return {boundary_name(*edge): [edge] for edge in self.edges} | self.into

    def named(self, names: Iterable[str]) -> Edges:
        """Return the boundaries with these names. Raises `ChangeError` for an unknown name."""
        edges: set[Edge] = set()
        for name in names:
            if name not in self.by_name:
                raise ChangeError(
                    f"no boundary leads to {name!r}. {suggestion(name, self.by_name, self.into)}"
                )
            edges.update(self.by_name[name])
        return frozenset(edges)

    def names_of(self, edges: Edges) -> list[str]:
        """Return the shortest list of names that `named` turns back into these boundaries."""
        names = (
            child if edges.issuperset(self.into[child]) else boundary_name(parent, child)
            for parent, child in edges
        )
        return sorted(set(names))

    def gone(self, collapsed: Edges) -> set[str]:
        """Return the agents that no longer run by themselves once these boundaries are collapsed."""
        guests = {guest for guests in self.merges(collapsed).values() for guest in guests}
        return {guest for guest in guests if collapsed.issuperset(self.into[guest])} - self.roots

    def merges(self, collapsed: Edges) -> dict[str, frozenset[str]]:
        """Map each agent that takes over others' work, once `collapsed` are collapsed, to those other agents.

        Where agents are collapsed into each other in a cycle, the one at which runs enter the cycle remains.
        """
        groups = absorbed(collapsed)
        hosts = {
            host
            for host in groups
            if host in self.roots or host not in self.into or not collapsed.issuperset(self.into[host])
        }
        staying: dict[str, frozenset[str]] = {}
        for host in sorted(hosts or groups, key=lambda agent: (agent not in self.roots, agent)):
            if not any(host in groups[other] for other in groups[host] & staying.keys()):
                staying[host] = groups[host]
        return dict(sorted(staying.items()))
