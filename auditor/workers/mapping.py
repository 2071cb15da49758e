"""Map a function over items in this process, a process pool or a cluster, and yield the results in order."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from importlib import import_module
from typing import Self, TypeVar

from auditor.errors import InputError
from auditor.workers.backend import Backend, pack, unpack

T = TypeVar("T")
R = TypeVar("R")
Progress = Callable[[str, int, int], None]  # label, done, total

# An item should take a fraction of a second, so this many would be done before a pool could start.
_FEW_ITEMS = 6
# The tasks queued for each worker: enough that none goes idle during a slow item or a `meanwhile` function,
# and few enough that waiting results take little memory.
_IN_FLIGHT_PER_WORKER = 8


class Workers:
    """Maps a function over items in this process, in a process pool or on a Dask cluster.

    Use it as a context manager. `jobs` is the number of processes, counting this one. Without it, a few
    items run in this process, and more on every core.
    """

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

    def start_early(self, *modules: str) -> None:
        """Start the pool now, and have its workers import `modules` while this process gets ready."""
        if not self._scheduler and (backend := self._start(_FEW_ITEMS + 1)):
            self._backend = backend
            for _ in range(backend.size - 1):
                backend.submit(pack(import_all, modules))

    def map(self, function: Callable[[T], R], items: Iterable[T], label: str) -> Iterator[R]:
        """Yield `function(item)` for each item, in order. `label` is passed to the progress callback.

        `function` must be importable by name, or be a `functools.partial` of one that is.
        """
        work = deque(items)  # each item is popped when it is started, which frees its memory
        if not (total := len(work)):
            return
        self._progress(label, 0, total)
        self._backend = self._backend or self._start(total)
        if self._backend:
            results = self._spread(self._backend, function, work)
        else:
            results = (function(work.popleft()) for _ in range(total))
        for done, result in enumerate(results, 1):
            self._progress(label, done, total)
            yield result

    def meanwhile(self, chore: Callable[[], object]) -> None:
        """Queue `chore` to run in this process while a pool works on the next `map`.

        Without a pool it never runs, so it must only be an optimisation.
        """
        self._chores.append(chore)

    def _spread(self, backend: Backend, function: Callable[[T], R], items: deque[T]) -> Iterator[R]:
        """Run the items on the backend, a limited number at a time, and yield their results in order."""
        in_flight = min(len(items), backend.size * _IN_FLIGHT_PER_WORKER)
        waiting = deque(backend.submit(pack(function, items.popleft())) for _ in range(in_flight))
        # Chores are skipped with Dask, because its client's threads import modules at the same time.
        while self._chores and not self._scheduler:
            self._chores.pop(0)()
        while items:
            yield unpack(waiting.popleft()())
            waiting.append(backend.submit(pack(function, items.popleft())))
        while waiting:
            yield unpack(waiting.popleft()())

    def _start(self, items: int) -> Backend | None:
        """Start the backend that suits this many items, or return `None` to work in this process."""
        if self._scheduler:
            from auditor.workers.cluster import Cluster

            return Cluster(self._scheduler)
        size = self._jobs or (1 if items <= _FEW_ITEMS else _cores())
        if size == 1:
            return None
        from auditor.workers.pool import Pool

        return Pool(size)


def import_all(modules: Iterable[str]) -> None:
    for module in modules:
        import_module(module)


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
