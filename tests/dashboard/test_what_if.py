import re
import threading
import time

import pytest

import auditor
from auditor.changes import KINDS, Change
from auditor.dashboard import what_if
from auditor.dashboard.controls import widgets
from auditor.dashboard.opening import open_inputs
from auditor.dashboard.patch import fix_for
from auditor.dashboard.picked import Picked
from auditor.demo import DEMO_SYSTEM, DEMO_TRACES
from benchmarks.made_up_system import write_traces
from reports.wording import savings
from tests.dashboard.driver import App, plain
from tests.dashboard.inputs import write_project
from tests.scenes import asking


@pytest.fixture
def app(demo):
    return App(demo).go("what_if")


def ticked(app):
    return {plain(box.label).split()[0] for box in app.page.checkbox if box.value and "'tick'" in box.key}


def add(app, kind, agents, value=""):
    app.set("selectbox", "Kind of change", [each.kind for each in KINDS].index(kind))
    return app.set("multiselect", "For the agents", agents).set("text_input", "Value", value).press("Add")


def test_it_starts_from_the_roadmap(app):
    steps = app.opened.original.roadmap.steps
    assert all(app.widget("checkbox", step.title).value for step in steps)
    assert app.opened.tried().plan.after.cost_usd == steps[-1].after.cost_usd
    assert not app.opened.is_what_if


def test_unticking_gives_the_plan_that_the_command_gives(app):
    app.set("checkbox", "style_reviewer", False)
    rest = ["docs_reviewer", "performance_reviewer", "test_reviewer"]
    others = [step.change for step in app.opened.original.roadmap.steps if step.kind != "collapse"]
    expected = auditor.audit(DEMO_TRACES, DEMO_SYSTEM, collapse=rest, changes=others)
    assert ticked(app) == set(rest)
    assert app.opened.audit().plan == expected.plan != app.opened.original.plan
    assert expected.decision.headline in app.text


def test_each_step_can_be_unticked_and_ticked_again(app):
    for step in app.opened.original.roadmap.steps:
        assert step.change not in app.set("checkbox", step.title, False).opened.audit().plan.changes
        assert not app.set("checkbox", step.title, True).opened.is_what_if


@pytest.mark.parametrize("kind", [each.kind for each in KINDS])
def test_every_kind_of_change_is_priced_as_the_command_prices_it(app, kind):
    values = {"cache": "1h", "model": "gpt-4.1-mini", "limit-turns": "2", "drop-tools": "read_file"}
    values |= dict.fromkeys(["trim-prompt", "cap-results"], "200") | {"compact": "60000"}
    agents = ["review_lead"] if kind in ("use-code", "add-boundary") else ["docs_reviewer", "style_reviewer"]
    add(app.press("Untick everything"), kind, agents, values.get(kind, ""))
    spec = f"{kind}:{','.join(agents)}" + (f"={values[kind]}" if kind in values else "")
    expected = app.opened.study.audit(asking(frozenset(), changes=(spec,))).plan
    assert expected.changes
    assert app.opened.audit().plan == expected


def test_a_new_kind_of_change_needs_no_edit_here(demo):
    class Idle(Change, frozen=True):
        """It does nothing."""

        kind = "idle"

        def apply(self, script, calibration):
            return script

        def title(self, context):
            return "Let it be"

    KINDS.append(Idle)
    try:
        app = add(App(demo).go("what_if"), "idle", ["review_lead"])
    finally:
        KINDS.remove(Idle)
    assert "It does nothing." in app.text
    assert app.widget("checkbox", "Let it be").value


def test_a_wrong_change_is_refused_in_the_form_s_own_words(app):
    add(app, "compact", ["review_lead"], "soon")
    assert re.fullmatch(
        r"Nothing was changed.\s+It needs a whole number above 0, such as \d+\.", app.alerts("error")
    )
    assert not app.opened.is_what_if


def test_unticking_a_boundary_takes_it_out_of_any_reading(app):
    add(app.press("Untick everything"), "checklist", ["docs_reviewer", "style_reviewer"])
    assert app.set("checkbox", "docs_reviewer", False).opened.audit().plan.changes == [
        "checklist:style_reviewer"
    ]


def test_an_agent_has_one_model_whichever_way_it_was_given(app):
    add(app.press("Untick everything"), "model", ["docs_reviewer", "style_reviewer"], "gpt-4.1-mini")
    assert app.widget("selectbox", "docs_reviewer").value == "gpt-4.1-mini"
    assert app.set("selectbox", "docs_reviewer", None).opened.audit().plan.models == {
        "style_reviewer": "gpt-4.1-mini"
    }


