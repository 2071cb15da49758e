from datetime import UTC, datetime

import pytest
from genai_prices import Usage, calc_price

from auditor.model import ModelCall, price_tier
from auditor.pricing import Pricer
from auditor.system.model import Model


def at(text):
    return datetime.fromisoformat(text).replace(tzinfo=UTC)


def call(model, input_tokens=1_000_000, **fields):
    return ModelCall(model=model, input_tokens=input_tokens, **{"output_tokens": 0, **fields})


@pytest.mark.parametrize(
    "day", ["2025-06-01T12:00", "2026-03-12T23:59", "2026-03-13T00:00", "2027-01-02T18:00"]
)
@pytest.mark.parametrize("input_tokens", [50_000, 200_000, 200_001, 300_000])
@pytest.mark.parametrize(
    "model",
    ["claude-sonnet-4-5-20250929", "claude-opus-4-6", "o3", "gpt-5.4", "gemini-2.5-pro", "deepseek-chat"],
)
def test_arithmetic_agrees_with_the_price_library(model, input_tokens, day):
    counts = {
        "input_tokens": input_tokens,
        "cache_read_tokens": 20_000,
        "cache_write_tokens": 9_000,
        "cache_write_1h_tokens": 4_000,
        "output_tokens": 700,
    }
    expected = calc_price(Usage(**counts), model, genai_request_timestamp=at(day)).total_price
    ours = Pricer().cost_usd(ModelCall(model=model, start_s=at(day).timestamp(), **counts))
    assert ours == pytest.approx(float(expected))


@pytest.mark.parametrize(
    ("model", "provider", "usd_per_mtok"),
    [
        ("openai/gpt-4o", None, 2.5),
        ("openai:gpt-4o", None, 2.5),
        ("gpt-4o", "langchain", 2.5),
        ("gpt-4o", "openai.chat", 2.5),
        ("models/gemini-2.5-flash", None, 0.3),
        ("claude-haiku-4-5[1m]", None, 1.0),
        ("anthropic/claude-haiku-4.5", None, 1.0),
        ("us.anthropic.claude-haiku-4-5-20251001-v1:0", None, 1.1),
        ("bedrock/us.anthropic.claude-haiku-4-5-20251001-v1:0", None, 1.1),
    ],
)
def test_names_as_gateways_spell_them(model, provider, usd_per_mtok):
    assert Pricer().rates(model, provider).base.input_usd * 1e6 == pytest.approx(usd_per_mtok)


@pytest.mark.parametrize("model", ["my-deployment", "sonnet", "", None])
def test_an_unknown_model_is_unpriced(model):
    assert Pricer().cost_usd(call(model)) is None


def test_a_call_without_usage_has_no_cost():
    assert Pricer().cost_usd(ModelCall(model="gpt-4o")) is None


def test_a_sum_of_requests_does_not_reach_a_long_context_tier():
    summed = call("claude-sonnet-4-5", aggregate=True, start_s=at("2026-01-01").timestamp())
    assert Pricer().cost_usd(summed) == pytest.approx(3.0)


def test_an_alias_takes_the_price_and_rules_of_its_model():
    pricer = Pricer({"prod": Model(alias="gpt-4.1"), "gpt-4.1": Model(input_usd_per_mtok=1.5)})
    assert pricer.cost_usd(call("prod")) == pytest.approx(1.5)
    assert pricer.rules("prod").cache_step_tokens == 128


def test_a_negotiated_input_price_carries_the_cache_prices_with_it():
    pricer = Pricer({"claude-haiku-4-5": Model(input_usd_per_mtok=0.5)})
    tier = pricer.rates("claude-haiku-4-5-20251001").base
    assert (tier.cache_read_usd * 1e6, tier.output_usd * 1e6) == pytest.approx((0.05, 5.0))


def test_a_model_of_ones_own_needs_both_prices():
    own = Model(
        input_usd_per_mtok=1, output_usd_per_mtok=2, long_context_tokens=9, long_context_input_factor=3
    )
    pricer = Pricer({"own": own, "half": Model(input_usd_per_mtok=1)})
    assert pricer.cost_usd(call("own", output_tokens=1_000_000)) == pytest.approx(5.0)
    assert pricer.cost_usd(call("half")) is None


def test_rules_are_dated_and_can_be_overridden():
    before, after = at("2026-02-01").timestamp(), at("2026-04-01").timestamp()
    assert Pricer().rules("claude-opus-4-6", at_s=before).window_tokens == 200_000
    assert Pricer().rules("claude-opus-4-6", at_s=after).window_tokens == 1_000_000
    assert Pricer().rules("claude-haiku-4-5-20251001").min_cache_tokens == 4096
    given = Pricer({"claude-opus-4-6": Model(window_tokens=5, cache_lifetime_s=9)}).rules("claude-opus-4-6")
    assert (given.window_tokens, given.cache_lifetime_s) == (5, 9)


