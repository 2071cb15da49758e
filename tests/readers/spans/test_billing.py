"""Tiers, cache lifetimes and stated costs, wherever an instrumentation keeps them."""

import json

import pytest

from auditor.readers.collect import read_runs
from tests.readers.spans.build import agent, chat, run_of, span, tokens, write

ANTHROPIC = {
    "input_tokens": 10,
    "output_tokens": 5,
    "cache_read_input_tokens": 200,
    "cache_creation_input_tokens": 800,
    "cache_creation": {"ephemeral_1h_input_tokens": 600, "ephemeral_5m_input_tokens": 200},
}
LIFETIMES = {"ephemeral_1h_input_tokens": 600, "ephemeral_5m_input_tokens": 200}
TOTALS = {"input_tokens": 1010, "output_tokens": 5, "total_tokens": 1015}


def genai(**counts):
    named = {f"gen_ai.usage.{key.replace('__', '.')}": value for key, value in counts.items()}
    return {"gen_ai.operation.name": "chat", "gen_ai.request.model": "m", **named}


def inference(response, **more):
    counts = {"llm.token_count.prompt": 1010, "llm.token_count.completion": 5}
    return {"openinference.span.kind": "LLM", **counts, "output.value": json.dumps(response), **more}


def langchain(usage, **described):
    message = {
        "kwargs": {"content": "Yes.", "usage_metadata": TOTALS | usage, "response_metadata": described}
    }
    return {"generations": [[{"message": message}]]}


def langfuse(**details):
    return {
        "langfuse.observation.type": "generation",
        "langfuse.observation.usage_details": json.dumps(details),
    }


def call_of(folder, attributes):
    [call] = run_of(folder, span("request", 0, 3, attributes=attributes)).calls()
    return call


LONG_LIVED = {
    "Anthropic's SDK": genai(**TOTALS, cache_read__input_tokens=200, cache_write__input_tokens=800)
    | {"anthropic.usage.cache_creation.ephemeral_1h_input_tokens": 600},
    "a raw response": inference({"usage": ANTHROPIC}, **{"llm.token_count.prompt_details.cache_read": 200}),
    "LangChain": inference(
        langchain({"input_token_details": {"cache_read": 200, "cache_creation": 0} | LIFETIMES})
    ),
    "Langfuse": langfuse(
        input=10,
        output=5,
        cache_read_input_tokens=200,
        cache_creation_input_tokens=800,
        **{f"cache_creation_{key}": value for key, value in LIFETIMES.items()},
    ),
    "LangChain in Langfuse": langfuse(
        input=10,
        output=5,
        input_cache_read=200,
        **{f"input_{key}": value for key, value in LIFETIMES.items()},
    ),
    "MLflow": {
        "mlflow.spanType": '"CHAT_MODEL"',
        "mlflow.chat.tokenUsage": json.dumps(
            ANTHROPIC | TOTALS | {"cache_creation": None, "cache_creation_input_tokens_above_1hr": 600}
        ),
    },
    "LangSmith's exporter": genai(**TOTALS, input_token_details=str({"cache_read": 200} | LIFETIMES)),
    "LangSmith's metadata": genai(**TOTALS)
    | {
        "langsmith.span.kind": "llm",
        "langsmith.metadata.usage_metadata": json.dumps(
            TOTALS | {"input_token_details": {"cache_read": 200} | LIFETIMES}
        ),
    },
}


@pytest.mark.parametrize("source", LONG_LIVED)
def test_long_lived_cache_writes(tmp_path, source):
    call = call_of(tmp_path, LONG_LIVED[source])
    counts = call.input_tokens, call.cache_read_tokens, call.cache_write_tokens, call.cache_write_1h_tokens
    assert counts == (1010, 200, 800, 600)


def test_either_of_two_nested_spans_may_have_the_lifetime(tmp_path):
    inner = span("inner", 1, 2, attributes=genai(**TOTALS, cache_read__input_tokens=200))
    [call] = run_of(tmp_path, span("outer", 0, 3, inner, attributes=LONG_LIVED["Langfuse"])).calls()
    assert (call.input_tokens, call.cache_write_tokens, call.cache_write_1h_tokens) == (1010, 800, 600)


FLEX = {"llm.invocation_parameters": '{"service_tier": "flex"}'}


@pytest.mark.parametrize(
    ("attributes", "tier"),
    [
        (genai(**TOTALS) | {"openai.response.service_tier": "priority"}, "priority"),
        (genai(**TOTALS) | {"anthropic.response.service_tier": "batch"}, "batch"),
        (genai(**TOTALS) | {"openai.request.service_tier": "flex"}, "flex"),
        (inference({"usage": ANTHROPIC | {"speed": "fast", "inference_geo": "us"}}), "fast+us"),
        (inference({"usage": TOTALS, "service_tier": "flex"}), "flex"),
        (inference(langchain({}, service_tier="priority")), "priority"),
        (inference({}, **FLEX), "flex"),
        (inference({"usage": TOTALS, "service_tier": "default"}, **FLEX), None),
        (inference({}, **{"llm.invocation_parameters": '{"service_tier": "standard_only"}'}), None),
        (inference({"usage": TOTALS, "content": [{"input": {"speed": "fast"}}]}), None),
    ],
)
def test_the_tier_served_outranks_the_one_asked_for(tmp_path, attributes, tier):
    assert call_of(tmp_path, attributes).price_tier == tier


