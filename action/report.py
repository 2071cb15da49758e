"""The Action's step that checks the recording against the baseline, and publishes the result.

A failure to publish gives a warning, and never changes the verdict.
"""

import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager

import github_api
import history_branch
import msgspec
import runner

import auditor
from reports.check.document import Check
from reports.check.formats import render
from reports.escape import markdown_block

_MOST_ERROR_CHARS = 4_000


class NoResultError(Exception):
    """A command failed. The message is the end of what it printed."""


def main() -> int:
    branch, name = runner.given("history-branch"), runner.given("name")
    exit_code = int(runner.given("exit-code"))
    if branch:
        with _warning("The history could not be read", "contents: read"):
            history_branch.download(branch, name, runner.work_folder() / "history")
    try:
        check = _checked()
    except NoResultError as error:
        evals = f" The evals exited with code {exit_code}." if exit_code else ""
        runner.annotate("error", f"The check could not be made.{evals} {error}")
        _publish("error", f"**The check could not be made.**{evals}\n\n{markdown_block(str(error))}\n")
        return 2
    html = runner.work_folder() / "check.html"
    html.write_text(render(check, "html"), encoding="utf-8")
    runner.set_output("html", html)
    runner.set_output("result", runner.work_folder() / "check.json")

    markdown = render(check, "markdown")
    if not _evals_finished(exit_code, check):
        sentence = (
            f"The evals exited with code {exit_code}, so the runs may be incomplete. See the job's log."
        )
        runner.annotate("error", sentence)
        _publish(
            "fail", f"**Failed. {sentence}** The runs that were recorded compare as follows.\n\n{markdown}"
        )
        return 1
    if exit_code:
        runner.annotate("warning", "Some evals failed. The check judges their scores against the baseline's.")
    runner.annotate(
        "notice" if check.status == "pass" else "warning" if check.passed else "error", check.headline
    )
    _publish(check.status, markdown)
    if branch and _is_on_default_branch():
        _add_to_history(branch, name, check)
    return 0 if check.passed else 1


def _checked() -> Check:
    folder = runner.work_folder()
    system, scores = (
        [f"--{key}={runner.given(key)}"] if runner.given(key) else [] for key in ("system", "scores")
    )
    history = [f"--history={folder / 'history'}"] if (folder / "history").is_dir() else []
    audit, result = folder / "audit.json", folder / "check.json"
    # The audit is saved, because the history needs it too.
    _run("audit", str(folder / "traces"), *system, *scores, f"--output={audit}")
    options = [f"--baseline={runner.given('baseline')}", *system, *history, *runner.words("check-options")]
    _run("check", str(audit), *options, "--format=json", f"--output={result}")
    if not result.is_file():  # Python also exits with 1 if it crashes
        raise NoResultError("`check` wrote no result. See the job's log.")
    return msgspec.json.decode(result.read_bytes(), type=Check)


def _run(command: str, *arguments: str) -> None:
    environment = {key: value for key, value in os.environ.items() if key != "AUDIT_TOKEN"}
    done = runner.boundary_audit(command, *arguments, stderr=subprocess.PIPE, env=environment)
    # A name from a trace must not start a line, where it could be a workflow command.
    sys.stderr.writelines(f"{command}: {line}\n" for line in done.stderr.splitlines())
    if done.returncode not in ((0, 1) if command == "check" else (0,)):
        raise NoResultError(done.stderr.strip()[-_MOST_ERROR_CHARS:])


def _evals_finished(exit_code: int, check: Check) -> bool:
    """Whether the evals ran to their end, going by their exit code.

    Test runners exit with 1 if any case fails. That counts as finished if the check compared scores and no
    case is missing, since the check then judges the failures.
    """
    is_scored = any(result.name == "quality" and result.measured for result in check.results)
    return exit_code == 0 or (exit_code == 1 and is_scored and not check.pairing.missing)


def _publish(status: str, markdown: str) -> None:
    runner.set_output("status", status)
    runner.summarise(markdown)
    pull = runner.event().get("pull_request")
    if pull and runner.given("comment").lower() != "false":
        run = "{GITHUB_SERVER_URL}/{GITHUB_REPOSITORY}/actions/runs/{GITHUB_RUN_ID}".format_map(os.environ)
        footer = f"For {pull['head']['sha']}, from [this run]({run})."
        with _warning("The comment could not be posted", "pull-requests: write"):
            marker = f"<!-- boundary-audit: {runner.given('name')} -->"
            github_api.keep_comment(pull["number"], marker, f"{markdown}\n{footer}\n")


def _is_on_default_branch() -> bool:
    """Whether this workflow run is of the default branch's own code.

    The event matters too: `pull_request_target`, for one, has that branch's ref but may run other code.
    """
    default = runner.event().get("repository", {}).get("default_branch")
    is_own_code = os.environ["GITHUB_EVENT_NAME"] in ("push", "schedule", "workflow_dispatch")
    return is_own_code and os.environ["GITHUB_REF"] == f"refs/heads/{default}"


def _add_to_history(branch: str, name: str, check: Check) -> None:
    if os.environ["GITHUB_REF"] == f"refs/heads/{branch}":
        runner.annotate("warning", "Nothing was added to the history: history-branch is the default branch.")
    elif any(result.name == "coverage" and result.status == "fail" for result in check.results):
        runner.annotate("warning", "Nothing was added to the history, since some of the traces were lost.")
    else:
        entry = runner.work_folder() / "entry.json"
        auditor.save_baseline(auditor.load_audit(runner.work_folder() / "audit.json"), entry)
        with _warning("Nothing was added to the history", "contents: write"):
            history_branch.add(branch, name, entry)


@contextmanager
def _warning(what: str, permission: str) -> Iterator[None]:
    """Turn a GitHub API error in the block into a warning that starts with `what`.

    If access was denied, the warning names the job `permission` to grant.
    """
    try:
        yield
    except github_api.ApiError as error:
        remedy = f" Give the job the permission `{permission}`." if error.status in (403, 404) else ""
        runner.annotate("warning", f"{what}: {error}.{remedy}")


if __name__ == "__main__":
    sys.exit(main())
