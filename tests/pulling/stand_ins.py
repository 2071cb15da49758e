"""Stand-ins for Langfuse and LangSmith on loopback.

Their routes, parameters, defaults and limits follow the API definitions in langfuse 5.3.0 and langsmith
0.18.3. Pages hold a few items, whatever was asked for.
"""

import json
import threading
from base64 import b64encode
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qs, urlsplit

from tests.pulling.support import iso, told, trace_id
from tests.readers.spans.story import MODEL, plain

PUBLIC_KEY, SECRET_KEY = "pk-lf-made-up", "sk-lf-made-up-for-the-tests"
API_KEY = "lsv2_pt_made_up_for_the_tests"
_PAGE = 5
moment = datetime.fromisoformat


class RefusalError(Exception):
    def __init__(self, status, headers=(), body=None):
        self.status, self.headers, self.body = status, dict(headers), body


def _page(rows, cursor):
    start = int(cursor or 0)
    return rows[start : start + _PAGE], str(start + _PAGE) if start + _PAGE < len(rows) else None


def _require(holds, status=400):
    if not holds:
        raise RefusalError(status)


class StandIn:
    def __init__(self, traces):
        self.rows, self.requests = [], []
        self.before = lambda path, query: None  # a test can raise a refusal here
        for number in range(traces):
            self.add(number)

    def add(self, number):
        self.rows += [self.row(span, number) for span in told(plain, number)]

    @contextmanager
    def serving(self):
        store = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                url, size = urlsplit(self.path), int(self.headers.get("Content-Length", 0))
                query = json.loads(self.rfile.read(size)) if size else parse_qs(url.query)
                if not size:
                    query = {key: found if key == "selects" else found[0] for key, found in query.items()}
                store.requests.append((url.path, query))
                try:
                    store.before(url.path, query)
                    status, headers, body = 200, {}, store.answer(url.path, query, self.headers)
                except RefusalError as refusal:
                    # Some servers repeat what they were sent.
                    status, headers, body = (
                        refusal.status,
                        refusal.headers,
                        refusal.body or dict(self.headers),
                    )
                except ConnectionError:
                    return
                self.send_response(status)
                for name, value in headers.items():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(body if isinstance(body, bytes) else json.dumps(body).encode())

            def do_POST(self):
                self.do_GET()

            def log_message(self, *_):
                pass

        with HTTPServer(("127.0.0.1", 0), Handler) as server:
            threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
            self.url = f"http://127.0.0.1:{server.server_port}"
            try:
                yield self
            finally:
                server.shutdown()


