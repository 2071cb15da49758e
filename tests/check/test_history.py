import re

import pytest
from click.testing import CliRunner
from msgspec.structs import replace

import auditor
from auditor.check.history import snapshots
from auditor.cli import main
from auditor.system.model import System
from reports.charts.history import trend
from reports.check.formats import render
from tests.check.build import COSTS, MODELS, audit, costing, suite

SYSTEM = System(models=MODELS)
MEAN_USD = sum(COSTS) / len(COSTS)


@pytest.fixture
def folder(tmp_path):
    auditor.save_baseline(suite("a", times=2, scores=[1] * 6, last_day="2026-01-01"), tmp_path / "z.json")
    auditor.save_audit(suite("b", scores=[1, 1, 1, 0, 0, 0], last_day="2026-01-02"), tmp_path / "b.json")
    auditor.save_baseline(suite("c", COSTS[:3], last_day="2026-01-02"), tmp_path / "c.json")
    (tmp_path / "README.md").write_text("Not an audit.")
    return tmp_path


def checked(folder):
    return auditor.check_against(suite("now"), suite("base"), SYSTEM, history=folder)


def test_audits_are_in_order_of_day_and_name_and_end_with_these_runs(folder):
    done = checked(folder)
    assert [(each.name, each.cases, each.pass_rate, each.other_cases) for each in done.history] == [
        ("z", 6, 1, False),
        ("b", 6, 0.5, False),
        ("c", 3, None, True),
        ("now", 6, None, True),
    ]
    costs = [each.cost_per_case_usd for each in done.history]
    assert costs == pytest.approx([2 * MEAN_USD, MEAN_USD, 1.5, MEAN_USD])
    assert (done.status, done.warnings) == ("pass", [])


def test_markdown_has_a_short_table_and_html_a_chart(folder):
    done = checked(folder)
    assert "| b | 2026-01-02 | 6 | $1.58 | -50% | 50% |" in render(done, "markdown").replace("\\", "")
    assert re.findall(r"<title>(\w+: .*?)</title>", render(done, "html"))[1:] == [
        *("z: $3.17", "b: $1.58", "c: $1.50", "now: $1.58"),
        *("z: 100%", "b: 50%"),
    ]
    long = replace(done, history=done.history * 5)
    assert render(long, "markdown").count("| 2026-01-0") == 8
    assert "12 earlier audits" in render(long, "markdown")


def test_repeats_count_once_and_an_unpriced_audit_has_no_cost():
    repeated = suite("a", [1, 1, 1, 3], cases=[0, 0, 0, 1])
    partly = audit([replace(run, agents=[*run.agents, costing(1, "x", "unlisted")]) for run in repeated.runs])
    found = snapshots([("a", repeated), ("b", partly)], SYSTEM)
    assert [each.cost_per_case_usd for each in found] == [pytest.approx(2), None]


def test_a_change_of_price_is_no_trend():
    old, new = (
        suite("a", prices={"plain": {"input_usd_per_mtok": usd, "output_usd_per_mtok": 1}}) for usd in (9, 1)
    )
    assert [each.cost_per_case_usd for each in snapshots([("a", old), ("b", new)])] == pytest.approx(
        [MEAN_USD] * 2
    )


def test_a_damaged_file_is_left_out_with_a_warning(folder):
    (folder / "b.json").write_text((folder / "b.json").read_text()[:300])
    auditor.save_audit(audit([]), folder / "design.json")
    done = checked(folder)
    assert [each.name for each in done.history] == ["z", "c", "now"]
    assert [warning.partition(":")[0] for warning in done.warnings] == ["Left out of the history"] * 2


def test_an_empty_folder_warns_and_a_missing_one_is_an_error(tmp_path):
    done = checked(tmp_path)
    assert (done.history, "no saved audit" in done.warnings[0]) == ([], True)
    with pytest.raises(auditor.InputError, match="Give a folder of saved audits"):
        checked(tmp_path / "nowhere")


def test_names_stay_text():
    chart = trend(snapshots([("<script>", suite("a", last_day=None))] * 2, SYSTEM))
    assert "&lt;script&gt;" in chart
    assert "<script>" not in chart


def test_the_command(folder, tmp_path_factory):
    page = tmp_path_factory.mktemp("out") / "check.html"
    saved = str(folder / "b.json")
    done = CliRunner().invoke(main, ["check", saved, "--baseline", saved, f"--history={folder}", f"-o{page}"])
    assert done.exit_code == 0
    assert "The pass rate over 4 audits" in page.read_text(encoding="utf-8")
