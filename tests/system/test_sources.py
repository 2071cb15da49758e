import json

import pytest
from msgspec.structs import replace

from auditor.errors import InputError
from auditor.system.effects import Effects
from auditor.system.load import load_system
from auditor.system.model import Budget
from tests.system.loading import write


def define(folder, path, front="", body="Do the work."):
    name = path.rpartition("/")[2]
    text = f"---\nname: {name}\ndescription: Helps.\n{front}\n---\n{body}\n"
    return write(folder, f"{path}.md", text.encode())


def one(folder, front, body="Do the work."):
    return load_system([define(folder, "helper", front, body)]).agents["helper"]


@pytest.mark.parametrize(
    ("front", "tools"),
    [
        ("tools: Read, Agent(a, b), Bash(git log:*)", ["Read", "Agent(a, b)", "Bash"]),
        ("tools: Read Grep", ["Read", "Grep"]),
        ('tools: ["Read", "Grep"]', ["Read", "Grep"]),
        ("tools:\n  - Read\n  - mcp__docs__*", ["Read", "mcp__docs__*"]),
        ("tools: []", []),
        ("tools: *", None),
        ("tools: all", []),
        ("tools: read, Grep", ["Grep"]),
        ("tools: Read\ntools: Bash", ["Bash"]),
        ("tools: Read, Bash\ndisallowedTools: Bash(rm *)", ["Read"]),
        ("model: inherit", None),
        ("allowed-tools: Read", None),
        ("tools: Read, Write\ndisallowedTools: Write", ["Read"]),
        ("tools: Grep\nmemory: project", ["Grep", "Read", "Write", "Edit"]),
        ("tools: Grep\nmcpServers: [docs]", ["Grep", "mcp__docs"]),
        ("notes: Use it so: always\nuser: and: this\ntools:\n- Read\n- Grep", ["Read", "Grep"]),
    ],
)
def test_the_tools_of_a_definition(tmp_path, front, tools):
    agent = one(tmp_path, front)
    assert (agent.tools, agent.inherits_tools, agent.model) == (tools, tools is None, None)


def test_a_definition_fills_the_origin(tmp_path):
    body = "You are a read-only scout.\n---\nEnd."
    agent = one(tmp_path, "model: haiku\nmaxTurns: 7\nallowedTools: [Read]\nmax_turns: 2\ncolor: red", body)
    assert (agent.model, agent.budget) == ("haiku", Budget(turns=7))
    origin = agent.origin
    assert (origin.file, origin.has_contract) == (str(tmp_path / "helper.md"), False)
    assert (origin.instructions_chars, origin.claims_read_only) == (len(body), True)
    assert origin.ignored_keys == ["allowedTools", "max_turns"]


def test_a_mention_of_read_only_is_no_claim(tmp_path):
    assert not one(tmp_path, "", "Prefer read-only database users.").origin.claims_read_only


def test_a_server_of_its_own_brings_the_names_of_its_secrets(tmp_path):
    agent = one(tmp_path, "mcpServers:\n  - db: {command: serve, env: {DB_TOKEN: hunter2, LEVEL: info}}")
    assert (agent.credentials, agent.origin.extra_tools) == (["db:DB_TOKEN"], ["mcp__db"])
    assert "hunter2" not in repr(agent)


def test_a_definition_saved_on_windows(tmp_path):
    text = "---\r\nname: helper\r\ndescription: x\r\ntools: Read\r\n---\r\nHi"
    assert load_system([write(tmp_path, "a.md", text.encode("utf-16"))]).agents["helper"].tools == ["Read"]


def test_a_project_with_settings(tmp_path):
    define(tmp_path, ".claude/agents/deep/scout", "tools: Read, WebFetch, Bash")
    define(tmp_path, ".claude/agents/retired")
    define(tmp_path, ".claude/skills/lint/SKILL")
    define(tmp_path, ".claude/worktrees/copy/.claude/agents/ghost")
    define(tmp_path, "docs/agents/page")
    write(tmp_path, ".claude/agents/README.md", "# Our agents")
    write(
        tmp_path, ".claude/settings.json", json.dumps({"permissions": {"deny": ["WebFetch", "Bash(rm *)"]}})
    )
    write(tmp_path, ".claude/settings.local.json", json.dumps({"permissions": {"deny": ["Agent(retired)"]}}))
    system = load_system([tmp_path])
    assert set(system.agents) == {"main", "scout", "retired"}
    assert system.agents["scout"].tools == ["Read", "Bash"]
    assert system.agents["main"].delegates == ["scout"]
    assert system.blocked_tools == ["Agent(retired)", "Bash(rm *)", "WebFetch"]
    assert system.warnings == []
    assert replace(load_system([tmp_path / ".claude"]), given_paths=system.given_paths) == system


