"""Whole trials of a scripted project, through the real recorder."""

import json
import signal
import subprocess
import sys
import time
from functools import partial

import psutil
import pytest
from click.testing import CliRunner
from msgspec.structs import replace

import auditor
from auditor import InputError, record
from auditor.cli import main
from auditor.trials import launch, provider, tree
from auditor.trials.folder import Folder


def notes(trial):
    return {note.code: note for note in trial.notes}


def test_a_saving_is_measured_and_nothing_leaks(lab):
    (lab.project / ".env").write_text("API_KEY=sk-not-for-sharing\n")
    lab.output, original = lab.project / "trial", tree.hashes(lab.project)
    run = CliRunner().invoke(main, lab.arguments("--margin", 0.5, "--strict"))

    assert run.exit_code == 0, run.output
    assert run.stderr.index("PLAN") < run.stderr.index("of $20.00 spent")
    assert "Adopt: the patch cut cost by" in run.stdout
    result = json.loads((lab.output / "trial.json").read_text())
    assert (result["verdict"], result["cases"], result["changes"]) == ("adopt", 3, [])
    assert result["spent_usd"] == pytest.approx(lab.billed_usd, abs=1e-5)
    assert result["cost_ratio"]["low"] < result["cost_ratio"]["estimate"] == pytest.approx(0.5, abs=0.03)
    assert (result["predicted_cost_ratio"], result["pass_rate"]["after"]) == (None, 1.0)
    after = auditor.audit(lab.output / "after")
    assert (after.totals.runs, after.quality.pass_rate) == (3, 1.0)
    assert after.totals.cost_usd == pytest.approx(result["spending"]["after_usd"], abs=1e-5)

    assert all(".env" in entry["files"] and "trial" not in entry["files"] for entry in lab.ledger)
    assert all(name.startswith("trial/") for name in tree.changed(original, tree.hashes(lab.project)))
    assert not list(lab.project.rglob("__pycache__"))
    stored = b"".join(path.read_bytes() for path in lab.output.rglob("*") if path.is_file())
    assert b"API_KEY=****" in stored
    assert b"sk-not-for-sharing" not in stored

    calls = len(lab.ledger)
    assert lab.trial(margin=0.5).verdict == "adopt"
    assert len(lab.ledger) == calls


def test_a_more_expensive_patch_is_rejected_at_the_first_look(lab):
    lab.set(CASES=12)
    lab.patch(PROMPT='"Think again."', CALLS=2)
    run = CliRunner().invoke(main, lab.arguments())
    assert run.exit_code == 1, run.output
    assert (lab.saved.verdict, lab.saved.look, lab.saved.cases) == ("reject", 1, 4)
    assert [entry["prompt"][0] for entry in lab.ledger] == list("A" + "AATTTT" + "TTTTAA")


def test_an_empty_budget_loses_nothing_and_other_inputs_are_not_mixed_in(lab):
    lab.list_cases(4)
    stopped = lab.trial(0.105)
    assert (stopped.verdict, stopped.reason, stopped.cases) == ("inconclusive", "budget", 2)
    assert "small_budget" in notes(stopped)
    assert lab.billed_usd <= 0.105

    settings = lab.project / "src/app/settings.py"
    text, patch = settings.read_text(), lab.patch_file.read_text()
    settings.write_text(text.replace("gpt-4.1", "gpt-4o"))
    with pytest.raises(InputError, match=r"the project \(src/app/settings.py\) changed"):
        lab.trial()
    settings.write_text(text)
    lab.patch(TOKENS=1)
    lab.command.append("-q")
    with pytest.raises(
        InputError, match=r"the command, the change or patch that is tried and --repeats.* changed"
    ):
        lab.trial(margin=0.9)
    lab.patch_file.write_text(patch)
    lab.command.pop()
    (lab.output / "change.patch").write_text("")
    with pytest.raises(InputError, match=r"change\.patch changed"):
        lab.trial()
    (lab.output / "change.patch").write_text(patch)

    finished = lab.trial()
    assert (finished.verdict, finished.cases, finished.more_cases) == ("quality_unproven", 4, 21)
    assert len(lab.ledger) == 1 + 2 * 4
    assert finished.spent_usd == pytest.approx(lab.billed_usd, abs=1e-5)


