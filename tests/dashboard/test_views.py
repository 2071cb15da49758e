import re

import pytest
from msgspec.structs import replace

from auditor.dashboard.inputs import Stored
from auditor.dashboard.opened import Inputs, Opened
from auditor.dashboard.opening import open_inputs
from auditor.dashboard.session import VIEWS
from auditor.dashboard.sides import in_order
from auditor.demo import DEMO_SYSTEM
from auditor.model import Thread
from auditor.study.growth import Growth, Prompt, context_growth
from benchmarks.made_up_system import agent_names, write_traces
from reports.audit.bill import Cause
from reports.audit.findings import Finding, Shared
from reports.wording import bill
from tests.conftest import ROOT
from tests.dashboard.driver import App, plain
from tests.reports import audits
from tests.scenes import call, run, study

HOSTILE = "![x](//a.test/p.png) <img src=x> :red[y]"


def test_the_summary_gives_the_decision_the_money_and_the_roadmap(demo):
    app, audit = App(demo), demo.original
    assert plain(app.page.title[0].value) == audit.decision.headline
    agents, money, steps = app.charts()
    assert agents.startswith("The agents today")
    assert money.startswith(bill.cause_label(audit.bill.causes[0].cause))
    assert steps.startswith("Today: $")
    assert all(f"{n}. {step.title}" in app.text for n, step in enumerate(audit.roadmap.steps, 1))


def test_the_graphs_stand_side_by_side_over_a_scorecard_in_words(demo):
    app = App(demo).go("boundaries")
    assert len(app.charts()) == 2
    rows = {plain(row[0]).split()[0]: list(map(plain, row[1:])) for row in app.page.table[0].value.to_numpy()}
    assert rows["security_reviewer"][1:4] == ["● pass", "○ fail", "✓ keep"]
    assert rows["security_reviewer"][4].startswith("adds $")
    assert rows["style_reviewer"][3] == "✕ collapse"


def test_a_boundary_shows_its_own_evidence_and_stays_chosen(demo):
    app = App(demo).go("boundary")
    assert "Findings on security_reviewer" in app.text
    assert "budget" in app.page.code[0].value
    assert len(app.charts()) == 2
    app.set("selectbox", "Boundary", 1).go("summary").go("boundary")
    assert f"Findings on {demo.original.boundaries[1].child}" in app.text
    assert "missing-budget" not in app.text


def test_a_run_shows_the_logged_context_beside_the_inlined_one(tmp_path):
    rows = ["lead,,1000", "reader,lead,500", "reader,lead,150000", "other,lead,500", "other,lead,160000"]
    rows.append("lead,,1300")
    path = tmp_path / "calls.csv"
    head = "run,model,output_tokens,agent,parent,input_tokens"
    path.write_text("\n".join([head, *(f"r,claude-haiku-4-5,100,{row}" for row in rows)]))
    app = App(open_inputs([str(path)], [])).go("run")
    assert "no timeline" in app.alerts("info")
    assert "Tokens of the whole run | 314,000 |" in app.text
    assert "Largest request of lead, in tokens | 1,300 |" in app.text
    assert "overflow" in app.alerts("warning")
    app.set("selectbox", "Compare with collapsing", 1)
    assert "Collapsed (estimated)" in app.text
    assert not app.page.warning
    assert "context window" in app.go("what_if").press("All").alerts("error")


def test_findings_are_filtered(demo):
    app = App(demo).go("findings")
    assert "Showing 5 of 5 findings" in app.text
    assert "security_reviewer: brief, budget, refusals, returns" in app.text
    # One is filed under it, and three more name it.
    assert "Showing 4 of" in app.set("multiselect", "Agent", ["security_reviewer"]).text
    assert "Showing 1 of" in app.set("text_input", "words", "HUMAN release").text
    assert "Showing 0 of" in app.set("multiselect", "Severity", ["note"]).text


def test_coverage_names_what_was_skipped(traces):
    traces.write_text(traces.read_text() + "{broken\n")
    app = App(open_inputs([str(traces)], [])).go("trust")
    assert "1 line skipped" in app.text
    assert f"calls.jsonl:{len(traces.read_text().splitlines())}" in app.text
    assert "Median error" in app.text


def test_two_audits_side_by_side(traces, tmp_path):
    larger = write_traces(tmp_path / "larger.jsonl", agent_names(6), 6)
    app = App(open_inputs([str(traces)], [])).go("compare").upload([Stored("old.jsonl", larger.read_bytes())])
    assert "Baseline: calls.jsonl" in app.text
    assert "Baseline: old.jsonl" in app.set("toggle", "Swap", True).text
    assert re.search(r"lead → writer_4 \| .* \| not there \| gone", app.text)
    assert re.search(r"Cost per run \|.*\| -\d", app.text)
    app.set("toggle", "Swap", False)
    assert re.search(r"lead → writer_4 \| not there \| .* \| new", app.text)
    assert re.search(r"Cost per run \|.*\| \+\d", app.text)
    assert app.press("Close the second audit").page.file_uploader


def test_a_side_without_runs_is_shown_but_not_priced(demo):
    app = App(demo).go("compare").upload(system=Stored("system.yaml", DEMO_SYSTEM.read_bytes()))
    assert "Definitions only" in app.text
    assert "One side has no runs" in app.set("toggle", "Swap", True).alerts("warning")
    assert "review_lead → security_reviewer" in app.text


