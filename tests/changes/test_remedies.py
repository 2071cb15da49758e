import pytest

from auditor.changes.merge_siblings import MergeSiblings
from auditor.model import Thread
from auditor.system.model import Agent, Tool
from tests.scenes import Replay, ask, call, cross, fan_out, run, study, work, worked_example

READ = {"read": Tool(effects=["read_private"]), "look": Tool(effects=[])}


def action(kind, runs, **description):
    found = [
        each for each in study(runs, **{"tools": READ} | description).audit().actions if each.kind == kind
    ]
    return found[0] if found else None


def many(count, make):
    runs = [make(n) for n in range(count)]
    for index, each in enumerate(runs):
        each.id = f"run{index}"
    return runs


def test_a_cheaper_model_of_the_same_family():
    found = action("change_model", [worked_example(child_model="gpt-4.1")])
    assert found.title == "Run child on gpt-4.1-mini"
    assert found.savings.cost_usd == pytest.approx((5_530 * 1.6 + 350 * 6.4) / 1e6)
    assert (found.needs_eval, found.savings.wall_s) == (True, None)
    assert action("change_model", [worked_example(child_model="gpt-4.1-nano")]) is None


def test_code_in_place_of_a_choice_that_never_varies():
    found = action("use_code", many(5, lambda _: worked_example()))
    assert (found.savings.tokens, found.savings.wall_s) == (5 * (2_200 + 200), pytest.approx(5.0))
    assert action("use_code", many(4, lambda _: worked_example())) is None
    varied = many(6, lambda n: fan_out([("ab"[n % 2], "read", 500)]))
    assert action("use_code", varied) is None


def with_turns(count):
    child = [call(1 + n, 1_000 + 100 * n, 10, work()) for n in range(count - 1)]
    child.append(call(count, 900 + 100 * count, 300))
    threads = [
        Thread("lead", [call(0, 2_000, 200, ask()), call(count + 1, 2_500, 100)]),
        Thread("child", child),
    ]
    return run(threads, [cross(0, 1, threads, 0)])


def test_a_turn_limit_names_the_runs_that_it_would_cut_short():
    found = action("limit_turns", many(10, lambda n: with_turns(8 if n == 3 else 6)))
    assert found.title == "Limit child to 6 turns"
    assert "(run3)" in found.detail
    assert found.savings.tokens == 1_600 + 1_700 + 2 * 10
    assert action("limit_turns", many(10, lambda _: with_turns(6))) is None


def rereading(key):
    first, again = work(key=1), work(key=key)
    threads = [
        Thread("lead", [call(0, 1_000, 20, first), call(1, 4_020, 200, ask()), call(4, 4_520, 100)]),
        Thread("child", [call(2, 1_240, 50, again), call(3, 4_290, 300)]),
    ]
    return run(threads, [cross(0, 1, threads, 1)])


def test_a_repeated_read_is_dropped_with_the_call_that_asked_for_it():
    assert action("drop_repeated_reads", [rereading(1)]).savings.tokens == 4_290 + 50
    assert action("drop_repeated_reads", [rereading(2)]) is None


def siblings():
    scene = fan_out([("a", "read", 500), ("b", "read", 500)])
    for thread in scene.threads[1:]:
        thread.harness_prompt = True
        for each in thread.calls:
            each.input_tokens += 20_000
    return scene


def test_siblings_share_one_start_and_one_closing_call():
    found = action("merge_siblings", [siblings()])
    assert found.agents == ["a", "b"]
    assert found.savings.tokens == 2 * (22_140 + 22_640) - (22_140 + 24_640 + 30_140)
    assert found.savings.wall_s == pytest.approx(-1.0)


def test_siblings_with_different_credentials_stay_apart():
    agents = {"a": Agent(tools=["read"], credentials=["vault"]), "b": Agent(tools=["read"])}
    assert action("merge_siblings", [siblings()], agents=agents) is None


def reader(tool):
    calls = [call(0, 1_000, 20, work(tool)), call(1, 16_000, 20, work(tool))]
    return run([Thread("lead", calls + [call(2 + n, 31_000, 20, work("edit")) for n in range(6)])])


def test_a_long_stretch_of_reading_goes_behind_a_new_boundary():
    found = action("add_boundary", [reader("read")])
    after = (1_000 + 300) + (1_300 + 20) + (16_300 + 20) + (31_300 + 3_000) + 6 * (4_300 + 20)
    assert found.savings.tokens == (17_000 + 6 * 31_000 + 8 * 20) - after
    assert action("add_boundary", [reader("unknown_tool")]) is None


def test_a_turn_limit_lets_nine_in_ten_through():
    found = action("limit_turns", many(16, lambda n: with_turns({0: 20, 1: 8}.get(n, 6))))
    assert found.title == "Limit child to 8 turns"


def test_a_root_of_the_same_name_is_no_crossing():
    runs = many(10, lambda n: with_turns(8 if n == 3 else 6))
    for scene in runs:
        scene.threads[0].agent = "child"
    assert "cut short 1 of 10 crossings" in action("limit_turns", runs).detail


def test_a_merged_sibling_that_starts_alone_carries_the_whole_checklist():
    replay = Replay(fan_out([("a", "read", 500), ("b", "read", 500)]))
    replay.script = Replay(fan_out([("a", "read", 500)])).script
    # It carries b's instructions: b's first prompt, less its brief and the tool that called it.
    assert replay.after(MergeSiblings(("a", "b"))).threads[1].added_tokens == 2_140 - 2_000 - 40


def test_a_sibling_with_children_of_its_own_is_not_named():
    scene = fan_out([("a", "read", 500), ("b", "read", 500), ("c", "read", 500)])
    for thread in scene.threads[1:]:
        thread.harness_prompt = True
        for each in thread.calls:
            each.input_tokens += 60_000
    scene.threads.append(Thread("helper", [call(2.5, 500, 10)]))
    scene.crossings.append(cross(3, 4, scene.threads, 0))
    assert action("merge_siblings", [scene]).agents == ["a", "b"]
