"""A stored trial: its folder, its report, and its result in an audit."""

import json
from datetime import date

import pytest
from click.testing import CliRunner
from msgspec.structs import replace

import auditor
from auditor import InputError
from auditor.cli import main
from auditor.demo import DEMO_SYSTEM, DEMO_TRACES
from auditor.system.load import load_system
from auditor.trials.folder import Folder
from auditor.trials.journal import Journal
from auditor.trials.measured import with_trial
from auditor.trials.pairs import Pairs
from auditor.trials.reading import Reader
from reports.audit.document import RoadmapStep
from reports.audit.savings import Savings
from reports.formats import FORMATS
from reports.trial import headline, html, notes
from reports.trial.document import Note, Pair, Ratio, Side, Trial


@pytest.fixture
def audit(stored, example):
    return auditor.audit(stored / "before", [example, example / "prices.yaml"])


def edit(stored, **values):
    Folder(stored).write("trial.json", replace(auditor.load_trial(stored), **values))
    return stored


def test_a_folder_of_format_version_1_opens_whole(stored, example):
    trial = auditor.load_trial(stored)
    assert (trial.format_version, trial.verdict, trial.cases) == (1, "adopt", 4)
    assert headline.summary(trial, "trial") == (
        "Adopt: collapsing 2 subagents cut cost by 33% (29% to 36%); 4 of 4 cases pass either way. It was "
        "estimated to cut cost by 28%. This trial cost $0.0674. Apply `trial/change.patch`."
    )
    folder, system = Folder(stored), load_system([example / "prices.yaml"])
    progress = folder.progress()
    journal = Journal(folder, progress, Reader(system, date.fromisoformat(progress.price_day)))
    assert journal.spent_usd == pytest.approx(trial.spent_usd)
    assert Pairs(journal, [pair.case for pair in trial.pairs], is_scored=True).pairs == trial.pairs
    assert progress.change.changes == trial.changes
    assert "desk/agents.py" in folder.project_hashes()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"format_version": 2}', "Upgrade"),
        ('{"verdict": "ad', "damaged"),
        ("[]", "not a trial's"),
        (None, "cannot be read"),
    ],
)
def test_a_result_that_cannot_be_opened(tmp_path, text, message):
    if text:
        (tmp_path / "trial.json").write_text(text)
    with pytest.raises(InputError, match=message):
        auditor.load_trial(tmp_path)


def test_the_report_has_every_part_and_keeps_names_as_text(stored):
    trial, name = auditor.load_trial(stored), "<script>alert(1)</script>"
    lost = Pair(name, Side(0.01, 1.0), Side(0.02, 0.0))
    page = html.render(replace(trial, name=name, pairs=[*trial.pairs, lost], notes=[Note("runaway", [name])]))
    for part in (
        "-36% to -29%",
        "Pass rate",
        "it failed only after",
        "<td>passed</td><td>failed</td>",
        "tone_checker: agent gone",
        "Estimated and measured",
    ):
        assert part in page
    assert page.count("<circle") == len(trial.pairs) + 1  # and one in the legend
    assert "<script" not in page


@pytest.mark.parametrize(
    ("values", "words"),
    [
        ({"verdict": "reject", "reason": "worse"}, "Reject: collapsing 2 subagents made the answers worse"),
        (
            {"changes": ["collapse:tone, voice"], "agents": ["desk", "tone, voice"]},
            "collapsing tone, voice cut",
        ),
        ({"verdict": "inconclusive", "reason": "budget"}, "the budget ran out after 4 of 4 cases"),
        ({"reason": "too_few_cases", "verdict": "quality_unproven", "more_cases": 21}, "About 21 more cases"),
        (
            {"reason": "within_noise", "cost_ratio": Ratio(1.02, 0.9, 1.2)},
            "by +2% (-10% to +20%), which may be noise",
        ),
        (
            {"reason": "cache_warmth", "cold_cost_ratio": Ratio(1.0, 0.9, 1.1)},
            "as billed, but changed cost by 0%",
        ),
        (
            {"time_ratio": Ratio(1.5, 1.2, 1.8), "changes": []},
            "the patch cut cost by 33% (29% to 36%) but raised time by 50%",
        ),
    ],
)
def test_the_headline(stored, values, words):
    assert words in headline.summary(replace(auditor.load_trial(stored), **values))


