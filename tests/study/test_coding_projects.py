"""A project is read for the coding agent that ran in it."""

import pytest

import auditor
from auditor.system.load import for_stack, load_system
from tests.readers.logs.codex_lines import family
from tests.readers.logs.support import FIXTURES, write
from tests.system.loading import write as write_text

CLAUDE = {
    ".claude/settings.json": '{"permissions": {"deny": ["WebFetch"]}}',
    ".claude/agents/proofreader.md": "---\nname: proofreader\ndescription: Reads.\n---\nRead it.\n",
}
CODEX = {
    ".codex/config.toml": 'model = "gpt-5.1-codex"\n',
    ".codex/agents/scout.toml": 'name = "scout"\ndescription = "Looks."\ndeveloper_instructions = "Look."\n',
}


def project(folder, files):
    for name, text in files.items():
        write_text(folder / "shop", name, text)
    return folder / "shop"


@pytest.mark.parametrize(
    ("files", "stack", "agents"),
    [
        (CLAUDE | CODEX, "codex", {"main", "scout"}),
        (CLAUDE | CODEX, "claude-code", {"main", "proofreader"}),
        (CLAUDE | CODEX, "langgraph", {"main", "proofreader"}),
        (CLAUDE | CODEX, "opencode", set()),
        (CODEX | {".claude/settings.json": "{}"}, "claude-code", {"main"}),
        (CLAUDE, "codex", set()),
        (CODEX, "claude-code", set()),
    ],
)
def test_only_the_files_of_the_coding_agent_that_ran_are_read(files, stack, agents, tmp_path):
    system = for_stack(load_system([project(tmp_path, files)]), stack)
    assert system.agents.keys() == agents
    assert any("whose traces these are" in warning for warning in system.warnings) == (not agents)


@pytest.mark.parametrize("packed", [False, True])
def test_an_audit_of_codex_logs_reads_the_codex_files(packed, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))
    traces = write(tmp_path / "logs", family())
    if packed:
        auditor.pack(traces, traces := tmp_path / "logs.parquet", jobs=1)
    audit = auditor.audit(traces, project(tmp_path, CLAUDE | CODEX), jobs=1)
    assert {definition.agent for definition in audit.definitions} == {"main", "scout"}
    assert "undeclared-agent" not in {finding.rule for finding in audit.findings}  # explorer is built in


def test_where_two_coding_agents_ran_neither_is_held_to_the_files_of_the_other(tmp_path):
    logs = family()
    logs["kid.jsonl"][0]["payload"]["agent_role"] = "scout"
    traces = [write(tmp_path / "logs", logs), FIXTURES / "claude-code"]
    audit = auditor.audit(traces, project(tmp_path, CLAUDE | CODEX), jobs=1)
    undeclared = {finding.agent for finding in audit.findings if finding.rule == "undeclared-agent"}
    assert "scout" in {agent.name for agent in audit.agents}
    assert "scout" not in undeclared


def test_a_role_that_is_neither_built_in_nor_defined_is_undeclared(tmp_path):
    logs = family()
    logs["kid.jsonl"][0]["payload"]["agent_role"] = "Plan"  # built into Claude Code only
    audit = auditor.audit(write(tmp_path / "logs", logs), project(tmp_path, CODEX), jobs=1)
    assert [finding.agent for finding in audit.findings if finding.rule == "undeclared-agent"] == ["Plan"]