def test_ticking_it_again_is_no_what_if(app):
    app.set("checkbox", "style_reviewer", False).set("checkbox", "style_reviewer", True)
    assert not app.opened.is_what_if


def test_an_unsafe_choice_is_warned_of_here_and_in_the_summary(app):
    assert not app.page.error
    app.set("checkbox", "security_reviewer", True)
    assert "untrusted input" in app.alerts("error")
    assert "security_reviewer (keep)" in app.alerts("warning")
    assert "untrusted input" in app.go("summary").alerts("error")


def test_other_views_say_that_they_show_the_what_if_until_it_is_undone(app):
    app.press("None").go("downloads")
    assert "you changed the plan" in app.alerts("info")
    assert not ticked(app.go("what_if"))
    assert not app.go("summary").press("Undo the what-if").page.info
    assert len(ticked(app.go("what_if"))) == 4


def test_a_cheaper_model_saves_more(app):
    before = app.press("Untick everything").press("As recommended").opened.audit().plan.savings.cost_usd
    app.set("selectbox", "security_reviewer", "gpt-4.1-mini")
    assert app.opened.audit().plan.savings.cost_usd > before
    assert "Run security_reviewer on gpt-4.1-mini" in app.text
    assert app.set("selectbox", "security_reviewer", None).opened.audit().plan.savings.cost_usd == before


def test_a_model_for_a_collapsed_agent_stays_in_view_and_is_said_to_be_moot(app):
    app.set("selectbox", "docs_reviewer", "gpt-4.1-mini")
    assert app.widget("selectbox", "docs_reviewer").value == "gpt-4.1-mini"
    assert "changes nothing for docs_reviewer" in app.alerts("info")
    assert app.opened.audit().plan.after.cost_usd == app.opened.original.roadmap.steps[-1].after.cost_usd


def test_a_model_without_a_price_is_refused(app):
    app.widget("selectbox", "review_lead").options.append("house-model")  # as typing it does
    app.set("selectbox", "review_lead", "house-model")
    assert "house-model has no price" in app.alerts("error")
    assert app.widget("selectbox", "review_lead").value is None
    assert not app.opened.is_what_if


def test_the_ticks_follow_a_moved_threshold(traces):
    app = App(open_inputs([str(traces)], [])).go("what_if")
    assert ticked(app) == {"qa_2", "dependency_auditor_3"}
    app.set("text_input", "read for each one", "0.5").set("text_input", "this many kept out", "0")
    assert not ticked(app)
    assert "lead → qa_2: ✕ collapse" in app.text
    assert "becomes ✓ keep" in app.text


def test_a_percentage_is_stored_as_a_share(app):
    app.set("text_input", "% of its uses", "7%")
    assert app.opened.audit().thresholds.incident_rate == 0.07
    assert "change no verdict" in app.text
    assert not app.set("text_input", "% of its uses", "2").opened.is_what_if


def test_the_volume_scales_the_month(app):
    month_usd = app.opened.original.plan.savings.cost_per_month_usd
    app.set("text_input", "Runs a month", "30,000")
    assert app.opened.audit().plan.savings.cost_per_month_usd == pytest.approx(10 * month_usd)
    assert "A month is 30,000 runs" in app.text


def test_the_traces_are_not_read_again(traces):
    app = App(open_inputs([str(traces)], []))
    traces.unlink()
    assert len(app.go("what_if").press("All").opened.audit().plan.collapse) == 3
    assert len(app.go("run").charts()) == 3


def test_agents_that_pass_work_back_and_forth_are_unticked_together(tmp_path):
    rows = ["1,writer,,", "2,critic,1,stage", "3,writer,2,stage"]
    path = tmp_path / "calls.csv"
    head = "run,model,input_tokens,output_tokens,thread,agent,parent,kind"
    path.write_text("\n".join([head, *(f"r,gpt-4.1,900,100,{row}" for row in rows)]))
    app = App(open_inputs([str(path)], [])).go("what_if").press("None")
    app.set("checkbox", "writer → critic", True)
    assert ticked(app) == {"writer", "critic"}
    assert not ticked(app.set("checkbox", "critic → writer", False))


