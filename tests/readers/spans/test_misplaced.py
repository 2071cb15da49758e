"""Spans under the wrong parent, in the wrong trace, or of work that is not the system's."""

import json

import pytest
from google.protobuf.json_format import ParseDict
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from benchmarks.read_runs import read_runs
from tests.readers.spans.build import (
    agent,
    agents,
    boundaries,
    chat,
    flat,
    inference,
    nanoseconds,
    otlp_span,
    read,
    reasons,
    run_of,
    span,
    tokens,
    tool,
    write,
)


def test_work_after_a_child_has_answered_goes_back_to_its_parent(tmp_path):
    late = tool("ask", 6, 8, agent("writer", 6, 8, chat(6, 8, (5, 1)))), chat(9, 10, (30, 1))
    desk = agent("desk", 2, 5, chat(2, 5, (7, 1), says="Done."), *late)
    run = run_of(tmp_path, agent("lead", 0, 11, chat(0, 1, (10, 1)), tool("ask", 2, 5, desk)))
    assert agents(run) == [("lead", 2), ("desk", 1), ("writer", 1)]
    assert boundaries(run) == [("lead", "desk", "call"), ("lead", "writer", "call")]


@pytest.mark.parametrize(
    "work",
    [
        pytest.param((chat(2, 3, (7, 1), asks=["look"]), chat(6, 7, (9, 1))), id="it had not answered"),
        pytest.param((chat(5.5, 6, (7, 1)), chat(6, 7, (9, 1))), id="its span ended at the stream's start"),
        pytest.param(
            (chat(2, 3, (7, 1)), chat(6, 7, (9, 1), attributes={"gen_ai.agent.name": "desk"})),
            id="it is named",
        ),
    ],
)
def test_a_child_that_outlives_its_span_keeps_its_work(tmp_path, work):
    child = tool("ask", 2, 5, agent("desk", 2, 5, *work))
    assert agents(run_of(tmp_path, agent("lead", 0, 11, chat(0, 1, (10, 1)), child))) == [
        ("lead", 1),
        ("desk", 2),
    ]


@pytest.mark.parametrize("key", ["gen_ai.agent.name", "ai.telemetry.functionId"])
def test_steps_that_escaped_to_the_parent_return_to_the_agent_that_they_name(tmp_path, key):
    child = tool("ask", 2, 9, agent("digger", 2, 9, chat(2, 3, (7, 1))))
    escaped = tool("look", 3, 4, attributes={key: "digger"}), chat(5, 8, (9, 1), attributes={key: "digger"})
    run = run_of(tmp_path, agent("lead", 0, 11, chat(0, 1, (10, 1)), child, *escaped, chat(10, 11, (20, 1))))
    assert agents(run) == [("lead", 2), ("digger", 2)]
    assert [call.name for call in run.threads[1].tool_calls()] == ["look"]


def test_a_name_inherited_from_the_parent_moves_nothing(tmp_path):
    child = agent("digger", 2, 9, chat(2, 3, (7, 1), attributes={"gen_ai.agent.name": "lead"}))
    run = run_of(tmp_path, agent("lead", 0, 11, chat(0, 1, (10, 1)), tool("ask", 2, 9, child)))
    assert agents(run) == [("lead", 1), ("digger", 1)]


def team(start, *later):
    member = tool(
        "ask", start + 1, start + 3, agent("member", start + 1, start + 3, chat(start + 1, start + 3, (5, 1)))
    )
    return agent("desk", start, start + 4, chat(start, start + 1, (9, 1)), member, *later)


@pytest.mark.parametrize(
    "root",
    [
        pytest.param(team(0, team(5), team(10)), id="side by side"),
        pytest.param(team(0, team(5, team(10))), id="each in the last"),
        pytest.param(span("POST /ask", 0, 4, team(0), team(60), team(120)), id="under a request"),
    ],
)
def test_later_runs_under_the_first_are_runs_of_their_own(tmp_path, root):
    runs, gaps = read(tmp_path, *flat(root))
    assert [(run.wall_s, boundaries(run)) for run in runs] == [(4, [("desk", "member", "call")])] * 3
    assert (len({run.id for run in runs}), gaps) == (3, [])


