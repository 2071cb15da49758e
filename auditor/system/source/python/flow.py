"""The control-flow graph of the calls that run agents or models."""

from dataclasses import dataclass, field

from auditor.system.source.python.values import CallResult

START = 0
Steps = frozenset[int]


@dataclass
class Flow:
    """A control-flow graph of the calls that run agents or models, built during static analysis."""

    steps: list[CallResult | None] = field(default_factory=lambda: [None])  # None is a junction, not a call
    edges: set[tuple[int, int]] = field(default_factory=set)
    last: Steps = frozenset({START})  # the current steps: those that may have run most recently
    in_progress: Steps = frozenset()  # concurrent steps that have started and not yet been awaited

    @property
    def calls(self) -> list[CallResult]:
        return [step for step in self.steps if step]

    def add(self, call: CallResult | None) -> int:
        """Add a node for `call` after the nodes that may have run last, and return its index.

        It becomes the only such node. `None` adds a junction with no call, such as the head of a loop.
        """
        self.steps.append(call)
        self.lead_to(len(self.steps) - 1)
        self.last = frozenset({len(self.steps) - 1})
        return len(self.steps) - 1

    def lead_to(self, step: int) -> None:
        """Add an edge to the node with index `step` from each node that may have run last."""
        self.edges.update((before, step) for before in self.last)

    def run_concurrently(self, since: Steps) -> None:
        """Mark the calls just added as running concurrently with what follows, until `wait` is called.

        `since` has the indices of the nodes that ran just before those calls. The next node follows them
        instead.
        """
        if self.last != since:
            self.in_progress |= self.last
            self.last = since

    def wait(self) -> None:
        """Model an `await`: make the next node follow any calls that are still running concurrently."""
        if self.in_progress:
            self.last, self.in_progress = self.in_progress, frozenset()
