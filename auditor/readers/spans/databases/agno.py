"""Read Agno's database: the spans of the runs that it traced, and the saved messages of all other runs.

A saved message has its start only to the second, but an exact duration. So a run's calls are laid end to end.
"""

from collections.abc import Iterator
from itertools import groupby
from operator import itemgetter
from typing import Any

from auditor.files.input_file import InputFile
from auditor.readers.spans.containers.rows import raw_span
from auditor.readers.spans.databases import attributes
from auditor.readers.spans.databases.tables import DAMAGED_ROW, Row, json_in, rows_of, tables_with
from auditor.readers.spans.raw import Attributes, Container, RawSpan
from auditor.readers.spans.span import SpanUsage
from auditor.readers.spans.structure.names import plain
from auditor.readers.spans.usage import counts_in, settle
from auditor.readers.spans.values import as_list, as_mapping, as_name, dig, dollars, pick
from auditor.readers.spans.vocabularies import stored
from auditor.readers.stamps import seconds

_STACK = "agno"
_SPANS = ("span_id", "trace_id", "parent_span_id", "span_kind", "duration_ms", "attributes")
_RUNS = ("run_id", "session_id", "run_data")  # from version 3
_SESSIONS = ("session_id", "session_data")  # with the runs in `runs` in version 2, and in `memory` before
_DELEGATES = ("delegate_task_to_member", "transfer_task_to_member", "forward_task_to_member", "run_member")
_FAILURES = {"ERROR": "", "CANCELLED": "CancelledError"}
_SHORTEST_S = 0.01  # keeps the order of calls that have no duration
_MAX_DEPTH = 32


def _recognises(file: InputFile) -> bool:
    return bool(tables_with(file, *_SPANS) or tables_with(file, *_RUNS) or tables_with(file, *_SESSIONS))


def _spans(file: InputFile) -> Iterator[RawSpan]:
    done: set[str | None] = set()  # the ids of runs, which may be saved in several tables
    for table in tables_with(file, *_SPANS):
        for row in rows_of(file, table, ("trace_id",)):
            span = raw_span(row | {"attributes": json_in(row["attributes"])}, 0)
            span.tracer = _STACK
            done.add(as_name(span.get("agno.run.id")))
            yield span
    done.discard(None)
    for session, saved in _sessions(file):
        if any(type(run) is not dict for run in saved):
            file.report_missing(DAMAGED_ROW, 0)
        runs, children = _family([run for run in saved if type(run) is dict], session)
        for run_id, run in runs.items():
            if run_id not in done:
                done.add(run_id)
                yield from _Timeline(run_id, children).spans_of(run)


def _sessions(file: InputFile) -> Iterator[tuple[Any, list[Any]]]:
    for table in tables_with(file, *_RUNS):
        for session, rows in groupby(rows_of(file, table, ("session_id",)), itemgetter("session_id")):
            yield session, [json_in(row["run_data"]) for row in rows]
    for table in tables_with(file, *_SESSIONS):
        for row in rows_of(file, table, ("session_id",)):
            runs = json_in(row.get("runs")) or dig(json_in(row.get("memory")), "runs") or []
            saved = runs if type(runs) is list else [None]
            yield row["session_id"], [dig(run, "response") or run for run in saved]


def _family(saved: list[Row], session: Any) -> tuple[dict[str, Row], dict[str, list[Row]]]:
    """Return a session's top-level runs by id, and the child runs of each run by the parent's id.

    Agno saves a child either inside its parent or beside it.
    """
    runs: dict[str, Row] = {}
    parents: dict[str, str | None] = {}
    for number, run in enumerate(saved):  # nested runs are appended during the loop
        run["run_id"] = run_id = as_name(run.get("run_id")) or f"{session}-{number}"
        if run_id not in runs or not runs[run_id].get("messages"):
            runs[run_id] = run
        parents[run_id] = parents.get(run_id) or as_name(run.get("parent_run_id"))
        nested = as_list(run.get("member_responses")) + as_list(run.get("step_executor_runs"))
        saved += [child | {"parent_run_id": run_id} for child in nested if type(child) is dict]
    children: dict[str, list[Row]] = {}
    for run_id, run in sorted(runs.items(), key=lambda item: _start_s(item[1]) or 0.0):
        if (parent := parents[run_id]) and parent in runs and parent != run_id:
            children.setdefault(parent, []).append(run)
    below = {run["run_id"] for found in children.values() for run in found}
    return {run_id: run for run_id, run in runs.items() if run_id not in below}, children


