import re
from pathlib import Path

import pytest
from click.testing import CliRunner
from msgspec import inspect

from auditor.cli import main
from auditor.cli.check import command
from reports.audit.runs import RunRecord
from reports.check.document import Check

ROOT = Path(__file__).parents[2]
PAGE = (ROOT / "docs" / "check.md").read_text(encoding="utf-8")
REFERENCE = (ROOT / "docs" / "check-reference.md").read_text(encoding="utf-8")


def block(language):
    return re.search(rf"```{language}\n(.*?)```", PAGE, re.DOTALL)[1]


def keys(kind):
    own = {field.name: field.type for field in getattr(kind, "fields", ())}
    inner = [*own.values(), *getattr(kind, "types", ()), *filter(None, [getattr(kind, "item_type", None)])]
    return set(own).union(*map(keys, inner))


@pytest.fixture
def checkout(tmp_path, monkeypatch):
    (tmp_path / "fixtures").symlink_to(ROOT / "fixtures")
    monkeypatch.chdir(tmp_path)


def test_predicted_and_measured_fit_80_columns(checkout):
    audits = "fixtures/audits/v1"
    done = CliRunner().invoke(main, f"check {audits}/demo-collapsed.json --baseline {audits}/demo.json")
    table = done.stdout.partition("PREDICTED AND MEASURED")[2].split("\n\n")[2]
    assert (done.exit_code, len(table.splitlines())) == (0, 5)


def test_the_pytest_example_passes(checkout):
    names = {}
    exec(block("python"), names)
    names["test_the_agents_cost_no_more"]()


def test_every_key_and_limit_is_documented():
    found = keys(inspect.type_info(Check)) | keys(inspect.type_info(RunRecord))
    assert "largest_prompt_tokens" in found
    assert found - set(re.findall(r"`(\w+)(?:\[\])?`", REFERENCE)) == set()
    flags = [each.opts[0] for each in command.params if each.opts[0].startswith(("--max", "--no", "--fail"))]
    assert [flag for flag in flags if f"`{flag}" not in PAGE] == []
