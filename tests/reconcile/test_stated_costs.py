"""Costs that any format states for its calls, and prices that the table lacks."""

from random import Random

import pytest

from auditor.model import ModelCall, Run, Thread
from auditor.pricing.reconcile.counts import Counts
from auditor.pricing.reconcile.learn import StatedBill, learn_prices
from auditor.study import study_of_runs
from auditor.system.model import System

ODD = (0.37, 1.93, 0.011, 0.41, 0.83)


def bills(count, rates=ODD, digits=12):
    draw = Random(0).randrange
    rows = [Counts(*(draw(1_000, 90_000) for _ in rates)) for _ in range(count)]
    return [
        StatedBill(row, round(sum(n * r for n, r in zip(row, rates, strict=True)) / 1e6, digits))
        for row in rows
    ]


def calibration(its):
    found = learn_prices({"new": its})
    return found and tuple(getattr(found[0], key) for key in found[0].__struct_fields__[1:])


def test_enough_bills_settle_any_rates():
    assert calibration(bills(6)) == ODD
    assert calibration(bills(200, digits=6)) == pytest.approx(ODD, rel=0.01)


def test_a_few_bills_settle_only_the_usual_proportions():
    assert calibration(bills(1, usual := (3, 15, 0.3, 3.75, 6))) == usual
    assert not calibration(bills(5))


def test_bills_that_no_one_set_of_rates_gives_settle_nothing():
    assert not calibration(bills(20) + bills(1, rates=[2 * rate for rate in ODD]))
    assert not calibration(bills(20, digits=2))


def audit(*calls):
    return study_of_runs([Run("r", ["spans.json"], [Thread("lead", list(calls))])], System()).audit()


def call(model="gpt-5.5", input_tokens=100_000, output_tokens=10_000, **fields):
    return ModelCall(
        model, input_tokens=input_tokens, output_tokens=output_tokens, **{"cache_read_tokens": 0} | fields
    )


def test_a_platform_that_overlooks_the_tier_is_said_to():
    found = audit(call(price_tier="flex", stated_usd=0.8))
    assert found.totals.cost_usd == found.plan.before.cost_usd == pytest.approx(0.4)
    assert found.coverage.places[0].reason.endswith("leaves out the price tier")


def test_a_stated_cost_of_nothing_is_unknown():
    found = audit(call(stated_usd=0.0), call("mystery", stated_usd=0.0))
    assert (found.coverage.reconciled.runs, found.coverage.learnt_prices) == (0, [])


def test_the_costs_of_calls_settle_a_price_for_the_calls_without_one():
    sizes = [(1_000, 50), (2_000, 700), (9_000, 30)]
    priced = [call("mystery", *size, stated_usd=(size[0] * 0.37 + size[1] * 1.93) / 1e6) for size in sizes]
    found = audit(*priced, call("mystery"))
    assert found.totals.cost_usd == pytest.approx(sum(each.stated_usd for each in priced) + 0.0563)


@pytest.mark.parametrize(
    ("odd", "words"),
    [
        (call(price_tier="scale"), "No price is listed for gpt-5.5 in the tier `scale`"),
        (
            call("gpt-6-sol", cache_write_tokens=9, cache_write_1h_tokens=9),
            "long-lived cache writes of gpt-6-sol",
        ),
        (call("qwen3:8b"), "qwen3:8b runs locally"),
        (call("mystery", stated_usd=0.123457), "own dollars do not settle its rates"),
    ],
)
def test_what_has_no_listed_price_is_a_warning(odd, words):
    assert words in audit(odd).warnings[0]


def test_a_free_model_costs_nothing():
    found = audit(call("deepseek/deepseek-r1:free"))
    assert (found.totals.cost_usd, found.totals.cost_is_partial) == (0.0, False)
