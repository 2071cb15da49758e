import pickle
from pathlib import Path

import msgspec
import pytest

from auditor.errors import InputError
from auditor.model import ModelCall, Thread
from auditor.rules import observe
from auditor.rules.registry import RULES
from auditor.study import study_of_runs
from auditor.system.load import load_system
from auditor.system.model import System
from tests.conftest import ROOT
from tests.rules.build import Agent, Ask, Use, build, crossing, pair

SECRET = "hunter2@example.org"
BUSY = pair(
    "tools: [read_file], budget: {turns: 1}, returns: {required: [status], additionalProperties: false}",
    tools="read_file: {arguments: {additionalProperties: false}}",
)


def test_with_nothing_to_go_on_no_rule_passes_or_fires(reviewed):
    result = reviewed(None)
    assert not result.findings
    assert [each.rule for each in result.rules] == list(RULES)
    assert all(each.status == "not_checked" and each.reason for each in result.rules)


def test_a_pass_names_the_agents_that_it_does_not_cover(reviewed):
    result = reviewed(pair("budget: {turns: 9}"), crossing(), Agent("lead", Ask(Agent("stranger"))))
    status = next(each for each in result.rules if each.rule == "missing-budget")
    assert status.status == "passed"
    assert status.reason.startswith("Not checked for stranger")


def test_findings_are_one_to_a_rule_and_agent_and_the_most_severe_first(reviewed):
    findings = reviewed(BUSY, *[crossing(Use("bash"), Use("read_file", {"a": 1}))] * 3).findings
    assert len({(each.rule, each.agent) for each in findings}) == len(findings)
    ranks = [("error", "warning", "note").index(each.severity) for each in findings]
    assert ranks == sorted(ranks)
    assert set(ranks) == {0, 1, 2}
    assert all(each.remedy and each.evidence for each in findings)


def test_the_order_of_runs_does_not_matter(reviewed):
    runs, ids = [crossing(*[Use("bash")] * number) for number in range(1, 6)], list("abcde")
    assert reviewed(BUSY, *runs, run_ids=ids) == reviewed(BUSY, *runs[::-1], run_ids=ids[::-1])


def test_an_ignored_finding_stays_visible_and_comes_last(reviewed):
    entries = "ignore:\n- {rule: missing-budget, agent: child, reason: The gateway caps it}\n"
    entries += "- {rule: incomplete-brief, agent: lead, reason: Another agent}\n"
    *others, last = reviewed(pair() + entries).findings
    assert (last.rule, last.ignored_because) == ("missing-budget", "The gateway caps it")
    assert {each.ignored_because for each in others} == {None}


def test_ignoring_an_unknown_rule_is_an_error(reviewed):
    with pytest.raises(InputError, match=r"system\.yaml.*missing-budgt.*Did you mean .missing-budget"):
        reviewed(pair() + "ignore: [{rule: missing-budgt, reason: Capped}]")


def test_the_harness_own_threads_are_not_judged(reviewed):
    run = Agent("lead", Ask(Agent("child", Use("bash"), housekeeping=True)))
    assert "tool-not-allowed" not in {each.rule for each in reviewed(BUSY, run).findings}


def test_no_text_reaches_a_run_an_observation_or_a_review(reviewed, tmp_path):
    value = {"status": SECRET, "reason": SECRET, "by": {SECRET: 1}}
    task = crossing(Use("read_file", {SECRET: SECRET}, SECRET), brief=SECRET, answer=value)
    result = reviewed(BUSY, task, task)
    assert {"invalid-arguments", "return-schema-violation"} <= {each.rule for each in result.findings}
    system = load_system([tmp_path / "system.yaml"])
    run = build(task, system)
    observation = observe(run, system)
    assert pickle.loads(pickle.dumps(observation)) == observation
    for kept in (run, observation, result.findings, list(result.boundaries.values())):
        assert SECRET.encode() not in msgspec.json.encode(kept)


def test_an_unpriced_model_leaves_the_cost_unknown():
    runs = [build(crossing(Ask(Agent("far"))), System(), f"run{n}") for n in range(3)]
    findings = study_of_runs(runs, System()).audit().findings
    assert [each.cost_usd for each in findings if each.rule == "pass-through"] == [None]


@pytest.mark.parametrize("rule", RULES)
def test_one_name_is_the_id_the_file_the_test_and_the_docs_anchor(rule):
    stem = rule.replace("-", "_")
    assert list(Path(__file__).parent.glob(f"*/test_{stem}.py"))
    entry = (ROOT / "docs" / "rules.md").read_text().partition(f"\n### {rule}\n")[2].partition("\n#")[0]
    assert all(part in entry for part in ("**Why.**", "**Example.**", "**Remedy.**"))


def test_every_rule_file_is_registered():
    files = (ROOT / "auditor" / "rules").glob("*/[!_]*.py")
    assert {path.stem.replace("_", "-") for path in files} == set(RULES)


def test_a_draft_that_nobody_confirmed_says_nothing_of_a_contract(reviewed):
    assert not reviewed(pair("guessed_tools: [grep]"), crossing(Use("grep"))).findings
    looping = reviewed(pair("guessed_tools: [grep]"), crossing(*[Use("grep")] * 4))
    assert [each.rule for each in looping.findings] == ["missing-budget"]
    edited = reviewed(pair("guessed_tools: [grep], budget: {turns: 9}"), crossing(Use("grep")))
    assert "missing-return-schema" in {each.rule for each in edited.findings}


def test_the_last_call_of_a_child_with_no_log_is_not_taken_for_all_that_it_did():
    run = build(crossing(logged=False), System())
    run.threads.append(Thread("child", [ModelCall(input_tokens=9_000)]))
    assert list(observe(run, System()).agents) == ["lead"]
