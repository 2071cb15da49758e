from tests.rules.build import NOT_CHECKED, PASSED, crossing, pair


def test_fires_on_both_ends_of_a_stage(judged):
    _, found = judged(pair("artifact: plan.json"), crossing(kind="stage"))
    assert "no durable artifact" in found["lead"].message
    assert "no check of plan.json" in found["child"].message


def test_checked_artifacts_pass(judged):
    checked = "artifact: plan.json, acceptance: check.py"
    assert judged(pair(checked, checked), crossing(kind="stage")) == PASSED


def test_a_plain_call_needs_no_artifact(judged):
    assert judged(pair(), crossing()) == NOT_CHECKED
