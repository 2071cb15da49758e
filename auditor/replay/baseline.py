"""What a changed script adds up to, beside the script as it was."""

from collections.abc import Iterable
from functools import cached_property
from itertools import zip_longest

from msgspec import Struct
from msgspec.structs import replace

from auditor.replay.bill import Bill, bill
from auditor.replay.clock import elapsed_s
from auditor.replay.script import Script, Threads


class Ledger(Struct, gc=False):
    """Sums over threads or runs, estimates included."""

    model_calls: int = 0
    input_tokens: int = 0
    read_tokens: int = 0
    written_tokens: int = 0
    output_tokens: int = 0
    cost_usd: float = 0.0
    unpriced_calls: int = 0

    def add(self, other: "Bill | Ledger") -> None:
        self.model_calls += other.model_calls
        self.input_tokens += other.input_tokens
        self.read_tokens += other.read_tokens
        self.written_tokens += other.written_tokens
        self.output_tokens += other.output_tokens
        self.cost_usd += other.cost_usd
        self.unpriced_calls += other.unpriced_calls

    @classmethod
    def of(cls, parts: Iterable["Bill | Ledger"]) -> "Ledger":
        total = cls()
        for part in parts:
            total.add(part)
        return total

    @property
    def tokens(self) -> int:
        return self.input_tokens + self.output_tokens

    @property
    def known_cost_usd(self) -> float | None:
        return self.cost_usd if self.cost_usd or (self.tokens and not self.unpriced_calls) else None


class Saving(Struct, frozen=True, gc=False):
    """In one run. `None` is unknown."""

    tokens: int = 0
    cost_usd: float | None = 0.0
    wall_s: float | None = 0.0
    overflows: bool = False
    peak_tokens: int = 0  # the largest prompt of a thread that changed
    window_tokens: int | None = None

    def scaled(self, factor: float) -> "Saving":
        cost_usd, wall_s = (figure and figure * factor for figure in (self.cost_usd, self.wall_s))
        return replace(self, tokens=round(self.tokens * factor), cost_usd=cost_usd, wall_s=wall_s)

    def beyond(self, other: "Saving") -> "Saving":
        return replace(
            self,
            tokens=self.tokens - other.tokens,
            cost_usd=None
            if self.cost_usd is None or other.cost_usd is None
            else self.cost_usd - other.cost_usd,
            wall_s=None if self.wall_s is None or other.wall_s is None else self.wall_s - other.wall_s,
        )


class Baseline:
    """A script with its own bills, so that a replay pays only for the threads that it changed."""

    def __init__(self, script: Script) -> None:
        self.script = script
        self.bills = [None if thread is None else bill(thread) for thread in script.threads]
        self.agents = {logged_thread.agent for logged_thread in script.run.threads}
        self.edges = {crossing.edge for crossing in script.crossings}

    def bills_of(self, threads: Threads) -> list[Bill | None]:
        old, count = self.script.threads, len(self.bills)
        return [
            None
            if thread is None
            else self.bills[index]
            if index < count and thread is old[index]
            else bill(thread)
            for index, thread in enumerate(threads)
        ]

    def saving(self, bills: list[Bill | None]) -> Saving:
        pairs = enumerate(zip_longest(self.bills, bills))
        changed = {index: pair for index, pair in pairs if pair[0] is not pair[1]}
        if not changed:
            return Saving()
        old = [each for each, _ in changed.values() if each is not None]
        new = [each for _, each in changed.values() if each is not None]
        before, after = Ledger.of(old), Ledger.of(new)
        cost_usd = None if before.unpriced_calls or after.unpriced_calls else before.cost_usd - after.cost_usd
        wall_s = None
        if self.script.timed:
            wall_s = min(self._saved_s(bills, changed), self.script.run.wall_s or 0.0)
        if not new:
            return Saving(before.tokens, cost_usd, wall_s)
        fullest = max(new, key=lambda each: (each.overflows, each.peak_tokens))
        return Saving(
            before.tokens - after.tokens,
            cost_usd,
            wall_s,
            fullest.overflows,
            fullest.peak_tokens,
            fullest.window_tokens,
        )

    def elapsed_s(self, bills: list[Bill | None]) -> float:
        return self._total_s(_timed(bills, range(len(bills)), {}))

    def _saved_s(self, bills: list[Bill | None], changed: Iterable[int]) -> float:
        """Only the threads that changed, and those that wait for them, are timed again."""
        affected = set()
        for start in changed:
            index: int | None = start
            while index is not None and index not in affected:
                affected.add(index)
                index = self._parents.get(index)
        return self._total_s(self._took_s) - self._total_s(_timed(bills, affected, dict(self._took_s)))

    def _total_s(self, took_s: dict[int, float]) -> float:
        return sum([took_s.get(root, 0.0) for root in self._roots])

    @cached_property
    def _took_s(self) -> dict[int, float]:
        return _timed(self.bills, range(len(self.bills)), {})

    @cached_property
    def _parents(self) -> dict[int | None, int]:
        return {crossing.child: crossing.logged.parent for crossing in self.script.crossings}

    @cached_property
    def _roots(self) -> list[int]:
        """The main thread, and any other that has children but no parent."""
        parents = {crossing.logged.parent for crossing in self.script.crossings}
        return sorted({0} | (parents - self._parents.keys()))


def _timed(bills: list[Bill | None], indices: Iterable[int], took_s: dict[int, float]) -> dict[int, float]:
    """Children come after their parents, and so are timed first."""
    for index in sorted(indices, reverse=True):
        each = bills[index]
        took_s[index] = 0.0 if each is None else elapsed_s(each.timeline, took_s)
    return took_s
