import json
from pathlib import Path

import pytest
from click.testing import CliRunner
from msgspec.structs import replace

import auditor
from auditor.cli import main
from reports.audit.document import Coverage
from reports.check.formats import render
from tests.check.build import check, suite
from tests.conftest import ROOT

DEMO, AUDITS = ROOT / "fixtures" / "demo", ROOT / "fixtures" / "audits" / "v1"


def run(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)))


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def demo():
    return auditor.audit(DEMO / "traces.jsonl.xz", DEMO / "system.yaml", jobs=1)


@pytest.mark.parametrize("source", ["today", "demo.json", "demo-collapsed.json"])
def test_a_baseline_gives_the_same_check_as_its_whole_audit(demo, source):
    whole = demo if source == "today" else auditor.load_audit(AUDITS / source)
    auditor.save_baseline(whole, "baseline.json")
    small = auditor.load_audit("baseline.json")
    limits = {"fail_on_finding": "note", "no_new_failing_boundary": True}
    cheaper = replace(demo, runs=[replace(each, agents=each.agents[1:]) for each in demo.runs], boundaries=[])
    edited = replace(demo, runs=[], totals=replace(demo.totals, runs=0))
    for now in (demo, cheaper, edited, auditor.load_audit(AUDITS / "demo-collapsed.json")):
        reports = [
            render(auditor.check_against(now, before, **limits), "markdown") for before in (small, whole)
        ]
        assert reports[0] == reports[1]


def test_a_baseline_keeps_every_count_of_lost_data_that_the_check_compares():
    counts = {key: 3 for key in Coverage.__struct_fields__ if getattr(Coverage(), key) == 0}
    lossy = suite("a", coverage=Coverage(**counts))
    auditor.save_baseline(lossy, "baseline.json")
    assert check(auditor.load_audit("baseline.json"), lossy) == check(lossy, lossy)


def test_a_baseline_is_short_and_starts_with_its_cases(demo):
    auditor.save_baseline(demo, "baseline.json")
    text = Path("baseline.json").read_text()
    assert len(text.splitlines()) < 2 * len(demo.runs) + 70
    assert len(text) < len(auditor.render(demo, "json")) / 2
    cases = json.loads(text)["cases"]
    assert text.splitlines()[4] == '  "cases": ['
    total_usd = sum(case["cost_usd"] * case["runs"] for case in cases)
    assert total_usd == pytest.approx(demo.totals.cost_usd, rel=0.005)


def test_only_a_whole_baseline_can_be_shown_as_a_report(demo):
    auditor.save_baseline(demo, "whole.json", whole=True)
    assert replace(auditor.audit("whole.json"), runs=[]) == replace(demo, runs=[])
    auditor.save_baseline(demo, "baseline.json")
    with pytest.raises(auditor.InputError, match="holds only what `check` compares"):
        auditor.audit("baseline.json")


def calls(name, input_tokens, **columns):
    rows = [
        {"run": f"{name}{n}", "agent": "lead", "model": "gpt-4.1", "input_tokens": input_tokens * (n + 2)}
        | {"output_tokens": 10}
        | {key: f"{value} {n}" for key, value in columns.items()}
        for n in range(5)
    ]
    Path(f"{name}.jsonl").write_text("".join(f"{json.dumps(row)}\n" for row in rows))
    return f"{name}.jsonl"


def test_after_a_saving_is_saved_undoing_it_fails():
    old, new = calls("old", 1000, case="c"), calls("new", 600, case="c")
    assert run("check", old, "--baseline", "b.json", "--update-baseline").exit_code == 0
    done = run("check", new, "--baseline", "b.json", "--format", "json")
    assert json.loads(done.stdout)["baseline_is_stale"]
    assert "Save the baseline again (--update-baseline)" in done.stderr
    assert "Commit the new baseline" in run("check", new, "--baseline", "b.json", "--update-baseline").stdout
    assert run("check", old, "--baseline", "b.json").exit_code == 1
    assert run("check", old, "--baseline", "b.json", "--update-baseline").exit_code == 0


@pytest.mark.parametrize(
    "now",
    [
        suite("b", times=0.995, scores=[1] * 6),
        suite("b", times=0.5, scores=[0] * 6),
        suite("b", [1.0, 2.0, 1.5, 3.0], times=0.5, scores=[1] * 4),
    ],
    ids=["slight", "worse", "cases missing"],
)
def test_no_new_baseline_is_advised_for_a_doubtful_saving(now):
    assert not check(suite("a", scores=[1] * 6), now).baseline_is_stale


def test_updating_replaces_a_merge_conflict_and_no_other_file():
    traces = calls("a", 1000, case="c")
    Path("notes.json").write_text("{}")
    for name in ("notes.json", traces):
        before = Path(name).read_text()
        assert run("check", traces, "--baseline", name, "--update-baseline").exit_code == 2
        assert Path(name).read_text() == before
    auditor.save_audit(auditor.audit(traces), "whole.json")
    assert run("check", "whole.json", "--baseline", "whole.json", "--update-baseline").exit_code == 2

    run("check", traces, "--baseline", "b.json", "--update-baseline")
    good = Path("b.json").read_text()
    Path("b.json").write_text(good.replace('    {"case"', '<<<<<<< HEAD\n    {"case"', 1))
    assert run("check", traces, "--baseline", "b.json", "--update-baseline").exit_code == 0
    assert Path("b.json").read_text() == good


def test_runs_with_lost_traces_do_not_become_a_baseline():
    auditor.save_audit(suite("a", coverage=Coverage(skipped_files=1)), "lossy.json")
    done = run("check", "lossy.json", "--baseline", "b.json", "--update-baseline")
    assert (done.exit_code, Path("b.json").exists()) == (2, False)


@pytest.mark.parametrize(("column", "anonymous"), [("brief", False), ("brief", True), ("case", True)])
def test_a_pack_pairs_with_fresh_traces_given_its_key(monkeypatch, tmp_path, column, anonymous):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))
    monkeypatch.setenv("BOUNDARY_AUDIT_PACK_KEY", "k" * 32)
    auditor.pack(calls("old", 1000, **{column: "task"}), "old.parquet", anonymous=anonymous, jobs=1)
    packed, fresh = auditor.audit("old.parquet"), auditor.audit(calls("new", 1000, **{column: "task"}))
    for sides in ((fresh, packed), (packed, fresh)):
        pairing = auditor.check_against(*sides).pairing
        assert (pairing.by, pairing.cases) == ({"brief": "prompt"}.get(column, column), 5)

    monkeypatch.delenv("BOUNDARY_AUDIT_PACK_KEY")
    assert "set BOUNDARY_AUDIT_PACK_KEY" in auditor.check_against(fresh, packed).pairing.sentence
    assert not (tmp_path / "config").exists()
