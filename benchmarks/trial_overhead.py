"""Measure how much time a trial adds to evals whose cases take two seconds each.

    python -m benchmarks.trial_overhead [--cases N] [--listed]

It runs a whole trial of the tests' scripted project. The project's own start-up is timed apart, and is
left out once for each time that the trial starts the command. `--listed` uses --cases in place of pytest.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

_PROJECT = Path(__file__).parent.parent / "tests" / "trials" / "project"
_CASE_S = 2.0
_PATCH = """--- a/src/app/settings.py
+++ b/src/app/settings.py
@@ -1,2 +1,2 @@
-PROMPT = "Answer at length."
+PROMPT = "Be brief."
 MODEL = "gpt-4.1"
"""


def _timed_s(command: list[str], folder: Path) -> float:
    start_s = time.monotonic()
    subprocess.run(command, cwd=folder, capture_output=True, check=True)
    return time.monotonic() - start_s


def main() -> None:
    parser = argparse.ArgumentParser(description="Time a trial against its evals.")
    parser.add_argument("--cases", type=int, default=30)
    parser.add_argument("--listed", action="store_true")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        root, python = Path(name), [sys.executable, "-B"]
        project = shutil.copytree(_PROJECT, root / "project")
        (root / "change.patch").write_text(_PATCH)
        (root / "cases.txt").write_text("\n".join(map(str, range(given.cases))))
        os.environ.update(
            LEDGER=str(root / "ledger"),
            CASES=str(given.cases),
            CASE_S=str(_CASE_S),
            PYTHONPATH="src",
            PYTEST_DISABLE_PLUGIN_AUTOLOAD="1",
        )
        trial = [*python, "-c", "from auditor.cli import main; main()", "trial", "--system", "."]
        trial += ["--budget", "100", "--output", "../trial", "--patch", "../change.patch"]
        if given.listed:
            trial += ["--cases", "../cases.txt", "--", *python, "-m", "app.agent", "{case}"]
            idle = [*python, "-c", "import app.agent"]
        else:
            trial += ["--", *python, "-m", "pytest", "evals"]
            idle = [*python, "-m", "pytest", "evals", "--collect-only"]
        start_up_s = median(_timed_s(idle, project) for _ in range(5))
        total_s = _timed_s(trial, project)
        calls = [json.loads(line) for line in (root / "ledger").read_text().splitlines()]
    starts = len({call["pid"] for call in calls}) + (0 if given.listed else 2)  # each arm lists its tests
    evals_s = len(calls) * _CASE_S
    overhead_s = total_s - evals_s - starts * start_up_s
    print(f"{total_s:.0f} s in all: {evals_s:.0f} s of evals, and {starts} starts of {start_up_s:.2f} s.")
    print(f"The overhead is {overhead_s:.1f} s, or {overhead_s / evals_s:.0%} of the evals' time.")


if __name__ == "__main__":
    main()
