"""The ways of starting a child and of hearing back that newer versions added."""

import json

import pytest

from auditor.probes import fingerprint
from tests.readers.logs.claude_lines import Log, asking, child, notification, text, tool
from tests.readers.logs.support import inputs, only_run, read

REPORT = "First line.\n" + "Found it. " * 200
FRAMED = "[Subagent hand-back] The report follows:\n  " + REPORT.replace("\n", "\n  ")
POINTER = 'The report was delivered to you as a message from "a1".'


def handed_back(log, second):
    message = {"type": "queued_command", "prompt": f'<agent-message from="a1">\n{FRAMED}\n</agent-message>'}
    return log.add(second, "attachment", attachment=message)


def mail(sender, body):
    return f'<teammate-message teammate_id="{sender}">\n{body}\n</teammate-message>'


def only_crossing(folder, main, below=None):
    (crossing,) = only_run(folder, {"s.jsonl": main, "c.jsonl": below or child()}).crossings
    return crossing


def test_a_hand_back_is_the_answer_and_its_pointer_is_not(tmp_path):
    main = handed_back(asking().result(8, "t1", POINTER, agentId="a1"), 8).call(10, "m2", 1600)
    crossing = only_crossing(tmp_path, main)
    assert (crossing.answer.fingerprint, crossing.returned_at) == (fingerprint(REPORT), 1)
    assert len(REPORT) < crossing.answer.chars < len(REPORT) + 150
    assert not crossing.answer_in_parts


def test_a_hand_back_does_not_hide_a_later_failure(tmp_path):
    main = handed_back(asking().launched(3, "t1", "a1"), 7).call(8, "m2", 1600)
    crossing = only_crossing(
        tmp_path, main.says(9, notification("a1", "failed", POINTER)).call(10, "m3", 1700)
    )
    assert (crossing.outcome, crossing.answer.fingerprint) == ("error", fingerprint(REPORT))
    assert (crossing.returned_at, crossing.answer_in_parts) == (1, True)


def test_probes_see_a_report_without_its_frame(tmp_path):
    result = (
        f"  <tools-used-before-summary>Read</tools-used-before-summary>\n{FRAMED}\nagentId: a1 (to go on)"
    )
    answer = only_crossing(tmp_path, asking().result(8, "t1", result)).answer
    assert (answer.fingerprint, answer.chars) == (fingerprint(REPORT.rstrip()), len(result))


def send(main, second, result):
    main.call(second, "m2", 1100, tool("t2", "SendMessage", to="a1", message="And the lexer?"))
    return main.result(second + 1, "t2", json.dumps(result))


def test_a_message_that_resumes_a_child_is_a_crossing_of_its_own(tmp_path):
    main = send(asking().result(8, "t1", "In parse.py.", agentId="a1"), 10, {"resumedAgentId": "a1"})
    notice = notification("a1", result="In lex.py.").replace(
        "<status>", "<tool-use-id>t2</tool-use-id><status>"
    )
    main.call(12, "m3", 1200).says(15, notice).call(16, "m4", 1300)
    run = only_run(tmp_path, {"s.jsonl": main, "c.jsonl": child().says(11, "More.").call(14, "a1-3", 950)})
    assert [(c.agent, c.background, c.returned_at, inputs(run.threads[c.child])) for c in run.crossings] == [
        ("Explore", False, 1, [500, 900]),
        ("Explore", True, 3, [950]),
    ]
    assert run.crossings[1].answer.fingerprint == fingerprint("In lex.py.")


def test_later_answers_of_a_child_that_was_only_woken_add_up(tmp_path):
    first, second = notification("a1", result="Half."), notification("a1", result="The other half.")
    once = asking().launched(3, "t1", "a1").says(8, first)
    single = only_crossing(tmp_path / "once", once).answer.chars
    main = send(once, 9, {"success": True}).says(15, second).says(15, second).call(16, "m3", 1200)
    assert only_crossing(tmp_path / "twice", main).answer.chars == 2 * single + 10


@pytest.mark.parametrize(
    ("result", "details"),
    [
        ("Cut short.", {"turnLimit": {"turns": 2}, "agentId": "a1"}),
        ("  NOTE: this agent stopped at its 2-turn limit before finishing.\nagentId: a1", {}),
    ],
)
def test_a_child_that_ran_out_of_turns(tmp_path, result, details):
    assert only_crossing(tmp_path, asking().result(8, "t1", result, **details)).outcome == "limit"


