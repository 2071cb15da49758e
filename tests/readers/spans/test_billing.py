"""Tiers, cache lifetimes and stated costs, wherever an instrumentation keeps them."""

import json

import pytest

from benchmarks.read_runs import read_runs
from tests.readers.spans.build import agent, chat, flat, read, run_of, span, tokens, write

ANTHROPIC = {
    "input_tokens": 10,
    "output_tokens": 5,
    "cache_read_input_tokens": 200,
    "cache_creation_input_tokens": 800,
    "cache_creation": {"ephemeral_1h_input_tokens": 600, "ephemeral_5m_input_tokens": 200},
}
LIFETIMES = {"ephemeral_1h_input_tokens": 600, "ephemeral_5m_input_tokens": 200}
BEDROCK_WRITES = {
    "cacheWriteInputTokens": 800,
    "cacheDetails": [{"ttl": "1h", "inputTokens": 600}, {"ttl": "5m", "inputTokens": 200}],
}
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


def vercel(**by_provider):
    counts = {"ai.usage.inputTokens": 10, "ai.usage.outputTokens": 5, "ai.usage.cachedInputTokens": 200}
    said = {"ai.response.providerMetadata": json.dumps(by_provider)}
    return {"ai.operationId": "ai.streamText.doStream", **counts, **said}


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
    "LangChain in Langfuse, which takes the writes off twice": langfuse(
        input=0,
        output=5,
        total=1015,
        input_cache_read=200,
        input_cache_creation=800,
        **{f"input_{key}": value for key, value in LIFETIMES.items()},
    ),
    "a raw response in Langfuse": langfuse(
        input=10, output=5, cacheReadInputTokens=200, cacheWriteInputTokens=800
    )
    | {"langfuse.observation.output": json.dumps({"usage": ANTHROPIC})},
    "Bedrock": inference({"usage": {"inputTokens": 10, "cacheReadInputTokens": 200} | BEDROCK_WRITES}),
    "Bedrock in the AI SDK": vercel(bedrock={"usage": BEDROCK_WRITES}),
    "Anthropic in the AI SDK": vercel(anthropic={"usage": ANTHROPIC}),
    "LiteLLM": inference(
        {
            "usage": {
                "prompt_tokens": 1010,
                "cache_creation_input_tokens": 800,
                "prompt_tokens_details": {"cached_tokens": 200, "cache_creation_token_details": LIFETIMES},
            }
        }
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
        (inference({"usage": TOTALS, "serviceTier": {"type": "priority"}}), "priority"),
        (
            inference({"type": "response.completed", "response": {"usage": TOTALS, "service_tier": "flex"}}),
            "flex",
        ),
        (inference({"usage": TOTALS | {"trafficType": "TRAFFIC_TYPE_UNSPECIFIED"}}), None),
        (vercel(azure={"serviceTier": "priority"}), "priority"),
        (vercel(vertex={"usageMetadata": {"trafficType": "ON_DEMAND_FLEX"}}), "flex"),
        (LONG_LIVED["MLflow"] | {"invocation_params": '{"service_tier": "flex"}'}, "flex"),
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
        langfuse(
            input=0,
            output=0,
            total=1015,
            input_flex_cache_read=900,
            input_flex=110,
            output_flex=3,
            output_flex_reasoning=2,
        ),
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
    [run], gaps = read(tmp_path, *flat(agent("lead", 0, 10, first, again)))
    assert tokens(run) == [(1010, 5)] * calls
    assert ["response cache" in gap.reason for gap in gaps] == [True] * (2 - calls)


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


@pytest.mark.parametrize(
    "attributes",
    [
        langfuse(input=810, output=5, input_cached_tokens=200, prompt_cache_miss_tokens=810),
        genai(**TOTALS, details__cache_read_input_tokens=200),
        genai(**TOTALS, details__cached_content_tokens=200),
    ],
)
def test_other_spellings_of_the_cached_count(tmp_path, attributes):
    call = call_of(tmp_path, attributes)
    assert (call.input_tokens, call.cache_read_tokens) == (1010, 200)


def test_what_geminis_own_tools_return_is_input_and_not_thinking(tmp_path):
    counts = {"promptTokenCount": 1010, "candidatesTokenCount": 5, "toolUsePromptTokenCount": 9000}
    more = {"llm.model_name": "gemini-2.5-flash", "llm.token_count.total": 10_015}
    call = call_of(tmp_path, inference({"usageMetadata": counts | {"totalTokenCount": 10_015}}, **more))
    assert (call.input_tokens, call.output_tokens) == (10_010, 5)


def test_a_quick_answer_of_a_free_model_is_a_call(tmp_path):
    free = inference({"usage": {"prompt_tokens": 1010, "completion_tokens": 5, "total_cost": 0}})
    assert tokens(run_of(tmp_path, span("request", 0, 1, attributes=free))) == [(1010, 5)]


def test_the_ai_sdk_passes_on_the_advisor(tmp_path):
    advice = {"type": "advisor_message", "model": "wise", "input_tokens": 700, "output_tokens": 70}
    said = vercel(anthropic={"usage": ANTHROPIC | {"iterations": [advice]}})
    assert tokens(run_of(tmp_path, span("request", 0, 1, attributes=said))) == [(1010, 5), (700, 70)]


def test_a_local_server_is_known_by_its_port(tmp_path):
    attributes = genai(**TOTALS) | {"gen_ai.provider.name": "openai", "server.port": 11434}
    assert call_of(tmp_path, attributes).provider == "ollama"


@pytest.mark.parametrize(
    ("one", "other", "models"),
    [
        ("us.anthropic.claude-opus-5-v1:0", "claude-opus-5", ["us.anthropic.claude-opus-5-v1:0"]),
        ("prod-chat", "gpt-4.1-2025-04-14", ["gpt-4.1-2025-04-14"]),
        ("gpt-4.1", "gpt-4.1-mini", ["gpt-4.1", "gpt-4.1-mini"]),
    ],
)
def test_two_instrumentations_may_spell_the_model_in_two_ways(tmp_path, one, other, models):
    first = span("a", 1, 3, attributes=genai(**TOTALS) | {"gen_ai.request.model": one})
    second = span("b", 1, 3, attributes=inference({}, **{"llm.model_name": other}))
    run = run_of(tmp_path, agent("lead", 0, 4, first, second))
    assert [call.model for call in run.calls()] == models


def test_one_of_two_instrumentations_may_leave_out_the_writes(tmp_path):
    first = span("a", 1, 3, attributes=genai(input_tokens=210, output_tokens=5))
    second = span("b", 1, 3, attributes=inference({"usage": ANTHROPIC}))
    assert tokens(run_of(tmp_path, agent("lead", 0, 4, first, second))) == [(1010, 5)]
