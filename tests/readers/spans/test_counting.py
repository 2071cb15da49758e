"""Ways in which other tools have been reported to miscount spans."""

import json

import pytest

from auditor import audit
from benchmarks.read_runs import read_runs
from tests.readers.spans.build import (
    agent,
    agents,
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

OTHER_TRACE = "0ddb" * 8


def llm(start, end, prompt=None, completion=None, *children, name="ChatCompletion", **counts):
    counts = {"prompt": prompt, "completion": completion} | counts
    attributes = {
        f"llm.token_count.{key.replace('__', '.')}": n for key, n in counts.items() if n is not None
    }
    return inference(
        "LLM", name, start, end, *children, attributes={"llm.model_name": "gpt-4.1", **attributes}
    )


def only_call(folder, root):
    [call] = run_of(folder, root).calls()
    return call


@pytest.mark.parametrize("claimed", [(300, 30), (9000, 900), (200, 20)], ids=["sum", "session", "last step"])
def test_an_agents_own_figure_is_not_added_to_its_calls(claimed, tmp_path):
    cycles = span("cycle", 0, 2, chat(1, 2, (100, 10))), span("cycle", 2, 4, chat(3, 4, (200, 20)))
    said = {"gen_ai.request.model": "gpt-4.1", **usage(claimed)}
    assert tokens(run_of(tmp_path, agent("lead", 0, 5, *cycles, attributes=said))) == [(100, 10), (200, 20)]


def test_an_agents_own_figure_stands_in_where_it_has_no_model_spans(tmp_path):
    run = run_of(tmp_path, agent("lead", 0, 5, tool("search", 1, 2), attributes=usage((300, 30))))
    assert (tokens(run), [call.aggregate for call in run.calls()]) == ([(300, 30)], [True])
    assert [call.name for call in run.threads[0].loose_tools] == ["search"]


def test_a_crews_running_total_is_not_believed(tmp_path):
    output = json.dumps({"token_usage": {"prompt_tokens": 5000, "completion_tokens": 400}})
    writer = inference("AGENT", "x", 1, 4, tool("search", 2, 3), attributes={"graph.node.id": "Writer"})
    crew = inference(
        "CHAIN", "Crew_1.kickoff", 0, 5, writer, attributes={"crew_id": "1", "output.value": output}
    )
    [run], [gap] = read(tmp_path, *flat(crew))
    assert (agents(run), "no span of a model call" in gap.reason) == ([("Writer", 0)], True)


def test_nested_spans_of_one_request_keep_the_inner_detail(tmp_path):
    inner = llm(1.1, 1.9, 2000, 50, prompt_details__cache_read=1792)
    call = only_call(
        tmp_path, agent("lead", 0, 3, chat(1, 2.5, (2000, 50), span("retry", 1, 2, inner), says="Hi"))
    )
    assert (call.input_tokens, call.cache_read_tokens, call.output_chars) == (2000, 1792, 2)
    assert call.end_s - call.start_s == pytest.approx(0.8)


def test_an_inner_span_without_usage_takes_the_outer_ones(tmp_path):
    run = run_of(tmp_path, chat(0, 5, (100, 10), chat(1, 2, error="429"), chat(3, 4)))
    assert (tokens(run), run.threads[0].failed_requests) == ([(100, 10)], 1)


def test_a_wrappers_counts_that_match_no_request_are_dropped(tmp_path):
    assert tokens(run_of(tmp_path, chat(0, 3, (14, 43), chat(1, 2, (62, 85))))) == [(62, 85)]


def test_a_model_span_that_stays_open_around_its_tools_is_a_request(tmp_path):
    child = agent("helper", 2.1, 3.9, chat(2.2, 3.8, (50, 5)))
    calls = chat(1, 5, (100, 10), tool("helper", 2, 4, child)), chat(5, 6, (120, 10))
    run = run_of(tmp_path, agent("lead", 0, 6, *calls))
    assert tokens(run) == [(100, 10), (120, 10), (50, 5)]
    assert run.threads[0].calls[0].end_s - run.start_s == pytest.approx(2)


def test_twins_in_different_branches_count_once_for_the_agent(tmp_path):
    run = run_of(
        tmp_path, span("main", 0, 5, agent("lead", 0, 4, chat(1, 3, (100, 10))), llm(1.01, 2.99, 100, 10))
    )
    assert agents(run) == [("lead", 1)]


def test_equal_requests_made_at_once_all_count(tmp_path):
    small = chat(1, 3, (100, 10), name="chat mini", attributes={"gen_ai.request.model": "gpt-4.1-mini"})
    run = run_of(tmp_path, agent("judge", 0, 4, chat(1, 3, (100, 10)), chat(1, 3, (100, 10)), small))
    assert tokens(run) == [(100, 10)] * 3


def test_twins_in_different_traces_count_once(tmp_path):
    spans = flat(agent("lead", 0, 4, chat(1, 3, (100, 10)))) + flat(llm(1, 3, 100, 10), trace=OTHER_TRACE)
    [run], [gap] = read(tmp_path, *spans)
    assert (agents(run), gap.kind) == ([("lead", 1)], "doubtful_records")


def test_equal_runs_at_the_same_time_all_count(tmp_path):
    runs, gaps = read(tmp_path, *flat(chat(1, 3, (100, 10))), *flat(chat(1, 3, (100, 10)), trace=OTHER_TRACE))
    assert (len(runs), gaps) == (2, [])


def test_a_tool_that_two_instrumentations_log_ran_once(tmp_path):
    twin = inference("TOOL", "search", 2.01, 2.99)
    run = run_of(
        tmp_path, agent("lead", 0, 5, chat(0, 1, (9, 1)), tool("search", 2, 3, tool("search", 2, 3)), twin)
    )
    assert [call.name for call in run.threads[0].tool_calls()] == ["search"]


@pytest.mark.parametrize(
    ("counts", "expected"),
    [
        pytest.param({"prompt": 1300, "prompt_details__cache_read": 1024}, 1300, id="inside"),
        pytest.param({"prompt": 4, "prompt_details__cache_read": 29000}, 29004, id="more cache than input"),
        pytest.param(
            {"prompt": 900, "prompt_details__cache_read": 500, "total": 1410}, 1400, id="in the total"
        ),
        pytest.param({"prompt": 9, "prompt_details__cache_write": 2000}, 2009, id="writes"),
    ],
)
def test_cached_tokens_are_in_the_input_once(counts, expected, tmp_path):
    assert only_call(tmp_path, llm(0, 1, completion=10, **counts)).input_tokens == expected


def test_a_source_that_keeps_its_cache_apart_does_so_in_every_call(tmp_path):
    calls = (
        llm(1, 2, 4, 1, prompt_details__cache_read=2000),
        llm(3, 4, 5000, 1, prompt_details__cache_read=2000),
    )
    [run], _ = read(tmp_path, *flat(agent("lead", 0, 5, *calls)))
    assert tokens(run) == [(2004, 1), (7000, 1)]


def test_no_cached_count_is_unknown_unless_the_source_leaves_out_zeros(tmp_path):
    assert only_call(tmp_path, chat(0, 1, (9, 1))).cache_read_tokens is None
    pydantic_ai = chat(0, 1, (9, 1), attributes={"model_request_parameters": "{}"})
    assert only_call(tmp_path, pydantic_ai).cache_read_tokens == 0


@pytest.mark.parametrize(
    ("model", "said", "expected"),
    [
        pytest.param(
            "o3", {"output_tokens": 500, "reasoning_tokens": 400, "total_tokens": 510}, 500, id="inside"
        ),
        pytest.param("m", {"output_tokens": 34, "reasoning_tokens": 232}, 266, id="more than the output"),
        pytest.param(
            "m", {"output_tokens": 500, "reasoning_tokens": 400, "total_tokens": 910}, 900, id="apart"
        ),
        pytest.param(
            "gemini-2.5-flash", {"output_tokens": 845, "total_tokens": 2028}, 2018, id="only in total"
        ),
    ],
)
def test_reasoning_is_in_the_output_once(model, said, expected, tmp_path):
    attributes = {f"gen_ai.usage.{key}": value for key, value in said.items()} | {
        "gen_ai.request.model": model
    }
    assert only_call(tmp_path, chat(0, 1, (10,), attributes=attributes)).output_tokens == expected


@pytest.mark.parametrize("logged", [None, (0, 0)])
def test_missing_usage_is_unknown(logged, tmp_path):
    assert tokens(run_of(tmp_path, chat(0, 1, logged))) == [(None, None)]


@pytest.mark.parametrize(
    "attributes",
    [
        {
            "gen_ai.operation.name": "chat",
            "gen_ai.usage.prompt_tokens": "70",
            "gen_ai.usage.completion_tokens": 7.0,
        },
        {"mlflow.spanType": '"LLM"', "usage": '{"input_tokens": 70, "output_tokens": 7}'},
        {
            "openinference.span.kind": "LLM",
            "output.value": '{"raw": {"usage": {"prompt_tokens": 70, "completion_tokens": 7}}}',
        },
        {
            "openinference.span.kind": "LLM",
            "output.value": json.dumps(
                {"usage": {"input_tokens": 40, "cache_read_input_tokens": 30, "output_tokens": 7}}
            ),
        },
    ],
)
def test_usage_under_another_name(attributes, tmp_path):
    assert tokens(run_of(tmp_path, span("request", 0, 1, attributes=attributes))) == [(70, 7)]


@pytest.mark.parametrize(
    ("details", "expected"),
    [
        ({"input": 100, "input_cached_tokens": 1024, "output": 5, "output_reasoning_tokens": 64}, (1124, 69)),
        (
            {"input": 3000, "cache_read_input_tokens": 900, "input_cache_creation": 100, "output": 5},
            (4000, 5),
        ),
        ({"input": 1124, "input_cached_tokens": 1024, "output": 69, "total": 1193}, (1124, 69)),
        ({"input": 6, "output": 2055, "completion_details.reasoning": 1104}, (6, 2055)),
    ],
)
def test_langfuse_buckets(details, expected, tmp_path):
    observation = {"id": "1", "traceId": "2", "type": "GENERATION", "usageDetails": details}
    [run], _ = read_runs([write(tmp_path / "page.json", {"data": [observation]})])
    assert tokens(run) == [expected]


def test_an_embedding_is_not_a_model_call(tmp_path):
    embedding = span(
        "InvokeModel", 1, 2, attributes={"gen_ai.request.model": "titan-embed", **usage((37, 0))}
    )
    run = run_of(tmp_path, agent("lead", 0, 5, embedding, chat(3, 4, (9, 1))))
    assert [(call.input_tokens, call.remainder) for call in run.calls()] == [(9, False), (37, True)]


def test_a_failed_request_is_not_a_call(tmp_path):
    run = run_of(tmp_path, agent("lead", 0, 5, chat(1, 2, error="500"), chat(3, 4, (9, 1))))
    assert (tokens(run), run.threads[0].failed_requests) == ([(9, 1)], 1)


def test_attributes_that_the_exporter_dropped_are_reported(tmp_path):
    [run], [gap] = read(tmp_path, *flat(chat(0, 1, dropped=40)))
    assert (tokens(run), gap.kind) == ([(None, None)], "dropped_attributes")


def test_a_lost_batch_of_spans_is_not_taken_for_a_saving(tmp_path):
    calls = chat(1, 2, (100, 10)), chat(3, 4, (200, 20))
    spans = flat(agent("lead", 0, 5, *calls, attributes={"gen_ai.aggregated_usage.input_tokens": 300}))
    assert read(tmp_path, *spans)[1] == []
    [gap] = read(tmp_path, *spans[1:])[1]
    assert (gap.kind, "spans are missing" in gap.reason) == ("doubtful_records", True)


def test_a_child_whose_tool_span_is_lost_is_reported_as_unlinked(tmp_path):
    ask = tool("ask", 2, 4, agent("helper", 2, 4, chat(2, 4, (50, 5))))
    spans = flat(agent("lead", 0, 5, chat(0, 1, (9, 1)), ask))
    [run], [gap] = read(tmp_path, *(each for each in spans if each is not ask))
    assert (agents(run), run.crossings, gap.kind) == ([("lead", 1), ("helper", 1)], [], "unlinked_threads")


def test_equal_requests_of_a_fan_out_all_count_whatever_their_names(tmp_path):
    votes = (chat(1, 3, (100, 1), name=f"vote {number}") for number in range(3))
    assert tokens(run_of(tmp_path, agent("judge", 0, 4, *votes))) == [(100, 1)] * 3


def test_vercel_leaves_anthropics_cache_writes_to_the_providers_own_figures(tmp_path):
    raw = {"input_tokens": 3000, "cache_read_input_tokens": 1100, "cache_creation_input_tokens": 900}
    said = {
        "ai.operationId": "ai.streamText.doStream",
        "ai.usage.inputTokens": 3000,
        "ai.usage.outputTokens": 7,
        "ai.usage.totalTokens": 3007,
        "ai.usage.cachedInputTokens": 1100,
        "ai.response.providerMetadata": json.dumps({"anthropic": {"usage": raw}}),
    }
    call = only_call(tmp_path, span("request", 0, 1, attributes=said))
    assert (call.input_tokens, call.cache_read_tokens, call.cache_write_tokens) == (5000, 1100, 900)


def test_a_prompt_that_the_exporter_cut_has_no_size_and_is_reported(tmp_path):
    cut = {"gen_ai.input.messages": '[{"role": "user", "parts": [{"type": "text", "content": "A very lo'}
    [run], [gap] = read(tmp_path, *flat(chat(0, 1, (9000, 1), attributes=cut)))
    assert (run.threads[0].opening_chars, tokens(run), gap.kind) == (None, [(9000, 1)], "dropped_attributes")


def test_a_request_under_an_operation_name_of_its_own(tmp_path):
    assert tokens(run_of(tmp_path, chat(0, 1, (9, 1), attributes={"gen_ai.operation.name": "converse"}))) == [
        (9, 1)
    ]


def test_a_total_above_the_agents_is_not_a_request_but_a_transfer_above_one_is(tmp_path):
    def helper():
        return agent("helper", 2, 4, chat(2, 4, (50, 5)))

    total = span("job", 0, 5, helper(), attributes={"gen_ai.request.model": "gpt-4.1", **usage((50, 5))})
    assert tokens(run_of(tmp_path, total)) == [(50, 5)]
    transfer = chat(0, 5, (9, 1), tool("transfer_to_agent", 1, 1.5), helper())
    assert tokens(run_of(tmp_path, agent("triage", 0, 5, transfer))) == [(9, 1), (50, 5)]


def test_tokens_and_cost_come_from_the_same_calls(tmp_path):
    said = {**usage((9_000, 900)), "llm.cost.total": 5.0}
    write(tmp_path / "spans.json", otlp(flat(agent("lead", 0, 3, llm(1, 2, 1_000, 100), attributes=said))))
    totals = audit(tmp_path, jobs=1).totals
    assert (totals.input_tokens, totals.output_tokens) == (1_000, 100)
    assert totals.cost_usd == pytest.approx((1_000 * 2 + 100 * 8) / 1e6)
