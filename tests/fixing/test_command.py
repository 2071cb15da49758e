"""From traces to a patch, through the command."""

import json

import pytest
from click.testing import CliRunner
from msgspec.structs import replace

import auditor
from auditor.check.sizing import runs_to_show
from auditor.cli import main
from auditor.demo import DEMO_SYSTEM, DEMO_TRACES
from auditor.fixing import make_fix, priced_fix
from auditor.study import Flags
from auditor.system.load import load_system
from tests.check.build import suite
from tests.conftest import ROOT
from tests.fixing.build import Project, agent, git_apply
from tests.readers.logs.claude_lines import Log, delegate, text, tool
from tests.scenes import fan_out, study

CACHED = {"promptCacheTtl": "5m"}


def hourly(prompt, written):
    """Usage that pays for an hour's cache."""
    counts = {"cache_read_input_tokens": prompt - written, "cache_creation_input_tokens": written}
    lifetimes = {"ephemeral_1h_input_tokens": written, "ephemeral_5m_input_tokens": 0}
    return counts | {"input_tokens": 0, "output_tokens": 20, "cache_creation": lifetimes}


@pytest.fixture
def logs(tmp_path):
    """Six quick sessions, in each of which `kid` reads one file."""
    for number in range(6):
        session, first = f"s{number}", 20_000 + 500 * number
        root = Log(session).says(0, f"Task {number}.")
        root.call(2, f"{session}-1", first, delegate("t1", "kid"), usage=hourly(first, first))
        root.result(9, "t1", "Found.", status="completed", agentId=f"a{number}")
        root.call(11, f"{session}-2", first, usage=hourly(first + 100, 100))
        kid = Log(session, f"a{number}").says(3, "Find the parser.")
        kid.call(4, f"{session}-k1", 5000, tool("r", file_path="/repo/parse.py"))
        kid.result(5, "r", "def parse(): ...").call(7, f"{session}-k2", 5400, text("Found."))
        files = {f"{session}.jsonl": root, f"{session}/subagents/agent-a{number}.jsonl": kid}
        Project(
            tmp_path / "logs", {name: "\n".join(map(json.dumps, log)) + "\n" for name, log in files.items()}
        )
    return tmp_path / "logs"


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path / "project", agent("kid", "allowed-tools: Read"))


def invoke(*arguments):
    return CliRunner().invoke(main, ["fix", "--jobs", "1", *map(str, arguments)])


def test_the_default_patch_applies_and_is_not_proposed_again(logs, project):
    result = invoke(logs, "--system", project.folder)
    assert result.exit_code == 0
    git_apply(result.stdout_bytes, project.folder)
    assert project.settings() == CACHED
    assert "\ntools: Read" in project.text(".claude/agents/kid.md")
    assert "  boundary-audit check NEW_TRACES" in result.stderr
    assert "boundary-audit trial --system . --patch CHANGE.patch" in result.stderr
    assert result.stderr.endswith("--cases TASKS.txt --unscored -- claude -p '{case}'\n")
    again = invoke(logs, "--system", project.folder)
    assert (again.exit_code, again.stdout) == (0, "")
    assert "There is nothing to change." in again.stderr


def test_the_trial_predicts_the_patch_as_the_audit_prices_it(logs, project):
    fix = auditor.fix(logs, project.folder, changes="model:main=claude-haiku-4-5", jobs=1)
    # kid names no model, so it follows the root.
    changes = ["cache:main=5m", "model:main,kid=claude-haiku-4-5"]
    assert [step.change for step in fix.patched[1:]] == changes
    plan = auditor.audit(logs, project.folder, collapse="", changes=changes, jobs=1).plan
    assert fix.trial.saves_usd == plan.savings.cost_usd > 0
    assert fix.trial.runs_a_side > 0


def test_the_users_value_replaces_the_roadmaps(logs, project):
    fix = auditor.fix(logs, project.folder, changes=["cache:main=1h"], jobs=1)
    assert b'"1h"' in fix.patch
    assert b'"5m"' not in fix.patch


def test_an_audit_that_is_in_hand_or_saved_gives_the_same(logs, project, tmp_path):
    audit = auditor.audit(logs, project.folder, jobs=1)
    direct, later = auditor.fix(logs, project.folder, jobs=1), make_fix(audit, load_system([project.folder]))
    assert (later.patch, later.trial.saves_usd) == (direct.patch, pytest.approx(direct.trial.saves_usd))
    auditor.save_audit(audit, tmp_path / "audit.json")
    assert invoke(tmp_path / "audit.json", "--system", project.folder).stdout_bytes == direct.patch


