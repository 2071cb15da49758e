import difflib
import json
import shutil
import sys
import tarfile
from pathlib import Path

import pytest

import auditor
from auditor.trials.example import write_example
from tests.conftest import ROOT

SETTINGS = "src/app/settings.py"


class Lab:
    """A scripted project whose source folder is on PYTHONPATH by its absolute path."""

    def __init__(self, root, monkeypatch):
        self.root, self.project, self.output = root, root / "project", root / "trial"
        self.set = lambda **values: [monkeypatch.setenv(name, str(value)) for name, value in values.items()]
        self.command = [sys.executable, "-m", "pytest", "evals"]
        shutil.copytree(
            Path(__file__).parent / "project", self.project, ignore=shutil.ignore_patterns("__pycache__")
        )
        self.set(
            LEDGER=root / "ledger", CASES=3, PYTHONPATH=self.project / "src", PYTEST_DISABLE_PLUGIN_AUTOLOAD=1
        )
        self.patch_file, self.cases_file = self.patch(PROMPT='"Be brief."', TOKENS=5000), None

    def list_cases(self, count=3):
        """Run each case as a command of its own, which starts much faster than pytest."""
        self.command, self.cases_file = [sys.executable, "-m", "app.agent", "{case}"], self.root / "cases.txt"
        self.cases_file.write_text("\n".join(map(str, range(count))))

    def patch(self, file=SETTINGS, **values):
        """Write a patch that appends these assignments to a file."""
        old = (self.project / file).read_text().splitlines(keepends=True)
        new = [*old, *(f"{name} = {value}\n" for name, value in values.items())]
        path = self.root / "change.patch"
        path.write_text("".join(difflib.unified_diff(old, new, f"a/{file}", f"b/{file}")))
        return path

    def trial(self, budget_usd=20, **options):
        options = {"patch": self.patch_file, "output": self.output, "system": self.project} | options
        return auditor.trial(self.command, budget_usd=budget_usd, **{"cases": self.cases_file} | options)

    def arguments(self, *flags, budget_usd=20):
        places = ["--system", self.project, "--output", self.output, "--patch", self.patch_file]
        return list(map(str, ["trial", *places, "--budget", budget_usd, *flags, "--", *self.command]))

    @property
    def ledger(self):
        path = self.root / "ledger"
        return [json.loads(line) for line in path.read_text().splitlines()] if path.exists() else []

    @property
    def billed_usd(self):
        return sum(entry["usd"] for entry in self.ledger)

    @property
    def saved(self):
        return auditor.load_trial(self.output)


@pytest.fixture
def lab(tmp_path, monkeypatch):
    monkeypatch.setattr("auditor.trials.session._RETRY_PAUSES_S", (0, 0))
    return Lab(tmp_path, monkeypatch)


@pytest.fixture
def stored(tmp_path):
    """A trial of four cases of the example, shortened, as format version 1 wrote it. Never regenerate it."""
    with tarfile.open(ROOT / "fixtures" / "trials" / "v1.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    return tmp_path / "v1"


@pytest.fixture
def example(tmp_path):
    write_example(tmp_path / "desk")
    return tmp_path / "desk"
