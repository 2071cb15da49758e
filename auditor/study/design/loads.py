"""The numbers that a design's runs are made from: those that are given, and defaults for the rest."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Literal

from auditor.system.model import BoundaryKind, Range, System, Workload

Basis = Literal["given", "default", "source", "traces"]
Key = tuple[str, str]  # an agent, and one of KEYS

KEYS = (
    *("per_run", "turns", "instructions_tokens", "common_tokens", "warm_tokens", "brief_tokens"),
    *("reads_tokens", "shared_tokens", "writes_tokens", "reports_tokens"),
)
# Wide on purpose. The other keys follow from the rest of the design where they are left out.
DEFAULTS: dict[str, Range] = {
    "instructions_tokens": (200, 2000),
    "brief_tokens": (50, 550),
    "reads_tokens": (0, 10_000),
    "reports_tokens": (100, 900),
}


@dataclass(frozen=True)
class Load:
    """Of one agent. None follows from the rest of the design."""

    per_run: float | None = None
    turns: float | None = None
    instructions_tokens: float = 0
    common_tokens: float = 0
    warm_tokens: float = 0
    brief_tokens: float | None = None
    reads_tokens: float = 0
    shared_tokens: float = 0
    writes_tokens: float | None = None
    reports_tokens: float = 0


@dataclass(frozen=True)
class Sketch:
    """A design, ready to have runs made of it."""

    agents: tuple[str, ...]
    edges: Mapping[tuple[str, str], BoundaryKind]
    ranges: Mapping[Key, Range]
    bases: Mapping[Key, Basis]
    models: Mapping[str, str | None]
    caches: Mapping[str, bool | None]
    late: frozenset[str] = frozenset()  # asked in one more turn, once the parent's other work is done

    def loads(self, changed: Mapping[Key, float]) -> dict[str, Load]:
        """Each at the middle of its range, unless it is changed."""
        values = {key: (low + high) / 2 for key, (low, high) in self.ranges.items()} | dict(changed)
        return {
            agent: Load(**{key: values[agent, key] for key in KEYS if (agent, key) in values})
            for agent in self.agents
        }

    @property
    def open_keys(self) -> list[Key]:
        return [key for key, (low, high) in self.ranges.items() if low < high]

    def groups(self) -> Iterator[list[str]]:
        """The agents with parents first. Those in one cycle come together, the one that is entered first."""
        import networkx as nx

        graph: nx.DiGraph[str] = nx.DiGraph()
        graph.add_nodes_from(self.agents)
        graph.add_edges_from(self.edges)
        place = {agent: index for index, agent in enumerate(self.agents)}
        whole = nx.condensation(graph)
        inside = {node: sorted(whole.nodes[node]["members"], key=place.__getitem__) for node in whole}
        for node in nx.lexicographical_topological_sort(whole, lambda each: place[inside[each][0]]):
            group = inside[node]
            entered = [each for each in group if not set(graph.predecessors(each)) <= set(group)]
            first = entered[0] if entered else max(group, key=lambda each: len(graph[each]))
            part = nx.DiGraph([(a, b) for a in group for b in graph[a] if b in group])
            yield list(nx.bfs_tree(part, first)) if group[1:] else group

    def with_inherited_models(self) -> "Sketch":
        models = dict(self.models)
        for name in (name for group in self.groups() for name in group):
            above = (models[parent] for parent, child in self.edges if child == name)
            models[name] = models[name] or next(filter(None, above), None)
        return replace(self, models=models)

    def without(self, agents: frozenset[str]) -> "Sketch":
        return replace(
            self,
            agents=tuple(each for each in self.agents if each not in agents),
            edges={edge: kind for edge, kind in self.edges.items() if agents.isdisjoint(edge)},
        )


def sketch_of(system: System, measured: frozenset[str] = frozenset()) -> Sketch:
    """`measured` are the agents whose workload comes from traces."""
    declared = system.boundaries()
    edges = {
        edge: kind for edge, kind in declared.items() if edge[0] != edge[1] and {*edge} <= {*system.agents}
    }
    passed_to = {child for (_, child), kind in edges.items() if kind != "call"}
    ranges: dict[Key, Range] = {}
    bases: dict[Key, Basis] = {}
    for name, agent in system.agents.items():
        workload, code = agent.workload or Workload(), agent.origin.code if agent.origin else None
        is_sized = bool(workload.instructions_tokens or workload.reports_tokens or workload.shared_tokens)
        for key in KEYS:
            if given := getattr(workload, key):
                ranges[name, key], bases[name, key] = given, "traces" if name in measured else "given"
            elif key == "instructions_tokens" and code and code.instructions_tokens:
                ranges[name, key], bases[name, key] = (code.instructions_tokens,) * 2, "source"
            elif key == "reads_tokens" and (is_sized or agent.tools == []):
                ranges[name, key], bases[name, key] = workload.shared_tokens or (0, 0), "given"
            elif key in DEFAULTS and not (key == "brief_tokens" and name in passed_to):
                ranges[name, key], bases[name, key] = DEFAULTS[key], "default"
    named = {
        name: (each.workload and each.workload.model) or each.model for name, each in system.agents.items()
    }
    models = {name: None if model == "inherit" else model for name, model in named.items()}
    caches = {name: each.workload.caches if each.workload else None for name, each in system.agents.items()}
    return Sketch(tuple(system.agents), edges, ranges, bases, models, caches).with_inherited_models()
