"""The control-flow graph of the calls that run agents or models."""

from dataclasses import dataclass, field

from auditor.system.source.python.values import CallResult

START = 0
Steps = frozenset[int]


@dataclass
class Flow:
    """A control-flow graph of the calls that run agents or models, built while the code is evaluated."""

    steps: list[CallResult | None] = field(default_factory=lambda: [None])  # None is a junction, not a call
    edges: set[tuple[int, int]] = field(default_factory=set)
    last: Steps = frozenset({START})  # the current steps: those that may have run most recently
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
        """Mark the latest steps as running concurrently with what follows, until `wait` is called.

        `since` is the value of `last` from before those steps. The next step continues from there.
        """
        if self.last != since:
            self.in_progress |= self.last
            self.last = since

    def wait(self) -> None:
        """Make the concurrent steps, if there are any, the predecessors of the next step."""
        if self.in_progress:
            self.last, self.in_progress = self.in_progress, frozenset()
