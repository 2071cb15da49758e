"""The Action's first step: skip a fork, validate the inputs, and compute the install's cache key.

The inputs are validated here so that a mistake costs no money.
"""

import hashlib
import os
import platform
import re
import shutil
import sys
from datetime import UTC, datetime
from pathlib import Path

import runner

_INSTALLED = ("pyproject.toml", "auditor/**/*", "gates/**/*", "reports/**/*")
_SHELL_OPERATORS = {"&&", "||", "|", ";", ">", ">>", "<", "&", "2>&1"}
_SKIPPED = (
    "The check was skipped, because this change comes from a fork. A fork gets no model keys, and its code "
    "must not run with them. To check it, review it and push it to a branch of this repository."
)


def main() -> None:
    if _is_from_fork():
        runner.annotate("warning", _SKIPPED)
        runner.summarise(f"**Skipped.** {_SKIPPED}")
        runner.set_output("status", "skipped")
        return
    _check_inputs()
    shutil.rmtree(runner.work_folder(), ignore_errors=True)  # an earlier step may have had the same name
    runner.work_folder().mkdir()
    venv = Path(os.environ["RUNNER_TEMP"], "boundary-audit.venv")
    runner.set_output("venv", venv)
    runner.set_output("python", venv / ("Scripts/python.exe" if os.name == "nt" else "bin/python"))
    runner.set_output("cache-key", _cache_key(venv))


def _is_from_fork() -> bool:
    """Whether the event's code comes from another repository.

    Names are compared, since GitHub's `fork` flag is also true for a fork's own branches. A deleted fork has
    no name.
    """
    event = runner.event()
    if pull := event.get("pull_request"):
        source = pull["head"].get("repo")
    elif run := event.get("workflow_run"):
        source = run.get("head_repository")
    else:
        return False
    return bool((source or {}).get("full_name") != os.environ["GITHUB_REPOSITORY"])


def _check_inputs() -> None:
    if not re.fullmatch(r"[A-Za-z0-9]+([._-][A-Za-z0-9]+)*", runner.given("name")):
        runner.stop("The input name must be letters and digits, with single `.`, `_` or `-` between them.")
    command = runner.words("command")
    runner.words("check-options")
    if not command:
        runner.stop("The input command is empty. Give the command that runs the evals: `pytest evals/`.")
    if _SHELL_OPERATORS.intersection(command) or re.match(r"\w+=", command[0]):
        runner.stop("The input command runs without a shell. Put it in a script, or in `sh -c '...'`.")
    if not Path(runner.given("baseline")).is_file():
        runner.stop(
            "The file that the input baseline names is missing. Record the evals, save it with "
            "`boundary-audit check TRACES --baseline FILE --update-baseline`, and commit it."
        )


def _cache_key(venv: Path) -> str:
    """Return the GitHub cache key for `venv`, the virtual environment in which boundary-audit is installed.

    It hashes our source files and the interpreter. The month is in it too, so that the price table stays
    fresh.
    """
    root = Path(__file__).resolve().parent.parent
    digest = hashlib.sha256(f"{sys.executable} {sys.version} {platform.machine()} {venv}".encode())
    for path in sorted(path for pattern in _INSTALLED for path in root.glob(pattern)):
        if path.is_file() and "__pycache__" not in path.parts:
            digest.update(path.relative_to(root).as_posix().encode() + path.read_bytes())
    image = os.environ.get("ImageOS", sys.platform)  # noqa: SIM112  (the runner spells it so)
    return f"boundary-audit-{image}-{datetime.now(UTC):%Y-%m}-{digest.hexdigest()[:20]}"


if __name__ == "__main__":
    main()
