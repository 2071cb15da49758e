import pytest

from tests.rules.build import NOT_CHECKED, PASSED, Agent, Ask, Use


def read(path, result="x" * 4_000):
    return Use("read_file", {"path": path}, result)


LOOKUP = Use("lookup", {"topic": "gold"})


def siblings(first, second):
    return Agent("lead", [Ask(Agent("one", *first)), Ask(Agent("two", *second))])


def test_fires_on_siblings_started_together_and_prices_only_the_asking(judged):
    _, found = judged(None, *[siblings([read("a")], [read("a"), read("b")])] * 3)
    assert list(found) == ["two"]
    assert found["two"].other_agents == ["one"]
    assert found["two"].cost_usd == pytest.approx(3 * 1_000 / 1e6)


def test_a_parent_that_redoes_its_childs_work_wasted_the_child(judged):
    _, found = judged(None, *[Agent("lead", Ask(Agent("child", read("a"))), read("a"))] * 3)
    assert list(found) == ["lead"]
    assert found["lead"].cost_usd == pytest.approx(3 * 2_100 / 1e6)


def test_fires_on_a_later_stage(judged):
    run = Agent("lead", LOOKUP, Ask(Agent("child", LOOKUP), kind="stage"))
    assert list(judged(None, *[run] * 3)[1]) == ["child"]


@pytest.mark.parametrize(
    "run",
    [
        siblings([read("a")], [read("a", "changed since")]),
        siblings([read("a")], [read("a"), Use("edit_file", {"path": "a", "old_string": "x"})]),
        siblings([Use("bash", {"command": "pytest"})], [Use("bash", {"command": "pytest"})]),
        siblings([read("a")], [read(name) for name in "abc"]),
        Agent("lead", Ask(Agent("one", read("a"))), Ask(Agent("two", read("a")))),
        Agent("lead", read("a"), Ask(Agent("child", read("a")))),
        Agent("lead", read("a"), Ask(Agent("child", read("a")), kind="stage")),
    ],
    ids=[
        "changed",
        "read to edit",
        "checked again",
        "small overlap",
        "later sibling",
        "child",
        "file of a stage",
    ],
)
def test_near_misses_pass(judged, run):
    assert judged(None, *[run] * 3) == PASSED


def test_needs_arguments(judged):
    hidden = [Use("read_file", None, None)]
    assert judged(None, *[siblings(hidden, hidden)] * 3) == NOT_CHECKED
