import pytest

import auditor
from tests.conftest import ROOT
from tests.fixing.build import Project

CREW = """\
# Our crew
researcher:
    role: >
        Researcher
    llm: openai/gpt-4o  # fast
    tools:
      - serper
      - scraper

editor:
    role: Editor
    llm: anthropic/claude-sonnet-4-5"""


def test_a_crew(tmp_path):
    project = Project(tmp_path, {"config/agents.yaml": CREW})
    fix = project.apply("model:researcher,editor=gpt-4o-mini", "limit-turns:editor=8")
    project.apply("drop-tools:researcher=scraper", settles=False)  # code may give it under that name too
    after = CREW.replace("gpt-4o", "gpt-4o-mini").replace("      - scraper\n", "") + "\n    max_iter: 8"
    assert project.text("config/agents.yaml") == after
    (order,) = fix.by_hand
    assert (order.change, order.places) == ("model:editor=gpt-4o-mini", ["config/agents.yaml:10"])
    assert "another family" in order.reason


def test_what_a_crews_file_cannot_express_is_a_work_order(tmp_path):
    fix = Project(tmp_path, {"agents.yaml": CREW}).fix("parallel:researcher,editor", "compact:editor=50000")
    assert fix.patch == b""
    assert "`async_execution: true`" in fix.work_order
    assert "To verify:" in fix.work_order
    assert "takes no threshold" in fix.left_out[0].reason


REVIEWER = '''name = "reviewer"
description = "Reviews: all."
sandbox_mode = "read-only"
developer_instructions = """
Review.
"""
'''


def test_codex(tmp_path):
    project = Project(tmp_path, {".codex/agents/r.toml": REVIEWER})
    project.apply("model:reviewer=gpt-5-mini", "compact:main=90000", "cap-results:main=2000")
    assert project.text(".codex/agents/r.toml") == REVIEWER.replace("\n", '\nmodel = "gpt-5-mini"\n', 1)
    config = "tool_output_token_limit = 2000\nmodel_auto_compact_token_limit = 90000\n"
    assert project.text(".codex/config.toml") == config


def test_a_codex_collapse_says_that_the_sandbox_goes(tmp_path):
    project = Project(tmp_path, {".codex/agents/r.toml": REVIEWER, ".codex/config.toml": ""})
    fix = project.apply("collapse:reviewer", collapsed=[("main", "reviewer")])
    skill = '---\nname: reviewer\ndescription: "Reviews: all."\n---\nReview.\n'
    assert project.files() == {".codex/config.toml": b"", ".agents/skills/reviewer/SKILL.md": skill.encode()}
    assert "`sandbox_mode`" in fix.patched[0].widenings[0]


CREW_CODE = """\
from crewai import Agent
from crewai.project import CrewBase, agent

@CrewBase
class Desk:
    @agent
    def researcher(self):
        return Agent(config=self.agents_config["researcher"])

    @agent
    def editor(self):
        return Agent(config=self.agents_config["editor"], max_iter=limit())
"""


def test_a_crew_that_is_read_with_its_code(tmp_path):
    project = Project(tmp_path, {"desk/config/agents.yaml": CREW, "desk/crew.py": CREW_CODE})
    fix = project.apply("model:researcher=gpt-4o-mini", "limit-turns:researcher,editor=8")
    after = CREW.replace("gpt-4o", "gpt-4o-mini").replace("- scraper\n", "- scraper\n    max_iter: 8\n")
    assert project.text("desk/config/agents.yaml") == after
    assert [(each.change, each.places) for each in fix.by_hand] == [
        ("limit-turns:editor=8", ["desk/crew.py:12"])
    ]


@pytest.mark.parametrize(
    ("stack", "patched"), [("codex", ".codex/config.toml"), ("claude-code", ".claude/settings.json")]
)
def test_of_two_coding_agents_only_the_one_that_ran_is_patched(tmp_path, stack, patched):
    files = {".codex/config.toml": 'model = "gpt-5"\n', ".claude/settings.json": {"model": "sonnet"}}
    fix = Project(tmp_path, files).fix("compact:main=100000", stack=stack)
    assert [step.places for step in fix.patched] == [[patched]]


def test_naming_the_other_coding_agents_file_does_not_get_it_patched(tmp_path):
    files = {".codex/config.toml": 'model = "gpt-5"\n', ".claude/settings.json": {"model": "sonnet"}}
    Project(tmp_path, files)
    logs, given = ROOT / "fixtures" / "logs" / "codex", [tmp_path / name for name in files]
    fix = auditor.fix(logs, system=given, changes=["compact:main=100000"], jobs=1)
    assert {place for step in fix.patched for place in step.places} == {".codex/config.toml"}
