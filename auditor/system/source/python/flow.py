"""The order in which a piece of code may make the calls that are watched."""

from dataclasses import dataclass, field

from auditor.system.source.python.values import Thing

START = 0
Steps = frozenset[int]


@dataclass
class Flow:
    steps: list[Thing | None] = field(default_factory=lambda: [None])  # None only joins other steps
    edges: set[tuple[int, int]] = field(default_factory=set)
    last: Steps = frozenset({START})  # the steps that may have come just before now
    under_way: Steps = frozenset()  # started, and not yet waited for

    @property
    def calls(self) -> list[Thing]:
        return [step for step in self.steps if step]

    def add(self, call: Thing | None) -> int:
        self.steps.append(call)
        self.lead_to(len(self.steps) - 1)
        self.last = frozenset({len(self.steps) - 1})
        return len(self.steps) - 1

    def lead_to(self, step: int) -> None:
        self.edges.update((before, step) for before in self.last)

    def set_aside(self, since: Steps) -> None:
        """What came after `since` runs beside whatever follows, until something waits."""
        if self.last != since:
            self.under_way |= self.last
            self.last = since

    def wait(self) -> None:
        if self.under_way:
            self.last, self.under_way = self.under_way, frozenset()
