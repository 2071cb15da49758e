"""Read Google ADK's session database. A session is a run, and each event is a response or a tool's result.

An event has only an end time. It is taken to begin when the event before it in its branch ended.
"""

from collections.abc import Iterator
from itertools import groupby
from operator import itemgetter
from typing import Any

from auditor.files.input_file import InputFile
from auditor.probes import fingerprint
from auditor.readers.spans.databases import attributes
from auditor.readers.spans.databases.tables import DAMAGED_ROW, Row, json_in, rows_of, tables_with
from auditor.readers.spans.raw import Attributes, Container, RawSpan
from auditor.readers.spans.span import SpanUsage
from auditor.readers.spans.usage import from_object
from auditor.readers.spans.values import as_list, as_mapping, as_name, count, dig, pick
from auditor.readers.spans.vocabularies import stored
from auditor.readers.stamps import seconds

_STACK = "adk"
_SESSION = ("app_name", "user_id", "session_id")
# The first schema has a column for each member. Its `actions` are pickled, and are never read.
_JSON_COLUMNS = ("content", "usage_metadata")


def _tables(file: InputFile) -> list[str]:
    return tables_with(file, *_SESSION, "invocation_id", "timestamp")


def _spans(file: InputFile) -> Iterator[RawSpan]:
    for table in _tables(file):
        rows = rows_of(file, table, (*_SESSION, "timestamp", "rowid"))
        for (app, user, session), group in groupby(rows, itemgetter(*_SESSION)):
            found = list(map(_event, group))
            if None in found:
                file.report_missing(DAMAGED_ROW, 0)
            if events := [event for event in found if event and not event.get("partial")]:
                # Programs reuse a few names for their sessions, and a user's id is not for reports.
                key = f"{session}-{fingerprint(str((app, user, events[0].get('id')))):013x}"
                has_usage = any(_usage(event) for event in events)
                invocations: dict[str, _Invocation] = {}
                for event in events:
                    trace = f"{key}-{event.get('invocation_id')}"
                    invocations.setdefault(trace, _Invocation(trace, key, has_usage)).add(event)
                yield from (span for invocation in invocations.values() for span in invocation.spans)


def _event(row: Row) -> Row | None:
    if "event_data" not in row:
        return row | {key: json_in(row.get(key)) for key in _JSON_COLUMNS} | {"actions": None}
    event = json_in(row["event_data"])
    return row | event if type(event) is dict else None


def _usage(event: Row) -> SpanUsage | None:
    counts = as_mapping(pick(event, "usage_metadata", "usageMetadata"))
    usage = from_object(counts)
    if usage and (written := count(event.get("cache_creation_token_count"))):
        usage.cache_write_tokens = min(written, (usage.input_tokens or 0) - (usage.cache_read_tokens or 0))
    return usage


def _parts(event: Row, *keys: str) -> list[Any]:
    parts = map(as_mapping, as_list(dig(event, "content", "parts")))
    return [found for part in parts if (found := pick(part, *keys))]


