"""Spans that are sent to a real server, and pulled again over several pages, give the same audit."""

import json
import subprocess
from base64 import b64encode

import pytest
from google.protobuf.json_format import ParseDict
from opentelemetry.proto.trace.v1.trace_pb2 import TracesData

import auditor
from auditor.pulling import fetch
from auditor.pulling.stores import mlflow, phoenix
from tests.pulling import servers
from tests.pulling.support import EVERY_S, as_file, figures, iso, told, trace_id
from tests.readers.spans.build import otlp
from tests.readers.spans.story import genai, openinference

TRACES = 7
PROJECT = "team/shop"


def graph_nodes(kind, name, facts):
    """LangGraph's agents are known only by their metadata, which Phoenix's API takes apart."""
    if kind == "agent":
        return {"openinference.span.kind": "CHAIN", "metadata": json.dumps({"langgraph_node": name})}
    return openinference(kind, name, facts)


def send(client, words, headers):
    document = otlp([span for number in range(TRACES) for span in told(words, number)])
    for span in document["resourceSpans"][0]["scopeSpans"][0]["spans"]:
        for key in span.keys() & {"traceId", "spanId", "parentSpanId"}:
            span[key] = b64encode(bytes.fromhex(span[key])).decode()
    body = ParseDict(document, TracesData()).SerializeToString()
    headers = headers | {"Content-Type": "application/x-protobuf"}
    client.post("/v1/traces", content=body, headers=headers).raise_for_status()


def fill_phoenix(client):
    send(client, graph_nodes, {"X-Project-Name": PROJECT})
    spans = len(told(genai, 0)) * TRACES

    def has_all():
        projects = [row["id"] for row in client.get("/v1/projects").json()["data"] if row["name"] == PROJECT]
        return projects and len(client.get(f"/v1/projects/{projects[0]}/spans").json()["data"]) == spans

    servers.wait_until(has_all)
    for number in range(TRACES):
        correct = {"trace_id": trace_id(number), "name": "correct", "result": {"score": min(number, 1)}}
        tone = {"span_id": told(genai, number)[0].id, "name": "tone", "result": {"score": 0.5}}
        for subject, row in (("trace", correct), ("span", tone)):
            body = {"data": [row | {"annotator_kind": "CODE"}]}
            client.post(f"/v1/{subject}_annotations?sync=true", json=body).raise_for_status()
    return graph_nodes


def fill_mlflow(client):
    created = client.post("/api/2.0/mlflow/experiments/create", json={"name": PROJECT}).json()
    send(client, genai, {"X-MLflow-Experiment-Id": created["experiment_id"]})
    for number in range(TRACES):
        for name, value in (("correct", "yes" if number else "no"), ("tone", 0.5)):
            trace = f"tr-{trace_id(number)}"
            source = {"source_type": "CODE", "source_id": "test"}
            row = {"assessment_name": name, "trace_id": trace, "source": source, "feedback": {"value": value}}
            row |= {"create_time": iso(0), "last_update_time": iso(0)}
            client.post(
                f"/api/3.0/mlflow/traces/{trace}/assessments", json={"assessment": row}
            ).raise_for_status()
    return genai


@pytest.fixture(scope="module", params=["phoenix", "mlflow"])
def server(request, tmp_path_factory):
    name = request.param
    with getattr(servers, name)(tmp_path_factory.mktemp(name)) as client:
        words = {"phoenix": fill_phoenix, "mlflow": fill_mlflow}[name](client)
        yield name, str(client.base_url), words


@pytest.fixture(autouse=True)
def small_pages(monkeypatch):
    monkeypatch.setattr(fetch, "_PAGE_TRACES", 3)
    monkeypatch.setattr(mlflow, "_LISTED_AT_ONCE", 2)
    for limit, size in (("_LISTED_AT_ONCE", 2), ("_SPANS_AT_ONCE", 5), ("_IDS_AT_ONCE", 10)):
        monkeypatch.setattr(phoenix, limit, size)


@pytest.mark.parametrize("output", ["traces", "runs.parquet"])
def test_a_pull_gives_the_figures_and_scores_that_were_sent(server, tmp_path, output):
    name, url, words = server
    auditor.pull(name, PROJECT, tmp_path / output, url=url)
    sent = figures(as_file(tmp_path, words, range(TRACES)))
    assert figures(tmp_path / output) == sent
    assert sent[2] == [("lead", "reader", TRACES)]
    audit = auditor.audit(tmp_path / output, jobs=1)
    assert audit.coverage.places == []
    assert sorted((run.passed, run.other_scores["tone"]) for run in audit.runs) == [(0, 0.5)] + [(1, 0.5)] * 6


def test_a_trace_at_an_edge_is_whole_or_absent(server, tmp_path):
    name, url, words = server
    auditor.pull(name, PROJECT, tmp_path / "out", url=url, since=iso(EVERY_S + 3), until=iso(5 * EVERY_S + 3))
    assert figures(tmp_path / "out") == figures(as_file(tmp_path, words, range(2, 6)))


def test_a_wrong_project_is_an_error_that_names_the_right_one(server, tmp_path):
    name, url, _ = server
    with pytest.raises(auditor.InputError, match=f"Check --project. It has {PROJECT}"):
        auditor.pull(name, "shop", tmp_path, url=url)


_WITH_MLFLOWS_SDK = """
import mlflow
from mlflow.entities import AssessmentSource

mlflow.set_experiment("sdk")
for tags in ({}, {"mlflow.trace.sourceScorer": "judge"}):
    with mlflow.start_span("lead", "AGENT") as root:
        root.set_inputs({"task": "PRIVATE"})
        mlflow.update_current_trace(tags=tags)
        with mlflow.start_span("chat", "CHAT_MODEL") as call:
            call.set_inputs({"model": "gpt-4.1", "messages": [{"role": "user", "content": "PRIVATE"}]})
            call.set_attribute("mlflow.chat.tokenUsage", {"input_tokens": 900, "output_tokens": 7})
    mlflow.flush_trace_async_logging()
    first = mlflow.log_feedback(trace_id=root.trace_id, name="correct", value=False)
    person = AssessmentSource("HUMAN", "someone")
    overridden = {"trace_id": root.trace_id, "assessment_id": first.assessment_id}
    mlflow.override_feedback(**overridden, value=True, source=person)
"""


@pytest.mark.parametrize("server", ["mlflow"], indirect=True)
def test_mlflows_own_spans_without_its_judges_or_overridden_scores(server, tmp_path):
    settings = {"MLFLOW_TRACKING_URI": server[1], "HOME": str(tmp_path), **servers.MLFLOW_OFFLINE}
    python = servers.SERVERS / "mlflow" / "bin" / "python"
    subprocess.run([python, "-c", _WITH_MLFLOWS_SDK], env=settings, cwd=tmp_path, check=True)
    pulled = auditor.pull("mlflow", "sdk", tmp_path / "out", url=server[1])
    audit = auditor.audit(tmp_path / "out", jobs=1)
    assert (pulled.judges, audit.totals.input_tokens, audit.quality.pass_rate) == (1, 900, 1)
    assert b"PRIVATE" not in (tmp_path / "out" / ".pulling" / "plan.sqlite").read_bytes()
