"""The what-if and its patch in the real command, driven in headless Chromium."""

import re

import auditor
from auditor.changes import limit_turns
from auditor.dashboard.server import HOST
from benchmarks.made_up_system import agent_names, write_traces
from tests.dashboard.browser import expect
from tests.dashboard.inputs import write_calls, write_project


def test_a_what_if_reaches_the_summary_and_the_report(tab, server):
    tab.open_demo().shows("Where the money goes", "What can be saved", "The three gates")
    tab.go("What if").shows("The roadmap, as recommended").turn_to("Boundaries").tick("style_reviewer")
    headline = (
        tab.shows("Your what-if, which").settle().main.get_by_role("heading", level=2).first.inner_text()
    )
    tab.go("Summary").shows(headline, "Your what-if", "The roadmap as recommended")

    name, report = tab.go("Downloads").download("Report (HTML)")
    assert name == "pr-review-what-if.html"
    assert headline in report
    sockets = server[1].net_connections()
    assert {each.laddr.ip for each in sockets} | {each.raddr.ip for each in sockets if each.raddr} == {HOST}


def test_a_cheaper_model_changes_one_box_of_the_graph(tab, tmp_path):
    rows = ["lead,,9000,200", "planner,lead,400000,900", "coder,lead,700000,900", "lead,,12000,200"]
    tab.open(write_calls(tmp_path / "calls.csv", [f"r,gpt-4.1,{row}" for row in rows]))
    tab.go("What if").press("Untick everything").settle().turn_to("Models").choose("planner", "gpt-4.1-mini")
    tab.shows("Your what-if, which").settle()
    tab.go("Graph and scorecard").shows("After the plan you asked for")
    before, after = ([word for word in chart if re.search(r"\$\d", word)] for chart in tab.charts())
    assert len(before) == len(after) == 3
    assert len(set(before) - set(after)) == 1


def test_an_odd_what_if_is_said_to_be_odd(tab):
    tab.open_demo().go("What if").turn_to("Models").choose("docs_reviewer", "gpt-4.1-nano")
    tab.shows("Another model changes nothing for docs_reviewer").settle()
    expect(tab.main.get_by_role("combobox", name="docs_reviewer")).to_have_value("gpt-4.1-nano")

    volume = tab.main.get_by_label("Runs a month")
    volume.fill("0")
    volume.press("Enter")
    tab.shows("Runs a month must be above 0").settle()
    expect(volume).to_have_value("3,000")

    tab.turn_to("Boundaries").press("All").shows("Unsafe").settle()
    expect(tab.main.get_by_role("button", name="Make the patch")).to_have_count(0)
    tab.go("Graph and scorecard").shows("Unsafe: do not carry out this plan")


def test_a_change_of_one_s_own_becomes_a_patch(tab, tmp_path):
    traces = write_traces(tmp_path / "calls.jsonl", agent_names(3), 3)
    tab.upload(3, write_project(tmp_path / "project"), "2 files").open(traces)
    tab.go("What if").press("Untick everything").shows("Your what-if, which").settle()
    tab.main.get_by_text("Add a change of your own").click()
    tab.choose("Kind of change", "limit-turns").shows(limit_turns.__doc__.split("\n")[0]).settle()
    tab.include("For the agents", "reviewer_1").shows("It needs a whole number").settle()
    tab.main.get_by_label("Value, if it takes one").fill("4")
    tab.press("Add").shows("Your own").settle().press("Make the patch and work order")
    assert re.search(r"b/\.claude/agents/reviewer_1\.md.*\+maxTurns: 4", tab.download("Patch")[1], re.DOTALL)
    assert "boundary-audit-" not in tab.download("Work order")[1]


def test_the_page_lists_each_edit_and_gives_the_price_of_the_patch(tab, tmp_path):
    traces = write_traces(tmp_path / "calls.jsonl", ["main", "reviewer_1", "qa_2"], 6)
    project = write_project(tmp_path / "project")
    tab.open(traces, systems=[project]).go("What if").press("Untick everything").shows("Your what-if, which")
    tab.settle().turn_to("Boundaries").press("All").shows("--change collapse:qa_2,reviewer_1").settle()
    tab.press("Make the patch and work order").shows(".claude/agents/qa_2.md").settle()
    tab.shows("Widens a permission: qa_2 had only Read")
    for kept in (["qa_2", "reviewer_1"], ["qa_2"]):
        if kept == ["qa_2"]:
            tab.tick(".claude/agents/reviewer_1.md").shows("no longer the plan above").settle()
        expected = auditor.fix(traces, project, collapse=kept, steps=())
        tab.shows(expected.trial.sentences[0])
        assert tab.download("Patch")[1] == expected.patch.decode()
        assert expected.trial.sentences[0] in tab.download("Work order")[1].replace("\\", "")
    tab.press("Tick that instead").shows("The roadmap, as recommended")  # which collapses qa_2 alone


def test_a_typed_volume_survives_a_quick_change_of_view_and_changes_nothing_else(tab):
    tab.open_demo().go("What if").tick("Run all 5 subagents").shows("Your what-if, which").settle()
    tab.main.get_by_label("Runs a month").fill("30,000")
    tab.page.get_by_test_id("stSidebarNav").get_by_text("Findings").click()
    tab.shows("you changed the plan and the monthly volume").settle().go("What if")
    expect(tab.main.get_by_role("checkbox", name="Run all 5 subagents")).to_be_checked()
    expect(tab.main.get_by_label("Runs a month")).to_have_value("30,000")

    ratio = tab.turn_to("Thresholds").main.get_by_label("Tokens read for each one")
    ratio.fill("2")
    ratio.press("Enter")
    tab.shows("Your thresholds").settle()
    ratio.fill("")
    ratio.press("Enter")
    expect(ratio).to_have_value("10")
