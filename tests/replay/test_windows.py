"""Where a context is compacted."""

import pytest

from auditor.changes.cap_results import CapResults
from auditor.model import Thread
from auditor.replay.requests import requests
from auditor.replay.script import Window
from auditor.system.model import Agent, Tool
from tests.scenes import Replay, ask, asking, call, cross, run, study, work

TOOLS = {"read": Tool(effects=[])}
OPUS = "claude-opus-4-7"  # its own limit is a million tokens


def session(sizes, stack="claude-code", version="2.1.107", stated=None, id="run", **last):
    calls = [
        call(n, size, 100, model=OPUS, **(last if n == len(sizes) - 1 else {}))
        for n, size in enumerate(sizes)
    ]
    scene = run([Thread("main", calls, window_tokens=stated)], id=id)
    scene.stack, scene.stack_version = stack, version
    return scene


def window(*scenes):
    return study(scenes).context.scripts[0].threads[0].window


@pytest.mark.parametrize(
    ("scene", "expected"),
    [
        (session([30_000]), Window(167_000, True, 12_000)),
        (session([30_000], version="2.1.358"), Window(367_000, True, 12_000)),
        (session([30_000], version="2.1.358", stated=200_000), Window(167_000, True, 12_000)),
        (session([30_000], stated=1_000_000), Window(967_000, True, 12_000)),
        (session([30_000, 192_000]), Window(192_000, True, 12_000)),
        (session([30_000, 400_000]), Window(967_000, True, 12_000)),
        (session([30_000, 120_000, 39_000], compacted=True), Window(120_000, True, 9_000)),
        (
            session([30_000, 120_000, 39_000], compacted=True, compacted_on_request=True),
            Window(167_000, True, 12_000),
        ),
        (session([30_000], stack="codex", stated=200_000), Window(180_000, True, 10_400)),
        (session([30_000], stack="langgraph"), Window(1_000_000)),
    ],
)
def test_the_point_is_the_logs_own_and_else_the_documented_one(scene, expected):
    assert window(scene) == expected


def test_other_runs_show_the_point_too():
    assert (
        window(session([30_000], id="a"), session([30_000, 120_000, 39_000], id="b", compacted=True)).tokens
        == 120_000
    )
    assert window(session([30_000], id="a"), session([30_000, 400_000], id="b")).tokens == 967_000


@pytest.mark.parametrize(("stack", "verdict"), [("claude-code", "collapse"), (None, "keep_for_cost")])
def test_an_overflow_forbids_a_collapse_only_where_nothing_would_compact(stack, verdict):
    threads = [
        Thread("lead", [call(0, 2_000, 20, work()), call(1, 60_000, 30_000, ask()), call(4, 62_000, 100)]),
        Thread("child", [call(2, 45_000, 50, work()), call(3, 55_000, 2_000)]),
    ]
    scene = run(threads, [cross(0, 1, threads, 1)])
    scene.stack, threads[0].window_tokens = stack, 100_000 if stack else 67_000
    audit = study([scene], agents={name: Agent(tools=[]) for name in ("lead", "child")}, tools=TOOLS).audit()
    (boundary,) = audit.boundaries
    assert (boundary.savings.overflow_runs, boundary.verdict, audit.plan.unsafe) == (1, verdict, [])


def test_a_logged_compaction_waits_when_a_change_leaves_the_context_smaller():
    calls = [call(0, 1_000, 100, work()), call(1, 91_100, 100), call(2, 6_000, 100, compacted=True)]
    after = Replay(run([Thread("lead", calls)])).after(CapResults(("lead",), 2_000))
    assert [each.input_tokens for each in requests(after.threads[0])] == [1_000, 3_100, 3_200]


def test_a_model_swapped_for_itself_saves_nothing_even_above_its_listed_window():
    scene = run([Thread("lead", [call(n, 90_000 * (n + 1), 100) for n in range(4)])])
    savings = study([scene]).audit(asking(models={"lead": "large"})).plan.savings
    assert (savings.cost_usd, savings.overflow_runs) == (0, 0)


@pytest.mark.parametrize(("next_prompt", "kept"), [(7_500, 5_200), (2_500, 200)])
def test_reasoning_stays_in_the_context_where_the_next_prompt_shows_it(next_prompt, kept):
    calls = [call(0, 2_000, 5_200, work(), reasoning_tokens=5_000), call(1, next_prompt, 100)]
    assert Replay(run([Thread("lead", calls)])).script.threads[0].steps[0].kept_tokens == kept
