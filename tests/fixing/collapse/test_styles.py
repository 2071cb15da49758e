"""The same team, written in the ways that people write it. `style` is collapsed into `lead`."""

import pytest

from tests.fixing.collapse.apps import TOOLS, App

PROMPTS = {"prompts.py": 'LEAD = """Lead the review.\n"""\n\nSTYLE = """Check the names."""\n'}
FILES = {"prompts/lead.md": "Lead the review.\n", "prompts/style.md": "Check the names.\n"}

STYLES = {
    "constants in another module": PROMPTS
    | {
        "team.py": """
        from agents import Agent
        from prompts import LEAD, STYLE
        from tools import diff, lint

        style = Agent(name="style", instructions=STYLE, tools=[diff, lint])
        lead = Agent(name="lead", instructions=LEAD, tools=[diff, style.as_tool("ask_style", "Ask.")])
        """
    },
    "a child inside the parent's list": {
        "team.py": """
        from agents import Agent
        import tools

        lead = Agent(name="lead", instructions="Lead the review.", tools=[
            Agent(name="style", instructions="Check the names.", tools=[tools.lint]).as_tool("a", "b"),
            tools.diff])
        """
    },
    "a list that is appended to": {
        "team.py": """
        from agents import Agent
        from tools import diff, lint

        style = Agent(name="style", instructions="Check the names.", tools=[lint])
        TOOLS = [diff]
        TOOLS.append(style.as_tool("ask_style", "Ask."))
        lead = Agent(name="lead", instructions="Lead the review.", tools=TOOLS)
        """
    },
    "a tool in a variable, and a tuple": {
        "team.py": """
        from agents import Agent
        from tools import diff, lint

        style = Agent(name="style", instructions="Check the names.", tools=[diff])
        ask_style = style.as_tool("ask_style", "Ask.")
        BASE = (lint, ask_style)
        lead = Agent(name="lead", instructions="Lead the review.", tools=[*BASE, diff])
        """
    },
    "a comprehension over agents": {
        "team.py": """
        from agents import Agent
        from tools import diff, lint

        style = Agent(name="style", instructions="Check the names.", tools=[lint])
        REVIEWERS = [style]
        lead = Agent(
            name="lead",
            instructions="Lead the review.",
            tools=[diff] + [agent.as_tool(f"ask_{agent.name}", "Ask.") for agent in REVIEWERS],
        )
        """
    },
    "a table and a loop": {
        "team.py": """
        from agents import Agent
        from tools import diff, lint

        REVIEWERS = {
            "style": ("Check the names.", [diff, lint]),
        }
        tools = [diff]
        for name, (prompt, needs) in REVIEWERS.items():
            tools.append(Agent(name=name, instructions=prompt, tools=needs).as_tool(name, "Ask."))
        lead = Agent(name="lead", instructions="Lead the review.", tools=tools)
        """
    },
    "one factory for every agent": {
        "factory.py": """
        from agents import Agent

        RULES = "Be brief."


        def make(name, prompt, tools=()):
            return Agent(name=name, instructions=f"{RULES} {prompt}", tools=list(tools))
        """,
        "team.py": """
        from factory import make
        from tools import diff, lint

        style = make("style", "Check the names.", [lint])
        lead = make("lead", "Lead the review. Ask for help.", [diff, style.as_tool("ask_style", "Ask.")])
        """,
    },
    "a factory that loads the prompt by name": FILES
    | {
        "team.py": """
        from pathlib import Path

        from agents import Agent
        from tools import diff, lint


        def make(name, tools):
            prompt = (Path(__file__).parent / "prompts" / f"{name}.md").read_text()
            return Agent(name=name, instructions=prompt, tools=tools)


        lead = make("lead", [diff, make("style", [lint]).as_tool("ask_style", "Ask.")])
        """
    },
    "factories across files": {
        "reviewers/__init__.py": 'from .style import make_style\n\n__all__ = ["make_style"]\n',
        "reviewers/style.py": """
        from agents import Agent
        from tools import lint

        WHAT = "names"


        def make_style(model):
            return Agent(name="style", model=model, instructions=f"Check the {WHAT}.", tools=[lint])
        """,
        "team.py": """
        from agents import Agent
        from reviewers import make_style
        from tools import diff


        def make_lead(model="gpt-5"):
            style = make_style(model)
            return Agent(
                name="lead",
                model=model,
                instructions="Lead the review.",
                tools=[diff, style.as_tool("ask_style", "Ask.")],
            )


        lead = make_lead()
        """,
    },
    "a class that builds the team": {
        "team.py": """
        from agents import Agent
        from tools import diff, lint


        class Team:
            def __init__(self):
                self.style = self._make_style()
                self.lead = Agent(
                    name="lead",
                    instructions="Lead the review.",
                    tools=[diff, self.style.as_tool("ask_style", "Ask.")],
                )

            def _make_style(self):
                return Agent(name="style", instructions="Check the names.", tools=[lint])


        lead = Team().lead
        """
    },
    "a function tool round the runner": {
        "team.py": '''
        from agents import Agent, RunContextWrapper, Runner, function_tool
        from tools import diff, lint

        style = Agent(name="style", instructions="Check the names.", tools=[lint])


        def instructions(*_):
            return "Lead the review."


        @function_tool
        async def ask_style(wrapper: RunContextWrapper, brief: str) -> str:
            """Ask."""
            result = await Runner.run(style, brief, context=wrapper.context, max_turns=4)
            return str(result.final_output)


        lead = Agent(name="lead", instructions=instructions, tools=[diff, ask_style])
        '''
    },
    "Pydantic AI's decorators": {
        "team.py": '''
        from pydantic_ai import Agent, RunContext

        lead = Agent("openai:gpt-5", name="lead", system_prompt="Lead the review.")
        style = Agent("openai:gpt-5", name="style")


        @style.instructions
        def rules() -> str:
            return "Check the names."


        @style.tool_plain
        @lead.tool_plain
        def diff(pr: int) -> str:
            """Return the diff."""


        @style.tool
        def lint(ctx: RunContext, pr: int) -> str:
            """Return the warnings."""


        @lead.tool
        async def ask_style(ctx: RunContext, brief: str) -> str:
            return (await style.run(brief, deps=ctx.deps, usage=ctx.usage)).output
        '''
    },
    "decorated tools in the child's module": {
        "style.py": '''
        """The style reviewer."""

        from pydantic_ai import Agent

        agent = Agent("openai:gpt-5", name="style", instructions=["Check the names.", "Be brief."])


        @agent.tool_plain(retries=2)
        def lint(pr: int) -> str:
            """Return the warnings."""
        ''',
        "team.py": """
        from pydantic_ai import Agent

        import style
        from tools import diff

        lead = Agent("openai:gpt-5", name="lead", instructions="Lead the review.", tools=[diff])


        @lead.tool_plain
        def ask_style(brief: str) -> str:
            return style.agent.run_sync(brief).output
        """,
    },
    "decorated tools inside factories": {
        "style.py": '''
        from pydantic_ai import Agent


        def make_style():
            agent = Agent("openai:gpt-5", name="style", instructions="Check the names.")

            @agent.tool_plain
            def lint(pr: int) -> str:
                """Return the warnings.

                One to a line.
                """

            return agent
        ''',
        "team.py": """
        from pydantic_ai import Agent

        from style import make_style
        from tools import diff


        def make_lead():
            agent = Agent("openai:gpt-5", name="lead", instructions="Lead the review.")
            style = make_style()
            agent.tool_plain(diff)

            @agent.tool_plain
            async def ask_style(brief: str) -> str:
                result = await style.run(brief)
                return result.output

            return agent


        lead = make_lead()
        """,
    },
    "Strands, with the child made in its tool": {
        "style.py": '''
        from strands import Agent, tool

        from tools import lint

        PROMPT = """
        Check the names.
        """


        @tool
        def ask_style(query: str) -> str:
            """Ask."""
            try:
                print("Asking about style")
                agent = Agent(name="style", system_prompt=PROMPT, tools=[lint], callback_handler=None)
                answer = str(agent(query))
                if len(answer) > 0:
                    return answer
                return "No answer."
            except Exception as error:
                return f"Error: {str(error)}"
        ''',
        "team.py": """
        from strands import Agent

        from style import ask_style
        from tools import diff

        PROMPT = "Lead the review."
        lead = Agent(name="lead", system_prompt=PROMPT, tools=[diff, ask_style])
        """,
    },
    "Strands, with the child itself as a tool": {
        "team.py": """
        from strands import Agent
        from tools import diff, lint

        style = Agent(name="style", description="Ask.", system_prompt="Check the names.", tools=[lint])
        lead = Agent(name="lead", system_prompt="Lead the review.", tools=[style, diff])
        """
    },
    "deep agents": PROMPTS
    | {
        "team.py": """
        from deepagents import create_deep_agent

        import prompts
        from tools import diff, lint

        style = {
            "name": "style",
            "description": "Ask.",
            "system_prompt": prompts.STYLE,
            "tools": [lint],
        }

        lead = create_deep_agent(name="lead", tools=[diff], system_prompt=prompts.LEAD, subagents=[style])
        """
    },
    "a compiled subagent": {
        "team.py": """
        from deepagents import CompiledSubAgent, create_deep_agent
        from langchain.agents import create_agent
        from tools import diff, lint

        graph = create_agent("openai:gpt-5", [diff, lint], system_prompt="Check the names.")
        lead = create_deep_agent(
            name="lead",
            system_prompt="Lead the review.",
            subagents=[CompiledSubAgent(name="style", description="Ask.", runnable=graph)],
        )
        """
    },
    "LangChain, with one function that wraps any agent": {
        "team.py": """
        from langchain.agents import create_agent
        from langchain.tools import tool
        from langchain_core.messages import HumanMessage, SystemMessage
        from tools import diff, lint


        def last_text(state):
            return state["messages"][-1].content


        def as_tool(agent, name):
            @tool(name, description="Ask.")
            def ask(brief: str) -> str:
                return last_text(agent.invoke({"messages": [HumanMessage(brief)]}))

            return ask


        style = create_agent("openai:gpt-5", [lint], name="style", system_prompt="Check the names.")
        lead = create_agent(
            "openai:gpt-5",
            [diff, as_tool(style, "ask_style")],
            name="lead",
            system_prompt=SystemMessage("Lead the review."),
        )
        """
    },
    "ADK, with a package for each agent": {
        "team/__init__.py": "from .agent import root_agent as lead\n",
        "team/prompt.py": 'INSTRUCTION = "Lead the review."\n',
        "team/agent.py": """
        from google.adk.agents import Agent
        from google.adk.tools.agent_tool import AgentTool
        from tools import diff

        from . import prompt
        from .sub_agents.style import style_agent

        root_agent = Agent(
            name="lead",
            instruction=prompt.INSTRUCTION,
            tools=[AgentTool(agent=style_agent), diff],
        )
        """,
        "team/sub_agents/__init__.py": "",
        "team/sub_agents/style/__init__.py": "from .agent import style_agent\n",
        "team/sub_agents/style/prompt.py": 'WHAT = "names"\nINSTRUCTION = f"Check the {WHAT}."\n',
        "team/sub_agents/style/tools.py": TOOLS["tools.py"],
        "team/sub_agents/style/agent.py": """
        from google.adk.agents import Agent

        from . import prompt
        from .tools import lint

        style_agent = Agent(name="style", instruction=prompt.INSTRUCTION, tools=[lint], output_key="out")
        """,
    },
    "a prompt beside the child's module": {
        "style/__init__.py": """
        from pathlib import Path

        from agents import Agent
        from tools import lint

        style = Agent(name="style", instructions=(Path(__file__).parent / "p.md").read_text(), tools=[lint])
        """,
        "style/p.md": "Check the names.\n",
        "team.py": """
        from agents import Agent
        from style import style
        from tools import diff

        lead = Agent(name="lead", instructions="Lead the review.", tools=[diff, style.as_tool("a", "b")])
        """,
    },
    "prompts in a YAML file": {
        "prompts.yaml": "lead: Lead the review.\nstyle: Check the names.\n",
        "team.py": """
        from pathlib import Path

        import yaml
        from agents import Agent
        from tools import diff, lint

        PROMPTS = yaml.safe_load((Path(__file__).parent / "prompts.yaml").read_text())


        def reviewer(name, tools):
            return Agent(name=name, instructions=PROMPTS[name], tools=tools).as_tool(name, "Ask.")


        lead = Agent(name="lead", instructions=PROMPTS["lead"], tools=[diff, reviewer("style", [lint])])
        """,
    },
    "prompts among a package's resources": {
        "team/__init__.py": """
        from importlib.resources import files

        from strands import Agent
        from tools import diff, lint


        def make(name, tools):
            prompt = files(__package__).joinpath("prompts", f"{name}.md").read_text(encoding="utf-8")
            return Agent(name=name, system_prompt=prompt.strip(), tools=tools)


        style = make("style", [lint])
        lead = make("lead", [diff, style.as_tool()])
        """,
        **{f"team/{name}": text for name, text in FILES.items()},
    },
    "a helper that registers the child": {
        "team.py": """
        from pydantic_ai import Agent
        from tools import diff, lint


        def register(parent, child, name):
            async def ask(brief: str) -> str:
                return (await child.run(brief)).output

            parent.tool_plain(name=name)(ask)


        lead = Agent("openai:gpt-5", name="lead", instructions="Lead the review.", tools=[diff])
        style = Agent("openai:gpt-5", name="style", instructions="Check the names.", tools=[lint])
        register(lead, style, "ask_style")
        """
    },
    "the same tool written in each module": {
        "style.py": """
        import tools
        from pydantic_ai import Agent

        style = Agent("openai:gpt-5", name="style", instructions="Check the names.", tools=[tools.lint])


        @style.tool_plain
        def diff(pr: int) -> str:
            return tools.diff(pr)
        """,
        "team.py": """
        import tools
        from pydantic_ai import Agent
        from style import style

        lead = Agent("openai:gpt-5", name="lead", instructions="Lead the review.")


        @lead.tool_plain
        def diff(pr: int) -> str:
            return tools.diff(pr)


        @lead.tool_plain
        def ask_style(brief: str) -> str:
            return style.run_sync(brief).output
        """,
    },
    "a list of dataclasses": {
        "specs.py": """
        from dataclasses import dataclass

        from tools import lint


        @dataclass
        class Spec:
            name: str
            role: str
            tools: list


        SPECS = [Spec("style", "names", [lint])]
        """,
        "team.py": """
        from deepagents import create_deep_agent
        from specs import SPECS
        from tools import diff

        lead = create_deep_agent(
            name="lead",
            tools=[diff],
            system_prompt="Lead the review.",
            subagents=[
                {"name": spec.name, "system_prompt": f"Check the {spec.role}.", "tools": spec.tools}
                for spec in SPECS
            ],
        )
        """,
    },
    "a tool from a factory, and a stripped template": {
        "style.py": '''
        from agents import Agent


        def make_linter(level):
            def lint(pr):
                return level

            return lint


        def make(what):
            prompt = f"""
            Check the {what}.
            """.strip()
            return Agent(name="style", instructions=prompt, tools=[make_linter(3)])
        ''',
        "team.py": """
        from agents import Agent
        from style import make
        from tools import diff

        lead = Agent(name="lead", instructions="Lead the review.", tools=[diff, make("names").as_tool()])
        """,
    },
    "a parent with no instructions of its own": {
        "team.py": """
        from pydantic_ai import Agent
        from tools import diff, lint

        style = Agent("openai:gpt-5", name="style", instructions="Lead the review. Check the names.")
        style.tool_plain(lint)
        lead = Agent("openai:gpt-5", name="lead", tools=[diff])


        @lead.tool_plain
        def ask_style(brief: str) -> str:
            return style.run_sync(brief).output
        """
    },
}


@pytest.mark.parametrize("style", STYLES)
def test_the_parent_gets_the_instructions_and_tools_and_the_child_is_gone(tmp_path, style):
    app = App(tmp_path, TOOLS | STYLES[style])
    fix = app.collapse()
    lead = app.load()
    assert "Lead the review." in lead.prompt
    assert "Check the names." in lead.prompt.partition("## Checklist: style\n")[2]
    assert lead.tool_names == ["diff", "lint"]
    assert not lead.kwargs.get("subagents")
    assert not any("stays" in note for note in fix.patched[0].notes)
