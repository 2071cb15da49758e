"""What the logs leave out must not pass for zero."""

import pytest

import auditor
from auditor.model import Thread
from auditor.system.model import Agent
from gates.thresholds import Thresholds
from tests.scenes import asking, call, run, study, worked_example

ALL = asking(frozenset({("lead", "child")}))
STRICT = Thresholds(compression_ratio=20)


def audit(runs, choices=None, **description):
    for index, each in enumerate(runs):
        each.id = f"run{index}"
    return study(runs, agents={"lead": Agent(tools=["read"])}, gates=STRICT, **description).audit(choices)


def test_runs_that_never_call_an_unpriced_child_do_not_price_it():
    idle = [run([Thread("lead", [call(0, 2_000, 100)])]) for _ in range(3)]
    found = audit([worked_example(child_model="mystery"), *idle], ALL)
    assert found.boundaries[0].savings.cost_usd is None
    assert found.plan.savings.cost_usd is None
    assert found.plan.savings.tokens == 1_180 - 3 * 1_000


def test_an_unpriced_run_is_not_a_run_that_saves_nothing():
    runs = [worked_example(child_model="mystery" if n < 2 else "large") for n in range(6)]
    found = audit(runs, runs_per_month=1_000)
    plan = found.plan
    assert plan.savings.cost_usd == pytest.approx(4 * 0.0298)
    assert plan.savings.cost_per_month_usd == pytest.approx(29.8)
    assert plan.before.cost_usd - plan.after.cost_usd == pytest.approx(plan.savings.cost_usd)
    assert plan.after.cost_is_partial
    assert "unpriced calls aside" in found.decision.headline
    assert "the logs give only part of the cost" in found.boundaries[0].provisional


def test_missing_output_counts_are_reported():
    runs = [worked_example() for _ in range(6)]
    for each in (each for scene in runs for each in scene.calls()):
        each.output_tokens = None
    found = audit(runs)
    assert found.totals.cost_is_partial
    assert found.plan.before.cost_is_partial
    assert found.plan.before.output_tokens is None
    assert any("output count is missing on 24 of 24 calls" in each for each in found.warnings)
    assert found.boundaries[0].gates.compression.confidence == "low"
    assert "the logs give only part of the cost" in found.boundaries[0].provisional


def test_another_model_for_an_agent_without_usage_has_no_price():
    scene = worked_example()
    for each in scene.threads[1].calls:
        each.input_tokens = each.output_tokens = None
    found = audit([scene], asking(models={"child": "small"}))
    assert found.plan.savings.cost_usd is None
    assert found.plan.before.cost_is_partial
    assert found.decision.headline == "Running child on small: it cannot be priced from these traces."


def test_history_shed_by_an_estimate_has_low_confidence():
    runs = [worked_example() for _ in range(6)]
    for scene in runs:
        scene.crossings[0].kind = "handoff"
    assert audit(runs).boundaries[0].gates.compression.confidence == "medium"
    for each in (each for scene in runs for each in scene.calls()):
        each.estimated = True
    assert audit(runs).boundaries[0].gates.compression.confidence == "low"


def test_each_damaged_line_is_named_up_to_ten(tmp_path):
    path = tmp_path / "calls.csv"
    rows = ["run,agent,model,input_tokens,output_tokens", *["r,lead,gpt-4.1,9,9", "r,lead,gpt-4.1,x,9"] * 12]
    path.write_text("\n".join(rows[:7]))
    assert f"{path}, lines 3, 5, 7: 3 lines skipped" in auditor.audit(path).warnings[0]
    path.write_text("\n".join(rows))
    found = auditor.audit(path)
    assert "19, 21 and later: 12 lines skipped" in found.warnings[0]
    assert found.coverage.places[0].later_lines == list(range(5, 23, 2))
