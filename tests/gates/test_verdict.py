import random

import pytest

from gates.result import GateResult
from gates.sampling import total_interval
from gates.thresholds import Thresholds
from gates.verdict import Price, verdict


def rule(statuses, price, crossings=9, spans_line=False):
    gates = [GateResult(status, None, "medium", "", spans_line=spans_line) for status in statuses.split()]
    return verdict(gates, price, crossings, Thresholds())


@pytest.mark.parametrize(
    ("statuses", "price", "expected"),
    [
        ("fail pass unknown", Price(5), "keep"),
        ("fail unknown fail", Price(5), "unknown"),
        ("fail fail fail", Price(None), "unknown"),
        ("fail fail fail", Price(5, overflows=True), "keep_for_cost"),
        ("fail fail fail", Price(0), "collapse"),
    ],
)
def test_verdicts(statuses, price, expected):
    ruling = rule(statuses, price)
    assert (ruling.verdict, ruling.provisional) == (expected, [])


@pytest.mark.parametrize(
    "doubt",
    [
        {"price": Price(5), "crossings": 4},
        {"price": Price(5), "spans_line": True},
        {"price": Price(5, in_tokens=True)},
        {"price": Price(5, range_spans_zero=True)},
        {"price": Price(5, interval_spans_zero=True)},
    ],
)
def test_each_doubt_makes_a_verdict_provisional(doubt):
    assert len(rule("fail fail fail", **doubt).provisional) == 1


def test_the_interval_of_a_skewed_saving_covers_the_truth_and_stays_positive():
    rng, covered = random.Random(3), 0
    for _ in range(400):
        values = [rng.expovariate(1) for _ in range(12)]
        low, high = total_interval(12, sum(values), sum(each**2 for each in values), one_sign=True)
        assert low > 0
        covered += low < 12 < high
    assert covered >= 0.9 * 400
