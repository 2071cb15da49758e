"""Run tasks on a Dask `distributed` cluster. Dask itself retries the tasks of a worker that dies."""

import time
from collections.abc import Callable
from concurrent.futures import CancelledError
from functools import partial
from typing import Any

from auditor.errors import InputError
from auditor.workers.backend import WorkerDiedError, perform

CONNECT_TIMEOUT_S = 10.0
NO_WORKERS_TIMEOUT_S = 60.0
_POLL_S = 1.0


class Cluster:
    """A backend that runs tasks on the Dask cluster whose scheduler is at `address`."""

    def __init__(self, address: str) -> None:
        try:
            import distributed
        except ImportError:
            raise InputError(
                "--scheduler needs Dask, which is not installed. Install boundary-audit[cluster]."
            ) from None
        self._address = address
        self._dask: Any = distributed
        try:
            self._client = self._dask.Client(address, timeout=CONNECT_TIMEOUT_S, set_as_default=False)
        except (OSError, ValueError):
            raise InputError(
                f"{address}: no Dask scheduler answers there. Start one with `dask scheduler`, "
                "and give the address that it prints, such as tcp://127.0.0.1:8786."
            ) from None

    @property
    def size(self) -> int:
        return max(1, self._threads())

    def submit(self, task: bytes) -> Callable[[], bytes]:
        # Not pure: a file can change under the same name.
        return partial(self._wait, self._client.submit(perform, task, pure=False))

    def close(self) -> None:
        self._client.close()

    def _threads(self) -> int:
        return sum(self._client.nthreads().values())

    def _wait(self, future: Any) -> bytes:
        """Wait for a task's outcome. Raise `WorkerDiedError` if the cluster can no longer produce it."""
        workers_seen_at = time.monotonic()
        try:
            while not self._finishes_soon(future):
                if self._threads():
                    workers_seen_at = time.monotonic()
                elif time.monotonic() - workers_seen_at > NO_WORKERS_TIMEOUT_S:
                    raise WorkerDiedError(
                        f"{self._address}: the cluster has had no workers for {NO_WORKERS_TIMEOUT_S:.0f} s, "
                        "so there is no result. Start some with `dask worker`."
                    )
            outcome: bytes = future.result()
        except self._dask.KilledWorker:
            raise WorkerDiedError(
                f"{self._address}: every worker that tried one task died, so there is no result. "
                "The usual cause is a lack of memory: raise --memory-limit of `dask worker`."
            ) from None
        except (CancelledError, OSError):
            raise WorkerDiedError(
                f"{self._address}: the scheduler went away, so there is no result. Start it again."
            ) from None
        return outcome

    def _finishes_soon(self, future: Any) -> bool:
        """Wait up to `_POLL_S` for the task, and return whether it has finished."""
        try:
            future.exception(timeout=_POLL_S)
        except TimeoutError:
            return False
        return True
