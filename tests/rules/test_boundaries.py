import pytest
import yaml

from tests.rules.build import Agent, Ask, Use, crossing, pair

EDGE = ("lead", "child")


def draft(result):
    return yaml.safe_load(result.boundaries[EDGE].contract_draft)["agents"]["child"]


def test_outcomes_add_up_and_refusals_carry_only_declared_reasons(reviewed):
    description = pair("returns: {properties: {reason: {enum: [no_access]}}}")
    runs = [
        crossing(),
        crossing(outcome="error", answer={"status": "blocked"}),
        crossing(answer={"status": "Blocked", "reason": "no_access"}),
        crossing(answer={"status": "blocked", "reason": "Ann's password expired"}),
        crossing(answer="PARTIAL: two files of nine"),
    ]
    found = reviewed(description, *runs).boundaries[EDGE]
    assert found.outcomes == {"refused": 3, "error": 1, "ok": 1}
    assert found.refusals == {"blocked": 1, "blocked: no_access": 1, "partial": 1}


def test_the_draft_infers_a_schema_and_the_least_tools(reviewed):
    answers = [
        {"findings": [{"line": 1}], "score": 1, "note": "a"},
        {"findings": [{"line": 2}], "score": 0.5, "note": None},
        {"findings": [], "score": 2, "once": True},
    ]
    runs = [crossing(Use("grep"), answer=answer) for answer in answers]
    drafted = draft(reviewed(pair("tools: [grep, bash]"), *runs))
    assert drafted["tools"] == ["grep"]
    assert drafted["budget"]["turns"] == 3
    assert drafted["returns"] == {
        "type": "object",
        "properties": {
            "findings": {"type": "array", "items": {"properties": {"line": {}}}},
            "note": {"type": ["null", "string"]},
            "score": {"type": "number"},
        },
        "required": ["findings", "score"],
    }


@pytest.mark.parametrize("name", ["child", "no", "kit:a # b", "x" * 200, "two\nlines", "4.10"])
@pytest.mark.parametrize("answer", ["Prose.", [1, 2], {"status": "blocked", "rows": [1] * 30 + [None]}])
def test_a_pasted_draft_loads_blames_no_earlier_run_and_leaves_nothing_to_draft(reviewed, name, answer):
    runs = [Agent("lead", Ask(Agent(name, Use("grep")), answer))] * 3
    runs.append(Agent("lead", Ask(Agent(name, *[Use("grep")] * 3), outcome="error")))
    pasted = reviewed(None, *runs).boundaries["lead", name].contract_draft
    again = reviewed(pasted, *runs)
    assert not [
        each
        for each in again.findings
        if each.agent == name and not each.undeclared and each.severity != "note"
    ]
    assert again.boundaries["lead", name].contract_draft is None


@pytest.mark.parametrize("odd", ["Prose.", [1], {"other": 1}])
def test_no_schema_is_drafted_that_one_of_its_results_would_break(reviewed, odd):
    runs = [crossing(Use("grep"), answer=answer) for answer in [{"score": 1}] * 9 + [odd]]
    assert not {"returns", "refusals"} & set(draft(reviewed(None, *runs)))


def test_only_the_refusals_that_it_gave_are_drafted(reviewed):
    assert draft(reviewed(None, crossing(answer="BLOCKED: no access"))) == {"refusals": ["blocked"]}


def test_a_tool_for_delegating_is_drafted_only_if_it_was_used(reviewed, definitions):
    project = definitions(child="description: A\ntools: Read, Bash, Task")
    for steps, tools in ([], ["Bash"]), ([Ask(Agent("Task"))], ["Bash", "Task"]):
        found = reviewed(project, *[Agent("main", Ask(Agent("child", Use("Bash"), *steps)))] * 3)
        drafted = yaml.safe_load(found.boundaries["main", "child"].contract_draft)["agents"]["child"]
        assert (drafted["tools"], list(drafted["budget"])) == (tools, ["turns"])


def test_the_draft_keeps_what_is_declared(reviewed):
    drafted = draft(reviewed(pair("budget: {errors: 2}"), *[crossing(Use("grep"))] * 3))
    assert (drafted["budget"]["errors"], drafted["budget"]["turns"]) == (2, 3)


@pytest.mark.parametrize("runs", [[crossing(logged=False)] * 3, [crossing(Use("grep"))] * 2])
def test_with_too_little_to_go_on_nothing_is_drafted(reviewed, runs):
    assert reviewed(None, *runs).boundaries[EDGE].contract_draft is None


def test_a_collapse_lists_what_moves_and_has_no_draft(reviewed):
    description = pair("tools: [read_file, grep], credentials: [vault], owns: [risk]", "tools: [grep]")
    found = reviewed(description, crossing(Ask(Agent("far"))), verdicts={"child": "collapse"}).boundaries[
        EDGE
    ]
    assert found.contract_draft is None
    assert found.moves_into_parent == [
        "Its instructions",
        "Tools: read_file",
        "Credentials: vault",
        "Boundaries to: far",
        "Values to compute: risk",
    ]
