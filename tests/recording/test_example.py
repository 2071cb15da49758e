"""examples/evals under the real Pydantic AI, by the commands of the docs and of the workflow."""

import re
import shlex
import shutil
import sys

import pytest
import yaml
from click.testing import CliRunner

from auditor.cli import main
from tests.conftest import ROOT


def run(line):
    return CliRunner().invoke(
        main, [sys.executable if word == "python" else word for word in shlex.split(line)[1:]]
    )


@pytest.fixture
def checkout(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    return tmp_path


def test_from_an_eval_to_a_check_in_two_commands_and_on_to_a_failing_one(checkout, monkeypatch):
    page = (ROOT / "docs" / "check.md").read_text(encoding="utf-8")
    lines = re.search(r"```sh\n(.*?)```", page, re.DOTALL)[1].replace("\\\n", "").splitlines()
    done = [run(line) for line in lines]
    assert [each.exit_code for each in done] == [0, 0]
    assert "Paired by case id: 4 cases" in done[1].stdout

    steps = yaml.safe_load((checkout / "examples" / "workflow.yml").read_text())["jobs"]["check"]["steps"]
    commands = [step["run"] for step in steps if step.get("run", "").startswith("boundary-audit")]
    for pages, says in (("8", "Cost per run rose"), ("12", "4 of 4 runs failed")):
        shutil.rmtree("traces")
        monkeypatch.setenv("SUPPORT_PAGES", pages)
        assert [run(line).exit_code for line in commands] == [0, 1]
        assert (checkout / "check.md").read_text(encoding="utf-8").startswith(f"**Failed. {says}")