def test_a_child_that_ran_out_of_turns_in_the_background(tmp_path):
    summary = "<summary>Agent stopped at its 2-turn limit (partial result)</summary><result>"
    main = asking().launched(3, "t1", "a1").says(8, notification("a1").replace("<result>", summary))
    assert only_crossing(tmp_path, main).outcome == "limit"


def with_sidecar(main, **said):
    return {
        "s.jsonl": main,
        "s/agent-a1.jsonl": child(),
        "s/agent-a1.meta.json": {"agentType": "reviewer"} | said,
    }


def test_a_forked_skill_is_a_crossing_and_an_inline_one_is_not(tmp_path):
    main = (
        Log()
        .says(0, "Go.")
        .call(2, "m1", 1000, tool("k0", "Skill", skill="style"), tool("k1", "Skill", skill="survey"))
    )
    main.result(2, "k0", "Launching skill: style")
    main.result(
        8,
        "k1",
        'Skill "survey" completed (forked execution).\n\nResult:\nFine.',
        status="forked",
        agentId="a1",
    )
    (crossing,) = only_run(tmp_path, with_sidecar(main.call(9, "m2", 1100))).crossings
    assert (crossing.agent, crossing.tool_at, crossing.child, crossing.returned_at) == ("reviewer", 1, 1, 1)
    assert crossing.answer.fingerprint == fingerprint("Fine.")


def test_a_skill_that_forks_into_the_background(tmp_path):
    main = Log().says(0, "Go.").call(2, "m1", 1000, tool("k1", "Skill", skill="survey"))
    receipt = 'Skill "survey" launched (forked execution, running in the background).'
    main.result(3, "k1", receipt, status="forked", agentId="a1").call(4, "m2", 1100)
    (crossing,) = only_run(
        tmp_path, with_sidecar(main.says(8, notification("a1")).call(9, "m3", 1200))
    ).crossings
    assert (crossing.background, crossing.returned_at, crossing.outcome) == (True, 2, "ok")


@pytest.mark.parametrize("goes_on", [False, True])
def test_a_forking_skill_that_a_person_typed(tmp_path, goes_on):
    output = "<local-command-stdout>Fine.</local-command-stdout>"
    main = Log().says(0, "/survey src").add(8, "system", subtype="local_command", content=output)
    if goes_on:
        main.says(20, "Fix those.").call(21, "m1", 1000)
    run = only_run(tmp_path, with_sidecar(main, isWholeTurn=True))
    (crossing,) = run.crossings
    assert (run.boundary(crossing), crossing.asked_at, crossing.answer.chars) == (
        ("main", "reviewer"),
        None,
        5,
    )
    assert (run.task, crossing.returned_at) == ("/survey", 0 if goes_on else None)


def test_a_teammate_answers_in_its_idle_notification(tmp_path):
    idle = {"type": "idle_notification", "from": "scout"}
    main = asking(name="scout").result(
        3, "t1", "Spawned successfully.", status="teammate_spawned", agentId="a1"
    )
    main.says(8, mail("scout", json.dumps(idle | {"result": REPORT}))).call(9, "m2", 1600)
    crossing = only_crossing(tmp_path, main.says(10, mail("scout", json.dumps(idle))).call(11, "m3", 1700))
    assert (crossing.answer.fingerprint, crossing.returned_at) == (fingerprint(REPORT), 1)


def team(number):
    begin, lead, mate = 100 * number, Log(f"lead{number}"), Log(f"pane{number}")
    spawn = tool(f"t{number}", "Agent", name="counter", prompt="Count.")
    lead.says(begin, "Go.", teamName="stock").call(begin + 1, f"l{number}", 1000, spawn)
    lead.result(begin + 2, f"t{number}", "Spawned successfully.\nagent_id: counter@stock\nname: counter")
    mate.says(begin + 3, mail("team-lead", "Count."), teamName="stock", agentName="counter")
    mate.call(begin + 4, f"p{number}", 500 + number, text("42."))
    return {f"lead{number}.jsonl": lead.says(begin + 5, mail("counter", "42.")), f"pane{number}.jsonl": mate}


def test_a_teammate_in_a_pane_joins_the_run_that_started_it(tmp_path):
    runs, gaps = read(tmp_path, team(0) | team(1))
    assert [[(t.agent, inputs(t)) for t in run.threads] for run in runs] == [
        [("main", [1000]), ("general-purpose", [500 + number])] for number in range(2)
    ]
    assert (gaps, [len(run.files) for run in runs]) == ([], [2, 2])
