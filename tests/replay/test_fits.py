import random

import numpy as np
import pytest
from scipy.optimize import nnls

from auditor.model import Thread
from auditor.probes import blocks
from auditor.replay.learn.fits import Fits, _nnls, fit
from tests.scenes import Replay, call, run, work, worked_example


def timed_calls(stall_s=0.0):
    rng = random.Random(1)
    calls = [call(0, rng.randint(1_000, 9_000), rng.randint(10, 900)) for _ in range(60)]
    for each in calls:
        each.end_s = each.start_s + 0.5 + 0.02 * each.output_tokens
        each.output_chars = (each.output_tokens - 10) * 4
    calls[0].end_s += stall_s
    return calls


def test_latency_and_output_size_are_recovered():
    fits = fit([run([Thread("a", timed_calls())])])
    assert fits.latency_of("large").predict_s(100, 5_000) == pytest.approx(2.5, rel=0.01)
    assert fits.output_tokens(call(0, 1, 1, output_final=False, output_chars=2_000)) == 510


def test_a_call_of_hours_is_left_out_even_among_few():
    calls = [call(0, 1_000, 100), call(1, 1_000, 800)]
    calls[1].end_s += 7_000
    assert fit([run([Thread("a", calls)])]).latency_of("large").predict_s(800, 0) == pytest.approx(1.0)


def test_one_stalled_request_does_not_set_the_speed():
    latency = fit([run([Thread("a", timed_calls(stall_s=3_000))])]).latency_of("large")
    assert latency.predict_s(400, 5_000) == pytest.approx(8.5, rel=0.15)


def test_a_final_count_is_never_repaired_and_a_repair_never_lowers_a_count():
    assert Fits().output_tokens(call(0, 1, 7, output_chars=9_000)) == 7
    assert Fits().output_tokens(call(0, 1, 700, output_chars=9, output_final=False)) == 700


def test_a_call_without_usage_is_given_the_prompt_before_it():
    scene = worked_example()
    scene.threads[1].calls.insert(1, call(1.5, None, None, work()))
    assert [each.ledger.input_tokens for each in Replay(scene).baseline.bills] == [4_500, 2 * 1_240 + 4_290]


def test_text_that_differs_in_every_runs_instructions_is_material():
    threads = [
        Thread(
            "a", [call(0, 1_025, 1)], standing=blocks(f"{'i' * 99}\n{str(n) * 3_999}", []), opening_chars=0
        )
        for n in range(3)
    ]
    assert fit([run([thread]) for thread in threads]).opening_tokens(threads[0]) == 1_000


def slow_calls(outputs):
    calls = [call(0, 100 * tokens, tokens) for tokens in outputs]
    for each in calls:
        each.end_s = each.start_s + 0.5 * each.output_tokens
    return fit([run([Thread("a", calls)])]).latency_of("large")


def test_a_few_short_calls_cannot_make_a_long_one_take_hours():
    latency = slow_calls([10, 12, 14, 20, 11])
    assert latency.predict_s(12, 1_200) == pytest.approx(6, rel=0.05)
    assert latency.predict_s(4_000, 100_000) < 310


def test_long_calls_show_that_a_model_is_slow():
    assert slow_calls([100, 300, 1_100]).predict_s(2_000, 0) == pytest.approx(1_000, rel=0.01)


def test_our_least_squares_equals_scipys():
    draw = np.random.default_rng(0)
    for _ in range(200):
        features = draw.random((12, 3)) * [1, 500, 20_000]
        target = features @ draw.normal(size=3) / 100 + draw.random(12)
        assert _nnls(features, target) == pytest.approx(nnls(features, target)[0], rel=1e-6, abs=1e-12)
