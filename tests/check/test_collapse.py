import pytest

from reports.audit.document import Edge, Plan
from reports.audit.savings import Savings
from tests.check.build import alike, boundary, check, costing, suite

ONE, TWO = boundary("lead", "one", saves=0.1), boundary("lead", "two", saves=0.2)
PLAN = Plan([Edge("lead", "one"), Edge("lead", "two")], savings=Savings(cost_share=0.25))


def collapse(before, after, **fields):
    return check(suite("a", boundaries=before, **fields), suite("b", times=0.8, boundaries=after)).collapse


def test_nothing_is_shown_while_all_boundaries_stand():
    assert collapse([ONE], [ONE, TWO]) is None


def test_one_boundary_has_its_own_prediction():
    cost, tokens, _ = collapse([ONE, TWO], [TWO], plan=PLAN).savings
    assert (cost.predicted_share, cost.measured_share) == pytest.approx((0.1, 0.2))
    assert cost.measured == pytest.approx(2 * cost.predicted)
    assert tokens.predicted is None


def test_the_whole_plan_has_its_joint_prediction():
    assert collapse([ONE, TWO], [], plan=PLAN).savings[0].predicted_share == 0.25


def test_a_sum_of_predictions_is_called_rough():
    found = collapse([ONE, TWO], [])
    assert found.savings[0].predicted_share == pytest.approx(0.3)
    assert "rough" in found.sentence


def test_a_child_that_moved_up_is_not_gone():
    found = collapse([ONE, boundary("one", "leaf", saves=0.5)], [boundary("lead", "leaf")])
    assert (found.boundaries, found.savings[0].predicted_share) == ([("lead", "one")], 0.1)


def test_stages_that_now_start_together_are_not_collapsed():
    agents = [costing(1, name) for name in ("lead", "one", "two")]
    before = alike("a", *agents, boundaries=[ONE, boundary("one", "two")])
    assert check(before, alike("b", *agents, boundaries=[ONE, TWO])).collapse is None
