"""Supervisors and shared state in a LangGraph graph: what is read, what it costs and what it exposes."""

import pytest
import yaml

import auditor
from auditor.model import Crossing, Thread
from auditor.study.study import study_of_runs
from tests.design.test_design import audited, runs_of
from tests.design.test_drafted import drafted
from tests.scenes import call, run
from tests.source.reading import read, wiring
from tests.system.loading import write

HEAD = """
from langchain.agents import create_agent
from langchain_community.tools import ShellTool
from langchain_core.messages import RemoveMessage
from langchain_core.prompts import ChatPromptTemplate, MessagesPlaceholder
from langchain_openai import ChatOpenAI
from langchain_tavily import TavilySearch
from langgraph.graph import END, START, StateGraph
llm = ChatOpenAI(model="gpt-4.1")
graph = StateGraph(dict)
def node(name):
    graph.add_node(name, lambda state: {"messages": [llm.invoke([("system", name), *state["messages"]])]})
"""
TEAM = """
x-load: &load {instructions_tokens: 300, reports_tokens: 4000, caches: false}
agents:
  boss:
    model: gpt-4.1
    supervisor: true
    delegates: [a, b, c]
    workload: {instructions_tokens: 300, brief_tokens: 300, reports_tokens: 10, caches: false}
  a: {tools: [], sees: history, workload: *load}
  b: {tools: [], sees: history, workload: *load}
  c: {tools: [], sees: history, workload: *load}
"""


def graph(**onward):
    """Each keyword is a node and those that may follow it, where `.` is the end. The first starts."""
    lines = [f"node({name!r})" for name in onward] + [f"graph.add_edge(START, {next(iter(onward))!r})"]
    for name, targets in onward.items():
        names = ", ".join("END" if target == "." else repr(target) for target in targets.split())
        lines.append(f"graph.add_conditional_edges({name!r}, lambda state: state['next'], [{names}])")
    return HEAD + "\n".join(lines)


def prompts(folder, text):
    (only_run,) = runs_of(folder, text)
    found = {}
    for thread in only_run.threads:
        found.setdefault(thread.agent, []).extend(request.input_tokens for request in thread.calls)
    return found


@pytest.mark.parametrize(
    ("onward", "expected"),
    [
        ({"hub": "a b .", "a": "hub", "b": "hub ."}, "hub calls a, hub calls b"),
        ({"hub": "a b z", "a": "hub", "b": "hub", "z": "."}, "hub calls a, hub calls b, hub then z"),
        ({"hub": "a b .", "a": "hub", "b": "c", "c": "hub"}, "hub calls a, hub calls b, b then c"),
        ({"supervisor": "a .", "a": "supervisor"}, "supervisor calls a"),
        ({"writer": "critic .", "critic": "writer"}, "writer then critic, critic then writer"),
        (
            {"a": "b c", "b": "a c", "c": "a b"},
            "a then b, a then c, b then a, b then c, c then a, c then b",
        ),
        (
            {"grade": "answer retry", "answer": "retry .", "retry": "grade"},
            "grade then answer, grade then retry, answer then retry, retry then grade",
        ),
    ],
)
def test_only_a_workers_edge_back_to_its_supervisor_is_a_return(tmp_path, onward, expected):
    assert wiring(read(tmp_path, graph(**onward))) == set(expected.split(", "))


@pytest.mark.parametrize(
    ("body", "sees", "reads_from"),
    [
        ("llm.invoke(['Go.', *state['messages']])", "history", []),
        ("llm.invoke(prompt_for(state))", "history", []),
        ("llm.invoke(f'Go. {state}')", "history", []),
        ("create_agent(llm).invoke(state)", "history", []),
        ("(ChatPromptTemplate([MessagesPlaceholder('messages')]) | llm).invoke(state)", "history", []),
        ("llm.invoke(state['messages'][-1].content)", "last_answer", []),
        ("llm.invoke(state.get('plan') + state['draft'])", None, ["first", "second"]),
        ("(ChatPromptTemplate.from_template('Go. {plan}') | llm).invoke(state)", None, ["first"]),
        ("llm.invoke(state['draft']), state['messages'] + ['done']", None, []),
        ("llm.invoke(f'Go. {len(state[\"messages\"])}' + state['messages'][0])", None, []),
        ("llm.invoke(state['messages']), RemoveMessage(id='1')", "last_answer", []),
    ],
)
def test_what_a_node_is_given_of_the_state(tmp_path, body, sees, reads_from):
    code = f"""{HEAD}
def prompt_for(state):
    parts = ["Go."]
    parts.extend(state["messages"])
    return parts
def first(state):
    return {{"plan": (reply := llm.invoke("Plan.")), "messages": [reply]}}
def second(state):
    return {{"draft": (reply := llm.invoke("Draft.")), "messages": [reply]}}
def third(state):
    return {{"result": ({body})}}
graph.add_sequence([first, second, third])
"""
    third = read(tmp_path, code).agents["third"]
    assert (third.sees, third.reads_from) == (sees, reads_from)


def test_a_supervisor_is_called_again_after_each_worker_and_all_pay_for_the_history(tmp_path):
    assert prompts(tmp_path, TEAM) == {"boss": [600, 4610, 8620, 12630], "a": [600], "b": [4600], "c": [8600]}
    audit = audited(tmp_path, TEAM.replace("supervisor: true", "supervisor: true\n    tools: []"))
    assert audit.assumed.cost_per_run_usd.value == pytest.approx(40_260 * 2e-6 + 12_040 * 8e-6)
    assert [edge.child for edge in audit.plan.collapse] == ["a", "b", "c"]


