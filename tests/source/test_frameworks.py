import pytest

from tests.source.reading import code, read, text_at, wiring


def test_openai_handoffs_tools_and_clones(tmp_path):
    system = read(
        tmp_path,
        """
        from agents import Agent, Runner, WebSearchTool, function_tool, handoff

        class Verdict: ...

        @function_tool(name_override="look_up")
        def find(): ...

        judge = Agent[dict](name="Judge", output_type=Verdict, model="gpt-4.1-mini")
        desk = Agent(name="Desk", tools=[find, WebSearchTool(), judge.as_tool("judge", "", max_turns=3)])
        billing = desk.clone(name="Billing", tools=[], mcp_servers=[server])
        desk.handoffs.append(handoff(agent=billing))
        billing.handoffs = [desk]
        Runner.run_sync(desk, "hello", max_turns=12)
        """,
    )
    assert wiring(system) == {"Desk calls Judge", "Desk hands to Billing", "Billing hands to Desk"}
    agents = system.agents
    assert (agents["Desk"].tools, agents["Judge"].tools) == (["look_up", "web_search"], [])
    assert agents["Billing"].tools is None
    assert {name: each.budget.turns for name, each in agents.items()} == {
        "Desk": 12,
        "Billing": 12,
        "Judge": 3,
    }
    assert (agents["Judge"].model, code(system, "Judge").return_type) == ("gpt-4.1-mini", "Verdict")
    assert code(system, "Desk").limit.shared_with == ["Billing"]
    assert code(system, "Billing").reached_at["Desk"].line == 11


def test_adk_containers_modes_and_custom_agents(tmp_path):
    system = read(
        tmp_path,
        """
        from google.adk.agents import Agent, BaseAgent, LoopAgent, ParallelAgent, SequentialAgent
        from google.adk.tools.agent_tool import AgentTool

        def agent(name, **more):
            return Agent(name=name, instruction="Work.", **more)

        class Check(BaseAgent):
            async def _run_async_impl(self, ctx):
                yield 1

        class Pair(BaseAgent):
            async def _run_async_impl(self, ctx):
                async for event in self.first.run_async(ctx):
                    yield event
                async for event in self.second.run_async(ctx):
                    yield event

        both = ParallelAgent(name="both", sub_agents=[agent("a"), agent("b")])
        steps = [agent("c"), Check(name="check"), agent("d")]
        loop = LoopAgent(name="loop", sub_agents=steps, max_iterations=3)
        line = SequentialAgent(name="line", sub_agents=[both, loop])
        pair = Pair(name="pair", first=agent("e"), second=agent("f"))
        root = agent("root", model="gemini-2.5-pro", tools=[AgentTool(pair)],
                     sub_agents=[line, agent("once", mode="single_turn")])
        """,
    )
    assert wiring(system) == {
        *("root hands to a", "root hands to b", "a then c", "b then c", "c then d", "d then c"),
        *("root calls e", "e then f", "root calls once"),
    }
    assert system.agents["once"].model == "gemini-2.5-pro"
    assert (code(system, "c").limit.keyword, system.agents["c"].budget) == ("max_iterations", None)


def test_adk_workflow(tmp_path):
    system = read(
        tmp_path,
        """
        from google.adk import Agent, Workflow
        from google.adk.workflow import Edge, JoinNode

        sort, bug, idea, last, extra = [Agent(name=n) for n in ("sort", "bug", "idea", "last", "extra")]
        def route(node_input): ...
        join = JoinNode(name="join")
        Workflow(name="w", edges=[
            ("START", sort, route), (route, {"bug": bug, "idea": (idea, extra)}),
            ((idea, extra), join), Edge(from_node=join, to_node=last),
        ])
        """,
    )
    assert wiring(system) == {
        *("sort then bug", "sort then idea", "sort then extra", "idea then last", "extra then last")
    }


def test_adk_agents_in_yaml(tmp_path):
    system = read(
        tmp_path,
        root_agent_yaml="name: root\nmodel: gemini-2.5-flash\nsub_agents:\n  - config_path: sub/tutor.yaml\n",
        sub__tutor_yaml="name: tutor\ninstruction: Teach.\n",
    )
    assert wiring(system) == {"root hands to tutor"}
    assert text_at(code(system, "root").model.at) == "gemini-2.5-flash"


