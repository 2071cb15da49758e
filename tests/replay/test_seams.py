"""What happens where a child meets its parent. Tuples are (input, output) tokens of each call."""

import pytest

from auditor.model import Answer, Brief, Thread, ToolCall
from auditor.probes import fingerprint
from auditor.replay.learn.fits import Fits
from auditor.replay.requests import requests
from auditor.replay.script import Latency
from tests.replay.test_inline import calls_of
from tests.scenes import Replay, ask, call, cross, run, work, worked_example


def control(name):
    return ToolCall(name, "control", "ok")


@pytest.mark.parametrize(("tool", "added_tokens"), [("ask_child", 500 - 300), ("task", 500 - 40)])
def test_only_a_tool_of_the_childs_own_goes_away_with_it(tool, added_tokens):
    scene = worked_example()
    lead, child = scene.threads
    lead.calls[0].tools[0].name = tool
    lead.standing, lead.opening_chars = [(1, 4_000), (fingerprint(tool), 1_200)], 2_800
    child.standing, child.opening_chars = [(2, 2_000)], 2_960
    assert Replay(scene).standing.added_tokens("lead", ["child"]) == added_tokens


def test_briefs_written_in_code_go_away_and_so_does_their_second_copy():
    lead = [call(0, 2_000, 2_000, ask(), ask(), output_chars=7_920), call(2, 2_000 + 2 * 2_000 + 560, 100)]
    threads = [Thread("lead", lead), *(Thread(name, [call(1, 1_040, 280)]) for name in "ab")]
    texts = {"brief": Brief(3_960, 0), "answer": Answer(1_000, 0)}
    scene = run(threads, [cross(0, n + 1, threads, 0, n, **texts) for n in range(2)])
    assert calls_of(Replay(scene).threads("lead>a")[0]) == [(2_000, 1_000), (2_000 + 2 * 1_000 + 280, 380)]


def test_children_of_one_tool_call_divide_its_text():
    threads = [Thread("lead", [call(0, 2_000, 900, ask()), call(2, 3_200, 100)])]
    threads += [Thread(name, [call(1, 1_000, 100)]) for name in "abc"]
    scene = run(threads, [cross(0, child, threads, 0) for child in (1, 2, 3)])
    assert calls_of(Replay(scene).threads("lead>a", instructions=False)[0]) == [(2_000, 600), (2_800, 200)]


def in_the_background(lead, child=None):
    child = child or [call(1, 1_240, 50, work()), call(2, 4_290, 300)]
    threads = [Thread("lead", [call(0, 2_000, 200, ask()), *lead]), Thread("child", child)]
    return Replay(run(threads, [cross(0, 1, threads, 0, background=True, returned_at=2)]))


def test_a_call_that_only_closes_an_inlined_child_is_not_made():
    lead = [call(1, 2_200, 20, control("wait")), call(3, 2_520, 20, control("close")), call(4, 2_560, 100)]
    threads = in_the_background(lead).threads("lead>child", instructions=False)
    assert calls_of(threads[0]) == [(2_000, 50), (5_050, 400)]


@pytest.mark.parametrize(
    ("prompted", "calls"), [(False, [(5_050, 430)]), (True, [(5_050, 330), (5_380, 100)])]
)
def test_a_turn_that_ends_only_to_wait_for_the_child_is_not_a_call_of_its_own(prompted, calls):
    lead = [call(1, 2_200, 30), call(3, 2_530, 100, prompted=prompted)]
    assert calls_of(in_the_background(lead).threads("lead>child", instructions=False)[0])[1:] == calls


def test_the_time_that_a_background_child_sat_idle_is_not_work():
    lead = [call(1, 2_200, 20, work()), call(602, 2_520, 100)]
    child = [call(1, 1_240, 50), call(600, 1_400, 50, work()), call(601, 2_000, 300)]
    assert in_the_background(lead, child).saving("lead>child").wall_s == pytest.approx(603 - 4)


