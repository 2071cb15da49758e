"""LlamaIndex, whose agents have no span and whose helpers are marked as requests."""

import json

import pytest

from tests.readers.spans.build import agents, boundaries, flat, inference, read, reasons, run_of, span, tokens


def request(start, name="OpenAI.achat"):
    counts = {"llm.token_count.prompt": 100 + start, "llm.token_count.completion": 5}
    return inference("LLM", name, start + 0.5, start + 1, attributes=counts)


def turn(start, said, tool=None):
    prepare = inference("LLM", "OpenAI._prepare_chat_with_tools", start, start + 0.4)
    given = {"input.value": said} if said else {}
    step = inference(
        "CHAIN", "AgentWorkflow.run_agent_step", start, start + 1, prepare, request(start), attributes=given
    )
    called = inference("TOOL", "FunctionTool.acall", start + 1, start + 2, attributes={"tool.name": tool})
    return [step, span("AgentWorkflow.call_tool", start + 1, start + 2, called)] if tool else [step]


def workflow(spell):
    steps = [*turn(0, spell("lead"), "handoff"), *turn(2, spell("writer"), "look"), *turn(4, spell("writer"))]
    return inference("CHAIN", "AgentWorkflow.run", 0, 6, *steps)


@pytest.mark.parametrize(
    "spell",
    [
        lambda name: json.dumps(
            {"ev": f"AgentSetup(input=[\"current_agent_name='x'\"], current_agent_name='{name}')"}
        ),
        lambda name: json.dumps({"ev": {"input": [], "current_agent_name": name}}),
    ],
)
def test_a_workflows_agents_are_named_by_its_steps(tmp_path, spell):
    run = run_of(tmp_path, workflow(spell))
    assert (agents(run), boundaries(run)) == ([("lead", 1), ("writer", 2)], [("lead", "writer", "handoff")])


def test_a_handoff_with_no_names_is_reported(tmp_path):
    [run], gaps = read(tmp_path, *flat(workflow(lambda name: None)))
    assert (agents(run), "read as one" in reasons(gaps)) == ([("main", 3)], True)


@pytest.mark.parametrize(
    ("name", "start", "calls"), [("setup", 0.4, 1), ("stream", 0, 2), ("OpenAI.achat", 0.4, 2)]
)
def test_a_brief_span_with_no_usage_before_a_request_only_prepares_it(tmp_path, name, start, calls):
    run = run_of(tmp_path, span("step", 0, 1, inference("LLM", name, start, 0.45), request(0)))
    assert len(tokens(run)) == calls


def test_a_workflows_failure_is_that_of_its_last_agent(tmp_path):
    failed = workflow(lambda name: f"current_agent_name='{name}'")
    failed.error = "Max iterations of 20 reached"
    assert [thread.ending for thread in run_of(tmp_path, failed).threads] == ["closed", "limit"]
