"""examples/evals under the real Pydantic AI, by the commands of the docs."""

import re
import shlex
import shutil
import sys

import pytest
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


def test_from_an_eval_to_a_check_by_the_commands_of_the_docs(checkout):
    page = (ROOT / "docs" / "check.md").read_text(encoding="utf-8")
    lines = re.search(r"```sh\n(.*?)```", page, re.DOTALL)[1].splitlines()
    done = [run(line) for line in lines]
    assert [each.exit_code for each in done] == [0, 0, 0]
    assert "Paired by case id: 4 cases" in done[2].stdout
