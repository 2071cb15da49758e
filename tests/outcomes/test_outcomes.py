import pytest

import auditor
from auditor.evidence.outcomes import crossing_outcomes, run_outcome, unanswered
from auditor.model import Answer, Crossing, Run, Thread, ToolCall
from reports.formats import render
from tests.scenes import ask, call, cross, run, study, work


def looping(agent="lead", *, at_s=0, tool=None, ending="closed", **fields):
    calls = [call(at_s, 1000, 10, work()), call(at_s + 1, 2000, 10, tool or work())]
    return Thread(agent, calls, ending=ending, **fields)


def answering(agent="lead", *, at_s=0, **fields):
    return Thread(agent, [call(at_s, 1000, fields.pop("output_tokens", 100), **fields)], ending="closed")


@pytest.mark.parametrize(
    ("thread", "outcome"),
    [
        (answering(), "ok"),
        (answering(output_tokens=1, output_chars=0), "no_answer"),
        (answering(output_chars=0), "ok"),  # the exporter left the text out
        (looping(), "no_answer"),
        (looping(ending="limit"), "limit"),
        (looping(ending="ok"), "ok"),
        (looping(ending="unfinished"), "unknown"),
        (looping(ending=None), "unknown"),
        (looping(ending=None, failed_requests=1), "error"),
        (looping(tool=ToolCall("Bash"), ending=None, failed_requests=1), "unknown"),
        (looping(tool=ToolCall("Bash", outcome="interrupted"), ending=None), "interrupted"),
        (looping(tool=work("submitReport")), "ok"),
        (looping(tool=work("exit_loop")), "ok"),
        (looping(tool=work("autocomplete")), "no_answer"),
        (Thread("lead", [call(0, 1000, 10, work())], ending="closed"), "unknown"),
        (Thread("lead", failed_requests=1), "error"),
    ],
)
def test_a_single_agent(thread, outcome):
    assert run_outcome(Run("run", [], [thread])) == outcome


def test_the_last_stage_has_the_last_word():
    threads = [looping("planner"), looping("analyst", at_s=2), answering("writer", at_s=4)]
    scene = run(threads, [cross(0, 1, threads, kind="stage"), cross(1, 2, threads, kind="stage")])
    assert (run_outcome(scene), crossing_outcomes(scene)) == ("ok", ["no_answer", "ok"])
    assert unanswered(scene) == {"analyst": "no_answer", "planner": "no_answer"}
    scene.crossings[1].outcome = "error"
    assert run_outcome(scene) == "error"


def test_a_handoff_is_an_answer():
    threads = [looping("triage", tool=ask("billing")), answering("billing", at_s=2)]
    scene = run(threads, [cross(0, 1, threads, 1, kind="handoff")])
    assert (run_outcome(scene), unanswered(scene)) == ("ok", {})


def test_a_result_passed_straight_on_is_an_answer():
    threads = [answering(), looping("child")]
    assert crossing_outcomes(run(threads, [cross(0, 1, threads, answer=Answer(50, 1))])) == ["ok"]


@pytest.mark.parametrize(("second_start_s", "lost"), [(20, {}), (5, {"child": "error"})])
def test_only_a_later_try_makes_a_failure_good(second_start_s, lost):
    crossings = [
        Crossing(0, "child", outcome="error", start_s=4, end_s=10),
        Crossing(0, "child", start_s=second_start_s, end_s=30),
    ]
    assert unanswered(run([answering()], crossings)) == lost


def test_the_audit_counts_and_prices_them_and_gate_3_uses_them():
    lead = Thread("lead", [call(0, 1000, 10, ask()), call(3, 1000, 100)])
    threads = [lead, looping("child", at_s=1)]
    runs = [
        run(threads, [cross(0, 1, threads, 0, returned_at=1)], "a"),
        run([looping(ending="error")], id="b"),
    ]
    audit = study(runs).audit()
    assert {each.id: each.outcome for each in audit.runs} == {"a": "ok", "b": "error"}
    assert "no answer: 1" in audit.boundaries[0].gates.containment.sentence
    text = " ".join(render(audit, "text").split())
    assert "1 of 2 runs failed, at a cost of $0.032: 1 ended in an error." in text
    assert "1 of 1 subagent use failed, at a cost of $0.032: child gave no answer in 1." in text
    assert "1 run answered without the work of an agent that failed." in render(audit, "html")


def test_an_analyst_that_stops_three_times_with_no_answer(corpus):
    audit = auditor.audit(next(corpus.glob("public/mlflow/IBM__CLEAR/tr-0e0148ed*")))
    failed = [
        (each.agent, each.outcome, each.count) for each in audit.outcomes.crossings if each.outcome != "ok"
    ]
    assert failed == [("analyst", "no_answer", 3)]
