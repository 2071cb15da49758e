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