def test_repeats_inside_a_span_that_is_still_open_are_one_run(tmp_path):
    assert len(read(tmp_path, *flat(span("job", 0, 200, span("step", 0, 4, team(0), team(60)))))[0]) == 1


def test_another_agent_long_after_its_parent_is_reported(tmp_path):
    runs, gaps = read(tmp_path, *flat(team(0, agent("other", 100, 101, chat(100, 101, (5, 1))))))
    assert (len(runs), "several runs" in reasons(gaps)) == (1, True)


def linked_turns(*names):
    """Each agent's turn is a trace of its own, which links to the message that the one before it sent."""
    spans, sent = [], ()
    for at, name in enumerate(names):
        message = span("send", 2 * at + 1, 2 * at + 1.5)
        turn = agent(name, 2 * at, 2 * at + 1.5, chat(2 * at, 2 * at + 1, (9 + at, 1)), message)
        spans += flat(span("receive", 2 * at, 2 * at + 1.5, turn, links=sent), trace=f"a{at}cd" * 8)
        sent = (message,)
    return spans


def test_linked_traces_are_one_run(tmp_path):
    [run], gaps = read(tmp_path, *linked_turns("lead", "writer", "editor"))
    assert (boundaries(run), gaps) == ([("lead", "writer", "stage"), ("writer", "editor", "stage")], [])


@pytest.mark.parametrize("linked", [False, True])
def test_an_autogen_message_that_lost_its_link_is_reported(tmp_path, linked):
    [sent] = flat(span("autogen create topic", 0, 1), trace="1de4" * 8)
    turn = agent("writer", 1, 2, chat(1, 2, (9, 1)))
    _, gaps = read(tmp_path, *flat(span("autogen publish topic", 1, 2, turn, links=(sent,) * linked)))
    assert any("no span links" in gap.reason for gap in gaps) != linked


def test_a_request_that_picks_the_next_speaker_is_not_the_last_speakers(tmp_path):
    message = span("send", 1, 1.5, span("receive", 2, 3, chat(2, 3, (50, 1))))
    run = run_of(tmp_path, span("team", 0, 4, agent("lead", 0, 1.5, chat(0, 1, (9, 1)), message)))
    assert agents(run) == [("lead", 1), ("main", 1)]


def test_work_after_a_child_that_ended_with_a_tool_goes_back_to_its_parent(tmp_path):
    desk = agent("desk", 2, 5, chat(2, 3, (7, 1), asks=["route"]), tool("route", 3, 5), chat(6, 7, (30, 1)))
    run = run_of(tmp_path, agent("lead", 0, 8, chat(0, 1, (10, 1)), tool("ask", 2, 5, desk)))
    assert agents(run) == [("lead", 2), ("desk", 1)]


def as_row(each):
    links = [{"context": {"trace_id": f"0x{to.trace}", "span_id": f"0x{to.id}"}} for to in each.links]
    times = {"start_time": nanoseconds(each.start), "end_time": nanoseconds(each.end)}
    ids = {"trace_id": each.trace, "span_id": each.id, "parent_id": each.parent}
    return {"name": each.name, **ids, **times, "attributes": each.attributes, "links": links}


