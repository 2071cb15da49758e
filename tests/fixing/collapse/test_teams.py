"""Teams that share tools, helpers and tables, and code that depends on one of their members."""

import pytest

from tests.fixing.collapse.apps import TOOLS, App
from tests.fixing.collapse.test_refusals import ADK, LISTED, WRAPPED

IMPORTS = """\
from agents import Agent
from tools import diff, lint

"""
WRAPPED_TOOLS = ADK.replace("import AgentTool", "import FunctionTool, AgentTool").replace(
    "[lint]", "[FunctionTool(func=diff), lint]"
)
SUB_AGENT = ADK.replace("[lint]", '[lint], mode="single_turn"').replace(
    "diff, AgentTool(style)]", "diff], sub_agents=[style]"
)
TOOLSET = WRAPPED.replace("import Agent,", "import FunctionToolset, Agent,").replace(
    "tools=[lint]", "toolsets=[FunctionToolset([diff, lint])]"
)
HELPER = """\
from strands import Agent, tool
from tools import diff, lint


def run(name, prompt, tools, request):
    return str(Agent(name=name, system_prompt=prompt, tools=tools)(request))


@tool
def ask_style(request: str) -> str:
    return run("style", "Check the names.", [lint], request)


lead = Agent(name="lead", system_prompt="Lead the review.", tools=[diff, ask_style])
"""
FACTORIES = f"""{IMPORTS}
def make_style(config):
    prompt = "Check the"
    prompt += f" {{config.what}}."
    return Agent(name="style", instructions=prompt, tools=[lint])


class Config:
    def __init__(self, what):
        self.what = what


def build(config=None):
    config = config or Config("names")
    team = [make(config).as_tool() for make in [make_style]]
    return Agent(name="lead", instructions="Lead the review.", tools=[diff, *team])

"""
TEAMS = {
    "a tool that only the child wraps": WRAPPED_TOOLS,
    "a sub-agent that answers in a single turn": SUB_AGENT,
    "a toolset that overlaps the parent's tools": TOOLSET,
    "a helper that builds and runs the child": HELPER,
    "a state key that is only the child's name": ADK.replace("[lint]", '[lint], output_key="style"'),
    "a common word that is also the child's name": LISTED
    + 'IS_STYLE = "style" in __doc__ if __doc__ else 0\n',
    "a local variable that holds the child's name": LISTED
    + 'def title():\n    name = "style"\n    return name\ndef is_ours(tool):\n    return tool.name == "x"\n',
    "tools as extra arguments": f"""{IMPORTS}
def make(name, prompt, *tools):
    return Agent(name=name, instructions=prompt, tools=list(tools))


lead = make("lead", "Lead the review.", diff, make("style", "Check the names.", diff, lint).as_tool())
""",
}


@pytest.mark.parametrize("team", TEAMS)
def test_the_parent_gets_the_instructions_and_each_tool_once(tmp_path, team):
    app = App(tmp_path, TOOLS | {"team.py": TEAMS[team]})
    app.collapse()
    lead = app.load()
    assert "Check the names." in lead.prompt.partition("## Checklist: style\n")[2]
    assert lead.tool_names == ["diff", "lint"]
    assert not lead.kwargs.get("sub_agents")


def test_a_prompt_that_lists_the_team_loses_only_the_child(tmp_path):
    source = f"""{IMPORTS}
TEAM = {{"style": "Check the names.", "docs": "Check the comments."}}
lead = Agent(
    name="lead",
    instructions=f"You lead {{len(TEAM)}} reviewers: {{', '.join(TEAM)}}.",
    tools=[Agent(name=name, instructions=prompt).as_tool() for name, prompt in TEAM.items()],
)
"""
    app = App(tmp_path, TOOLS | {"team.py": source})
    app.collapse()
    assert app.load().prompt.startswith("You lead 1 reviewers: docs.\n\n## Checklist: style\n")
    assert app.load().tool_names == ["docs"]


def test_a_list_of_factories_keeps_following_the_settings(tmp_path):
    app = App(tmp_path, TOOLS | {"team.py": FACTORIES})
    app.collapse()
    assert app.load("team:build()").prompt.endswith("Check the names.")
    assert app.load("team:build(Config('tests'))").prompt.endswith("Check the tests.")


def test_a_list_of_modules_loses_the_childs(tmp_path):
    module = IMPORTS + 'def build(model):\n    return Agent(name="{}", model=model, instructions="{}")\n'
    files = {
        "style.py": module.format("style", "Check the names."),
        "docs.py": module.format("docs", "Check the comments."),
        "team.py": f"""import docs, style
{IMPORTS}
team = [module.build("gpt-5").as_tool() for module in (docs, style)]
lead = Agent(name="lead", instructions="Lead the review.", tools=team)
""",
    }
    app = App(tmp_path, TOOLS | files)
    app.collapse()
    assert app.load().prompt.endswith("Check the names.")
    assert app.load().tool_names == ["docs"]


GRAPH = """\
from langchain.agents import create_agent
from langchain_openai import ChatOpenAI
from langgraph.graph import START, MessagesState, StateGraph

style = create_agent("gpt-5", name="style", system_prompt="Check the names.")


def ask_style(brief):
    return style.invoke({"messages": [brief]})["messages"][-1].text


def lead(state):
    return {"messages": [ChatOpenAI().bind_tools([ask_style]).invoke(state["messages"])]}


graph = StateGraph(MessagesState)
graph.add_node("lead", lead)
graph.add_edge(START, "lead")
app = graph.compile()
"""
REFUSED = [
    (FACTORIES.replace("[make_style]]\n", "[make_style]]\n    config = None\n"), "`config`"),
    (WRAPPED_TOOLS.replace("func=diff", "diff, require_confirmation=True"), "different tools named diff"),
    (TOOLSET.replace("lint])]", "lint], requires_approval=True)]"), "different tools named diff"),
    (SUB_AGENT.replace("single_turn", "task"), "The `mode` of style"),
    (HELPER.replace("[lint], request)", "[lint], [fetch(request)])"), "more than its parent wrote"),
    (FACTORIES.replace("    prompt +=", "    if config:\n        prompt +="), "`prompt`"),
    (WRAPPED.replace("result.output", "result.output.text"), "uses the result of style"),
    (
        LISTED + 'GATE = "ask_style"\ndef is_gate(call):\n    return call.name == GATE\n',
        "`ask_style` by name",
    ),
    (ADK + 'GATES = frozenset({"style"})\ndef is_gate(key):\n    return key in GATES\n', "`style` by name"),
    (LISTED + 'def is_gate(agent):\n    return agent.name == "style"\n', "`style` by name"),
    (GRAPH, "lead is code that calls its model directly"),
]


@pytest.mark.parametrize(("source", "reason"), REFUSED, ids=[reason for _, reason in REFUSED])
def test_there_is_a_work_order_with_the_reason(tmp_path, source, reason):
    assert reason in App(tmp_path, TOOLS | {"team.py": source}).refused().reason


def test_a_reason_gives_the_line_in_the_file_as_the_user_has_it(tmp_path):
    source = f"""{WRAPPED}

tests = Agent("openai:gpt-5", name="tests", instructions="Check the tests.")


@lead.tool_plain
def ask_tests(brief: str) -> str:
    return tests.run_sync(brief).output[:200]
"""
    fix = App(tmp_path, TOOLS | {"team.py": source}).ask("style,tests")
    assert len(fix.patched) == 1
    assert f"`team.py:{len(source.splitlines())}` uses the result" in fix.by_hand[0].reason
