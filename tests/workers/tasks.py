"""Work for the tests to hand to workers, which import it by name."""

import os
import signal
import time
from pathlib import Path

from auditor.errors import InputError


def process_id(_):
    return os.getpid()


def late_square(number):
    print("noise on standard output")
    time.sleep(0.02 * (number % 3 == 0))
    return number * number


def refuse(number):
    if number == 2:
        raise InputError("two is refused")
    return number


def die(spared_pid, _):
    """Kills the process that runs it, unless that is the one to spare."""
    if os.getpid() != spared_pid:
        os.kill(os.getpid(), signal.SIGKILL)
    time.sleep(0.01)


def meet(processes, folder):
    """Waits until that many processes are running it, and returns this one's id."""
    Path(folder, str(os.getpid())).touch()
    deadline = time.monotonic() + 60
    while len(list(folder.iterdir())) < processes and time.monotonic() < deadline:
        time.sleep(0.01)
    return os.getpid()


def touch(path):
    Path(path).touch()


def stall(folder):
    """Marks this process as working, and works until the mark is removed."""
    mark = Path(folder, str(os.getpid()))
    mark.touch()
    deadline = time.monotonic() + 600
    while mark.exists() and time.monotonic() < deadline:
        time.sleep(0.02)


def die_once(marker, function, item):
    try:
        Path(marker).touch(exist_ok=False)
    except FileExistsError:
        return function(item)
    os.kill(os.getpid(), signal.SIGKILL)
    return None
