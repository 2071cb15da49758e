"""LiteLLM's own OpenTelemetry callback."""

import pytest

from tests.readers.spans.build import agent, agents, flat, read, reasons, run_of, span, tokens, usage

USAGE = {
    "prompt_tokens": 2100,
    "completion_tokens": 9,
    "prompt_tokens_details": {"cached_tokens": 2048, "audio_tokens": None},
}


def marks(operation="acompletion", **more):
    named = {
        "gen_ai.operation.name": operation,
        "llm.request.type": operation,
        "gen_ai.request.model": "gpt-4.1",
    }
    return {**named, **usage((2100, 9)), "litellm.call_id": "c", "metadata.usage_object": str(USAGE), **more}


def raw(start, provider="openai", **members):
    attributes = {f"llm.{provider}.{key}": str(value) for key, value in members.items()}
    return span("raw_gen_ai_request", start, start + 1, attributes=attributes)


@pytest.mark.parametrize("operation", ["completion", "acompletion", "aresponses", "some_new_call"])
def test_a_request_counts_once_with_its_cache(tmp_path, operation):
    request = span(
        "litellm_request",
        1,
        2,
        raw(1, messages=[{"role": "user", "content": "Go."}]),
        attributes=marks(operation),
    )
    [call] = run_of(tmp_path, agent("lead", 0, 3, request)).calls()
    assert (call.model, call.input_tokens, call.cache_read_tokens) == ("gpt-4.1", 2100, 2048)


@pytest.mark.parametrize(
    "hit", [{"litellm.cache_hit": True}, {"hidden_params": '{"cache_key": "k", "response_cost": 0.0}'}]
)
def test_a_hit_in_the_response_cache_is_no_call(tmp_path, hit):
    first = span("litellm_request", 1, 2, attributes=marks(**{"litellm.cache_hit": False}))
    again = span(
        "litellm_request", 3, 4, raw(3, stringified_raw_response="ModelResponse()"), attributes=marks(**hit)
    )
    [run], gaps = read(tmp_path, *flat(agent("lead", 0, 5, first, again)))
    assert (tokens(run), "response cache" in reasons(gaps)) == ([(2100, 9)], True)


@pytest.mark.parametrize("operation", ["chat", "acompletion"])
def test_requests_written_over_the_callers_span_come_from_its_raw_children(tmp_path, operation):
    anthropic = {"input_tokens": 5, "output_tokens": 2, "cache_read_input_tokens": 1000}
    gemini = {"promptTokenCount": 40, "candidatesTokenCount": 3}
    children = (
        raw(1, "anthropic", model="claude-haiku-4-5", usage=anthropic),
        raw(3, "gemini", usageMetadata=gemini),
    )
    run = run_of(tmp_path, agent("lead", 0, 5, *children, attributes=marks(operation)))
    assert (agents(run), tokens(run)) == ([("lead", 2)], [(1005, 2), (40, 3)])
    assert [call.model for call in run.calls()] == ["claude-haiku-4-5", "gpt-4.1"]


@pytest.mark.parametrize("children", [(), (raw(1, model="gpt-4.1"), raw(3, model="gpt-4.1"))])
def test_without_counts_on_raw_children_the_remedy_is_named(tmp_path, children):
    _, gaps = read(tmp_path, *flat(agent("lead", 0, 5, *children, attributes=marks())))
    assert "USE_OTEL_LITELLM_REQUEST_SPAN" in reasons(gaps)


def test_a_cached_answer_written_over_the_callers_span_is_not_billed(tmp_path):
    runs, _ = read(tmp_path, *flat(agent("lead", 0, 5, attributes=marks(**{"litellm.cache_hit": True}))))
    assert [call for run in runs for call in run.calls()] == []
