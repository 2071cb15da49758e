"""The boundaries of a system, and the names that users give them."""

from collections.abc import Iterable, Mapping

from auditor.errors import InputError
from auditor.model import Kind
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

    def named(self, names: Iterable[str], flag: str = "--collapse") -> Edges:
        """`PARENT:CHILD` is one boundary, and an agent's name all those into it. Commas separate names."""
        by_name = {f"{parent}:{child}": [(parent, child)] for parent, child in self.edges} | self.into
        chosen: set[Edge] = set()
        for name in (name for listed in names for name in split_names(listed, by_name)):
            if name not in by_name:
                raise InputError(
                    f"{flag}: no boundary leads to {name!r}. {suggestion(name, by_name, self.into)}"
                )
            chosen.update(by_name[name])
        return frozenset(chosen)


def split_names(listed: str, known: Iterable[str]) -> list[str]:
    """At commas, unless the whole is a name."""
    return [listed] if listed in known else list(filter(None, map(str.strip, listed.split(","))))


def suggestion(name: str, known: Iterable[str], offered: Iterable[str]) -> str:
    names = sorted(offered)
    choose = f"Choose from {', '.join(names[:_MOST_NAMES])}{' and others' * (len(names) > _MOST_NAMES)}."
    return did_you_mean(name, known, choose if names else "The traces show none.")
