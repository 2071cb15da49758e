"""Habits of real applications, which samples seldom have."""

from textwrap import dedent

import pytest

from tests.source.reading import code, read, wiring

GRAPH = """
from langchain_core.prompts import ChatPromptTemplate, PromptTemplate
from langchain_openai import ChatOpenAI
from langgraph.graph import START, StateGraph

llm = ChatOpenAI(model="small")
def draft(state): return llm.invoke("Draft.")
def check(state): return llm.invoke("Check.")
graph = StateGraph(dict)
"""
TEAM = """
from agents import Agent, Runner, function_tool, handoff

a, b, c = Agent(name="a"), Agent(name="b"), Agent(name="c")
"""
ADK = "from google.adk.agents import Agent, LoopAgent, SequentialAgent\n"


def after(start, text):
    return start + dedent(text)


@pytest.mark.parametrize(
    "node", ["traced(check)", "traced(name='x')(check)", "Lambda(check).with_retry()", "Lambda(check) | str"]
)
def test_a_node_may_be_wrapped_by_a_library(tmp_path, node):
    text = f"""
        from langchain_core.runnables import RunnableLambda as Lambda
        from tracing import traced
        graph.add_sequence([draft, ("review", {node})])
        """
    assert wiring(read(tmp_path, after(GRAPH, text))) == {"draft then review"}


@pytest.mark.parametrize(
    "chain", ["create_stuff_documents_chain(llm, prompt)", "RunnableWithMessageHistory(prompt | llm, None)"]
)
def test_a_ready_made_chain_calls_its_model(tmp_path, chain):
    text = f"""
        from langchain.chains.combine_documents import create_stuff_documents_chain
        from langchain_core.runnables.history import RunnableWithMessageHistory
        prompt = ChatPromptTemplate.from_template("Answer.")
        def answer(state): return {chain}.invoke(state)
        graph.add_sequence([draft, answer])
        """
    system = read(tmp_path, after(GRAPH, text))
    assert (wiring(system), system.agents["answer"].model) == ({"draft then answer"}, "small")


def test_a_router_that_reads_the_state_leads_to_the_nodes_that_nothing_else_does(tmp_path):
    text = """
        def lead(state): return llm.invoke("Lead.")
        graph.add_node(lead).add_sequence([draft, check]).add_edge(START, "lead")
        graph.add_conditional_edges("lead", lambda state: state["next"])
        """
    system = read(tmp_path, after(GRAPH, text))
    assert wiring(system) == {"lead then draft", "draft then check"}
    assert system.unresolved


def test_two_such_routers_imply_nothing(tmp_path):
    text = """
        def lead(state): return llm.invoke("Lead.")
        graph.add_node(lead).add_node(draft).add_node(check).add_edge(START, "lead")
        for name in ("lead", "draft"):
            graph.add_conditional_edges(name, lambda state: state["next"])
        """
    assert wiring(read(tmp_path, after(GRAPH, text))) == set()


def test_an_enumeration_gives_names(tmp_path):
    text = """
        from enum import StrEnum, auto
        class Role(StrEnum):
            SALES = auto()
            REFUNDS = "money"
        a.handoffs = [Agent(name=role.value) for role in Role]
        """
    assert wiring(read(tmp_path, after(TEAM, text))) == {"a hands to sales", "a hands to money"}


def test_a_module_that_tries_itself_out_adds_no_agent(tmp_path):
    helper = """
        from langchain_openai import ChatOpenAI
        llm = ChatOpenAI(model="small")
        def label(query): return llm.invoke([("system", "Label."), ("human", query.text)])
        if __name__ == "__main__":
            llm.invoke("Hello")
            label(open("sample"))
        """
    text = """
        from helper import label
        graph.add_node("sort", lambda state: label(state))
        graph.add_node(draft).add_node(check)
        """
    assert set(read(tmp_path, after(GRAPH, text), helper=helper).agents) == {"sort", "draft", "check"}


def test_a_node_names_the_tool_that_its_code_calls(tmp_path):
    text = """
        from langchain_core.tools import tool
        @tool
        def widen_tool(query): return llm.invoke("Widen.")
        graph.add_sequence([("widen", lambda state: widen_tool.invoke(state)), draft])
        """
    assert wiring(read(tmp_path, after(GRAPH, text))) == {"widen then draft"}


def test_a_node_that_answers_tool_calls_does_not_name_a_tools_model(tmp_path):
    text = """
        from langchain_core.tools import tool
        @tool
        def widen(query): return llm.invoke("Widen.")
        def run_tools(state): return widen.invoke(state.tool_calls)
        graph.add_sequence([draft, run_tools])
        """
    assert wiring(read(tmp_path, after(GRAPH, text))) == {"draft calls widen"}


def test_a_folder_that_is_named_after_its_framework_does_not_hide_it(tmp_path):
    crew = """
        from langchain.agents import create_agent
        from langgraph.graph import MessagesState
        a, b = create_agent("m", name="a"), create_agent("m", name="b")
        """
    graph = """
        from langgraph.graph import MessagesState, StateGraph
        from app.langgraph.crew import a, b
        StateGraph(MessagesState).add_node(a).add_node(b).add_edge("a", "b")
        """
    assert wiring(read(tmp_path, app__langgraph__crew=crew, app__langgraph__graph=graph)) == {"a then b"}


