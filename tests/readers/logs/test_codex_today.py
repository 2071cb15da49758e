"""What Codex has logged since it began to write a record for each response."""

import pytest

from auditor.probes import fingerprint
from tests.readers.logs.codex_lines import Rollout, spawning
from tests.readers.logs.support import inputs, only_run, read, stamp, totals


class Recorded(Rollout):
    def record(self, second, prompt):
        usage = {"input_tokens": prompt, "cached_input_tokens": prompt // 2}
        usage |= {"output_tokens": 30, "reasoning_output_tokens": 10}
        return self.add(second, "token_usage_record", response_id=f"resp{prompt}", usage=usage)

    def count(self, second, prompt):
        return Rollout.count(self.record(second, prompt), second, prompt)


def test_a_compaction_that_has_only_a_record_is_billed_as_housekeeping(tmp_path):
    log = Recorded("r").answers(1, 9000).says(50, "More.").record(52, 9100)
    log.add(52, "compacted", compaction_response_id="resp9100").answers(53, 800)
    run = only_run(tmp_path, {"r.jsonl": log})
    assert [(t.housekeeping, inputs(t)) for t in run.threads] == [(False, [9000, 800]), (True, [9100])]
    assert [(c.compacted, c.prompted) for c in run.threads[0].calls] == [(False, False), (True, True)]


def test_a_record_and_its_event_count_once_in_either_order(tmp_path):
    log = Recorded("r").answers(1, 100).answers(2, 200).says(3, "Three.", "assistant").record(3, 300)
    log[-3], log[-4] = log[-4], log[-3]
    assert inputs(only_run(tmp_path, {"r.jsonl": log}).threads[0]) == [100, 200, 300]


def test_the_tier_holds_until_it_is_changed(tmp_path):
    log = Recorded("r")
    for second, tier in enumerate(["priority", None, "fast", "flex"], 1):
        log.add(second, "event_msg", type="thread_settings_applied", thread_settings={"service_tier": tier})
        log.answers(second, 100 * second)
    calls = only_run(tmp_path, {"r.jsonl": log}).calls()
    assert [call.price_tier for call in calls] == ["priority", None, "priority", "flex"]


def prompted(log):
    tools = [{"type": "namespace", "name": "functions", "tools": [{"name": "exec"}, {"name": "wait"}]}]
    log.add(0, "event_msg", type="task_started", model_context_window=258_400)
    log.add(0, "response_item", type="additional_tools", role="developer", tools=tools)
    return log.says(0, "Be brief.", "developer").says(0, "# AGENTS.md instructions\nTest it.").says(0, "Go.")


def test_the_first_prompt_and_the_window(tmp_path):
    log = prompted(Recorded("r", cli_version="0.177.3", base_instructions={"text": "Be brief."}))
    log.says(0, "<skill>\n<name>tidy</name>").answers(1, 100).says(2, "Later.", "developer")
    run = only_run(tmp_path, {"r.jsonl": log})
    (thread,) = run.threads
    assert [(part.kind, part.name, part.chars) for part in thread.prompt_parts] == [
        ("instructions", "", 9),
        ("memory", "AGENTS.md", 33),
        ("tool", "exec", 15),
        ("tool", "wait", 15),
    ]
    assert (thread.offered_tools, thread.opening_chars, thread.window_tokens) == (
        ["exec", "wait"],
        28,
        258_400,
    )
    assert (fingerprint("Be brief."), 10) in thread.standing
    assert (run.stack, run.stack_version, run.task) == ("codex", "0.177.3", "$tidy")


@pytest.mark.parametrize("marked", ["by ordinal", "by the age of the turn"])
def test_a_fork_does_not_own_the_tool_calls_that_it_copied(tmp_path, marked):
    top, kid = "01990000-1000-7000-8000-000000000001", "01990000-3000-7000-8000-000000000002"
    parent = spawning(top, kid)
    child = Recorded(kid, 3, top, forked_from_id=top)
    if marked != "by ordinal":
        child.add(3, "event_msg", type="task_started", turn_id=top.replace("1000", "2000"))
    child += [line | {"timestamp": stamp(3)} for line in parent if line["type"] != "event_msg"]
    child[0]["payload"]["subagent_history_start_ordinal"] = len(child)
    child.add(3, "event_msg", type="task_started", turn_id=kid).answers(5, 1050)
    if marked == "by ordinal":
        child = [line | {"ordinal": number} for number, line in enumerate(child)]
    run = only_run(tmp_path, {"p.jsonl": parent, "c.jsonl": child})
    assert [each.kind for each in run.crossings] == ["fork"]
    assert [(call.tools, call.output_chars) for call in run.threads[1].calls] == [([], 5)]


def test_forks_of_a_missing_parent_share_its_requests(tmp_path):
    files = {
        f"{name}.jsonl": Rollout(name, forked_from_id="gone").answers(1, 500).answers(2, 600).answers(3, own)
        for name, own in (("a", 701), ("b", 702))
    }
    runs, (gap,) = read(tmp_path, files)
    assert (len(runs), totals(*runs)[:2], gap.count) == (2, (4, 2503), 2)


def test_a_follow_up_is_a_crossing_only_if_the_child_had_answered(tmp_path):
    def mail(second):
        content = [{"text": "Message Type: FINAL_ANSWER\nPayload:\nFound."}]
        root.add(second, "response_item", type="agent_message", author="/root/scout", content=content)

    root = Recorded("root").calls(1, "s", "spawn_agent", task_name="scout").count(1, 1000)
    root.output(2, "s", {"task_name": "/root/scout"})
    root.calls(3, "f1", "followup_task", target="scout", message="Hurry.").count(3, 1100).output(3, "f1", "")
    mail(6)
    root.calls(7, "f2", "followup_task", target="scout", message="Again.").count(7, 1200).output(7, "f2", "")
    mail(10)
    child = Recorded("kid", 2, "root", agent_path="/root/scout").answers(5, 400).answers(9, 450)
    run = only_run(tmp_path, {"p.jsonl": root.answers(11, 1300), "c.jsonl": child})
    assert [(c.asked_at, c.returned_at, inputs(run.threads[c.child])) for c in run.crossings] == [
        (0, 2, [400]),
        (2, 3, [450]),
    ]


def test_what_a_script_did(tmp_path):
    log = Recorded("r").calls(1, "a", "exec").count(1, 100)
    log.add(
        2,
        "event_msg",
        type="item_completed",
        item={"type": "FileChange", "changes": {"a.py": {"type": "update"}}},
    )
    log.add(2, "event_msg", type="item_completed", item={"type": "CommandExecution", "exit_code": 1})
    (tool,) = only_run(tmp_path, {"r.jsonl": log.output(3, "a", "Script completed")}).threads[0].tool_calls()
    assert (tool.outcome, tool.path, tool.edits) == ("error", "a.py", True)


@pytest.mark.parametrize(
    ("events", "ending"),
    [(["task_complete"], "closed"), (["turn_aborted"], "interrupted"), (["error", "task_complete"], "error")],
)
def test_how_a_thread_ended(tmp_path, events, ending):
    log = Recorded("r") if ending == "error" else Recorded("r").answers(1, 100)
    for event in events:
        log.add(2, "event_msg", type=event)
    assert only_run(tmp_path, {"r.jsonl": log}).threads[0].ending == ending
