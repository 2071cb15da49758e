"""The connection to the `record` process: one line of JSON for each message, and one for its answer.

A message is stored before it is answered, so nothing waits in a buffer for a killed process to lose it.
"""

from __future__ import annotations

import json
import os
import sys
import threading
from _socket import AF_INET, SOCK_STREAM, socket  # test plugins replace `socket.socket` to block the network
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

VARIABLE = "BOUNDARY_AUDIT_RECORDING"
SETTINGS: dict[str, Any] = json.loads(os.environ[VARIABLE])


class _Socket(socket):
    def __del__(self) -> None:
        self.close()  # with no ResourceWarning, which some projects treat as an error


class _Connection:
    def __init__(self) -> None:
        self.lock = threading.RLock()
        self.socket: socket | None = None
        self.is_busy = False

    def exchange(self, line: bytes) -> dict[str, Any] | None:
        with self.lock:
            if self.is_busy:  # a finalizer or a signal handler has interrupted this thread's own message
                return _Connection().exchange(line)
            self.is_busy = True
            # The socket is put back only after a whole answer, so an interrupt cannot leave it mid-message.
            connected, self.socket = self.socket, None
            try:
                connected = connected or _connect()
                connected.sendall(line)
                answer = b""
                while not answer.endswith(b"\n"):
                    if not (received := connected.recv(65536)):
                        return None
                    answer += received
                self.socket = connected
                return dict(json.loads(answer))
            except OSError:
                return None
            finally:
                self.is_busy = False


def _connect() -> socket:
    connected = _Socket(AF_INET, SOCK_STREAM)
    connected.settimeout(None)
    connected.connect(("127.0.0.1", SETTINGS["port"]))
    return connected


_connection = _Connection()


def _after_fork() -> None:
    global _connection
    if _connection.socket:
        _connection.socket.close()
    _connection = _Connection()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)


def ask(kind: str, **facts: object) -> dict[str, Any] | None:
    """Send the `record` process a message of type `kind`, with `facts` as its fields, and wait for the reply.

    Return the reply's JSON object, which for most kinds is `{"stop": bool}`, or `None` if `record` cannot be
    reached.
    """
    text = json.dumps({"kind": kind, "lane": SETTINGS["lane"], **facts}, ensure_ascii=False)
    return _connection.exchange(text.encode(errors="replace") + b"\n")


def must_stop(answer: dict[str, Any] | None) -> bool:
    """Whether this process must stop, given the `record` process's reply to a message.

    It must if the reply says so. With no reply (`None`), it must if `record` was given a `stop` event, as by
    a trial that watches its budget.
    """
    return bool(SETTINGS["supervised"] if answer is None else answer.get("stop"))


@contextmanager
def reporting_faults(subject: str) -> Iterator[None]:
    """Swallow any exception in the block and report it to `record`, so that it does not break the project.

    `subject` says what we were working on, such as a library's name.
    """
    try:
        yield
    except Exception as error:
        ask("fault", subject=subject, error=f"{type(error).__name__}: {error}"[:300])


def wrap(owner: Any, name: str) -> Callable[[Callable[..., Any]], None]:
    """Return a decorator that monkeypatches `owner.name` with the decorated function.

    That function gets the original as its first argument.
    """
    from functools import wraps

    def replace(wrapper: Callable[..., Any]) -> None:
        original = getattr(owner, name)

        @wraps(original)
        def replacement(*args: Any, **kwargs: Any) -> Any:
            __tracebackhide__ = True
            return wrapper(original, *args, **kwargs)

        setattr(owner, name, replacement)

    return replace


def modules_on_stack() -> list[str]:
    """Return the module names of the functions on this thread's call stack, outermost first."""
    frame: Any = sys._getframe()
    names = []
    while frame:
        names.append(str(frame.f_globals.get("__name__")))
        frame = frame.f_back
    return names[::-1]
