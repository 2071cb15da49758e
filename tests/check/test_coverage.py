import pytest
from msgspec.structs import replace

from reports.audit.document import Coverage, Skipped
from tests.check.build import COSTS, agent, alike, audit, check, costing, result, suite

LOSSES = ["skipped_lines", "skipped_files", "children_without_log", "unlinked_threads"]


@pytest.mark.parametrize("key", [*LOSSES, "doubtful_records"])
def test_a_saving_with_lost_data_fails(key):
    done = check(suite("a"), suite("b", times=0.8, coverage=Coverage(**{key: 1})))
    assert (result(done).status, result(done, "coverage").status, done.passed) == ("pass", "fail", False)


@pytest.mark.parametrize("key", LOSSES)
def test_what_the_baseline_lost_too_does_not_fail(key):
    before = suite("a", coverage=Coverage(**{key: 2}))
    assert check(before, suite("b", coverage=Coverage(**{key: 2}))).status == "pass"
    assert check(before, suite("b", COSTS * 2, coverage=Coverage(**{key: 4}))).status == "pass"


def test_a_call_that_lost_its_usage_fails():
    after = suite("b")
    after.runs[0] = replace(after.runs[0], calls_without_usage=1)
    assert result(check(suite("a"), after), "coverage").details[0].startswith("Calls without usage: 1 of 6")
    assert check(after, after).passed


def test_missing_cache_counts_are_pointed_out():
    blind = suite("a", coverage=Coverage(calls_without_cache_counts=6))
    assert "a lost cache would not show" in check(blind, blind).warnings[0]
    assert "a change in what is logged" in check(suite("b"), blind).warnings[0]


def test_it_names_the_place():
    lost = Coverage(skipped_lines=1, places=[Skipped("skipped_lines", "t.jsonl", "cut", 7, 1)])
    assert "t.jsonl, line 7" in result(check(suite("a"), suite("b", coverage=lost)), "coverage").details[0]


def test_a_damaged_baseline_is_pointed_out():
    done = check(suite("a", coverage=Coverage(skipped_lines=3)), suite("b"))
    assert "Save a new baseline" in result(done, "coverage").sentence


def test_a_newly_unpriced_model_fails():
    done = check(alike("a", costing(1), costing(1, "x")), alike("b", costing(1), costing(1, "x", "ours")))
    assert "Newly unpriced model: ours" in result(done, "coverage").details[0]
    assert (done.status, result(done).status) == ("fail", "inconclusive")


@pytest.mark.parametrize("key", ["placeholder_output_calls", "doubtful_records"])
def test_more_doubts_cannot_tell(key):
    done = check(suite("a"), suite("b", coverage=Coverage(**{key: 3})))
    assert result(done, "coverage").status == "inconclusive"


@pytest.mark.parametrize(("lost", "status"), [(11, "inconclusive"), (40, "fail")])
def test_other_tasks_lose_more_by_chance(lost, status):
    before, after = (
        suite(side, key=None, coverage=Coverage(children_without_log=n))
        for side, n in (("a", 7), ("b", lost))
    )
    assert result(check(before, after), "coverage").status == status


@pytest.mark.parametrize("outcome", ["ok", None])
def test_output_counts_of_zero_fail(outcome):
    def side(name, answer):
        runs = alike(name, agent(answer=answer)).runs
        return audit([replace(run, outcome=outcome, calls_undercounted=0 if answer else 2) for run in runs])

    assert "too low: 10 of 10" in result(check(side("a", 500), side("b", 0)), "coverage").details[0]
    assert check(side("a", 0), side("b", 0)).status == "pass"


@pytest.mark.parametrize(("runs", "status"), [(1, "inconclusive"), (6, "fail")])
def test_one_session_that_lost_all_its_logs_is_chance(runs, status):
    def side(name, lossy):
        each = suite(name, key=None).runs
        each = [
            replace(run, outcome="ok", children_without_log=18 // runs * (n < lossy))
            for n, run in enumerate(each)
        ]
        return audit(each, coverage=Coverage(children_without_log=18 * bool(lossy)))

    assert result(check(side("a", 0), side("b", runs)), "coverage").status == status
