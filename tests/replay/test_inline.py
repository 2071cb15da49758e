"""Replays small enough to check by hand. Tuples are (input, output) tokens of each call."""

import pytest

from auditor.model import Thread, ToolCall
from auditor.probes import blocks
from auditor.replay.bill import Fullness
from auditor.replay.requests import requests
from auditor.replay.script import SUMMARY_TOKENS
from tests.scenes import Replay, ask, cached, call, cross, run, work, worked_example


def calls_of(thread):
    return [(each.input_tokens, each.output_tokens) for each in requests(thread)]


def test_the_worked_example():
    replay = Replay(worked_example())
    lead, child = replay.threads("lead>child")
    assert child is None
    assert calls_of(lead) == [(3_000, 50), (6_050, 400)]
    saving = replay.saving("lead>child")
    assert (saving.tokens, saving.wall_s) == (10_680 - 9_500, pytest.approx(2.0))
    assert saving.cost_usd == pytest.approx(0.1653 - 0.1355)


def test_the_worked_example_with_a_cache():
    replay = Replay(worked_example(cache=True))
    assert [each.read_tokens for each in requests(replay.threads("lead>child")[0])] == [0, 3_000]
    assert replay.saving("lead>child").cost_usd == pytest.approx(0.13614 - 0.1085)


def test_the_child_moves_to_the_parents_model():
    assert Replay(worked_example(child_model="small")).saving("lead>child").cost_usd == pytest.approx(
        0.08403 - 0.1355
    )


def test_other_assumptions_about_the_closing_call():
    replay = Replay(worked_example())

    def lead(closing):
        return calls_of(replay.threads("lead>child", closing=closing)[0])

    assert lead("call made") == [(3_000, 50), (6_050, 300), (6_350, 100)]


def test_a_call_that_also_did_something_else_stays_and_comes_first():
    lookup = work()
    lookup.result_chars = 2_500  # 700 tokens
    threads = [
        Thread("lead", [call(0, 2_000, 200, ask(), lookup), call(3, 3_200, 100)]),
        Thread("child", [call(1, 1_140, 50, work()), call(2, 4_190, 300)]),
    ]
    threads = Replay(run(threads, [cross(0, 1, threads, 0)])).threads("lead>child", instructions=False)
    assert calls_of(threads[0]) == [(2_000, 100), (2_800, 50), (5_850, 400)]


def test_what_a_child_read_stays_until_the_next_real_compaction():
    lead = [call(0, 2_000, 200, ask()), call(3, 2_500, 100, work()), call(4, 3_000, 10, work())]
    threads = [
        Thread("lead", [*lead, call(5, 2_200, 10, compacted=True)]),
        Thread("child", [call(1, 1_240, 50, work()), call(2, 4_290, 300)]),
    ]
    threads = Replay(run(threads, [cross(0, 1, threads, 0)])).threads("lead>child")
    assert calls_of(threads[0]) == [(3_000, 50), (6_050, 400), (6_850, 10), (3_200, 10)]


def nested():
    threads = [
        Thread("lead", [call(0, 2_000, 200, ask()), call(5, 2_500, 100)]),
        Thread("middle", [call(1, 1_240, 100, ask()), call(4, 1_740, 300)]),
        Thread("worker", [call(2, 640, 50, work()), call(3, 5_690, 400)]),
    ]
    return run(threads, [cross(0, 1, threads, 0), cross(1, 2, threads, 0)])


def test_a_middle_agent_hands_its_child_to_the_parent():
    replay = Replay(nested())
    lead, _, worker = replay.threads("lead>middle")
    assert calls_of(lead) == [(3_000, 100), (3_500, 400)]
    assert worker is replay.script.threads[2]
    assert replay.saving("lead>middle").wall_s == pytest.approx(2.0)


def test_nested_collapses_end_in_one_loop():
    assert calls_of(Replay(nested()).threads("lead>middle", "middle>worker")[0]) == [
        (3_500, 50),
        (8_550, 800),
    ]


