import json
import lzma
import os
import random
import socket
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

import auditor
from auditor.cli import main
from auditor.demo import DEMO_SYSTEM, DEMO_TRACES

ROWS = """run,agent,parent,model,input_tokens,output_tokens,tool
1,lead,,gpt-4.1,2000,200,
1,child,lead,gpt-4.1,1240,50,read_file
1,child,lead,gpt-4.1,4290,300,
1,lead,,gpt-4.1,2500,100,
"""


def invoke(*arguments):
    return CliRunner().invoke(main, [str(each) for each in arguments])


@pytest.fixture
def calls(tmp_path):
    path = tmp_path / "calls.csv"
    path.write_text(ROWS)
    return path


def test_the_demo_starts_with_the_decision_fits_80_columns_and_opens_no_connection(monkeypatch):
    monkeypatch.setattr(socket.socket, "connect", lambda *_: pytest.fail("it opened a connection"))
    result = invoke("demo")
    assert result.exit_code == 0
    assert result.stdout.split("\n\n")[1].startswith("Try collapsing 4 of 5 subagents: they pass no gate")
    assert max(map(len, result.stdout.splitlines())) <= 80


def test_the_text_is_page_one_unless_it_is_asked_for_in_full():
    assert "WHAT TO SET" not in invoke("demo").stdout
    assert "WHAT TO SET" in invoke("demo", "--full").stdout


def test_the_demos_json():
    text = invoke("demo", "--format", "json").stdout
    audit = json.loads(text)
    assert (audit["totals"]["model_calls"], audit["totals"]["cost_usd"]) == (86, pytest.approx(1.786652))
    assert [each["child"] for each in audit["boundaries"] if each["verdict"] == "keep"] == [
        "security_reviewer"
    ]
    # The same work was really run with those four inlined.
    assert audit["plan"]["after"]["model_calls"] == 62
    assert audit["plan"]["after"]["cost_usd"] == pytest.approx(1.33946, rel=0.03)
    assert str(DEMO_SYSTEM.parent) not in text


def test_without_a_description_it_says_what_is_at_stake_and_what_would_settle_it():
    decision = auditor.audit(DEMO_TRACES).decision
    assert decision.headline == "It is too early to decide on 4 of 5 subagents: the permissions are unknown."
    assert "an estimated 25% cheaper" in decision.detail
    assert "To settle it" in decision.detail


def test_the_order_of_files_and_spans_does_not_matter(tmp_path):
    exports = [json.loads(line) for line in lzma.decompress(DEMO_TRACES.read_bytes()).splitlines()]
    scopes = [
        scope for each in exports for resource in each["resourceSpans"] for scope in resource["scopeSpans"]
    ]
    spans = [span for scope in scopes for span in scope["spans"]]
    random.Random(1).shuffle(spans)
    for part in range(3):
        export = {"resourceSpans": [{"scopeSpans": [{"scope": scopes[0]["scope"], "spans": spans[part::3]}]}]}
        (tmp_path / f"{part}.json").write_text(json.dumps(export))
    whole, shuffled = auditor.audit(DEMO_TRACES, DEMO_SYSTEM), auditor.audit(tmp_path, DEMO_SYSTEM)
    for section in ("decision", "totals", "agents", "plan", "actions", "backtest", "runs"):
        assert getattr(shuffled, section) == getattr(whole, section)
    assert [(each.gates, each.savings) for each in shuffled.boundaries] == [
        (each.gates, each.savings) for each in whole.boundaries
    ]
    assert auditor.audit(sorted(tmp_path.iterdir(), reverse=True), DEMO_SYSTEM) == shuffled


def test_a_choice_replaces_the_plan(calls):
    plan = json.loads(invoke("audit", calls, "--collapse", "lead:child", "--format", "json").stdout)["plan"]
    assert (plan["collapse"], plan["after"]["model_calls"]) == ([{"parent": "lead", "child": "child"}], 2)
    plan = json.loads(invoke("audit", calls, "--collapse", "", "--format", "json").stdout)["plan"]
    assert plan["after"] == plan["before"]


def test_a_saved_audit_renders_as_the_traces_do(calls, tmp_path):
    saved = tmp_path / "audit.json"
    assert invoke("audit", calls, "--output", saved).stdout == ""
    assert auditor.load_audit(saved) == auditor.audit(calls)
    assert invoke("audit", saved).stdout == invoke("audit", calls).stdout
    assert "holds no traces" in invoke("audit", saved, "--collapse", "child").stderr


