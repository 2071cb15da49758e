import json

import pytest
from click.testing import CliRunner

import auditor
from auditor.cli import main
from tests.check.build import result


def define(folder, name="reader", prompt="Read the files.", **fields):
    fields = {"name": name, "description": "Reads.", "tools": "Read, Grep", "model": "haiku"} | fields
    path = folder / ".claude" / "agents" / f"{name}.md"
    path.parent.mkdir(parents=True, exist_ok=True)
    head = "".join(f"{key}: {value}\n" for key, value in fields.items() if value)
    path.write_text(f"---\n{head}---\n{prompt}\n")


@pytest.fixture
def project(tmp_path):
    """Each run costs $0.06 in main and $0.03 in its reader."""
    define(tmp_path)
    lead = {"agent": "main", "model": "claude-sonnet-4-5"}
    child = {"agent": "reader", "parent": "main", "model": "claude-haiku-4-5"}
    rows = [
        row | {"run": f"r{n}", "input_tokens": 10_000, "output_tokens": 0}
        for n in range(3)
        for row in (lead, child, child, child, lead)
    ]
    (tmp_path / "traces.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    auditor.save_audit(auditor.audit(tmp_path / "traces.jsonl", tmp_path, jobs=1), tmp_path / "baseline.json")
    return tmp_path


def checked(project, baseline=None):
    baseline = baseline or auditor.load_audit(project / "baseline.json")
    return auditor.check_against(auditor.audit(system=project), baseline, project)


def test_the_command_passes_what_did_not_change_and_fails_a_dearer_model(project):
    words = ["check", "--system", str(project), "--baseline", str(project / "baseline.json"), "--strict"]
    assert CliRunner().invoke(main, words).exit_code == 0
    define(project, model="opus")
    done = CliRunner().invoke(main, words)
    assert done.exit_code == 1
    assert "reader: model haiku → opus." in done.stdout


@pytest.mark.parametrize(
    ("edit", "after_usd"),
    [
        ({"model": "opus"}, 0.21),
        ({"model": "inherit"}, 0.15),
        ({"prompt": "Read the files." + "x" * 4000}, 0.093),
    ],
)
def test_the_baselines_steps_are_priced_anew(project, edit, after_usd):
    define(project, **edit)
    shown = result(checked(project)).measured
    assert (shown.before, shown.after) == pytest.approx((0.09, after_usd))


@pytest.mark.parametrize("edit", [{"model": "our-own"}, {"name": "writer"}])
def test_what_cannot_be_priced_does_not_pass(project, edit):
    define(project, **edit)
    assert result(checked(project)).status == "inconclusive"


def test_an_agent_that_gets_every_tool_fails(project):
    define(project, tools=None)
    done = checked(project)
    assert (done.status, result(done, "permissions").status) == ("fail", "fail")


@pytest.mark.parametrize(("tools", "status"), [("Read, Glob", "pass"), ("Read, Edit", "inconclusive")])
def test_a_new_kind_of_power_is_pointed_out(project, tools, status):
    define(project, tools=tools)
    assert result(checked(project), "permissions").status == status


def test_a_boundary_that_stops_passing_gate_2_fails(tmp_path):
    def review(lead):
        agents = {
            "lead": {"delegates": ["payer"], "tools": []} | lead,
            "payer": {"tools": [], "credentials": ["bank"]},
        }
        (tmp_path / "system.yaml").write_text(json.dumps({"version": 1, "agents": agents}))
        return auditor.audit(system=tmp_path / "system.yaml")

    done = auditor.check_against(review({"credentials": ["bank"]}), review({}))
    assert "lead → payer no longer passes gate 2" in result(done, "permissions").details[0]


def test_a_new_finding_fails_against_a_baseline_of_definitions_alone(project):
    baseline = auditor.audit(system=project)
    assert checked(project, baseline).status == "pass"
    define(project, tools="Read, Bash(git:*)")
    done = checked(project, baseline)
    assert (result(done).status, result(done, "new_findings").status) == ("not_checked", "fail")


@pytest.mark.parametrize(("turns", "status"), [(2, "fail"), (3, "pass")])
def test_a_limit_must_not_cut_off_what_succeeded(project, turns, status):
    define(project, maxTurns=turns)
    assert checked(project).status == status


def test_a_baseline_without_definitions_says_so(project):
    done = checked(project, auditor.audit(project / "traces.jsonl", jobs=1))
    assert "Save it again with --system" in result(done, "definitions").sentence
    assert done.status != "pass"
