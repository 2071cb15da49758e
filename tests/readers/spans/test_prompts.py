"""What a run keeps of its prompts: their parts, the answers that they quote, and the framework."""

import json

import pytest

from auditor.model import PromptPart
from benchmarks.read_runs import read_runs
from tests.readers.spans.build import agent, chat, flat, inference, node, otlp, run_of, span, tool, write

TASK = "Write a report on the market for heat pumps. Keep it short and cite every figure that you use."
MARKET = (
    "Sales rose by a tenth in the northern region. Installers remain the narrowest part of the chain. "
    "Subsidies end in the spring of next year. Prices are expected to fall after that."
)
USAGE = "Most owners run them all through the night. Few have ever changed the factory settings."


def stage(name, start, told, says, result=None):
    prompt = [("user", told)] if told else None
    if result is None:
        return agent(name, start, start + 4, chat(start, start + 4, (90, 9), prompt=prompt, says=says))
    return agent(
        name,
        start,
        start + 4,
        chat(start, start + 1, (90, 9), prompt=prompt, asks=["read"]),
        tool("read", start + 1.5, start + 2, result=result or None),
        chat(start + 3, start + 4, (190, 9), says=says),
    )


def seen(folder, *stages):
    return [thread.saw_answers_of for thread in run_of(folder, span("flow", 0, 99, *stages)).threads]


def test_a_writer_sees_the_answers_of_analysts_that_do_not_see_each_other(tmp_path):
    stages = stage("market", 1, TASK, MARKET), stage("usage", 11, TASK, USAGE)
    assert seen(tmp_path, *stages, stage("writer", 21, f"{TASK}\n{MARKET}\n{USAGE}", "Done.")) == [
        [],
        [],
        [0, 1],
    ]


@pytest.mark.parametrize(
    ("told", "result", "expected"),
    [
        (f"Improve on {MARKET.lower()[:150]}", None, [0]),
        (TASK, json.dumps({"notes": MARKET.replace(". ", ".\n")}), [0]),
        (f"{TASK} Prices are expected to fall after that.", None, []),
        (TASK, "Nothing was found for that query.", []),
        (TASK, "", None),
        (None, None, None),
    ],
    ids=["cut short", "in a result", "one phrase", "absent", "result not logged", "prompt not logged"],
)
def test_where_an_answer_is_found(tmp_path, told, result, expected):
    assert seen(tmp_path, stage("a", 1, TASK, MARKET), stage("b", 11, told, USAGE, result))[1] == expected


@pytest.mark.parametrize(
    ("says", "expected"),
    [(f"{TASK} {MARKET}", []), ("billing", [0]), (None, None)],
    ids=["task", "word", "off"],
)
def test_answers_that_prove_little(tmp_path, says, expected):
    assert seen(tmp_path, stage("a", 1, TASK, says), stage("b", 11, TASK, USAGE))[1] == expected


def test_handing_on_a_tools_result_counts_but_fetching_it_again_does_not(tmp_path):
    first, again = stage("a", 1, TASK, USAGE, MARKET), stage("b", 11, TASK, USAGE, MARKET)
    assert seen(tmp_path, first, again)[1] == []
    assert seen(tmp_path, stage("a", 1, TASK, USAGE, MARKET), stage("b", 11, MARKET, USAGE))[1] == [0]


def test_the_parts_of_a_first_prompt(tmp_path):
    search = {"name": "search", "description": "Finds.", "parameters": {"type": "object"}}
    offered = {"gen_ai.tool.definitions": json.dumps([{"type": "function", "function": search}], indent=2)}
    call = chat(0, 1, (9, 1), prompt=[("system", "Be brief."), ("user", TASK)], attributes=offered)
    assert run_of(tmp_path, agent("lead", 0, 1, call)).threads[0].prompt_parts == [
        PromptPart("instructions", "", 9),
        PromptPart("tool", "search", len(json.dumps(search, separators=(",", ":")))),
    ]


def test_children_keep_the_order_of_the_reply_whichever_starts_first(tmp_path):
    def helper(start, task):
        child = agent("helper", start, 5, chat(start, 5, (len(task), 1)))
        return inference("TOOL", "ask", start, 5, child, attributes={"input.value": task})

    asks = [(None, "ask", {"task": "first"}), (None, "ask", {"task": "second"})]
    calls = chat(0, 1, (9, 1), asks=asks), helper(2, "second"), helper(3, "first"), chat(6, 7, (20, 1))
    run = run_of(tmp_path, agent("lead", 0, 7, *calls))
    assert [(run.threads[each.child].calls[0].input_tokens, each.tool_at) for each in run.crossings] == [
        (len("second"), 1),
        (len("first"), 0),
    ]


@pytest.mark.parametrize(
    ("tracer", "expected"),
    [
        ("pydantic-ai", ("pydantic-ai", "2.9.1")),
        ("gcp.vertex.agent", ("google-adk", "2.9.1")),
        ("openinference.instrumentation.openai_agents", ("openai-agents", None)),
        ("openinference.instrumentation.langchain", ("langchain", None)),
        ("openinference.instrumentation.openai", (None, None)),
        ("strands.telemetry.tracer", ("strands", None)),
    ],
)
def test_the_tracer_names_the_stack_and_only_its_own_gives_the_version(tmp_path, tracer, expected):
    document = otlp(flat(agent("lead", 0, 1, chat(0, 1, (9, 1)))))
    document["resourceSpans"][0]["scopeSpans"][0]["scope"] = {"name": tracer, "version": "2.9.1"}
    [run], _ = read_runs([write(tmp_path / "trace", document)])
    assert (run.stack, run.stack_version) == expected


def test_a_graphs_nodes_name_the_stack(tmp_path):
    assert run_of(tmp_path, span("graph", 0, 1, node("agent", 0, 1, chat(0, 1, (9, 1))))).stack == "langgraph"


@pytest.mark.parametrize(
    "spans", [(), (tool("read", 1, 2),), (tool("read", 1, 2, result="[Scrubbed due to 'x']"),)]
)
def test_a_result_that_no_span_holds_is_taken_from_the_next_prompt(tmp_path, spans):
    history = [("user", TASK), ("assistant", "Reading."), ("tool", MARKET)]
    calls = chat(0, 1, (9, 1), prompt=history[:1], asks=["read"]), chat(2, 3, (90, 1), prompt=history)
    [asked] = run_of(tmp_path, agent("lead", 0, 3, *calls, *spans)).threads[0].tool_calls()
    assert (asked.arguments_chars, asked.result_chars) == (2, len(MARKET))


def test_an_answer_is_found_in_a_later_prompt(tmp_path):
    history = [("user", TASK), ("assistant", "Ready."), ("user", MARKET)]
    calls = chat(11, 12, (9, 1), prompt=history[:1], says="Ready."), chat(13, 14, (90, 1), prompt=history)
    assert seen(tmp_path, stage("a", 1, TASK, MARKET), agent("b", 11, 14, *calls)) == [[], [0]]
