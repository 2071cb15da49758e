import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

ROOT = Path(__file__).parents[2]
# The real command, with reading replaced by work that never ends, so that the signal cannot come too late.
STALLED_AUDIT = """
import functools, signal, sys
from auditor.cli import main
from auditor.workers import Workers
from tests.workers.tasks import stall

signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job inherits it ignored
folder, real = sys.argv[1], Workers.map
Workers.map = lambda self, _, items, label, **__: real(self, stall, [folder] * 50 if items else [], label)
main(["audit", "fixtures/own", *sys.argv[2:]])
"""


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


@pytest.fixture
def stalled(tmp_path):
    """Starts an audit, and gives its process and the ids of those at work for it."""
    started = []

    def start(jobs):
        folder = tmp_path / "working"
        folder.mkdir()
        command = [sys.executable, "-c", STALLED_AUDIT, folder, "-j", str(jobs), "-o", tmp_path / "audit.txt"]
        started.append(
            subprocess.Popen(command, cwd=ROOT, stderr=subprocess.PIPE, text=True, start_new_session=True)
        )
        wait_until(lambda: len(list(folder.iterdir())) == jobs or started[0].poll() is not None)
        assert started[0].poll() is None, started[0].stderr.read()
        return started[0], [int(path.name) for path in folder.iterdir()]

    yield start
    started[0].kill()


def has_ended(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.mark.parametrize("jobs", [1, 2])
def test_ctrl_c_stops_everything_quietly(stalled, jobs, tmp_path):
    audit, working = stalled(jobs)
    os.killpg(audit.pid, signal.SIGINT)  # as a terminal does
    _, said = audit.communicate(timeout=120)
    assert (audit.returncode, said) == (130, "Interrupted. Nothing was written.\n")
    assert all(map(has_ended, working))
    assert not (tmp_path / "audit.txt").exists()


def test_busy_workers_do_not_outlive_a_killed_audit(stalled):
    audit, working = stalled(2)
    audit.kill()
    assert audit.communicate(timeout=120)[1] == ""
    wait_until(lambda: all(map(has_ended, working)))


def test_a_killed_worker_fails_the_audit_with_a_message(stalled, tmp_path):
    audit, working = stalled(2)
    (worker,) = set(working) - {audit.pid}
    os.kill(worker, signal.SIGKILL)
    wait_until(lambda: has_ended(worker))
    # The audit's own process notices when it has finished its task.
    wait_until(lambda: (tmp_path / "working" / str(audit.pid)).unlink(True) or audit.poll() is not None)
    _, said = audit.communicate(timeout=120)
    assert audit.returncode not in (0, 1)
    assert "worker process" in said
    assert "Traceback" not in said
    assert not (tmp_path / "audit.txt").exists()