@pytest.mark.parametrize(
    "number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL], ids=lambda number: number.name
)
def test_a_trial_that_is_ended_resumes(lab, number):
    scratch = lab.root / "tmp"
    scratch.mkdir()
    lab.set(HANG="after:*", TMPDIR=scratch)
    command = [sys.executable, "-c", "from auditor.cli import main; main()", *lab.arguments()]
    heed_ctrl_c = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)  # a background job inherits "ignore"
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, preexec_fn=heed_ctrl_c) as process:
        while not (lab.root / "hanging").exists():
            assert process.poll() is None, process.stderr.read()
            time.sleep(0.05)
        process.send_signal(number)
        errors = process.stderr.read()
    evals = [psutil.Process(pid) for pid in {entry["pid"] for entry in lab.ledger} if psutil.pid_exists(pid)]
    _, alive = psutil.wait_procs(evals, timeout=1)
    assert [each for each in alive if each.status() != psutil.STATUS_ZOMBIE] == []
    if number == signal.SIGKILL:
        assert lab.saved.reason == "running"
    else:
        assert (process.returncode, lab.saved.reason) == (130, "interrupted")
        assert "the same command resumes" in errors
    deadline_s = time.monotonic() + 20
    while list(scratch.iterdir()):  # after a kill, another process removes the copies
        assert time.monotonic() < deadline_s
        time.sleep(0.05)

    lab.set(HANG="")
    assert lab.trial().cases == 3
    assert len(lab.ledger) == 1 + 2 * 3 + 1  # only the case in flight ran again
    assert lab.saved.spent_usd == pytest.approx(lab.billed_usd, abs=1e-5)
    assert len(list((lab.output / "after").iterdir())) == 3


def test_a_runaway_case_and_a_hanging_one_are_stopped_and_fail(lab):
    lab.set(RUNAWAY="after:0", HANG="after:1")
    result = lab.trial(4, case_timeout_s=3)
    assert sorted(pair.after.passed for pair in result.pairs) == [0, 0, 1]
    assert notes(result)["runaway"].names == ["evals/eval_agent.py::test_answer[0] (after)"]
    assert notes(result)["timeout"].names == ["evals/eval_agent.py::test_answer[1] (after)"]
    assert lab.billed_usd < 2


@pytest.mark.parametrize(
    ("runaway", "most_usd"), [("*:*", 0.9), ("after:*", 1.6)], ids=["first case", "later"]
)
def test_the_budget_stops_a_case_in_flight(lab, runaway, most_usd):
    lab.list_cases()
    lab.set(RUNAWAY=runaway, SLOWS_AT_USD=most_usd - 0.4)
    result = lab.trial(1, case_budget_usd=None if runaway == "*:*" else 100)
    assert result.reason == "budget"
    assert lab.billed_usd < most_usd


def test_a_fault_of_the_provider_is_retried_and_then_voids_the_pair(lab):
    lab.list_cases(4)
    lab.set(LIMITED="after:0", LIMITED_ONCE="after:1", FAIL="after:2")
    result = lab.trial()
    assert sorted((pair.case, pair.after.passed) for pair in result.pairs) == [
        ("1", 1),
        ("2", 0),
        ("3", 1),
    ]
    assert (notes(result)["faults"].counts, notes(result)["faults"].names) == (
        [0, 4],
        ["0"],
    )


def test_an_outage_pauses_the_trial_and_voids_no_pair(lab):
    lab.list_cases()
    lab.set(LIMITED="after:*")
    assert lab.trial().reason == "provider_down"
    lab.set(LIMITED="")
    assert lab.trial().cases == 3


def test_each_listed_case_starts_from_a_fresh_copy(lab):
    (lab.root / "cases.txt").write_bytes("\ufeff1\r\n\r\n2 \r\n2\r\n".encode())
    lab.command = [sys.executable, "-m", "app.agent", "{case}"]
    lab.patch(PROMPT='"Be brief."', WRONG="(2,)")
    result = lab.trial(cases=lab.root / "cases.txt", repeats=2)
    assert sorted((pair.case, pair.before.passed, pair.after.passed) for pair in result.pairs) == [
        ("1", 1, 1),
        ("2", 1, 0),
    ]
    assert len(lab.ledger) == 1 + 2 * 2 * 2
    assert not any("written-by-the-case" in entry["files"] for entry in lab.ledger)
    assert "repeated_lines" in notes(result)


def test_a_dry_run_calls_no_model_and_writes_nothing(lab):
    run = CliRunner().invoke(main, lab.arguments("--dry-run"))
    assert run.exit_code == 0, run.output
    assert "3 cases will run in both arms" in run.stdout
    assert lab.ledger == []
    assert not lab.output.exists()


