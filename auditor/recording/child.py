"""Runs the command so that it gets each signal once, and reports its end as a shell would."""

import os
import signal
import subprocess
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress

from auditor.errors import InputError

_SIGNALS = [
    getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT") if hasattr(signal, name)
]
_FROM_KEYBOARD = (signal.SIGINT, getattr(signal, "SIGQUIT", None))
_STRAGGLERS_S = 5.0  # for processes that outlive the command to send their last spans
_POLL_S = 0.05


def run_child(command: Sequence[str], environment: Mapping[str, str], settle: Callable[[], None]) -> int:
    """`settle` runs after the command, while a signal still cannot cut it short."""
    on_main_thread = threading.current_thread() is threading.main_thread()
    # At a terminal it must share our group to read the keyboard. Elsewhere, a signal to our group would
    # reach it twice, and the second would interrupt its flush.
    own_group = os.name == "posix" and on_main_thread and not _has_the_terminal()
    child: subprocess.Popen[bytes] | None = None
    signals: list[int] = []

    def pass_on(number: int, _: object = None) -> None:
        signals.append(number)
        with suppress(ProcessLookupError, PermissionError):
            if child and own_group:
                os.killpg(child.pid, number)
            elif child and number not in _FROM_KEYBOARD:
                child.send_signal(number)

    with _handling(_SIGNALS if on_main_thread else [], pass_on):
        try:
            started = subprocess.Popen(command, env=environment, process_group=0 if own_group else None)
        except OSError as error:
            raise InputError(
                f"{command[0]}: cannot be run: {error.strerror}. Check the command after --."
            ) from None
        early, child = signals[:], started
        for number in early:
            pass_on(number)
        code = child.wait()
        deadline_s = time.monotonic() + _STRAGGLERS_S
        while own_group and _is_alive(child.pid) and time.monotonic() < deadline_s:
            time.sleep(_POLL_S)
        settle()
    return code if code >= 0 else 128 - code


@contextmanager
def _handling(numbers: list[int], handler: Callable[[int, object], None]) -> Iterator[None]:
    """One that is ignored, as under nohup, stays so."""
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


def _is_alive(group: int) -> bool:
    try:
        os.killpg(group, 0)
    except OSError:
        return False
    return True
