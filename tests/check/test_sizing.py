import numpy as np

from auditor.check.sizing import runs_to_show
from auditor.system.model import System
from tests.check.build import MODELS, check, result, suite

SYSTEM = System(models=MODELS)


def test_the_runs_that_it_asks_for_show_the_saving_about_four_times_in_five():
    random = np.random.default_rng(1)

    def costs(levels, times=1.0):
        return list(times * levels * random.lognormal(0, 0.3, len(levels)))

    levels = random.lognormal(0, 0.5, 100)
    size = runs_to_show(suite("a", costs(np.tile(levels, 3)), cases=list(range(100)) * 3), -0.2, SYSTEM)
    assert size.repeats_measured
    assert size.any_tasks > size.same_tasks
    shown = []
    for _ in range(150):
        trial = random.choice(levels, size.same_tasks)
        shown.append(result(check(suite("a", costs(trial)), suite("b", costs(trial, 0.8)))).measured.high < 0)
    assert 0.7 < np.mean(shown) < 0.92


def test_without_repeats_it_says_what_it_assumes():
    size = runs_to_show(suite("a"), -0.25, SYSTEM)
    assert not size.repeats_measured
    assert "as much as they usually do" in size.sentence


def test_one_run_has_no_spread_and_no_change_cannot_be_shown():
    assert runs_to_show(suite("a", [1.0]), -0.25, SYSTEM).any_tasks is None
    assert runs_to_show(suite("a"), 0, SYSTEM).same_tasks is None