def test_a_model_with_no_price_is_refused_with_a_remedy_that_works(lab):
    lab.list_cases()
    lab.patch(PROMPT='"Be brief."', MODEL='"our-own-model"')
    with pytest.raises(InputError, match="no price for our-own-model") as refusal:
        lab.trial()
    assert sum(entry["prompt"] == "Be brief." for entry in lab.ledger) == 1
    prices = lab.project / "system.yaml"
    prices.write_text("\n".join(line[4:] for line in str(refusal.value).split("\n")[2:]))
    assert lab.trial().spent_usd == pytest.approx(lab.billed_usd, abs=1e-5)


@pytest.mark.parametrize(
    ("behaviour", "message"),
    [
        ({"SILENT": "*:*"}, "no span of a model call arrived from 3 cases"),
        ({"SILENT": "after:*"}, "no span of a model call arrived from it"),
        ({"NO_USAGE": "*:*"}, "logged no token counts"),
        ({"FAIL": "*:*"}, "failed in all of 3 runs"),
        ({"REPLAY": "*:*"}, "a response cache replayed"),
    ],
)
def test_runs_that_cannot_measure_the_patch_are_an_error(lab, behaviour, message):
    lab.list_cases()
    lab.set(**behaviour)
    with pytest.raises(InputError, match=message):
        lab.trial()
    assert (lab.saved.verdict, lab.saved.reason, lab.saved.cases) == ("inconclusive", "error", 0)


def test_an_import_of_the_original_is_an_error_and_a_corrected_project_starts_again(lab):
    conftest = lab.project / "conftest.py"
    conftest.write_text(f"import app\napp.__path__[:] = [{str(lab.project / 'src' / 'app')!r}]\n")
    with pytest.raises(InputError, match="from the project itself"):
        lab.trial()
    conftest.unlink()
    result = lab.trial()
    assert (result.cases, "restarted" in notes(result)) == (3, True)
    assert result.spent_usd == pytest.approx(lab.billed_usd, abs=1e-5)


def test_a_patch_that_does_nothing_is_no_result(lab):
    lab.list_cases()
    lab.set(DETERMINISTIC="*:*")
    lab.patch(UNUSED=1)
    result = lab.trial()
    assert (result.verdict, result.reason) == ("inconclusive", "no_effect")
    assert {"unseen_change", "same_usage"} <= notes(result).keys()


def test_a_patch_to_code_that_never_runs_stops_the_trial(lab):
    lab.list_cases()
    (lab.project / "unused.py").write_text("A = 1\n")
    lab.patch("unused.py", A=2)
    result = lab.trial()
    assert (result.reason, result.cases, notes(result)["not_imported"].names) == (
        "not_patched",
        0,
        ["unused.py"],
    )


def test_a_case_with_no_model_call_or_no_usage_is_not_counted_as_free(lab):
    lab.list_cases(4)
    lab.set(SILENT="*:0", NO_USAGE="after:1", FAIL="after:2")
    result = lab.trial(scored=False)
    assert sorted((pair.case, pair.after.cost_usd is None) for pair in result.pairs) == [
        ("1", True),
        ("2", True),
        ("3", False),
    ]
    assert {"no_model_call", "cost_unknown", "unlogged_calls"} <= notes(result).keys()
    assert result.pass_rate.before is None


@pytest.mark.parametrize(
    ("file", "values", "message"),
    [
        ("evals/eval_agent.py", {"answer": "bool"}, "the patch edits the evals"),
        (".env", {"MODEL": "small"}, "quotes a secret"),
        ("src/app/settings.py", {"BROKEN": "("}, "in the patched copy"),
        (
            "src/app/settings.py",
            {"__import__('os').environ['CASES']": "'2'"},
            "other tests than the original",
        ),
    ],
)
def test_a_patch_that_cannot_be_tried_is_refused_before_any_call(lab, file, values, message):
    (lab.project / ".env").write_text("API_KEY=sk-not-for-sharing\n")
    lab.patch(file, **values)
    with pytest.raises(InputError, match=message):
        lab.trial()
    assert lab.ledger == []
    assert not (lab.output / "change.patch").exists()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"budget_usd": float("nan")}, "--budget"),
        ({"margin": 10}, "--margin"),
        ({"repeats": 0}, "--repeats"),
        ({"collapse": "a"}, "--patch is the whole change"),
        ({"cases": __file__}, "put {case} in the command"),
        ({"system": __file__}, "the project's folder"),
        ({"output": "/"}, "must not be the project"),
        ({"patch": "missing.patch"}, "missing.patch: cannot be read"),
        ({"patch": None}, "give --patch FILE"),
    ],
)
def test_bad_arguments(lab, options, message):
    with pytest.raises(InputError, match=message):
        lab.trial(**options)
    assert lab.ledger == []