def test_a_description_alone_gives_the_design_review():
    audit = auditor.audit(system=DEMO_SYSTEM)
    assert {each.child: each.verdict for each in audit.boundaries if each.verdict != "unknown"} == {
        "security_reviewer": "keep"
    }
    assert {each.gates.compression.status for each in audit.boundaries} == {"unknown"}
    assert (audit.totals.cost_usd, audit.plan.savings.cost_usd) == (None, None)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--collapse", "chlid"], "Did you mean 'child'"),
        (["--model", "child"], "AGENT=MODEL"),
        (["--model", "nobody=gpt-4.1"], "no agent 'nobody'"),
        (["--system", "absent.yaml"], "absent.yaml"),
        (["absent.jsonl"], "absent.jsonl"),
        (["--output", "absent/audit.json"], "cannot be written"),
        (["--output", "absent/"], "is a folder"),
        (["--output", "report.pdf"], "print an audit's HTML report"),
        ([DEMO_SYSTEM], "Give it as --system"),
        (["--system", DEMO_TRACES], "give it without --system"),
    ],
)
def test_bad_usage_gets_a_message(calls, arguments, message):
    result = invoke("audit", calls, *arguments)
    assert (result.exit_code, result.stdout) == (2, "")
    assert message in result.stderr
    assert "Traceback" not in result.stderr


def test_a_path_or_a_flag_before_the_command_gets_the_order(calls):
    assert "comes first: boundary-audit audit" in invoke(calls).stderr
    assert "comes first: boundary-audit init" in invoke("--system", DEMO_SYSTEM, "init", calls).stderr


def test_a_description_among_the_traces_is_pointed_out_and_not_overwritten(calls):
    system = calls.with_name("system.yaml")
    system.write_text("# ours\nagents: {}\n")
    assert "give it with --system" in invoke("audit", calls.parent).stderr
    assert invoke("audit", calls.parent, "--output", system).exit_code == 2
    assert invoke("audit", calls, system, "--system", system).exit_code == 0


def spawn(stream, *arguments):
    program = [sys.executable, "-c", "from auditor.cli import main; main()", *map(str, arguments)]
    return subprocess.run(program, stdout=stream, stderr=stream).returncode


@pytest.mark.parametrize("report_format", ["text", "json"])
def test_a_closed_pipe_does_not_turn_a_failed_check_into_a_pass(report_format):
    saved = Path(__file__).parents[2] / "fixtures" / "audits" / "v1"
    reader, writer = os.pipe()
    os.close(reader)
    with os.fdopen(writer, "wb") as pipe:
        dearer = [saved / "demo.json", "--baseline", saved / "demo-collapsed.json"]
        assert spawn(pipe, "check", *dearer, "--format", report_format) == 1


def test_the_output_never_overwrites_an_input(calls):
    assert invoke("audit", calls, "--output", calls).exit_code == 2
    assert invoke("audit", calls.parent, "--output", calls).exit_code == 2
    assert calls.read_text() == ROWS


def test_nor_an_agents_definition(calls):
    definition = calls.parent / "agents" / "child.md"
    definition.parent.mkdir()
    definition.write_text("---\nname: child\ndescription: Reads.\n---\nRead it.")
    result = invoke("audit", calls, "--system", definition.parent, "--output", definition)
    assert "would overwrite an input" in result.stderr


def test_no_run_exits_with_3(tmp_path):
    (tmp_path / "notes.txt").write_text("Not a trace.")
    result = invoke("audit", tmp_path)
    assert result.exit_code == 3
    assert "notes.txt" in result.stderr


def test_a_damaged_line_is_shown_and_strict_fails_on_it(calls):
    calls.write_text(ROWS + "2,lead,,gpt-4.1,many,1,\n")
    result = invoke("audit", calls, "--format", "json")
    assert (result.exit_code, json.loads(result.stdout)["coverage"]["skipped_lines"]) == (0, 1)
    assert "line 6" in result.stderr
    assert invoke("audit", calls, "--strict").exit_code == 2


def test_a_bug_exits_with_4(calls, monkeypatch):
    monkeypatch.setattr("auditor.study.study.conclude", lambda *_: 1 / 0)
    result = invoke("audit", calls)
    assert result.exit_code == 4
    assert "This is a bug" in result.stderr


def test_a_failed_write_leaves_the_old_file_whole(calls, tmp_path, monkeypatch):
    def disk_full(_):
        raise OSError(28, "No space left on device")

    target = tmp_path / "report.txt"
    target.write_text("old")
    monkeypatch.setattr("os.fsync", disk_full)
    assert "No space left" in invoke("audit", calls, "--output", target).stderr
    assert (target.read_text(), len(list(tmp_path.iterdir()))) == ("old", 2)


@pytest.mark.parametrize(("report_format", "warned"), [("json", True), ("csv", True), ("text", False)])
def test_a_withheld_bill_is_a_warning_where_the_report_has_no_page_one(tmp_path, report_format, warned):
    (path := tmp_path / "calls.csv").write_text(ROWS.replace("2000,200", "90000000,200"))
    assert ("The bill is withheld" in invoke("audit", path, "--format", report_format).stderr) == warned
