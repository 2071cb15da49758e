"""Real frameworks with no tracing code, against a scripted model whose ledger has the true counts."""

import os
import subprocess
import sys
import sysconfig
import threading
import venv
from pathlib import Path

import pytest
from click.testing import CliRunner

import auditor
from auditor.cli import main
from tests.recording.scripted import OPENAI_AGENTS, PYDANTIC_AI, tokens, write

EVALS = """
import os, pytest
from app import answer

@pytest.mark.parametrize("topic", ["refund", "parcel", "invoice"])
def test_answer(topic):
    assert topic in answer(f"About the {topic}?") and topic not in os.environ.get("BROKEN", "invoice")
"""
OWN_PROVIDER = """
import atexit, pathlib
from opentelemetry import trace
from opentelemetry.sdk.trace import TracerProvider, export
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

collector, provider = InMemorySpanExporter(), TracerProvider()
provider.add_span_processor(export.SimpleSpanProcessor(collector))
trace.set_tracer_provider(provider)
assert trace.get_tracer_provider() is provider
collected = lambda: "\\n".join(span.to_json() for span in collector.get_finished_spans())
atexit.register(lambda: pathlib.Path("collected.txt").write_text(collected()))
"""
ASK = "from app import answer\nanswer('A secret question')\n"


def cli(*words):
    return CliRunner().invoke(main, list(map(str, words)))


def record_script(project, script, python=sys.executable, **options):
    write(project, script=script)
    return auditor.record([str(python), "script.py"], "traces", **options)


def audit():
    return auditor.audit("traces", jobs=1)


@pytest.mark.parametrize(
    ("app", "flags"),
    [(PYDANTIC_AI, []), (OPENAI_AGENTS, ["-p", "xdist", "-n", "2"])],
    ids=["pydantic-ai", "agents-xdist"],
)
def test_the_audit_equals_the_ledger_and_has_named_scored_cases(project, ledger, app, flags):
    write(project, app=app, test_evals=EVALS)
    done = cli("record", "-o", "traces", "--", sys.executable, "-m", "pytest", *flags)
    assert (done.exit_code, "3 cases: 2 passed, 1 failed." in done.stderr) == (1, True)
    assert "warning" not in done.stderr
    result = audit()
    assert tokens(result) == ledger
    assert (ledger["calls"], ledger["cache_read_tokens"]) == (9, 3072)
    uncached = ledger["input_tokens"] - ledger["cache_read_tokens"]
    assert result.totals.cost_usd == pytest.approx(
        (2 * uncached + 0.5 * 3072 + 8 * ledger["output_tokens"]) / 1e6
    )
    assert {run.case: run.passed for run in result.runs} == {
        "test_evals.py::test_answer[refund]": 1,
        "test_evals.py::test_answer[parcel]": 1,
        "test_evals.py::test_answer[invoice]": 0,
    }
    assert [(boundary.parent, boundary.child) for boundary in result.boundaries] == [("lead", "reader")]
    assert result.coverage.places == []


def test_what_we_turn_on_does_not_reach_the_projects_collector(project, ledger):
    write(project, app=PYDANTIC_AI, tracing=OWN_PROVIDER)
    record_script(
        project, f"import app, tracing\n{ASK}tracing.trace.get_tracer('own').start_span('theirs').end()"
    )
    assert tokens(audit()) == ledger
    collected = (project / "collected.txt").read_text()
    assert ("theirs" in collected, "secret" in collected) == (True, False)


def test_a_project_that_turns_the_instrumentor_on_itself_keeps_its_spans_and_counts_once(project, ledger):
    own = """
from openinference.instrumentation.openai_agents import OpenAIAgentsInstrumentor
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
provider.add_span_processor(export.BatchSpanProcessor(OTLPSpanExporter()))
OpenAIAgentsInstrumentor().instrument(tracer_provider=provider, exclusive_processor=False)
"""
    write(project, app=OPENAI_AGENTS, tracing=OWN_PROVIDER + own)
    done = record_script(project, f"import app, tracing\n{ASK}")
    assert tokens(audit()) == ledger
    assert done.spans == (project / "collected.txt").read_text().count('"span_id"') > 0