def test_parallel_children_run_one_after_another():
    threads = [Thread("lead", [call(0, 2_000, 200, ask(), ask()), call(5, 2_800, 100)])]
    for name in "ab":
        threads.append(
            Thread(name, [call(1 + n, 1_000 + 500 * n, 20, work()) for n in range(3)] + [call(4, 2_500, 300)])
        )
    replay = Replay(run(threads, [cross(0, 1, threads, 0, 0), cross(0, 2, threads, 0, 1)]))
    assert replay.saving("lead>a", "lead>b").wall_s == pytest.approx(6 - 7)
    assert replay.saving("lead>a").wall_s == pytest.approx(6 - 9)  # it waits for the child that stays


def test_a_background_child_loses_its_overlap_and_its_polling():
    poll = ToolCall("wait", "control", "ok")
    lead = [
        call(0, 2_000, 200, ask()),
        call(1, 2_200, 20, work()),
        call(2, 2_400, 20, poll),
        call(4, 2_720, 100),
    ]
    threads = [
        Thread("lead", lead),
        Thread("child", [call(1, 1_240, 50, work()), call(2, 2_000, 50, work()), call(3, 3_000, 300)]),
    ]
    replay = Replay(run(threads, [cross(0, 1, threads, 0, background=True, returned_at=3)]))
    threads = replay.threads("lead>child", instructions=False)
    assert calls_of(threads[0]) == [(2_000, 50), (2_760, 50), (3_760, 320), (4_260, 100)]
    assert replay.saving("lead>child").wall_s == pytest.approx(5 - 4)


def test_a_failed_attempt_is_replayed_and_its_retry_needs_no_second_brief():
    threads = [
        Thread("lead", [call(0, 2_000, 200, ask()), call(2, 2_220, 200, ask()), call(5, 2_720, 100)]),
        Thread("child", [call(1, 1_240, 50, work())]),
        Thread("child", [call(3, 1_240, 50, work()), call(4, 4_290, 300)]),
    ]
    scene = run(threads, [cross(0, 1, threads, 0, outcome="error"), cross(0, 2, threads, 1)])
    assert calls_of(Replay(scene).threads("lead>child")[0]) == [(3_000, 50), (3_050, 50), (6_100, 400)]


def test_the_closing_call_is_made_when_no_later_call_could_write_the_answer():
    scene = worked_example()
    del scene.threads[0].calls[1]
    assert calls_of(Replay(scene).threads("lead>child")[0]) == [(3_000, 50), (6_050, 300)]


def test_a_fork_brings_no_instructions():
    threads = [
        Thread("lead", [call(0, 9_000, 200, ask()), call(3, 9_500, 100)]),
        Thread("fork", [call(1, 9_200, 50, work()), call(2, 12_250, 300)]),
    ]
    threads = Replay(run(threads, [cross(0, 1, threads, 0, kind="fork")])).threads("lead>fork")
    assert calls_of(threads[0]) == [(9_000, 50), (12_050, 400)]


def test_a_handoff_loses_its_transfer_call_and_keeps_its_last():
    threads = [
        Thread("triage", [call(0, 1_000, 20, work()), call(1, 1_500, 30, ask())]),
        Thread(
            "billing", [call(2, 1_270, 40, work()), call(3, 1_800, 200)]
        ),  # 740 of its own, 530 of history
    ]
    replay = Replay(run(threads, [cross(0, 1, threads, 1, kind="handoff")]))
    assert calls_of(replay.threads("triage>billing")[0]) == [(1_700, 20), (2_200, 40), (2_730, 200)]
    assert replay.saving("triage>billing").wall_s == pytest.approx(1.0)


def pipeline(stages):
    threads = [Thread(f"s{n % 2}", [call(n, 840 if n else 540, 300)]) for n in range(stages)]
    return run(threads, [cross(n, n + 1, threads, kind="stage") for n in range(stages - 1)])


