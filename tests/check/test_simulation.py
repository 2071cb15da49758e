"""A short run of benchmarks/check_simulation.py. Its few trials can only show a gross fault."""

import numpy as np
import pytest
from scipy.stats import binomtest

from benchmarks.check_simulation import Repeat, Scenario, real_sets, simulate

TRIALS = 150


def is_credible(rate, target, alternative):
    return binomtest(round(rate * TRIALS), TRIALS, target, alternative).pvalue > 0.01


@pytest.fixture
def made_up():
    """Some tasks vary far more than others, as real ones do."""
    random = np.random.default_rng(1)
    tasks = zip(random.normal(0, 0.8, 100), random.lognormal(-1.8, 0.7, 100), strict=True)
    return [list(map(Repeat, random.lognormal(level, spread, 5))) for level, spread in tasks]


@pytest.mark.parametrize("scenario", [Scenario(5), Scenario(10, errors=0.05), Scenario(5, paired=False)])
def test_an_unchanged_system_rarely_fails(made_up, scenario):
    rates = simulate(made_up, scenario, TRIALS)
    assert is_credible(rates.failed, 0.05, "greater")
    assert not is_credible(rates.threshold_failed, 0.05, "greater")


def test_a_rise_of_a_quarter_is_caught(made_up):
    assert is_credible(simulate(made_up, Scenario(30, 1.25), TRIALS).failed, 0.9, "less")


def test_on_real_repeats(corpus):
    lab = real_sets(corpus / "real" / "totals")["lab"]
    assert is_credible(simulate(lab, Scenario(30), TRIALS).failed, 0.05, "greater")
    assert is_credible(simulate(lab, Scenario(30, 1.25), TRIALS).failed, 0.9, "less")