def test_tracing_that_the_project_turned_off_stays_off_for_its_own_processors(project, ledger):
    off = """
import agents, app
class Upload(agents.TracingProcessor):
    on_trace_start = on_trace_end = on_span_start = on_span_end = lambda *_: open("uploaded", "w")
    shutdown = force_flush = lambda *_: None
agents.add_trace_processor(Upload())
agents.Runner.run_sync(app.lead, "Off for one run", run_config=agents.RunConfig(tracing_disabled=True))
agents.set_tracing_disabled(True)
"""
    write(project, app=OPENAI_AGENTS)
    record_script(project, off + ASK)
    assert (tokens(audit()), (project / "uploaded").exists()) == (ledger, False)


def python_without(prefix, folder):
    """An environment with our packages, apart from those whose folders start with `prefix`."""
    venv.create(folder, symlinks=True)
    python = folder / "bin" / "python"
    purelib = "import sysconfig; print(sysconfig.get_path('purelib'))"
    packages = Path(subprocess.check_output([python, "-c", purelib], text=True).strip())
    for entry in Path(sysconfig.get_path("purelib")).iterdir():
        if entry.name == "opentelemetry":
            (packages / entry.name).mkdir()
            for part in entry.iterdir():
                if not f"opentelemetry_{part.name}".startswith(prefix):
                    (packages / entry.name / part.name).symlink_to(part)
        elif not entry.name.startswith(prefix):
            (packages / entry.name).symlink_to(entry)
    return python


@pytest.mark.skipif(os.name != "posix", reason="symbolic links")
@pytest.mark.parametrize(
    ("app", "package"),
    [(OPENAI_AGENTS, "openinference-instrumentation-openai-agents"), (PYDANTIC_AI, "opentelemetry-sdk")],
    ids=["instrumentor", "sdk"],
)
def test_a_missing_package_is_named_before_any_model_is_called(project, tmp_path, ledger, app, package):
    python = python_without(package.replace("-", "_"), tmp_path / "venv")
    write(project, app=app, test_evals=EVALS)
    done = cli("record", "-o", "traces", "--repeats", "2", "--", python, "-m", "pytest")
    assert (done.exit_code, ledger, list((project / "traces").iterdir())) == (2, {}, [])
    assert done.stderr.rstrip().endswith(f"{python} -m pip install {package}")


def test_a_later_request_with_no_span_is_counted_and_does_not_stop_the_evals(project, ledger):
    judge = """
import openai
openai.OpenAI().chat.completions.create(model="gpt-4.1", messages=[{"role": "user", "content": "Good?"}])
"""
    write(project, app=PYDANTIC_AI)
    done = record_script(project, ASK + judge)
    assert (done.exit_code, done.untraced_requests, ledger["calls"], tokens(audit())["calls"]) == (0, 1, 4, 3)
    assert done.missing_packages == ["openinference-instrumentation-openai"]


def test_responses_supply_cached_counts_and_show_a_request_that_no_span_reports(project, ledger):
    script = """
import openai
from by_hand import span

def ask():
    messages = [{"role": "user", "content": "Good?"}] * 3
    return openai.OpenAI().chat.completions.create(model="gpt-4.1", messages=messages).usage

import pydantic_ai.agent  # a framework that may be tracing these requests
around, usage = span(), ask()
around.set_attribute("gen_ai.usage.input_tokens", usage.prompt_tokens)
around.set_attribute("gen_ai.usage.output_tokens", usage.completion_tokens)
ask()
around.end()
"""
    done = record_script(project, script)
    assert (tokens(audit())["cache_read_tokens"], done.unreported_responses, ledger["calls"]) == (1024, 1, 2)


def test_no_model_is_called_after_a_stop(project, ledger):
    stop = threading.Event()
    write(project, app=PYDANTIC_AI)
    deaf = "import signal\nsignal.signal(signal.SIGINT, signal.SIG_IGN)\n"
    done = record_script(project, deaf + ASK, stop=stop, on_spans=lambda _: stop.set())
    assert (done.interrupted, done.lost_spans, ledger["calls"], tokens(audit())["calls"]) == (True, 0, 1, 1)
