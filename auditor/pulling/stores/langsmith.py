"""A client for version 2 of LangSmith's API for runs."""

from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from functools import partial
from urllib.parse import quote

from msgspec import Struct

from auditor.pulling.http import Http, pages
from auditor.pulling.login import Login, login_at, variable
from auditor.pulling.store import Listed, Row, Store, Trace, no_such_project
from auditor.pulling.window import Window, rfc3339
from auditor.readers.spans.values import as_mapping, dig
from auditor.readers.stamps import seconds

_LISTED_AT_ONCE = 1000
_SPANS_AT_ONCE = 100
_LONGEST_QUERY = timedelta(days=400)
_FIELDS = (
    *("ID", "TRACE_ID", "PARENT_RUN_IDS", "NAME", "RUN_TYPE", "START_TIME", "END_TIME", "ERROR"),
    *("EXTRA", "METADATA", "INPUTS", "OUTPUTS", "REFERENCE_EXAMPLE_ID", "FEEDBACK_STATS", "TOTAL_COST"),
    *("PROMPT_TOKENS", "COMPLETION_TOKENS", "PROMPT_TOKEN_DETAILS", "COMPLETION_TOKEN_DETAILS"),
)


class _Project(Struct):
    id: str
    name: str | None = None
    start_time: str | None = None


class _Page(Struct):
    items: list[Row]
    next_cursor: str | None = None


class LangSmith(Store):
    name = "LangSmith"
    server = "LangSmith's API, 0.16 or later"

    @staticmethod
    def login(url: str | None) -> Login:
        login = login_at(
            url,
            url_variables=("LANGSMITH_ENDPOINT", "LANGCHAIN_ENDPOINT"),
            example="https://api.smith.langchain.com",
            api_path="/api(/v1)?",
            key_variables="LANGSMITH_API_KEY, and LANGSMITH_WORKSPACE_ID if the key has several workspaces",
        )
        login.add_key("X-API-Key", variable("LANGSMITH_API_KEY", "LANGCHAIN_API_KEY"), "LANGSMITH_API_KEY")
        workspace = variable("LANGSMITH_WORKSPACE_ID", "LANGCHAIN_WORKSPACE_ID")
        login.add_header("X-Tenant-Id", workspace, "LANGSMITH_WORKSPACE_ID")
        return login

    def __init__(self, http: Http, project: str) -> None:
        self._http = http
        named = http.get("/api/v1/sessions", list[_Project], name=project)
        known = named or http.get("/api/v1/sessions", list[_Project], limit=100)
        found = next((candidate for candidate in known if project in (candidate.name, candidate.id)), None)
        if found is None:
            raise no_such_project(
                self.name, "project", project, (candidate.name or candidate.id for candidate in known)
            )
        self._project = found

    def traces_in(self, window: Window) -> Iterator[Listed]:
        # With no lower bound, a query covers only one day.
        created = datetime.fromtimestamp(seconds(self._project.start_time) or window.until.timestamp(), UTC)
        since = window.since or min(created, window.until - _LONGEST_QUERY)
        while since < window.until:
            until = min(since + _LONGEST_QUERY, window.until)
            for row in pages(partial(self._roots, since, until)):
                yield Listed(str(row.get("trace_id")), seconds(row.get("start_time")) or 0.0)
            since = until

    def _roots(self, since: datetime, until: datetime, cursor: str | None) -> tuple[list[Row], str | None]:
        reply = self._http.post(
            "/api/v2/runs/query",
            _Page,
            project_ids=[self._project.id],
            is_root=True,
            min_start_time=rfc3339(since),
            max_start_time=rfc3339(until),
            selects=["ID", "TRACE_ID", "START_TIME"],
            page_size=_LISTED_AT_ONCE,
            cursor=cursor,
        )
        return reply.items, reply.next_cursor

    def fetch(self, wanted: list[Listed]) -> list[Trace]:
        (listed,) = wanted

        def page(cursor: str | None) -> tuple[list[Row], str | None]:
            reply = self._http.get(
                f"/api/v2/traces/{quote(listed.id, safe='')}/runs",
                _Page,
                project_id=self._project.id,
                selects=_FIELDS,
                page_size=_SPANS_AT_ONCE,
                cursor=cursor,
            )
            return reply.items, reply.next_cursor

        runs = list(pages(page))
        ended = any(run.get("end_time") and not run.get("parent_run_ids") for run in runs)
        return [Trace(listed.id, runs, ended, [score for run in runs for score in _scores(run)])]


def _scores(run: Row) -> Iterator[tuple[str, object]]:
    for name, statistics in as_mapping(run.get("feedback_stats")).items():
        if (mean := dig(statistics, "avg")) is not None:
            yield name, mean
        else:
            for label, times in as_mapping(dig(statistics, "values")).items():
                yield from [(name, label)] * int(times)