def test_the_root_may_run_as_a_defined_agent(tmp_path):
    define(tmp_path, ".claude/agents/boss", "tools: Read, Agent(scout)")
    define(tmp_path, ".claude/agents/scout")
    define(tmp_path, ".claude/agents/other")
    write(tmp_path, ".claude/settings.json", '{"agent": "other"}')
    write(tmp_path, ".claude/settings.local.json", '{"agent": "boss"}')
    main = load_system([tmp_path]).agents["main"]
    assert (main.tools, main.delegates) == (["Read", "Agent(scout)"], ["scout"])


def test_broken_settings_are_an_error(tmp_path):
    write(tmp_path, ".claude/settings.json", '{"permissions": {"deny": ["WebFetch"]\n"allow": []}}')
    with pytest.raises(InputError, match=r"settings\.json:2: is not valid JSON"):
        load_system([tmp_path])


def test_plugins_prefix_their_agents_and_lose_some_keys(tmp_path):
    define(tmp_path, "plugins/folder/agents/review/security", "mcpServers: [db]\npermissionMode: plan")
    write(tmp_path, "plugins/folder/.claude-plugin/plugin.json", '{"name": "kit"}')
    define(tmp_path, "plugins/bare/agents/scout")
    agents = load_system([tmp_path]).agents
    assert set(agents) == {"main", "kit:review:security", "bare:scout"}
    origin = agents["kit:review:security"].origin
    assert (origin.extra_tools, origin.ignored_keys) == ([], ["permissionMode"])


def test_a_repository_of_plugins_that_is_a_project_too(tmp_path):
    repository = tmp_path / "agents"
    for path in ("plugins/kit/agents/scout", "plugins/kit/skills/lint/SKILL", "docs/page"):
        define(repository, path)
    assert set(load_system([repository]).agents) == {"main", "kit:scout"}
    define(repository, ".claude/agents/own")
    assert set(load_system([repository]).agents) == {"main", "kit:scout", "own"}


def test_what_is_left_out_of_a_folder_is_said(tmp_path):
    paths = [define(tmp_path, "agents/a/scout", "tools: Read"), define(tmp_path, "agents/b/scout")]
    write(tmp_path, "agents/nameless.md", "---\ndescription: x\n---\n")
    write(tmp_path, "agents/plain.md", "name: plain")
    system = load_system([tmp_path / "agents"])
    again, nameless, plain = system.warnings
    assert "defines 'scout' again" in again
    assert "has no `name`" in nameless
    assert "has no frontmatter" in plain
    assert load_system(paths[::-1]).agents["scout"] == system.agents["scout"]


def test_a_link_back_up_does_not_hang(tmp_path):
    define(tmp_path, "agents/scout")
    (tmp_path / "agents" / "loop").symlink_to(tmp_path / "agents")
    assert set(load_system([tmp_path]).agents) == {"main", "scout"}


def test_a_folder_with_nothing_is_an_error(tmp_path):
    write(tmp_path, "README.md", "# Hello")
    with pytest.raises(InputError, match="holds no Claude Code agents"):
        load_system([tmp_path])


def test_our_description_wins_in_any_order(tmp_path):
    theirs = define(
        tmp_path, "agents/scout", "model: haiku\nmaxTurns: 7\ndisallowedTools: Write, Bash\nreadonly: 1"
    )
    ours = write(
        tmp_path,
        "ours.yaml",
        """
        agents:
          scout: {model: opus, tools: [Write], denied: [send], budget: {seconds: 5}}
        """,
    )
    system = load_system([ours, theirs])
    scout = system.agents["scout"]
    assert (scout.model, scout.budget, scout.denied) == ("opus", Budget(7, seconds=5), ["Bash", "send"])
    assert (scout.origin.file, scout.origin.defined_in) == (str(ours), str(theirs))
    assert (scout.origin.has_contract, scout.origin.ignored_keys) == (True, ["readonly"])
    assert replace(load_system([theirs, ours]), given_paths=system.given_paths) == system


CREW = """
    researcher:
      role: >
        {topic} Researcher [senior]
      goal: Find out about {topic}
      backstory: Curious.
      llm: openai/gpt-4o
      max_iter: 8
      max_execution_time: 60
      tools: [serper]
    editor:
      role: Editor
      goal: Edit
      allow_delegation: True
    """


