"""What the owners of three real projects are shown."""

from pathlib import Path

import auditor
from reports.wording import findings


def shown(corpus, project, folder="claude-code"):
    definitions = corpus / "public" / "agent-definitions" / project / "dot-claude" / "agents"
    audit = auditor.audit(
        corpus / "public" / folder / project, definitions if definitions.is_dir() else None, jobs=1
    )
    return findings.shown(audit)


def line_at(place):
    return Path(place.file).read_text(encoding="utf-8").split("\n")[place.line - 1]


def test_seven_ignored_keys_are_one_finding_and_a_read_only_agent_reformats(corpus):
    keys, runner = shown(corpus, "dagster-io__erk")
    assert [line_at(place).partition(":")[0] for place in keys.evidence] == ["allowed-tools"] * 7
    assert (runner.agent, runner.count) == ("devrun", 4)


def test_a_review_by_eight_titles_and_no_claim_about_reading_again(corpus):
    found = {each.rule: each for each in shown(corpus, "entireio__cli")}
    assert "up to 8 agents" in found["role-casting"].message
    assert "repeated-work" not in found


def test_a_planner_that_answers_is_placed_at_its_span(corpus):
    found = {each.rule: each for each in shown(corpus, "IBM__CLEAR", "mlflow")}["answered-anyway"]
    assert (found.agent, found.count) == ("planner", 8)
    assert all('"span_id"' in line_at(place) for place in found.evidence)
