from tests.rules.build import NOT_CHECKED, PASSED, Agent, Ask, Use, crossing, pair

READS = crossing(Use("read_file"))


def test_fires_and_says_what_power_would_go(judged):
    finding = judged(pair("tools: [read_file, write_file]"), *[READS] * 3)[1]["child"]
    assert finding.severity == "warning"
    assert "never called write_file in 3 uses" in finding.message
    assert finding.change == "drop-tools:child=write_file"


def test_a_grant_that_adds_no_power_is_a_note(judged):
    assert judged(pair("tools: [read_file, grep]"), *[READS] * 3)[1]["child"].severity == "note"


def test_one_use_is_enough(judged):
    assert judged(pair("tools: [read_file, write_file]"), READS, READS, crossing(Use("write_file"))) == PASSED


def test_two_crossings_are_too_few(judged):
    assert judged(pair("tools: [read_file, write_file]"), READS, READS) == NOT_CHECKED


def test_a_search_tool_beside_a_shell_in_use_passes(judged):
    assert judged(pair("tools: [Bash, Grep]"), *[crossing(Use("Bash"))] * 3) == PASSED


def test_a_coding_sessions_own_tools_are_only_a_line(judged):
    finding = judged("agents: {main: {tools: [Read, Bash]}}", *[Agent("main", Use("Read"))] * 3)[1]["main"]
    assert (finding.severity, finding.undeclared) == ("note", "denied")


def test_a_tool_that_starts_a_child_was_called_whatever_its_name(judged):
    description = "agents: {lead: {tools: [get_a_second_opinion, write_file]}}"
    run = Agent("lead", Ask(Agent("child"), tool="get_a_second_opinion"))
    assert judged(description, *[run] * 3)[1]["lead"].change == "drop-tools:lead=write_file"
