"""Counts and model names that the span's other facts contradict."""

import json

import pytest

from tests.readers.spans.build import agent, flat, inference, read, reasons, span, tokens

SHORT = {"read": "prompt_details.cache_read", "write": "prompt_details.cache_write"}
SHORT["reasoning"] = "completion_details.reasoning"


def llm(model, prompt, completion, more=None, **counts):
    counts |= {"prompt": prompt, "completion": completion}
    named = {f"llm.token_count.{SHORT.get(key, key)}": value for key, value in counts.items()}
    return {"llm.model_name": model, **named, **(more or {})}


def audit_of(folder, *requests):
    calls = [
        inference("LLM", "call", 2 * at, 2 * at + 1, attributes=each) for at, each in enumerate(requests)
    ]
    [run], gaps = read(folder, *flat(agent("lead", 0, 99, *calls)))
    return run, reasons(gaps)


TOTALS = {
    "reasoning twice": (llm("gemini-2.5-pro", 50, 810, reasoning=400, total=460), (50, 410), ""),
    "a total without reasoning": (llm("gemini-2.5-pro", 50, 410, reasoning=400, total=60), (50, 410), ""),
    "the cache twice": (llm("gpt-4.1", 4100, 10, read=2000, total=2110), (2100, 10), ""),
    "a total without the cache": (llm("claude-sonnet-4-5", 4100, 10, read=2000, total=2110), (4100, 10), ""),
    "Grok's reasoning": (llm("x-ai/grok-4", 300, 20, total=500), (300, 200), ""),
    "another model's surplus": (llm("qwen3-max", 300, 20, read=0, total=500), (300, 200), "as reasoning"),
    "a surplus that may be cache": (llm("claude-sonnet-4-5", 300, 20, total=500), (300, 20), "own total"),
    "a total that is too small": (llm("gpt-4.1", 300, 200, total=400), (300, 200), "own total"),
    "a total off by one": (llm("gpt-4.1", 300, 200, total=501), (300, 200), ""),
}


@pytest.mark.parametrize(("request_", "counts", "warning"), TOTALS.values(), ids=TOTALS)
def test_a_call_is_checked_against_its_total(tmp_path, request_, counts, warning):
    run, said = audit_of(tmp_path, request_)
    assert (tokens(run), bool(said), warning in said) == ([counts], bool(warning), True)


def test_a_total_inside_a_usage_object_counts_too(tmp_path):
    usage = {"prompt_tokens": 300, "completion_tokens": 20, "total_tokens": 500}
    run, _ = audit_of(tmp_path, {"llm.model_name": "grok-4", "output.value": json.dumps({"usage": usage})})
    assert tokens(run) == [(300, 200)]


CLAUDE, GEMINI = "claude-sonnet-4-5", "gemini-2.5-flash"
CONVENTIONS = {
    "only writes are apart": (
        [
            llm(CLAUDE, 9, 1, write=6000),
            llm(CLAUDE, 6009, 1, read=6000, write=900),
            llm(CLAUDE, 6990, 1, read=6900, write=50),
        ],
        [6009, 6909, 7040],
        True,
    ),
    "all is apart": ([llm(CLAUDE, 9, 1, write=2000), llm(CLAUDE, 5000, 1, read=2000)], [2009, 7000], False),
    "one read is apart": (
        [llm(CLAUDE, 9, 1, read=2000), llm(CLAUDE, 2500, 1, read=2000, write=900)],
        [2009, 5400],
        False,
    ),
    "one faulty response": (
        [llm(GEMINI, 8030, 1, read=8000), llm(GEMINI, 30, 1, read=8000)],
        [8030, 8030],
        True,
    ),
    "one among many": (
        [llm(GEMINI, 5000, 1, read=2000), llm(GEMINI, 6000, 1, read=2000), llm(GEMINI, 30, 1, read=8000)],
        [5000, 6000, 8030],
        True,
    ),
    "a total proves it": (
        [llm(GEMINI, 8030, 1, read=8000), llm(GEMINI, 30, 1, read=8000, total=8031)],
        [16030, 8030],
        False,
    ),
}