def _start_s(record: Row) -> float | None:
    return seconds(record.get("created_at"))


def _duration_s(record: Row) -> float:
    logged = pick(as_mapping(record.get("metrics")), "duration", "time")
    return max(logged, _SHORTEST_S) if type(logged) in (int, float) else _SHORTEST_S


def _usage(metrics: Any, run: Row) -> SpanUsage | None:
    """Convert Agno's `metrics` to token usage, or return None if it has no counts.

    Agno passes on each provider's own counts, so the provider and model of `run`, a saved Agno run, decide
    how they are read. Agno also leaves out zeros, and makes up the total.
    """
    counts = {"cache_read": 0} | counts_in(as_mapping(metrics))
    counts.pop("total", None)
    provider, model = str(run.get("model_provider")).lower(), str(run.get("model")).lower()
    if provider in ("google", "vertexai") and "gemini" in model and "output" in counts:
        counts["output"] += counts.get("reasoning", 0)
    is_claude = provider in ("anthropic", "vertexai") and "claude" in model
    usage = settle(counts, cache_apart=is_claude or "bedrock" in provider or None)
    if usage:
        usage.stated_usd = dollars(dig(metrics, "cost"))
    return usage


class _Timeline:
    """A builder of the spans of one saved Agno run and of all the runs that it started."""

    def __init__(self, trace: str, children: dict[str, list[Row]]) -> None:
        self._trace, self._children = trace, children
        self._spans: list[RawSpan] = []

    def spans_of(self, run: Row) -> list[RawSpan]:
        self._add_run(run, None, 0.0, 0)
        return self._spans

    def _span(self, parent: RawSpan | None, start_s: float, duration_s: float, said: Attributes) -> RawSpan:
        span_id, name = f"{len(self._spans):08d}", said["gen_ai.operation.name"]
        parent_id = parent.id if parent else None
        self._spans.append(
            RawSpan(self._trace, span_id, parent_id, name, start_s, start_s + duration_s, said)
        )
        return self._spans[-1]

    def _add_run(self, run: Row, parent: RawSpan | None, earliest_s: float, depth: int) -> float:
        """Add the spans of a saved Agno run and its child runs under `parent`, and return the run's end time.

        `parent` is None for a top-level run. The run starts no earlier than `earliest_s`. `depth` is the
        number of runs around it, and limits the recursion.
        """
        now_s = max(earliest_s, _start_s(run) or 0.0)
        said = attributes.agent(
            _STACK, pick(run, "agent_name", "team_name"), pick(run, "agent_id", "team_id")
        )
        if not run.get("model") and not run.get("messages"):
            said = attributes.operation("invoke_workflow", _STACK)
        span = self._span(parent, now_s, 0.0, said)
        span.error = _FAILURES.get(str(run.get("status")).upper())
        children = self._children.pop(run["run_id"], []) if depth < _MAX_DEPTH else []
        messages = list(map(as_mapping, as_list(run.get("messages"))))
        asked_s = now_s
        for at, message in enumerate(messages):
            if message.get("from_history"):
                continue
            if message.get("role") in ("assistant", "model"):
                asked_s = now_s = self._add_request(run, messages, at, span, now_s)
            elif message.get("role") == "tool":
                now_s = max(now_s, self._add_tool(run, message, span, children, (asked_s, now_s), depth))
        if total := _usage(run.get("metrics"), run):
            said[stored.OWN_INPUT_TOKENS] = total.input_tokens
            if not messages and run.get("model"):
                said |= {stored.USAGE: total, "gen_ai.request.model": run["model"]}
                now_s += _duration_s(run)
        before: Row = {}
        for child in children:  # the steps of a workflow
            # With times to the second, a step followed another only if it began about when that ended.
            follows = (_start_s(child) or 0.0) + 1 > (_start_s(before) or 0.0) + _duration_s(before)
            now_s = max(
                now_s, self._add_run(child, span, now_s if follows else span.start_s or 0.0, depth + 1)
            )
            before = child
        span.end_s = now_s
        return now_s

    def _add_request(self, run: Row, messages: list[Row], at: int, agent: RawSpan, now_s: float) -> float:
        message = messages[at]
        usage = _usage(message.get("metrics"), run)
        if usage is None and not dig(message, "metrics", "duration"):
            return now_s  # an example among the instructions, or a message that code wrote
        said = attributes.request(
            _STACK, run.get("model"), usage, message, provider=run.get("model_provider"), prompt=messages[:at]
        )
        start_s = max(now_s, _start_s(message) or 0.0)
        return self._span(agent, start_s, _duration_s(message), said).end_s or now_s

    def _add_tool(
        self,
        run: Row,
        message: Row,
        agent: RawSpan,
        children: list[Row],
        times_s: tuple[float, float],
        depth: int,
    ) -> float:
        """Add spans for a tool call of the Agno `run` and for any runs that it started. Return its end time.

        `message` holds the tool's result, and `agent` is the span of `run`, which is nested `depth` runs
        deep. The started runs are removed from `children`, the child runs that have no span yet. `times_s`
        are the end of the request that asked for the call, and the end of the tool before it.
        """
        call_id, name = message.get("tool_call_id"), str(message.get("tool_name"))
        records = list(map(as_mapping, as_list(run.get("tools"))))
        at = next((at for at, logged in enumerate(records) if logged.get("tool_call_id") == call_id), None)
        record = {} if at is None else records[at]
        given = as_mapping(message.get("tool_args"))
        start_s = times_s[0] if at and _overlap(records[at - 1], record) else times_s[1]
        said = attributes.tool(_STACK, name, call_id, given, message.get("content"))
        tool = self._span(agent, start_s, _duration_s(record), said)
        tool.error = "" if message.get("tool_call_error") else None
        started = _take_children(children, record, given, name)
        ends_s = [self._add_run(child, tool, start_s, depth + 1) for child in started]
        if name.startswith(_DELEGATES) and not started:
            said[stored.DELEGATE] = given.get("member_id")
        tool.end_s = max([tool.end_s or start_s, *ends_s])
        return tool.end_s


def _overlap(earlier: Row, later: Row) -> bool:
    end_s, start_s = (
        seconds(dig(earlier, "metrics", "end_time")),
        seconds(dig(later, "metrics", "start_time")),
    )
    return bool(end_s and start_s and start_s < end_s)


def _take_children(children: list[Row], record: Row, given: Row, tool: str) -> list[Row]:
    """Remove from `children`, and return, the runs that a call of `tool` started.

    `record` is Agno's record of the call, and `given` holds its arguments.
    """
    found = [run for run in children if run["run_id"] == record.get("child_run_id")]
    if tool.startswith(_DELEGATES) and "member_id" not in given:  # it asks every member once
        found = list({_names(run): run for run in reversed(children)}.values())[::-1]
    elif tool.startswith(_DELEGATES) and not found:
        found = [run for run in children if plain(str(given["member_id"])) in _names(run)][:1]
    children[:] = [run for run in children if not any(run is taken for taken in found)]
    return found


def _names(run: Row) -> frozenset[str]:
    return frozenset(plain(str(run.get(key))) for key in ("agent_id", "agent_name", "team_id", "team_name"))


CONTAINER = Container("Agno database", _recognises, _spans, splittable=False)
