import pytest

from tests.rules.build import NOT_CHECKED, PASSED, Agent, Ask, crossing, pair
from tests.system.loading import write

SOURCE = """\
from agents import Agent
child, other = Agent(name="child"), Agent(name="other")
lead = Agent(name="lead", tools=[child.as_tool()])
"""


@pytest.fixture
def system(tmp_path):
    return write(tmp_path, "app.py", SOURCE)


def test_a_boundary_that_is_never_crossed_is_placed_in_the_source(judged, system):
    _, found = judged(system, *[Agent("lead")] * 3)
    assert (found["child"].severity, found["child"].evidence[0].line) == ("note", 3)
    assert "from lead, which never happened in 3 chances" in found["child"].message


def test_a_crossing_that_the_source_lacks_is_a_warning(judged, system):
    _, found = judged(system, Agent("lead", Ask(Agent("child")), Ask(Agent("other"))))
    assert {name: each.severity for name, each in found.items()} == {"other": "warning"}


def test_passes_where_they_agree(judged, system):
    assert judged(system, crossing()) == PASSED


def test_needs_source(judged):
    assert judged(pair(), crossing()) == NOT_CHECKED
