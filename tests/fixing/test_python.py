import pytest

from tests.fixing.build import Project

APP = '''\
"""Café."""
from agents import Agent, Runner

SHARED = "gpt-5"
é = 1; one = Agent(name="one", model='gpt-5', instructions="x"); two = Agent(name="two", model="gpt-4.1")
three = Agent(name="three", model=SHARED)
four = Agent(name="four", model=SHARED)
lead = Agent(
    name="lead",
    model=os.getenv("MODEL", "gpt-5"),
    tools=[one.as_tool(tool_name="one", tool_description="d", max_turns=12)],
    handoffs=[two, three, four],
)
Runner.run(lead, "Go")
'''.replace("from agents", "import os\nfrom agents")


@pytest.mark.parametrize(("mark", "ending"), [("", "\n"), ("\ufeff", "\r\n")])
def test_literals_are_patched_in_place(tmp_path, mark, ending):
    project = Project(tmp_path, {"app.py": mark + APP.replace("\n", ending)})
    project.apply("model:one=gpt-5-mini", "model:two=gpt-5-nano", "limit-turns:one=5")
    after = APP.replace("'gpt-5'", "'gpt-5-mini'").replace("gpt-4.1", "gpt-5-nano").replace("=12", "=5")
    assert project.text("app.py") == mark + after.replace("\n", ending)


@pytest.mark.parametrize(
    ("change", "reason", "place"),
    [
        ("model:three=gpt-5-mini", "The same literal serves four", "app.py:5"),
        ("model:lead=gpt-5-mini", "only the default", "app.py:11"),
        ("model:one=claude-haiku-4-5", "another family", "app.py:6"),
        ("limit-turns:two=5", "", "app.py:6"),
    ],
)
def test_the_rest_is_a_work_order_with_its_line(tmp_path, change, reason, place):
    fix = Project(tmp_path, {"app.py": APP}).fix(change)
    assert fix.patch == b""
    assert reason in fix.by_hand[0].reason
    assert fix.by_hand[0].places == [place]


def test_a_shared_literal_is_patched_for_all_its_agents_together(tmp_path):
    project = Project(tmp_path, {"app.py": APP})
    project.apply("model:three,four=gpt-5-mini")
    assert project.text("app.py") == APP.replace('SHARED = "gpt-5"', 'SHARED = "gpt-5-mini"')


def test_a_limit_on_graph_steps_is_not_taken_for_turns(tmp_path):
    code = (
        "from langchain.agents import create_agent\n"
        'bot = create_agent("openai:gpt-5", tools=[], name="bot")\n'
        'bot.invoke({}, config={"recursion_limit": 50})\n'
    )
    project = Project(tmp_path, {"app.py": code})
    fix = project.apply("limit-turns:bot=5", "model:bot=gpt-5-mini")
    assert project.text("app.py") == code.replace("gpt-5", "gpt-5-mini")
    assert "ModelCallLimitMiddleware(run_limit=5)" in fix.by_hand[0].setting


STRANDS = """\
from strands import Agent
helper = Agent(name="helper", system_prompt="Help.")
lead = Agent(name="lead", system_prompt="Lead.", tools=[TOOLS])
lead("Go", limits={"turns": 40})
"""
HANDOFF = """\
from agents import Agent, Runner
helper = Agent(name="helper", instructions="Help.")
lead = Agent(name="lead", instructions="Lead.", handoffs=[helper])
Runner.run(lead, "Go", max_turns=40)
"""
PYDANTIC = """\
from pydantic_ai import Agent, UsageLimits
helper = Agent("openai:gpt-5", name="helper")
lead = Agent("openai:gpt-5", name="lead")
@lead.tool
async def ask(ctx):
    return await helper.run("Help."USAGE)
lead.run_sync("Go", usage_limits=UsageLimits(request_limit=40))
"""


@pytest.mark.parametrize(
    ("code", "change", "remedy"),
    [
        (STRANDS.replace("TOOLS", "helper"), "limit-turns:lead=3", "BeforeModelCallEvent"),
        (HANDOFF, "limit-turns:lead=3", "on_llm_start"),
        (HANDOFF, "limit-turns:lead,helper=3", "on_llm_start"),
        (PYDANTIC.replace("USAGE", ", usage=ctx.usage"), "limit-turns:lead=3", "before_model_request"),
    ],
)
def test_a_limit_that_counts_other_agents_turns_is_not_lowered(tmp_path, code, change, remedy):
    fix = Project(tmp_path, {"app.py": code}).fix(change)
    assert fix.patch == b""
    assert remedy in fix.by_hand[0].setting
    assert "max_turns=3" not in fix.work_order


@pytest.mark.parametrize("code", [STRANDS.replace("TOOLS", ""), PYDANTIC.replace("USAGE", "")])
def test_a_limit_that_counts_only_its_own_turns_is_lowered(tmp_path, code):
    project = Project(tmp_path, {"app.py": code})
    project.apply("limit-turns:lead=3")
    assert project.text("app.py") == code.replace("40", "3")