def test_a_variable_is_a_better_name_than_a_factory(tmp_path):
    system = read(
        tmp_path,
        """
        from strands import Agent
        def create_tester(): return Agent(system_prompt="Test.")
        create_tester()
        tester = create_tester()
        lead = Agent(system_prompt="Lead.", tools=[tester])
        """,
    )
    assert wiring(system) == {"lead calls tester"}


def test_a_node_is_a_better_name_than_a_variable(tmp_path):
    text = """
        from langchain.agents import create_agent
        finder = create_agent(llm, system_prompt="Find.")
        graph.add_sequence([("get_flights", finder), draft])
        """
    assert wiring(read(tmp_path, after(GRAPH, text))) == {"get_flights then draft"}


def test_giving_up_after_an_error_makes_no_boundary(tmp_path):
    text = """
        def refine():
            while unfinished():
                Runner.run_sync(a, "")
                try:
                    parse()
                except ValueError:
                    return
                Runner.run_sync(b, "")
        refine()
        Runner.run_sync(c, "")
        """
    assert wiring(read(tmp_path, after(TEAM, text))) == {"a then b", "b then a", "b then c"}


def test_an_agent_that_runs_after_an_error_is_a_stage(tmp_path):
    text = """
        def answer():
            try:
                return Runner.run_sync(a, "")
            except ValueError:
                return Runner.run_sync(b, "")
        answer()
        Runner.run_sync(c, "")
        """
    assert wiring(read(tmp_path, after(TEAM, text))) == {"a then b", "a then c", "b then c"}


def test_threads_dependencies_and_iterators_are_followed(tmp_path):
    text = """
        import itertools, threading
        from fastapi import Depends
        @function_tool
        def start(): threading.Thread(target=Runner.run_sync, args=(b, "")).start()
        a.tools = [start]
        b.handoffs = list(map(handoff, itertools.chain([a], [c])))
        def writer(): yield c
        async def route(agent=Depends(writer)):
            await Runner.run(a, "")
            await Runner.run(agent, "")
        """
    assert wiring(read(tmp_path, after(TEAM, text))) == {
        "a calls b",
        "b hands to a",
        "b hands to c",
        "a then c",
    }


@pytest.mark.parametrize("call", ["invoke_agent_runtime(payload='')", "invoke(FunctionName='writer')"])
def test_a_hosted_agent_is_listed_as_unresolved(tmp_path, call):
    system = read(tmp_path, after(TEAM, f"import boto3\nboto3.client('x').{call}"))
    assert [each.line for each in system.unresolved] == [5]


def test_a_container_with_its_own_way_to_stop_keeps_its_order(tmp_path):
    text = """
        class Rounds(LoopAgent):
            async def _run_async_impl(self, ctx):
                for each in self.sub_agents:
                    async for event in each.run_async(ctx):
                        yield event
                    if ctx.done:
                        return
        SequentialAgent(sub_agents=[Rounds(sub_agents=[Agent(name="a"), Agent(name="b")]), Agent(name="c")])
        """
    assert wiring(read(tmp_path, after(ADK, text))) == {"a then b", "b then a", "b then c"}


def test_a_tool_may_transfer_and_an_agents_own_code_may_bring_tools(tmp_path):
    text = """
        class Coder(Agent):
            async def _run_async_impl(self, ctx): yield ctx
        def escalate(tool_context): tool_context.actions.transfer_to_agent = "coder"
        Agent(name="desk", tools=[escalate]), Coder(name="coder")
        """
    system = read(tmp_path, after(ADK, text))
    assert (wiring(system), system.agents["coder"].tools) == ({"desk hands to coder"}, None)


def test_a_conditional_task_is_a_task(tmp_path):
    system = read(
        tmp_path,
        """
        from crewai import Agent, Crew, Task
        from crewai.tasks.conditional_task import ConditionalTask
        Crew(tasks=[Task(agent=Agent(role="a")), ConditionalTask(agent=Agent(role="b"))])
        """,
    )
    assert wiring(system) == {"a then b"}


@pytest.mark.parametrize(
    "prompt",
    [
        "PromptTemplate(input_variables=['today'], template=fetch())",
        "ChatPromptTemplate([('system', fetch()), ('human', '{input}')])",
        "ChatPromptTemplate([f'{fetch()} Be brief.'])",
    ],
)
def test_instructions_that_are_not_seen_have_no_length(tmp_path, prompt):
    system = read(tmp_path, after(GRAPH, f"graph.add_node('answer', {prompt} | llm).add_node(draft)"))
    assert code(system, "answer").instructions_tokens is None
    assert code(system, "draft").instructions_tokens


def test_a_prompt_file_keeps_its_length_through_a_substitution(tmp_path):
    text = """
        import re
        graph.add_node("answer", PromptTemplate(template=re.sub("<", "{", open("a.md").read())) | llm)
        """
    system = read(tmp_path, after(GRAPH, text), a_md="Answer in full.\n" * 100)
    assert code(system, "answer").instructions_tokens > 300


def test_the_usual_one_of_several_models_is_a_default(tmp_path):
    text = """
        import os
        chosen = llm if os.getenv("SIZE", "small") == "small" else ChatOpenAI(model="large")
        graph.add_node("answer", lambda state: chosen.invoke("Answer."))
        """
    system = read(tmp_path, after(GRAPH, text))
    assert (system.agents["answer"].model, code(system, "answer").model.literal) == ("small", False)
