"""Steps in an order that code fixes. Between agents, it draws stage boundaries across plain code."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator
from itertools import pairwise

from auditor.system.source.found import UNRESOLVED, Found, Kind, Part
from auditor.system.source.python.values import Place

START, END = "__start__", "__end__"

Link = Callable[[Iterable[Found], Iterable[Found], Kind, Place], None]


class Chart:
    def __init__(self, link: Link) -> None:
        self._link = link
        self.steps: dict[Hashable, Part] = {}
        self._next: dict[Hashable, dict[Hashable, Place]] = defaultdict(dict)
        self._before: dict[Hashable, dict[Hashable, Place]] = defaultdict(dict)

    def connect(self, source: Hashable, target: Hashable, at: Place) -> None:
        self._next[source].setdefault(target, at)
        self._before[target].setdefault(source, at)

    def chain(self, parts: list[Part], at: Place, loops: bool = False) -> Part:
        self.steps |= dict(enumerate(parts))
        for source, target in pairwise([START, *range(len(parts)), END]):
            self.connect(source, target, at)
        if loops and parts:
            self.connect(len(parts) - 1, 0, at)
        return self.close()

    def agents_before(self, step: Hashable) -> list[Found]:
        return [agent for each, _ in self._reach(step, self._before) for agent in self._part(each).last]

    def close(self) -> Part:
        """A step that leads nowhere ends the whole."""
        for step in self.steps:
            if not self._next[step]:
                self.connect(step, END, Place("", 0))
        for step, part in self.steps.items():
            for target, at in self._reach(step, self._next) if part.last else ():
                if target != step:
                    self._link(part.last, self._part(target).first, "stage", at)
        onward = [step for step, _ in self._reach(START, self._next)]
        return Part(
            Part.any_of(map(self._part, onward)).first,
            tuple(dict.fromkeys(self.agents_before(END))),
            Part.any_of(self.steps.values()).members,
            END in onward,
        )

    def _part(self, step: Hashable) -> Part:
        return self.steps.get(step, UNRESOLVED)

    def _reach(
        self, start: Hashable, edges: dict[Hashable, dict[Hashable, Place]]
    ) -> Iterator[tuple[Hashable, Place]]:
        """The steps that are next to it, or have only plain code in between."""
        seen, waiting = set(), [start]
        while waiting:
            for step, at in edges[waiting.pop()].items():
                if step not in seen:
                    seen.add(step)
                    yield step, at
                    if self._part(step).passes:
                        waiting.append(step)
