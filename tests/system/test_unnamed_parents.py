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
