"""On random runs of every shape."""

import random

import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from msgspec.structs import asdict

from auditor.model import Thread
from auditor.pricing import Pricer
from auditor.replay.baseline import Saving
from auditor.replay.bill import Ledger, bill
from auditor.replay.differences import SavingCauses, add_causes
from auditor.replay.requests import requests
from tests.scenes import MODELS, Replay, ask, call, changes, cross, run, work


def random_run(seed, cache=True):
    rng = random.Random(seed)
    threads, asked = [], []

    def grow(agent, depth, at_s):
        index, size, before = len(threads), rng.randint(500, 5_000), 0
        threads.append(Thread(agent))
        model = rng.choice(["large", "small", "brief-cache", "claude-haiku-4-5", "gpt-4.1"])
        turns = rng.randint(1, 6)
        for turn in range(turns):
            children = rng.choice([0, 0, 1, 2]) if depth < 2 and turn < turns - 1 else 0
            tools = [ask() for _ in range(children)] + [work()] * (turn < turns - 1 and rng.random() < 0.6)
            made = call(at_s, size, rng.randint(1, 400), *tools, model=model)
            if cache:
                made.cache_read_tokens = min(
                    size, rng.choice([before, before, before - before % 128, 0, 300])
                )
                if "claude" in model:
                    made.cache_write_tokens = max(0, size - made.cache_read_tokens - 3)
                    made.cache_write_1h_tokens = rng.choice([0, made.cache_write_tokens])
            threads[index].calls.append(made)
            at_s = ends_s = at_s + 1
            for tool_at in range(children):
                kind = rng.choice(["call", "call", "fork"])
                asked.append((index, len(threads), turn, tool_at, kind))
                ends_s = max(ends_s, grow(rng.choice("abc"), depth + 1, at_s))
            at_s = ends_s + (rng.choice([0, 0, 2, 400]) if turn < turns - 1 else 0)
            before, size = size, size + made.output_tokens + rng.randint(0, 3_000)
        return at_s

    grow("lead", 0, 0)
    return run(threads, [cross(p, c, threads, at, tool, kind=kind) for p, c, at, tool, kind in asked])


seeds = st.integers(0, 10_000)


def some_edges(scene, seed):
    edges = sorted({">".join(scene.boundary(each)) for each in scene.crossings})
    return random.Random(seed).sample(edges, (len(edges) + 1) // 2)


@given(seeds)
@example(1_633)  # a long wait after a prompt too small to cache
def test_an_unchanged_script_gives_the_real_bill_and_time(seed):
    scene = random_run(seed)
    replay = Replay(scene)
    made = [each for thread in replay.script.threads for each in requests(thread)]
    assert [(each.input_tokens, each.read_tokens, each.written_tokens) for each in made] == [
        (each.input_tokens, each.cache_read_tokens, each.cache_write_tokens) for each in scene.calls()
    ]
    assert Ledger.of(each.ledger for each in replay.baseline.bills).cost_usd == pytest.approx(
        sum(map(Pricer(MODELS).cost_usd, scene.calls()))
    )
    assert replay.baseline.elapsed_s({}) == pytest.approx(scene.wall_s)


@given(seeds)
def test_collapsing_nothing_changes_nothing(seed):
    replay = Replay(random_run(seed))
    assert replay.saving() == Saving()
    assert replay.saving("nobody>nothing") == Saving()


@given(seeds)
def test_a_collapse_keeps_every_working_call_once_and_every_count_sound(seed):
    scene = random_run(seed)
    threads = [thread for thread in Replay(scene).threads(*some_edges(scene, seed)) if thread]
    made = [id(step.call) for thread in threads for step in thread.steps]
    working = {id(each) for each in scene.calls() if any(tool.role == "work" for tool in each.tools)}
    assert len(made) == len(set(made))
    assert working <= set(made)
    for request in (each for thread in threads for each in requests(thread)):
        assert 0 <= request.read_tokens + request.written_tokens <= request.input_tokens
        assert request.output_tokens >= 0
    assert sum(bill(thread).ledger.output_tokens for thread in threads) <= sum(
        each.output_tokens for each in scene.calls()
    )


@given(seeds)
def test_without_a_cache_the_named_causes_explain_the_whole_saving(seed):
    scene = random_run(seed, cache=False)
    replay, edges, parts = Replay(scene), some_edges(scene, seed), SavingCauses()
    add_causes(parts, replay.script, replay.after(*changes(*edges)))
    assert sum(asdict(parts).values()) == pytest.approx(replay.saving(*edges).cost_usd, abs=1e-9)