class _Invocation:
    """A builder of spans from the ADK events that follow one message from the user."""

    def __init__(self, trace: str, session: str, has_usage: bool) -> None:
        self.spans: list[RawSpan] = []
        self._trace, self._session, self._has_usage = trace, session, has_usage
        self._task: str | None = None
        self._latest_s: dict[str, float] = {}  # by branch
        self._agents: dict[tuple[str, str], RawSpan] = {}  # the running agents, by branch and name
        # By agent's span id, its last request if no tool result has followed.
        self._requests: dict[str, RawSpan] = {}
        self._waiting: list[RawSpan] = []  # tools without a result

    def add(self, event: Row) -> None:
        branch, author = as_name(event.get("branch")) or "", as_name(event.get("author")) or ""
        end_s = seconds(event.get("timestamp"))
        before = (at_s for other, at_s in self._latest_s.items() if _are_nested(branch, other))
        start_s = max(before, default=end_s)
        responses = _parts(event, "function_response", "functionResponse")
        for response in map(as_mapping, responses):
            self._finish_tool(response, end_s)
        if dig(event, "actions", "compaction") and (usage := _usage(event)):
            summary = attributes.request(_STACK, _model(event), usage, None) | {stored.ASIDE: True}
            self._span(None, start_s, end_s, summary | {stored.SESSION: self._session})
        elif author == "user":
            self._task = self._task or "\n".join(map(str, _parts(event, "text")))
        elif not responses and self._is_request(event):
            self._add_request(event, self._agent(branch, author, start_s), start_s, end_s)
        elif not responses:
            return  # it only changes the state
        if end_s:
            self._latest_s[branch] = end_s

    def _is_request(self, event: Row) -> bool:
        """Whether the event is a model's response.

        Callbacks and custom agents also use the role `model`, so the role alone counts only in a session that
        logs no usage.
        """
        if _usage(event) or _model(event) or _error(event):
            return True
        return not self._has_usage and dig(event, "content", "role") == "model"

    def _span(
        self, parent: str | None, start_s: float | None, end_s: float | None, said: Attributes
    ) -> RawSpan:
        span_id = f"{len(self.spans):08d}"
        self.spans.append(
            RawSpan(self._trace, span_id, parent, said["gen_ai.operation.name"], start_s, end_s, said)
        )
        return self.spans[-1]

    def _agent(self, branch: str, name: str, start_s: float | None) -> RawSpan:
        if (branch, name) not in self._agents:
            callers = {tool.parent for tool in self._waiting}
            # Earlier agents have finished, unless they run in parallel or wait for a tool.
            self._agents = {
                key: span
                for key, span in self._agents.items()
                if span.id in callers or not _are_nested(branch, key[0])
            }
            caller = next((tool.id for tool in self._waiting if tool.get("gen_ai.tool.name") == name), None)
            said = attributes.agent(_STACK, name) | {stored.SESSION: self._session, stored.TASK: self._task}
            self._agents[branch, name] = self._span(caller, start_s, start_s, said)
        return self._agents[branch, name]

    def _add_request(self, event: Row, agent: RawSpan, start_s: float | None, end_s: float | None) -> None:
        usage, parts = _usage(event), as_list(dig(event, "content", "parts"))
        last = self._requests.get(agent.id)
        if last and usage and (known := last.get(stored.USAGE)) and known.input_tokens == usage.input_tokens:
            # A stream's text and its tool calls may be two events, each with the usage so far.
            last.get("gen_ai.output.messages")["parts"] += parts
            last.attributes[stored.USAGE], last.end_s = usage, end_s
        else:
            said = attributes.request(_STACK, _model(event), usage, {"role": "model", "parts": parts})
            self._requests[agent.id] = last = self._span(agent.id, start_s, end_s, said)
        last.error, agent.end_s = _error(event), end_s
        for call in map(as_mapping, _parts(event, "function_call", "functionCall")):
            said = attributes.tool(_STACK, call.get("name"), call.get("id"), call.get("args") or {})
            # An `AgentTool` takes only a `request`, and runs its agent in a session that is not saved.
            if as_mapping(call.get("args")).keys() == {"request"}:
                said[stored.DELEGATE] = call.get("name")
            self._waiting.append(self._span(agent.id, end_s, None, said))

    def _finish_tool(self, response: Row, end_s: float | None) -> None:
        key = "id" if response.get("id") else "name"
        attribute = "gen_ai.tool.call.id" if key == "id" else "gen_ai.tool.name"
        tool = next((span for span in self._waiting if span.get(attribute) == response.get(key)), None)
        if tool is None:
            return
        self._waiting = [span for span in self._waiting if span is not tool]
        result = response.get("response")
        tool.end_s, tool.attributes["gen_ai.tool.call.result"] = end_s, result
        tool.error = str(result["error"]) if type(result) is dict and result.keys() == {"error"} else None
        self._requests.pop(tool.parent or "", None)
        self._agents = {key: span for key, span in self._agents.items() if span.parent != tool.id}
        self.spans[int(tool.parent or 0)].end_s = end_s


def _are_nested(branch: str, other: str) -> bool:
    """Whether one branch, such as `root.left`, contains the other. Other branches run in parallel."""
    shorter, longer = sorted((branch, other), key=len)
    return not shorter or f"{longer}.".startswith(f"{shorter}.")


def _model(event: Row) -> Any:
    return pick(event, "model_version", "modelVersion")


def _error(event: Row) -> str | None:
    return as_name(pick(event, "error_code", "errorCode"))


CONTAINER = Container("Google ADK database", lambda file: bool(_tables(file)), _spans, splittable=False)
