"""Worker processes on this machine, each fed through its standard input by a thread of ours.

`multiprocessing` does not fit a library: forking is unsafe once there are threads (Streamlit has them),
and its other start methods run the caller's script again in every worker.
"""

import contextlib
import gc
import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from queue import SimpleQueue

from auditor.hints import Hint
from auditor.workers.backend import WorkerDiedError, perform

_START = "import sys; sys.path[:] = sys.argv[1:]; from auditor.workers.pool import serve; serve()"
LEAN_LIBRARIES = {
    # The workers already fill the cores, and each idle BLAS thread would cost memory.
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "ARROW_DEFAULT_MEMORY_POOL": "system",  # Arrow's own pool keeps the memory that a pack's columns used
    # The price table uses pydantic, which would load any tracing library that is installed beside it.
    "PYDANTIC_DISABLE_PLUGINS": "1",
}


class Pool:
    def __init__(self, size: int) -> None:
        self.size = size
        self._threads = ThreadPoolExecutor(size)
        self._first_exit_code: int | None = None
        self._death_lock = threading.Lock()
        self._processes: list[subprocess.Popen[bytes]] = []
        self._idle: SimpleQueue[subprocess.Popen[bytes]] = SimpleQueue()

    def submit(self, task: bytes) -> Callable[[], bytes]:
        if len(self._processes) < self.size:  # never more processes than tasks, however many cores
            self._processes.append(_start())
            self._idle.put(self._processes[-1])
        return self._threads.submit(self._run_task, task).result

    def close(self) -> None:
        for process in self._processes:
            process.kill()
        self._threads.shutdown(cancel_futures=True)
        for process in self._processes:
            with contextlib.suppress(OSError), process:  # closes its pipes
                process.wait()

    def _run_task(self, task: bytes) -> bytes:
        process = self._idle.get()
        assert process.stdin and process.stdout
        try:
            pickle.dump(task, process.stdin)
            process.stdin.flush()
            outcome: bytes = pickle.load(process.stdout)
        except (OSError, EOFError, pickle.UnpicklingError):
            raise self._handle_death(process) from None
        finally:
            self._idle.put(process)
        return outcome

    def _handle_death(self, process: "subprocess.Popen[bytes]") -> WorkerDiedError:
        """Stop all workers, whose work is now useless, and return an error that describes the first death."""
        with self._death_lock:
            if self._first_exit_code is None:
                process.kill()
                self._first_exit_code = process.wait()
                for other in self._processes:
                    other.kill()
            code = self._first_exit_code
        ending = f"was stopped by signal {-code}" if code < 0 else f"ended with exit code {code}"
        return WorkerDiedError(
            f"A worker process {ending} before its work was done, so there is no result. "
            "The usual cause is a lack of memory: ",
            Hint.USE_LESS_MEMORY,
        )


def _start() -> "subprocess.Popen[bytes]":
    # In a process group of its own, a worker never sees Ctrl-C: the parent does, and stops it.
    return subprocess.Popen(
        [sys.executable, "-c", _START, *map(str, sys.path)],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env=LEAN_LIBRARIES | dict(os.environ),
        start_new_session=True,
        creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
    )


def collect_garbage_rarely() -> None:
    """Raise the garbage collector's thresholds. Call it only in processes that this program owns.

    An audit creates millions of small lists, and hardly any reference cycles.
    """
    gc.set_threshold(100_000, 20, 100)


def serve() -> None:
    """Run a worker process: read tasks from standard input, and write their outcomes to standard output."""
    collect_garbage_rarely()
    tasks: SimpleQueue[bytes] = SimpleQueue()
    threading.Thread(target=_listen, args=[tasks], daemon=True).start()
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # a stray print must not get into a reply
    try:
        while True:
            pickle.dump(perform(tasks.get()), replies)
            replies.flush()
    except OSError:
        os._exit(0)


def _listen(tasks: SimpleQueue[bytes]) -> None:
    """Queue the tasks from standard input, and end the process, even if it is busy, once that pipe closes.

    The pipe closes when the parent ends, however that happens.
    """
    # Not sys.stdin: Python cannot shut down while a thread waits on that.
    with contextlib.suppress(EOFError, OSError, pickle.UnpicklingError), os.fdopen(os.dup(0), "rb") as pipe:
        while True:
            tasks.put(pickle.load(pipe))
    os._exit(0)
