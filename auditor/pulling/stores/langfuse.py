"""A client for Langfuse's public API. A pair of keys belongs to one project."""

import json
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from itertools import count
from typing import Any
from urllib.parse import quote

from msgspec import Struct

from auditor.errors import InputError
from auditor.pulling.http import Http, StatusError, pages
from auditor.pulling.login import Login, login_at, variable
from auditor.pulling.store import Listed, Row, Store, Trace
from auditor.pulling.window import Window, rfc3339
from auditor.readers.spans.values import dig, pick
from auditor.readers.stamps import seconds

_OBSERVATIONS = "/api/public/v2/observations"
_LISTED_AT_ONCE = 1000
_SPANS_AT_ONCE = 500
_JUDGES = "langfuse-llm-as-a-judge"  # the environment of its own evaluators
_CLOCK_SKEW = timedelta(days=1)


class _Page(Struct):
    data: list[Row]
    meta: Row | None = None


class _WholeTrace(Struct):
    observations: list[Row]
    scores: list[Row] = []


class Langfuse(Store):
    name = "Langfuse"
    server = "Langfuse 3 or later"
    traces_at_once = 50

    @staticmethod
    def login(url: str | None) -> Login:
        login = login_at(
            url,
            url_variables=("LANGFUSE_BASE_URL", "LANGFUSE_HOST"),
            example="https://cloud.langfuse.com",
            api_path="/api(/public(/otel.*)?)?|/project/.*",
            key_variables="LANGFUSE_PUBLIC_KEY and LANGFUSE_SECRET_KEY",
        )
        login.add_password(variable("LANGFUSE_PUBLIC_KEY"), variable("LANGFUSE_SECRET_KEY"))
        return login

    def __init__(self, http: Http, project: str) -> None:
        self._http = http
        projects = http.get("/api/public/projects", _Page).data
        if not any(project in (row.get("name"), row.get("id")) for row in projects):
            names = ", ".join(repr(row.get("name")) for row in projects)
            raise InputError(
                f"these Langfuse keys are for the project {names}, not {project!r}. Check --project, or set "
                "that project's LANGFUSE_PUBLIC_KEY and LANGFUSE_SECRET_KEY."
            )
        try:
            http.get(_OBSERVATIONS, _Page, limit=1, fields="core", fromStartTime=rfc3339(datetime.now(UTC)))
            self._is_version_3 = False
        except StatusError as error:
            if error.status not in (404, 501):
                raise
            self._is_version_3, self.traces_at_once = True, 1

    def traces_in(self, window: Window) -> Iterator[Listed]:
        since, until = window.since and rfc3339(window.since), rfc3339(window.until)
        if self._is_version_3:
            rows = self._numbered_pages("/api/public/traces", fromTimestamp=since, toTimestamp=until)
        else:
            rows = self._rows(
                _OBSERVATIONS,
                isRootObservation=True,
                fromStartTime=since,
                toStartTime=until,
                fields="core,basic",
                limit=_LISTED_AT_ONCE,
            )
        for row in rows:
            start_s = seconds(pick(row, "startTime", "timestamp")) or 0.0
            yield Listed(str(pick(row, "traceId", "id")), start_s, row.get("environment") == _JUDGES)

    def fetch(self, wanted: list[Listed]) -> list[Trace]:
        if self._is_version_3:
            return [self._whole_trace(listed.id) for listed in wanted]
        traces = {listed.id: Trace(listed.id, [], ended=False) for listed in wanted}
        chosen = {"type": "stringOptions", "column": "traceId", "operator": "any of", "value": list(traces)}
        # With no lower bound, the server would search all of its history.
        since = datetime.fromtimestamp(min(listed.start_s for listed in wanted), UTC) - _CLOCK_SKEW
        for span in self._rows(
            _OBSERVATIONS,
            filter=json.dumps([chosen]),
            fromStartTime=rfc3339(since),
            fields="core,basic,io,metadata,model,usage",
            expandMetadata="attributes,resourceAttributes,scope",
            limit=_SPANS_AT_ONCE,
        ):
            if trace := traces.get(span.get("traceId", "")):
                trace.spans.append(span)
                trace.ended |= _is_ended_root(span)
        for row in self._rows("/api/public/v3/scores", traceId=",".join(traces), fields="subject", limit=100):
            if trace := traces.get(dig(row, "subject", "traceId") or dig(row, "subject", "id")):
                trace.scores.append((str(row.get("name")), row.get("value")))
        return list(traces.values())

    def _whole_trace(self, trace_id: str) -> Trace:
        whole = self._http.get(f"/api/public/traces/{quote(trace_id, safe='')}", _WholeTrace)
        scores = [
            # The number of a categorical score is only its category's code.
            (
                str(row.get("name")),
                row.get("stringValue" if row.get("dataType") == "CATEGORICAL" else "value"),
            )
            for row in whole.scores
        ]
        return Trace(trace_id, whole.observations, any(map(_is_ended_root, whole.observations)), scores)

    def _rows(self, path: str, **query: Any) -> Iterator[Row]:
        def page(cursor: str | None) -> tuple[list[Row], str | None]:
            reply = self._http.get(path, _Page, cursor=cursor, **query)
            return reply.data, dig(reply.meta, "cursor")

        return pages(page)

    def _numbered_pages(self, path: str, **query: Any) -> Iterator[Row]:
        for number in count(1):
            reply = self._http.get(
                path, _Page, page=number, limit=100, orderBy="timestamp.asc", fields="core", **query
            )
            yield from reply.data
            if number >= (dig(reply.meta, "totalPages") or 0):
                return


def _is_ended_root(span: Row) -> bool:
    is_root = span.get("isRootObservation") or not span.get("parentObservationId")
    return bool(is_root and (span.get("endTime") or span.get("type") == "EVENT"))