def as_jaeger(each):
    above = [{"refType": "CHILD_OF", "traceID": each.trace, "spanID": each.parent}] if each.parent else []
    links = [{"refType": "FOLLOWS_FROM", "traceID": to.trace, "spanID": to.id} for to in each.links]
    times = {"startTime": nanoseconds(each.start) // 1000, "duration": int((each.end - each.start) * 1e6)}
    tags = [{"key": key, "value": value} for key, value in each.attributes.items()]
    ids = {"traceID": each.trace, "spanID": each.id, "operationName": each.name}
    return {"spans": [{**ids, **times, "tags": tags, "references": above + links}]}


STORES = {
    "rows": as_row,
    "Jaeger": as_jaeger,
    "an object in a row": lambda each: {"timestamp": "2026-01-01", "raw_otel_json": as_row(each)},
    "a string in a row": lambda each: {"@timestamp": "2026-01-01", "@message": json.dumps(as_row(each))},
    "a row with the span's id": lambda each: {"spanId": each.id, "@message": as_row(each)},
    "CloudWatch's fields": lambda each: {
        "results": [[{"field": "@message", "value": json.dumps(as_row(each))}]]
    },
    "a search's hits": lambda each: {"hits": {"hits": [{"_id": "1", "_source": as_row(each)}]}},
}


@pytest.mark.parametrize("store", STORES)
def test_spans_and_their_links_in_other_stores(tmp_path, store):
    write(tmp_path / "spans.jsonl", *map(STORES[store], linked_turns("lead", "writer")))
    [run], gaps = read_runs([tmp_path])
    assert (agents(run), list(gaps)) == ([("lead", 1), ("writer", 1)], [])


def test_links_in_protobuf(tmp_path):
    request = ExportTraceServiceRequest()
    spans = request.resource_spans.add().scope_spans.add().spans
    for each in linked_turns("lead", "writer"):
        record = {key: value for key, value in otlp_span(each).items() if "Id" not in key and key != "links"}
        stored = ParseDict(record, spans.add())
        stored.trace_id, stored.span_id = bytes.fromhex(each.trace), bytes.fromhex(each.id)
        stored.parent_span_id = bytes.fromhex(each.parent or "")
        for to in each.links:
            stored.links.add(trace_id=bytes.fromhex(to.trace), span_id=bytes.fromhex(to.id))
    (tmp_path / "spans.pb").write_bytes(request.SerializeToString())
    assert [agents(run) for run in read_runs([tmp_path])[0]] == [[("lead", 1), ("writer", 1)]]


def test_a_wrapped_span_without_a_start_is_still_read(tmp_path):
    rows = [{"raw_otel_json": as_row(each) | {"start_time": None}} for each in flat(chat(0, 1, (9, 1)))]
    write(tmp_path / "spans.jsonl", *rows)
    assert [tokens(run) for run in read_runs([tmp_path])[0]] == [[(9, 1)]]


def test_an_agent_that_gets_the_conversation_back_starts_no_run(tmp_path):
    assert len(read(tmp_path, *linked_turns("lead", "writer", "lead"))[0]) == 1


def test_jobs_that_link_to_one_batch_stay_apart(tmp_path):
    batch = span("enqueue", 0, 1)
    jobs = [agent("worker", at, at + 1, chat(at, at + 1, (9, at)), links=(batch,)) for at in (2, 4)]
    spans = [*flat(batch), *flat(jobs[0], trace="aaaa" * 8), *flat(jobs[1], trace="bbbb" * 8)]
    assert len(read(tmp_path, *spans)[0]) == 2


def test_a_run_that_links_to_the_one_before_stays_apart(tmp_path):
    first = agent("lead", 0, 1, chat(0, 1, (9, 1)))
    second = agent("lead", 5, 6, chat(5, 6, (9, 2)), links=(first,))
    assert [run.id for run in read(tmp_path, *flat(first), *flat(second, trace="bbbb" * 8))[0]][
        1
    ] == "bbbb" * 8


@pytest.mark.parametrize(("empty_s", "crossings"), [((2, 5), 1), ((5, 6), 2)])
def test_an_empty_agent_span_beside_the_working_one_is_no_crossing(tmp_path, empty_s, crossings):
    task = tool("task", 2, 6, agent("digger", *empty_s), agent("digger", 2.1, 5, chat(3, 4, (5, 1))))
    assert len(run_of(tmp_path, agent("lead", 0, 9, chat(0, 1, (9, 1)), task)).crossings) == crossings


def test_of_twin_traces_the_one_with_the_agents_is_kept(tmp_path):
    def request(start, tokens):
        return inference(
            "LLM",
            "model",
            start,
            start + 1,
            attributes={"llm.token_count.prompt": tokens, "llm.token_count.completion": 1},
        )

    child = inference("TOOL", "ask", 2, 4, inference("AGENT", "digger", 2, 4, request(2, 5)))
    whole = flat(inference("AGENT", "lead", 0, 9, request(0, 9), child))
    bare = flat(chat(0, 1, (9, 1)), chat(2, 3, (5, 1)), chat(20, 21, (3, 1)), trace="1111" * 8)
    runs, _ = read(tmp_path, *whole, *bare)
    assert sorted((len(tokens(run)), len(run.crossings)) for run in runs) == [(1, 0), (2, 1)]


@pytest.mark.parametrize(
    ("ids", "name"),
    [
        ({"agno.agent.id": "digger", "graph.node.id": "9ffb52c2b5ed3059"}, "digger"),
        ({"graph.node.id": "digger"}, "digger"),
        (
            {"agno.agent.id": "a83cf062-303d-43ba-ad09-ad06381676db", "graph.node.id": "9ffb52c2b5ed3059"},
            "ask",
        ),
    ],
)
def test_a_generated_id_names_no_agent(tmp_path, ids, name):
    child = inference("AGENT", "Agent.run", 2, 4, chat(2, 3, (5, 1)), attributes=ids)
    assert (
        agents(run_of(tmp_path, agent("lead", 0, 9, chat(0, 1, (9, 1)), tool("ask", 2, 4, child))))[1][0]
        == name
    )


JUDGES = [
    {"openinference.span.kind": "EVALUATOR"},
    {"langfuse.observation.type": "evaluator"},
    {"mlflow.spanType": '"EVALUATOR"'},
    {"mastra.span.type": "scorer_run"},
]


@pytest.mark.parametrize("marks", JUDGES)
def test_a_judge_is_left_out_of_the_bill_and_the_time(tmp_path, marks):
    judge = span("helpful", 5, 20, chat(5, 20, (900, 9)), attributes=marks)
    [run], gaps = read(tmp_path, *flat(span("case", 0, 21, agent("lead", 0, 4, chat(0, 4, (9, 1))), judge)))
    assert (tokens(run), run.wall_s, "left out" in reasons(gaps)) == ([(9, 1)], 5, True)


def test_an_evaluator_that_an_agent_waits_for_is_billed(tmp_path):
    judge = span("helpful", 5, 8, chat(5, 8, (900, 9)), attributes=JUDGES[0])
    [run], gaps = read(tmp_path, *flat(agent("lead", 0, 9, chat(0, 4, (9, 1)), judge)))
    assert (len(tokens(run)), "billed to the system" in reasons(gaps)) == (2, True)


def test_a_child_whose_span_ended_during_a_request_keeps_its_work(tmp_path):
    child = tool("ask", 2, 9, agent("desk", 2, 3, chat(2, 5, (7, 1)), chat(6, 7, (9, 1))))
    assert agents(run_of(tmp_path, agent("lead", 0, 11, chat(0, 1, (10, 1)), child)))[1] == ("desk", 2)


def test_a_streams_steps_belong_to_its_agent_after_that_span_has_ended(tmp_path):
    stream = span("stream", 0.5, 5, chat(1, 2, (7, 1)), chat(3, 4, (9, 1)))
    assert agents(run_of(tmp_path, agent("lead", 0, 0.6, stream))) == [("lead", 2)]


def test_agents_that_link_to_one_tool_are_its_children(tmp_path):
    ask = tool("ask", 1, 6)
    spans = flat(agent("lead", 0, 7, chat(0, 1, (9, 1)), ask))
    for at, name in ((2, "left"), (3, "right")):
        spans += flat(agent(name, at, 5, chat(at, 5, (at, 1)), links=(ask,)), trace=f"{at}abc" * 8)
    [run], _ = read(tmp_path, *spans)
    assert boundaries(run) == [("lead", "left", "call"), ("lead", "right", "call")]


def test_a_span_that_links_to_several_runs_joins_none(tmp_path):
    sent = span("send", 1, 2), span("send", 1, 2)
    spans = flat(agent("batch", 3, 4, chat(3, 4, (5, 1)), links=sent))
    for at, message in enumerate(sent):
        spans += flat(agent("lead", 0, 2, chat(0, 1, (9, at)), message), trace=f"a{at}bc" * 8)
    assert len(read(tmp_path, *spans)[0]) == 3