CREW = """
    from crewai import Agent, Crew, Process, Task
    from crewai.project import CrewBase, agent, crew, task

    @CrewBase
    class Desk:
        @agent
        def writer(self): return Agent(config=self.agents_config["writer"])
        @agent
        def finder(self): return Agent(config=self.agents_config["finder"], max_iter=7)
        @task
        def find(self): return Task(config=self.tasks_config["find"], output_pydantic=Desk)
        @task
        def write(self): return Task(config=self.tasks_config["write"])
        @crew
        def crew(self): return Crew(agents=self.agents, tasks=self.tasks%s)
"""
CREW_FILES = {
    "config__agents_yaml": 'finder: {role: "{topic} Finder", llm: openai/gpt-4o}\nwriter: {role: Writer}',
    "config__tasks_yaml": "write: {agent: writer}\nfind: {agent: finder}\n",
}


def test_a_crew_runs_in_the_order_of_its_tasks(tmp_path):
    system = read(tmp_path, CREW % "", **CREW_FILES)
    assert (wiring(system), system.warnings) == ({"finder then writer"}, [])
    assert system.traces.merge == {"* Finder": "finder", "Writer": "writer"}
    finder = code(system, "finder")
    assert (text_at(finder.model.at), text_at(finder.limit.at), finder.return_type) == (
        "openai/gpt-4o",
        "7",
        "Desk",
    )


def test_a_manager_calls_the_whole_crew(tmp_path):
    system = read(tmp_path, CREW % ", process=Process.hierarchical, manager_llm='gpt-4o'", **CREW_FILES)
    assert wiring(system) == {"Crew Manager calls finder", "Crew Manager calls writer"}
    assert system.agents["Crew Manager"].model == "gpt-4o"


def test_a_crew_in_json(tmp_path):
    system = read(
        tmp_path,
        crew_jsonc='{"agents": ["a", "b"], // both\n\t"tasks": [{"agent": "b"}, {"agent": "a"}]}',
        agents__a_jsonc='{"role": "A", "llm": "http://x/m"}',
        agents__b_jsonc='{"role": "B"}',
    )
    assert (wiring(system), system.agents["a"].model) == ({"b then a"}, "http://x/m")


def test_a_crewai_flow(tmp_path):
    system = read(
        tmp_path,
        """
        from crewai import Agent
        from crewai.flow.flow import Flow, listen, or_, router, start

        class Post(Flow[dict]):
            @start("again")
            def draft(self): Agent(role="Drafter").kickoff("go")
            @router(draft)
            def check(self):
                return "done" if Agent(role="Checker").kickoff("go") else "again"
            @listen(or_("done", "never"))
            def send(self): Agent(role="Sender").kickoff("go")
        """,
    )
    assert wiring(system) == {"Drafter then Checker", "Checker then Drafter", "Checker then Sender"}


def test_pydantic_ai_tools_deps_and_output_functions(tmp_path):
    system = read(
        tmp_path,
        """
        from dataclasses import dataclass
        from pydantic_ai import Agent, RunContext, UsageLimits

        @dataclass
        class Deps:
            helper: Agent

        jokes = Agent("openai:gpt-4o", output_type=list[Deps])
        sql = Agent.from_file("sql.yaml")
        async def to_sql(query): return await sql.run(query)
        lead = Agent("openai:gpt-4.1", output_type=[to_sql, Deps])

        @lead.instructions
        def told(): return "one two three four"

        @lead.tool(retries=2)
        async def joke(ctx: RunContext[Deps]):
            return await ctx.deps.helper.run("go", usage_limits=UsageLimits(request_limit=4))

        lead.run_sync("hi", deps=Deps(jokes))
        """,
        sql_yaml="model: openai:o3\ninstructions: Write SQL.\n",
    )
    assert wiring(system) == {"lead calls jokes", "lead hands to sql"}
    assert (system.agents["lead"].tools, system.agents["sql"].model) == (["joke"], "openai:o3")
    assert (system.agents["jokes"].budget.turns, code(system, "jokes").return_type) == (4, "list[Deps]")
    assert system.agents["lead"].origin.instructions_chars == 18


def test_pydantic_graphs(tmp_path):
    system = read(
        tmp_path,
        """
        from pydantic_ai import Agent
        from pydantic_graph import BaseNode, End, Graph, GraphBuilder

        ask, mark, one, two = Agent(), Agent(), Agent(), Agent()

        class Ask(BaseNode):
            async def run(self, ctx):
                await ask.run("")
                return Mark()

        class Mark(BaseNode):
            async def run(self, ctx):
                return End(1) if await mark.run("") else Ask()

        Graph(nodes=(Ask, Mark))
        g = GraphBuilder()
        @g.step
        async def first(ctx): await one.run("")
        @g.step
        async def second(ctx): await two.run("")
        g.add(g.edge_from(g.start_node).to(first), g.edge_from(first).map().to(second))
        """,
    )
    assert wiring(system) == {"ask then mark", "mark then ask", "one then two"}


