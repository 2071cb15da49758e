import math
from random import Random

import pytest
from scipy.optimize import minimize_scalar

from auditor.trials import schedule, tango
from auditor.trials.decision import QUALITY_ALPHA, Decision, Rule, cost, decide, pass_rate, ratio
from auditor.trials.request import DEFAULT_MARGIN
from benchmarks.check_simulation import real_sets
from benchmarks.trial_simulation import SCENARIOS, simulate
from reports.trial.document import Pair, Side
from reports.wording.trial import CASES_FOR_QUALITY


def pairs(cases=30, factor=0.6, *, lost=0, gained=0, cold=None, time=1.0, scored=True, noise=0.1):
    dice, made = Random(1), []
    for case in range(cases):
        wobble = dice.lognormvariate(0, noise)
        passed = (float(not lost <= case < lost + gained), float(case >= lost)) if scored else (None, None)
        after = Side(factor * wobble, passed[1], (cold or factor) * wobble, 1, time * wobble)
        made.append(Pair(str(case), Side(1.0, passed[0], 1.0, 1, 1.0), after))
    return made


@pytest.mark.parametrize(("cases", "lost", "gained"), [(30, 0, 0), (44, 1, 0), (30, 4, 2), (12, 0, 5)])
@pytest.mark.parametrize("change", [-0.3, -0.1, 0.15])
def test_tangos_closed_form_is_the_score_at_the_constrained_maximum(cases, lost, gained, change):
    def minus_log_likelihood(loss):
        cells = zip(
            (lost, gained, cases - lost - gained), (loss, loss + change, 1 - 2 * loss - change), strict=True
        )
        return -sum(count * math.log(chance) for count, chance in cells if count)

    bounds = max(0, -change) + 1e-12, (1 - change) / 2 - 1e-12
    loss = minimize_scalar(minus_log_likelihood, bounds=bounds, options={"xatol": 1e-10}).x
    expected = (gained - lost - cases * change) / math.sqrt(cases * (2 * loss + change - change**2))
    assert tango.score(tango.Outcomes(cases, lost, gained), change) == pytest.approx(expected, abs=1e-4)


def test_the_interval_of_the_pass_rate():
    # With no discordant pair, the bound solves n·d = z²·(1 − d).
    bound = 1.6449**2 / (30 + 1.6449**2)
    assert (pass_rate(pairs()).low, pass_rate(pairs()).high) == pytest.approx((-bound, bound), abs=1e-4)
    assert pass_rate(pairs(lost=30)).low == -1
    assert pass_rate(pairs(scored=False)).before is None


@pytest.mark.parametrize(
    ("given", "rule", "expected"),
    [
        (pairs(), Rule(), ("adopt", "cheaper", None)),
        (pairs(10), Rule(), ("quality_unproven", "too_few_cases", 15)),
        (pairs(10), Rule(margin=0.25), ("adopt", "cheaper", None)),
        (pairs(lost=3), Rule(), ("quality_unproven", "too_few_cases", None)),
        (pairs(scored=False), Rule(), ("quality_unproven", "no_scores", None)),
        (pairs(lost=8), Rule(), ("reject", "worse", None)),
        (pairs(400, lost=8), Rule(), ("adopt", "cheaper", None)),  # a real drop, within the margin
        (pairs(factor=1.3), Rule(), ("reject", "more_expensive", None)),
        (pairs(cold=1.0), Rule(), ("inconclusive", "cache_warmth", None)),
        (pairs(factor=1.3, cold=1.0), Rule(), ("inconclusive", "cache_warmth", None)),
        (pairs(factor=1.0, time=0.5), Rule(goal="time"), ("adopt", "faster", None)),
        (pairs(factor=1.3, time=0.5), Rule(goal="time"), ("reject", "more_expensive", None)),
        (pairs(time=1.5), Rule(goal="time"), ("reject", "slower", None)),
        (pairs(factor=0.93), Rule(), ("adopt", "cheaper", None)),
        (pairs(factor=0.93), Rule(is_change_seen=False), ("inconclusive", "no_effect", None)),
        (pairs(), Rule(is_change_seen=False), ("adopt", "cheaper", None)),
        (pairs(factor=1.0, noise=0), Rule(), ("inconclusive", "within_noise", None)),
        (pairs(2), Rule(), ("inconclusive", "within_noise", None)),
        ([], Rule(), ("inconclusive", "within_noise", None)),
    ],
)
def test_the_last_look(given, rule, expected):
    assert decide(given, rule, is_last=True) == Decision(*expected)


