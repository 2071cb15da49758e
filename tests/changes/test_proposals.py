import pytest

from auditor.changes.merge_siblings import MergeSiblings
from auditor.model import Thread
from auditor.system.model import Agent, Tool
from tests.scenes import Replay, ask, asking, call, cross, fan_out, read, run, study, work, worked_example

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


def with_turns(count, outcome="ok"):
    child = [call(1 + n, 1_000 + 100 * n, 10, work()) for n in range(count - 1)]
    child.append(call(count, 900 + 100 * count, 300))
    threads = [
        Thread("lead", [call(0, 2_000, 200, ask()), call(count + 1, 2_500, 100)]),
        Thread("child", child),
    ]
    return run(threads, [cross(0, 1, threads, 0, outcome=outcome)])


def test_a_turn_limit_saves_only_on_work_that_failed():
    found = action("limit_turns", many(10, lambda n: with_turns(11, "error") if n == 3 else with_turns(6)))
    assert found.change == "limit-turns:child=9"
    assert found.savings.tokens == 1_900 + 2_000 + 2 * 10
    assert action("limit_turns", many(10, lambda n: with_turns(30 if n == 3 else 6))) is None


def test_a_limit_that_would_cut_off_a_success_is_priced_and_called_unsafe():
    plan = study([with_turns(8)]).audit(asking(changes=("limit-turns:child=6",))).plan
    assert plan.savings.tokens == 1_600 + 1_700 + 2 * 10
    assert plan.unsafe == ["A limit of 6 would cut off child in 1 task that it finished."]


def test_a_fresh_context_is_not_told_to_skip_what_another_has_read():
    threads = [
        Thread("lead", [call(0, 1_000, 20, read("a")), call(1, 4_020, 200, ask()), call(4, 4_520, 100)]),
        Thread("child", [call(2, 1_240, 50, read("a")), call(3, 4_290, 300)]),
    ]
    assert action("drop_repeated_reads", [run(threads, [cross(0, 1, threads, 1)])]) is None


@pytest.mark.parametrize(("key", "saved_tokens"), [(1, 4_020 + 20 + 3_020), (2, None)])
def test_a_context_need_not_read_an_unchanged_file_again(key, saved_tokens):
    calls = [call(0, 1_000, 20, read("a")), call(1, 4_020, 20, read("a", key)), call(2, 7_040, 100)]
    found = action("drop_repeated_reads", [run([Thread("lead", calls)])])
    assert (found and found.savings.tokens) == saved_tokens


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


def test_a_cap_is_priced_for_every_tool_that_its_setting_cuts():
    def saved_tokens(stack):
        calls = [
            call(0, 1_000, 20, work("run_shell_command", 3_000)),
            call(1, 4_020, 20, work("read_file", 3_000)),
            call(2, 7_040, 20),
        ]
        session = run([Thread("main", calls)], [])
        session.stack = stack
        plan = study([session]).audit(asking(changes=("cap-results:main=run_shell_command:1000",))).plan
        return plan.savings.tokens

    assert saved_tokens("gemini-cli") == pytest.approx(2 * 2_000, rel=0.05)
    assert saved_tokens("qwen-code") == pytest.approx(3 * 2_000, rel=0.05)
