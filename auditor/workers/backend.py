"""The interface and task format that the process pool and the Dask cluster share. Tasks are pickled bytes."""

import pickle
import traceback
from collections.abc import Callable
from typing import Any, Protocol

from auditor.errors import UserFacingError


class WorkerDiedError(UserFacingError):
    """A worker ended in the middle of a task, so any total would be too small."""


class Backend(Protocol):
    """Something that runs tasks outside this process: a pool or a cluster."""

    @property
    def size(self) -> int:
        """How many tasks can run at once."""

    def submit(self, task: bytes) -> Callable[[], bytes]:
        """Start `perform(task)`, and return a function that waits for its outcome."""

    def close(self) -> None:
        """Stop the workers at once, abandoning any tasks that are still running."""


def pack(function: Callable[[Any], object], item: object) -> bytes:
    """Serialise the call `function(item)` as a task for `perform`."""
    return pickle.dumps((function, item), pickle.HIGHEST_PROTOCOL)


def perform(task: bytes) -> bytes:
    """Run a task from `pack`, and return its pickled result, or its exception and traceback."""
    try:
        function, item = pickle.loads(task)
        return pickle.dumps((function(item), None), pickle.HIGHEST_PROTOCOL)
    except Exception as error:
        return pickle.dumps((None, (_portable(error), traceback.format_exc())))


def unpack(outcome: bytes) -> Any:
    """Return the result in an outcome from `perform`, or raise the exception that the task raised."""
    result, failure = pickle.loads(outcome)
    if failure:
        error, where = failure
        raise error from RuntimeError(f"in a worker:\n{where}")
    return result


def _portable(error: Exception) -> Exception:
    """Return the error if it survives pickling, and otherwise a `RuntimeError` with its message."""
    try:
        pickle.loads(pickle.dumps(error))
    except Exception:
        return RuntimeError(f"{type(error).__name__}: {error}")
    return error
