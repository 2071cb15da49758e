"""The example project, and the patches that a trial makes for it."""

import shlex
from datetime import date
from pathlib import Path

import pytest
from click.testing import CliRunner

import auditor
from auditor import InputError
from auditor.cli import main
from auditor.system.model import System
from auditor.trials import guards
from auditor.trials.folder import Folder
from auditor.trials.journal import Journal
from auditor.trials.reading import Reader
from reports.audit.document import RoadmapStep
from reports.trial.document import Note

COLLAPSE = "collapse:tone_checker,urgency_checker"


def plan(example, stored, **options):
    """A dry run from the stored traces, which starts no process."""
    (example.parent / "cases.txt").write_text("1\n2\n3\n")
    return auditor.trial(
        ["run", "{case}"],
        budget_usd=1,
        output=example.parent / "trial",
        cases=example.parent / "cases.txt",
        traces=stored / "before",
        **{"dry_run": True, "system": [example, example / "prices.yaml"]} | options,
    )


def test_the_printed_command_runs_a_whole_trial(tmp_path, monkeypatch):
    written = CliRunner().invoke(main, ["trial", "--example", str(tmp_path / "desk")])
    assert "scripted" in written.stderr
    change_folder, command = map(shlex.split, written.stdout.splitlines())
    monkeypatch.chdir(change_folder[1])
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    run = CliRunner().invoke(main, command[1:])

    assert run.exit_code == 0, run.output
    assert "Adopt: collapsing 2 subagents cut cost by" in run.stdout
    result = auditor.load_trial("trial")
    assert (result.changes, result.cases, result.pass_rate.after) == ([COLLAPSE], 30, 1.0)
    assert result.cost_ratio.estimate == pytest.approx(0.67, abs=0.05)
    assert result.predicted_cost_ratio < 1
    assert "scripted model" in (tmp_path / "desk" / "trial" / "report.html").read_text()
    assert CliRunner().invoke(main, ["trial", "--example", "."]).exit_code == 2


def test_a_plan_from_traces_has_the_change_and_the_spend(example, stored):
    planned = plan(example, stored)
    case_usd = auditor.load_trial(stored).cost_ratio.before
    assert (planned.changes, planned.patched_files) == ([COLLAPSE], ["desk/agents.py"])
    assert planned.plan.expected_usd == pytest.approx(
        case_usd * (1 + 3 * (1 + planned.predicted_cost_ratio)), rel=0.01
    )
    assert plan(example, stored, collapse="tone_checker").changes == ["collapse:tone_checker"]
    assert plan(example, stored, steps="1").changes == [COLLAPSE]


def test_the_projects_own_description_is_read(example, stored):
    assert plan(example, stored).description is None
    (example / "prices.yaml").rename(example / "system.yaml")
    assert plan(example, stored, system=example).description == "system.yaml"


def test_a_step_that_is_too_small_to_test_is_tried_if_there_is_no_other(example, stored, monkeypatch):
    assert "too_small" not in [note.code for note in plan(example, stored).notes]
    monkeypatch.setattr(RoadmapStep, "is_too_small_to_test", True)
    planned = plan(example, stored)
    assert (planned.changes, planned.notes[0].code) == ([COLLAPSE], "too_small")


def test_a_step_with_no_patch_gives_a_work_order(example, stored):
    source = example / "desk" / "agents.py"
    source.write_text(source.read_text().replace("return result.output", "return audited(result.output)"))
    with pytest.raises(InputError, match=r"(?s)no patch to try.*work-order\.md.*come back with --patch"):
        plan(example, stored, dry_run=False)
    assert "tone_checker" in (example.parent / "trial" / "work-order.md").read_text()


def test_a_named_model_with_no_price_is_refused(example, stored):
    with pytest.raises(InputError, match="no price for our-own-model"):
        plan(example, stored, models={"desk": "our-own-model"})


@pytest.mark.parametrize("name", ["tone_checker", "tone,checker"])
def test_a_collapse_that_did_not_happen_is_noticed(stored, name):
    for source, target in zip((stored / "before").iterdir(), (stored / "after").iterdir(), strict=True):
        target.write_bytes(source.read_bytes())
    for path in filter(Path.is_file, stored.rglob("*")):
        path.write_bytes(path.read_bytes().replace(b"tone_checker", name.encode()))
    folder = Folder(stored)
    journal = Journal(folder, folder.progress(), Reader(System(), date(2026, 1, 1)))
    assert guards.unpatched(journal, None, []) == Note("still_delegates", [name, "urgency_checker"])
