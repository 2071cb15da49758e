import pytest
from msgspec.structs import replace
from scipy.stats import fisher_exact

from auditor.check import chance
from reports.audit.runs import RunRecord
from tests.check.build import audit, boundary, check, costing, result


def runs(side, outcomes, costs=None, cases=None):
    """A letter a run: ok, error, limit, unknown, without a child's work, or from before outcomes."""
    words = {".": "ok", "e": "error", "l": "limit", "?": "unknown", "c": "ok", "-": None}
    return audit(
        [
            RunRecord(
                f"{side}{n}",
                f"c{cases[n] if cases else n}",
                agents=[costing(costs[n] if costs else 0.01 if letter in "ec" else 1.0)],
                outcome=words[letter],
                unanswered={"child": "limit"} if letter == "c" else {},
            )
            for n, letter in enumerate(outcomes)
        ]
    )


@pytest.mark.parametrize(
    ("before", "after", "status"),
    [
        ("....", "....", "pass"),
        ("e...", "...e", "pass"),
        ("????", "????", "pass"),
        ("....", "e...", "inconclusive"),
        ("eeee", "eeee", "inconclusive"),
        ("----", "e...", "inconclusive"),
        ("----", "????", "pass"),
        (".", "e", "fail"),
        ("....", "cccc", "fail"),
        ("cccc", "eeee", "fail"),
        ("....", "????", "fail"),
        ("----", "eee.", "fail"),
        ("." * 30, "e" * 4 + "." * 26, "inconclusive"),
        ("." * 30, "e" * 5 + "." * 25, "fail"),
        ("e" * 10 + "." * 20, "e" * 16 + "." * 14, "fail"),  # only pairing sees it
    ],
)
def test_more_failures_fail_beyond_chance(before, after, status):
    assert result(check(runs("a", before), runs("b", after)), "outcomes").status == status


def test_one_case_that_now_always_fails_shows_in_its_repeats():
    cases = [0] * 5 + [1] * 5
    done = check(runs("a", "." * 10, cases=cases), runs("b", "e" * 5 + "." * 5, cases=cases))
    assert (done.status, result(done, "outcomes").details) == (
        "fail",
        ["c0: ended in an error (5 of 5 runs)."],
    )


@pytest.mark.parametrize("broken", ["eeee", "cccc"])
def test_a_broken_system_shows_no_saving(broken):
    done = check(replace(runs("a", "...."), boundaries=[boundary("lead", "child")]), runs("b", broken))
    assert done.collapse is None
    assert done.headline.startswith("Failed. 4 of 4 runs failed")
    assert (done.change_usd, done.explanation, result(done).measured.change) == (None, [], None)


def test_a_saving_is_that_of_the_runs_that_finished():
    cost = result(check(runs("a", "....."), runs("b", "e....", [0.01, 0.9, 0.9, 0.9, 0.9])))
    assert cost.measured.change == pytest.approx(-0.1)
    assert "runs that finished" in cost.details[0]


def test_dear_runs_that_hit_a_limit_still_count_as_a_rise():
    assert result(check(runs("a", "." * 10), runs("b", "l" + "." * 9, [50] + [1] * 9))).status == "fail"


def test_runs_that_crash_before_they_log_their_case_are_seen():
    after = runs("b", "e" * 5 + "." * 15)
    after.runs[:5] = [replace(run, case=None, agents=[]) for run in after.runs[:5]]
    assert result(check(runs("a", "." * 20), after), "outcomes").status == "fail"


def test_the_runs_that_it_asks_for_do_tell():
    needed = result(check(runs("a", "...."), runs("b", "e...")), "outcomes").runs_needed
    assert check(runs("a", "." * needed), runs("b", ("e..." * needed)[:needed])).status == "fail"


def test_the_chances_are_fishers_and_the_sign_tests():
    expected = fisher_exact([[9, 21], [3, 37]], alternative="greater").pvalue
    assert chance.of_rates([((3, 40), (9, 30))]) == pytest.approx(expected)
    assert chance.of_rates([((0, 1), (1, 1))] * 4 + [((1, 1), (1, 1))]) == pytest.approx(1 / 16)
    assert chance.of_counts(0, 10, 3, 10) == pytest.approx(1 / 8)
