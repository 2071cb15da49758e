"""What a reader is promised on page one, in every format that has one."""

import re
from decimal import Decimal
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from msgspec.structs import replace

import auditor
from auditor.demo import DEMO_SYSTEM, DEMO_TRACES
from reports.audit.bill import Cause
from reports.audit.document import Skipped
from reports.audit.findings import Evidence
from reports.audit.savings import Bounds, Savings, Spread, TrialSize
from reports.formats import render
from reports.numbers import Scale
from reports.wording import bill, boundaries, roadmap, savings, scorecard, totals, trial
from reports.wording.basis import cost
from tests.reports import audits
from tests.reports.page import Page

ROOT = Path(__file__).parents[2]
PUBLIC = ROOT.parent / "shared" / "corpus" / "public"
for_readers = pytest.mark.parametrize("name", ["text", "markdown", "html"])
REAL_COLLAPSES = savings.word_finding("collapse")


def read(audit, name, *, full=True):
    text = render(audit, name, full=full)
    if name != "text":
        text = Page(
            MarkdownIt("commonmark").enable("table").render(text) if name == "markdown" else text
        ).text
    return " ".join(text.split())


def figure(cell):
    return Decimal(re.search(r"[\d,.]*\d", cell)[0].replace(",", "")) * (-1 if "adds" in cell else 1)


@for_readers
def test_page_one_comes_in_the_readers_order(name):
    text = read(audits.with_roadmap(), name).lower()
    marks = [
        "pr-review",
        "try collapsing",
        "the three gates",
        "if collapsed",
        "the trial that would settle it",
    ]
    places = [text.index(mark) for mark in [*marks, "where the money goes", "the roadmap", "what to set"]]
    assert places == sorted(places)


def first_page(audit, name):
    return re.split("what to set", read(audit, name), flags=re.IGNORECASE)[0]


@for_readers
def test_page_one_says_once_how_far_to_trust_it(name):
    text = first_page(audits.with_roadmap(), name)
    assert text.count(REAL_COLLAPSES) == text.count(scorecard.METHOD) == 1
    assert text.count("$12.40") == 1  # the logged bill
    assert set(re.findall(r"\$13[\d.]*\d|\$13\b", text)) == {"$13.26"}  # the bill, with estimates
    assert "assumptions" not in text and "interval" not in text


@for_readers
def test_every_boundary_shows_three_gates_with_their_measurements(name):
    text = first_page(auditor.audit(DEMO_TRACES, DEMO_SYSTEM, jobs=1), name)
    row = text.partition("style_reviewer")[2].replace("○ ", "").replace(" |", "")
    assert row.startswith(" fail 0.62:1 fail +1 tool fail 0/6")


@for_readers
def test_every_format_folds_the_causes_of_the_bill_alike(name):
    audit = audits.with_roadmap()
    causes = [Cause(cause, 13.256 / len(bill.CAUSES)) for cause in bill.CAUSES]
    audit = replace(audit, bill=replace(audit.bill, causes=causes))
    text = first_page(audit, name)
    assert "Later messages, sent again" in text and "Summaries of long contexts" not in text
    assert "Summaries of long contexts" in read(audit, name, full=True)


def test_the_printed_report_has_the_evidence_for_the_largest_effect():
    audit = audits.crowd(12)
    costly = replace(audit.boundaries[-1], child_cost_usd=0.0, savings=Savings(1, -90.0, cost_share=-9.0))
    report = render(replace(audit, boundaries=[*audit.boundaries[:-1], costly]), "html")
    assert f'id="boundary-{len(audit.boundaries)}" open>' in report


@for_readers
def test_a_report_that_collapses_nothing_says_nothing_of_real_collapses_on_page_one(name):
    audit = audits.with_roadmap()
    kept = replace(audit, next_trial=None, roadmap=replace(audit.roadmap, steps=audit.roadmap.steps[::2]))
    assert REAL_COLLAPSES not in first_page(kept, name) + read(audits.single_agent(), name)


def test_the_roadmap_subtracts_as_printed_and_gives_each_step_its_basis_range_and_trial():
    table = roadmap.table(roadmap.recommended(audits.with_roadmap()))
    assert [row[1:] for row in table.rows] == [
        ["", "", "$13.26"],
        ["counted", "saves $0.35", "$12.91"],
        ["estimated", "saves $1.40", "$11.51"],
        ["estimated", "saves $4.10", "$7.41"],
    ]
    assert table.notes[1:3] == (
        "Likely: saves $0.18 to $0.35.",
        "Likely: saves $0.70 to $1.40. Trial: 12 runs a side, about $15.",
    )


