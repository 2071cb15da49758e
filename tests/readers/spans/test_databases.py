"""The session databases of Google ADK, Mastra and Agno."""

import json
import shutil
import sqlite3
from contextlib import closing

import pytest

from auditor.readers.spans.databases.jsonb import from_jsonb
from benchmarks.read_runs import read_runs
from tests.readers.spans.build import START_S, agents, boundaries, reasons, tokens


def fill(database, table, rows):
    columns = list({key: None for row in rows for key in row})
    database.execute(f"CREATE TABLE {table} ({', '.join(columns)})")
    for row in rows:
        cells = [json.dumps(cell) if type(cell) in (dict, list) else cell for cell in map(row.get, columns)]
        database.execute(f"INSERT INTO {table} VALUES ({', '.join('?' * len(cells))})", cells)
    database.commit()


def read(folder, **tables):
    with closing(sqlite3.connect(folder / "sessions.db")) as database:
        for table, rows in tables.items():
            fill(database, table, rows)
    runs, gaps = read_runs([folder])
    return runs, reasons(gaps)


def event(author, *parts, tokens=None, **more):
    role = "model" if tokens else "user"
    said = {"author": author, "content": {"role": role, "parts": list(parts)}, **more}
    counts = {"prompt_token_count": tokens, "candidates_token_count": 10, "thoughts_token_count": 5}
    usage = {"usage_metadata": counts | {"total_token_count": (tokens or 0) + 15}}
    return said | usage | {"model_version": "gemini-2.5-flash"} if tokens else said


def asks(name, **given):
    return {"function_call": {"id": name, "name": name, "args": given}}


def gets(name):
    return {"function_response": {"id": name, "name": name, "response": {"result": "Found."}}}


def adk_rows(*events, session="s", first_schema=False):
    rows = []
    for at, each in enumerate(events):
        keys = {"id": f"e{at}", "app_name": "shop", "user_id": "u", "session_id": session}
        row = keys | {"invocation_id": each.get("invocation_id", "i"), "timestamp": START_S + at}
        rows.append(row | each | {"actions": b"\x80pickled"} if first_schema else row | {"event_data": each})
    return rows


TEXT = {"text": "Yes."}
TRANSFER = [
    event("user", TEXT),
    event("desk", asks("transfer_to_agent", agent_name="billing"), tokens=100),
    event("desk", gets("transfer_to_agent")),
    event("billing", asks("look"), tokens=200),
    event("billing", gets("look")),
    event("billing", TEXT, tokens=300),
]


@pytest.mark.parametrize("first_schema", [False, True])
def test_an_adk_session_is_a_run(tmp_path, first_schema):
    rows = [row for name in "ab" for row in adk_rows(*TRANSFER, session=name, first_schema=first_schema)]
    runs, said = read(tmp_path, events=rows)
    assert [tokens(run) for run in runs] == [[(100, 15), (200, 15), (300, 15)]] * 2
    assert (boundaries(runs[0]), runs[0].wall_s, runs[0].stack, said) == (
        [("desk", "billing", "handoff")],
        5,
        "google-adk",
        "",
    )


def test_a_later_message_continues_an_adk_session(tmp_path):
    later = event("user", TEXT, invocation_id="j"), event("billing", TEXT, tokens=400, invocation_id="j")
    [run], _ = read(tmp_path, events=adk_rows(*TRANSFER, *later))
    assert (agents(run), run.threads[1].calls[-1].prompted) == ([("desk", 1), ("billing", 3)], True)


@pytest.mark.parametrize("saved", [True, False])
def test_an_adk_agent_behind_a_tool_is_a_call_even_if_it_is_not_saved(tmp_path, saved):
    child = [event("digger", TEXT, tokens=50, branch="digger@1")] if saved else []
    asked = event("lead", asks("digger", request="Dig."), tokens=100)
    [run], _ = read(
        tmp_path,
        events=adk_rows(asked, *child, event("lead", gets("digger")), event("lead", TEXT, tokens=200)),
    )
    assert (boundaries(run), run.crossings[0].child) == ([("lead", "digger", "call")], 1 if saved else None)
    assert agents(run)[0] == ("lead", 2)


def test_parallel_adk_branches_keep_their_own_threads(tmp_path):
    left = [
        event("left", asks("look"), tokens=20),
        event("left", gets("look")),
        event("left", TEXT, tokens=40),
    ]
    left = [each | {"branch": "both.left"} for each in left]
    right = event("right", TEXT, tokens=30, branch="both.right")
    [run], _ = read(
        tmp_path,
        events=adk_rows(event("user", TEXT), event("plan", TEXT, tokens=9), left[0], right, *left[1:]),
    )
    assert sorted(boundaries(run)) == [("plan", "left", "stage"), ("plan", "right", "stage")]


