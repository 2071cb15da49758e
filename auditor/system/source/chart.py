"""Derive stage boundaries from the order in which code runs its steps."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator
from itertools import pairwise

from auditor.system.source.agents import UNRESOLVED, AgentSite, Component, Kind
from auditor.system.source.python.values import Place

START, END = "__start__", "__end__"

Link = Callable[[Iterable[AgentSite], Iterable[AgentSite], Kind, Place], None]


class Chart:
    """A directed graph of the order in which code runs its steps, each a group of zero or more agents.

    `close` records a boundary of kind "stage" between agents that follow each other, even with plain code in
    between.
    """

    def __init__(self, link: Link) -> None:
        self._link = link
        self.steps: dict[Hashable, Component] = {}
        self._next: dict[Hashable, dict[Hashable, Place]] = defaultdict(dict)
        self._before: dict[Hashable, dict[Hashable, Place]] = defaultdict(dict)
        self.supervisor_steps: set[Hashable] = set()
        self.called_steps: set[Hashable] = set()
        self._kinds: dict[tuple[Hashable, Hashable], Kind | None] = {}  # `None` is a return, not a boundary

    def supervise(self, step: Hashable, workers: Iterable[Hashable], returning: Iterable[Hashable]) -> None:
        """Mark the edges from `step` to `workers` as a supervisor's calls, not as a pipeline's order.

        An edge back to `step` from a step in `returning` only returns a result, and gives no boundary.
        """
        self.supervisor_steps.add(step)
        for worker in workers:
            self.called_steps.add(worker)
            self._kinds[step, worker] = "call"
        self._kinds |= {(last, step): None for last in returning}

    def steps_after(self, step: Hashable) -> set[Hashable]:
        """Return the nearest steps after `step` that hold agents, and `END` if the graph can end first."""
        reached = {target for target, _ in self._reach(step, self._next)}
        return {target for target in reached if target == END or self._component(target).members}

    def steps_before(self, step: Hashable) -> set[Hashable]:
        """Return every step that can run at some time before `step`."""
        found, waiting = set[Hashable](), [step]
        while waiting:
            new = self._before[waiting.pop()].keys() - found
            found |= new
            waiting += new
        return found

    def connect(self, source: Hashable, target: Hashable, at: Place) -> None:
        self._next[source].setdefault(target, at)
        self._before[target].setdefault(source, at)

    def chain(self, components: list[Component], at: Place, loops: bool = False) -> Component:
        """Connect groups of agents in sequence, or in a cycle if `loops`, and return them as one group.

        This records the boundaries between neighbours, at the source location `at`.
        """
        self.steps |= dict(enumerate(components))
        for source, target in pairwise([START, *range(len(components)), END]):
            self.connect(source, target, at)
        if loops and components:
            self.connect(len(components) - 1, 0, at)
        return self.close()

    def agents_before(self, step: Hashable) -> list[AgentSite]:
        """Return the agents that can be the last to run before `step`."""
        return [
            agent for earlier, _ in self._reach(step, self._before) for agent in self._component(earlier).last
        ]

    def close(self) -> Component:
        """Record a boundary between each two agents that follow each other, and return all as one group.

        Call this once the graph is complete. A step with no outgoing edge counts as an end of the graph.
        """
        for step in self.steps:
            if not self._next[step]:
                self.connect(step, END, Place("", 0))
        for step, component in self.steps.items():
            for target, at in self._reach(step, self._next) if component.last else ():
                if target != step and (kind := self._kinds.get((step, target), "stage")):
                    self._link(component.last, self._component(target).first, kind, at)
        onward = [step for step, _ in self._reach(START, self._next)]
        return Component(
            Component.any_of(map(self._component, onward)).first,
            tuple(dict.fromkeys(self.agents_before(END))),
            Component.any_of(self.steps.values()).members,
            END in onward,
        )

    def _component(self, step: Hashable) -> Component:
        return self.steps.get(step, UNRESOLVED)

    def _reach(
        self, start: Hashable, edges: dict[Hashable, dict[Hashable, Place]]
    ) -> Iterator[tuple[Hashable, Place]]:
        """Yield each step that `edges` lead to from `start`, with the location of the last edge taken.

        `edges` maps a step to its neighbours, each with the edge's source location. The search continues only
        through steps that can finish without running an agent.
        """
        seen, waiting = set(), [start]
        while waiting:
            for step, at in edges[waiting.pop()].items():
                if step not in seen:
                    seen.add(step)
                    yield step, at
                    if self._component(step).passes:
                        waiting.append(step)
