from msgspec.structs import replace

from reports.audit.runs import Quality
from tests.check.build import audit, check, result, suite

GOOD, ONE_WORSE = [1] * 6, [1, 1, 1, 1, 1, 0]


def quality(before, after, times=1.0, **policy):
    return result(
        check(suite("a", scores=before), suite("b", times=times, scores=after), **policy), "quality"
    )


def test_without_scores_it_says_so_and_passes():
    done = check(suite("a"), suite("b"), strict=True)
    assert done.passed
    assert result(done, "quality").sentence.startswith("Quality was not checked")


def test_a_baseline_of_the_first_release_with_scores_checked_without_them_is_no_pass():
    assert quality(GOOD, None).status == "inconclusive"
    assert quality(GOOD, None, times=0.7).status == "fail"
    assert quality(GOOD, None, max_score_drop=0.1).status == "fail"


def test_scores_on_one_side_cannot_tell():
    found = quality(None, GOOD)
    assert found.status == "inconclusive"
    assert "audit --scores" in found.sentence


def test_a_cheaper_system_that_scores_worse_fails():
    found = quality(GOOD, ONE_WORSE, times=0.7)
    assert found.status == "fail"
    assert "may be noise" in found.details[0]


def test_a_cheaper_system_that_scores_the_same_passes():
    assert quality(ONE_WORSE, ONE_WORSE[::-1], times=0.7).status == "pass"


def test_a_drop_can_be_allowed():
    assert quality(GOOD, ONE_WORSE, times=0.7, max_score_drop=0.2).status == "pass"


def test_at_the_same_cost_only_a_clear_drop_fails():
    assert quality(GOOD, ONE_WORSE).status == "inconclusive"
    assert quality(GOOD, [0, 0, 0, 0, 0, 1]).status == "fail"


def test_two_scorers_are_not_compared():
    before = replace(suite("a", scores=GOOD), quality=Quality(6, 1, scorer="match"))
    after = replace(suite("b", scores=[0] * 6), quality=Quality(6, 0, scorer="judge"))
    assert result(check(before, after), "quality").status == "inconclusive"


def test_a_case_that_lost_its_score_is_lost_coverage():
    done = check(suite("a", scores=ONE_WORSE), suite("b", scores=[1, 1, 1, 1, 1, None]))
    assert result(done, "coverage").details == [
        "Runs without a score: 1 of 6, against 0 of 6 in the baseline."
    ]


def test_the_chance_of_a_false_alarm_is_shared_among_the_other_metrics():
    def with_metrics(side, tone, steady):
        runs = suite(side, scores=GOOD).runs
        scores = [{"tone": value} | {f"steady{n}": 1.0 for n in range(steady)} for value in tone]
        return audit([replace(run, other_scores=named) for run, named in zip(runs, scores, strict=True)])

    def statuses(steady):
        before = with_metrics("a", [1.0] * 6, steady)
        after = with_metrics("b", [0.9, 0.7, 1.0, 0.8, 0.7, 0.8], steady)
        return [found.status for found in check(before, after).results if found.name == "other_scores"]

    assert statuses(steady=0) == ["fail"]
    assert statuses(steady=19) == []
