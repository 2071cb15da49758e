from tests.rules.build import NOT_CHECKED, PASSED, Agent, Ask, Use, crossing, pair


def test_fires_with_values_from_the_traces(judged):
    _, found = judged(pair("budget: {errors: 3}"), *[crossing(*[Use("read_file")] * 3)] * 5)
    # Four calls of 1,000 to 1,300 tokens each time.
    assert "Try 6 turns, 5 tool calls, 6,900 tokens" in found["child"].remedy


def test_the_suggestion_stops_nothing_that_succeeded(judged):
    _, found = judged(pair(), *[crossing()] * 30, crossing(*[Use("read_file")] * 20))
    assert "longest use made 21 model calls" in found["child"].message
    assert "Try 21 turns" in found["child"].remedy
    assert found["child"].change == "limit-turns:child=21"


def test_a_suggestion_from_few_crossings_says_so(judged):
    finding = judged(pair(), crossing())[1]["child"]
    assert "too few to rely on" in finding.remedy
    assert finding.change is None


def test_one_limit_is_enough(judged):
    assert judged(pair("budget: {seconds: 90}")) == PASSED
    assert judged(pair("budget: {tool_calls: 9}")) == PASSED


def test_a_single_request_with_no_tools_needs_none(judged):
    assert not judged(pair("tools: []"), *[crossing()] * 3)[1]


def test_a_definition_that_the_traces_never_use_is_left_alone(judged, definitions):
    project = definitions(child="description: A", idle="description: B", capped="description: C\nmaxTurns: 5")
    assert set(judged(project)[1]) == {"child", "idle"}
    assert set(judged(project, Agent("main", Ask(Agent("child"))))[1]) == {"child"}


def test_no_description_is_no_finding(judged):
    assert judged(None, crossing()) == NOT_CHECKED


def test_a_definition_is_a_warning_only_once_the_agent_loops(judged, definitions):
    project = definitions(child="description: A")
    assert judged(project)[1]["child"].severity == "note"
    run = Agent("main", Ask(Agent("child", *[Use("Read")] * 4)))
    assert judged(project, run)[1]["child"].severity == "warning"


def test_it_is_only_undeclared_until_a_crossing_runs_long(judged):
    assert judged(pair(), crossing(*[Use("grep")] * 8))[1]["child"].undeclared == "budget"
    assert judged(pair(), crossing(*[Use("grep")] * 9))[1]["child"].undeclared is None


def test_every_place_gives_the_same_limit(reviewed):
    runs = [*[crossing(Use("grep"))] * 30, crossing(*[Use("grep")] * 16)]
    result = reviewed(pair(), *runs)
    remedies = {each.rule: each.remedy for each in result.findings}
    assert "17 turns" in remedies["missing-budget"]
    assert "17 turns" in remedies["runaway"]
    assert "turns: 17" in result.boundaries["lead", "child"].contract_draft


def test_only_logged_successes_set_the_limit(reviewed):
    failed = crossing(*[Use("grep")] * 30, outcome="limit")
    result = reviewed(pair(), crossing(Use("grep")), failed, crossing(logged=False))
    (finding,) = (each for each in result.findings if each.rule == "missing-budget")
    assert "3 turns" in finding.remedy