def test_two_quick_clicks_do_not_share_the_study_and_both_count(demo, monkeypatch):
    replay, inside, most = demo.study.audit, [], []

    def slow(choices):
        inside.append(1)
        time.sleep(0.05)
        most.append(len(inside))
        inside.pop()
        return replay(choices)

    monkeypatch.setattr(demo.study, "audit", slow)
    shown = demo.original.plan.edges
    threads = [threading.Thread(target=demo.audit) for _ in range(2)]
    for edge, thread in zip(sorted(shown), threads, strict=False):
        what_if.tick_boundary(demo, edge, False)
        thread.start()
    for thread in threads:
        thread.join()
    assert max(most) == 1
    assert demo.audit().plan.edges == set(sorted(shown)[2:])


def test_the_work_order_holds_what_is_ticked_and_no_folder_of_ours(demo):
    what_if.pick(demo, Picked())
    what_if.add_change(demo, "model", ["docs_reviewer"], "gpt-4.1-mini")
    fix = fix_for(demo)
    assert [step.change for step in fix.by_hand if "limit" not in step.change] == [
        "model:docs_reviewer=gpt-4.1-mini"
    ]
    assert fix.trial.saves_usd == demo.audit().plan.savings.cost_usd
    assert str(DEMO_TRACES.parent) not in fix.work_order


@pytest.mark.parametrize("text", ["0", "2.5", "many"])
def test_a_threshold_that_makes_no_sense_is_refused(app, text):
    app.set("text_input", "Model calls from which", text)
    assert "Nothing was changed" in app.alerts("error")
    assert not app.opened.is_what_if


def test_a_widget_that_nobody_touched_makes_no_edit(monkeypatch):
    monkeypatch.setattr(widgets.st, "session_state", state := {})
    on_change = widgets.bound("model", "small", (edits := []).append)["on_change"]
    on_change()
    for value in ("large", "small"):  # two quick changes, with no redraw between them
        state["model"] = value
        on_change()
    assert edits == ["large", "small"]


def test_a_removal_is_said_to_do_less(app):
    add(app.press("Untick everything"), "remove", ["security_reviewer"])
    for view in ("what_if", "summary"):
        assert "Nobody would do the work of security_reviewer" in app.go(view).alerts("warning")


def test_the_trial_command_is_for_what_is_ticked(app):
    app.set("checkbox", "style_reviewer", False)
    assert "collapse:docs_reviewer,performance_reviewer,test_reviewer " in app.page.code[0].value


def test_the_readings_of_a_collapse_are_explained_where_they_are_named(app):
    assert savings.READINGS in app.text
    assert savings.READINGS in app.go("boundary").set("selectbox", "Boundary", 1).text


@pytest.fixture
def capped(tmp_path):
    """Claude Code has one cap on Read for every agent, and the project has a key that it ignores."""
    traces = write_traces(tmp_path / "calls.jsonl", ["main", "reviewer_1", "qa_2"], 6)
    traces.write_text(traces.read_text().replace("read_file", "Read"))
    project = write_project(tmp_path / "project")
    definition = project / ".claude" / "agents" / "qa_2.md"
    definition.write_text(definition.read_text().replace("tools:", "allowed-tools:"))
    app = App(open_inputs([str(traces)], [str(project)])).go("what_if").press("Untick everything")
    return add(app, "cap-results", ["qa_2"], "Read:250")


def test_a_setting_that_reaches_more_agents_is_priced_as_it_will_be_made(capped):
    opened, ticked = capped.opened, capped.opened.audit().plan.savings.cost_usd
    fix = fix_for(opened)
    assert fix.trial.saves_usd > 5 * ticked
    assert f"in every agent.  \nThat saves ${fix.trial.saves_usd:.3f} over 6 runs" in capped.alerts("warning")
    assert f"it saves ${fix.trial.saves_usd:.2f} of the" in capped.press("Make the patch and work order").text
    assert "cannot set" not in capped.press("Tick that instead").alerts("warning")
    assert opened.audit().plan.savings.cost_usd == fix.trial.saves_usd
    assert opened.audit().plan.changes == fix.patched_changes
    assert fix_for(opened).patch == fix.patch


def test_the_patch_edits_only_what_is_ticked_unless_the_remedies_are_asked_for(capped):
    assert [edit.files for edit in fix_for(capped.opened).edits] == [[".claude/settings.json"]]
    assert "allowed-tools" not in capped.press("Make the patch and work order").text
    assert capped.set("toggle", "Also fix", True).widget("checkbox", "allowed-tools").value
    assert not capped.set("checkbox", "allowed-tools", False).widget("checkbox", "allowed-tools").value
    assert b"allowed-tools" not in capped.page.session_state[capped.opened.key("patch")].fix.patch
