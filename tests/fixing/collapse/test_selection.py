"""`--steps`, the list of edits, and the price of what is patched."""

import pytest
from click.testing import CliRunner

import auditor
from auditor.cli import main
from auditor.demo import DEMO_SYSTEM, DEMO_TRACES
from auditor.fixing import make_fix
from auditor.system.load import load_system
from tests.fixing.build import Project, agent

SOURCE = """\
from agents import Agent

style = Agent(name="style", instructions="Check the names.")
docs = Agent(name="docs", instructions="Check the comments."{})
lead = Agent(name="lead", instructions="Lead.", tools=[style.as_tool("a", "b"), docs.as_tool("c", "d")])
"""
THIN = "{turns: 1, instructions_tokens: 3000, brief_tokens: 2000, reads_tokens: 0, reports_tokens: 1500}"
DESIGN = f"""\
agents:
  lead:
    model: gpt-5
    tools: []
    workload: {{turns: 2, instructions_tokens: 500}}
  style:
    model: gpt-5
    workload: {THIN}
  docs:
    model: gpt-5
    workload: {THIN}
"""


def system(folder, more=""):
    Project(folder, {"team.py": SOURCE.format(more), "system.yaml": DESIGN})
    return [folder, folder / "system.yaml"]


def saves_usd(sources, children):
    return auditor.audit(system=sources, collapse=children).plan.savings.cost_usd


def invoke(sources, *flags):
    return CliRunner().invoke(main, ["fix", *(f"--system={path}" for path in sources), *flags])


def test_without_flags_it_says_what_to_ask_for(tmp_path):
    result = invoke(system(tmp_path))
    assert (result.exit_code, result.stdout) == (0, "")
    assert "Add `--steps all`" in result.stderr
    assert "--steps 1  # or --change collapse:docs,style" in result.stderr


@pytest.mark.parametrize("steps", ["all", "1", " 1, 1"])
def test_steps_patch_the_roadmap(tmp_path, steps):
    sources = system(tmp_path)
    patch = invoke(sources, "--steps", steps).stdout_bytes
    assert patch == invoke(sources, "--collapse", "docs,style").stdout_bytes != b""
    audit = auditor.audit(system=sources)
    fix = make_fix(audit, load_system(sources), steps=steps)
    assert (fix.patch, fix.offered) == (patch, [])
    assert fix.patched_savings.cost_usd == pytest.approx(audit.roadmap.savings.cost_usd)


@pytest.mark.parametrize("steps", ["0", "2", "-1", "first", "1-2"])
def test_a_step_that_does_not_exist_is_an_error(tmp_path, steps):
    result = invoke(system(tmp_path), f"--steps={steps}")
    assert (result.exit_code, result.stdout) == (2, "")
    assert "The roadmap has 1 step." in result.stderr


def test_only_the_named_steps_are_taken():
    steps = auditor.audit(DEMO_TRACES, DEMO_SYSTEM, jobs=1).roadmap.steps
    fix = auditor.fix(DEMO_TRACES, DEMO_SYSTEM, steps=[len(steps)], jobs=1)
    assert {step.change.partition(":")[0] for step in fix.by_hand} == {steps[-1].kind}
    assert "give the folder that defines the agents with `--system`" in fix.work_order


def test_an_edit_can_be_left_out_and_the_price_follows(tmp_path):
    sources = system(tmp_path)
    whole = auditor.fix(system=sources, steps="all")
    assert [(edit.id, edit.files) for edit in whole.edits] == [
        (f"collapse:{child}", ["team.py", "system.yaml"]) for child in ("style", "docs")
    ]
    part = auditor.fix(system=sources, steps="all", leave_out=["collapse:docs"])
    assert part.patch == auditor.fix(system=sources, collapse="style").patch
    assert part.patched_savings.cost_usd == saves_usd(sources, "style") < whole.patched_savings.cost_usd
    assert [(step.change, step.reason) for step in part.left_out] == [("collapse:docs", "You left it out.")]


def test_the_patch_is_priced_without_its_work_order(tmp_path):
    sources = system(tmp_path, ", hooks=Log()")
    fix = auditor.fix(system=sources, steps="all")
    assert (fix.patched_changes, fix.patched_savings.cost_usd) == (
        ["collapse:style"],
        saves_usd(sources, "style"),
    )
    assert fix.trial.saves_usd == saves_usd(sources, "docs,style")
    assert "Estimate for the patch alone" in fix.work_order


def test_a_remedy_is_an_edit_too(tmp_path):
    Project(tmp_path, agent("one", "allowed-tools: Read") | agent("two", "allowed-tools: Read"))
    first, second = auditor.fix(system=tmp_path).edits
    assert auditor.fix(system=tmp_path, leave_out=[first.id]).edits == [second]
    assert auditor.fix(system=tmp_path, steps=()).patch == b""


def test_an_unsafe_plan_names_the_description_that_may_settle_it(tmp_path):
    source = SOURCE.format(", tools=[lint]").replace("tools=[style", "tools=[diff, style")
    effects = "agents: {}\ntools:\n  lint: {effects: [read_private]}\n  diff: {effects: [read_private]}\n"
    Project(tmp_path, {"team.py": f"from somewhere import diff, lint\n{source}", "effects.yaml": effects})
    refused = invoke(
        [tmp_path], "--collapse", "docs", "--work-order", str(order := tmp_path.parent / "order.md")
    )
    assert "The plan is unsafe" in order.read_text() and "diff and lint can do" in order.read_text()
    assert (refused.exit_code, refused.stdout) == (2, "")
    assert "`effects.yaml` was not given" in refused.stderr
    assert "## Checklist: docs" in invoke([tmp_path, tmp_path / "effects.yaml"], "--collapse", "docs").stdout
    (tmp_path / "effects.yaml").rename(tmp_path / "system.yaml")
    assert "## Checklist: docs" in invoke([tmp_path], "--collapse", "docs").stdout


def test_a_saved_audit_gives_the_steps_of_its_roadmap_whatever_its_plan(tmp_path):
    sources = system(tmp_path / "project")
    auditor.save_audit(auditor.audit(system=sources, collapse=""), tmp_path / "audit.json")
    patch = auditor.fix(tmp_path / "audit.json", sources, steps="1").patch
    assert patch == auditor.fix(system=sources, steps="1").patch != b""
