"""Standard streams as a shell may leave them."""

import subprocess
import sys
from pathlib import Path

import pytest

import auditor

pytestmark = pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs Linux's devices")
ROWS = "run,agent,model,input_tokens,output_tokens\n" + "".join(
    f"{run},lead,gpt-4.1,{{0}},200\n" for run in range(6)
)
CHECK = "check same.csv --baseline baseline.json"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("streams")
    (folder / "same.csv").write_text(ROWS.format(2000))
    (folder / "dearer.csv").write_text(ROWS.format(9000))
    auditor.save_audit(auditor.audit(folder / "same.csv"), folder / "baseline.json")
    return folder


def shell(folder, line):
    root = str(Path(auditor.__file__).parents[1])
    start = f"import sys; sys.path.insert(0, {root!r}); from auditor.cli import main; main()"
    command = ["sh", "-c", f'"$0" -c "$1" {line}', sys.executable, start]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)


@pytest.mark.parametrize("redirection", ["-o /dev/stdout >> log", "-o /dev/fd/3 3>> log"])
def test_a_report_is_added_to_a_log(folder, redirection):
    (folder / "log").write_text("earlier\n")
    assert shell(folder, f"audit baseline.json --format json {redirection}").returncode == 0
    assert (folder / "log").read_text().startswith("earlier\n{")


@pytest.mark.parametrize(
    ("line", "code"),
    [
        (f"{CHECK} >&- 2>&- <&-", 0),
        (f"{CHECK} > /dev/full 2> /dev/full", 0),
        ("check dearer.csv --baseline baseline.json > /dev/full", 1),
        ("audit baseline.json >&-", 2),
        ("audit --help > /dev/full", 2),
        ("audit --nonsense 2> /dev/full", 2),
    ],
)
def test_a_closed_or_full_stream_is_no_bug_and_changes_no_verdict(folder, line, code):
    done = shell(folder, line)
    assert (done.returncode, "Traceback" in done.stderr) == (code, False)
