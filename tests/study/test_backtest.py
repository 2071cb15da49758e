import pytest

from auditor.model import Thread
from tests.scenes import call, run, study


def lasting(seconds, id):
    calls = [call(seconds * n, 1_000, 10) for n in range(4)]
    for each in calls:
        each.end_s = each.start_s + seconds
    return run([Thread("lead", calls)], id=id)


def test_time_is_predicted_from_the_other_runs_alone():
    """Each run is taken to be as fast as the other: 4 s for 12, and 12 s for 4."""
    wall = study([lasting(1, "quick"), lasting(3, "slow")]).audit().backtest.wall
    assert wall.median == pytest.approx((8 / 12 + 8 / 4) / 2, abs=1e-3)


def test_the_start_of_the_cache_is_guessed_from_the_other_runs_alone():
    """$0.001 warm, and $0.01 cold: each is taken for the other."""
    runs = [run([Thread("lead", [call(0, 1_000, 10, cached=n)])], id=str(n)) for n in (0, 1_000)]
    backtest = study(runs).audit().backtest
    assert backtest.input_cost.median == pytest.approx((0.9 + 9) / 2)
    assert backtest.input_cost_given_start.median == 0
