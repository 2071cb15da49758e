"""Tests as cases, and what a caller of `record` can ask for."""

import os
import subprocess
import sys
import threading

import psutil
import pytest
from click.testing import CliRunner

import auditor
from auditor.cli import main
from auditor.recording import is_pytest, list_cases, record
from tests.conftest import ROOT
from tests.recording.scripted import tokens, write

PYTEST = [sys.executable, "-m", "pytest", "-q"]
NUMBERED = """
import os, pytest
from by_hand import call

@pytest.mark.parametrize("number", range(12))
def test_it(number):
    call()
    assert number >= int(os.environ.get("BROKEN", 0)), "too small"
"""
posix_only = pytest.mark.skipif(os.name != "posix", reason="signals and process groups")


def cli(line, *command):
    return CliRunner().invoke(main, [*line.split(), *command])


def runs(folder="traces"):
    """Each case's number of calls, and whether it passed."""
    found = auditor.audit(folder, jobs=1).runs
    calls = [sum(usage.calls for agent in run.agents for usage in agent.usage) for run in found]
    return sorted(
        (run.case.rpartition("::")[2], number, run.passed) for run, number in zip(found, calls, strict=True)
    )


def test_every_way_to_end_a_test_has_its_score(project):
    evals = """
    import os, pytest
    from by_hand import call, span

    @pytest.fixture
    def bad_teardown():
        yield
        raise OSError("no cleanup")

    def test_passes(): call()
    def test_fails(): call(); assert 1 == 2
    def test_skips(): call(); pytest.skip()
    @pytest.mark.xfail
    def test_expected_failure(): call(); assert False
    def test_teardown(bad_teardown): call()
    def test_no_model(): assert False
    def test_crashes(): call(); span(); os._exit(1)
    """
    write(project, test_evals=evals)
    done = record(PYTEST, "traces")
    assert runs() == [
        ("test_crashes", 1, 0),
        ("test_expected_failure", 1, 0),
        ("test_fails", 1, 0),
        ("test_passes", 1, 1),
        ("test_skips", 1, None),
        ("test_teardown", 1, 0),
    ]
    assert [case.lost_spans for case in done.cases] == [0] * 6 + [1]
    assert "assert 1 == 2" in done.cases[1].failure
    assert not any(b"1 == 2" in path.read_bytes() for path in done.files)
    assert (done.cases[5].outcome, done.cases[5].id, done.cases[5].files) == ("failed", None, [])


def test_a_test_is_one_run_whatever_starts_its_calls(project):
    evals = """
    import asyncio, os, subprocess, sys, threading, pytest
    from concurrent.futures import ProcessPoolExecutor
    from opentelemetry import trace
    from by_hand import call

    @pytest.fixture(scope="session")
    def pool():
        with ProcessPoolExecutor(1) as pool:
            yield pool

    @pytest.fixture(scope="session", autouse=True)
    def one_trace_for_the_session():
        with trace.get_tracer("own").start_as_current_span("session"):
            yield

    @pytest.mark.parametrize("times", [1, 2])
    def test_it(times, pool):
        for _ in range(times):
            call(**{"session.id": "always the same"})
            asyncio.run(asyncio.to_thread(call))
            thread = threading.Thread(target=call); thread.start(); thread.join()
            pool.submit(call).result()
            command = [sys.executable, "-c", "from by_hand import call; call()"]
            subprocess.run(command, env={"PYTHONPATH": "."}, check=True)
    """
    write(project, test_evals=evals)
    lost = []
    assert record(PYTEST, "traces", on_case=lambda case: lost.append(case.lost_spans)).is_complete
    assert lost == [0, 0]  # the session's span is open when the first test ends, but is not lost
    assert runs() == [("test_it[1]", 5, 1), ("test_it[2]", 10, 1)]


