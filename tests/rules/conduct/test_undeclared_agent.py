from tests.rules.build import NOT_CHECKED, PASSED, Agent, Ask, Use, crossing, pair


def test_fires_with_a_count_and_places(judged):
    _, found = judged(pair(), *[Agent("lead", Ask(Agent("stranger")))] * 4)
    assert found["stranger"].count == 4
    assert [(at.run, at.file) for at in found["stranger"].evidence] == [
        (f"run{n}", f"run{n}.jsonl") for n in range(3)
    ]


def test_fires_on_a_child_that_its_parent_does_not_list(judged):
    _, found = judged(pair() + "  other: {}\n", Agent("lead", Ask(Agent("other"))))
    assert "whose delegates do not list it" in found["other"].message


def test_a_plugins_agent_is_only_undeclared_even_with_no_log(judged, definitions):
    run = Agent("main", Ask(Agent("kit:a"), logged=False), Ask(Agent("kit:b"), logged=True), Use("Bash"))
    _, found = judged(definitions(child="description: A"), run)
    assert {name: bool(each.undeclared) for name, each in found.items()} == {"kit:a": True, "kit:b": True}


def test_described_and_built_in_agents_pass(judged, definitions):
    assert judged(pair(), crossing()) == PASSED
    assert judged(definitions(child="description: A"), Agent("main", Ask(Agent("Explore")))) == PASSED


def test_needs_a_description(judged):
    assert judged(None, crossing()) == NOT_CHECKED
