"""A pool of processes on this machine. A feeder thread sends each worker its tasks through standard input.

`multiprocessing` does not fit a library: forking is unsafe once there are threads (Streamlit has them),
and its other start methods run the caller's script again in every worker.
"""

import atexit
import contextlib
import gc
import os
import pickle
import subprocess
import sys
import threading
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from queue import Empty, SimpleQueue
from typing import IO

from auditor.hints import Hint
from auditor.workers.backend import WorkerDiedError, perform

_START = "import sys; sys.path[:] = sys.argv[1:]; from auditor.workers.pool import serve; serve()"
# A worker's outcomes follow this line. Start-up hooks such as `sitecustomize` may print before it.
_STARTED = b"boundary-audit worker started\n"
# Environment variables that keep libraries from using needless threads and memory.
LEAN_LIBRARIES = {
    # The workers already fill the cores, and each idle BLAS thread would cost memory.
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "ARROW_DEFAULT_MEMORY_POOL": "system",  # Arrow's own pool keeps the memory that a pack's columns used
    # The price table uses pydantic, which would load any tracing library that is installed beside it.
    "PYDANTIC_DISABLE_PLUGINS": "1",
}


_Job = tuple[bytes, Future[bytes]]  # a pickled task, and the future for its pickled outcome


class Pool:
    """Runs tasks in `size` processes: this one, while it waits for an outcome, and `size - 1` workers.

    This process takes part because it has already imported the program, which costs each worker a second
    and 60 MB or more.
    """

    def __init__(self, size: int) -> None:
        self.size = size
        self._first_exit_code: int | None = None
        self._death_lock = threading.Lock()
        self._processes: list[subprocess.Popen[bytes]] = []
        self._feeders: list[threading.Thread] = []
        self._queued: SimpleQueue[_Job | None] = SimpleQueue()  # `None` means that the pool is closed

    def submit(self, task: bytes) -> Callable[[], bytes]:
        outcome: Future[bytes] = Future()
        self._queued.put((task, outcome))
        if len(self._processes) < self.size - 1:  # never more workers than tasks, however many cores
            self._processes.append(_start())
            self._feeders.append(threading.Thread(target=self._feed, args=self._processes[-1:], daemon=True))
            self._feeders[-1].start()
        return partial(self._work_until, outcome)

    def close(self) -> None:
        for process in self._processes:
            process.kill()
        self._queued.put(None)
        for feeder in self._feeders:
            feeder.join()
        for process in self._processes:
            with contextlib.suppress(OSError), process:  # closes its pipes
                process.wait()

    def _work_until(self, awaited: Future[bytes]) -> bytes:
        """Run queued tasks in this process until `awaited` is done, and return its pickled outcome."""
        while not awaited.done() and (job := self._take()):
            task, outcome = job
            outcome.set_result(perform(task))
        return awaited.result()

    def _take(self, *, wait: bool = False) -> _Job | None:
        """Remove and return the next queued task. Return `None` if there is none, or the pool is closed."""
        try:
            job = self._queued.get(wait)
        except Empty:
            return None
        if job is None:
            self._queued.put(None)  # the other feeders must see it too
        return job

    def _feed(self, process: "subprocess.Popen[bytes]") -> None:
        """Send queued tasks to one worker and collect their outcomes, until it dies or the pool closes.

        This thread often waits for the GIL, so a busy worker gets its next task in advance. That stops when
        few tasks are left, since another process may be free for them sooner.
        """
        assert process.stdin and process.stdout
        sent: deque[Future[bytes]] = deque()
        has_started = False
        try:
            while True:
                may_send = not sent or (len(sent) == 1 and self._queued.qsize() >= self.size)
                if may_send and (job := self._take(wait=not sent)):
                    sent.append(job[1])
                    pickle.dump(job[0], process.stdin)
                    process.stdin.flush()
                elif sent:
                    has_started = has_started or any(line.endswith(_STARTED) for line in process.stdout)
                    outcome = pickle.load(process.stdout)
                    sent.popleft().set_result(outcome)
                else:
                    return
        except Exception:  # whatever the cause, nothing else would ever complete these futures
            for unanswered in sent:
                unanswered.set_exception(self._handle_death(process))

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
    """Start a worker process that runs `serve`."""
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

    An audit creates millions of small lists, and hardly any reference cycles. The collections at exit are
    skipped too, since they take a third of a second after a large audit.
    """
    gc.set_threshold(100_000, 20, 100)
    atexit.register(gc.freeze)


def serve() -> None:
    """Run a worker process: read tasks from standard input, and write their outcomes to standard output."""
    collect_garbage_rarely()
    tasks: SimpleQueue[bytes] = SimpleQueue()
    threading.Thread(target=_listen, args=[tasks], daemon=True).start()
    replies = os.fdopen(os.dup(1), "wb")
    replies.write(_STARTED)
    os.dup2(2, 1)  # a stray print must not get into a reply
    # A write waits until the parent reads it, and the next task need not wait for that.
    writer = ThreadPoolExecutor(1)
    while True:
        writer.submit(_reply, perform(tasks.get()), replies)


def _reply(outcome: bytes, pipe: IO[bytes]) -> None:
    """Write a task's outcome to the parent, and end this process if the pipe is closed."""
    try:
        pickle.dump(outcome, pipe)
        pipe.flush()
    except OSError:
        os._exit(0)


def _listen(tasks: SimpleQueue[bytes]) -> None:
    """Queue the tasks from standard input, and end the process, even if it is busy, once a read fails.

    The pipe closes when the parent ends, however that happens.
    """
    # Not sys.stdin: Python cannot shut down while a thread waits on that.
    with contextlib.suppress(Exception), os.fdopen(os.dup(0), "rb") as pipe:
        while True:
            tasks.put(pickle.load(pipe))
    os._exit(0)