def test_adk_events_that_are_no_requests_of_their_own(tmp_path):
    by_callback = {"author": "lead", "content": {"role": "model", "parts": [TEXT]}}
    streamed = event("lead", TEXT, tokens=100), event("lead", asks("look"), tokens=100)
    events = event("lead", TEXT, tokens=7, partial=True), *streamed, event("lead", gets("look")), by_callback
    rows = adk_rows(*events, by_callback)
    rows[-1]["event_data"] = "{cut"
    [run], said = read(tmp_path, events=rows)
    assert (tokens(run), "damaged" in said) == ([(100, 15)], True)


def mastra_row(span_id, parent, kind, start, end, name="", **attributes):
    times = {"startedAt": f"2026-09-01T10:00:{start:02}.000Z", "endedAt": f"2026-09-01T10:00:{end:02}.000Z"}
    ids = {"traceId": "ab" * 16, "spanId": span_id, "parentSpanId": parent}
    return {**ids, "name": f"{kind}: '{name}'", "spanType": kind, **times, "attributes": attributes}


def mastra_usage(given):
    return {"inputTokens": given, "outputTokens": 5, "inputDetails": {"cacheRead": 64}}


def test_mastras_steps_are_the_requests(tmp_path):
    rows = [
        mastra_row("a", None, "agent_run", 0, 9, "lead"),
        mastra_row("b", "a", "model_generation", 0, 9, model="gpt-4.1", usage=mastra_usage(300)),
        mastra_row("c", "b", "model_step", 0, 6, usage=mastra_usage(100)),
        mastra_row("d", "c", "model_inference", 0, 1, usage=mastra_usage(100)),
        mastra_row("e", "c", "tool_call", 1, 6, "agent-digger"),
        mastra_row("f", "e", "agent_run", 1, 6, "digger"),
        mastra_row("g", "f", "model_generation", 1, 6, model="gpt-4.1", usage=mastra_usage(70)),
        mastra_row("h", "b", "model_step", 7, 9, usage=mastra_usage(200)),
    ]
    [run], said = read(tmp_path, mastra_ai_spans=rows)
    assert (tokens(run), boundaries(run), said) == (
        [(100, 5), (200, 5), (70, 5)],
        [("lead", "digger", "call")],
        "",
    )
    assert {(call.model, call.cache_read_tokens, call.aggregate) for call in run.calls()} == {
        ("gpt-4.1", 64, False)
    }


def test_an_older_mastra_has_only_the_sum_of_a_loop(tmp_path):
    rows = [
        mastra_row("a", None, "agent_run", 0, 9, "lead"),
        mastra_row("b", "a", "llm_generation", 0, 9, model="gpt-4.1", usage=mastra_usage(300)),
        mastra_row("c", "a", "tool_call", 1, 6, "look"),
    ]
    [run], _ = read(tmp_path, mastra_ai_spans=rows)
    assert [call.aggregate for call in run.calls()] == [True]


def test_mastras_older_table_of_opentelemetry_spans(tmp_path):
    said = {
        "ai.operationId": "ai.streamText.doStream",
        "ai.usage.promptTokens": 9,
        "ai.usage.completionTokens": 1,
    }
    row = {"id": "a", "traceId": "ab" * 16, "parentSpanId": None, "attributes": said}
    [run], _ = read(
        tmp_path, mastra_traces=[row | {"startTime": START_S * 10**9, "endTime": (START_S + 1) * 10**9}]
    )
    assert tokens(run) == [(9, 1)]


@pytest.mark.parametrize(("table", "advice"), [("mastra_threads", "observability"), ("orders", "not one of")])
def test_a_database_with_no_traces_says_why(tmp_path, table, advice):
    assert advice in read(tmp_path, **{table: [{"id": 1}]})[1]


@pytest.mark.parametrize(
    ("data", "value"),
    [
        (b"\xbc\x17a\x8b\x131\x351.5\x00\x01", {"a": [1, 1.5, None, True]}),
        (b"\xc8\x04a\\nb", "a\nb"),
        (b"\xd7\x01\x00" + b"x" * 256, "x" * 256),
        (b'{"a": 1}', '{"a": 1}'),
        (b'{"a": 1}'[:5], '{"a":'),
    ],
)
def test_binary_json(data, value):
    assert from_jsonb(data) == value


def reply(given, **more):
    metrics = {"input_tokens": given, "output_tokens": 5, "duration": 1.0} | more.pop("metrics", {})
    return {"role": "assistant", "content": "Yes.", "metrics": metrics, "created_at": START_S, **more}


