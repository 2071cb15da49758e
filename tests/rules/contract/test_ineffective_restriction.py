import pytest

from tests.rules.build import PASSED, Agent, Ask, Use, pair


@pytest.mark.parametrize("restriction", ["denied: [write]", "paths: {write: []}"])
def test_fires_on_a_shell(judged, restriction):
    assert judged(pair(f"tools: [bash], {restriction}"))[1]["child"].severity == "warning"


def test_fires_on_a_key_that_the_harness_ignores(judged, definitions):
    _, found = judged(definitions(child="description: Reads\nallowed-tools: Read"))
    assert "ignores allowed-tools" in found["child"].message


def test_wording_alone_is_a_note(judged, definitions):
    _, found = judged(definitions(child="description: A read-only runner\ntools: Read, Bash"))
    assert found["child"].severity == "note"


def test_read_only_with_no_shell_passes(judged, definitions):
    assert judged(definitions(child="description: A read-only helper\ntools: Read, Grep")) == PASSED


def test_says_what_a_read_only_agent_changed_and_leaves_it_its_shell(judged, definitions):
    steps = [
        Use("Bash", {"command": "ruff format --check ."}),
        Use("Bash", {"command": "prettier --write a.md"}, outcome="error"),
        Use("Bash", {"command": "make tidy"}, "2 files reformatted"),
    ]
    project = definitions(child="description: A read-only runner\ntools: Bash")
    finding = judged(project, Agent("main", Ask(Agent("child", *steps))))[1]["child"]
    assert (finding.severity, finding.count, finding.evidence[0].run) == ("warning", 1, "run0")
    assert "with a formatter" in finding.message
    assert "hook" in finding.remedy


def test_it_is_placed_at_the_key(judged, definitions):
    _, found = judged(definitions(child="description: Reads\nallowed-tools: Read"))
    assert found["child"].evidence[0].line == 4
    _, found = judged("agents:\n  child:\n    denied: [write]\n    tools: [bash]\n")
    assert found["child"].evidence[0].line == 4


def test_a_hook_answers_it_until_the_traces_show_a_write(judged, definitions):
    project = definitions(child="description: A read-only runner\ntools: Bash\nhooks: {PreToolUse: []}")
    assert not judged(project)[1]
    assert judged(project, Agent("main", Ask(Agent("child", Use("Bash", {"command": "rm a.py"})))))[1]


def test_only_a_key_about_tools_is_blamed_for_inheriting_them(judged, definitions):
    assert "inherits" not in judged(definitions(child="description: A\nmaxSteps: 3"))[1]["child"].message


def test_a_scope_restricts_nothing_in_a_definition(judged, definitions):
    _, found = judged(definitions(child="description: A\ntools: Bash(git log:*)"))
    assert "Bash(git log:*), so child gets the whole tool" in found["child"].message
    assert judged(pair("tools: ['Bash(git log:*)']")) == PASSED