def test_a_command_that_runs_no_case_is_an_error(lab):
    (lab.project / "conftest.py").write_text(
        "def pytest_runtestloop(session):\n    assert session.config.option.collectonly, 'no database'\n"
    )
    with pytest.raises(InputError, match=r"(?s)ran none of its cases.*no database"):
        lab.trial()


def test_a_case_that_only_the_patch_skips_has_failed(lab):
    (lab.project / "conftest.py").write_text(
        "import pytest\nfrom app import agent\n"
        "def pytest_runtest_setup(item):\n"
        "    if agent.is_on('SKIP', item.callspec.params['case']):\n        pytest.skip()\n"
    )
    lab.set(SKIP="*:0 after:1")
    assert sorted(pair.after.passed for pair in lab.trial().pairs) == [0, 1]


@pytest.mark.parametrize(
    ("report", "is_fault"),
    [
        ("E   openai.RateLimitError: Error code: 429", True),
        ("E   pydantic_ai.exceptions.ModelHTTPError: status_code: 503, model_name: m", True),
        ("anthropic.APIConnectionError: Connection error.", True),
        ("E   openai.BadRequestError: Error code: 400 - the prompt has 500 tokens too many", False),
        ("E   AssertionError: assert 'retry' in 'You hit the rate limit.'", False),
        ("E   KeyError: 429", False),
    ],
)
def test_what_is_a_fault_of_the_provider(report, is_fault):
    assert provider.has_fault([], report) is is_fault


def test_cases_may_run_in_parallel(lab):
    lab.set(CASES=2)
    lab.command += ["-p", "xdist", "-n", "2"]
    result = lab.trial()
    assert (result.cases, len(lab.ledger)) == (2, 5)
    assert result.spent_usd == pytest.approx(lab.billed_usd, abs=1e-5)


def test_a_model_request_with_no_span_is_an_error(lab, monkeypatch):
    lab.list_cases()
    monkeypatch.setattr(
        launch, "record", lambda *args, **options: replace(record(*args, **options), untraced_requests=1)
    )
    with pytest.raises(InputError, match="1 model request had no span"):
        lab.trial()


def test_a_response_with_no_usage_on_a_span_is_an_error_only_if_the_case_passed(lab, monkeypatch):
    lab.list_cases(1)
    monkeypatch.setattr(
        launch, "record", lambda *args, **options: replace(record(*args, **options), unreported_responses=1)
    )
    with pytest.raises(InputError, match="1 model request had no span"):
        lab.trial()
    lab.set(FAIL="*:*")  # the failure may have cancelled the call
    with pytest.raises(InputError, match="the evals failed in all"):
        lab.trial(output=lab.root / "another")


def test_cases_whose_spans_were_lost_run_again(lab, monkeypatch):
    lab.list_cases(1)
    losses = iter([{}, {"cut short": 1}])
    monkeypatch.setattr(
        launch, "record", lambda *args, **options: replace(record(*args, **options), refused=next(losses, {}))
    )
    result = lab.trial()
    assert (result.cases, len(lab.ledger), "lost_spans" in notes(result)) == (1, 4, True)


@pytest.mark.parametrize(("text", "message"), [(" \n", "holds no cases"), ("a case\0 in binary", "a NUL")])
def test_a_file_with_no_usable_case_is_refused(lab, text, message):
    lab.list_cases()
    lab.cases_file.write_text(text)
    with pytest.raises(InputError, match=message):
        lab.trial()


def test_a_command_that_is_not_pytest_needs_cases(lab):
    lab.command = ["make", "evals"]
    with pytest.raises(InputError, match="--cases"):
        lab.trial(dry_run=True)


def test_a_folder_that_is_in_use_is_refused(lab):
    with pytest.raises(InputError, match="not a trial's folder"):
        lab.trial(output=lab.project / "evals")
    with Folder(lab.output).locked(), pytest.raises(InputError, match="another trial is running"):
        lab.trial()