def test_a_trial_with_nothing_in_it_and_a_note_of_a_later_release_still_render():
    trial = Trial(verdict="inconclusive", reason="error", notes=[Note("new", ["x"])])
    assert "before any pair had finished" in html.render(trial)
    assert notes.warnings(trial) == ["new: x."]


def test_page_one_gives_the_measured_result(stored, example, audit, tmp_path):
    saved = tmp_path / "audit.json"
    arguments = ["audit", stored / "before", "--system", example, "--system", example / "prices.yaml"]
    assert (
        CliRunner().invoke(main, list(map(str, [*arguments, "--trial", stored, "-o", saved]))).exit_code == 0
    )
    (step,) = json.loads(saved.read_text())["roadmap"]["steps"]
    trial = auditor.load_trial(stored)
    assert (audit.roadmap.steps[0].basis, step["basis"]) == ("estimated", "measured")
    assert step["saves_usd"] == pytest.approx(trial.spending.before_usd - trial.spending.after_usd, abs=1e-5)
    assert step["after"]["cost_usd"] == pytest.approx(trial.spending.after_usd, abs=1e-5)

    pages = {name: auditor.render(auditor.load_audit(saved), name) for name in FORMATS}
    for name in ("text", "markdown", "html"):
        assert "cut cost by 33% (29% to 36%)" in pages[name]
        assert "boundary-audit trial" not in pages[name]
    with pytest.raises(InputError, match="already"):
        auditor.audit(saved, trial=stored)


def test_a_rejected_change_leaves_the_roadmap(stored, audit):
    result = with_trial(audit, edit(stored, verdict="reject", reason="worse"))
    assert (result.roadmap.steps, result.next_trial) == ([], None)
    assert result.decision.headline.startswith("Reject")
    assert "saves" not in result.decision.detail
    assert "No change that we can recommend" in auditor.render(result, "text")


def test_an_unfinished_trial_changes_no_figure(stored, audit):
    result = with_trial(audit, edit(stored, verdict="inconclusive", reason="budget"))
    assert replace(result, warnings=audit.warnings) == audit
    assert "no result" in result.warnings[-1]


def test_a_patch_of_the_users_own_replaces_the_collapse_that_it_made(stored, audit):
    (step,) = with_trial(
        audit, edit(stored, changes=[], titles=[], agents_gone=["tone_checker"])
    ).roadmap.steps
    assert (step.change, step.basis) == ("collapse:tone_checker", "measured")
    assert "left out urgency_checker" in step.caveat


def test_other_steps_keep_their_share_of_what_is_left(stored, audit):
    (collapse,) = audit.roadmap.steps
    half_usd = collapse.after.cost_usd / 2
    after = replace(collapse.after, cost_usd=half_usd)
    cache = RoadmapStep("cache:desk=5m", False, half_usd, after, savings=Savings(0, half_usd))
    roadmap = with_trial(
        replace(audit, roadmap=replace(audit.roadmap, steps=[collapse, cache])), stored
    ).roadmap
    measured, counted = roadmap.steps
    assert counted.after.cost_usd == pytest.approx(measured.after.cost_usd / 2, abs=1e-6)
    assert roadmap.savings.cost_usd == pytest.approx(measured.saves_usd + counted.saves_usd, abs=1e-6)


def test_runs_without_the_changed_agents_save_nothing(stored, example):
    system = [example, example / "prices.yaml"]
    alone, mixed = (
        auditor.audit(traces, system, trial=stored).roadmap.steps[0].saves_usd
        for traces in ([stored / "before"], [stored / "before", stored / "after"])
    )
    assert mixed == pytest.approx(alone, rel=0.05)


def test_a_trial_of_another_system_is_refused(stored):
    with pytest.raises(InputError, match="tone_checker and urgency_checker, which these traces do not have"):
        auditor.audit(DEMO_TRACES, DEMO_SYSTEM, trial=stored)


def test_a_case_of_several_runs_has_an_error_if_any_of_them_has(tmp_path):
    call = {"agent": "a", "model": "gpt-4.1", "input_tokens": 100, "output_tokens": 10}
    rows = [call | {"run": "first"}, call | {"run": "second", "agent_outcome": "error"}]
    (path := tmp_path / "calls.jsonl").write_text("\n".join(map(json.dumps, rows)))
    assert Reader(load_system([]), date(2026, 1, 1)).read([path]).run.record.outcome == "error"
