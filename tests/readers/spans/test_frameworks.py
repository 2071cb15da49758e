"""Frameworks whose spans do not have the usual shape."""

import json

import pytest

import auditor
from tests.readers.logs.claude_lines import Log
from tests.readers.spans.build import (
    agent,
    agents,
    boundaries,
    chat,
    flat,
    inference,
    otlp,
    read,
    run_of,
    span,
    tokens,
    tool,
    usage,
    write,
)


def named(response_id):
    return {"gen_ai.response.id": response_id}


def test_several_instrumentations_side_by_side_log_one_request(tmp_path):
    twins = [chat(1, 2, (90, 9), name=name, attributes=named("msg_1")) for name in "abc"]
    assert tokens(run_of(tmp_path, agent("lead", 0, 3, *twins))) == [(90, 9)]


def test_they_may_each_start_a_trace(tmp_path):
    twins = [
        flat(chat(1, 2, (90, 9), name=name, attributes=named("msg_1")), trace=name * 32) for name in "ab"
    ]
    runs, _ = read(tmp_path, *twins[0], *twins[1])
    assert [tokens(run) for run in runs] == [[(90, 9)]]


def test_a_gateway_that_reuses_an_id_hides_no_request(tmp_path):
    calls = [chat(1, 2, (size, 9), name=str(size), attributes=named("same")) for size in (90, 95)]
    assert sorted(tokens(run_of(tmp_path, agent("lead", 0, 3, *calls)))) == [(90, 9), (95, 9)]


def test_a_streaming_agents_work_lies_beside_its_sum(tmp_path):
    work = chat(1, 2, (100, 5)), tool("read", 2, 3), chat(3, 4, (130, 4))
    counter = span("executor", 0, 5, agent("counter", 0.5, 4.5, attributes=usage((230, 9))), *work)
    writer = span("executor", 6, 9, agent("writer", 6, 9, attributes=usage((150, 20))), chat(7, 8, (150, 20)))
    run = run_of(tmp_path, span("workflow", 0, 9, counter, writer))
    assert (tokens(run), boundaries(run)) == (
        [(100, 5), (130, 4), (150, 20)],
        [("counter", "writer", "stage")],
    )


def test_a_child_with_only_a_sum_does_not_take_its_parents_calls(tmp_path):
    child = agent("helper", 1, 5, attributes=usage((70, 7)))
    run = run_of(tmp_path, agent("lead", 0, 6, chat(0, 1, (90, 9)), child, chat(2, 3, (100, 9))))
    assert agents(run) == [("lead", 2), ("helper", 1)]


def test_one_span_for_a_whole_loop_with_an_agent_inside(tmp_path):
    counter = agent("counter", 2, 6, chat(2, 6, (90, 4)))
    run = run_of(tmp_path, agent("lead", 0, 10, chat(0, 10, (420, 15), counter)))
    assert (tokens(run), boundaries(run)) == ([(420, 15), (90, 4)], [("lead", "counter", "call")])
    assert [call.aggregate for call in run.calls()] == [True, False]


def test_a_wrapper_that_repeats_the_agent_inside_is_not_billed(tmp_path):
    counter = agent("counter", 2, 6, chat(2, 6, (90, 4)))
    assert tokens(run_of(tmp_path, agent("lead", 0, 10, chat(0, 10, (90, 4), counter)))) == [(90, 4)]


def step(start):
    return span("model_step", start, start + 1, attributes={"mastra.span.type": "model_step"})


ROUNDS = [{"role": role, "content": "Some words."} for role in ("assistant", "tool", "assistant")]


@pytest.mark.parametrize(
    ("request_span", "summed"),
    [
        (chat(0, 9, (900, 9), step(1), step(3)), True),
        (chat(0, 9, (900, 9), step(1)), False),
        (chat(0, 9, (900, 9), tool("read", 2, 3)), True),
        (chat(0, 9, (900, 9), tool("finish", 8, 9)), False),
        (chat(0, 9, (900, 9), attributes={"gen_ai.output.messages": json.dumps(ROUNDS)}), True),
    ],
    ids=["steps", "one step", "a tool inside", "a closing tool", "results in the reply"],
)
def test_a_loops_sum_is_not_one_long_prompt(tmp_path, request_span, summed):
    [call] = run_of(tmp_path, agent("lead", 0, 9, request_span)).calls()
    assert (call.input_tokens, call.model, call.aggregate) == (900, "gpt-4.1", summed)


def test_beeais_events_are_one_agent_and_one_call_each(tmp_path):
    def iteration(number, at):
        asked, answered = {"llm.token_count.prompt": at + 100}, {"llm.token_count.completion": 5}
        request = [
            inference("LLM", f"backend.openai.chat.start-{number}", at, 99, attributes=asked),
            inference("LLM", f"backend.openai.chat.success-{number}", at + 2, 99, attributes=answered),
        ]
        events = [
            inference("TOOL", f"tool.search.{name}-{number}", at + 3, 99) for name in ("start", "finish")
        ]
        return (
            inference("AGENT", f"agent.react.start-{number}", at, 99, *request),
            inference("AGENT", f"agent.react.update-{number}", at + 3, 99, *events),
        )

    run = run_of(
        tmp_path, inference("AGENT", "beeai-framework-main", 0, 99, *iteration(1, 0), *iteration(2, 10))
    )
    assert (agents(run), tokens(run)) == ([("main", 2)], [(100, 5), (110, 5)])
    assert [(call.end_s - call.start_s, len(call.tools)) for call in run.calls()] == [(2, 1), (2, 1)]


