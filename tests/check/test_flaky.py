import pytest
from msgspec.structs import replace

from auditor.check.scores import with_scores
from tests.check.build import audit, check, result, suite

SAVING = 0.62


def side(name, *first, repeats=3, times=1.0, cases=10):
    """The first cases have the scores given, and the rest always pass."""
    by_case = [*first, *[[1] * repeats] * (cases - len(first))]
    numbers = [number for number, scores in enumerate(by_case) for _ in scores]
    scores = [float(score) for scores in by_case for score in scores]
    return suite(name, [1 + number / 10 for number in numbers], times=times, scores=scores, cases=numbers)


def quality(before, after, **policy):
    return result(check(before, after, **policy), "quality")


def test_without_repeats_a_saving_still_fails_and_the_repeats_are_named():
    found = quality(side("a", repeats=1), side("b", [0], repeats=1, times=SAVING))
    assert found.status == "fail"
    assert found.details[1:] == [
        "3 repeats of c0 on each side would tell a flaky case from a broken one. Record with --repeats 3.",
        "Fell: c0 passed 1 of 1 in the baseline, and 0 of 1 now.",
    ]


@pytest.mark.parametrize(
    ("before", "after"),
    [([1, 1, 1], [1, 0, 1]), ([1, 0, 1], [0, 0, 0]), ([1, 0, 1], [0]), ([0.9, 0.7, 0.8], [0.6, 0.8, 0.7])],
)
def test_a_flaky_case_does_not_fail_a_saving(before, after):
    done = check(side("a", before), side("b", after, times=SAVING))
    assert (done.passed, done.status) == (True, "inconclusive")
    assert "only in 1 flaky case" in done.headline
    assert result(done, "quality").details[0].startswith("Flaky: c0")


@pytest.mark.parametrize("times", [SAVING, 1])
def test_a_broken_case_fails_with_or_without_a_saving(times):
    found = quality(side("a"), side("b", [1, 0, 1], [0, 0, 0], times=times))
    assert (found.status, found.sentence[:12]) == ("fail", "1 case broke")
    assert found.details[0] == "Broken: c1 passed 3 of 3 in the baseline, and 0 of 3 now."


def test_an_allowed_drop_covers_a_broken_case_which_is_still_named():
    found = quality(side("a"), side("b", [0, 0, 0]), max_score_drop=0.2)
    assert (found.status, found.details[0][:10]) == ("pass", "Broken: c0")


def test_a_graded_case_that_is_always_worse_fails_a_saving():
    assert quality(side("a", [0.9, 0.8]), side("b", [0.5, 0.6], times=SAVING)).status == "fail"


def test_among_many_flaky_cases_one_may_look_broken_by_chance():
    flaky = [[1, 0, 1]] * 8
    found = quality(side("a", [1, 1, 1], *flaky), side("b", [0, 0, 0], *flaky))
    assert found.status == "inconclusive"
    assert found.details[0].startswith("5 repeats of c0")


def test_cases_that_became_flaky_beyond_chance_fail_a_saving():
    found = quality(side("a"), side("b", *[[1, 0, 0]] * 3, times=SAVING))
    assert found.status == "fail"
    assert found.details[0].startswith("The drop is beyond chance.")


def test_repeats_are_counted_from_the_rows_and_not_from_the_runs_that_share_them(tmp_path):
    def scored(name, first_case, **options):
        path = tmp_path / "scores.csv"
        rows = [f"c0,{score}" for score in first_case] + [f"c{number},1" for number in range(1, 10)]
        path.write_text("\n".join(["case,score", *rows]))
        return with_scores(audit([replace(run, score=None) for run in side(name, **options).runs]), path)

    one_row = quality(scored("a", [1]), scored("b", [0]))
    assert (one_row.status, one_row.details[1][:22]) == ("inconclusive", "Fell: c0 passed 1 of 1")
    three_rows = quality(scored("a", [1, 1, 1], repeats=1), scored("b", [0, 1, 1], repeats=1, times=SAVING))
    assert three_rows.details == ["Flaky: c0 passed 3 of 3 in the baseline, and 2 of 3 now."]
