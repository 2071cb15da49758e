"""A sum that lies beside its requests is not billed with them."""

import pytest

from tests.readers.spans.build import agent, agents, chat, run_of, span, tokens, tool, usage

STEPS = [(1000, 10), (2000, 20)]


def steps():
    return chat(0.1, 2, STEPS[0]), chat(3, 4.9, STEPS[1])


@pytest.mark.parametrize(("counts", "more"), [((3000, 30), []), ((3000, 31), [(3000, 31)])])
def test_a_model_span_that_has_exactly_their_counts(tmp_path, counts, more):
    run = run_of(tmp_path, agent("lead", 0, 6, chat(0, 5, counts, name="chat loop"), *steps()))
    assert tokens(run) == more + STEPS


def test_an_agent_that_holds_only_its_tools(tmp_path):
    lead = agent("lead", 0, 5, tool("search", 2.1, 2.9), attributes=usage((3000, 30)))
    run = run_of(tmp_path, span("workflow", 0, 9, lead, *steps()))
    assert (agents(run), tokens(run)) == ([("lead", 2)], STEPS)


def test_agents_that_stream_at_once_each_get_their_own(tmp_path):
    one = agent("one", 0, 5, attributes=usage((3000, 30)))
    other = agent("other", 0, 5.2, attributes=usage((700, 7)))
    run = run_of(tmp_path, span("workflow", 0, 9, one, other, *steps(), chat(0.2, 4, (700, 7))))
    found = {thread.agent: [call.input_tokens for call in thread.calls] for thread in run.threads}
    assert found == {"one": [1000, 2000], "other": [700]}
