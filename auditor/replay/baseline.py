"""The bill and time of a run as logged, and what a changed script saves in comparison."""

from collections.abc import Iterable, Mapping
from functools import cached_property

from msgspec import Struct
from msgspec.structs import replace

from auditor.replay.bill import Fullness, Ledger, ThreadBill, bill
from auditor.replay.clock import Timeline, elapsed_s
from auditor.replay.script import Script, ThreadScript

_EMPTY = Fullness()


class Saving(Struct, frozen=True, gc=False):
    """What some changes save in one run, and the new cost and peak context of the threads that changed.

    A negative saving is an increase, and `None` is unknown.
    """

    tokens: int = 0
    cost_usd: float | None = 0.0
    wall_s: float | None = 0.0
    fullness: Fullness = _EMPTY  # the worst window use among the threads that changed
    after_usd: float = 0.0  # the cost, after the changes, of the threads that changed

    def scaled(self, factor: float) -> "Saving":
        cost_usd, wall_s = (figure and figure * factor for figure in (self.cost_usd, self.wall_s))
        return replace(self, tokens=round(self.tokens * factor), cost_usd=cost_usd, wall_s=wall_s)


class Baseline:
    """A run's script as logged, with the bill and the elapsed time of each thread.

    Keeping these lets a replay bill only the threads that it changed.
    """

    def __init__(self, script: Script) -> None:
        self.script = script
        self.bills = [bill(thread) for thread in script.threads if thread]

    @cached_property
    def ledger(self) -> Ledger:
        return Ledger.of(thread_bill.ledger for thread_bill in self.bills)

    def elapsed_s(self, timelines: Mapping[int, Timeline | None]) -> float:
        """Return the run's elapsed time if some threads had other timelines than the logged ones.

        `timelines` is keyed by thread index, and a value of `None` means that the thread was removed.
        """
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
        """The seconds from each logged thread's start until it and its children had ended, by index."""
        return self._timed(range(len(self.bills)), {}, {})

    @cached_property
    def roots(self) -> list[int]:
        """The indices of the main thread, and of any other thread that has children but no parent."""
        parents = {crossing.logged.parent for crossing in self.script.crossings}
        return sorted({0} | (parents - self._parents.keys()))

    def _timed(
        self, indices: Iterable[int], timelines: Mapping[int, Timeline | None], took_s: dict[int, float]
    ) -> dict[int, float]:
        """Store the elapsed time of the threads at `indices`, children included, in `took_s`, and return it.

        `timelines` replaces the logged timelines of some threads, by index. `None` there is a removed thread.
        """
        for index in sorted(indices, reverse=True):  # children come after their parents
            timeline = timelines[index] if index in timelines else self.bills[index].timeline
            took_s[index] = 0.0 if timeline is None else elapsed_s(timeline, took_s)
        return took_s

    @cached_property
    def _parents(self) -> dict[int | None, int]:
        """The index of each child thread's parent, by the child's index."""
        return {crossing.child: crossing.logged.parent for crossing in self.script.crossings}


class Comparer:
    """Compares the cost and time of two versions of one run's script, such as before and after a change.

    It caches bills, so a thread that several versions share is billed once.
    """

    def __init__(self, baseline: Baseline) -> None:
        self._baseline = baseline
        # Keyed by `id(thread)`. The value keeps the thread alive, so that its id is not reused.
        self._bills: dict[int, tuple[ThreadScript, ThreadBill]] = {}
        self._elapsed_s: dict[Script, float] = {}

    def saving(self, before: Script, after: Script) -> Saving:
        """Return the tokens, cost and time that `after` saves compared with `before`."""
        old, new = self.differing(before, after)
        old_total, new_total, fullness = Ledger(), Ledger(), _EMPTY
        for thread_bill in old.values():
            old_total.add(thread_bill.ledger)
        for index, thread_bill in new.items():
            new_total.add(thread_bill.ledger)
            own = thread_bill.fullness
            if own.overflows and index in old and (was := old[index].fullness).overflows:
                # It overflowed without the change too, so the change is not the cause.
                newly_breaks = own.breaks and not was.breaks
                own = replace(own, overflows=newly_breaks, breaks=newly_breaks)
            if own > fullness:
                fullness = own
        cost_usd = (
            None
            if old_total.unpriced_calls or new_total.unpriced_calls
            else old_total.cost_usd - new_total.cost_usd
        )
        wall_s = None
        if after.timed:
            wall_s = min(self._time_s(before) - self._time_s(after), after.run.wall_s or 0.0)
        return Saving(old_total.tokens - new_total.tokens, cost_usd, wall_s, fullness, new_total.cost_usd)

    def differing(self, before: Script, after: Script) -> tuple[dict[int, ThreadBill], dict[int, ThreadBill]]:
        """Return the old and the new bills, by thread index, of the threads that differ in the scripts."""
        old, new = {}, {}
        for index in sorted(before.changed | after.changed):
            old_bill, new_bill = self._bill(before, index), self._bill(after, index)
            if old_bill is not new_bill:
                if old_bill:
                    old[index] = old_bill
                if new_bill:
                    new[index] = new_bill
        return old, new

    def _bill(self, script: Script, index: int) -> ThreadBill | None:
        """Return the cached bill of the script's thread `index`, or `None` if it has no such thread."""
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
            timelines = {index: billed.timeline if billed else None for index, billed in bills.items()}
            self._elapsed_s[script] = self._baseline.elapsed_s(timelines)
        return self._elapsed_s[script]