def test_a_collapsed_worker_brings_its_instructions_and_no_second_copy_of_the_history(tmp_path):
    def cost_after_usd(text):
        return audited(tmp_path, text, collapse="c").plan.after.cost_per_run_usd

    # The supervisor has three calls left, with 300 more tokens each, and writes the answer of c.
    boss_tokens, worker_tokens = 600 + 4610 + 8620 + 3 * 300, 600 + 4600
    expected_usd = (boss_tokens + worker_tokens) * 2e-6 + 12_030 * 8e-6
    assert cost_after_usd(TEAM) == pytest.approx(expected_usd, abs=0.0005)


def test_agents_that_see_only_the_last_answer_pay_for_that(tmp_path):
    text = TEAM.replace("history", "last_answer").replace("true\n", "true\n    sees: last_answer\n")
    assert prompts(tmp_path, text) == {"boss": [600, 4610, 4620, 4630], "a": [600], "b": [4300], "c": [4300]}
    assert audited(tmp_path, text).assumed.cost_per_run_usd.value == pytest.approx(0.14364)


def test_stages_pay_for_the_answers_that_they_read(tmp_path):
    text = """
        agents:
          a: {workload: {instructions_tokens: 100, brief_tokens: 50, reports_tokens: 1000}}
          b: {after: [a], workload: &load {instructions_tokens: 100, reports_tokens: 200}}
          c: {after: [b], sees: history, workload: *load}
          d: {after: [c], reads_from: [a, c], workload: *load}
    """
    assert prompts(tmp_path, text) == {"a": [150], "b": [1100], "c": [1350], "d": [1300]}


def test_a_draft_prices_a_supervisor_as_its_source_does(tmp_path):
    write(tmp_path, "app/main.py", graph(hub="a b .", a="hub", b="hub"))
    text = drafted(tmp_path / "app").replace("guessed_", "")
    assert "brief_tokens" not in yaml.safe_load(text)["agents"]["a"]["workload"]
    assert [len(calls) for calls in prompts(tmp_path, text).values()] == [3, 1, 1]


@pytest.mark.parametrize(
    ("given", "is_exposed"),
    [("state", True), ("{'messages': state['messages'][-1:]}", True), ("{'messages': state['task']}", False)],
)
def test_untrusted_text_that_reaches_a_shell_through_the_state_is_a_finding(tmp_path, given, is_exposed):
    code = f"""{HEAD}
node("hub")
graph.add_node("searcher", create_agent(llm, tools=[TavilySearch()]))
coder = create_agent(llm, tools=[ShellTool()])
graph.add_node("coder", lambda state: {{"messages": coder.invoke({given})["messages"]}})
graph.add_conditional_edges("hub", lambda state: state["next"], ["searcher", "coder", END])
graph.add_edge("searcher", "hub")
graph.add_edge("coder", "hub")
"""
    findings = auditor.audit(system=write(tmp_path, "app.py", code), jobs=1).findings
    exposed = [(found.agent, found.message) for found in findings if found.rule == "privilege-through-child"]
    message = "coder takes free text through shared state from searcher, where untrusted input is read."
    assert exposed == ([("coder", message)] if is_exposed else [])


def test_a_schema_that_a_tool_node_answers_by_running_an_agent_has_no_effects(tmp_path):
    code = f"""{HEAD}
class Research(BaseModel): ...
def publish(text): ...
researcher = create_agent(llm, name="researcher")
def lead_tools(state):
    return [researcher.invoke(call) for call in state["messages"][-1].tool_calls]
graph.add_node("lead", lambda state: llm.bind_tools([Research, publish]).invoke("Lead."))
graph.add_node(lead_tools)
graph.add_edge("lead", "lead_tools")
"""
    assert {name: tool.effects for name, tool in read(tmp_path, code).tools.items()} == {"Research": []}


def test_an_agent_reads_only_from_those_that_can_run_before_it(tmp_path):
    agents = read(tmp_path, graph(a="b", b=".")).agents
    assert (agents["a"].sees, agents["b"].sees) == (None, "history")


def test_a_workers_return_in_the_traces_does_not_contradict_the_source(tmp_path):
    threads = [Thread(name, [call(at, 600, 10)]) for at, name in enumerate(["hub", "a", "hub", "b", "hub"])]
    stages = [Crossing(at, threads[at + 1].agent, at + 1, "stage") for at in range(4)]
    system = read(tmp_path, graph(hub="a b .", a="hub", b="hub"))
    findings = study_of_runs([run(threads, stages)], system).audit().findings
    assert [found.message for found in findings if found.rule == "boundary-mismatch"] == []


def test_a_supervisor_whose_calls_were_measured_as_stages_is_not_priced_twice(tmp_path):
    text = """
        agents:
          hub: {supervisor: true, delegates: [a, b], after: [a, b], workload: {per_run: 3, turns: 1}}
          a: {after: [hub], workload: {per_run: 1, turns: 1}}
          b: {after: [hub], workload: {per_run: 1, turns: 1}}
    """
    assert len(prompts(tmp_path, text)["hub"]) == 3