def test_strands_tools_swarms_and_graphs(tmp_path):
    system = read(
        tmp_path,
        """
        from strands import Agent, tool
        from strands.models import BedrockModel
        from strands.multiagent import GraphBuilder, Swarm
        from strands_tools import shell

        @tool
        def coder(task):
            agent = Agent(system_prompt="Code.", tools=[shell])
            return agent(task, limits={"turns": 5})

        @tool
        def tester(task):
            agent = Agent(system_prompt="Test.")
            return agent(task)

        a, b, c, d = (Agent(name=name) for name in ["a", "b", "c", "d"])
        lead = Agent(BedrockModel(model_id="nova"), tools=[coder, tester, c, d.as_tool(delegate=True)])
        builder = GraphBuilder()
        first = builder.add_node(lead, "start")
        builder.add_node(Swarm([a, b], entry_point=b), "team")
        builder.add_edge(first, "team")
        builder.build()("go")
        """,
    )
    assert wiring(system) == {
        *("lead calls coder", "lead calls tester", "lead calls c", "lead hands to d"),
        *("lead then b", "a hands to b", "b hands to a"),
    }
    coder = system.agents["coder"]
    assert (coder.tools, coder.budget.turns, system.agents["lead"].model) == (["shell"], 5, "nova")


def test_langgraph_nodes_routes_and_subgraphs(tmp_path):
    system = read(
        tmp_path,
        """
        from typing import Literal
        from langchain.agents import create_agent
        from langchain_core.prompts import ChatPromptTemplate
        from langchain_openai import ChatOpenAI
        from langgraph.graph import END, START, StateGraph
        from langgraph.prebuilt import ToolNode
        from langgraph.types import Command, Send

        llm = ChatOpenAI(model="gpt-4o")
        def search(): ...
        def plan(state) -> Command[Literal["tidy", "__end__"]]:
            chain = ChatPromptTemplate.from_template("Plan.") | llm.bind_tools([search])
            return Command(goto=chain.invoke(state).next)
        def tidy(state): return {}
        def writer(model):
            return lambda state: model.with_structured_output(StateGraph).invoke("Write.")
        helper = create_agent("openai:o3", [search])
        def wrap(state): return helper.invoke(state)

        inner = StateGraph(dict).add_sequence([("write", writer(llm)), ("review", wrap)])
        inner.add_edge(START, "write")
        graph = StateGraph(dict)
        graph.add_node(plan).add_node(tidy).add_node("tools", ToolNode([search]))
        graph.add_node("section", inner.compile())
        graph.add_edge(START, "plan")
        graph.add_edge("plan", "tools")
        graph.add_edge("tools", "plan")
        graph.add_conditional_edges("tidy", lambda state: [Send("section", each) for each in state["parts"]])
        """,
    )
    assert wiring(system) == {"plan then write", "write then review"}
    assert {name: (each.model, each.tools) for name, each in system.agents.items()} == {
        "plan": ("gpt-4o", ["search"]),
        "write": ("gpt-4o", []),
        "review": ("openai:o3", ["search"]),
    }
    assert system.unresolved == []


def test_a_tool_node_written_by_hand_calls_what_it_runs(tmp_path):
    system = read(
        tmp_path,
        """
        from langchain.agents import create_agent
        from langgraph.graph import StateGraph

        worker = create_agent("m", name="worker")
        def lead(state, llm): return llm.invoke(state)
        def run_tools(state): return [worker.invoke(call) for call in state[-1].tool_calls]
        graph = StateGraph(dict).add_node(lead).add_node(run_tools)
        graph.add_edge("lead", "run_tools").add_edge("run_tools", "lead")
        """,
    )
    assert wiring(system) == {"lead calls worker"}


