import msgspec
import pytest

from auditor.changes.smaller_model import _catalogue, one_step_down
from auditor.pricing import Pricer
from tests.scenes import study, worked_example


@pytest.mark.parametrize(
    ("model", "smaller"),
    [
        ("claude-fable-5", "claude-opus-5"),
        ("claude-opus-4-8", "claude-sonnet-4-6"),
        ("claude-sonnet-4-6", "claude-haiku-4-5"),
        ("claude-sonnet-5", "claude-haiku-5-5"),
        ("claude-haiku-5-5", None),
        ("us.anthropic.claude-opus-5-6", "us.anthropic.claude-sonnet-5-6"),
        ("global.anthropic.claude-opus-4-6-v1", "global.anthropic.claude-sonnet-4-6"),
        ("bedrock/eu.anthropic.claude-sonnet-4-6", "eu.anthropic.claude-haiku-4-5-20251001-v1:0"),
        ("claude-sonnet-4-5@20250929", "claude-haiku-4-5@20251001"),
        ("anthropic/claude-sonnet-4.6", "claude-haiku-4.5"),
        ("gpt-5.1", "gpt-5-mini"),
        ("gpt-5.1-codex", "gpt-5.1-codex-mini"),
        ("gpt-5.5", "gpt-5.4-mini"),
        ("gpt-6-sol", "gpt-6.1-terra"),
        ("gpt-6-luna", None),
        ("gpt-4o-audio-preview", None),
        ("gemini-3.1-pro-preview", "gemini-3-flash-preview"),
        ("gemini-4-argon", "gemini-4-hydrogen"),
        ("deepseek-v4-pro", "deepseek-v4-flash"),
        ("a-model-of-our-own", None),
    ],
)
def test_the_next_size_down_is_spelled_as_its_provider_takes_it(model, smaller):
    assert one_step_down(model, [model], Pricer()) == smaller


def test_the_spelling_in_the_traces_is_preferred():
    dated = "claude-haiku-4-5-20251001"
    assert one_step_down("claude-sonnet-4-6", [dated], Pricer()) == dated


def test_every_offer_is_in_the_price_table_under_its_own_name():
    offers = [offer for line in _catalogue().line for size in line.sizes for offer in size.offers]
    assert [Pricer().listed_name(offer) for offer in offers if Pricer().rates(offer)] == offers


def test_the_price_tables_label_for_bedrock_is_never_shown():
    audit = study([worked_example(child_model="us.anthropic.claude-opus-5-6")]).audit()
    assert "Run child on us.anthropic.claude-sonnet-5-6" in [action.title for action in audit.actions]
    assert b"regional." not in msgspec.json.encode(audit)
