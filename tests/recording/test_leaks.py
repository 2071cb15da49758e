"""A recording sends nothing anywhere else, and leaves the project's own set-up working."""

import json
import os
import subprocess
import sys

import pytest
from click.testing import CliRunner

import auditor
from auditor.cli import main
from auditor.recording.environment import BOOTSTRAP, environment
from tests.recording.scripted import tokens, write

ENDPOINT = "http://127.0.0.1:1"
CONTENT = "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT"
OWN = """
import os
from opentelemetry import trace
from opentelemetry.sdk.trace import TracerProvider, export, sampling
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter
from by_hand import call

def own_tracing(exporter, **options):
    provider = TracerProvider(**options)
    provider.add_span_processor(export.SimpleSpanProcessor(exporter))
    trace.set_tracer_provider(provider)

collector = InMemorySpanExporter()
"""


def record(script, **options):
    """Return the number of model calls in the recording. The script's own assertions must hold."""
    done = auditor.record([sys.executable, "-c", script], "traces", **options)
    assert (done.exit_code, done.faults) == (0, {})
    return done.spans and tokens(auditor.audit("traces", jobs=1))["calls"]


def test_an_opt_out_from_telemetry_holds_while_the_spans_still_reach_us(project):
    script = """
assert os.environ["OTEL_SDK_DISABLED"] == "true"
own_tracing(collector); call()
assert not collector.get_finished_spans()
"""
    assert record(OWN + script, env={"OTEL_SDK_DISABLED": "true"}) == 1


def test_logs_and_metrics_go_to_no_other_collector():
    theirs = {
        f"OTEL_{name}": "theirs"
        for signal in ("LOGS", "METRICS")
        for name in (
            f"{signal}_EXPORTER",
            f"EXPORTER_OTLP_{signal}_ENDPOINT",
            f"EXPORTER_OTLP_{signal}_HEADERS",
        )
    }
    ours = environment({**theirs, "OTEL_CONFIG_FILE": "theirs"}, ENDPOINT)
    assert "theirs" not in ours.values()
    assert (ours["OTEL_LOGS_EXPORTER"], ours["OTEL_LOG_USER_PROMPTS"]) == ("none", "1")


def test_prompts_are_not_logged_where_a_settings_file_outranks_our_endpoint(project):
    (project / ".claude").mkdir()
    settings = {"env": {"OTEL_EXPORTER_OTLP_LOGS_ENDPOINT": "http://127.0.0.1:2"}}
    (project / ".claude" / "settings.json").write_text(json.dumps(settings), encoding="utf-8-sig")
    script = "import os; exit('OTEL_LOG_USER_PROMPTS' in os.environ or 'OTEL_LOG_TOOL_DETAILS' in os.environ)"
    done = CliRunner().invoke(main, ["record", "-o", "traces", "--", sys.executable, "-c", script])
    assert (done.exit_code, "settings.json names another collector" in done.stderr) == (0, True)


def test_the_projects_collector_gets_no_more_content_than_before(project):
    script = f"""
own_tracing(collector); call(prompt="a long prompt")
assert {CONTENT!r} not in os.environ
assert collector.get_finished_spans()[0].attributes["prompt"] == "a long p"
"""
    assert record(OWN + script, env={"OTEL_ATTRIBUTE_VALUE_LENGTH_LIMIT": "8"}) == 1


def test_a_project_that_exports_only_to_us_gets_whole_content(project):
    script = f"""
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
own_tracing(OTLPSpanExporter()); call(prompt="a long prompt")
assert os.environ[{CONTENT!r}] == "SPAN_ONLY"
"""
    assert record(OWN + script, env={"OTEL_ATTRIBUTE_VALUE_LENGTH_LIMIT": "8"}) == 1
    [file] = (project / "traces").iterdir()
    assert file.read_text().count("a long prompt") == 1


@pytest.mark.parametrize(
    ("sampler", "env"), [("sampling.ALWAYS_OFF", {}), ("None", {"OTEL_TRACES_SAMPLER": "always_off"})]
)
def test_spans_that_the_projects_sampler_drops_reach_only_us(project, sampler, env):
    script = f"""
own_tracing(collector, sampler={sampler}); call()
assert not collector.get_finished_spans()
"""
    assert record(OWN + script, env=env) == 1


def test_without_instrumenting_only_exported_spans_are_kept(project):
    assert record("from by_hand import call; call()", instrument=False) == 0


@pytest.mark.skipif(os.name != "posix", reason="the env command")
def test_the_projects_own_path_and_sitecustomize_still_work(project):
    write(project, src__sitecustomize="MARK = 'theirs'")
    script = "import by_hand, sitecustomize; assert sitecustomize.MARK; by_hand.call()"
    assert record(script, env={"PYTHONPATH": "src"}) == 1
    assert auditor.record(["env", "PYTHONPATH=src", sys.executable, "-c", script], "other").spans == 1


def test_the_bootstrap_does_nothing_unless_record_started_the_process():
    script = "import sys; exit('boundary_audit_bootstrap' in sys.modules)"
    subprocess.run(
        [sys.executable, "-c", script], env={**os.environ, "PYTHONPATH": str(BOOTSTRAP)}, check=True
    )


def test_the_bootstrap_imports_no_library_and_nothing_else_of_ours(project):
    script = "import sys; assert not {'auditor', 'opentelemetry', 'pytest', 'msgspec'} & set(sys.modules)"
    assert record(script) == 0