@given(st.floats(0.001, 1e6), st.floats(-1, 0.95))
def test_the_plans_costs_subtract_as_printed(before_usd, share):
    audit = audits.review()
    before, saved = audits.totals(before_usd, 10, 1), audits.saving(before_usd * share, 1, 0.5)
    table = totals.plan_table(replace(audit, plan=replace(audit.plan, before=before, savings=saved)))
    for _, was, now, change in table.rows[:4]:
        assert figure(was) - figure(now) == (0 if change == "no change" else figure(change.split("(")[0]))


@given(st.lists(st.floats(0.0001, 5000), min_size=1, max_size=12))
def test_parts_add_up_as_printed(costs_usd):
    scale = Scale(sum(costs_usd))
    parts = scale.parts(costs_usd)
    assert sum(parts) == scale.round(sum(costs_usd))
    assert all(
        abs(float(part) - each) <= float(scale.unit) for part, each in zip(parts, costs_usd, strict=True)
    )


def test_with_a_volume_the_bill_the_roadmap_and_the_boundaries_are_all_a_months():
    audit = replace(audits.with_roadmap(), runs_per_month=2000)  # 100 times the runs
    assert [part.cost for part in bill.parts(audit)] == ["$601", "$400", "$325"]
    text = read(audit, "text", full=False)
    assert "at least $1,326 a month" in text
    assert "saves $140 $1,151" in text
    assert "keep adds $420" in text


@for_readers
def test_a_given_plan_and_the_roadmap_are_told_apart(name):
    audit = audits.with_roadmap()
    text = read(replace(audit, plan=replace(audit.plan, search="given")), name)
    assert text.lower().index("the plan you asked for") < text.index(roadmap.APART)


@for_readers
def test_agents_with_no_log_share_a_row(name):
    text = read(audits.with_roadmap(), name)
    assert "2 agents with no log" in text
    assert text.count("plugin:review:data") == 1


@for_readers
def test_no_folder_of_ours_and_no_home_is_shown(name):
    audit = audits.review()
    places = [Evidence(f"/srv/clients/pr-review/logs/{day}/a.jsonl", 3, "r1") for day in (1, 2)]
    damaged = Skipped("line", places[0].file, "not JSON", 40, 2, [44])
    audit = replace(
        audit,
        findings=[replace(audit.findings[2], evidence=places, message="style read /Users/ada/app/a.py.")],
        coverage=replace(audit.coverage, places=[damaged]),
        description_file=r"D:\clients\secret\system.yaml",
        warnings=[f"{places[0].file}: 2 lines skipped.", r"D:\clients\secret\system.yaml: a key is unknown."],
    )
    text = read(audit, name)
    assert not re.search("srv|clients|secret|ada", text)
    assert "pr-review/logs/1/a.jsonl" in text and "~/app/a.py" in text


def test_a_total_is_not_mistaken_for_a_mean():
    gate = audits.review().boundaries[0].gates.compression
    assert ["Tokens read, all uses", "1,000"] in boundaries.measurements_table(gate).rows


@for_readers
def test_an_audit_of_version_1_has_a_page_one(name):
    text = read(auditor.audit(ROOT / "fixtures" / "audits" / "v1" / "demo.json"), name, full=False)
    assert all(each in text for each in ("$893 a month", "$515", "saves $221", "$672", REAL_COLLAPSES))


@for_readers
def test_a_design_is_labelled_as_assumed(name, design):
    text = read(design, name)
    assert "a month, as assumed" in text and "As designed" in text
    assert not re.search(r"Today|as logged|\d+ uses", text)


@pytest.fixture(scope="module")
def design():
    return auditor.audit(system=ROOT / "fixtures" / "descriptions" / "review-panel.yaml", jobs=1)


