import pytest

from auditor.dashboard.opening import open_inputs
from tests.dashboard.driver import App
from tests.dashboard.inputs import write_project


@pytest.fixture
def app(tmp_path):
    return App(open_inputs([], [str(write_project(tmp_path / "project"))])).go("workloads")


def test_a_model_without_a_price_is_pointed_out_until_one_is_typed(app):
    assert "has no price" in app.alerts("warning")
    app.widget("text_input", "Model").set_value("claude-sonnet-4-5")
    assert app.press("Price these workloads").opened.original.plan.before.cost_usd
    assert not app.go("workloads").page.warning


def test_a_wrong_number_is_named_with_its_agent_and_nothing_is_priced(app):
    app.widget("text_input", "Reads").set_value("9 to 2")
    assert "main, Reads: 9 to 2 is not a range" in app.press("Price these workloads").alerts("error")
    assert not app.opened.original.assumed


def test_new_workloads_replace_the_last_ones(app):
    for turns in ("7", ""):
        app.go("workloads").widget("text_input", "Model calls").set_value(turns)
        system = app.press("Price these workloads").opened.study.measured.intake.system
        assert system.agents["main"].workload.turns == ((7, 7) if turns else None)
