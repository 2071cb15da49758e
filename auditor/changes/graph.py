"""The boundaries of a system, and the names that users give them."""

from collections.abc import Container, Iterable, Mapping

from auditor.errors import InputError
from auditor.model import Kind
from auditor.replay.merging import absorbed
from auditor.replay.script import Edge, Edges
from auditor.system.problems import did_you_mean

_MOST_NAMES = 20


class Graph:
    def __init__(self, kinds: Mapping[Edge, set[Kind]], roots: Iterable[str] = ()) -> None:
        self.edges = sorted(kinds)
        self.roots = frozenset(roots)  # the agents that start runs
        self.onward = {edge for edge, its in kinds.items() if its & {"handoff", "stage"}}  # they never return
        self.coded = {edge for edge, its in kinds.items() if its == {"stage"}}  # no model chooses them
        self.into: dict[str, list[Edge]] = {}
        self.out_of: dict[str, list[Edge]] = {}
        for edge in self.edges:
            self.out_of.setdefault(edge[0], []).append(edge)
            self.into.setdefault(edge[1], []).append(edge)

    def unit(self, edge: Edge) -> Edges:
        """Two agents that pass the work back and forth can only merge in both directions."""
        both = frozenset({edge, (edge[1], edge[0])})
        return both if both <= self.onward else frozenset({edge})

    def closed(self, edges: Iterable[Edge]) -> Edges:
        return frozenset().union(*map(self.unit, edges))

    def named(self, names: Iterable[str], flag: str | None = "--collapse") -> Edges:
        """`PARENT:CHILD` is one boundary, and an agent's name all those into it. Commas separate names."""
        by_name = {f"{parent}:{child}": [(parent, child)] for parent, child in self.edges} | self.into
        chosen: set[Edge] = set()
        for name in (name for listed in names for name in split_names(listed, by_name)):
            if name not in by_name:
                problem = f"no boundary leads to {name!r}. {suggestion(name, by_name, self.into)}"
                raise InputError(f"{flag}: {problem}" if flag else problem)
            chosen.update(by_name[name])
        return frozenset(chosen)

    def names_of(self, edges: Edges) -> list[str]:
        """The shortest names that `named` turns back into these boundaries."""
        names = (
            child if edges.issuperset(self.into[child]) else f"{parent}:{child}" for parent, child in edges
        )
        return sorted(set(names))

    def gone(self, collapsed: Edges) -> set[str]:
        """The agents that no longer run by themselves."""
        guests = {guest for its in self.merges(collapsed).values() for guest in its}
        return {guest for guest in guests if collapsed.issuperset(self.into[guest])} - self.roots

    def merges(self, collapsed: Edges) -> dict[str, frozenset[str]]:
        """By each agent that stays, those that it takes in. Of a cycle only one stays: where runs enter."""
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


def split_names(listed: str, context: Container[str]) -> list[str]:
    """At commas, except those inside a known name."""
    parts, names = listed.split(","), []
    while parts:
        longest = next(
            (n for n in range(min(len(parts), 5), 1, -1) if ",".join(parts[:n]).strip() in context), 1
        )
        names.append(",".join(parts[:longest]).strip())
        del parts[:longest]
    return list(filter(None, names))


def suggestion(name: str, context: Iterable[str], offered: Iterable[str]) -> str:
    names = sorted(offered)
    choose = f"Choose from {', '.join(names[:_MOST_NAMES])}{' and others' * (len(names) > _MOST_NAMES)}."
    return did_you_mean(name, context, choose if names else "The traces show none.")
