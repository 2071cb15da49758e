import os
import signal
import subprocess
import sys

import pytest
from click.testing import CliRunner

import auditor
from auditor.cli import main
from auditor.recording.environment import environment
from tests.conftest import ROOT

SEND = f"""
import os, urllib.request
def send():
    for line in open({str(ROOT / "fixtures/spans/otlp-genai.jsonl")!r}, "rb"):
        address = os.environ["OTEL_EXPORTER_OTLP_TRACES_ENDPOINT"]
        urllib.request.urlopen(urllib.request.Request(address, line, {{"Content-Type": "application/json"}}))
"""
RECORD = """
import signal
signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job inherits it ignored
from auditor.cli import main; main()
"""
posix_only = pytest.mark.skipif(os.name != "posix", reason="signals and process groups")


def run(folder, code, *flags):
    return CliRunner().invoke(
        main, ["record", "-o", str(folder), *flags, "--", sys.executable, "-c", SEND + code]
    )


def started(folder, code):
    words = ["record", "-o", str(folder), "--", sys.executable, "-c", SEND + code]
    command = [sys.executable, "-c", RECORD, *words]
    return subprocess.Popen(command, cwd=ROOT, stdout=subprocess.PIPE, start_new_session=True)


def test_it_keeps_what_is_sent_at_exit_and_exits_with_the_commands_code(tmp_path):
    baseline = tmp_path / "baseline.json"
    done = run(
        tmp_path / "t", "import atexit; atexit.register(send); exit(7)", "--save-baseline", str(baseline)
    )
    assert (done.exit_code, auditor.audit(tmp_path / "t", jobs=1).totals.runs) == (7, 1)
    assert "no baseline was saved" in done.stderr
    assert not baseline.exists()


def test_it_says_what_to_switch_on(tmp_path):
    done = run(tmp_path, "")
    assert (done.exit_code, "no span arrived" in done.stderr) == (0, True)


def test_two_recordings_are_not_mixed_unasked(tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    codes = [run(tmp_path, "send()", *flags).exit_code for flags in ([], [], ["--append"])]
    assert (codes, len(list(tmp_path.iterdir()))) == ([0, 2, 0], 3)
    run(tmp_path, "send()", "--replace")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["notes.txt", "recording-3.jsonl"]


def test_a_command_that_cannot_start_replaces_nothing(tmp_path):
    assert auditor.record([sys.executable, "-c", SEND + "send()"], tmp_path).spans == 8
    with pytest.raises(auditor.InputError, match="no-such-command: cannot be run"):
        auditor.record(["no-such-command"], tmp_path, replace=True)
    assert len(list(tmp_path.iterdir())) == 1


@posix_only
@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM"])
@pytest.mark.parametrize("kill", ["kill", "killpg"])
def test_a_signal_reaches_the_command_once_and_its_last_spans_are_kept(tmp_path, name, kill):
    code = f"""
import signal, time
got = []
signal.signal(signal.{name}, lambda *_: got.append(1))
signal.alarm(60)  # a lost signal must fail the test, not hang it
print(flush=True)
while not got: time.sleep(0.01)
time.sleep(0.2); send(); exit(40 + len(got))
"""
    with started(tmp_path, code) as process:
        process.stdout.readline()
        getattr(os, kill)(process.pid, getattr(signal, name))
        assert process.wait(30) == 41
    assert (tmp_path / "recording-1.jsonl").read_bytes().count(b"\n") == 8


@posix_only
def test_a_process_that_outlives_a_killed_command_is_waited_for(tmp_path):
    code = "import time\nif os.fork(): os.kill(os.getpid(), 9)\ntime.sleep(0.6); send()"
    with started(tmp_path, code) as process:
        assert process.wait(30) == 128 + signal.SIGKILL
    assert (tmp_path / "recording-1.jsonl").read_bytes().count(b"\n") == 8


def test_what_would_lose_spans_is_overridden_and_the_rest_is_kept():
    theirs = {
        "OTEL_EXPORTER_OTLP_PROTOCOL": "grpc",
        "OTEL_EXPORTER_OTLP_HEADERS": "key=secret",
        "OTEL_TRACES_SAMPLER": "traceidratio",
        "OTEL_LOG_USER_PROMPTS": "0",
        "NO_PROXY": "inside",
    }
    ours = environment(theirs, "http://127.0.0.1:1")
    assert [ours.get(name) for name in theirs] == [
        "http/protobuf",
        None,
        "always_on",
        "0",
        "inside,127.0.0.1",
    ]


def test_a_recording_that_lost_spans_is_no_baseline(tmp_path):
    damaged = "urllib.request.urlopen(os.environ['OTEL_EXPORTER_OTLP_TRACES_ENDPOINT'], b'?')"
    code = f"send()\ntry: {damaged}\nexcept OSError: pass"
    done = run(tmp_path / "t", code, "--save-baseline", str(tmp_path / "b.json"))
    assert (done.exit_code, (tmp_path / "b.json").exists()) == (2, False)


def test_a_baseline_with_no_folder_is_refused_before_the_evals_run(tmp_path):
    done = run(tmp_path / "t", "send()", "--save-baseline", str(tmp_path / "no" / "b.json"))
    assert (done.exit_code, (tmp_path / "t").exists()) == (2, False)
