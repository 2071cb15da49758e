"""Choose where work runs, and hand its results back in order."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from typing import Self, TypeVar

from auditor.errors import InputError
from auditor.workers.backend import Backend, pack, unpack

T = TypeVar("T")
R = TypeVar("R")
Progress = Callable[[str, int, int], None]  # label, done, total

# An item is meant to be a fraction of a second, so this few are done before a pool would be warm.
_FEW_ITEMS = 4
# Enough that a chore or a slow item leaves no worker idle, and few enough that waiting results stay small.
_IN_FLIGHT_PER_WORKER = 8


class Workers:
    """Use as a context manager. A stated number of `jobs` is always used; the default suits the work."""

    def __init__(
        self, jobs: int | None = None, scheduler: str | None = None, progress: Progress | None = None
    ) -> None:
        if jobs is not None and jobs < 1:
            raise InputError(f"--jobs is {jobs}. Give 1 or more, or leave it out to use every core.")
        self._jobs = jobs
        self._scheduler = scheduler
        self._progress = progress or (lambda label, done, total: None)
        self._backend: Backend | None = None
        self._chores: list[Callable[[], object]] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.rest()

    def rest(self) -> None:
        """Stop the other processes, which frees their memory. A later `map` starts new ones."""
        backend, self._backend = self._backend, None
        if backend:
            backend.close()

    def map(
        self, function: Callable[[T], R], items: Iterable[T], label: str, *, heavy: bool = False
    ) -> Iterator[R]:
        """Results in the order of `items`. `heavy` says that even two of them are worth a pool.

        `function` must be importable by name, or be a `functools.partial` of one that is.
        """
        work = list(items)
        if not work:
            return
        self._progress(label, 0, len(work))
        self._backend = self._backend or self._start(len(work), heavy)
        results = self._spread(self._backend, function, work) if self._backend else map(function, work)
        for done, result in enumerate(results, 1):
            self._progress(label, done, len(work))
            yield result

    def meanwhile(self, chore: Callable[[], object]) -> None:
        """Do it in this process once the next `map` has given other processes their work, if it does."""
        self._chores.append(chore)

    def _spread(self, backend: Backend, function: Callable[[T], R], items: list[T]) -> Iterator[R]:
        most = backend.size * _IN_FLIGHT_PER_WORKER
        waiting = deque(backend.submit(pack(function, item)) for item in items[:most])
        while self._chores and not self._scheduler:  # not beside Dask's client, whose threads import too
            self._chores.pop(0)()
        for item in items[most:]:
            yield unpack(waiting.popleft()())
            waiting.append(backend.submit(pack(function, item)))
        while waiting:
            yield unpack(waiting.popleft()())

    def _start(self, items: int, heavy: bool) -> Backend | None:
        if self._scheduler:
            from auditor.workers.cluster import Cluster

            return Cluster(self._scheduler)
        small = items <= (1 if heavy else _FEW_ITEMS)
        size = self._jobs or (1 if small else _cores())
        if size == 1:
            return None
        from auditor.workers.pool import Pool

        return Pool(size)


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
