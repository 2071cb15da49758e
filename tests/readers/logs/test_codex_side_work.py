"""Threads that no logged call started, and children that lie idle."""

import pytest

import auditor
from tests.readers.logs.codex_lines import Rollout, family
from tests.readers.logs.support import only_run, read, write

NIGHT_S = 50_000


def side_thread(source, second=20, uses_tools=True, **meta):
    log = Rollout("side", second, source={"subagent": source}, **meta).says(second, "Look at this.")
    if uses_tools:
        log.calls(second + 1, "e1", "exec_command", cmd="git diff").count(second + 1, 500)
        log.output(second + 2, "e1", "Process exited with code 0\nOutput:\n+ a line")
    return log.answers(second + 3, 900)


@pytest.mark.parametrize(
    ("source", "uses_tools", "agent", "is_chore"),
    [
        ("review", True, "review", False),
        ("review", False, "review", False),
        ({"other": "agent_job:0199"}, False, "agent_job", False),
        ({"other": "planner"}, True, "planner", False),
        ({"other": "title"}, False, "title", True),
        ({"other": "guardian"}, True, "guardian", True),
        ("memory_consolidation", True, "memory_consolidation", True),
    ],
)
def test_only_upkeep_is_billed_as_the_harnesses_own(source, uses_tools, agent, is_chore, tmp_path):
    (thread,) = only_run(tmp_path, {"side.jsonl": side_thread(source, uses_tools=uses_tools)}).threads
    assert (thread.agent, thread.housekeeping) == (agent, is_chore)


def test_a_review_the_next_day_adds_its_work_and_not_the_night(tmp_path):
    run = only_run(
        tmp_path, family() | {"side.jsonl": side_thread("review", NIGHT_S, parent_thread_id="root")}
    )
    assert [crossing.agent for crossing in run.crossings] == ["explorer"]
    assert run.wall_s == 11 + 3


def with_a_task_after_the_night():
    logs = family()
    logs["kid.jsonl"].says(NIGHT_S, "And the lexer?").answers(NIGHT_S + 5, 700)
    return logs


def test_a_childs_idle_night_is_neither_work_nor_saved_by_a_collapse(tmp_path):
    audit = auditor.audit(write(tmp_path, with_a_task_after_the_night()), collapse="explorer", jobs=1)
    assert audit.totals.wall_s == 11 + 5
    assert abs(audit.plan.savings.wall_s) < 10


def test_nor_is_it_work_where_the_child_then_wakes_the_root(tmp_path):
    logs = with_a_task_after_the_night()
    logs["root.jsonl"].says(NIGHT_S + 5, "<subagent_notification>{}</subagent_notification>")
    logs["root.jsonl"].answers(NIGHT_S + 7, 1400)
    assert only_run(tmp_path, logs).wall_s == 11 + 5 + 2


def test_nor_where_the_parents_log_is_missing(tmp_path):
    (run,), _ = read(tmp_path, {"kid.jsonl": with_a_task_after_the_night()["kid.jsonl"]})
    assert run.wall_s == 4 + 5


def test_a_command_that_runs_all_night_is_work(tmp_path):
    logs = family()
    kid = logs["kid.jsonl"].says(11, "Run it.").calls(12, "e2", "exec_command", cmd="make").count(12, 700)
    kid.output(NIGHT_S, "e2", "Process exited with code 0\nOutput:\nok").answers(NIGHT_S + 1, 800)
    assert only_run(tmp_path, logs).wall_s == NIGHT_S + 1