@pytest.mark.parametrize(
    "attributes",
    [
        inference(langchain({"input_token_details": {"flex_cache_read": 900, "flex": 110}})),
        langfuse(input=1010, output=5, total=1015, input_flex_cache_read=900, input_flex=110, output_flex=5),
        langfuse(input=110, output=5, input_flex_cache_read=900, input_flex=110, output_flex=5),
    ],
)
def test_langchain_names_the_tier_in_its_cache_keys(tmp_path, attributes):
    call = call_of(tmp_path, attributes)
    assert (call.input_tokens, call.cache_read_tokens, call.output_tokens, call.price_tier) == (
        1010,
        900,
        5,
        "flex",
    )


def test_the_agents_sdk_has_the_tier_in_its_response(tmp_path):
    data = {"type": "response", "response": {"model": "m", "service_tier": "flex", "usage": TOTALS}}
    item = {"object": "trace.span", "id": "s", "trace_id": "t", "span_data": data}
    [run], _ = read_runs([write(tmp_path / "spans", item)])
    assert [call.price_tier for call in run.calls()] == ["flex"]


@pytest.mark.parametrize(
    ("more", "input_tokens"),
    [({}, 1210), ({"traceloop.association.properties.ls_provider": "amazon_bedrock"}, 1010)],
)
def test_bedrocks_own_count_leaves_out_the_cache(tmp_path, more, input_tokens):
    attributes = genai(**TOTALS, cache_read__input_tokens=200) | {"gen_ai.provider.name": "aws.bedrock"}
    assert call_of(tmp_path, attributes | more).input_tokens == input_tokens


@pytest.mark.parametrize(("seconds", "calls"), [(0.002, 1), (5, 2)])
def test_an_answer_from_langchains_response_cache_is_no_call(tmp_path, seconds, calls):
    first = span("ChatOpenAI", 0, 3, attributes=inference(langchain({})))
    again = span("ChatOpenAI", 4, 4 + seconds, attributes=inference(langchain({"total_cost": 0})))
    assert tokens(run_of(tmp_path, agent("lead", 0, 10, first, again))) == [(1010, 5)] * calls


@pytest.mark.parametrize(
    ("attributes", "usd"),
    [
        (genai(**TOTALS) | {"operation.cost": 0.25}, 0.25),
        (genai(**TOTALS, input_cost=0.125, output_cost=0.125), 0.25),
        (inference({}, **{"llm.cost.total": 0.25}), 0.25),
        (inference({"usage": TOTALS | {"cost": 0.25}}), 0.25),
        (LONG_LIVED["MLflow"] | {"mlflow.llm.cost": '{"total_cost": 0.25}'}, 0.25),
        (
            langfuse(input=9, output=1)
            | {"langfuse.observation.cost_details": '{"input": 0.125, "output": 0.125}'},
            0.25,
        ),
        (langfuse(input=9, output=1) | {"langfuse.observation.cost_details": '{"total": 0}'}, None),
    ],
)
def test_a_platforms_own_cost_is_kept_for_comparison(tmp_path, attributes, usd):
    assert call_of(tmp_path, attributes).stated_usd == usd


def test_compactions_and_advisors_are_billed_outside_the_context(tmp_path):
    advice = {"type": "advisor_message", "model": "wise", "input_tokens": 700, "output_tokens": 70}
    advised = span("a", 0, 1, attributes=inference({"usage": ANTHROPIC | {"iterations": [advice]}}))
    summary = {
        "anthropic.usage.compaction.input_tokens": 9000,
        "anthropic.usage.compaction.output_tokens": 90,
    }
    run = run_of(tmp_path, agent("lead", 0, 4, advised, chat(2, 3, (1200, 5), attributes=summary)))
    assert [(t.agent, t.housekeeping, [(c.model, c.input_tokens) for c in t.calls]) for t in run.threads] == [
        ("lead", False, [(None, 1010), ("gpt-4.1", 1200)]),
        ("advisor", True, [("wise", 700)]),
        ("compact", True, [("gpt-4.1", 9000)]),
    ]


def test_langsmiths_newer_query(tmp_path):
    def run(run_id, kind, *ancestors, **rest):
        times = {"start_time": "2026-12-10T09:00:00Z", "end_time": "2026-12-10T09:00:09Z"}
        return {"id": run_id, "trace_id": "a", "parent_run_ids": ancestors, "run_type": kind, **times, **rest}

    counts = {
        "prompt_tokens": 1010,
        "completion_tokens": 5,
        "prompt_token_details": {"raw": {"cache_read": 900}},
    }
    items = [
        run("a", "CHAIN"),
        run("b", "CHAIN", "a", name="writer", metadata={"langgraph_node": "writer"}),
        run("c", "LLM", "a", "b", metadata={"ls_model_name": "m"}, total_cost=0.25, **counts),
    ]
    [found], _ = read_runs([write(tmp_path / "runs", {"items": items})])
    [call] = found.calls()
    assert (found.threads[0].agent, call.model, call.cache_read_tokens, call.stated_usd) == (
        "writer",
        "m",
        900,
        0.25,
    )
