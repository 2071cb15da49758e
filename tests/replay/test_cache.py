import pytest
from msgspec.structs import asdict

from auditor.model import Thread
from auditor.replay.caching import with_cache
from auditor.replay.differences import SavingCauses, add_causes
from auditor.replay.requests import requests
from tests.scenes import Replay, ask, cached, call, changes, cross, run, work, worked_example


def reads(thread):
    return [each.read_tokens for each in requests(thread)]


def slow_child(model):
    """It takes two minutes, after which its parent's prompt is no longer cached."""
    lead = [call(0, 1_000, 20, work()), call(1, 2_000, 200, ask()), call(122, 2_500, 100)]
    child = [call(2 + 40 * n, 1_240 + 1_000 * n, 50, work()) for n in range(3)] + [call(121, 4_240, 300)]
    for each in cached(lead) + cached(child):
        each.model = model
    lead[2].cache_read_tokens = 0
    threads = [Thread("lead", lead), Thread("child", child)]
    return run(threads, [cross(0, 1, threads, 1)])


def test_inlining_keeps_alive_a_cache_that_a_slow_child_let_expire():
    assert reads(Replay(slow_child("brief-cache")).threads("lead>child")[0]) == [
        0,
        2_000,
        3_000,
        4_000,
        5_000,
    ]


def test_a_miss_that_time_does_not_explain_is_kept():
    assert reads(Replay(slow_child("large")).threads("lead>child")[0]) == [0, 2_000, 3_000, 4_000, 0]


def test_a_wait_for_a_person_before_a_vanished_call_still_expires_the_cache():
    lead = cached([call(0, 1_000, 20), call(500, 2_000, 200, ask(), waited_s=499), call(503, 2_500, 100)])
    child = cached([call(501, 1_240, 50, work()), call(502, 4_290, 300)])
    lead[1].cache_read_tokens = 0
    for each in lead + child:
        each.model = "brief-cache"
    threads = [Thread("lead", lead), Thread("child", child)]
    assert reads(Replay(run(threads, [cross(0, 1, threads, 1)])).threads("lead>child")[0]) == [0, 0, 3_000]


def test_a_parent_that_does_not_cache_does_not_start_to():
    scene = worked_example(cache=True)
    scene.threads[0].calls[1].cache_read_tokens = 0
    assert reads(Replay(scene).threads("lead>child")[0]) == [0, 0]


def test_without_cached_counts_the_headline_is_uncached_and_the_ideal_is_not():
    replay = Replay(worked_example())
    assert reads(replay.script.threads[0]) == [0, 0]
    assert reads(with_cache(replay.script.threads[0])) == [0, 2_000]


def test_a_childs_writes_take_the_lifetime_of_its_new_parent():
    scene = worked_example(cache=True)
    for thread in scene.threads:
        for each in thread.calls:
            each.model = "claude-sonnet-4-5"
            each.cache_write_tokens = each.input_tokens - each.cache_read_tokens
            each.cache_write_1h_tokens = each.cache_write_tokens * (thread.agent == "lead")
    made = requests(Replay(scene).threads("lead>child")[0])
    assert [each.written_tokens for each in made] == [3_000, 3_050]
    assert made[0].cost_usd() == pytest.approx((3_000 * 6 + 50 * 15) / 1e6)


def test_a_merged_prompt_can_reach_a_long_context_tier():
    threads = [
        Thread("lead", [call(0, 150_000, 200, ask()), call(3, 150_500, 0)]),
        Thread("child", [call(1, 240, 0, work()), call(2, 150_240, 300)]),
    ]
    for thread in threads:
        for each in thread.calls:
            each.model = "gpt-5.4"
    made = requests(Replay(run(threads, [cross(0, 1, threads, 0)])).threads("lead>child")[0])
    assert [each.cost_usd() for each in made] == pytest.approx([0.15 * 2.5, 0.3 * 5 + 300 * 22.5 / 1e6])


def test_a_late_read_of_what_other_runs_keep_warm_is_a_miss():
    lead = [call(0, 2_000, 200, ask()), call(3, 2_500, 100), call(500, 2_700, 10, waited_s=496)]
    child = [call(1, 1_240, 50, work()), call(2, 4_290, 300)]
    for each in cached(lead) + cached(child):
        each.model = "brief-cache"
    lead[0].cache_read_tokens = lead[2].cache_read_tokens = 1_500
    threads = [Thread("lead", lead), Thread("child", child)]
    threads = Replay(run(threads, [cross(0, 1, threads, 0)])).threads("lead>child", instructions=False)
    assert reads(threads[0]) == [1_500, 2_000, 1_500]


def swapped(old, new, calls):
    for each in calls:
        each.model = old
    made = requests(Replay(run([Thread("lead", calls)])).threads(models={"lead": new})[0])
    return [(each.read_tokens, each.written_tokens) for each in made]


def test_another_provider_charges_for_writes_and_forgets_sooner():
    calls = cached([call(0, 2_048, 10), call(1, 4_096, 10), call(400, 5_000, 10)])
    assert swapped("gpt-4.1", "claude-sonnet-4-5", calls) == [(0, 2_048), (2_048, 2_048), (0, 5_000)]


def test_a_prompt_below_another_models_minimum_is_neither_read_nor_written():
    calls = [
        call(0, 2_000, 10, cached=1_500, cache_write_tokens=500),
        call(1, 5_000, 10, cached=2_000, cache_write_tokens=3_000),
    ]
    assert swapped("claude-sonnet-4-5", "claude-haiku-4-5", calls) == [(0, 0), (0, 5_000)]


def test_a_trace_without_write_counts_gains_none_from_a_model_of_the_same_provider():
    calls = cached([call(0, 5_000, 10), call(1, 6_000, 10)])
    assert swapped("claude-sonnet-4-5", "claude-haiku-4-5", calls) == [(0, 0), (5_000, 0)]


def test_the_causes_leave_nothing_to_a_cache_that_always_hits():
    replay, parts = Replay(worked_example(cache=True, child_model="small")), SavingCauses()
    add_causes(parts, replay.script, replay.after(*changes("lead>child")))
    assert sum(asdict(parts).values()) == pytest.approx(replay.saving("lead>child").cost_usd)
    # Its own 1,240 tokens at $1 are not sent. The parent sends 1,000 at $10, and again at $1.
    assert parts.startup_prompt == pytest.approx((1_240 - 10_000 - 1_000) / 1e6)
    assert parts.model_price == pytest.approx(50 * (10 - 100) / 1e6)