class Langfuse(StandIn):
    name = "langfuse"
    version = 4
    variables = (("LANGFUSE_PUBLIC_KEY", PUBLIC_KEY), ("LANGFUSE_SECRET_KEY", SECRET_KEY))
    groups = (
        ("core", "id traceId startTime endTime parentObservationId type"),
        ("basic", "name environment isRootObservation"),
        ("io", "input output"),
        ("model", "model"),
        ("usage", "usageDetails"),
    )

    def row(self, span, number):
        said, turn = span.attributes, span.attributes.get("turn")
        given, cached, written = turn.tokens if turn else (0, 0, 0)
        usage = {"input": given - cached, "input_cached_tokens": cached, "output": written}
        return {
            "id": span.id,
            "traceId": span.trace,
            "parentObservationId": span.parent,
            "isRootObservation": not span.parent,
            "environment": "default",
            "type": said["kind"].replace("model", "generation").upper(),
            "name": span.name,
            "startTime": iso(span.start),
            "endTime": iso(span.end),
            "input": json.dumps(said.get("input")),
            "output": json.dumps(said.get("output")),
            "model": MODEL if turn else None,
            "usageDetails": usage if turn else {},
        }

    def scores(self, trace):
        correct = {"name": "correct", "dataType": "BOOLEAN", "value": trace != trace_id(0)}
        tone = {"name": "tone", "dataType": "NUMERIC", "value": 0.5}
        note = {"name": "note", "dataType": "TEXT", "value": "A reviewer's private remark."}
        on_trace = {"kind": "trace", "id": trace}
        on_span = {"kind": "observation", "id": "1", "traceId": trace}
        return [correct | {"subject": on_trace}, tone | {"subject": on_span}, note | {"subject": on_trace}]

    def answer(self, path, query, headers):
        pair = b64encode(f"{PUBLIC_KEY}:{SECRET_KEY}".encode()).decode()
        _require(headers["Authorization"] == f"Basic {pair}", 401)
        if path == "/api/public/projects":
            return {"data": [{"id": "p1", "name": "shop"}]}
        if self.version == 3:
            return self._version_3(path, query)
        if path == "/api/public/v3/scores":
            _require(int(query.get("limit", 50)) <= 100)
            rows = [score for trace in query["traceId"].split(",") for score in self.scores(trace)]
            if "subject" not in query.get("fields", ""):
                rows = [score | {"subject": None} for score in rows]
        else:
            _require(path == "/api/public/v2/observations", 404)
            rows = self._observations(query)
            if "cursor" not in query:  # an empty page need not be the last
                return {"data": [], "meta": {"cursor": "0"}}
        rows, cursor = _page(rows, query.get("cursor"))
        return {"data": rows, "meta": {"cursor": cursor} if cursor else {}}

    def _observations(self, query):
        _require(int(query.get("limit", 50)) <= 1000)
        rows = self._between(query.get("fromStartTime"), query.get("toStartTime"))
        if query.get("isRootObservation") == "true":
            rows = [row for row in rows if row["isRootObservation"]]
        for condition in json.loads(query.get("filter", "[]")):
            _require((condition["type"], condition["operator"]) == ("stringOptions", "any of"))
            rows = [row for row in rows if row[condition["column"]] in condition["value"]]
        asked = ["core", *query.get("fields", "basic").split(",")]
        keys = [key for group, names in self.groups if group in asked for key in names.split()]
        return [{key: row[key] for key in keys} for row in reversed(rows)]

    def _between(self, since, until):
        rows = [row for row in self.rows if not since or moment(row["startTime"]) >= moment(since)]
        return [row for row in rows if not until or moment(row["startTime"]) < moment(until)]

    def _version_3(self, path, query):
        if path == "/api/public/traces":
            rows = self._between(query.get("fromTimestamp"), query.get("toTimestamp"))
            roots = [
                {"id": r["traceId"], "timestamp": r["startTime"]} for r in rows if r["isRootObservation"]
            ]
            page, _ = _page(roots, (int(query["page"]) - 1) * _PAGE)
            return {"data": page, "meta": {"totalPages": -(-len(roots) // _PAGE)}}
        rows = [row for row in self.rows if path == f"/api/public/traces/{row['traceId']}"]
        _require(rows, 404)
        return {"observations": rows, "scores": self.scores(rows[0]["traceId"])}


class Langfuse3(Langfuse):
    version = 3


class LangSmith(StandIn):
    name = "langsmith"
    variables = (("LANGSMITH_API_KEY", API_KEY),)

    def row(self, span, number):
        said, turn = span.attributes, span.attributes.get("turn")
        row = {
            "id": span.id,
            "trace_id": span.trace,
            "parent_run_ids": [span.parent] if span.parent else [],
            "name": span.name,
            "run_type": {"agent": "CHAIN", "model": "LLM"}.get(said["kind"], "TOOL"),
            "start_time": iso(span.start),
            "end_time": iso(span.end),
            "inputs": said.get("input", {}),
            "outputs": said["output"] if turn else {"output": said.get("output")},
            "metadata": {"langgraph_node": span.name} if said["kind"] == "agent" else {},
        }
        if turn:
            given, cached, written = turn.tokens
            row |= {"prompt_tokens": given, "completion_tokens": written}
            row |= {"prompt_token_details": {"raw": {"cache_read": cached}}}
            row["metadata"] = {"ls_model_name": MODEL}
        if not span.parent:
            row["feedback_stats"] = {
                "correct": {"avg": None, "values": {"pass" if number else "fail": 1}},
                "tone": {"avg": 0.5, "comments": ["A reviewer's private remark."]},
            }
        return row

    def answer(self, path, query, headers):
        _require(headers["X-API-Key"] == API_KEY, 403)
        if path == "/api/v1/sessions":
            return [{"id": "p1", "name": "shop", "start_time": iso(0)}] * (
                query.get("name", "shop") == "shop"
            )
        if path == "/api/v2/runs/query":
            _require(query["project_ids"] == ["p1"] and query.get("page_size", 100) <= 1000)
            since = moment(query.get("min_start_time") or (datetime.now(UTC) - timedelta(1)).isoformat())
            until = moment(query["max_start_time"])
            _require(until - since <= timedelta(401))
            rows = [row for row in self.rows if since <= moment(row["start_time"]) < until]
            rows = [row for row in rows if not (query.get("is_root") and row["parent_run_ids"])]
        else:
            rows = [row for row in self.rows if path == f"/api/v2/traces/{row['trace_id']}/runs"]
            _require(rows, 404)
            _require(query["project_id"] == "p1" and int(query.get("page_size", 20)) <= 100)
        rows, cursor = _page(rows, query.get("cursor"))
        selected = query.get("selects", ["ID"])
        items = [{key: value for key, value in row.items() if key.upper() in selected} for row in rows]
        return {"items": items, "next_cursor": cursor}
