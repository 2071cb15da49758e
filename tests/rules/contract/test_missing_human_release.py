from tests.rules.build import NOT_CHECKED, PASSED, Agent, Ask, Use, crossing, pair


def test_fires_on_the_agent_that_acts(judged):
    _, found = judged(pair("tools: []", "tools: [post]", "post: {effects: [send]}"))
    assert found["lead"].message == "Results from child can reach post in lead with no declared approval."


def test_a_stage_passes_its_result_forward(judged):
    description = pair("tools: [post]", "tools: [post]", "post: {effects: [send]}")
    assert list(judged(description, crossing(kind="stage"))[1]) == ["child"]


def test_a_result_is_followed_through_a_middle_agent(judged):
    description = (
        pair("tools: [], delegates: [far]", "tools: [post]", "post: {effects: [send]}") + "  far: {}\n"
    )
    assert list(judged(description)[1]) == ["lead"]


def test_an_approval_passes(judged):
    tools = "post: {effects: [send], approval: ask}, ask: {effects: [send]}"
    assert judged(pair("tools: []", "tools: [post, ask]", tools)) == PASSED


def test_a_tool_of_unknown_effect_is_no_pass(judged):
    assert judged(pair("tools: []", "tools: [mystery]")) == NOT_CHECKED


def test_a_coding_agent_may_ask_without_the_description_saying_so(judged):
    assert judged("agents: {main: {}}", Agent("main", Use("Bash"), Ask(Agent("Explore")))) == NOT_CHECKED


def test_fetching_a_page_needs_no_release(judged):
    assert judged(pair("tools: []", "tools: [get]", "get: {effects: [read_untrusted, send]}")) == PASSED