def usd(model, provider=None, pricer=None, **fields):
    """Of 100,000 tokens in and 10,000 out."""
    return (pricer or Pricer()).cost_usd(
        call(model, 100_000, output_tokens=10_000, provider=provider, **fields)
    )


@pytest.mark.parametrize(
    ("model", "logged", "expected"),
    [
        ("claude-opus-5", ("standard", "standard", "not_available", "", None), 0.75),
        ("claude-opus-5", ("standard", "fast"), 1.5),
        ("claude-opus-5", ("us",), 0.825),
        ("claude-opus-5", ("us", "fast"), 1.65),
        ("claude-opus-4-6", ("fast",), 4.5),
        ("claude-opus-5-6", ("batch",), 0.3),
        ("gpt-5.5", ("priority",), 2.0),
        ("gpt-5.5", ("flex",), 0.4),
        ("gpt-5.5", ("default",), 0.8),
    ],
)
def test_price_tiers(model, logged, expected):
    assert usd(model, price_tier=price_tier(*logged)) == pytest.approx(expected)


def test_a_tier_holds_before_the_table_first_checked_it():
    assert usd("gpt-5.5", price_tier="flex", start_s=at("2026-06-01").timestamp()) == pytest.approx(0.4)


def test_a_negotiated_price_keeps_the_proportion_of_its_tier():
    pricer = Pricer({"claude-opus-5": Model(input_usd_per_mtok=1, output_usd_per_mtok=10)})
    assert usd("claude-opus-5", pricer=pricer, price_tier="fast") == pytest.approx(0.4)


def test_a_tier_with_no_price_is_named_and_billed_as_standard():
    assert Pricer().unlisted_tiers("claude-opus-5", None, "priority+us") == ["priority"]
    assert usd("claude-opus-5", price_tier="priority") == pytest.approx(0.75)


@pytest.mark.parametrize(
    ("model", "provider", "expected"),
    [
        ("claude-opus-5-6", None, 0.6),
        ("claude-opus-5-6[1m]", "anthropic", 0.6),
        ("anthropic/claude-sonnet-5.6", None, 0.3),
        ("claude-sonnet-5-6-20261215", None, 0.3),
        ("us.openai.gpt-6-sol", None, 0.33),
        ("anthropic/claude-opus-4.6-fast", None, 4.5),
        ("claude-opus-5-fast", None, 1.5),
        ("grok-4-fast", None, 0.025),
        ("deepseek/deepseek-r1:free", None, 0.0),
        ("claude-haiku-4-5-fast", None, None),
        ("deepseek-r1", "ollama", None),
        ("deepseek-r1:8b", None, None),
        ("ollama_chat/mistral-small", None, None),
        ("openai/gpt-oss-20b", "lmstudio", None),
    ],
)
def test_new_local_free_and_resold_models(model, provider, expected):
    assert usd(model, provider) == pytest.approx(expected)


def test_a_tier_in_the_name_and_on_the_call_is_paid_once():
    assert usd("claude-opus-5-fast", price_tier="fast") == pytest.approx(1.5)


def test_a_local_model_can_be_priced_as_a_public_one():
    assert usd("mine", "ollama", Pricer({"mine": Model(alias="gpt-4.1")})) == pytest.approx(0.28)


def test_claude_writes_for_an_hour_at_twice_the_input_price_wherever_none_is_given():
    pricer = Pricer({"claude-next": Model(input_usd_per_mtok=3, output_usd_per_mtok=15)})
    assert pricer.rates("claude-next").base.cache_write_1h_usd * 1e6 == pytest.approx(6)
    assert not pricer.rates("gpt-6-sol").long_writes_priced


@pytest.mark.parametrize(
    ("model", "window_tokens"),
    [("gpt-5", 272_000), ("gpt-5.3-codex", 272_000), ("gpt-6-sol", 922_000), ("gpt-4o", 128_000)],
)
def test_a_window_is_a_limit_on_input(model, window_tokens):
    assert Pricer().rules(model).window_tokens == window_tokens


def test_a_key_of_models_matches_in_any_case():
    pricer = Pricer({"GPT-4.1": Model(input_usd_per_mtok=1, output_usd_per_mtok=4)})
    assert usd("gpt-4.1-2025-04-14", pricer=pricer) == pytest.approx(0.14)
    assert pricer.described_as("gpt-4.1-2025-04-14") == {"GPT-4.1"}


@pytest.mark.parametrize(
    ("model", "usd_per_mtok"),
    [
        ("global.anthropic.claude-opus-5-6", 4),
        ("bedrock/eu.anthropic.claude-opus-5-6-v1:0", 4.4),
        ("kimi-k2.5-free", 0),
    ],
)
def test_a_name_may_say_who_sells_a_model(model, usd_per_mtok):
    assert Pricer().rates(model).base.input_usd * 1e6 == pytest.approx(usd_per_mtok)
