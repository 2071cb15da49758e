"""Audio, images and embeddings cost the same in the totals, the replay and the check."""

import pytest

import auditor
from auditor.check.priced import price, price_day
from auditor.model import Media, ModelCall
from auditor.pricing import Pricer
from auditor.replay.requests import Request
from auditor.replay.script import Engine, Latency, Step
from auditor.system.model import Model
from tests.readers.spans.build import START_S, agent, chat, flat, otlp, span, usage, write

# gpt-realtime, in dollars for a million tokens: text 4, cached 0.4 and output 16; audio 32, 0.4 and 64.
AUDIO = Media(input_audio_tokens=2000, output_audio_tokens=700)


def cost(media, read=0, model="gpt-realtime", models=None):
    call = ModelCall(
        model, start_s=START_S, input_tokens=4000, cache_read_tokens=read, output_tokens=900, media=media
    )
    return Pricer(models).cost_usd(call) * 1e6


def test_audio_has_its_own_prices():
    assert cost(AUDIO) == pytest.approx(2000 * 4 + 2000 * 32 + 200 * 16 + 700 * 64)


def test_cached_audio_is_as_logged_or_else_in_proportion():
    logged = Media(input_audio_tokens=2000, cached_audio_tokens=0)
    assert cost(logged, read=2000) == pytest.approx(2000 * 0.4 + 2000 * 32 + 900 * 16)
    assert cost(Media(input_audio_tokens=2000), read=2000) == pytest.approx(
        2000 * 0.4 + 1000 * 4 + 1000 * 32 + 900 * 16
    )


def test_a_discount_applies_to_audio_too():
    half = {"gpt-realtime": Model(input_usd_per_mtok=2, output_usd_per_mtok=8)}
    assert cost(AUDIO, models=half) == pytest.approx(cost(AUDIO) / 2)


def test_images_cost_what_text_does_where_no_price_is_listed():
    assert cost(Media(input_image_tokens=3000), model="gpt-4.1") == cost(None, model="gpt-4.1")


@pytest.mark.parametrize("packed", [False, True])
def test_every_bill_agrees(tmp_path, packed):
    spoken = {"gen_ai.request.model": "gpt-realtime", "gen_ai.usage.audio.input_tokens": 2000}
    embeds = {"gen_ai.operation.name": "embeddings", "gen_ai.request.model": "text-embedding-3-large"}
    work = [chat(at, at + 1, (4000, 900), attributes=spoken) for at in (0, 2)]
    work.append(span("embed", 1, 2, attributes=embeds | usage((100_000,))))
    path = write(tmp_path / "spans.jsonl", otlp(flat(agent("lead", 0, 3, *work))))
    if packed:
        auditor.pack([path], path := tmp_path / "pack.parquet")
    audit = auditor.audit([path])
    expected = pytest.approx((2 * (2000 * 4 + 2000 * 32 + 900 * 16) + 100_000 * 0.13) / 1e6)
    [run] = price(audit, Pricer(), price_day(audit))
    assert (audit.totals.cost_usd, audit.plan.before.cost_usd, run.cost_usd) == (expected,) * 3
    assert (audit.totals.model_calls, audit.totals.input_tokens) == (2, 8000)
    assert any("Embedding requests of 100" in warning for warning in audit.warnings)


def test_a_media_model_with_only_text_prices_is_reported(tmp_path):
    spoken = {"gen_ai.request.model": "gpt-4o-audio-preview", "gen_ai.usage.audio.input_tokens": 2000}
    path = write(tmp_path / "spans.jsonl", otlp(flat(chat(0, 1, (4000, 900), attributes=spoken))))
    assert any("No price is listed for the audio" in warning for warning in auditor.audit([path]).warnings)


def test_a_step_that_a_change_inserts_has_no_audio():
    pricer, call = Pricer(), ModelCall("gpt-realtime", input_tokens=4000, output_tokens=900, media=AUDIO)
    step = Step(
        call, 0, Engine(call.model, pricer.rates(call.model), pricer.rules(call.model), Latency()), 0, 900
    )
    logged, inserted = (
        Request(each, 4000, 0, 0, 900).cost_usd() * 1e6 for each in (step, step.beside(0, 900))
    )
    assert (logged, inserted) == pytest.approx((cost(AUDIO), cost(None)))
