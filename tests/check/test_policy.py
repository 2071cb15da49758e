import pytest

from auditor.errors import InputError
from reports.audit.findings import Finding
from tests.check.build import COSTS, alike, boundary, check, costing, result, suite


def test_a_run_over_its_budget_fails_and_is_named():
    found = result(check(suite("a"), suite("b", times=1.05), max_run_cost_usd=3), "run_budget")
    assert (found.status, found.details) == ("fail", ["Run b-3 of case c3: $3.15"])


@pytest.mark.parametrize("key", ["case", None])
def test_a_budget_that_the_baseline_broke_too_passes(key):
    found = result(check(suite("a", key=key), suite("b", key=key), max_run_cost_usd=2.5), "run_budget")
    assert found.status == "pass"
    assert "already" in found.sentence


@pytest.mark.parametrize("key", ["case", None])
def test_one_old_breach_does_not_excuse_another(key):
    done = check(suite("a", key=key), suite("b", [2.6, *COSTS[1:]], key=key), max_run_cost_usd=2.5)
    assert result(done, "run_budget").status == "fail"


def test_budgets_by_agent():
    before = alike("a", costing(2), costing(1, "child"), costing(1, "local", "ours"))
    after = alike("b", costing(1), costing(2, "child"), costing(1, "local", "ours"))
    budgets = dict.fromkeys(["child", "lead", "local"], 1.5)
    done = check(before, after, max_agent_cost_usd=budgets)
    statuses = [result(done, f"agent_budget:{name}").status for name in budgets]
    assert statuses == ["fail", "pass", "inconclusive"]
    with pytest.raises(InputError, match=r"budget for Child, .* Did you mean child\?"):
        check(before, after, max_agent_cost_usd={"Child": 1})


def test_a_budget_for_an_agent_that_is_gone_is_not_checked():
    before = alike("a", costing(2), costing(1, "child"))
    done = check(before, alike("b", costing(2)), max_agent_cost_usd={"child": 1})
    assert result(done, "agent_budget:child").status == "not_checked"


@pytest.mark.parametrize(
    ("statuses", "status"),
    [
        (("fail",) * 3, "fail"),
        (("fail", "unknown", "fail"), "inconclusive"),
        (("pass", "fail", "fail"), "pass"),
    ],
)
def test_a_new_boundary(statuses, status):
    old = boundary("lead", "old")
    before, after = (
        suite("a", boundaries=[old]),
        suite("b", boundaries=[old, boundary("lead", "new", statuses)]),
    )
    assert check(before, after, no_new_failing_boundary=True).status == status
    assert check(before, after).status == "pass"


def test_a_boundary_that_moved_up_is_not_new():
    before = suite("a", boundaries=[boundary("lead", "middle"), boundary("middle", "leaf")])
    assert check(
        before, suite("b", boundaries=[boundary("lead", "leaf")]), no_new_failing_boundary=True
    ).passed


@pytest.mark.parametrize(
    ("finding", "passed"),
    [
        (Finding("known", "lead", "warning", "Other figures."), True),
        (Finding("known", "child", "warning", ""), False),
        (Finding("minor", "lead", "error", ""), False),
        (Finding("new", "lead", "note", ""), True),
        (Finding("new", "lead", "error", "", ignored_because="accepted"), True),
    ],
)
def test_a_new_finding(finding, passed):
    before = suite(
        "a", findings=[Finding("known", "lead", "warning", ""), Finding("minor", "lead", "note", "")]
    )
    assert check(before, suite("b", findings=[finding]), fail_on_finding="warning").passed == passed