def test_an_early_look_only_rejects_and_asks_for_more_evidence():
    assert decide(pairs(), Rule(), is_last=False) is None
    assert decide(pairs(10, 1.5), Rule(), is_last=False).verdict == "reject"
    assert decide(pairs(10, lost=8), Rule(), is_last=False).reason == "worse"
    assert decide(pairs(400, lost=12), Rule(), is_last=False) is None  # within the margin
    for borderline in (pairs(10, 1.07), pairs(10, lost=5)):
        assert decide(borderline, Rule(), is_last=False) is None
        assert decide(borderline, Rule(), is_last=True).verdict == "reject"


def test_cases_with_no_cost_do_not_count_towards_those_that_are_needed():
    priced, unpriced = pairs(10, 0.95), [Pair(f"x{case}", Side(None), Side(None)) for case in range(200)]
    more = decide(priced, Rule(), is_last=True).more_cases
    assert more > 0
    assert decide(priced + unpriced, Rule(), is_last=True) == Decision("inconclusive", "within_noise", more)


def test_the_further_cases_that_it_asks_for_would_do():
    more = decide(pairs(10), Rule(), is_last=True).more_cases
    assert decide(pairs(10 + more), Rule(), is_last=True).verdict == "adopt"
    assert decide(pairs(9 + more), Rule(), is_last=True).verdict == "quality_unproven"


def test_cost_is_the_ratio_of_the_totals_and_not_of_the_typical_case():
    given = [
        *pairs(9, 0.5, noise=0),
        Pair("large", Side(9.0), Side(13.5)),
        Pair("unknown", Side(5.0), Side(None)),
    ]
    assert ratio(given, cost).estimate == pytest.approx(1.0)


@pytest.mark.parametrize("cases", [1, 3, 7, 30, 31, 200])
@pytest.mark.parametrize("repeats", [1, 2])
def test_every_case_runs_once_and_each_look_is_balanced(cases, repeats):
    names = schedule.shuffled([f"case {number}" for number in range(cases)])
    stages, seen = schedule.stages(names, repeats), []
    for blocks, look in zip(stages, schedule.looks(cases), strict=True):
        seen += [(case, block.repeat) for block in blocks for case in block.cases]
        assert sorted(seen) == sorted((case, repeat) for case in names[:look] for repeat in range(repeats))
        lead = sum(len(block.cases) * (1 if block.arms[0] == "before" else -1) for block in blocks)
        assert abs(lead) <= len(blocks) / 2 + 0.5
        assert max(len(block.cases) for block in blocks) <= 10


def test_the_shuffle_depends_only_on_the_cases():
    names = [f"case {number:02}" for number in range(30)]
    assert schedule.shuffled(names) == schedule.shuffled(names[::-1]) != names


@pytest.mark.parametrize(
    ("available", "repeats", "affordable", "expected"),
    [
        (30, 1, 500, (30, 1)),
        (30, 3, 70, (30, 2)),
        (500, 3, 100, (90, 1)),
        (500, 1, 5, (30, 1)),
        (8, 2, None, (8, 2)),
    ],
)
def test_a_budget_buys_cases_before_repeats(available, repeats, affordable, expected):
    assert schedule.size(available, repeats, affordable) == expected


def test_the_error_rates_on_real_repeats(corpus):
    """benchmarks/trial_simulation.py has the full run. This one pools the sets, to be quick."""
    sets = real_sets(corpus / "real" / "totals").values()
    unchanged = [simulate(tasks, SCENARIOS["unchanged"], 200) for tasks in sets]
    worse = [simulate(tasks, SCENARIOS["-90%, 10 points worse"], 200) for tasks in sets]
    assert 0 < sum(rates.saving for rates in unchanged) / len(sets) <= 0.035
    assert 0 < sum(rates.rejected_on_cost for rates in unchanged) / len(sets) <= 0.05
    assert 0 < sum(rates.adopted for rates in worse) / len(sets) <= 0.06


def test_the_report_names_the_fewest_cases_that_can_show_quality():
    def is_enough(cases):
        return tango.is_above(tango.Outcomes(cases, 0, 0), -DEFAULT_MARGIN, QUALITY_ALPHA)

    assert (is_enough(CASES_FOR_QUALITY - 1), is_enough(CASES_FOR_QUALITY)) == (False, True)
