import pytest

from auditor.probes import fingerprint
from auditor.replay.learn.windows import Windows
from tests.readers.logs.codex_lines import Rollout, family, spawning
from tests.readers.logs.support import START_S, inputs, only_run, read, stamp, totals

PARENT, CHILD = "01990000-1000-7000-8000-000000000001", "01990000-3000-7000-8000-000000000002"


def test_a_child_and_its_first_answer(tmp_path):
    run = only_run(tmp_path, family())
    (crossing,) = run.crossings
    assert [(t.agent, inputs(t)) for t in run.threads] == [
        ("main", [1000, 1100, 1200, 1300]),
        ("explorer", [500, 600]),
    ]
    assert (crossing.outcome, crossing.background, crossing.asked_at, crossing.returned_at) == (
        "ok",
        True,
        0,
        2,
    )
    assert (crossing.brief.chars, crossing.answer.chars, crossing.end_s - START_S) == (16, 18, 7)
    assert [tool.role for tool in run.threads[0].tool_calls()] == ["delegate", "control", "control"]
    assert [call.start_s - START_S for call in run.threads[0].calls] == [0, 3, 8, 10]
    assert (run.wall_s, run.prompt_print) == (11, fingerprint("Fix the parser."))


def test_cached_and_reasoning_tokens_are_parts_of_the_counts(tmp_path):
    (call,) = only_run(tmp_path, {"r.jsonl": Rollout("r").answers(1, 1000)}).calls()
    assert (call.input_tokens, call.cache_read_tokens) == (1000, 500)
    assert (call.output_tokens, call.reasoning_tokens, call.model) == (30, 10, "gpt-5.1-codex")


def test_empty_and_repeated_counts_are_not_calls(tmp_path):
    log = Rollout("r").add(0, "event_msg", type="token_count", info=None).answers(1, 1000)
    log.append(log[-1] | {"timestamp": stamp(2)})
    info = {"last_token_usage": {"total_tokens": 400}, "total_token_usage": {"input_tokens": 1000}}
    log.add(3, "compacted").add(3, "event_msg", type="token_count", info=info).says(63, "More.").answers(
        64, 450
    )
    calls = only_run(tmp_path, {"r.jsonl": log}).calls()
    assert [(c.input_tokens, c.compacted, c.waited_s) for c in calls] == [(1000, False, 0), (450, True, 62)]


def test_running_totals_alone_are_differenced(tmp_path):
    log = Rollout("r").answers(1, 1000).answers(2, 1200)
    for line in log:
        line["payload"].get("info", {}).pop("last_token_usage", None)
    assert inputs(only_run(tmp_path, {"r.jsonl": log}).threads[0]) == [1000, 1200]


def test_counts_that_come_before_their_items(tmp_path):
    log = Rollout("r").says(0, "Go.").count(1, 100).calls(1, "a", "shell").output(2, "a", "Exit code: 2")
    run = only_run(tmp_path, {"r.jsonl": log.count(3, 200).says(3, "No luck.", "assistant")})
    assert [[tool.outcome for tool in call.tools] for call in run.calls()] == [["error"], []]


def test_a_response_with_no_counts_is_reported(tmp_path):
    (run,), (gap,) = read(tmp_path, {"r.jsonl": Rollout("r").answers(1, 100).calls(2, "a", "shell")})
    assert (totals(run)[0], len(run.threads[0].loose_tools), gap.kind) == (1, 1, "doubtful_records")


def test_a_spawn_that_fails_in_plain_text(tmp_path):
    log = Rollout("r").calls(1, "s", "spawn_agent", message="Go.").count(1, 100).output(2, "s", "Too many.")
    (crossing,) = only_run(tmp_path, {"r.jsonl": log.answers(3, 200)}).crossings
    assert (crossing.outcome, crossing.child, crossing.returned_at) == ("error", None, 1)


def fork(restamped, total):
    parent = Rollout(PARENT).add(0, "event_msg", type="task_started", turn_id=PARENT.replace("1000", "2000"))
    parent.answers(1, 700)
    parent += spawning(PARENT, CHILD)[2:]
    child = Rollout(CHILD, 3, PARENT, total)
    child += [line | {"timestamp": stamp(3)} if restamped else line for line in parent[:-1]]
    child.add(3, "event_msg", type="task_started", turn_id=CHILD.replace("3000", "3001"))
    return parent, child.says(3, "Find the parser.").answers(5, 1050)


