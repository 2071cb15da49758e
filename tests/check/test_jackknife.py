"""The intervals, against SciPy's own."""

import pytest
from scipy import stats
from scipy.stats import mstats

from auditor.check import jackknife
from auditor.study.totals import quantile

BEFORE, AFTER = [1.0, 2.5, 1.5, 3.0, 0.8], [1.4, 2.4, 2.1, 3.9, 0.9]


def ends(estimate):
    return estimate.change - estimate.margin, estimate.change + estimate.margin


def test_a_paired_mean_is_the_paired_t_interval():
    estimate = jackknife.difference(jackknife.mean(BEFORE), jackknife.mean(AFTER), paired=True)
    assert ends(estimate) == pytest.approx(tuple(stats.ttest_rel(AFTER, BEFORE).confidence_interval()))


def test_an_unpaired_mean_is_welchs_interval():
    after = [*AFTER, 7.0, 0.1]
    estimate = jackknife.difference(jackknife.mean(BEFORE), jackknife.mean(after), paired=False)
    expected = stats.ttest_ind(after, BEFORE, equal_var=False).confidence_interval()
    assert ends(estimate) == pytest.approx(tuple(expected))


def test_the_quantile_is_the_audits_with_harrell_and_daviss_noise():
    figure = jackknife.quantile([[value] for value in BEFORE + AFTER], 0.95)
    assert figure.value == pytest.approx(quantile(BEFORE + AFTER, 0.95))
    assert figure.without[0] == pytest.approx(mstats.hdquantiles(BEFORE[1:] + AFTER, [0.95])[0])


def test_cases_that_hardly_count_add_no_degrees_of_freedom():
    before, after = (jackknife.ratio([*side, *[1e-6] * 50], [1] * 55).log() for side in (BEFORE, AFTER))
    assert jackknife.difference(before, after, paired=True).freedom < 4


def test_two_cases_give_no_interval():
    assert jackknife.difference(jackknife.mean([1, 1]), jackknife.mean([0, 0]), paired=True).margin is None


def test_the_cases_needed_are_those_of_a_power_calculation():
    # Half a standard deviation takes 34 pairs at 80% power.
    estimate = jackknife.Estimate(change=0.5, error=1 / 10**0.5, freedom=9, cases=10)
    assert estimate.cases_to_resolve(0.5) in (33, 34)
    assert estimate.cases_to_resolve(1e-4) is None