@pytest.mark.parametrize("view", ["run", "what_if"])
def test_a_saved_audit_says_what_needs_the_traces(demo, view):
    assert "needs the traces" in App(Opened(Inputs([("a.json",)]), demo.original)).go(view).alerts("info")


@pytest.mark.parametrize(
    "opening",
    [
        lambda folder: Opened(Inputs([("saved",)]), audits.unpriced()),
        lambda folder: Opened(Inputs([("saved",)]), audits.crowd(40)),
        lambda folder: open_inputs([], [str(DEMO_SYSTEM)]),
        lambda folder: open_inputs([str(write_traces(folder / "t.jsonl", ["solo"], 1))], []),
    ],
    ids=["unpriced", "forty agents", "description alone", "single agent"],
)
def test_every_view_copes_with_an_unusual_audit(opening, tmp_path):
    app = App(opening(tmp_path))
    for view in VIEWS:
        assert app.go(view).page.title
        assert not re.search(r"\w None\b|\bnan\b", app.text)


@pytest.mark.parametrize("source", ["traces", "saved"])
def test_text_from_traces_is_never_markdown(source, tmp_path):
    if source == "traces":
        path = write_traces(tmp_path / "<img src=x>.jsonl", [HOSTILE + name for name in "abc"], 6)
        opened = open_inputs([str(path)], [])
    else:
        opened = Opened(Inputs([(HOSTILE,)]), audits.with_text(audits.review(), lambda text: HOSTILE + text))
    app = App(opened)
    app.page.session_state["other"] = opened
    seen = 0
    for view in VIEWS:
        for text in app.go(view).markdown():
            assert not re.search(r"!\[x|(?<!\\)<img|:red\[y", text), view
            seen += HOSTILE in plain(text)
    assert seen > 20


def test_a_design_is_priced_as_assumed_and_has_no_run():
    app = App(open_inputs([], [str(ROOT / "fixtures" / "descriptions" / "review-panel.yaml")]))
    assert app.charts()[2].startswith("As designed: $")
    for view in ("summary", "boundaries", "boundary", "what_if"):
        assert "assumed" in app.go(view).text
        assert not re.search("Today|as logged", app.text), view
    assert "There is no run" in app.go("run").alerts("info")


def test_the_older_runs_are_the_baseline_whichever_was_opened_first(demo):
    def side(day):
        return Opened(Inputs([("audit.json",)]), replace(demo.original, first_day=day, last_day=day))

    new, old = side("2026-02-01"), side("2026-01-01")
    baseline, now, _ = in_order(new, old)
    assert (baseline.opened, baseline.label, now.opened) == (old, "audit.json (opened second)", new)


def test_a_logged_compaction_is_marked():
    calls = [call(0, 90_000, 100), call(1, 95_000, 100), replace(call(2, 9_000, 100), compacted=True)]
    grown = context_growth(study([run([Thread("lead", calls)])]), 0, 0, frozenset())
    assert [prompt.is_compaction for prompt in grown.real] == [False, True, False]
    assert not grown.overflows


def test_the_time_of_day_orders_two_audits_of_one_day_unless_they_overlap(demo):
    def side(first, last):
        times = {"first_run_at": f"2026-01-01T{first}:00+00:00", "last_run_at": f"2026-01-01T{last}:00+00:00"}
        return Opened(Inputs([(first,)]), replace(demo.original, **times))

    audit = demo.original
    assert f"{audit.first_day}T" < audit.first_run_at < audit.last_run_at < f"{audit.last_day}U"
    new, old, interleaved = side("15:00", "15:30"), side("09:00", "09:30"), side("14:59", "15:29")
    assert in_order(new, old)[0].opened is old
    assert in_order(new, interleaved)[0].opened is new


def test_the_word_filter_finds_an_agent_that_a_message_has_no_room_for():
    names = [f"worker_{n:02}" for n in range(16)]
    found = [Finding("rule", name, "warning", "It loops.", shared=Shared("They loop")) for name in names]
    app = App(Opened(Inputs([("saved",)]), replace(audits.review(), findings=found))).go("findings")
    assert "more." in app.text
    assert "Showing 1 of 1" in app.set("text_input", "words", "worker_15").text
    assert "worker_15" in app.text


def test_everything_else_in_the_bill_can_be_opened():
    audit, causes = audits.with_roadmap(), [Cause(cause, 1.0) for cause in bill.CAUSES]
    app = App(Opened(Inputs([("saved",)]), replace(audit, bill=replace(audit.bill, causes=causes))))
    (table,) = app.widget("expander", "What is in everything else").table
    assert [plain(row[0]) for row in table.value.to_numpy()] == list(map(bill.cause_label, bill.CAUSES))[5:]


def test_an_overflow_is_a_warning_under_the_headline():
    audit = audits.with_roadmap()
    steps = replace(audit.roadmap, savings=replace(audit.roadmap.savings, overflow_runs=2))
    app = App(Opened(Inputs([("saved",)]), replace(audit, roadmap=steps)))
    assert "2 runs would overflow" in app.alerts("warning")
    assert app.text.count("2 runs would overflow") == 1


def test_a_compaction_that_a_collapse_only_moves_is_not_counted_as_forced():
    once = [Prompt("lead", 9, is_compaction=True), Prompt("lead", 2)]
    assert Growth(once, [Prompt("lead", 1), *once], 10).overflows == 0
    assert Growth(once, once * 3, 10).overflows == 2
