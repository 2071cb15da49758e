import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from reports import numbers
from reports.audit.savings import Bounds


@pytest.mark.parametrize(
    "unit",
    [
        numbers.usd,
        numbers.tokens,
        numbers.seconds,
        numbers.percent,
        numbers.ratio,
        numbers.multiple,
        numbers.saving,
    ],
)
@pytest.mark.parametrize("value", [None, math.nan, math.inf])
def test_missing_is_unknown(unit, value):
    assert unit(value) == "unknown"


@pytest.mark.parametrize(
    ("unit", "value", "expected"),
    [
        (numbers.usd, 0, "$0"),
        (numbers.usd, -0.0, "$0"),
        (numbers.usd, 1e-9, "<$0.000001"),
        (numbers.usd, 0.004249, "$0.0042"),
        (numbers.usd, 0.5, "$0.50"),
        (numbers.usd, 1.79, "$1.80"),
        (numbers.usd, 9.97, "$10"),
        (numbers.usd, 223.7, "$220"),
        (numbers.usd, -12_345, "-$12,000"),
        (numbers.tokens, 7, "7"),
        (numbers.tokens, 60_123, "60,000"),
        (numbers.tokens, 999_999, "1M"),
        (numbers.tokens, -2_340_000_000, "-2.3B"),
        (numbers.seconds, 0.0004, "<0.001 s"),
        (numbers.seconds, 18.6, "19 s"),
        (numbers.seconds, 250, "4.2 min"),
        (numbers.seconds, 50_000, "14 h"),
        (numbers.percent, 0.0004, "<0.1%"),
        (numbers.percent, 0.038, "3.8%"),
        (numbers.percent, 0.999, ">99%"),
        (numbers.percent, 1, "100%"),
        (numbers.percent, 1.31, "131%"),
        (numbers.saving, 13.2, "saves $13"),
        (numbers.saving, -61, "adds $61"),
        (numbers.saving, 0, "no change"),
    ],
)
def test_estimates_have_two_digits(unit, value, expected):
    assert unit(value) == expected


def test_logged_figures_can_be_exact():
    assert numbers.usd(1114.873, exact=True) == "$1,114.87"
    assert numbers.usd(0.004, exact=True) == "$0.004"
    assert numbers.tokens(1_142_514, exact=True) == "1,142,514"


def test_float_noise_does_not_tip_a_half():
    assert numbers.usd(0.145) == numbers.usd(0.14499999999999996) == "$0.15"


def test_a_failing_ratio_is_never_rounded_up_to_the_line():
    assert numbers.ratio(9.97) == "10:1"
    assert numbers.ratio(9.97, line=10) == "9.97:1"


def test_counts():
    assert numbers.count(1, "boundary") == "1 boundary"
    assert numbers.count(1200, "boundary") == "1,200 boundaries"
    assert numbers.count(0, "day") == "0 days"
    assert numbers.count(2, "child", "children") == "2 children"


@pytest.mark.parametrize(
    ("low", "high", "expected"),
    [
        (3, 5, "saves $3.00 to $5.00"),
        (-99, -61, "adds $61 to $99"),
        (-12, 15, "from a loss of $12 to a saving of $15"),
        (13.1, 13.2, "saves $13"),
        (0, 0, "no change"),
    ],
)
def test_a_span_says_which_way_it_goes(low, high, expected):
    assert numbers.saving_span(Bounds(low, high)) == expected


@given(st.floats(1e-6, 1e12))
def test_dollars_stay_within_rounding_of_the_truth(value):
    assert float(numbers.usd(value)[1:].replace(",", "")) == pytest.approx(value, rel=0.05)
