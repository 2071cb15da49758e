"""Each way of losing spans either loses none, or is reported, marks the folder and stops a baseline."""

import os
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

import auditor
from auditor.cli import main
from auditor.recording import child, receiver
from auditor.recording.environment import environment
from tests.recording.scripted import tokens

posix_only = pytest.mark.skipif(os.name != "posix", reason="signals and process groups")


def record(script):
    words = ["record", "-o", "traces", "--save-baseline", "baseline.json", "--", sys.executable, "-c"]
    done = CliRunner().invoke(main, [*words, f"from by_hand import call, span\nimport os, sys\n{script}"])
    return done.stderr, auditor.audit("traces", jobs=1)


def assert_reported(said, audit, words):
    assert words in said
    assert (audit.coverage.skipped_lines, Path("baseline.json").exists()) == (1, False)


def test_a_batch_too_large_for_the_projects_exporter_is_kept(project):
    script = """
from opentelemetry import trace
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.trace import TracerProvider, export
os.environ["OTEL_BSP_SCHEDULE_DELAY"] = "60000"
provider = TracerProvider()
provider.add_span_processor(export.BatchSpanProcessor(OTLPSpanExporter()))
trace.set_tracer_provider(provider)
for _ in range(32): call(image="x" * 2_100_000)
"""
    said, audit = record(script)
    assert (tokens(audit)["calls"], "warning" in said) == (32, False)


def test_a_span_too_large_to_store_is_reported(project, monkeypatch):
    monkeypatch.setattr(receiver, "MOST_BYTES", 100_000)
    said, audit = record("call(image='x' * 200_000); call()")
    assert_reported(said, audit, "1 span started and never arrived")
    assert tokens(audit)["calls"] == 1


def test_javascript_can_flush_thousands_of_spans_at_once():
    """Its exporter fails every batch of a flush after the 30th, and a batch has 512 spans unless we say."""
    batch = int(environment({}, "http://127.0.0.1:1").get("OTEL_BSP_MAX_EXPORT_BATCH_SIZE", 512))
    assert 30 * batch >= 15_000


def test_a_process_that_ends_abruptly_loses_only_its_open_spans_and_those_are_reported(project):
    said, audit = record("call(); call(); open_span = span(); os._exit(0)")
    assert_reported(said, audit, "1 span started and never arrived")
    assert tokens(audit)["calls"] == 2


def test_a_span_that_is_never_ended_is_kept(project):
    said, audit = record("span()")
    assert (tokens(audit)["calls"], "warning" in said) == (1, False)


def test_odd_values_lose_no_span(project):
    said, audit = record(
        r"call(text='\ud800\n\u2028', ratio=float('nan'), huge=10**30, data=b'\xff', items=[1, None])"
    )
    assert (tokens(audit)["calls"], "warning" in said) == (1, False)


def test_a_span_that_ends_while_another_is_being_sent_is_kept(project):
    script = """
from boundary_audit_bootstrap import recorder
inner, connect = span(), recorder._connect
def interrupted():  # as a finalizer would, in the middle of a message
    recorder._connect = connect
    inner.end()
    return connect()
recorder._connect, recorder._connection.socket = interrupted, None
call()
"""
    assert tokens(record(script)[1])["calls"] == 2


@posix_only
@pytest.mark.parametrize(
    ("straggler", "at_a_terminal"),
    [
        ("subprocess.Popen(['cat', 'fifo'])", False),
        ("subprocess.Popen(['cat', 'fifo'], close_fds=False)", True),
        (
            "subprocess.Popen([sys.executable, '-uc', 'print(); open(\"fifo\").read()'], "
            "start_new_session=True, stdout=-1).stdout.readline()",
            False,
        ),
    ],
    ids=["in the group", "at a terminal", "in a session of its own"],
)
def test_a_process_that_outlives_the_command_is_reported(project, monkeypatch, straggler, at_a_terminal):
    monkeypatch.setattr(child, "_STRAGGLERS_S", 0.1)
    monkeypatch.setattr(child, "_has_the_terminal", lambda: at_a_terminal)
    os.mkfifo("fifo")
    try:
        said, audit = record(f"import subprocess; call(); {straggler}")
    finally:
        os.close(os.open("fifo", os.O_RDWR))  # this ends the straggler
    assert_reported(said, audit, "a process outlived the command")


@posix_only
def test_a_process_that_keeps_sending_is_waited_for(project, monkeypatch):
    monkeypatch.setattr(child, "_STRAGGLERS_S", 1.5)
    said, audit = record(
        "import time\ncall()\nif not os.fork():\n    for _ in range(10): time.sleep(0.2); call()"
    )
    assert (tokens(audit)["calls"], "warning" in said) == (11, False)


@posix_only
def test_a_disk_that_is_briefly_full_hides_no_later_span(project):
    import resource

    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    script = """
call(); call(padding="x" * 100_000); call()
"""

    def fill_the_disk_once(arrival):
        size = arrival.files[0].stat().st_size
        resource.setrlimit(resource.RLIMIT_FSIZE, (size + 5000, limits[1]))

    try:
        done = auditor.record(
            [sys.executable, "-c", f"from by_hand import call{script}"], "traces", on_spans=fill_the_disk_once
        )
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    audit = auditor.audit("traces", jobs=1)
    assert (done.refused, done.spans) == ({"could not be written: File too large": 1}, 2)
    assert (tokens(audit)["calls"], audit.coverage.skipped_lines) == (2, 1)
