"""Reading the views of the real command, driven in headless Chromium."""

import re

import msgspec

import auditor
from auditor.dashboard.session import VIEWS
from benchmarks.made_up_system import agent_names, write_traces
from reports import saved
from reports.trial import headline
from tests.dashboard.browser import WIDE, expect
from tests.dashboard.inputs import PLUGIN_AGENT, TRIAL, write_calls


def test_runs_come_most_expensive_first_and_both_sides_of_an_inlining_are_whole(tab, tmp_path):
    rows = ["cheap,gpt-4.1,lead,,1000,100", "dear,gpt-4.1,lead,,1000,100"]
    rows += ["dear,gpt-4.1,reader,lead,500000,100", "dear,gpt-4.1,lead,,1300,100"]
    tab.open(write_calls(tmp_path / "calls.csv", rows)).go("One run")
    # 502,300 tokens in at $2 a million, and 300 out at $8.
    tab.shows(re.compile(r"Run\s2 cost \$1\.01"), re.compile(r"Tokens of the whole run\s+503,000\s+50\d,000"))
    tab.shows(re.compile(r"Run\s2\s+\$1\.01\s+3 calls: >99% first prompts.*Run\s1\s+\$0\.0028", re.DOTALL))


def test_before_is_compared_with_after_and_leaves_with_its_client(tab, tmp_path):
    system = tmp_path / "system.yaml"
    prices = "{gpt-4.1: {input_usd_per_mtok: 1, output_usd_per_mtok: 1}}"
    system.write_text(f"agents: {{}}\nruns_per_month: 1000\nmodels: {prices}")
    sides = {"before": ["lead,,100000,100", "helper,lead,110000,100", "lead,,230000,100"]}
    sides["after"] = ["lead,,100000,150", "lead,,230000,150"]
    for side, rows in sides.items():
        calls = write_calls(
            tmp_path / side / "calls.csv", [f"{n},gpt-4.1,{r}" for n in range(6) for r in rows]
        )
        (tmp_path / side / "audit.json").write_text(saved.dumps(auditor.audit(calls, system)))

    tab.open(tmp_path / "before" / "audit.json").go("Compare two audits").give(
        [tmp_path / "after" / "audit.json"]
    )
    tab.shows("Baseline: before/audit.json", "Now: after/audit.json", re.compile(r"fell 25%.*\$110 a month"))
    expect(tab.main.get_by_role("heading", name="Predicted and measured")).to_be_visible()
    tab.shows("$0.44 a run, at the same prices", "$0.33 a run, at the same prices")
    assert not [word for chart in tab.charts() for word in chart if re.search(r"\$\d", word)]
    assert "fell 25%" in tab.download("Comparison (HTML)")[1]
    tab.go("Open another").open_demo().go("Compare two audits").shows("Open a second audit")


def test_every_view_can_be_read_in_a_narrow_window_and_on_a_phone(tab, tmp_path):
    tab.open(write_traces(tmp_path / "calls.jsonl", [*agent_names(5), PLUGIN_AGENT], 6))
    for view in [title for name, title in VIEWS.items() if name != "workloads"]:
        tab.page.set_viewport_size(WIDE)
        tab.go(view)
        for width in (960, 800, 375):
            tab.page.set_viewport_size({"width": width, "height": 900})
            tab.page.evaluate("Promise.allSettled(document.getAnimations().map((each) => each.finished))")
            assert not tab.layout_faults(), (view, width)


def test_evidence_is_labelled_and_every_damaged_line_is_named(tab, tmp_path):
    path = write_traces(tmp_path / "calls.jsonl", agent_names(2), 3)
    lines = len(path.read_text().splitlines())
    path.write_text(path.read_text() + "{broken\n" * 2)
    tab.open(path).go("One boundary").shows("Tokens read, all uses")
    tab.go("How far to trust it").shows(f"lines {lines + 1}, {lines + 2}")


def test_a_trial_and_a_history_open_from_their_folders(tab, tmp_path):
    (trial := tmp_path / "trial").mkdir()
    (trial / "trial.json").write_bytes(msgspec.json.encode(TRIAL))
    (trial / "change.patch").write_text("diff --git a/a b/a\n")
    tab.upload(1, trial, "2 files").press("Open").shows(
        headline.verdict(TRIAL), "How it was measured"
    ).settle()
    assert tab.download("Patch") == ("change.patch", "diff --git a/a b/a\n")
    assert headline.price(TRIAL) in tab.download("Report (HTML)")[1]
    tab.page.set_viewport_size({"width": 375, "height": 900})
    tab.until(lambda: not tab.layout_faults())
    tab.page.set_viewport_size(WIDE)

    audits = []
    for week, size in enumerate((100_000, 150_000)):
        calls = write_calls(tmp_path / "calls.csv", [f"r,gpt-4.1,lead,,{size},0"])
        audits.append(tmp_path / f"week-{week}.json")
        audits[-1].write_text(saved.dumps(auditor.audit(calls)))
    tab.go("History").upload(0, audits, "2 files").press("Open")
    tab.shows(re.compile(r"week-0.*\$0\.20.*week-1.*\$0\.30.*\+50%", re.DOTALL))
    assert "Cost per case" in tab.charts()[0]
