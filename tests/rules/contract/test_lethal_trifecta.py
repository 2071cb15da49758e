from tests.rules.build import NOT_CHECKED, PASSED, Agent, Ask, Use, pair


def test_fires(judged):
    finding = judged(pair("tools: [read_file, web_search, send_email]", "tools: []"))[1]["child"]
    assert finding.severity == "error"
    assert (
        "private data (read_file), untrusted input (web_search) and a way out (send_email)" in finding.message
    )


def test_a_shell_is_two_of_the_three(judged):
    assert list(judged(pair("tools: [bash, web_search]", "tools: []"))[1]) == ["child"]


def test_the_three_in_two_loops_pass(judged):
    assert judged(pair("tools: [web_search]", "tools: [read_file, send_email]")) == PASSED


def test_an_approval_on_the_way_out_makes_it_a_note(judged):
    description = pair(
        "tools: [read_file, web_search, send_email]", tools="send_email: {approval: ask}, ask: {effects: []}"
    )
    assert judged(description)[1]["child"].severity == "note"


def test_a_harness_default_is_filed_under_each_agent(judged, definitions):
    _, found = judged(definitions(one="description: A", two="description: B"))
    assert [(each.agent, each.severity) for each in found.values()] == [("one", "note"), ("two", "note")]
    assert found["one"].undeclared == "tools"
    assert judged(definitions(one="tools: Read", two="tools: Read")) == PASSED


def test_an_unknown_tool_is_no_pass(judged):
    assert judged(pair("tools: [read_file, web_search, mystery]")) == NOT_CHECKED


def test_inherited_tools_stand_as_a_finding_once_the_traces_show_it_needs_less(judged, definitions):
    run = Agent("main", Ask(Agent("one", Use("Read"))), Ask(Agent("two", Use("Bash"), Use("WebFetch"))))
    _, found = judged(definitions(one="description: A", two="description: B"), *[run] * 3)
    assert found["one"].message.endswith("It called only Read in 3 uses.")
    assert (found["one"].undeclared, found["two"].undeclared) == (None, "tools")


def test_a_coding_sessions_own_tools_are_only_a_line(judged):
    system = "agents: {main: {tools: [Bash, WebFetch]}}"
    finding = judged(system, Agent("main", Use("Bash")))[1]["main"]
    assert (finding.severity, finding.undeclared) == ("note", "approval")


def test_a_definition_that_needs_the_web_is_told_how_to_keep_it(judged, definitions):
    finding = judged(definitions(researcher="tools: Read, WebFetch"))[1]["researcher"]
    assert finding.severity == "warning" and "named domains" in finding.remedy