def test_stages_become_one_conversation_and_the_text_passed_on_is_not_sent_twice():
    replay = Replay(pipeline(2))
    assert calls_of(replay.threads("s0>s1")[0]) == [(1_040, 300), (1_340, 300)]
    assert replay.saving("s0>s1").wall_s == pytest.approx(0.0)


def test_a_very_deep_pipeline_does_not_exhaust_the_stack():
    threads = Replay(pipeline(3_000)).threads("s0>s1", "s1>s0")
    assert [len(thread.steps) for thread in threads if thread] == [3_000]


def test_a_long_prompt_that_both_have_is_charged_once():
    framework = "\n".join(f"Rule {n:03}: think, act, and then observe." for n in range(100))
    scene = worked_example()
    for thread, own in zip(scene.threads, ("Lead the review.", "c" * 399), strict=True):
        thread.standing = blocks(f"{framework}\n{own}", [])
        thread.opening_chars = thread.calls[0].input_tokens * 4 - sum(chars for _, chars in thread.standing)
    assert Replay(scene).standing.added_tokens("lead", ["child"]) == 100 - 40


def test_a_harness_prompt_is_not_added_to_a_parent_that_has_it():
    scene = worked_example()
    for thread in scene.threads:
        thread.harness_prompt = True
    assert Replay(scene).standing.added_tokens("lead", ["child"]) == 0


def test_an_overflow_is_reported_and_its_compaction_priced():
    threads = [
        Thread("lead", [call(0, 2_000, 20, work()), call(1, 60_000, 200, ask()), call(4, 60_500, 100)]),
        Thread("child", [call(2, 1_240, 50, work()), call(3, 51_240, 300)]),
    ]
    replay = Replay(run(threads, [cross(0, 1, threads, 1)]))
    after = 3_000 + SUMMARY_TOKENS + 50_000
    assert calls_of(replay.threads("lead>child")[0]) == [
        (3_000, 20),
        (61_000, 50),
        (61_000, SUMMARY_TOKENS),
        (after, 400),
    ]
    assert replay.saving("lead>child").fullness == Fullness(True, True, 111_000, 100_000)


def test_a_real_prompt_above_the_listed_window_shows_that_the_window_was_another():
    scene = worked_example()
    for each in scene.threads[0].calls:
        each.input_tokens += 150_000
    assert not Replay(scene).saving("lead>child").fullness.overflows


def test_a_child_without_a_log_is_left_as_it_is():
    scene = worked_example()
    scene.threads.pop()
    scene.crossings[0].child = None
    assert Replay(scene).saving("lead>child").tokens == 0


def test_an_unpriced_model_makes_the_cost_unknown():
    saving = Replay(worked_example(child_model="home-made")).saving("lead>child")
    assert (saving.tokens, saving.cost_usd) == (1_180, None)


def test_reasoning_that_the_provider_drops_is_not_carried():
    scene = worked_example()
    scene.threads[0].calls.append(call(4, 2_600, 10))
    closing = scene.threads[1].calls[1]
    closing.output_tokens, closing.reasoning_tokens = 1_300, 1_000
    assert calls_of(Replay(scene).threads("lead>child")[0]) == [(3_000, 50), (6_050, 1_400), (6_450, 10)]


def long_parent(cache):
    """A small child, early in a long run."""
    lead = [call(0, 2_000, 1_500, ask())] + [call(3 + n, 3_800 + 100 * n, 20, work()) for n in range(20)]
    child = [call(1, 1_540, 50, work()), call(2, 4_590, 300)]
    threads = [
        Thread("lead", cached(lead) if cache else lead),
        Thread("child", cached(child) if cache else child),
    ]
    return run(threads, [cross(0, 1, threads, 0)])


def test_the_sign_of_a_saving_can_flip_with_caching():
    assert Replay(long_parent(cache=False)).saving("lead>child").cost_usd < 0
    assert Replay(long_parent(cache=True)).saving("lead>child").cost_usd > 0
