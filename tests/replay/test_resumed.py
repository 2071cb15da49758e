"""The history of a resumed child is neither its instructions nor material that code loaded."""

import pytest

from auditor.model import Thread
from tests.scenes import Replay, ask, call, cross, run, work


def resumed(first_tokens, first_kind="call", step_tokens=4_120):
    """A child with three tasks. Each adds 4,000 tokens and a 100-token answer, and a brief is 20."""
    lead = [call(10 * n, 2_000 + 200 * n, 20, ask()) for n in range(3)]
    threads = [Thread("lead", [*lead, call(30, 2_600, 10)])]
    for n in range(3):
        size = first_tokens + step_tokens * n
        threads.append(
            Thread("child", [call(10 * n + 1, size, 10, work()), call(10 * n + 2, size + 4_000, 100)])
        )
    kinds = [first_kind, "call", "call"]
    return run(threads, [cross(0, n + 1, threads, n, kind=kinds[n]) for n in range(3)])


def test_its_instructions_are_those_of_its_first_task():
    assert Replay(resumed(1_020)).standing.prompts["child"].tokens == 1_000


def test_a_resumed_fork_has_no_instructions_of_its_own():
    assert "child" not in Replay(resumed(160_000, "fork")).standing.prompts


@pytest.mark.parametrize(("step_tokens", "is_loaded"), [(4_120, False), (6_000, True)])
def test_its_history_is_not_loaded_again_by_a_collapse(step_tokens, is_loaded):
    scene = resumed(1_020, step_tokens=step_tokens)
    for n, thread in enumerate(scene.threads[1:]):
        thread.opening_chars = 4 * (20 + step_tokens * n)
    assert [crossing.loaded_tokens > 0 for crossing in Replay(scene).script.crossings] == [
        False,
        *[is_loaded] * 2,
    ]