def test_supervisors_swarms_and_deep_agents(tmp_path):
    system = read(
        tmp_path,
        """
        from deepagents import create_deep_agent
        from langchain.agents import create_agent
        from langchain.agents.middleware import ModelCallLimitMiddleware
        from langgraph_supervisor import create_supervisor
        from langgraph_swarm import create_handoff_tool

        a = create_agent("m", [create_handoff_tool(agent_name="b")], name="a")
        b = create_agent("m", name="b", middleware=[ModelCallLimitMiddleware(run_limit=6)])
        create_supervisor([a], model="m").compile()
        deep = create_deep_agent(model="big", subagents=[{"name": "critic", "system_prompt": "Judge."}])
        """,
    )
    assert wiring(system) == {"supervisor calls a", "a hands to b", "deep calls critic"}
    assert (system.agents["b"].budget.turns, system.agents["critic"].model) == (6, "big")


def test_a_router_that_asks_a_model_is_an_agent(tmp_path):
    system = read(
        tmp_path,
        """
        from langgraph.graph import StateGraph
        from openai import OpenAI

        def ask(prompt): return OpenAI().chat.completions.create(model="o3", messages=[prompt])
        def find(state): return ask("Find.")
        def grade(state): return "answer" if ask("Grade.") else "find"
        def answer(state): return ask("Answer.")
        StateGraph(dict).add_node(find).add_node(answer).add_conditional_edges("find", grade)
        """,
    )
    assert wiring(system) == {"find then grade", "grade then find", "grade then answer"}
    assert code(system, "grade").model.shared_with == ["answer", "find"]


def test_an_odd_recursion_limit_allows_the_last_model_call(tmp_path):
    system = read(
        tmp_path,
        """
        from langchain.agents import create_agent

        worker = create_agent("m", name="worker")
        worker.invoke({}, {"recursion_limit": 25})
        """,
    )
    assert system.agents["worker"].budget.turns == 13


@pytest.mark.parametrize("limits", [(5, 25), (25, 5)])
def test_of_several_recursion_limits_the_highest_counts(tmp_path, limits):
    system = read(
        tmp_path,
        f"""
        from langchain.agents import create_agent
        from langchain_openai import ChatOpenAI
        from langgraph.graph import StateGraph

        worker = create_agent("m", name="worker")
        worker.invoke({{}}, {{"recursion_limit": {limits[0]}}})
        worker.invoke({{}}, {{"recursion_limit": {limits[1]}}})

        def plan(state): return ChatOpenAI(model="o3").invoke("Plan.")
        graph = StateGraph(dict).add_node(plan).set_entry_point("plan").compile()
        graph.invoke({{}}, {{"recursion_limit": {limits[0]}}})
        graph.invoke({{}}, {{"recursion_limit": {limits[1]}}})
        """,
    )
    assert [code(system, name).limit.value for name in ("worker", "plan")] == [25, 25]


@pytest.mark.parametrize(
    ("middleware", "turns"),
    [("SummarizationMiddleware('m')", 10), ("Audit(), log", 8), ("ToolRetryMiddleware()", 15)],
)
def test_each_middleware_hook_uses_a_step_of_the_recursion_limit(tmp_path, middleware, turns):
    system = read(
        tmp_path,
        f"""
        from langchain.agents import create_agent
        from langchain.agents.middleware import AgentMiddleware, SummarizationMiddleware, ToolRetryMiddleware
        from langchain.agents.middleware import before_model

        class Audit(AgentMiddleware):
            async def aafter_model(self, state, runtime): ...

        @before_model
        def log(state, runtime): ...

        worker = create_agent("m", name="worker", middleware=[{middleware}])
        worker.invoke({{}}, {{"recursion_limit": 30}})
        """,
    )
    assert system.agents["worker"].budget.turns == turns


def test_a_managed_agent_of_adk_has_its_own_model_and_tools(tmp_path):
    system = read(
        tmp_path,
        """
        from google.adk.agents import LlmAgent, ManagedAgent

        coder = ManagedAgent(name="coder", agent_id="agents/1", mode="single_turn")
        LlmAgent(name="lead", model="gemini-2.5-pro", sub_agents=[coder])
        """,
    )
    assert wiring(system) == {"lead calls coder"}
    assert (system.agents["coder"].model, system.agents["coder"].tools) == (None, None)


def test_of_several_call_sites_the_loosest_limit_holds(tmp_path):
    system = read(
        tmp_path,
        """
        from agents import Agent, Runner

        worker = Agent(name="worker", instructions="Work.")
        Runner.run_sync(worker, "a", max_turns=3)
        Runner.run_sync(worker, "b", max_turns=8)
        """,
    )
    assert system.agents["worker"].budget.turns == 8