def test_a_parent_waits_for_the_agent_that_its_inlined_child_handed_over_to():
    threads = [
        Thread("lead", [call(0, 2_000, 200, ask()), call(5, 2_500, 100)]),
        Thread("triage", [call(1, 1_240, 30, ask())]),
        Thread("billing", [call(2, 1_500, 50, work()), call(3, 2_000, 50, work()), call(4, 2_500, 300)]),
    ]
    answer = Answer(1_000, 0)
    crossings = [cross(0, 1, threads, 0, end_s=threads[2].calls[-1].end_s, answer=answer)]
    replay = Replay(run(threads, [*crossings, cross(1, 2, threads, 0, kind="handoff")]))
    assert calls_of(replay.threads("lead>triage", instructions=False)[0]) == [(2_000, 30), (2_330, 100)]
    assert replay.saving("lead>triage").wall_s == pytest.approx(1.0)


@pytest.mark.parametrize("order", ["abc", "ababab"])
def test_history_that_is_handed_on_is_not_taken_for_instructions(order):
    """Each agent has 1,000 tokens of its own, and adds 5,030 to the history."""
    threads = [
        Thread(
            name, [call(2 * n, 1_000 + 5_030 * n, 20, work()), call(2 * n + 1, 6_000 + 5_030 * n, 30, ask())]
        )
        for n, name in enumerate(order)
    ]
    crossings = [cross(n, n + 1, threads, 1, kind="handoff") for n in range(len(order) - 1)]
    assert {each.tokens for each in Replay(run(threads, crossings)).standing.prompts.values()} == {1_000}


def test_stages_that_fan_out_all_come_before_the_stage_that_joins_them():
    threads = [
        Thread("plan", [call(0, 500, 10)]),
        Thread("slow", [call(1.5, 500, 20)]),
        Thread("quick", [call(1.5, 500, 30)]),
        Thread("join", [call(3, 500, 40)]),
    ]
    scene = run(threads, [cross(*pair, threads, kind="stage") for pair in ((0, 1), (0, 2), (1, 3))])
    threads = Replay(scene).threads("plan>slow", "plan>quick", "slow>join", instructions=False)
    assert calls_of(threads[0]) == [(500, 10), (510, 30), (540, 20), (560, 40)]


def test_a_child_still_takes_time_where_only_the_ends_of_calls_are_logged():
    scene = worked_example()
    for each in scene.calls():
        each.start_s = None
    replay = Replay(scene)
    assert replay.baseline.elapsed_s({}) == pytest.approx(4.0)
    assert replay.saving("lead>child").wall_s == pytest.approx(2.0)


def test_a_call_is_not_fitted_a_longer_time_than_passed():
    scene = worked_example()
    scene.threads[1].calls[1].start_s = None
    made = requests(Replay(scene, Fits(latency={None: Latency(base_s=50.0)})).script.threads[1])
    assert [each.step.duration_s for each in made] == [1.0, 1.0]


def test_a_childs_own_compaction_does_not_shrink_a_context_that_was_compacted_to_fit():
    child = [call(2 + n, size, 50, work()) for n, size in enumerate((1_000, 50_000, 90_000))]
    threads = [
        Thread("lead", [call(0, 2_000, 20, work()), call(1, 40_000, 200, ask()), call(7, 40_500, 100)]),
        Thread("child", [*child, call(5, 5_000, 50, work(), compacted=True), call(6, 6_000, 300)]),
    ]
    replay = Replay(run(threads, [cross(0, 1, threads, 1)]))
    sizes = [size for size, _ in calls_of(replay.threads("lead>child", instructions=False)[0])]
    assert sizes == [2_000, 40_000, 89_000, 89_000, 6_000 + 40_000, 6_000, 7_000]
    assert replay.saving("lead>child", instructions=False).fullness.peak_tokens == 129_000


@pytest.mark.parametrize(
    ("first", "second", "chosen", "merged"),
    [
        ("small", "large", None, "large"),
        ("large", "small", None, "large"),
        ("small", "large", "small", "small"),
    ],
)
def test_one_conversation_runs_on_the_dearer_model_unless_one_is_chosen(first, second, chosen, merged):
    threads = [
        Thread("triage", [call(0, 1_000, 20, work(), model=first), call(1, 1_500, 30, ask(), model=first)]),
        Thread("billing", [call(2, 1_270, 200, model=second)]),
    ]
    replay = Replay(run(threads, [cross(0, 1, threads, 1, kind="handoff")]))
    threads = replay.threads("triage>billing", models=chosen and {"triage": chosen})
    assert [step.engine.name for step in threads[0].steps] == [merged, merged]