def delegated(member):
    return {
        "role": "tool",
        "tool_name": "delegate_task_to_member",
        "tool_call_id": member,
        "tool_args": {"member_id": member},
    }


def agno_run(name, *messages, **more):
    about = {"run_id": f"run of {name}", "agent_id": name, "model": "gpt-4.1", "created_at": START_S}
    return about | {"messages": [{"role": "user", "content": "Go."}, *messages]} | more


LEAD = agno_run("lead", reply(999, from_history=True), reply(100), delegated("digger"), reply(200))
DIGGER = agno_run("digger", reply(50), parent_run_id=LEAD["run_id"])
SESSION = {"session_id": "s", "session_data": None}
AGNO = {
    "version 3": {
        "runs": [{"run_id": run["run_id"], "session_id": "s", "run_data": run} for run in (DIGGER, LEAD)]
    },
    "version 2": {"sessions": [SESSION | {"runs": json.dumps(json.dumps([DIGGER, LEAD]))}]},
    "nested too": {"sessions": [SESSION | {"runs": [DIGGER, LEAD | {"member_responses": [DIGGER]}]}]},
    "version 1": {
        "sessions": [SESSION | {"memory": {"runs": [{"response": LEAD | {"member_responses": [DIGGER]}}]}}]
    },
}


@pytest.mark.parametrize("layout", AGNO)
def test_agnos_saved_runs(tmp_path, layout):
    [run], said = read(tmp_path, **AGNO[layout])
    assert (tokens(run), boundaries(run), said) == (
        [(100, 5), (200, 5), (50, 5)],
        [("lead", "digger", "call")],
        "",
    )
    assert (run.crossings[0].returned_at, run.wall_s) == (1, 3)


def test_an_agno_member_that_was_not_saved_is_a_crossing_without_a_log(tmp_path):
    [run], _ = read(tmp_path, sessions=[SESSION | {"runs": [LEAD]}])
    assert [(crossing.agent, crossing.child) for crossing in run.crossings] == [("digger", None)]


def test_agnos_workflow_steps_are_stages(tmp_path):
    steps = [agno_run("digger", reply(50)), agno_run("writer", reply(60), created_at=START_S + 1)]
    [run], _ = read(tmp_path, sessions=[SESSION | {"runs": [{"run_id": "w", "step_executor_runs": steps}]}])
    assert boundaries(run) == [("digger", "writer", "stage")]


@pytest.mark.parametrize(
    ("provider", "model", "counts"),
    [
        ("Anthropic", "claude-haiku-4-5", (140, 5)),
        ("Google", "gemini-2.5-pro", (100, 8)),
        ("OpenAI", "o3", (100, 5)),
    ],
)
def test_agno_passes_on_each_providers_own_counts(tmp_path, provider, model, counts):
    message = reply(100, metrics={"cache_read_tokens": 40, "reasoning_tokens": 3, "total_tokens": 105})
    [run], said = read(
        tmp_path,
        sessions=[SESSION | {"runs": [agno_run("a", message, model=model, model_provider=provider)]}],
    )
    assert (tokens(run), said) == ([counts], "")


def test_a_run_that_agno_traced_is_read_from_its_spans_alone(tmp_path):
    said = {"openinference.span.kind": "LLM", "llm.token_count.prompt": 7, "agno.run.id": LEAD["run_id"]}
    ids = {"span_id": "a", "trace_id": "t", "parent_span_id": None, "span_kind": "INTERNAL", "duration_ms": 1}
    [run], _ = read(tmp_path, spans=[ids | {"start_time": START_S, "attributes": said}], **AGNO["version 3"])
    assert tokens(run) == [(7, None)]


@pytest.mark.parametrize("copied", [("", "-wal"), ("", "-wal", "-shm"), None])
def test_the_latest_changes_are_read_and_nothing_is_written_beside_a_database(tmp_path, copied):
    live, folder = tmp_path / "live", tmp_path / ("copy" if copied else "live")
    live.mkdir()
    with closing(sqlite3.connect(live / "sessions.db")) as database:
        database.execute("PRAGMA journal_mode = WAL")
        fill(database, "events", adk_rows(*TRANSFER))
        folder.mkdir(exist_ok=True)
        for suffix in copied or ():
            shutil.copy(live / f"sessions.db{suffix}", folder)
        # A connection in the writer's own process shares its index, so only a copy's bytes are compared.
        before = {path: copied and path.read_bytes() for path in folder.iterdir()}
        [run], _ = read_runs([folder / "sessions.db"])
        assert {path: copied and path.read_bytes() for path in folder.iterdir()} == before
    assert len(tokens(run)) == 3
