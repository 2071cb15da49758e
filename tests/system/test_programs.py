"""Definitions are read as the coding agents read them."""

import json

import pytest
from msgspec.structs import replace

import auditor
from auditor.errors import InputError
from auditor.system.catalogue import well_known
from auditor.system.load import load_system
from tests.system.loading import write
from tests.system.test_sources import define


def settings(folder, name="settings.json", **keys):
    write(folder, f".claude/{name}", json.dumps(keys))


@pytest.mark.parametrize(
    ("text", "says"),
    [
        ("---\nname: a\n---\n", "has no `description`"),
        ("---\nname: 'x:y'\ndescription: d\n---\n", "holds `:`"),
        ("---\nname: -a\ndescription: d\n---\n", "starts with `-`"),
        ("\n---\nname: a\ndescription: d\n---\n", "first line"),
        ("---\nname: a\ndescription: Use it: so\n<example>\nuser: hi\n---\n", "not valid YAML"),
    ],
)
def test_files_that_claude_code_skips(tmp_path, text, says):
    define(tmp_path, ".claude/agents/ok")
    write(tmp_path, ".claude/agents/a.md", text.encode())
    system = load_system([tmp_path])
    assert set(system.agents) == {"main", "ok"}
    assert says in system.warnings[0]


def test_every_folder_below_the_agents_is_loaded(tmp_path):
    define(tmp_path, ".claude/agents/skills/a")
    define(tmp_path, ".claude/agents/.old/b")
    assert set(load_system([tmp_path]).agents) == {"main", "a", "b"}


def test_keys_and_warnings_have_their_lines(tmp_path):
    system = load_system(
        [
            define(
                tmp_path,
                "a",
                "color: red\ntools:\n  - Bash(git:*)\nmaxTurns: 3\ndisallowedTools: Write(*.md)",
            )
        ]
    )
    assert system.agents["a"].origin.key_lines == {
        "name": 2,
        "description": 3,
        "color": 4,
        "tools": 5,
        "maxTurns": 7,
        "disallowedTools": 8,
    }
    assert system.agents["a"].origin.ignored_scopes == ["Bash(git:*)"]
    assert "a.md:8: a scope in `disallowedTools` counts for nothing" in system.warnings[0]


@pytest.mark.parametrize(
    ("listed", "agents"),
    [
        (None, {"kit:old", "kit:broken", "kit:plain"}),
        (["./roles/deep/scout.md", "./gone.md", "./../out.md"], {"kit:scout"}),
        ("./roles/deep/scout.md", {"kit:scout"}),
    ],
)
def test_a_manifest_replaces_the_agents_folder(tmp_path, listed, agents):
    for path in ("kit/agents/old", "kit/roles/deep/scout", "out"):
        define(tmp_path, path)
    write(tmp_path, "kit/agents/broken.md", "---\nname: other\ndescription: d\n<x>\ntools: Read\n---\n")
    write(tmp_path, "kit/agents/plain.md", "Only instructions.")
    write(tmp_path, "kit/.claude-plugin/plugin.json", json.dumps({"name": "kit", "agents": listed}))
    system = load_system([tmp_path / "kit"])
    assert set(system.agents["main"].delegates) == agents
    assert all(system.agents[name].inherits_tools for name in agents)


def test_denials_in_the_settings(tmp_path):
    define(tmp_path, ".claude/agents/scout", "tools: WebFetch, Read")
    settings(tmp_path, permissions={"deny": ["WebFetch(domain:*)", "Read(./.env)"]})
    assert load_system([tmp_path]).agents["scout"].tools == ["Read"]
    settings(tmp_path, permissions={"deny": ["Task"]})
    assert load_system([tmp_path]).agents["main"].delegates == []


