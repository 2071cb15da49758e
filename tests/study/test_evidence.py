"""From runs to what the gates and the totals are told."""

import pytest

from auditor.evidence.repeats import repeats
from auditor.model import Crossing, Thread
from auditor.probes import blocks
from auditor.system.model import Agent, Budget
from tests.scenes import START_S, ask, call, cross, read, run, study, work, worked_example


def gates(*runs, **description):
    return study(list(runs), **description).audit().boundaries[0].gates


def with_child(calls, id="run", lead_tools=(), **crossing):
    lead = [call(0, 1_000, 20, *lead_tools), call(1, 2_000, 200, ask()), call(90, 2_500, 100)]
    threads = [Thread("lead", lead), Thread("child", calls)]
    return run(threads, [cross(0, 1, threads, 1, **crossing)], id)


def turns(count, key=0):
    return [call(2 + n, 1_000 + 100 * n, 20, work(key=key)) for n in range(count - 1)] + [
        call(80, 5_000, 300)
    ]


def test_read_is_growth_after_the_first_call_summed_across_compactions():
    sizes = [(9_000, False), (39_000, False), (10_000, True), (15_000, False)]
    calls = [call(2 + n, size, 300, compacted=compacted) for n, (size, compacted) in enumerate(sizes)]
    measured = gates(with_child(calls)).compression.measurements
    assert (measured["read_tokens"], measured["reported_tokens"]) == (35_000, 300)


def test_what_the_parent_already_held_is_not_reading():
    again = work(key=7)
    again.result_chars = 10_000  # the prompt grew by 3,980 tokens for it
    scene = with_child([call(2, 1_000, 20, again), call(3, 5_000, 300)], lead_tools=[work(key=7)])
    measured = gates(scene).compression.measurements
    assert (measured["read_tokens"], measured["overlap_with_parent_tokens"]) == (20, 3_980)


def test_material_that_code_loaded_is_reading_and_the_brief_is_not():
    scene = with_child([call(2, 31_200, 300)])
    scene.threads[1].standing, scene.threads[1].opening_chars = blocks("i" * 3_999, []), 30_200 * 4
    assert gates(scene).compression.measurements["read_tokens"] == 30_000


@pytest.mark.parametrize(
    ("last", "incidents"),
    [
        (with_child(turns(3), "z", outcome="error"), 1),
        (with_child(turns(3), "z", outcome="limit"), 1),
        (with_child(turns(3), "z", outcome="interrupted"), 0),
        (with_child(turns(4, key=5), "z"), 1),
        (with_child(turns(3, key=5), "z"), 0),
        (with_child(turns(10), "z"), 1),
        (with_child(turns(9), "z"), 0),
    ],
)
def test_what_counts_as_trouble(last, incidents):
    usual = [with_child(turns(3), f"run{n}") for n in range(4)]
    assert gates(*usual, last).containment.measurements["incidents"] == incidents


def test_trouble_that_ended_the_parent_too_was_not_contained():
    scene = with_child(turns(3), outcome="error")
    del scene.threads[0].calls[2]
    assert gates(scene).containment.status == "fail"


def test_a_request_that_the_harness_refused_is_neither_trouble_nor_a_missing_log():
    scene = with_child(turns(3))
    scene.crossings.append(
        Crossing(0, "child", None, "call", "error", 0, start_s=START_S, end_s=START_S + 0.1)
    )
    audit = study([scene]).audit()
    assert (audit.boundaries[0].crossings, audit.boundaries[0].gates.containment.status) == (2, "fail")
    assert (audit.coverage.children_without_log, audit.totals.cost_is_partial) == (0, False)


def test_typing_a_limit_does_not_change_the_verdict_on_a_child_that_never_strays():
    agents = {"child": Agent(budget=Budget(turns=8))}
    assert gates(with_child(turns(5)), agents=agents).containment.status == "fail"


