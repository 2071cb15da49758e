"""A client for Arize Phoenix's REST API."""

from collections.abc import Iterator
from typing import Any
from urllib.parse import quote, unquote

from msgspec import Struct

from auditor.pulling.http import Http, pages
from auditor.pulling.login import Login, login_at, variable
from auditor.pulling.store import Listed, Row, Store, Trace, no_such_project
from auditor.pulling.window import Window, rfc3339
from auditor.readers.spans.values import dig
from auditor.readers.stamps import seconds

_LISTED_AT_ONCE = 1000
_SPANS_AT_ONCE = 500
_IDS_AT_ONCE = 200  # keeps a URL under 8 KB


class _Page(Struct):
    data: list[Row]
    next_cursor: str | None = None


class Phoenix(Store):
    name = "Phoenix"
    server = "Phoenix (tested with version 20)"
    traces_at_once = 50

    @staticmethod
    def login(url: str | None) -> Login:
        login = login_at(
            url,
            url_variables=("PHOENIX_ENDPOINT", "PHOENIX_COLLECTOR_ENDPOINT", "PHOENIX_BASE_URL"),
            example="http://localhost:6006",
            api_path="/v1/traces|/v1|/projects(/.*)?",
            key_variables="PHOENIX_API_KEY",
        )
        login.add_key("Authorization", variable("PHOENIX_API_KEY"), "PHOENIX_API_KEY", "Bearer")
        for header in (variable("PHOENIX_CLIENT_HEADERS") or "").split(","):
            name, _, value = map(unquote, header.partition("="))
            login.add_key(name.strip(), value.strip(), "PHOENIX_CLIENT_HEADERS")
        return login

    def __init__(self, http: Http, project: str) -> None:
        self._http = http
        names = []
        # A name with a slash cannot be part of a path, so the project's id is looked up.
        for row in self._rows("/v1/projects", limit=100, include_experiment_projects=True):
            if project in (row.get("name"), row.get("id")):
                self._project = f"/v1/projects/{quote(str(row.get('id')), safe='')}"
                return
            names.append(str(row.get("name")))
        raise no_such_project(self.name, "project", project, names)

    def traces_in(self, window: Window) -> Iterator[Listed]:
        for row in self._rows(
            f"{self._project}/traces",
            start_time=window.since and rfc3339(window.since),
            end_time=rfc3339(window.until),
            limit=_LISTED_AT_ONCE,
        ):
            yield Listed(str(row.get("trace_id")), seconds(row.get("start_time")) or 0.0)

    def fetch(self, wanted: list[Listed]) -> list[Trace]:
        traces = {listed.id: Trace(listed.id, [], ended=False) for listed in wanted}
        trace_of_span = {}
        for span in self._rows(f"{self._project}/spans", trace_id=list(traces), limit=_SPANS_AT_ONCE):
            if trace := traces.get(dig(span, "context", "trace_id")):
                trace.spans.append(span)
                trace.ended |= not span.get("parent_id")
                trace_of_span[dig(span, "context", "span_id")] = trace
        found = {trace.id: trace for trace in traces.values() if trace.spans}
        self._add_scores("trace", found)
        self._add_scores("span", trace_of_span)
        return list(found.values())

    def _add_scores(self, subject: str, trace_of: dict[str, Trace]) -> None:
        ids = list(trace_of)
        for start in range(0, len(ids), _IDS_AT_ONCE):
            chosen = {f"{subject}_ids": ids[start : start + _IDS_AT_ONCE]}
            for row in self._rows(f"{self._project}/{subject}_annotations", limit=1000, **chosen):
                if trace := trace_of.get(row.get(f"{subject}_id", "")):
                    score = dig(row, "result", "score")
                    value = dig(row, "result", "label") if score is None else score
                    trace.scores.append((str(row.get("name")), value))

    def _rows(self, path: str, **query: Any) -> Iterator[Row]:
        def page(cursor: str | None) -> tuple[list[Row], str | None]:
            reply = self._http.get(path, _Page, cursor=cursor, **query)
            return reply.data, reply.next_cursor

        return pages(page)
