import json

import pytest

from tests.readers.logs.atif_steps import agent, delegating, lead, scout, trajectory, user
from tests.readers.logs.claude_lines import Log
from tests.readers.logs.support import inputs, only_run, read, totals

LAYOUTS = {
    "embedded": {
        "t.json": lead({"trajectory_id": "k"}, subagent_trajectories=[scout("root", trajectory_id="k")])
    },
    "by path": {"t.json": lead({"trajectory_path": "sub/k.json"}), "sub/k.json": scout("root")},
    "by session": {"t.json": lead({"session_id": "kid", "trajectory_path": "old.json"}), "new.json": scout()},
    "named by the child": {
        "t.json": lead({}),
        "k.json": scout(parent_trajectory_ref={"session_id": "root", "tool_call_id": "d1"}),
    },
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_kind_of_reference_gives_the_same_crossing(tmp_path, layout):
    run = only_run(tmp_path, LAYOUTS[layout])
    (crossing,) = run.crossings
    assert [(t.agent, inputs(t)) for t in run.threads] == [("main", [1000, 1100]), ("scout", [500])]
    assert (crossing.child, crossing.asked_at, crossing.returned_at, crossing.outcome) == (1, 0, 1, "ok")
    assert (crossing.brief.chars, crossing.answer.chars, run.wall_s) == (16, 18, 8)


def test_an_array_of_trajectories(tmp_path):
    (tmp_path / "all.json").write_text(json.dumps([scout(), lead({"session_id": "kid"})], indent=1))
    assert totals(only_run(tmp_path))[:2] == (3, 2600)


def test_a_missing_child_is_not_mistaken_for_a_sibling_with_the_same_session(tmp_path):
    refs = [{"session_id": "root", "trajectory_path": name} for name in ("gone.json", "k.json")]
    run = only_run(
        tmp_path, {"t.json": trajectory("root", delegating(2, 1000, *refs)), "k.json": scout("root")}
    )
    assert [crossing.child for crossing in run.crossings] == [None, 1]


def test_a_renamed_continuation_joins_its_thread_without_the_copied_steps(tmp_path):
    summarised = {
        "source": "system",
        "observation": {"results": [{"subagent_trajectory_ref": [{"session_id": "sum"}]}]},
    }
    files = {
        "b.json": trajectory("s", user(0), agent(1, 900), summarised, continued_trajectory_ref="old.json"),
        "a.json": trajectory("s", agent(1, 900) | {"is_copied_context": True}, agent(9, 300)),
    }
    (run,), (gap,) = read(tmp_path, files)
    assert [(call.input_tokens, call.compacted) for call in run.calls()] == [(900, False), (300, True)]
    assert (run.crossings, "summariser" in gap.reason) == ([], True)
    run = only_run(tmp_path, {"c.json": scout("sum")})
    assert ([thread.housekeeping for thread in run.threads], run.crossings) == ([False, True], [])


@pytest.mark.parametrize(
    ("metrics", "input_tokens"),
    [
        ({"cache_creation_tokens": 300}, 1300),
        ({"extra": {"cache_creation_input_tokens": 300}}, 1000),
        ({"extra": {"cache_write_input_tokens": 300}}, 1000),
        ({"extra": {"cache_write_tokens": 300}}, 1000),
        ({"extra": {"cacheWriteInputTokens": 300}}, 1000),
        ({"extra": {"prompt_tokens_details": {"cache_creation_tokens": 300}}}, 1000),
        ({"extra": {"cache_creation_input_tokens": 300}, "cached_tokens": 990}, 1300),
    ],
)
def test_cache_writes(tmp_path, metrics, input_tokens):
    (call,) = only_run(tmp_path, {"t.json": trajectory("s", agent(1, 1000, **metrics))}).calls()
    assert (call.input_tokens, call.cache_write_tokens) == (input_tokens, 300)


def test_steps_of_no_request_or_of_many(tmp_path):
    coded = {"source": "agent", "llm_call_count": 0, "tool_calls": [{"function_name": "lint"}]}
    run = only_run(tmp_path, {"t.json": trajectory("s", coded, agent(1, 900) | {"llm_call_count": 3})})
    assert ([call.aggregate for call in run.calls()], len(run.threads[0].loose_tools)) == ([True], 1)


def test_an_earlier_state_is_a_copy_but_another_run_with_the_same_id_is_not(tmp_path):
    files = {
        "early.json": trajectory("s", user(0), agent(1, 100)),
        "late.json": trajectory("s", user(0), agent(1, 100), agent(2, 200)),
        "other.json": trajectory("s", user(50), agent(51, 700)),
    }
    assert [inputs(run.threads[0]) for run in read(tmp_path, files)[0]] == [[100, 200], [700]]


def test_references_that_form_a_cycle_lose_no_call(tmp_path):
    files = {
        "a.json": lead({"session_id": "b"}, "a", continued_trajectory_ref="a.json"),
        "b.json": lead({"session_id": "a"}, "b"),
        "c.json": trajectory("c", agent(1, 7), continued_trajectory_ref="d.json"),
        "d.json": trajectory("d", agent(2, 8), continued_trajectory_ref="c.json"),
    }
    assert totals(*read(tmp_path, files)[0])[:2] == (6, 4215)


def test_a_prompt_count_that_cannot_include_its_cache_is_corrected_and_reported(tmp_path):
    (run,), (gap,) = read(tmp_path, {"t.json": trajectory("s", agent(1, 5, cached_tokens=900))})
    assert (inputs(run.threads[0]), gap.kind) == ([905], "doubtful_records")


def test_code_may_delegate_without_any_request_of_its_own(tmp_path):
    coded = delegating(2, 0, {"session_id": "kid"}) | {"llm_call_count": 0, "metrics": None}
    run = only_run(tmp_path, {"t.json": trajectory("root", coded), "k.json": scout()})
    assert [(run.boundary(c), c.asked_at) for c in run.crossings] == [(("main", "scout"), None)]


def test_lifetimes_tiers_and_costs_that_a_converter_passed_on(tmp_path):
    extra = {"cache_creation": {"ephemeral_5m_input_tokens": 100, "ephemeral_1h_input_tokens": 800}}
    step = agent(1, 1000, cost_usd=0.5, extra=extra | {"service_tier": "standard", "speed": "fast"})
    run = only_run(tmp_path, {"t.json": trajectory("s", step, name="claude-code")})
    (call,) = run.calls()
    assert (call.input_tokens, call.cache_write_tokens, call.cache_write_1h_tokens) == (1000, 900, 800)
    assert (call.price_tier, call.stated_usd, run.stack) == ("fast", 0.5, "claude-code")


@pytest.mark.parametrize(
    ("session", "second", "prompts", "stacks"),
    [
        ("s1", 1, [1000, 1100], ["claude-code"]),
        ("made-up", 1, [1000, 1100], ["claude-code"]),
        ("s1", 1, [1000], ["claude-code"]),
        ("s1", 1, [1000, 1100, 1200], [None]),
        ("s1", 1, [1000, 1105], ["claude-code", None]),
        ("made-up", 3600, [1000, 1100], ["claude-code", None]),
    ],
)
def test_a_trajectory_beside_its_source_counts_once(tmp_path, session, second, prompts, stacks):
    source = Log().says(0, "Go.").call(2, "m1", 1000).call(4, "m2", 1100)
    converted = trajectory(session, *(agent(second + at, prompt) for at, prompt in enumerate(prompts)))
    runs, gaps = read(tmp_path, {"log.jsonl": source, "trajectory.json": converted})
    assert ([run.stack for run in runs], gaps) == (stacks, [])


@pytest.mark.parametrize("prompts", [[3, 3], [1000, 1000, 1100, 1100]])
def test_a_sessions_own_id_is_enough_where_a_converter_miscounts(tmp_path, prompts):
    session = "11111111-2222-4333-8444-555555555555"
    converted = trajectory(session, *(agent(at, prompt) for at, prompt in enumerate(prompts)))
    source = Log(session).call(2, "m1", 1000).call(4, "m2", 1100)
    assert totals(only_run(tmp_path, {"log.jsonl": source, "trajectory.json": converted}))[:2] == (2, 2100)


def test_a_step_of_several_passes_is_a_sum_and_its_advisor_is_reported(tmp_path):
    passes = [{"type": kind} for kind in ("message", "advisor_message", "message")]
    steps = user(0), agent(2, 210_000, extra={"iterations": passes})
    [run], [gap] = read(tmp_path, {"t.json": trajectory("s", *steps)})
    assert [call.aggregate for call in run.calls()] == [True]
    assert "advisor" in gap.reason