@pytest.mark.parametrize(("requests", "inputs", "doubted"), CONVENTIONS.values(), ids=CONVENTIONS)
def test_where_a_source_counts_the_cache(tmp_path, requests, inputs, doubted):
    run, said = audit_of(tmp_path, *requests)
    assert ([call.input_tokens for call in run.calls()], "assumed" in said) == (inputs, doubted)


@pytest.mark.parametrize(("others", "first"), [([1024], 0), ([1024, 0], None), ([], None)])
def test_a_source_that_never_logs_a_zero_leaves_zeros_out(tmp_path, others, first):
    run, _ = audit_of(tmp_path, llm("gpt-4.1", 2000, 1), *(llm("gpt-4.1", 3000, 1, read=n) for n in others))
    assert next(run.calls()).cache_read_tokens == first


def prompt(text, **settings):
    message = {"llm.input_messages.0.message.role": "user", "llm.input_messages.0.message.content": text}
    return message | {"llm.invocation_parameters": json.dumps(settings)}


@pytest.mark.parametrize(
    ("logged", "more", "billed", "warning"),
    [
        (307 * 52, prompt("word " * 240, stream=True), 307, "divided"),
        (15_007, prompt("word " * 240, stream=True), 15_007, "far larger"),
        (15_007, prompt("word " * 240), 15_007, ""),
        (90_007, prompt("word " * 240), 90_007, "far larger"),
        (90_007, prompt("word " * 240, previous_response_id="r"), 90_007, ""),
        (90_007, prompt(""), 90_007, ""),
    ],
)
def test_an_input_summed_over_a_streams_chunks(tmp_path, logged, more, billed, warning):
    run, said = audit_of(tmp_path, llm("gpt-4.1", logged, 50, more))
    assert (tokens(run), bool(said), warning in said) == ([(billed, 50)], bool(warning), True)


@pytest.mark.parametrize(
    ("logged", "served", "model"),
    [
        ("gpt-4.1-minigpt-4.1-mini", None, "gpt-4.1-mini"),
        ("openai/gpt-5" * 3, None, "openai/gpt-5"),
        ("o3o3", None, "o3"),
        ("deepseek/deepseek-chat", None, "deepseek/deepseek-chat"),
        ("gpt-4o", "gpt-4.1-mini-2025-04-14", "gpt-4.1-mini-2025-04-14"),
        ("gpt-4o", "gpt-4o-mini", "gpt-4o-mini"),
        ("prod-chat", "gpt-4ogpt-4o", "gpt-4o"),
        ("gpt-4o", "prod-chat", "gpt-4o"),
        ("us.anthropic.claude-haiku-4-5-v1:0", "claude-haiku-4-5", "us.anthropic.claude-haiku-4-5-v1:0"),
    ],
)
def test_the_model_that_is_billed(tmp_path, logged, served, model):
    response = {"output.value": json.dumps({"model": served, "usage": {"prompt_tokens": 9}})}
    run, _ = audit_of(tmp_path, llm(logged, 9, 1, response))
    assert next(run.calls()).model == model


def response(**usage):
    return llm(
        "gpt-realtime", 300, 90, {"output.value": json.dumps({"usage": {"input_tokens": 300, **usage}})}
    )


def modality(tokens):
    return [{"modality": "TEXT", "tokenCount": 1}, {"modality": "AUDIO", "tokenCount": tokens}]


def counted(**keys):
    return llm("gpt-realtime", 300, 90, {key.replace("__", "."): value for key, value in keys.items()})


AUDIO = {
    "GenAI": counted(gen_ai__usage__audio__input_tokens=200, gen_ai__usage__audio__output_tokens=70),
    "OpenInference": counted(
        llm__token_count__prompt_details__audio=200, llm__token_count__completion_details__audio=70
    ),
    "Pydantic AI": counted(
        gen_ai__usage__details__input_audio_tokens=200, gen_ai__usage__details__output_audio_tokens=70
    ),
    "Langfuse": counted(
        langfuse__observation__usage_details=json.dumps(
            {"input": 100, "input_audio_tokens": 200, "output": 20, "output_audio_tokens": 70}
        )
    ),
    "OpenAI": response(
        prompt_tokens_details={"audio_tokens": 200}, completion_tokens_details={"audio_tokens": 70}
    ),
    "LangChain": response(input_token_details={"audio": 200}, output_token_details={"audio": 70}),
    "Gemini": response(promptTokensDetails=modality(200), candidatesTokensDetails=modality(70)),
}


