import gzip
import json
import socket
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPConnection

import pytest

import auditor
from auditor.recording import receiver
from auditor.recording.session import Plan, Session
from auditor.recording.store import Store
from benchmarks.read_runs import read_runs
from tests.conftest import ROOT

JSON, PROTOBUF = {"Content-Type": "application/json"}, {"Content-Type": "application/x-protobuf"}
GZIP = {"Content-Encoding": "gzip"}
LINES = (ROOT / "fixtures/spans/otlp-genai.jsonl").read_bytes().splitlines()


class Receiver:
    def __init__(self, server):
        self.session, self.address, self.settle = server.session, f"127.0.0.1:{server.port}", server.settle

    def close(self):
        return self.session.close(0, outlived=False, interrupted=False)

    def post(self, body, headers, path="/v1/traces"):
        connection = HTTPConnection(self.address, timeout=10)
        try:
            connection.request("POST", path, body, headers)
            return connection.getresponse().status
        finally:
            connection.close()


@pytest.fixture
def to(tmp_path):
    store = Store(tmp_path, append=False, replace=False)
    with receiver.receiving(Session(store, Plan())) as server:
        yield Receiver(server)


def calls(path):
    runs, gaps = read_runs([path])
    assert list(gaps) == []
    return [(call.input_tokens, call.output_tokens) for run in runs for call in run.calls()]


@pytest.mark.parametrize(
    ("form", "headers"),
    [
        (lambda line: line, JSON),
        (
            lambda line: json.dumps(json.loads(line), indent=1),
            {"Content-Type": "application/json; charset=utf-8"},
        ),
        (gzip.compress, JSON | GZIP),
        (lambda line: gzip.compress(line[:99]) + gzip.compress(line[99:]), JSON | GZIP),
        (lambda line: iter([line[:99], line[99:]]), JSON),
    ],
    ids=["plain", "indented", "gzip", "two members", "chunked"],
)
def test_json_sent_all_at_once_reads_as_the_file_does(to, tmp_path, form, headers):
    with ThreadPoolExecutor(8) as pool:
        assert set(pool.map(lambda line: to.post(form(line), headers), LINES)) == {200}
    assert calls(tmp_path) == calls(ROOT / "fixtures/spans/otlp-genai.jsonl") != []


def test_protobuf_reads_as_the_file_does(to, tmp_path):
    data = (ROOT / "fixtures/spans/otlp-genai.pb").read_bytes()
    assert to.post(gzip.compress(data), PROTOBUF | GZIP) == to.post(data, PROTOBUF) == 200  # as on a retry
    assert calls(tmp_path) == calls(ROOT / "fixtures/spans/otlp-genai.pb") != []


@pytest.mark.parametrize(
    ("body", "headers", "status"),
    [
        (b"{", JSON, 400),
        (b"[]", JSON, 400),
        (b"\xff\xff", PROTOBUF, 400),
        (b"not gzip", JSON | GZIP, 400),
        (gzip.compress(b"{}")[:-4], JSON | GZIP, 400),
        (b"{}", {"Content-Type": "text/plain"}, 415),
        (b"{}", JSON | {"Content-Encoding": "br"}, 415),
        (b"", JSON | {"Content-Length": "100001"}, 413),
        (gzip.compress(b" " * 100_001), JSON | GZIP, 413),
    ],
    ids=range(9),
)
def test_a_refused_request_spoils_no_other_and_shows_in_the_audit(
    to, tmp_path, monkeypatch, body, headers, status
):
    monkeypatch.setattr(receiver, "MOST_BYTES", 100_000)
    assert to.post(body, headers) == status
    assert {to.post(line, JSON) for line in LINES} == {200}
    assert sum(to.close().refused.values()) == 1
    audit = auditor.audit(tmp_path, jobs=1)
    assert (audit.totals.runs, audit.coverage.skipped_lines) == (1, 1)


def test_metrics_logs_and_empty_requests_are_taken_and_not_kept(to, tmp_path):
    assert [to.post(b"{}", JSON, f"/v1/{kind}") for kind in ("metrics", "logs", "traces")] == [200] * 3
    assert (to.close().refused, list(tmp_path.iterdir())) == ({}, [])


def test_a_sender_that_dies_half_way_is_counted(to):
    host, port = to.address.split(":")
    with socket.create_connection((host, int(port))) as sender:
        sender.sendall(b"POST /v1/traces HTTP/1.1\r\nContent-Length: 99\r\n\r\n{")
    to.settle()
    assert (host, to.close().refused) == ("127.0.0.1", {"cut short": 1})


def test_promptfoo_may_send_to_the_base_address(to, tmp_path):
    assert {to.post(line, JSON, "/") for line in LINES} == {200}
    assert calls(tmp_path) == calls(ROOT / "fixtures/spans/otlp-genai.jsonl")
    assert to.post(LINES[0], JSON, "/elsewhere") == 404
