"""A client for MLflow's tracking server, where a project is called an experiment."""

from collections.abc import Iterator
from contextlib import suppress
from math import ceil

from msgspec import Struct

from auditor.pulling.http import Http, StatusError, pages
from auditor.pulling.login import Login, login_at, variable
from auditor.pulling.store import Listed, Row, Store, Trace, no_such_project, score_value
from auditor.pulling.window import Window
from auditor.readers.spans.values import as_mapping, count, dig
from auditor.readers.stamps import seconds

_LISTED_AT_ONCE = 500
_EXPERIMENTS = "/api/2.0/mlflow/experiments"
_PREVIEWS = ("mlflow.traceInputs", "mlflow.traceOutputs")


class _Experiment(Struct):
    experiment_id: str
    name: str = ""


class _Found(Struct):
    experiment: _Experiment


class _Experiments(Struct):
    experiments: list[_Experiment] = []


class _Info(Struct):
    trace_id: str
    request_time: str
    trace_metadata: dict[str, str] = {}
    tags: dict[str, str] = {}
    assessments: list[Row] = []


class _Page(Struct):
    traces: list[_Info] = []
    next_page_token: str | None = None


class _Spans(Struct):
    spans: list[Row] = []


class MLflow(Store):
    name = "MLflow"
    server = "MLflow 3"

    @staticmethod
    def login(url: str | None) -> Login:
        login = login_at(
            url,
            url_variables=("MLFLOW_TRACKING_URI",),
            example="http://localhost:5000, where `mlflow server` runs",
            api_path="/api",
            key_variables="MLFLOW_TRACKING_TOKEN, or MLFLOW_TRACKING_USERNAME and MLFLOW_TRACKING_PASSWORD",
        )
        login.add_key("Authorization", variable("MLFLOW_TRACKING_TOKEN"), "MLFLOW_TRACKING_TOKEN", "Bearer")
        login.add_password(variable("MLFLOW_TRACKING_USERNAME"), variable("MLFLOW_TRACKING_PASSWORD"))
        login.add_header("X-MLflow-Workspace", variable("MLFLOW_WORKSPACE"), "MLFLOW_WORKSPACE")
        return login

    def __init__(self, http: Http, project: str) -> None:
        self._http = http
        try:
            found = http.get(f"{_EXPERIMENTS}/get-by-name", _Found, experiment_name=project).experiment
        except StatusError as error:
            if error.status != 404:
                raise
            found = self._by_id(project)
        self._location = {
            "type": "MLFLOW_EXPERIMENT",
            "mlflow_experiment": {"experiment_id": found.experiment_id},
        }

    def _by_id(self, project: str) -> _Experiment:
        with suppress(StatusError):
            return self._http.get(f"{_EXPERIMENTS}/get", _Found, experiment_id=project).experiment
        known = self._http.post(f"{_EXPERIMENTS}/search", _Experiments, max_results=1000).experiments
        raise no_such_project(self.name, "experiment", project, (experiment.name for experiment in known))

    def traces_in(self, window: Window) -> Iterator[Listed]:
        since_ms = int(window.since.timestamp() * 1000) if window.since else 0
        until_ms = ceil(window.until.timestamp() * 1000)

        def page(token: str | None) -> tuple[list[_Info], str | None]:
            reply = self._http.post(
                "/api/3.0/mlflow/traces/search",
                _Page,
                locations=[self._location],
                filter=f"timestamp_ms >= {since_ms} AND timestamp_ms < {until_ms}",
                order_by=["timestamp_ms ASC"],  # the token is an offset, which new traces must not move
                max_results=_LISTED_AT_ONCE,
                page_token=token,
            )
            return reply.traces, reply.next_page_token

        for info in pages(page):
            metadata = {key: value for key, value in info.trace_metadata.items() if key not in _PREVIEWS}
            details = {"info": {"trace_metadata": metadata, "tags": info.tags}, "scores": _scores(info)}
            is_judge = "mlflow.trace.sourceScorer" in info.tags
            yield Listed(info.trace_id, seconds(info.request_time) or 0.0, is_judge, details)

    def fetch(self, wanted: list[Listed]) -> list[Trace]:
        (listed,) = wanted
        # Unlike `batchGet`, this also serves spans in the artifact store, and keeps their JSON types.
        spans = self._http.get("/ajax-api/2.0/mlflow/get-trace-artifact", _Spans, request_id=listed.id).spans
        info = listed.details["info"]
        sizes = as_mapping(dig(info, "trace_metadata", "mlflow.trace.sizeStats"))
        if len(spans) < (count(sizes.get("num_spans")) or 1):
            return []
        ended = any(not (span.get("parent_span_id") or span.get("parent_id")) for span in spans)
        return [Trace(listed.id, spans, ended, listed.details["scores"], info)]


def _scores(info: _Info) -> list[tuple[str, object]]:
    """Return the name and value of each of a trace's feedback scores, except those that were overridden."""
    return [
        (str(assessment.get("assessment_name")), value)
        for assessment in info.assessments
        if assessment.get("valid") is not False
        and (value := score_value(dig(assessment, "feedback", "value"))) is not None
    ]