def test_the_strongest_settings_choose_the_root_and_the_models(tmp_path):
    define(tmp_path, ".claude/agents/own", "model: opus")
    define(tmp_path, ".claude/agents/bare")
    settings(tmp_path, agent="own", model="opus", env={"CLAUDE_CODE_SUBAGENT_MODEL": "haiku"})
    settings(tmp_path, "settings.local.json", agent="elsewhere", model="sonnet")
    models = {name: agent.model for name, agent in load_system([tmp_path]).agents.items()}
    assert models == {"main": "sonnet", "own": "opus", "bare": "haiku"}
    settings(tmp_path, "managed-settings.json", env={"CLAUDE_CODE_SUBAGENT_MODEL_FORCE": "1"})
    assert load_system([tmp_path]).agents["own"].model == "haiku"


def test_a_roots_list_binds_the_root_and_not_its_children(tmp_path):
    define(tmp_path, ".claude/agents/boss", "tools: Agent, Read, Edit")
    define(tmp_path, ".claude/agents/worker")
    settings(tmp_path, agent="boss")
    agents = load_system([tmp_path]).agents
    assert agents["main"].denied == ["Bash", "NotebookEdit", "Write"]
    assert {"Bash", "WebFetch"} <= set(agents["worker"].origin.extra_tools)


def test_a_plugins_server_is_known_by_its_own_name():
    assert well_known("mcp__plugin_web_playwright__browser_click") == well_known("mcp__playwright__x") != ()
    assert well_known("mcp__plugin_web_other__browser_click") is None


REVIEWER = """
    # Reviews.
    name = "reviewer"
    description = "Reviews."
    developer_instructions = "Review."
    model = "small"
    sandbox_mode = "read-only"
    [mcp_servers.docs]
    url = "https://example.com"
    bearer_token_env_var = "DOCS_TOKEN"
    disabled_tools = ["drop"]
    [mcp_servers.shared]
    enabled = false
    """


def test_codex_agent_files(tmp_path):
    write(tmp_path, ".codex/agents/any.toml", REVIEWER)
    write(tmp_path, ".codex/agents/half.toml", 'name = "half"')
    write(tmp_path, ".codex/agents/mixed.toml", "max_turns = 3" + REVIEWER.replace("reviewer", "mixed"))
    write(tmp_path, ".codex/layers/fast.toml", 'model = "tiny"')
    write(tmp_path, ".codex/config.toml", 'model = "big"\n[agents.fast]\nconfig_file = "layers/fast.toml"')
    system = load_system([tmp_path])
    assert {name: each.model for name, each in system.agents.items()} == {
        "main": "big",
        "reviewer": "small",
        "fast": "tiny",
    }
    assert system.agents["main"].delegates == ["fast", "reviewer"]
    reviewer = system.agents["reviewer"]
    assert reviewer.denied == ["mcp__shared", "mcp__docs__drop", "apply_patch"]
    assert (reviewer.credentials, reviewer.origin.extra_tools) == (["docs:DOCS_TOKEN"], ["mcp__docs"])
    assert reviewer.origin.key_lines["sandbox_mode"] == 6
    assert "half.toml:1: has no `description`" in system.warnings[0]
    assert "mixed.toml:1: has 'max_turns'" in system.warnings[1]
    assert replace(load_system([tmp_path / ".codex"]), given_paths=system.given_paths) == system


def test_toml_that_is_broken_or_not_codexs(tmp_path):
    with pytest.raises(InputError, match=r"a\.toml:2: is not valid TOML"):
        load_system([write(tmp_path, "a.toml", 'name = "a"\nmodel = big')])
    with pytest.raises(InputError, match="neither Codex's"):
        load_system([write(tmp_path, "pyproject.toml", "[project]")])


def test_a_read_only_codex_agent_is_not_merged_into_a_root_that_edits(tmp_path):
    write(tmp_path, ".codex/agents/any.toml", REVIEWER.partition("[mcp")[0])
    plan = auditor.audit(system=tmp_path, collapse="reviewer").plan
    assert plan.unsafe == ["reviewer is denied apply_patch, and would get that from main."]


def test_a_coding_project_may_define_nothing(tmp_path):
    write(tmp_path, ".claude/skills/lint/SKILL.md", "---\nname: lint\ndescription: x\n---\n")
    system = load_system([tmp_path])
    assert system.agents == {}
    assert "defines no agents or settings" in system.warnings[0]
