import socket
import sys
from functools import partial
from pathlib import Path
from types import ModuleType

import distributed
import pytest
from click.testing import CliRunner

from auditor.cli import main
from auditor.errors import InputError
from auditor.readers import batches
from auditor.readers import tasks as reading
from auditor.savings import runs, sampling
from auditor.workers import WorkerDiedError, Workers, cluster
from tests.workers import tasks

ROOT = Path(__file__).parents[2]
# Even with no dashboard the scheduler serves HTTP, and would take port 8787 for it.
LOOPBACK = {
    "host": "127.0.0.1",
    "dashboard_address": "127.0.0.1:0",
    "scheduler_kwargs": {"dashboard": False, "allowed_failures": 1},
    "silence_logs": 60,
}


@pytest.fixture(scope="module")
def address():
    with pytest.MonkeyPatch.context() as patch:
        # A new worker runs the main module again, and Streamlit's test driver leaves its script there.
        patch.setitem(sys.modules, "__main__", ModuleType("__main__"))
        with distributed.LocalCluster(n_workers=2, threads_per_worker=1, memory_limit=0, **LOOPBACK) as local:
            yield local.scheduler_address
            local.wait_for_workers(2, timeout=60)  # closing fails while a killed worker is being restarted


def audit(*options):
    traces = ["fixtures/own", "fixtures/logs", "fixtures/spans"]
    result = CliRunner().invoke(main, ["audit", *traces, "--format", "json", *options])
    assert result.exit_code == 0, result.output
    return result.stdout_bytes


def test_the_audit_is_the_same_wherever_it_runs(address, monkeypatch, tmp_path):
    monkeypatch.chdir(ROOT)
    monkeypatch.setattr(reading, "TASK_FILES", 5)
    monkeypatch.setattr(batches, "BATCH_BYTES", 10_000)
    monkeypatch.setattr(sampling, "WHOLE_CALLS", 10)  # so that the replays run on the workers too
    monkeypatch.setattr(runs, "_BATCH_CALLS", 50)
    alone = audit("--jobs", "1")
    assert audit("--jobs", "2") == alone
    assert audit("--scheduler", address) == alone

    def map_with_a_death(self, function, items, label, **options):
        fatal = partial(tasks.die_once, tmp_path / "died", function)
        return real_map(self, fatal, items, label, **options)

    real_map = Workers.map
    monkeypatch.setattr(Workers, "map", map_with_a_death)
    assert audit("--scheduler", address) == alone
    assert (tmp_path / "died").exists()


def test_an_error_keeps_its_type(address):
    with pytest.raises(InputError, match="two is refused"), Workers(scheduler=address) as workers:
        list(workers.map(tasks.refuse, range(5), ""))


def test_a_task_that_kills_every_worker_is_an_error(address):
    with pytest.raises(WorkerDiedError, match="memory-limit"), Workers(scheduler=address) as workers:
        list(workers.map(partial(tasks.die, None), [2], ""))


def test_a_cluster_with_no_workers_is_not_waited_on_for_ever(monkeypatch):
    monkeypatch.setattr(cluster, "NO_WORKERS_TIMEOUT_S", 0)
    with (
        distributed.LocalCluster(n_workers=0, **LOOPBACK) as empty,
        Workers(scheduler=empty.scheduler_address) as workers,
        pytest.raises(WorkerDiedError, match="no workers"),
    ):
        list(workers.map(abs, [1], ""))


def test_a_scheduler_that_does_not_answer_gets_a_message(monkeypatch):
    monkeypatch.setattr(cluster, "CONNECT_TIMEOUT_S", 0.3)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        with pytest.raises(InputError, match="no Dask scheduler answers"):
            list(Workers(scheduler=f"tcp://127.0.0.1:{closed.getsockname()[1]}").map(abs, [1], ""))


def test_without_dask_the_extra_is_named(address, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(InputError, match=r"boundary-audit\[cluster\]"):
        list(Workers(scheduler=address).map(abs, [1], ""))
