import pytest

from tests.rules.build import NOT_CHECKED, PASSED, Agent, Ask, Use


def planner(*steps, reply_chars=400, told=True):
    return Agent("planner", *steps, reply_chars=reply_chars, told_not_to_answer=told)


def test_fires_with_the_cost_of_the_replies_alone(judged):
    _, found = judged(None, *[planner(Use("lookup"))] * 3, planner(Use("lookup"), reply_chars=5))
    assert "in 3 of 4 tasks" in found["planner"].message
    assert found["planner"].cost_usd == pytest.approx(3 * 1_100 / 1e6)


def test_a_sign_off_is_no_answer(judged):
    assert judged(None, *[planner(Use("lookup"), reply_chars=30)] * 3) == PASSED


@pytest.mark.parametrize(
    "run",
    [
        planner(Use("lookup"), told=False),
        planner(),
        planner(Use("lookup"), reply_chars=None),
        Agent("lead", Ask(planner(Use("lookup")))),
    ],
    ids=["not told", "the reply is its work", "no content", "a caller waits for it"],
)
def test_what_is_not_judged(judged, run):
    assert judged(None, *[run] * 3) == NOT_CHECKED
