"""A run as it was logged, with its bills, and what a changed script saves beside it."""

from collections.abc import Iterable, Mapping
from functools import cached_property

from msgspec import Struct
from msgspec.structs import replace

from auditor.replay.bill import Fullness, Ledger, ThreadBill, bill
from auditor.replay.clock import Timeline, elapsed_s
from auditor.replay.script import Script, ThreadScript

_EMPTY = Fullness()


class Saving(Struct, frozen=True, gc=False):
    """In one run. `None` is unknown."""

    tokens: int = 0
    cost_usd: float | None = 0.0
    wall_s: float | None = 0.0
    fullness: Fullness = _EMPTY  # of the fullest thread that changed
    after_usd: float = 0.0  # what the threads that changed now cost

    def scaled(self, factor: float) -> "Saving":
        cost_usd, wall_s = (figure and figure * factor for figure in (self.cost_usd, self.wall_s))
        return replace(self, tokens=round(self.tokens * factor), cost_usd=cost_usd, wall_s=wall_s)


class Baseline:
    """It keeps the logged script's bills, so that a replay pays only for the threads that it changed."""

    def __init__(self, script: Script) -> None:
        self.script = script
        self.bills = [bill(thread) for thread in script.threads if thread]

    def elapsed_s(self, timelines: Mapping[int, Timeline | None]) -> float:
        """The run's time, with these threads in place of the logged ones. None is a thread that is gone."""
        if not timelines:
            return sum([self.took_s[root] for root in self.roots])
        waiting = set()  # only the threads that changed, and those that wait for them, are timed again
        for start in timelines:
            index: int | None = start
            while index is not None and index not in waiting:
                waiting.add(index)
                index = self._parents.get(index)
        took_s = self._timed(waiting, timelines, dict(self.took_s))
        return sum([took_s[root] for root in self.roots])

    @cached_property
    def took_s(self) -> dict[int, float]:
        """By thread, until it and all its children had ended."""
        return self._timed(range(len(self.bills)), {}, {})

    @cached_property
    def roots(self) -> list[int]:
        """The main thread, and any other that has children but no parent."""
        parents = {crossing.logged.parent for crossing in self.script.crossings}
        return sorted({0} | (parents - self._parents.keys()))

    def _timed(
        self, indices: Iterable[int], timelines: Mapping[int, Timeline | None], took_s: dict[int, float]
    ) -> dict[int, float]:
        for index in sorted(indices, reverse=True):  # children come after their parents
            timeline = timelines[index] if index in timelines else self.bills[index].timeline
            took_s[index] = 0.0 if timeline is None else elapsed_s(timeline, took_s)
        return took_s

    @cached_property
    def _parents(self) -> dict[int | None, int]:
        return {crossing.child: crossing.logged.parent for crossing in self.script.crossings}


class Comparer:
    """Compares scripts of one run. A thread that several of them share is billed once."""

    def __init__(self, baseline: Baseline) -> None:
        self._baseline = baseline
        self._bills: dict[
            int, tuple[ThreadScript, ThreadBill]
        ] = {}  # by id, which holding the thread keeps unique
        self._elapsed_s: dict[Script, float] = {}

    def saving(self, before: Script, after: Script) -> Saving:
        old, new = self.differing(before, after)
        was, now, fullness = Ledger(), Ledger(), _EMPTY
        for each in old.values():
            was.add(each.ledger)
        for each in new.values():
            now.add(each.ledger)
            if each.fullness > fullness:
                fullness = each.fullness
        cost_usd = None if was.unpriced_calls or now.unpriced_calls else was.cost_usd - now.cost_usd
        wall_s = None
        if after.timed:
            wall_s = min(self._time_s(before) - self._time_s(after), after.run.wall_s or 0.0)
        return Saving(was.tokens - now.tokens, cost_usd, wall_s, fullness, now.cost_usd)

    def differing(self, before: Script, after: Script) -> tuple[dict[int, ThreadBill], dict[int, ThreadBill]]:
        """By thread, the bills on each side of the threads that are not the same on both."""
        old, new = {}, {}
        for index in sorted(before.changed | after.changed):
            was, now = self._bill(before, index), self._bill(after, index)
            if was is not now:
                if was:
                    old[index] = was
                if now:
                    new[index] = now
        return old, new

    def _bill(self, script: Script, index: int) -> ThreadBill | None:
        thread = script.threads[index] if index < len(script.threads) else None
        if thread is None:
            return None
        if index not in script.changed:
            return self._baseline.bills[index]
        if id(thread) not in self._bills:
            self._bills[id(thread)] = thread, bill(thread)
        return self._bills[id(thread)][1]

    def _time_s(self, script: Script) -> float:
        if script not in self._elapsed_s:
            bills = {index: self._bill(script, index) for index in script.changed}
            timelines = {index: each.timeline if each else None for index, each in bills.items()}
            self._elapsed_s[script] = self._baseline.elapsed_s(timelines)
        return self._elapsed_s[script]