def test_a_crew(tmp_path):
    write(tmp_path, "src/crew/config/agents.yaml", CREW)
    write(tmp_path, "src/crew/crew.py", "raise SystemExit")
    system = load_system([tmp_path])
    researcher, editor = system.agents.values()
    assert (researcher.tools, researcher.model, researcher.delegates) == (["serper"], "openai/gpt-4o", [])
    assert researcher.budget == Budget(turns=8, seconds=60)
    assert (editor.tools, editor.budget, editor.delegates) == (None, None, ["researcher"])
    assert (editor.origin.line, editor.origin.has_contract) == (10, False)
    assert system.traces.merge == {"* Researcher [[]senior]": "researcher", "Editor": "editor"}


def test_our_patterns_come_first_and_then_the_longest_role(tmp_path):
    crew = write(tmp_path, "agents.yaml", "a: {role: '{x} Analyst'}\nb: {role: '{x} Senior Analyst'}")
    ours = write(tmp_path, "ours.yaml", "traces: {merge: {'Old *': a}}")
    assert list(load_system([crew, ours]).traces.merge) == ["Old *", "* Senior Analyst", "* Analyst"]


def test_a_crews_list_of_tools_is_not_the_whole_if_it_may_run_code(tmp_path):
    crew = write(tmp_path, "agents.yaml", "a: {role: Coder, tools: [serper], allow_code_execution: true}")
    assert load_system([crew]).agents["a"].tools is None


def test_a_fault_in_a_crew_has_its_line(tmp_path):
    with pytest.raises(InputError, match=r":7: researcher\.max_iter: expected a whole number"):
        load_system([write(tmp_path, "any-name.yml", CREW.replace("max_iter: 8", "max_iter: many"))])


def test_a_crews_tasks_are_told_from_its_agents(tmp_path):
    with pytest.raises(InputError, match=r"CrewAI's tasks"):
        load_system([write(tmp_path, "t.yaml", "report: {description: x, expected_output: y}")])


FIND = {"name": "find", "inputSchema": {}, "annotations": {"readOnlyHint": True, "openWorldHint": True}}
DROP = {
    "name": "drop",
    "inputSchema": {},
    "annotations": {"destructive_hint": True, "open_world_hint": False},
}


@pytest.mark.parametrize(
    "text",
    [
        json.dumps({"tools": [FIND, DROP]}),
        json.dumps({"jsonrpc": "2.0", "id": 1, "result": {"tools": [FIND, DROP]}}, indent=2),
        json.dumps([FIND, DROP]),
        "\n".join(json.dumps({"result": {"tools": [tool], "nextCursor": "a"}}) for tool in (FIND, DROP)),
    ],
    ids=range(4),
)
def test_an_mcp_tool_list(tmp_path, text):
    effects = Effects(load_system([write(tmp_path, "wiki.tools.json", text)]))
    assert effects.of("mcp__wiki__find").effects == effects.of("find").effects == {"read_untrusted"}
    assert (effects.of("drop").effects, effects.of("drop").source) == ({"write"}, "hints")


def test_every_definition_in_the_corpus_loads(corpus):
    folder = corpus / "public" / "agent-definitions"
    system = load_system([folder])
    loaded = {agent.origin.file for name, agent in system.agents.items() if name != "main"}
    assert loaded == {str(path) for path in folder.rglob("*.md")}
    assert system.warnings == []


def test_a_projects_own_description_is_read_unless_another_is_named(tmp_path):
    write(tmp_path, ".claude/agents/a.md", "---\nname: a\ndescription: A.\n---\nWork.")
    write(tmp_path, "system.yaml", "# A long preamble.\n" * 1_000 + "runs_per_month: 7\nagents: {}")
    write(tmp_path, "other.yaml", "agents: {}")
    assert load_system([tmp_path]).runs_per_month == 7
    assert load_system([tmp_path], as_named=True).runs_per_month is None
    assert load_system([tmp_path, tmp_path / "other.yaml"]).runs_per_month is None


def test_a_system_yaml_that_is_not_ours_is_only_a_warning(tmp_path):
    write(tmp_path, ".claude/agents/a.md", "---\nname: a\ndescription: A.\n---\nWork.")
    write(tmp_path, "system.yaml", "agents: [one, two]")
    system = load_system([tmp_path])
    assert "a" in system.agents and "system.yaml was not used as the description" in system.warnings[-1]


def test_agents_in_a_folder_that_cannot_be_read_are_not_called_missing(tmp_path, monkeypatch):
    def refuse(*_):
        raise PermissionError(13, "Permission denied")

    monkeypatch.setattr("auditor.system.load.files_in", refuse)
    (folder := tmp_path / "agents").mkdir()
    description = write(tmp_path, "team.yaml", "version: 1\nagents:\n  lead:\n    delegates: [helper]\n")
    with pytest.raises(InputError) as raised:
        load_system([folder, description])
    assert str(raised.value) == f"{folder}: cannot be read: Permission denied. Check the path and its rights."
