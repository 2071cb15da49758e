"""The bill by cause."""

import pytest
from hypothesis import given, settings

import auditor
from auditor.model import PromptPart, Thread
from tests.replay.test_properties import random_run, seeds
from tests.scenes import ask, call, cross, read, run, study, work


def micro_usd(rows, name="name"):
    return {getattr(row, name): round(row.cost_usd * 1e6) for row in rows}


def by_hand():
    """In millionths of a dollar, a fresh token is 10, a cached one 1, and output 100. Caches last 60 s."""

    def made(at_s, size, cached, output, *tools, **fields):
        return call(at_s, size, output, *tools, model="brief-cache", cached=cached, **fields)

    lead = [
        made(0, 2_000, 0, 100, read("/app/a.py")),
        made(1, 7_100, 2_000, 200, ask()),
        made(3, 7_600, 7_100, 50),
        made(500, 8_000, 0, 50, prompted=True, waited_s=496),
        made(501, 3_000, 0, 10, compacted=True, compacted_on_request=True),
    ]
    main = Thread(
        "lead",
        lead,
        prompt_parts=[PromptPart("tool", "Read", 2_000)],
        standing=[(1, 2_000)],
        opening_chars=6_000,
    )
    threads = [main, Thread("child", [made(2, 1_000, 0, 300)])]
    scene = run(threads, [cross(0, 1, threads, 1)])
    scene.workdir, scene.task, scene.wall_s = "/app", "/review", 6.0
    return scene


def test_the_causes_worked_by_hand():
    bill = study([by_hand()]).audit().bill
    assert micro_usd(bill.causes, "cause") == {
        "first_prompt": 2_000 * (10 + 1 + 1 + 1 + 1) + 1_000 * 10,
        "tool_results": 5_000 * (10 + 1 + 1),
        "own_output": 100 * (10 + 1 + 1) + 200 * (10 + 1) + 50 * 10,
        "reports": 300 * (10 + 1),
        "messages": 350 * 10,
        "cache_expired": 7_600 * (10 - 1),
        "summaries": 1_000 * 1 + 3_000 * (10 - 1),
        "output": (100 + 200 + 50 + 50 + 10 + 300) * 100,
    }
    assert (micro_usd(bill.by_tool), micro_usd(bill.by_file)) == ({"Read": 60_000}, {"a.py": 60_000})
    assert micro_usd(bill.first_prompt) == {"Read": 500 * 14, "": 1_500 * 14 + 10_000}
    assert micro_usd(bill.by_agent)["child"] == 40_000
    assert [(each.name, each.runs) for each in bill.by_task] == [("/review", 1)]
    assert (bill.dearest_runs[0].peak_tokens, bill.dearest_runs[0].causes) == (8_000, bill.causes)


def test_a_miss_with_no_wait_is_a_broken_cache():
    calls = [call(n, 10_000, 0, cached=cached) for n, cached in enumerate((0, 10_000, 0))]
    assert (
        micro_usd(study([run([Thread("lead", calls)])]).audit().bill.causes, "cause")["cache_broken"]
        == 90_000
    )


def test_calls_that_only_keep_a_to_do_list_are_counted_apart():
    calls = [
        call(0, 1_000, 10, work("TodoWrite")),
        call(1, 1_020, 10, work("TodoWrite"), work()),
        call(2, 1_050, 10),
    ]
    bill = study([run([Thread("lead", calls)])]).audit().bill
    assert (bill.to_do_calls, bill.to_do_usd) == (1, pytest.approx(0.011))


def test_only_the_child_that_was_waited_for_takes_time():
    lead = [call(0, 1_000, 100, ask("quick"), ask("slow")), call(6, 1_300, 50)]
    slow = [call(1, 500, 10, work("build")), call(5, 600, 100)]
    threads = [Thread("lead", lead), Thread("quick", [call(1, 500, 100)]), Thread("slow", slow)]
    time = study([run(threads, [cross(0, 1, threads, 0, 0), cross(0, 2, threads, 0, 1)])]).audit().bill.time
    seconds = [
        {each.name: each.wall_s for each in rows} for rows in (time.causes, time.by_agent, time.by_tool)
    ]
    assert seconds == [{"model_calls": 4, "tools": 3}, {"slow": 5, "lead": 2}, {"build": 3}]


def test_an_unpriced_bill_has_no_causes():
    assert study([run([Thread("lead", [call(0, 1_000, 10, model="home-made")])])]).audit().bill.causes == []


@given(seeds)
@settings(max_examples=25, deadline=None)
def test_every_view_adds_up_to_the_bill(seed):
    runs = [random_run(seed + n, cache=bool(n)) for n in range(3)]
    for number, scene in enumerate(runs):
        scene.id, scene.case_id = str(number), str(number % 2)
    audit = study(runs).audit()
    bill, before = audit.bill, audit.plan.before
    causes = {each.cause: each.cost_usd for each in bill.causes}
    views = [
        (rows, before.cost_usd) for rows in (bill.causes, bill.by_agent, bill.by_task, bill.dearest_runs)
    ]
    views += [(rows, causes.get("tool_results", 0)) for rows in (bill.by_tool, bill.by_file)]
    for rows, whole_usd in [*views, (bill.first_prompt, causes["first_prompt"])]:
        assert sum(each.cost_usd for each in rows) == pytest.approx(whole_usd, abs=1e-7)
    for rows in (bill.time.causes, bill.time.by_agent):
        assert sum(each.wall_s for each in rows) == pytest.approx(before.wall_s, abs=0.01)


def test_the_data_frames_hold_the_same_bill():
    traces = "fixtures/demo/traces.jsonl.xz"
    found, before = auditor.frames(traces, jobs=1), auditor.audit(traces, jobs=1).plan.before
    assert [frame.cost_usd.sum() for frame in found] == [pytest.approx(before.cost_usd)] * 3
    assert (len(found.runs), len(found.calls)) == (before.runs, before.model_calls)
    assert set(found.causes.run) == set(found.calls.run) == set(found.runs.run)
    assert "read_file" in set(found.causes.tool)
