"""From the rules' findings to what a reader is shown."""

import json

import pytest
import yaml
from msgspec.structs import replace

from reports import sarif
from reports.audit.findings import Evidence
from reports.homes import without_homes
from reports.wording import findings
from tests.reports import audits
from tests.rules.build import Agent, Ask, Use, crossing, pair

IGNORED_KEY = "description: A\nallowed-tools: Read"


def audit_of(result):
    return replace(audits.review(), findings=result.findings)


def test_one_cause_is_one_finding_with_its_places_and_hides_what_follows_from_it(reviewed, definitions):
    audit = audit_of(reviewed(definitions(one=IGNORED_KEY, two=IGNORED_KEY)))
    (shown,) = findings.shown(audit)
    assert shown.message.endswith("inherit every tool: one and two.")
    assert (findings.agents(shown), len(shown.evidence)) == (["one", "two"], 2)
    assert findings.tally(audit).startswith("1 warning.")
    rules = [each["ruleId"] for each in json.loads(sarif.render(audit))["runs"][0]["results"]]
    assert (rules.count("ineffective-restriction"), rules.count("lethal-trifecta")) == (2, 2)


def test_what_follows_from_an_ignored_finding_is_shown(reviewed, definitions):
    audit = audit_of(reviewed(definitions(one=IGNORED_KEY)))
    accepted = [replace(f, ignored_because="Known") if f.severity == "warning" else f for f in audit.findings]
    assert findings.undeclared(audit) == ["one: maxTurns."]
    assert findings.undeclared(replace(audit, findings=accepted)) == ["one: maxTurns, tools."]


def test_what_the_description_lacks_is_one_line_for_an_agent_and_can_be_ignored(reviewed):
    audit = audit_of(reviewed(pair("tools: []")))
    assert not findings.shown(audit)
    assert findings.undeclared(audit) == ["child: brief, budget, refusals, returns."]
    assert len(audit.findings) == 4
    audit = audit_of(reviewed(pair("tools: []") + "ignore: [{rule: missing-budget, reason: Capped}]"))
    assert findings.undeclared(audit) == ["child: brief, refusals, returns."]


def test_an_ignore_entry_for_main_accepts_the_tools_that_its_agents_inherit(reviewed, definitions, tmp_path):
    (tmp_path / "more.yaml").write_text("ignore: [{rule: lethal-trifecta, agent: main, reason: Sandboxed}]")
    result = reviewed([definitions(one="description: A"), tmp_path / "more.yaml"])
    assert [f.ignored_because for f in result.findings if f.rule == "lethal-trifecta"] == ["Sandboxed"]


def test_the_drafts_of_several_agents_make_one_file_that_narrows_their_definitions(
    reviewed, definitions, tmp_path
):
    project = definitions(one="description: A\ntools: Read, Write")
    runs = [
        Agent("main", Ask(Agent("one", Use("Read"))), Ask(Agent("kit:two", Use("Bash"), Use("WebFetch"))))
    ] * 3
    text = findings.as_one_draft(each.contract_draft for each in reviewed(project, *runs).boundaries.values())
    assert set(yaml.safe_load(text)["agents"]) == {"one", "kit:two"}
    (tmp_path / "more.yaml").write_text(text)
    again = reviewed([project, tmp_path / "more.yaml"], *runs)
    assert [(f.rule, f.severity) for f in findings.shown(audit_of(again))] == [("lethal-trifecta", "warning")]


def test_a_finding_holds_no_home_folder(reviewed):
    run = crossing(Use("read_file", {"path": "/Users/ann/.ssh/config"}))
    result = reviewed(pair("paths: {read: ['/srv/**']}"), run)
    assert next(f for f in result.findings if f.rule == "path-out-of-scope").message.endswith(
        "~/.ssh/config."
    )
    assert findings.place(Evidence("/home/ann/logs/a.jsonl", 3)) == "~/logs/a.jsonl:3"


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("read /home/ann.lee/a and /root/b", "read ~/a and ~/b"),
        ("C:/Users/Ann Lee/a.py", "~/a.py"),
        (r"c:\users\ann\a.py", r"~\a.py"),
        ("/mnt/c/Users/ann/a.py", "~/a.py"),
        ("/Users/ann/.claude/projects/-Users-ann-shop/a.jsonl", "~/.claude/projects/-~-shop/a.jsonl"),
        (
            "src/home/page.tsx and /rooted/a and my-home-page",
            "src/home/page.tsx and /rooted/a and my-home-page",
        ),
    ],
)
def test_home_folders(text, shown):
    assert without_homes(text) == shown


def test_a_job_title_is_not_told_again_beside_the_verdict_to_collapse(reviewed):
    result = reviewed(
        "agents: {lead: {}, editor: {}}", Agent("lead", Ask(Agent("editor"))), verdicts={"editor": "collapse"}
    )
    audit = audit_of(result)
    assert [each.rule for each in findings.shown(audit)] == ["role-casting"]
    boundary = replace(audit.boundaries[0], child="editor", verdict="collapse")
    assert not findings.shown(replace(audit, boundaries=[boundary]))
