"""The shell steps of action.yml, run as a runner would. The cache always hits, so nothing is installed."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

import auditor
from tests.action.stand_in import TOKEN
from tests.conftest import ROOT

ACTION = yaml.safe_load((ROOT / "action.yml").read_text())
WORKFLOW = yaml.safe_load((ROOT / "examples" / "workflow.yml").read_text())
STEPS = ACTION["runs"]["steps"]

pytestmark = pytest.mark.skipif(os.name == "nt", reason="the steps are run with bash")


def run_action(job, inputs):
    """Return the last step's exit code, and the outputs of all steps."""
    assert inputs.keys() <= ACTION["inputs"].keys()
    given = {name: each.get("default") for name, each in ACTION["inputs"].items()} | {"token": TOKEN} | inputs
    values = {f"inputs.{name}": value for name, value in given.items()}
    values["steps.python.outputs.python-path"] = sys.executable
    outputs = {}
    for step in (step for step in STEPS if "run" in step and step["id"] != "install"):
        if "if" in step and not values.get(step["if"]):
            continue
        variables = {name: values[text.strip("${ }")] for name, text in step["env"].items()}
        done = subprocess.run(["bash", "-e", "-c", step["run"]], env=os.environ | variables, check=False)
        outputs |= (own := job.outputs())
        values |= {f"steps.{step['id']}.outputs.{name}": value for name, value in own.items()}
        if done.returncode:
            break
        if "venv" in own:
            Path(own["python"]).parent.mkdir(parents=True, exist_ok=True)
            Path(own["python"]).write_text(f'#!/bin/sh\nexec {shlex.quote(sys.executable)} "$@"\n')
            Path(own["python"]).chmod(0o755)
    return done.returncode, outputs


def test_inputs_reach_the_shell_only_as_variables_and_only_the_report_has_the_token():
    assert [step["id"] for step in STEPS if "${{" in step.get("run", "")] == []
    assert [step["id"] for step in STEPS if "inputs.token" in str(step)] == ["report"]
    assert set(re.findall(r"inputs\.([\w-]+)", str(STEPS))) == ACTION["inputs"].keys()


def test_the_example_workflow_fails_a_rise_in_cost(job, github):
    shutil.copytree(ROOT / "examples", "examples")
    inputs = WORKFLOW["jobs"]["check"]["steps"][-1]["with"]
    command = [sys.executable, *shlex.split(inputs["command"])[1:]]
    auditor.record(command, job.folder / "before")
    auditor.save_baseline(auditor.audit(job.folder / "before", scores="scores.json"), inputs["baseline"])
    # A project may have a package of the same name as one of ours.
    Path("reports.py").write_text("raise SystemExit(9)")
    job.set(SUPPORT_PAGES=8)

    code, outputs = run_action(job, inputs | {"command": shlex.join(command)})
    assert (code, outputs["status"]) == (1, "fail")
    assert job.take("summary").startswith("**Failed. Cost per run rose")
    [comment] = github.comments
    assert comment["body"].startswith("<!-- boundary-audit: evals -->\n**Failed. Cost per run rose")
    assert "Cost per run rose" in Path(outputs["html"]).read_text(encoding="utf-8")
    assert github.branches == {}


@pytest.mark.parametrize(
    ("source", "event"),
    [("else/agents", "pull_request"), (None, "pull_request"), ("else/agents", "pull_request_target")],
)
def test_a_fork_is_skipped_visibly(job, github, capfd, source, event):
    job.pull_request(source, event)
    assert run_action(job, {"command": "touch ran"}) == (0, {"status": "skipped"})
    assert "comes from a fork" in job.take("summary")
    assert capfd.readouterr().out.startswith("::warning")
    assert (Path("ran").exists(), github.requests) == (False, [])


@pytest.mark.parametrize(
    ("inputs", "says"),
    [
        ({"baseline": "none.json"}, "--update-baseline"),
        ({"command": " "}, "is empty"),
        ({"command": "touch ran && pytest"}, "without a shell"),
        ({"command": "SEED=1 pytest"}, "without a shell"),
        ({"check-options": "--strict 'open"}, "cannot be split"),
        ({"name": "../up"}, "letters and digits"),
    ],
)
def test_a_bad_input_stops_before_the_evals_run(job, inputs, says):
    Path("baseline.json").touch()
    assert run_action(job, {"command": "touch ran"} | inputs) == (2, {"status": "error"})
    assert says in job.take("summary")
    assert not Path("ran").exists()


def test_the_command_is_not_expanded_and_evals_with_no_traces_are_an_error(job, github):
    Path("baseline.json").touch()
    code, outputs = run_action(job, {"command": "touch '$(echo a)' $HOME.x"})
    assert {path.name for path in Path().iterdir()} == {"baseline.json", "$(echo a)", "$HOME.x"}
    assert (code, outputs["status"]) == (2, "error")
    assert "The check could not be made" in github.comments[0]["body"]