@pytest.mark.parametrize("restamped", [False, True])
@pytest.mark.parametrize("inherited_total", [0, 1700])
def test_a_fork_is_billed_only_for_its_own_requests(tmp_path, restamped, inherited_total):
    parent, child = fork(restamped, inherited_total)
    run = only_run(tmp_path / "both", {"p.jsonl": parent, "c.jsonl": child})
    assert [inputs(thread) for thread in run.threads] == [[700, 1000], [1050]]
    assert [crossing.kind for crossing in run.crossings] == ["fork"]
    (alone,), gaps = read(tmp_path / "alone", {"c.jsonl": child})
    assert totals(alone)[:2] == (1, 1050)
    assert {gap.kind for gap in gaps} == {"doubtful_records", "unlinked_threads"}


def test_a_restamped_copy_is_known_by_the_parents_counts_alone(tmp_path):
    parent = spawning()
    child = Rollout("kid", 3, "root", 1000)
    child += [line | {"timestamp": stamp(3)} for line in parent]
    run = only_run(tmp_path, {"p.jsonl": parent, "c.jsonl": child.answers(5, 1050)})
    assert [inputs(thread) for thread in run.threads] == [[1000], [1050]]


@pytest.mark.parametrize("inherited_total", [0, 900_000])
def test_no_baseline_is_assumed_for_a_childs_total(tmp_path, inherited_total):
    child = Rollout("kid", 3, "root", inherited_total, forked_from_id="root").answers(5, 400).answers(6, 450)
    assert inputs(only_run(tmp_path, {"p.jsonl": spawning(), "c.jsonl": child}).threads[1]) == [400, 450]


def test_children_that_go_by_a_path_and_answer_by_mail(tmp_path):
    root = Rollout("root").calls(2, "s", "spawn_agent", task_name="scout").count(2, 1000)
    root.output(3, "s", {"task_name": "/root/scout"})
    mail = [{"text": "Message Type: FINAL_ANSWER\nSender: /root/scout\nPayload:\nFound."}]
    root.add(6, "response_item", type="agent_message", author="/root/scout", content=mail).answers(7, 1100)
    child = Rollout("kid", 3, "root", agent_path="/root/scout").answers(5, 400)
    (crossing,) = only_run(tmp_path, {"p.jsonl": root, "c.jsonl": child}).crossings
    assert (crossing.child, crossing.returned_at, crossing.answer.fingerprint) == (
        1,
        1,
        fingerprint("Found."),
    )


def test_the_harnesss_own_threads_are_housekeeping(tmp_path):
    guard = Rollout("g", 1, source={"subagent": {"other": "guardian"}}, parent_thread_id="r").answers(2, 50)
    run = only_run(tmp_path, {"r.jsonl": Rollout("r").answers(1, 100), "g.jsonl": guard})
    assert ([(t.agent, t.housekeeping) for t in run.threads[1:]], run.crossings) == ([("guardian", True)], [])


def test_a_patch_names_its_file(tmp_path):
    patch = {"type": "custom_tool_call", "name": "apply_patch", "input": "*** Update File: parse.py\n@@"}
    log = Rollout("r").add(1, "response_item", call_id="p", **patch).count(1, 100)
    (tool,) = only_run(tmp_path, {"r.jsonl": log}).threads[0].tool_calls()
    assert (tool.path, tool.edits) == ("parse.py", True)


def test_rollouts_joined_in_one_file(tmp_path):
    files = family()
    run = only_run(tmp_path, {"all.jsonl": files["kid.jsonl"] + files["root.jsonl"]})
    assert (totals(run)[:2], len(run.crossings)) == ((6, 5700), 1)


def test_parents_that_form_a_cycle_lose_no_call(tmp_path):
    files = {f"{a}.jsonl": Rollout(a, 0, b).answers(1, ord(a)) for a, b in ("ab", "ba", "cc")}
    assert totals(*read(tmp_path, files)[0])[:2] == (3, 294)


def test_a_slow_patch_was_waiting_for_approval(tmp_path):
    log = Rollout("root").says(0, "Fix it.").calls(2, "p1", "apply_patch").count(2, 1000)
    log.output(302, "p1", "Success.").answers(305, 1100)
    assert only_run(tmp_path, {"root.jsonl": log}).wall_s == 5


def test_a_prompt_above_the_stated_window_falls_back_on_the_models_limit(tmp_path):
    log = Rollout("root").add(0, "event_msg", type="task_started", model_context_window=258_400)
    run = only_run(tmp_path, {"root.jsonl": log.says(0, "Fix it.").answers(2, 268_000)})
    assert Windows().of(run, run.threads[0], "gpt-5.1-codex", 272_000).tokens == 268_000
