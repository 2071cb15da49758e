from tests.rules.build import NOT_CHECKED, PASSED, Agent, Ask, Use, crossing, pair


def test_fires_with_values_from_the_traces(judged):
    _, found = judged(pair("budget: {errors: 3}"), *[crossing(*[Use("read_file")] * 3)] * 5)
    # Four calls of 1,000 to 1,300 tokens each time.
    assert "Try 6 turns, 5 tool calls, 6,900 tokens" in found["child"].remedy


def test_the_suggestion_stops_nothing_that_succeeded(judged):
    _, found = judged(pair(), *[crossing()] * 30, crossing(*[Use("read_file")] * 20))
    assert "longest crossing made 21 model calls" in found["child"].message
    assert "Try 21 turns" in found["child"].remedy


def test_a_suggestion_from_few_crossings_says_so(judged):
    assert "too few to rely on" in judged(pair(), crossing())[1]["child"].remedy


def test_one_limit_is_enough(judged):
    assert judged(pair("budget: {seconds: 90}")) == PASSED
    assert judged(pair("budget: {tool_calls: 9}")) == PASSED


def test_a_single_request_with_no_tools_needs_none(judged):
    assert not judged(pair("tools: []"), *[crossing()] * 3)[1]


def test_a_definition_that_the_traces_never_use_is_left_alone(judged, definitions):
    project = definitions(child="description: A", idle="description: B", capped="description: C\nmaxTurns: 5")
    assert [each.message[-15:] for each in judged(project)[1].values()] == ["child and idle."]
    assert set(judged(project, Agent("main", Ask(Agent("child"))))[1]) == {"child"}


def test_no_description_is_no_finding(judged):
    assert judged(None, crossing()) == NOT_CHECKED


def test_a_definition_is_a_warning_only_once_the_agent_loops(judged, definitions):
    project = definitions(child="description: A")
    assert judged(project)[1]["child"].severity == "note"
    run = Agent("main", Ask(Agent("child", *[Use("Read")] * 4)))
    assert judged(project, run)[1]["child"].severity == "warning"