@pytest.mark.parametrize("flags", [["--collapse", "main:kid"], ["--change", "checklist:kid"]])
def test_a_collapse_of_the_last_agent_is_done_once(logs, project, flags):
    git_apply(invoke(logs, "--system", project.folder, *flags).stdout_bytes, project.folder)
    assert sorted(project.files()) == [".claude/settings.json", ".claude/skills/kid/SKILL.md"]
    again = invoke(logs, "--system", project.folder, *flags)
    assert (again.stdout, "There is nothing to change." in again.stderr) == ("", True)


def test_a_limit_that_would_cut_finished_work_is_refused(logs, project):
    result = invoke(logs, "--system", project.folder, "--change", "limit-turns:kid=1")
    assert (result.exit_code, result.stdout) == (2, "")
    assert "would cut off kid" in result.stderr


def test_without_a_project_there_is_only_a_work_order(logs, tmp_path, monkeypatch):
    monkeypatch.chdir(Project(tmp_path / "here", {"CLAUDE.md": ""}).folder)
    result = invoke(logs, "--work-order", tmp_path / "order.md")
    assert result.stdout == ""
    assert '`"promptCacheTtl": "5m"`' in (tmp_path / "order.md").read_text()


def test_code_gets_a_work_order_and_a_trial():
    fix = auditor.fix(DEMO_TRACES, DEMO_SYSTEM, collapse="style_reviewer", jobs=1)
    assert (fix.patch, fix.by_hand[-1].title) == (b"", "Collapse style_reviewer")
    assert fix.work_order.index("## Work order") < fix.work_order.index("## The trial")


def test_the_patch_and_the_work_order_never_replace_an_input_or_each_other(logs, project, tmp_path):
    for flags in (
        ["-o", project.folder / ".claude/agents/kid.md"],
        ["-o", tmp_path / "a", "--work-order", tmp_path / "a"],
    ):
        assert invoke(logs, "--system", project.folder, *flags).exit_code == 2
    assert project.files() == {
        name: each.encode() for name, each in agent("kid", "allowed-tools: Read").items()
    }


def test_names_stay_text_in_the_work_order(tmp_path):
    name = "a`<img src=x>`[b](c)\x1b"
    Project(
        tmp_path,
        {".claude/agents/a.md": f"---\nname: {json.dumps(name)}\ndescription: d\nmax-turns: 3\n---\n"},
    )
    order = auditor.fix(system=tmp_path).work_order
    assert "`<img src=x>`\\[b\\](c)\\\\x1b" in order


def test_the_trial_is_sized_for_a_fall_in_cost(logs, project):
    audit = auditor.audit(logs, project.folder, jobs=1)
    audit = replace(audit, runs=suite("varied", costs=[1, 2, 4, 8, 3, 5]).runs)
    fix = make_fix(audit, load_system([project.folder]), systems=[project.folder])
    share = audit.roadmap.steps[0].savings.cost_share
    fall, rise = (runs_to_show(audit, change).same_tasks for change in (-share, share))
    assert fix.trial.runs_a_side == fall < rise


def test_the_remedy_of_an_ignored_finding_is_not_patched(project):
    system, audit = load_system([project.folder]), auditor.audit(system=project.folder)
    finding = replace(audit.findings[0], severity="warning", change="limit-turns:kid=12", undeclared=False)

    def patch(**fields):
        findings = [replace(finding, **fields)]
        return make_fix(replace(audit, findings=findings), system, systems=[project.folder]).patch

    assert b"maxTurns: 12" in patch()
    assert b"maxTurns: 12" not in patch(ignored_because="Long runs are expected.")


def test_fix_reads_a_name_with_an_equals_sign_as_audit_does():
    found = study([fan_out([("env=prod", "read", 500)])])
    choices = Flags.of("", changes="model:env=prod=small").parse(found.context)
    (step,) = priced_fix(found.audit, choices, found.measured.intake.system, [], []).by_hand
    assert (step.title, step.change) == ("Run env=prod on small", "model:env=prod=small")


def test_fix_prices_a_design_as_audit_does():
    design = ROOT / "fixtures/descriptions/review-panel.yaml"
    audit = auditor.audit(system=design, collapse="style")
    assert auditor.fix(system=design, collapse="style").trial.saves_usd == audit.plan.savings.cost_usd > 0
    assert "that 1 assumed run cost" in auditor.fix(system=design, collapse="style").work_order