@pytest.mark.parametrize(
    "described",
    [
        lambda role: ("Task._execute_core", {"output.value": json.dumps({"agent": role})}),
        lambda role: (
            "Task._execute_core",
            {"input.value": json.dumps({"agent": f"id=1 role={role!r} goal='x'"})},
        ),
        lambda role: ("Task._execute_core", {"graph.node.id": role}),
        lambda role: (f"{role}.agent", {"traceloop.span.kind": "agent"}),
    ],
)
def test_a_crews_agents_are_named_by_their_roles_on_one_line(tmp_path, described):
    def task(role, at):
        name, attributes = described(role)
        call = chat(at, at + 1, (90, 9))
        return inference("AGENT", name, at, at + 1, call, attributes=attributes | {"crew_key": "k"})

    run = run_of(tmp_path, span("Crew.kickoff", 0, 9, task("Stock Counter\n", 1), task("Report\nWriter", 3)))
    assert boundaries(run) == [("Stock Counter", "Report Writer", "stage")]


SESSION = "0b5e55ed-0000-4000-8000-000000000001"


def claude(kind, start, end, *children, **attributes):
    return span(f"claude_code.{kind}", start, end, *children, attributes=attributes | {"session.id": SESSION})


def request(start, size=100, **attributes):
    counts = {"input_tokens": size, "output_tokens": 9, "cache_read_tokens": 50, "cache_creation_tokens": 4}
    return claude("llm_request", start, start + 1, model="claude-opus-5", **counts, **attributes)


def test_claude_codes_spans(tmp_path):
    work = (
        request(2, agent_id="a"),
        claude("tool", 3, 4, tool_name="Read", agent_id="a"),
        request(4, agent_id="a"),
    )
    child = claude(
        "tool", 1, 6, claude("tool.execution", 1, 6, *work), tool_name="Agent", subagent_type="Explore"
    )
    title = request(0.5, query_source="generate_session_title")
    run = run_of(tmp_path, claude("interaction", 0, 7, request(0, speed="fast"), title, child, request(6)))
    assert (agents(run), boundaries(run)) == (
        [("main", 2), ("Explore", 2), ("main", 1)],
        [("main", "Explore", "call")],
    )
    first = run.threads[0].calls[0]
    assert (first.input_tokens, first.price_tier, run.stack) == (154, "fast", "claude-code")
    assert run.threads[2].housekeeping


def test_a_session_counts_once_beside_its_log(tmp_path):
    write(tmp_path / "spans", otlp(flat(claude("interaction", 0, 4, request(0), request(2, 200)))))
    write(tmp_path / "log.jsonl", *Log(SESSION).says(0, "Go.").call(1, "m1", 154).call(3, "m2", 254))
    totals = auditor.audit(tmp_path, jobs=1).totals
    assert (totals.runs, totals.model_calls, totals.output_tokens) == (1, 2, 40)


def test_claude_codes_agents_under_one_tool_are_told_apart_by_id(tmp_path):
    work = [request(2, agent_id=name, query_source=f"agent:custom:{name}") for name in ("docs", "style")]
    flow = claude("tool", 1, 4, *work, tool_name="Workflow")
    run = run_of(tmp_path, claude("interaction", 0, 6, request(0), flow, request(5)))
    assert boundaries(run) == [("main", "docs", "call"), ("main", "style", "call")]


def test_claude_code_may_leave_out_its_agents_names(tmp_path):
    child = claude(
        "tool", 1, 4, request(2, agent_id="a", query_source_safe="agent.custom"), tool_name="Agent"
    )
    [run], [gap] = read(tmp_path, *flat(claude("interaction", 0, 6, request(0), child)))
    assert boundaries(run) == [("main", "Agent", "call")]
    assert "OTEL_LOG_TOOL_DETAILS=1" in gap.reason


def test_a_session_is_one_run_without_its_waits_for_a_person(tmp_path):
    asked = claude("tool.blocked_on_user", 1, 61, decision="reject", source="user_reject")
    first = claude(
        "interaction", 0, 62, request(0), claude("tool", 1, 61, asked, tool_name="Bash"), request(61, 120)
    )
    second = claude("interaction", 500, 501, request(500, 140))
    [run], gaps = read(tmp_path, *flat(first, trace="a" * 32), *flat(second, trace="b" * 32))
    assert (agents(run), run.wall_s, gaps) == ([("main", 3)], 3, [])
    assert [call.waited_s for call in run.calls()] == [0, 60, 438]
    assert run.threads[0].calls[0].tools[0].outcome == "interrupted"


def test_an_agent_named_only_after_its_model_takes_its_tools_name(tmp_path):
    def unnamed(start, end, *children):
        marks = {"gen_ai.operation.name": "invoke_agent", "gen_ai.request.model": "gpt-4.1"}
        return span(
            "invoke_agent gpt-4.1", start, end, chat(start, start + 1, (9, 1)), *children, attributes=marks
        )

    assert boundaries(run_of(tmp_path, unnamed(0, 4, tool("count", 1, 3, unnamed(1, 3))))) == [
        ("main", "count", "call")
    ]


@pytest.mark.parametrize("offset_s", [7200, -7200])
def test_a_service_whose_clock_is_in_another_zone(tmp_path, offset_s):
    child = agent("helper", 1 + offset_s, 2 + offset_s, chat(1 + offset_s, 2 + offset_s, (9, 1)))
    [run], [gap] = read(tmp_path, *flat(agent("lead", 0, 4, chat(0, 1, (9, 1)), tool("ask", 1, 3, child))))
    assert (run.wall_s, "clocks" in gap.reason) == (None, True)


def test_a_streamed_sum_whose_calls_may_be_in_other_traces(tmp_path):
    marks = usage((90, 9)) | {"gen_ai.provider.name": "microsoft.agent_framework"}
    _, [gap] = read(tmp_path, *flat(agent("lead", 0, 4, attributes=marks)))
    assert "count twice" in gap.reason
