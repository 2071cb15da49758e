"""A child that is given another task the next day, which its parent's log does not show."""

import pytest

import auditor
from tests.readers.logs import atif_steps as atif
from tests.readers.logs import opencode_messages as opencode
from tests.readers.logs.claude_lines import asking, child, notification, tool
from tests.readers.logs.support import only_run, write

NIGHT_S = 50_000


def foreground():
    return asking().result(8, "t1", "It is in parse.py.", agentId="a1").call(10, "m2", 1100)


def background():
    log = asking(run_in_background=True).launched(3, "t1", "a1").call(4, "m2", 1100)
    return log.says(8, notification("a1")).call(10, "m3", 1200)


@pytest.mark.parametrize("parent", [foreground, background])
@pytest.mark.parametrize("goes_on", [False, True])
def test_in_claude_code_the_length_of_the_pause_changes_no_time(parent, goes_on, tmp_path):
    def times_s(later_s):
        root = parent().says(later_s + 60, "Thanks.").call(later_s + 62, "m9", 1300) if goes_on else parent()
        kid = child().says(later_s, "And the lexer?").call(later_s + 5, "a1-3", 1000)
        audit = auditor.audit(write(tmp_path, {"s.jsonl": root, "a.jsonl": kid}), collapse="Explore", jobs=1)
        assert "time_not_worked" not in [doubt.code for doubt in audit.doubts]
        return audit.totals.wall_s, audit.plan.savings.wall_s

    assert times_s(NIGHT_S) == times_s(1_000)
    assert times_s(NIGHT_S)[0] == pytest.approx(10 + 5 + 2 * goes_on, abs=1)


def test_the_root_works_on_while_a_child_is_between_tasks(tmp_path):
    root = background().says(11, "Build it.").call(12, "m4", 1300, tool("b1", "Bash")).result(100, "b1")
    kid = child().says(90, "And the lexer?").call(95, "a1-3", 1000)
    assert (
        only_run(tmp_path, {"s.jsonl": root.call(101, "m5", 1400), "a.jsonl": kid}).wall_s == 101 - 2
    )  # two waits of a second


def in_opencode():
    return opencode.family() | {
        "kid.json": opencode.kid(opencode.user(NIGHT_S), opencode.reply(NIGHT_S, 700))
    }


def in_atif():
    steps = atif.user(3), atif.agent(5, 500), atif.user(NIGHT_S), atif.agent(NIGHT_S + 1, 700)
    return {
        "root.json": atif.lead({"session_id": "kid"}),
        "kid.json": atif.trajectory("kid", *steps, name="scout"),
    }


@pytest.mark.parametrize(
    ("logs", "agent", "wall_s"), [(in_opencode, "explore", 7 + 1), (in_atif, "scout", 8 + 1)]
)
def test_in_other_formats(logs, agent, wall_s, tmp_path):
    audit = auditor.audit(write(tmp_path, logs()), collapse=agent, jobs=1)
    assert audit.totals.wall_s == wall_s
    assert abs(audit.plan.savings.wall_s) < 10
    assert audit.doubts == []
