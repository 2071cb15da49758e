import os
import pickle
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from importlib import import_module

import psutil
import pytest

import auditor
from auditor.errors import InputError
from auditor.workers import WorkerDiedError, Workers, mapping
from tests.workers import tasks
from tests.workers.test_interrupt import ROOT, wait_until


@pytest.mark.parametrize("jobs", [1, 3])
def test_results_come_in_order_with_progress(jobs):
    told = []
    with Workers(jobs, progress=lambda *step: told.append(step)) as workers:
        assert list(workers.map(tasks.late_square, range(30), "Squaring")) == [n * n for n in range(30)]
    assert told == [("Squaring", done, 30) for done in range(31)]


def test_small_work_stays_here_and_one_pool_does_the_rest(monkeypatch):
    monkeypatch.setattr(mapping, "_cores", lambda: 2)
    with Workers() as workers:
        assert set(workers.map(tasks.process_id, range(3), "")) == {os.getpid()}
        pool = {pid for _ in range(3) for pid in workers.map(tasks.process_id, range(7), "")}
    (worker,) = pool - {os.getpid()}
    assert not psutil.pid_exists(worker)


@pytest.mark.parametrize("jobs", [2, 3])
def test_as_many_tasks_as_jobs_run_at_once_and_one_of_them_here(jobs, tmp_path):
    with Workers(jobs) as workers:
        pool = set(workers.map(partial(tasks.meet, jobs), [tmp_path] * jobs, ""))
    assert len(pool) == jobs
    assert os.getpid() in pool


def test_a_worker_that_is_started_early_imports_meanwhile(tmp_path, monkeypatch):
    (tmp_path / "marks_its_import.py").write_text(f"open({str(tmp_path / 'imported')!r}, 'w').close()")
    monkeypatch.syspath_prepend(tmp_path)
    with Workers(2) as workers:
        workers.start_early("marks_its_import")
        wait_until((tmp_path / "imported").exists)
    assert "marks_its_import" not in sys.modules


@pytest.mark.parametrize("options", [{"jobs": 1}, {"scheduler": "tcp://unused"}])
def test_only_a_pool_is_started_early(options, monkeypatch):
    monkeypatch.setattr("auditor.workers.cluster.Cluster", lambda address: pytest.fail("it connected"))
    before = psutil.Process().children()
    with Workers(**options) as workers:
        workers.start_early("json")
        assert psutil.Process().children() == before


@pytest.mark.parametrize(("large_bytes", "starts"), [(10, True), (10**9, False)])
def test_an_audit_starts_early_only_on_large_input(large_bytes, starts, monkeypatch):
    calls = []
    monkeypatch.setattr("auditor.api._LARGE_BYTES", large_bytes)
    monkeypatch.setattr(
        Workers, "start_early", lambda self, *modules: calls.append(list(map(import_module, modules)))
    )
    assert auditor.audit(ROOT / "fixtures" / "own").totals.runs
    assert bool(calls) == starts


def test_closing_stops_every_feeder_thread():
    before = threading.active_count()
    with Workers(4) as workers:
        list(workers.map(abs, range(9), ""))
    assert threading.active_count() <= before


def test_work_does_not_run_far_ahead_of_its_reader(tmp_path):
    with Workers(2) as workers:
        results = workers.map(tasks.touch, [tmp_path / str(n) for n in range(200)], "")
        next(results)
        # Tasks start in order, so all that were handed in before this one have started when it is done.
        list(workers.map(tasks.process_id, [0], ""))
    assert 0 < len(list(tmp_path.iterdir())) <= 16


def test_an_error_keeps_its_type():
    with pytest.raises(InputError, match="two is refused"), Workers(2) as workers:
        list(workers.map(tasks.refuse, range(5), ""))


def test_a_worker_that_dies_is_an_error():
    with pytest.raises(WorkerDiedError, match=r"signal 9.*--jobs"), Workers(2) as workers:
        list(workers.map(partial(tasks.die, os.getpid()), range(50), ""))


def start_workers_with(code, folder, monkeypatch):
    (folder / "sitecustomize.py").write_text(code)
    monkeypatch.setenv("PYTHONPATH", str(folder))


def test_a_worker_may_print_while_it_starts(tmp_path, monkeypatch):
    start_workers_with("print('Loaded', end='', flush=True)", tmp_path, monkeypatch)
    (meeting := tmp_path / "meeting").mkdir()
    with Workers(2) as workers:
        assert len(set(workers.map(partial(tasks.meet, 2), [meeting] * 2, ""))) == 2


@pytest.mark.parametrize("side", ["parent", "worker"])
def test_no_memory_to_receive_a_message_is_an_error(side, tmp_path, monkeypatch):
    def load(_):
        raise MemoryError

    if side == "parent":
        monkeypatch.setattr(pickle, "load", load)
    else:
        code = "import pickle\ndef load(_):\n    raise MemoryError\npickle.load = load"
        start_workers_with(code, tmp_path, monkeypatch)
    with pytest.raises(WorkerDiedError, match="memory"), Workers(2) as workers:
        list(workers.map(tasks.late_square, range(30), ""))


def test_no_jobs_is_refused():
    with pytest.raises(InputError, match="1 or more"):
        Workers(0)


def test_threads_can_each_have_a_pool():
    def total(count):
        with Workers(2) as workers:
            return sum(workers.map(abs, range(count), ""))

    with ThreadPoolExecutor() as threads:
        assert list(threads.map(total, [10, 20])) == [45, 190]


def test_a_script_with_no_main_guard_runs_once(tmp_path):
    script = tmp_path / "script.py"
    script.write_text(
        "from auditor.workers import Workers\n"
        "with Workers(2) as workers:\n"
        "    print(sum(workers.map(abs, range(10), '')))\n"
    )
    done = subprocess.run([sys.executable, script], capture_output=True, text=True, timeout=120)
    assert (done.stdout, done.stderr) == ("45\n", "")
