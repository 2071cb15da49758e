"""The workloads and boundaries that a design's runs are generated from, with defaults for missing numbers."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

from auditor.system.model import Agent, BoundaryKind, Range, System, Workload

Basis = Literal["given", "default", "source", "traces"]
Key = tuple[str, str]  # an agent, and one of KEYS

KEYS = (
    *("per_run", "turns", "instructions_tokens", "common_tokens", "warm_tokens", "brief_tokens"),
    *("reads_tokens", "shared_tokens", "writes_tokens", "reports_tokens"),
)
# These ranges are wide on purpose. Any other key that is left out follows from the rest of the design.
DEFAULTS: dict[str, Range] = {
    "instructions_tokens": (200, 2000),
    "brief_tokens": (50, 550),
    "reads_tokens": (0, 10_000),
    "reports_tokens": (100, 900),
}


@dataclass(frozen=True)
class Load:
    """The numbers assumed for one agent, such as its turns and tokens, as single values and not ranges.

    A field that is `None` is derived from the other agents and fields when runs are generated.
    """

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
    """A design's agents, boundaries and assumed ranges, from which its runs are generated."""

    agents: tuple[str, ...]
    edges: Mapping[tuple[str, str], BoundaryKind]
    ranges: Mapping[Key, Range]
    bases: Mapping[Key, Basis]
    models: Mapping[str, str | None]
    caches: Mapping[str, bool | None]
    sharing: Mapping[str, Agent]  # each agent's description, for `supervisor`, `sees` and `reads_from`
    # The agents that are called in an extra turn, after the parent's other work.
    late: frozenset[str] = frozenset()

    def loads(self, changed: Mapping[Key, float]) -> dict[str, Load]:
        """Map each agent to its assumed numbers, taking the middle of each range.

        `changed` overrides that with a value for some (agent, field of `Load`) pairs.
        """
        values = {key: (low + high) / 2 for key, (low, high) in self.ranges.items()} | dict(changed)
        return {
            agent: Load(**{key: values[agent, key] for key in KEYS if (agent, key) in values})
            for agent in self.agents
        }

    @cached_property
    def parents(self) -> dict[str, dict[str, BoundaryKind]]:
        """A map from each agent to its parents, as `{child: {parent: kind of boundary}}`."""
        found: dict[str, dict[str, BoundaryKind]] = {agent: {} for agent in self.agents}
        for (parent, child), kind in self.edges.items():
            found[child][parent] = kind
        return found

    @cached_property
    def children(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {agent: [] for agent in self.agents}
        for parent, child in self.edges:
            found[parent].append(child)
        return found

    @cached_property
    def has_handoffs(self) -> bool:
        return "handoff" in self.edges.values()

    @cached_property
    def open_keys(self) -> list[Key]:
        """The (agent, field of `Load`) pairs whose assumed value is a range, and not one number."""
        return [key for key, (low, high) in self.ranges.items() if low < high]

    @cached_property
    def groups(self) -> list[list[str]]:
        """The agents in groups, parents first. A cycle is one group, with its entry point first.

        Every other agent is a group of its own.
        """
        import networkx as nx

        graph: nx.DiGraph[str] = nx.DiGraph()
        graph.add_nodes_from(self.agents)
        graph.add_edges_from(self.edges)
        position = {agent: index for index, agent in enumerate(self.agents)}
        condensed = nx.condensation(graph)
        inside = {
            node: sorted(condensed.nodes[node]["members"], key=position.__getitem__) for node in condensed
        }
        groups = []
        for node in nx.lexicographical_topological_sort(condensed, lambda node: position[inside[node][0]]):
            group, members = inside[node], set(inside[node])
            if group[1:]:
                entered = [agent for agent in group if not self.parents[agent].keys() <= members]
                first = entered[0] if entered else max(group, key=lambda agent: len(graph[agent]))
                cycle = nx.DiGraph([(a, b) for a in group for b in graph[a] if b in members])
                group = list(nx.bfs_tree(cycle, first))
            groups.append(group)
        return groups

    def with_inherited_models(self) -> "Sketch":
        models = dict(self.models)
        for name in (name for group in self.groups for name in group):
            above = (models[parent] for parent in self.parents[name])
            models[name] = models[name] or next(filter(None, above), None)
        return replace(self, models=models)

    def without(self, agents: frozenset[str]) -> "Sketch":
        return replace(
            self,
            agents=tuple(agent for agent in self.agents if agent not in agents),
            edges={edge: kind for edge, kind in self.edges.items() if agents.isdisjoint(edge)},
        )


def sketch_of(system: System, measured: frozenset[str] = frozenset()) -> Sketch:
    """Extract the agents, boundaries and workload ranges from a description, filling in defaults.

    `measured` names the agents whose workloads come from traces.
    """
    declared = system.boundaries()
    edges = {
        edge: kind
        for edge, kind in declared.items()
        if edge[0] != edge[1] and {*edge} <= system.agents.keys()
    }
    for (parent, child), kind in edges.items():
        # Traces of a graph show each call of a supervisor as a stage of its own, and a draft counts it so.
        if kind == "call" and system.agents[parent].supervisor and edges.get((child, parent)) == "stage":
            edges[parent, child] = "stage"
    without_brief = agents_without_a_brief(system)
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
            elif key in DEFAULTS and not (key == "brief_tokens" and name in without_brief):
                ranges[name, key], bases[name, key] = DEFAULTS[key], "default"
    named = {
        name: (agent.workload and agent.workload.model) or agent.model
        for name, agent in system.agents.items()
    }
    models = {name: None if model == "inherit" else model for name, model in named.items()}
    caches = {
        name: agent.workload.caches if agent.workload else None for name, agent in system.agents.items()
    }
    return Sketch(
        tuple(system.agents), edges, ranges, bases, models, caches, system.agents
    ).with_inherited_models()


def agents_without_a_brief(system: System) -> set[str]:
    """Return the agents whose input is other agents' answers or conversation, not a task written for them.

    No default `brief_tokens`, the size of such a task, is assumed for these.
    """
    return {
        child
        for (parent, child), kind in system.boundaries().items()
        if parent != child
        and {parent, child} <= system.agents.keys()
        and (kind != "call" or (system.agents[parent].supervisor and system.agents[child].reads_state))
    }