@pytest.mark.parametrize("source", AUDIO)
def test_audio_tokens_are_found(tmp_path, source):
    run, said = audit_of(tmp_path, AUDIO[source])
    media = next(run.calls()).media
    assert (tokens(run), media.input_audio_tokens, media.output_audio_tokens, said) == (
        [(300, 90)],
        200,
        70,
        "",
    )


def test_a_media_model_without_such_counts_is_reported(tmp_path):
    assert "priced as text" in audit_of(tmp_path, llm("gemini-2.5-flash-image", 20, 1290))[1]


EMBEDDINGS = {
    "GenAI": {
        "gen_ai.operation.name": "embeddings",
        "gen_ai.request.model": "e",
        "gen_ai.usage.input_tokens": 70,
    },
    "OpenInference": {
        "openinference.span.kind": "EMBEDDING",
        "embedding.model_name": "e",
        "llm.token_count.prompt": 70,
    },
    "only a total": {
        "openinference.span.kind": "EMBEDDING",
        "embedding.model_name": "e",
        "llm.token_count.total": 70,
    },
    "OpenLLMetry": {
        "llm.request.type": "embedding",
        "gen_ai.request.model": "e",
        "gen_ai.usage.prompt_tokens": 70,
    },
    "AI SDK": {"ai.operationId": "ai.embed.doEmbed", "ai.model.id": "e", "ai.usage.tokens": 70},
}


@pytest.mark.parametrize("source", EMBEDDINGS)
def test_an_embedding_is_billed_once_beside_the_agents(tmp_path, source):
    inner = span("embed", 1, 2, attributes=EMBEDDINGS[source])
    outer = span("embed all", 1, 2, inner, attributes=EMBEDDINGS[source])
    [run], gaps = read(
        tmp_path, *flat(agent("lead", 0, 5, outer, inference("LLM", "call", 3, 4, attributes=llm("m", 9, 1))))
    )
    [call] = run.threads[1].calls
    assert (run.threads[1].agent, call.model, call.input_tokens, gaps) == ("embeddings", "e", 70, [])


def test_embeddings_that_cannot_be_billed_are_reported(tmp_path):
    request = inference("LLM", "call", 3, 4, attributes=llm("m", 9, 1))
    uncounted = flat(agent("lead", 0, 5, inference("EMBEDDING", "embed", 1, 2), request))
    alone = flat(span("index", 1, 2, attributes=EMBEDDINGS["GenAI"]), trace="1de4" * 8)
    said = reasons(read(tmp_path, *uncounted, *alone)[1])
    assert ("no token count" in said, "belong to no run" in said) == (True, True)


def test_langfuses_total_shows_that_its_output_had_the_reasoning(tmp_path):
    details = {"input": 50, "input_cached": 10, "output": 410, "output_reasoning": 400, "total": 470}
    run, said = audit_of(tmp_path, {"langfuse.observation.usage_details": json.dumps(details)})
    assert (tokens(run), said) == ([(60, 410)], "")


def test_a_structured_answer_names_no_model(tmp_path):
    run, _ = audit_of(tmp_path, llm("gpt-4.1", 9, 1, {"output.value": '{"model": "claude-opus-4-5"}'}))
    assert next(run.calls()).model == "gpt-4.1"


def test_merged_chunks_repeat_the_tier_too(tmp_path):
    run, _ = audit_of(tmp_path, llm("gpt-5", 9, 1, {"openai.response.service_tier": "flexflex"}))
    assert next(run.calls()).price_tier == "flex"


@pytest.mark.parametrize("modality", ["IMAGE", "MediaModality.IMAGE", "2"])
def test_langfuse_counts_geminis_media_by_modality(tmp_path, modality):
    details = {"input": 20, "output": 0, "output_modality_1": 30, f"output_modality_{modality}": 1120}
    run, _ = audit_of(tmp_path, {"langfuse.observation.usage_details": json.dumps(details)})
    [call] = run.calls()
    assert (call.output_tokens, call.media.output_image_tokens) == (1150, 1120)
