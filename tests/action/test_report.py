"""The last step of the Action, in this process, on traces that are already recorded."""

import importlib
import json
import shutil
import subprocess
from pathlib import Path

import pytest
from click.testing import CliRunner

import auditor
from auditor.cli import main
from tests.action.stand_in import TOKEN
from tests.conftest import ROOT

MARKER = "<!-- boundary-audit: evals -->"
PERSON = {"login": "someone", "type": "User"}


def write_evals(folder, input_tokens=1000, cases=5, passes=5):
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    rows = [f"r{n},c{n},lead,gpt-4.1,{input_tokens * (n + 2)},10" for n in range(cases)]
    (folder / "calls.csv").write_text("\n".join(["run,case,agent,model,input_tokens,output_tokens", *rows]))
    Path("scores.csv").write_text(
        "\n".join(["case,score", *(f"c{n},{int(n < passes)}" for n in range(cases))])
    )


@pytest.fixture
def report(job, monkeypatch):
    def invoke(*arguments, **_):
        done = CliRunner().invoke(main, arguments)
        return subprocess.CompletedProcess(arguments, done.exit_code, stderr=done.stderr)

    def run(exit_code=0, lost=False, **evals):
        work = job.folder / "temp" / "boundary-audit-evals"
        shutil.rmtree(work, ignore_errors=True)
        write_evals(work / "traces", **evals)
        if lost:
            with (work / "traces" / "calls.csv").open("a") as file:
                file.write("\nr0,c0,lead,gpt-4.1,many,10\n")
        job.set(AUDIT_EXIT_CODE=exit_code)
        return script.main()

    monkeypatch.syspath_prepend(ROOT / "action")
    script = importlib.import_module("report")
    monkeypatch.setattr(script.runner, "boundary_audit", invoke)
    write_evals(Path("before"), passes=4)
    auditor.save_baseline(auditor.audit("before", scores="scores.csv"), "baseline.json")
    job.set(AUDIT_NAME="evals", AUDIT_BASELINE="baseline.json", AUDIT_SCORES="scores.csv", AUDIT_TOKEN=TOKEN)
    return run


def test_one_comment_is_updated_among_many_that_are_left_alone(report, github):
    others = [("<!-- boundary-audit: other -->", github.user), (f"{MARKER} pasted", PERSON)] * 60
    for body, user in others:
        github.comment(body, user)
    assert (report(input_tokens=2000), report()) == (1, 0)
    *rest, ours = (comment["body"] for comment in github.comments)
    assert rest == [body for body, _ in others]
    assert ours.startswith(f"{MARKER}\n**Passed.")


def test_a_personal_token_updates_its_own_comment(report, github):
    github.comment(MARKER)
    github.user = PERSON
    assert (report(), report()) == (0, 0)
    assert [len(comment["body"]) > len(MARKER) for comment in github.comments] == [False, True]


def test_a_refused_comment_warns_and_keeps_the_verdict(report, github, job, capfd):
    github.failures["POST"] = [403]
    assert report() == 0
    assert "permission `pull-requests: write`" in capfd.readouterr().out
    assert job.take("summary").startswith("**Passed.")


def test_the_comment_can_be_turned_off_and_options_reach_the_check(report, github, job):
    job.set(AUDIT_COMMENT="false", AUDIT_CHECK_OPTIONS="--max-cost-increase 200%")
    assert (report(input_tokens=2000), github.requests) == (0, [])


@pytest.mark.parametrize(
    ("exit_code", "evals", "status"),
    [
        (1, {"passes": 4}, "pass"),
        (1, {"cases": 4}, "fail"),
        (2, {}, "fail"),
        (0, {"cases": 4, "passes": 4}, "inconclusive"),
    ],
)
def test_failed_cases_are_for_the_check_to_judge_and_a_crash_is_not(report, job, exit_code, evals, status):
    assert report(exit_code, **evals) == (status == "fail")
    assert job.outputs()["status"] == status


def test_evals_that_fail_without_scores_fail_the_job(report, job):
    auditor.save_baseline(auditor.audit("before"), "baseline.json")
    job.set(AUDIT_SCORES="")
    assert (report(0), report(1)) == (0, 1)


def test_the_default_branch_adds_to_a_history_that_pull_requests_show(report, github, job):
    job.set(AUDIT_HISTORY_BRANCH="audit/history")
    job.event("push", "refs/heads/main")
    assert report() == 0
    job.set(GITHUB_SHA="def5678" + "0" * 33)
    github.failures["PUT"] = [409]
    assert report(input_tokens=2000) == 1  # a rise that was merged belongs in the history too
    files = github.branches["audit/history"]
    assert [path[-12:] for path in files] == ["abc1234.json", "def5678.json"]
    assert github.comments == []

    files["other/20260101T000000-0000000.json"] = files["evals/notes.json"] = next(iter(files.values()))
    job.pull_request()
    assert report() == 0
    history = json.loads(Path(job.outputs()["result"]).read_text())["history"]
    assert [each["cost_per_case_usd"] for each in history] == pytest.approx([0.00808, 0.01608, 0.00808])
    assert "## History" in github.comments[0]["body"]
    assert len(files) == 4


def test_nothing_else_adds_to_the_history(report, github, job):
    job.set(AUDIT_HISTORY_BRANCH="history")
    job.pull_request(name="pull_request_target", ref="refs/heads/main")
    report()
    job.event("push", "refs/heads/topic")
    report()
    job.event("push", "refs/heads/main")
    report(2)
    report(lost=True)
    job.set(AUDIT_HISTORY_BRANCH="main")
    report()
    assert github.branches == {}
