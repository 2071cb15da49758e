"""An agent that has no name in the code appears in traces under its framework's default."""

import pytest

from auditor.model import Crossing, Run, Thread
from auditor.readers.names import rename_agents
from auditor.system.load import load_system

SOURCE = """\
from strands import Agent

style = Agent(name="style", system_prompt="Check the names.")
lead = Agent(system_prompt="Lead the review.", tools=[style])
"""
RIVAL = 'other = Agent(system_prompt="Lead another.", tools=[style])\n'


@pytest.mark.parametrize(
    ("source", "traced", "expected"),
    [
        (SOURCE, ["Strands Agents", "Style"], "lead"),
        (SOURCE, ["main", "style"], "lead"),
        (SOURCE, ["judge", "style"], "judge"),
        (SOURCE, ["Strands Agents"], "Strands Agents"),
        (SOURCE, ["Strands Agents", "style", "stranger"], "Strands Agents"),
        (SOURCE + RIVAL, ["Strands Agents", "style"], "Strands Agents"),
    ],
)
def test_it_is_the_only_agent_of_the_source_with_those_children(tmp_path, source, traced, expected):
    (tmp_path / "team.py").write_text(source)
    crossings = [Crossing(0, child, index) for index, child in enumerate(traced[1:], 1)]
    run = Run("run", files=[], threads=list(map(Thread, traced)), crossings=crossings)
    gaps = rename_agents([run], load_system([tmp_path]))
    assert run.threads[0].agent == expected
    assert any("is taken for 'lead'" in str(gap) for gap in gaps) == (expected == "lead")


def test_an_unnamed_child_is_known_by_the_name_that_its_tool_is_given(tmp_path):
    (tmp_path / "team.py").write_text("""\
from pydantic_ai import Agent

style = Agent("openai:gpt-5", instructions="Check the names.")
lead = Agent("openai:gpt-5", instructions="Lead the review.")


@lead.tool_plain(name="ask_style")
def delegate(brief):
    return style.run_sync(brief).output
""")
    threads = [Thread("agent"), Thread("ask_style")]
    run = Run("run", files=[], threads=threads, crossings=[Crossing(0, "ask_style", 1)])
    rename_agents([run], load_system([tmp_path]))
    assert [thread.agent for thread in run.threads] == ["lead", "style"]