@pytest.mark.parametrize(("limit", "status"), [(40, "pass"), (1_000, "fail"), (None, "fail")])
def test_a_limit_bounds_a_child_that_strays_only_if_it_could_trip(limit, status):
    runs = [with_child(turns(20 if n == 0 else 5)) for n in range(60)]
    audit = study(runs, agents={"child": Agent(budget=Budget(turns=limit))}).audit()
    assert audit.boundaries[0].gates.containment.status == status


def test_what_an_earlier_crossing_read_is_not_counted_again():
    threads = [
        Thread("lead", [call(3 * n, 2_000 + 500 * n, 200, ask()) for n in range(10)] + [call(30, 7_000, 9)])
    ]
    for n in range(10):
        calls = [call(3 * n + 1, 1_000, 20, read("a.py", key=n + 1)), call(3 * n + 2, 31_020, 300)]
        threads.append(Thread("child", calls))
    gate = gates(run(threads, [cross(0, n + 1, threads, n) for n in range(10)])).compression
    assert (gate.measurements["read_tokens"], gate.status) == (30_000 + 10 * 20, "fail")


def test_an_unpriced_model_is_named_and_tokens_stand_in():
    audit = study([worked_example(child_model="home-made")]).audit()
    assert [(each.model, each.model_calls) for each in audit.coverage.unpriced_models] == [("home-made", 2)]
    assert {each.name: each.cost_usd for each in audit.agents} == {
        "lead": pytest.approx(0.075),
        "child": None,
    }
    assert audit.totals.cost_is_partial
    assert (audit.boundaries[0].savings.cost_usd, audit.boundaries[0].savings.tokens) == (None, 1_180)
    assert any("home-made is unpriced" in warning for warning in audit.warnings)


def test_a_placeholder_is_repaired_in_the_plan_and_not_in_the_totals():
    scene = worked_example()
    closing = scene.threads[1].calls[1]
    closing.output_tokens, closing.output_final, closing.output_chars = 1, False, 1_000
    audit = study([scene]).audit()
    assert (audit.totals.output_tokens, audit.plan.before.output_tokens) == (351, 630)
    assert audit.coverage.estimated_extra_output_tokens == 279


def test_missing_usage_and_times_are_unknown():
    scene = worked_example()
    scene.wall_s = None
    for each in scene.calls():
        each.input_tokens = each.output_tokens = each.start_s = each.end_s = None
    audit = study([scene]).audit()
    totals, boundary = audit.totals, audit.boundaries[0]
    assert (totals.input_tokens, totals.cost_usd, totals.wall_s, audit.plan.after.cost_usd) == (None,) * 4
    assert (boundary.verdict, boundary.savings.tokens) == ("unknown", None)


def test_absent_cache_counts_put_ideal_caching_into_the_range():
    audit = study([worked_example()]).audit()
    assert audit.totals.cache_read_tokens is None
    assert audit.boundaries[0].savings.by_assumption_usd["caching is ideal"] == pytest.approx(
        0.13614 - 0.1085
    )


def test_the_backtest_notices_a_run_that_is_unlike_the_others():
    usual = [worked_example(cache=True) for _ in range(4)]
    odd = worked_example(cache=True)
    odd.threads[0].calls[1].cache_read_tokens = 0
    for index, scene in enumerate([*usual, odd]):
        scene.id = str(index)
    assert study(usual).audit().backtest.input_cost.p90 == 0
    assert study([*usual, odd]).audit().backtest.input_cost.p90 > 0.1
    assert study([odd]).audit().backtest.input_cost is None


@pytest.mark.parametrize("timed", [True, False])
def test_what_the_parent_reads_only_afterwards_is_still_reading(timed):
    first = work(key=7)
    first.result_chars = 10_000
    scene = with_child([call(2, 1_000, 20, first), call(3, 5_000, 300)])
    scene.threads[0].calls[-1].tools = [work(key=7)]
    for each in () if timed else scene.calls():
        each.start_s = each.end_s = None
    assert gates(scene).compression.measurements["read_tokens"] == 4_000
    assert [(each.thread, each.first_thread) for each in repeats(scene)] == [(0, 1)]
