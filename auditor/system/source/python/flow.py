"""The order in which a piece of code may make its relevant calls."""

from dataclasses import dataclass, field

from auditor.system.source.python.values import CallResult

START = 0
Steps = frozenset[int]


@dataclass
class Flow:
    """A control-flow graph of the calls that run agents or models, built while the code is followed."""

    steps: list[CallResult | None] = field(default_factory=lambda: [None])  # None is a junction, not a call
    edges: set[tuple[int, int]] = field(default_factory=set)
    last: Steps = frozenset({START})  # the steps that may have come just before now
    in_progress: Steps = frozenset()  # concurrent steps that have started and not yet been awaited

    @property
    def calls(self) -> list[CallResult]:
        return [step for step in self.steps if step]

    def add(self, call: CallResult | None) -> int:
        """Append a step after the current ones, make it the only current step, and return its index."""
        self.steps.append(call)
        self.lead_to(len(self.steps) - 1)
        self.last = frozenset({len(self.steps) - 1})
        return len(self.steps) - 1

    def lead_to(self, step: int) -> None:
        """Add an edge from each current step to `step`."""
        self.edges.update((before, step) for before in self.last)

    def run_concurrently(self, since: Steps) -> None:
        """Treat the steps added after `since` as running concurrently with what follows, until `wait`."""
        if self.last != since:
            self.in_progress |= self.last
            self.last = since

    def wait(self) -> None:
        """Make the concurrent steps, if there are any, the predecessors of the next step."""
        if self.in_progress:
            self.last, self.in_progress = self.in_progress, frozenset()
