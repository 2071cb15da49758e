"""Each request is counted once, and with the right counts."""

import json

from tests.readers.logs.claude_lines import Log, asking, child, text, tool
from tests.readers.logs.support import inputs, only_run, read, totals


def test_a_response_in_many_lines_is_one_call_with_its_largest_output_and_all_its_tools(tmp_path):
    log = Log().says(0, "Go.").call(2, "m1", 1000, text("Looking."), tool("r1"), tool("r2"), output=80)
    run = only_run(tmp_path, {"s.jsonl": log})
    (call,) = run.calls()
    assert totals(run) == (1, 1000, 80)
    assert (len(call.tools), call.output_chars) == (2, len("Looking.{}{}"))


def test_lines_with_no_message_id_are_calls_of_their_own_in_each_session(tmp_path):
    def log(session):
        lines = Log(session).call(1, None, 100).call(2, None, 200)
        return [line | {"uuid": f"u{index}"} for index, line in enumerate(lines)]

    runs, _ = read(tmp_path, {"a.jsonl": log("a"), "a2.jsonl": log("a"), "b.jsonl": log("b")})
    assert [inputs(run.threads[0]) for run in runs] == [[100, 200], [100, 200]]


def test_only_output_that_may_be_a_placeholder_is_flagged(tmp_path):
    log = Log().call(1, "final", 100, text("x" * 400), output=100)
    log.call(2, "no stop reason", 100, text("x" * 40), output=8, stop=None)
    log.call(3, "too few for its text", 100, text("x" * 400), output=2)
    log.call(4, "no stop reason, but fits its text", 100, text("x" * 2000), output=600, stop=None)
    run = only_run(tmp_path, {"s.jsonl": log})
    assert [call.output_final for call in run.calls()] == [True, False, False, True]


def test_cache_lifetimes_are_kept_apart(tmp_path):
    lifetimes = {"ephemeral_5m_input_tokens": 100, "ephemeral_1h_input_tokens": 300}
    counts = {"input_tokens": 5, "cache_read_input_tokens": 50, "cache_creation_input_tokens": 400}
    log = Log().call(1, "m1", 0, usage=counts | {"cache_creation": lifetimes})
    (call,) = only_run(tmp_path, {"s.jsonl": log}).calls()
    assert (call.input_tokens, call.cache_write_tokens, call.cache_write_1h_tokens) == (455, 400, 300)


def test_absent_usage_is_unknown_and_a_strange_model_keeps_its_name(tmp_path):
    (call,) = only_run(tmp_path, {"s.jsonl": Log().call(1, "m1", 0, usage=None, model="in-house-7")}).calls()
    assert (call.model, call.input_tokens, call.output_tokens) == ("in-house-7", None, None)


def test_synthetic_lines_and_failed_requests_are_not_calls(tmp_path):
    log = (
        Log().call(1, "m1", 100).call(2, "local", 3, model="<synthetic>").call(3, "e", 3, model="<synthetic>")
    )
    log[-1]["isApiErrorMessage"] = True
    log.add(4, "system", subtype="api_error")
    run = only_run(tmp_path, {"s.jsonl": log, "copy.jsonl": log})
    assert (inputs(run.threads[0]), run.threads[0].failed_requests) == ([100], 2)


def test_a_resumed_session_goes_on_in_the_same_run(tmp_path):
    first = asking().result(8, "t1", agentId="a1").call(9, "m2", 1100)
    second = first.copy_as("s2").says(100, "More.").call(102, "m3", 1200)
    run = only_run(tmp_path, {"z.jsonl": first, "a.jsonl": second, "child.jsonl": child()})
    assert (run.id, inputs(run.threads[0]), len(run.crossings)) == ("s1", [1000, 1100, 1200], 1)


def test_a_session_that_changes_its_id_within_a_file_is_one_run(tmp_path):
    log = Log().call(1, "m1", 100)
    log.session = "s2"
    run = only_run(tmp_path, {"s.jsonl": log.says(5, "More.").call(6, "m2", 200)})
    assert inputs(run.threads[0]) == [100, 200]


def test_unrelated_sessions_in_one_file_are_separate_runs(tmp_path):
    runs, _ = read(tmp_path, {"all.jsonl": Log("a").call(1, "m1", 100) + Log("b").call(2, "m2", 200)})
    assert [run.id for run in runs] == ["a", "b"]