def test_the_spans_of_another_program_go_to_the_test_that_started_them(project):
    evals = """
    import json, os, time, urllib.request

    def export(start_ns):
        counts = [{"key": f"gen_ai.usage.{k}_tokens", "value": {"intValue": 5}} for k in ("input", "output")]
        attributes = [{"key": "gen_ai.operation.name", "value": {"stringValue": "chat"}}, *counts]
        ids = {"traceId": os.urandom(16).hex(), "spanId": os.urandom(8).hex()}
        span = {**ids, "startTimeUnixNano": start_ns, "endTimeUnixNano": start_ns, "attributes": attributes}
        body = json.dumps({"resourceSpans": [{"scopeSpans": [{"spans": [span]}]}]}).encode()
        address = os.environ["OTEL_EXPORTER_OTLP_TRACES_ENDPOINT"]
        urllib.request.urlopen(urllib.request.Request(address, body, {"Content-Type": "application/json"}))

    late = []
    def test_first(): late.append(time.time_ns()); assert False
    def test_second(): export(late[0]); export(time.time_ns()); export(time.time_ns())
    """
    write(project, test_evals=evals)
    assert [case.spans for case in record(PYTEST, "traces").cases] == [1, 2]
    assert runs() == [("test_first", 1, 0), ("test_second", 2, 1)]


def test_cases_that_the_project_names_keep_their_names(project):
    evals = """
    from opentelemetry import trace
    from by_hand import call

    def named(name):
        with trace.get_tracer("own").start_as_current_span("case", attributes={"test.case.name": name}):
            call()

    def test_one(): named("alone")
    def test_many(): named("first"); named("second"); assert False
    """
    write(project, test_evals=evals)
    record(PYTEST, "traces")
    assert runs() == [("alone", 1, 1), ("first", 1, None), ("second", 1, None)]


def test_pytest_inside_a_test_makes_no_cases(project):
    outer = "import pytest\ndef test_outer(): pytest.main(['inner.py'])"
    write(project, test_evals=outer, inner=NUMBERED)
    record(PYTEST, "traces")
    assert runs() == [("test_outer", 12, 1)]


def test_the_check_has_scores_without_a_file_and_a_pack_keeps_them(project, monkeypatch):
    write(project, test_evals=NUMBERED)
    done = cli("record -o before --repeats 2 --save-baseline baseline.json --", *PYTEST)
    assert "12 cases in 24 runs: 24 passed." in done.stderr
    monkeypatch.setenv("BROKEN", "9")
    assert cli("record -o after --", *PYTEST).exit_code == 1
    done = cli("check after --baseline baseline.json --jobs 1")
    assert (done.exit_code, "The mean score fell" in done.stdout) == (1, True)
    auditor.pack("after", "after.parquet", jobs=1)
    assert auditor.audit("after.parquet", jobs=1).quality.pass_rate == 0.25


def test_a_file_of_scores_outranks_the_outcomes_and_older_baselines_are_checked_as_before(project):
    from msgspec.structs import replace

    write(project, test_evals=NUMBERED)
    done = record(PYTEST, "traces")
    (project / "scores.csv").write_text("run,score\n" + "".join(f"{case.id},0.5\n" for case in done.cases))
    now, scored = auditor.audit("traces", jobs=1), auditor.audit("traces", scores="scores.csv", jobs=1)
    assert (now.quality.mean_score, scored.quality.mean_score) == (1, 0.5)
    assert auditor.check_against(now, replace(now, quality=None), strict=True).passed
    assert "The baseline has scores and these runs have none" in auditor.check_against(now, scored).headline