@pytest.mark.skipif(not PUBLIC.is_dir(), reason="the corpus is absent")
def test_a_real_project_fits_60_lines_of_plain_words_and_counts_what_a_plan_leaves_out():
    traces = PUBLIC / "claude-code" / "entireio__cli"
    audit = auditor.audit(traces, jobs=1)
    text = render(audit, "text")
    assert text.startswith("BOUNDARY AUDIT: entireio__cli\n") and len(text.splitlines()) <= 60
    assert not re.search("crossing|acktest|p95|an eval|/corpus/", read(audit, "markdown"))
    everything = auditor.audit(traces, collapse=[each.child for each in audit.boundaries], jobs=1)
    assert "leaves out 8 of 65 uses, and 5 subagents" in read(everything, "text", full=False)


def with_only_step(saved_usd, low_usd, high_usd, **fields):
    audit = audits.with_roadmap()
    saved = audits.saving(saved_usd, 1, 0, likely=Spread(cost_usd=Bounds(low_usd, high_usd)))
    step = replace(audit.roadmap.steps[-1], savings=saved, **fields)
    return replace(audit, roadmap=replace(audit.roadmap, steps=[step], savings=saved))


@given(st.floats(0.002, 13), st.floats(0.1, 1), st.floats(1, 1.3))
def test_a_saving_lies_within_its_range_as_printed(saved_usd, low, high):
    (step,) = roadmap.recommended(
        with_only_step(saved_usd, low * saved_usd, high * saved_usd, trial=None)
    ).steps
    if ends := [figure(end) for end in re.findall(r"\$[\d.]+", step.certainty)]:
        assert ends[0] <= figure(step.saving) <= ends[-1]


def test_steps_that_are_too_small_to_test_do_not_come_with_advice_to_measure_them():
    for is_too_small in (False, True):
        audit = with_only_step(1, 0.5, 2, trial=TrialSize(900, 1_000, is_too_small))
        assert ("Measure estimated steps" in first_page(audit, "text")) != is_too_small


def test_the_causes_add_up_to_the_bill_in_their_heading():
    audit = with_only_step(5, 1, 6)
    audit = replace(audit, runs_per_month=252)  # $167.03
    assert cost(audit) == "at least $167" and sum(figure(part.cost) for part in bill.parts(audit)) == 167
    assert all("." not in part.cost for part in bill.parts(audit))


def test_the_scorecard_rounds_a_given_collapse_as_the_plan_does():
    audit = auditor.audit(DEMO_TRACES, DEMO_SYSTEM, collapse=["security_reviewer"], jobs=1)
    audit = replace(audit, runs_per_month=10_000)
    (row,) = (row for row in scorecard.rows(audit) if row.name == "security_reviewer")
    assert row.effect == roadmap.given(audit).steps[0].saving and not row.effect.endswith("0")


def test_a_coding_agents_exit_code_is_not_taken_for_a_score():
    audit = audits.with_roadmap()
    for stack, is_unscored in (("claude-code", True), ("codex", True), ("pydantic-ai", False)):
        assert ("--unscored" in trial.command(replace(audit, stack=stack), audit.next_trial)) == is_unscored


@pytest.mark.parametrize(
    ("size", "title", "words"),
    [
        (TrialSize(4, 2.1), "The trial that would settle it", "The budget is higher: it takes 25 scored"),
        (TrialSize(236, 930), "The trial that would settle it", "The budget adds a first recording"),
        (TrialSize(998, 15_000, True), "What a trial could show", "can show only a far larger change"),
        (TrialSize(5, None), "The trial that would settle it", "needs the models' prices"),
    ],
)
def test_the_trial_says_why_its_budget_is_not_its_price(size, title, words):
    audit = audits.with_roadmap()
    audit = replace(audit, next_trial=replace(audit.next_trial, size=size))
    assert trial.title(audit) == title and words in trial.advice(audit, audit.next_trial)


def test_a_month_of_tokens_is_explained_where_there_is_no_price():
    assert "A month is 3,000 runs like the" in read(replace(audits.unpriced(), runs_per_month=3000), "text")


def test_the_appendix_gives_the_bill_as_page_one_does():
    audit = replace(audits.with_roadmap(), runs_per_month=200)
    audit = replace(audit, plan=replace(audit.plan, savings=audits.saving(4.321, 1, 0)))
    small = replace(audit.roadmap.steps[0], savings=audits.saving(0.12, 1, 0))
    audit = replace(audit, roadmap=replace(audit.roadmap, steps=[small]))
    (row,) = (row for row in totals.plan_table(audit).rows if row[0] == "Cost a month")
    assert row[1] == cost(audit) == "at least $132.56"
