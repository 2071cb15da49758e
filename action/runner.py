"""The Action's interface to GitHub's runner: inputs, outputs, the event and the job summary.

This module runs before anything is installed, so it uses only the standard library.
"""

import json
import os
import shlex
import subprocess
import sys
from pathlib import Path
from typing import Any, Literal, NoReturn


def given(name: str) -> str:
    """Return the Action's input `name`, which `action.yml` passes as an environment variable, or ""."""
    return os.environ.get(f"AUDIT_{name.upper().replace('-', '_')}", "").strip()


def words(name: str) -> list[str]:
    """Split the Action's input `name` into words as a shell would, but expand nothing."""
    try:
        return shlex.split(given(name).replace("\\\n", " "))
    except ValueError as error:
        stop(f"The input {name} cannot be split into words: {error}.")


def event() -> dict[str, Any]:
    payload: dict[str, Any] = json.loads(Path(os.environ["GITHUB_EVENT_PATH"]).read_bytes())
    return payload


def work_folder() -> Path:
    """Return the path of the folder for this use of the Action, which is named after its `name` input.

    It is outside the checkout, since the traces in it hold prompts.
    """
    return Path(os.environ["RUNNER_TEMP"], f"boundary-audit-{given('name')}")


def set_output(name: str, value: object) -> None:
    _append("GITHUB_OUTPUT", f"{name}={value}\n")


def summarise(markdown: str) -> None:
    _append("GITHUB_STEP_SUMMARY", f"{markdown}\n")


def annotate(level: Literal["notice", "warning", "error"], message: str) -> None:
    """Show a message as an annotation on the workflow run's page.

    Line breaks are escaped, since one could start a new workflow command.
    """
    escaped = message.replace("%", "%25").replace("\r", "%0D").replace("\n", "%0A")
    sys.stdout.buffer.write(f"::{level} title=boundary-audit::{escaped}\n".encode(errors="replace"))
    sys.stdout.flush()


def stop(message: str) -> NoReturn:
    annotate("error", message)
    summarise(f"**The check did not run.** {message}")
    set_output("status", "error")
    sys.exit(2)


def boundary_audit(*arguments: str, **options: Any) -> "subprocess.CompletedProcess[str]":
    """Run `boundary-audit` with these arguments, passing `options` to `subprocess.run`.

    Python's `-I` keeps the project's own modules from shadowing ours.
    """
    start = [sys.executable, "-I", "-c", "from auditor.cli import main; main(prog_name='boundary-audit')"]
    return subprocess.run([*start, *arguments], check=False, encoding="utf-8", errors="replace", **options)


def _append(variable: str, text: str) -> None:
    with Path(os.environ[variable]).open("a", encoding="utf-8", errors="replace") as file:
        file.write(text)