def test_cases_are_listed_without_running_and_then_run_in_the_order_asked(project, tmp_path, monkeypatch):
    write(project, test_evals=NUMBERED)
    monkeypatch.chdir(tmp_path)
    names = list_cases(PYTEST, cwd=project, env={"BROKEN": "99"})
    assert names == [f"test_evals.py::test_it[{number}]" for number in range(12)]

    ended, calls = [], []
    done = record(
        [*PYTEST, "-x"],
        "traces",
        cwd=project,
        env={"BROKEN": "5"},
        log="output.log",
        select=[names[7], names[2], "gone", names[9]],
        on_case=ended.append,
        on_spans=lambda arrival: calls.append(
            (arrival.case, tokens(auditor.audit(arrival.files, jobs=1))["calls"])
        ),
    )
    assert [(case.name, case.outcome) for case in ended] == [
        (names[7], "passed"),
        (names[2], "failed"),
        (names[9], "passed"),
    ]
    assert (ended == done.cases, "too small" in ended[1].failure, ended[0].duration_s > 0) == (
        True,
        True,
        True,
    )
    assert calls == [(case.name, 1) for case in ended]
    assert [run.id for run in auditor.audit(ended[1].files, jobs=1).runs] == [ended[1].id]
    assert "1 failed, 2 passed" in (tmp_path / "output.log").read_text()
    assert [path for path in done.imported if project in path.parents] == [
        project / "by_hand.py",
        project / "test_evals.py",
    ]


def test_a_suite_that_cannot_be_collected_is_not_listed(project):
    write(project, test_evals=NUMBERED, test_broken="import no_such_module")
    with pytest.raises(auditor.InputError, match="no_such_module"):
        list_cases(PYTEST)


def test_a_whole_command_can_be_a_case(project):
    for name, code in (("good", 0), ("bad", 3)):
        script = f"from by_hand import call; call(); call(); exit({code})"
        record([sys.executable, "-c", script], "traces", append=True, case=name)
    assert runs() == [("bad", 2, 0), ("good", 2, 1)]


@posix_only
def test_a_stop_ends_the_whole_group_and_leaves_its_case_unscored(project):
    evals = """
    import pathlib, subprocess, time
    from by_hand import call

    def test_first(): call()
    def test_runaway():
        deaf = subprocess.Popen(["sh", "-c", "trap '' INT; echo; exec sleep 60"], stdout=subprocess.PIPE)
        deaf.stdout.readline()
        pathlib.Path("pid").write_text(str(deaf.pid))
        call(); time.sleep(60)
    def test_never(): call()
    """
    write(project, test_evals=evals)
    stop = threading.Event()
    done = record(
        PYTEST, "traces", repeats=2, stop=stop, on_spans=lambda new: "runaway" in new.case and stop.set()
    )
    assert ([case.outcome for case in done.cases], done.interrupted, done.outlived) == (
        ["passed", "interrupted"],
        True,
        False,
    )
    assert runs() == [("test_first", 1, 1), ("test_runaway", 1, None)]
    pid = int((project / "pid").read_text())
    assert not psutil.pid_exists(pid) or psutil.Process(pid).status() == psutil.STATUS_ZOMBIE


def test_an_error_in_a_callback_stops_the_command_and_is_raised(project):
    write(project, test_evals=NUMBERED)
    with pytest.raises(ZeroDivisionError):
        record(PYTEST, "traces", on_case=lambda _: 1 / 0)
    assert len(runs()) == 1


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("uv run pytest -q", True),
        (".venv/bin/py.test", True),
        ("python -mpytest", True),
        ("python pytest_like.py", False),
    ],
)
def test_pytest_is_recognised(line, expected):
    assert is_pytest(line.split()) is expected


@posix_only
def test_a_process_outside_the_group_starts_no_test_after_its_watcher_is_killed(project):
    evals = """
    import os, pathlib, signal, time
    def test_first():
        parent = os.getppid()
        os.kill(int(os.environ["WATCHER"]), signal.SIGKILL)
        while os.getppid() == parent: time.sleep(0.01)
    def test_second(): pathlib.Path("ran").touch()
    """
    write(project, test_evals=evals)
    watcher = """
import os, sys, threading, auditor
escape = "import subprocess, sys; subprocess.run([sys.executable, '-m', 'pytest'], start_new_session=True)"
os.environ["WATCHER"] = str(os.getpid())
auditor.record([sys.executable, "-c", escape], "traces", stop=threading.Event())
"""
    env = {**os.environ, "PYTHONPATH": str(ROOT)}
    done = subprocess.run(
        [sys.executable, "-c", watcher], env=env, capture_output=True, text=True, timeout=120
    )
    assert ("the recording was stopped" in done.stdout, (project / "ran").exists()) == (True, False)