def test_a_branched_session_is_billed_only_for_what_it_added(tmp_path):
    shared = asking().result(8, "t1", agentId="a1")
    branch = shared.copy_as("s2").call(50, "other", 1300)
    files = {"b.jsonl": shared.call(9, "m2", 1100), "a.jsonl": branch, "child.jsonl": child()}
    runs, gaps = read(tmp_path, files)
    assert [(inputs(run.threads[0]), len(run.crossings)) for run in runs] == [([1000, 1100], 1), ([1300], 0)]
    assert gaps == []


def test_a_side_question_does_not_bill_the_history_that_it_repeats(tmp_path):
    main = Log().says(0, "Go.").call(1, "m1", 1000)
    aside = Log(agent="a77").says(0, "Go.").call(1, "m1", 50_000).says(5, "By the way?").call(6, "q", 1050)
    run = only_run(tmp_path, {"z.jsonl": main, "a.jsonl": aside})
    assert [(t.agent, t.housekeeping, inputs(t)) for t in run.threads] == [
        ("main", False, [1000]),
        ("side-question", True, [1050]),
    ]


def test_an_unlinked_fork_that_uses_tools_is_no_side_question(tmp_path):
    main = Log().says(0, "Go.").call(1, "m1", 1000)
    fork = main.copy_as(agent="a77").call(6, "q", 1050, tool("t9")).result(7, "t9").call(8, "r", 1100)
    (run,), gaps = read(tmp_path, {"z.jsonl": main, "a.jsonl": fork})
    assert [thread.housekeeping for thread in run.threads] == [False, False]
    assert [gap.kind for gap in gaps] == ["unlinked_threads"]


def test_a_forked_child_is_billed_from_the_fork_on(tmp_path):
    main = asking(agent="fork")
    fork = main.copy_as(agent="a1").call(4, "own", 1080)
    run = only_run(tmp_path, {"s.jsonl": main.result(5, "t1", agentId="a1"), "fork.jsonl": fork})
    assert [inputs(thread) for thread in run.threads] == [[1000], [1080]]
    assert [(crossing.kind, crossing.child) for crossing in run.crossings] == [("fork", 1)]


def test_warm_ups_and_compactions_are_billed_as_housekeeping(tmp_path):
    files = {
        "s.jsonl": Log().says(600, "Go.").call(604, "m1", 1000),
        "w.jsonl": Log(agent="a5").says(0, "Warmup").call(1, "w", 40),
        "c.jsonl": Log(agent="acompact-9f").says(700, "Summarise.").call(710, "c", 990),
    }
    run = only_run(tmp_path, files)
    assert [(t.agent, t.housekeeping) for t in run.threads[1:]] == [("warmup", True), ("compact", True)]
    assert (totals(run)[1], run.crossings, run.wall_s) == (2030, [], 4)


def test_a_child_that_no_call_names_is_billed_and_reported(tmp_path):
    (run,), gaps = read(tmp_path, {"s.jsonl": Log().call(1, "m1", 1000), "lost.jsonl": child()})
    assert totals(run)[:2] == (3, 2400)
    assert [(gap.kind, gap.file.endswith("lost.jsonl")) for gap in gaps] == [("unlinked_threads", True)]


def test_a_damaged_line_is_reported_with_its_place(tmp_path):
    only_run(tmp_path, {"s.jsonl": Log().call(1, "m1", 100).call(2, "m2", 200)})
    path = tmp_path / "s.jsonl"
    path.write_text(path.read_text()[:-60])
    (run,), (gap,) = read(tmp_path)
    assert (totals(run)[0], gap.kind, gap.line) == (1, "skipped_lines", 2)


def test_indented_lines_that_name_no_parent_are_recognised(tmp_path):
    line = Log().call(1, "m1", 100)[0]
    del line["parentUuid"], line["isSidechain"]
    (tmp_path / "s.json").write_text(json.dumps([line], indent=2))
    assert totals(only_run(tmp_path)) == (1, 100, 20)


def test_counts_on_a_line_of_unknown_type_are_reported(tmp_path):
    log = Log().call(1, "m1", 100).call(2, "m2", 200).add(3, "some-new-note")
    log[1]["type"] = "Assistant"
    (run,), (gap,) = read(tmp_path, {"s.jsonl": log})
    assert (totals(run)[0], gap.kind, gap.line) == (1, "skipped_lines", 2)
