"""Run the recorded command so that it gets each signal once, and report its exit code as a shell would."""

import os
import select
import signal
import subprocess
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from auditor.errors import InputError

_SIGNALS = [
    getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT") if hasattr(signal, name)
]
_FROM_KEYBOARD = (signal.SIGINT, getattr(signal, "SIGQUIT", None))
_IS_POSIX = os.name == "posix"
_STRAGGLERS_S = 5.0  # the wait for processes that outlive the command, counted from their latest span
_LONGEST_STRAGGLERS_S = 120.0
_GRACE_S = 3.0  # the time that a command gets to stop before it is killed
_POLL_S = 0.02


class Child:
    """One run of the recorded command. As a context manager, it forwards our signals to the command."""

    def __init__(self, *, is_detached: bool) -> None:
        self.was_signalled = False
        self._on_main_thread = threading.current_thread() is threading.main_thread()
        # At a terminal, the command must share our process group to read the keyboard. Elsewhere, a signal to
        # our group would reach it twice, and the second would interrupt its flush.
        self._has_own_group = _IS_POSIX and (
            is_detached or (self._on_main_thread and not _has_the_terminal())
        )
        self._is_detached = is_detached
        self._process: subprocess.Popen[bytes] | None = None
        self._early_signals: list[int] = []
        self._lifeline: int | None = None
        self._cleanup = ExitStack()

    def __enter__(self) -> "Child":
        self._cleanup.enter_context(_handling(_SIGNALS if self._on_main_thread else [], self._pass_on))
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    def start(
        self, command: Sequence[str], environment: Mapping[str, str], cwd: Path | None, log: Path | None
    ) -> None:
        with ExitStack() as handed_over:
            try:
                output = handed_over.enter_context(log.open("ab")) if log else None
            except OSError as error:
                raise InputError(
                    f"{log}: cannot be written: {error.strerror}. Choose another place."
                ) from None
            inherited = []
            if _IS_POSIX and not self._has_own_group:
                # With no group to watch, this pipe stays open while any process that inherited it runs.
                self._lifeline, theirs = os.pipe()
                self._cleanup.callback(os.close, self._lifeline)
                handed_over.callback(os.close, theirs)
                inherited.append(theirs)
            try:
                self._process = subprocess.Popen(
                    command,
                    env=environment,
                    cwd=cwd,
                    stdin=subprocess.DEVNULL if self._is_detached else None,
                    stdout=output,
                    stderr=output,
                    pass_fds=inherited,
                    process_group=0 if self._has_own_group else None,
                )
            except OSError as error:
                raise InputError(
                    f"{error.filename or command[0]}: cannot be run: {error.strerror}. "
                    "Check the command after --."
                ) from None
        if self._is_detached and self._has_own_group:
            self._cleanup.enter_context(if_we_die("kill", "-s", "KILL", "--", f"-{self._process.pid}"))
        for number in self._early_signals[:]:
            self._pass_on(number)

    def wait(self, must_stop: Callable[[], bool]) -> int:
        """Wait for the command and return its exit code. On `must_stop`, interrupt it and then kill it."""
        assert self._process
        while self._process.poll() is None and not must_stop():
            time.sleep(_POLL_S)
        if self._process.poll() is None:
            self._send(signal.SIGINT if _IS_POSIX else signal.SIGTERM)
            with suppress(subprocess.TimeoutExpired):
                self._process.wait(_GRACE_S)
        if must_stop():
            self.kill()
        code = self._process.wait()
        return code if code >= 0 else 128 - code

    def wait_for_stragglers(self, are_connected: Callable[[], bool], count_spans: Callable[[], int]) -> bool:
        """Wait for processes that outlive the command, for as long as spans keep arriving, up to a limit.

        Return whether any is still running. `are_connected` says whether a Python process is still connected
        to the recorder, and `count_spans` gives the number of spans received so far.
        """
        start_s = latest_s = time.monotonic()
        spans = count_spans()
        while are_connected() or self._has_descendants():
            now_s = time.monotonic()
            if spans != count_spans() and not self.was_signalled:
                spans, latest_s = count_spans(), now_s
            if now_s > min(latest_s + _STRAGGLERS_S, start_s + _LONGEST_STRAGGLERS_S):
                return True
            time.sleep(_POLL_S)
        return False

    def kill(self) -> None:
        self._send(signal.SIGKILL if _IS_POSIX else signal.SIGTERM)

    def _pass_on(self, number: int, _: object = None) -> None:
        self.was_signalled = True
        if not self._process:
            self._early_signals.append(number)
        elif self._has_own_group or number not in _FROM_KEYBOARD:
            self._send(number)

    def _send(self, number: int) -> None:
        with suppress(ProcessLookupError, PermissionError):
            if self._process and self._has_own_group:
                os.killpg(self._process.pid, number)
            elif self._process:
                self._process.send_signal(number)

    def _has_descendants(self) -> bool:
        if self._lifeline is not None:
            return not select.select([self._lifeline], [], [], 0)[0]
        return bool(self._process and self._has_own_group and _is_running(self._process.pid))


@contextmanager
def if_we_die(*command: str) -> Iterator[None]:
    """Arrange for a shell to run a clean-up command if this process is killed within the block."""
    with subprocess.Popen(
        ["/bin/sh", "-c", 'read -r line || "$@"', "sh", *command],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    ) as watcher:
        try:
            yield
        finally:
            watcher.communicate(b"\n")


@contextmanager
def _handling(numbers: list[int], handler: Callable[[int, object], None]) -> Iterator[None]:
    """Install a handler for these signals within the block. An ignored one, as under nohup, stays ignored."""
    heeded = [number for number in numbers if signal.getsignal(number) not in (signal.SIG_IGN, None)]
    before = {number: signal.signal(number, handler) for number in heeded}
    try:
        yield
    finally:
        for number, earlier in before.items():
            signal.signal(number, earlier)


def _has_the_terminal() -> bool:
    try:
        with open(os.ctermid(), "rb", buffering=0) as terminal:  # noqa: PTH123
            return os.tcgetpgrp(terminal.fileno()) == os.getpgrp()
    except OSError:
        return False


def _is_running(group: int) -> bool:
    try:
        os.killpg(group, 0)
    except OSError:
        return False
    # In a container whose first process reaps no orphans, those that have ended stay in the group.
    statuses = list(Path("/proc").glob("[0-9]*/stat"))
    for path in statuses:
        with suppress(OSError):
            state, _, process_group = path.read_bytes().rpartition(b")")[2].split()[:3]
            if int(process_group) == group and state != b"Z":
                return True
    return not statuses
