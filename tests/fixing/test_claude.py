import pytest
import yaml

import auditor
from tests.fixing.build import SETTINGS, Project, agent, git, git_apply

KID = ".claude/agents/kid.md"
SKILL = ".claude/skills/kid/SKILL.md"
INTO_MAIN = {"collapsed": [("main", "kid")], "stack": "claude-code"}


def test_an_ignored_key_is_renamed_and_no_other_byte_moves(tmp_path):
    text = b"\xef\xbb\xbf---\nname: kid\n# why\ndescription: Use: so\nallowed-tools:  Read \n---\ncaf\xe9"
    text = text.replace(b"\n", b"\r\n")
    project = Project(tmp_path, {KID: text})
    project.apply()
    assert project.files() == {KID: text.replace(b"allowed-tools", b"tools")}
    findings = auditor.audit(system=tmp_path).findings
    assert "ineffective-restriction" not in {each.rule for each in findings}


@pytest.mark.parametrize(
    ("front", "reason"),
    [
        ("disallowed-tools: Bash(rm *)", "would take all of Bash"),
        ("allowed-tools: read, grep", "would not start"),
        ("allowed-tools:", "would not start"),
        ("allowed-tools: Read, Bash\ntools: Read", "has `tools` too"),
        ("permission-mode: bypassPermissions", "No key that works"),
        ("max-turns: many", "not a whole number"),
    ],
)
def test_a_rename_that_would_do_harm_goes_into_the_work_order(tmp_path, front, reason):
    fix = Project(tmp_path, agent("kid", front)).fix()
    assert fix.patch == b""
    assert reason in fix.by_hand[0].reason
    assert fix.by_hand[0].places == [f"{KID}:4"]


def test_a_rename_says_which_used_tool_it_takes_away(tmp_path):
    fix = Project(tmp_path, agent("kid", "allowedTools: Read")).fix(
        used={"kid": ["Bash", "Read", "TodoWrite"]}
    )
    assert "kid has called Bash, which its list leaves out" in fix.work_order


def test_an_ignored_finding_is_not_patched(tmp_path):
    ignore = "agents: {}\nignore: [{rule: ineffective-restriction, agent: kid, reason: meant}]"
    Project(tmp_path, agent("kid", "allowed-tools: Read") | {"ours.yaml": ignore})
    assert auditor.fix(system=[tmp_path, tmp_path / "ours.yaml"]).patch == b""
    assert auditor.fix(system=tmp_path).patch != b""


@pytest.mark.parametrize(
    ("change", "front", "after"),
    [
        ("model:kid=claude-haiku-4-5", "model: opus", "model: claude-haiku-4-5"),
        ("limit-turns:kid=30", "", "maxTurns: 30"),
        ("compact:kid=100000", "", "autoCompactWindow: 133000"),
        ("cache:kid=1h", "", "experimental:\n  cacheTtl: 1h"),
        ("drop-tools:kid=Bash,Agent", "tools: Read, Bash(git:*), Task", "tools: Read"),
        ("drop-tools:kid=Skill,Write", "", "disallowedTools: Skill, Write"),
        ("drop-tools:kid=mcp__a__b", "tools: mcp__a", "tools: mcp__a\ndisallowedTools: mcp__a__b"),
        ("drop-tools:kid=Write", "allowed-tools: Read, Write", "tools: Read"),
    ],
)
def test_frontmatter(tmp_path, change, front, after):
    project = Project(tmp_path, agent("kid", front))
    project.apply(change)
    assert project.files() == {KID: agent("kid", after)[KID].encode()}


@pytest.mark.parametrize(
    ("change", "after"),
    [
        ("model:main=claude-sonnet-4-5", {"model": "claude-sonnet-4-5"}),
        ("cache:main=1h", {"promptCacheTtl": "1h"}),
        ("cache:Explore=1h", {"subagentPromptCacheTtl": "1h"}),
        ("compact:main=100000", {"autoCompactWindow": 133000}),
        ("cap-results:kid=Bash:2000", {"bashOutputMaxChars": 8000}),
        (
            "cap-results:main=2000",
            {"bashOutputMaxChars": 8000, "env": {"CLAUDE_CODE_FILE_READ_MAX_OUTPUT_TOKENS": "2000"}},
        ),
        ("drop-tools:main=Workflow,Skill", {"permissions": {"deny": ["Workflow", "Skill"]}}),
        ("drop-tools:main=Skill,ToolSearch,Edit,Write", {"permissions": {"deny": ["Write"]}}),
        ("remove:Explore", {"permissions": {"deny": ["Agent(Explore)"]}}),
    ],
)
def test_settings(tmp_path, change, after):
    project = Project(tmp_path, agent("kid"))
    project.apply(change, used={"main": ["Bash", "Read"], "kid": ["Edit"]})
    assert project.settings() == after
    assert project.text(KID) == agent("kid")[KID]


def test_what_cannot_be_set_is_left_out_with_its_reason(tmp_path):
    project = Project(tmp_path, agent("kid"))
    fix = project.fix("drop-tools:main=Skill,Edit", "compact:main=30000", used={"kid": ["Edit"]})
    reasons = " ".join(step.reason for step in fix.left_out)
    assert fix.patch == b""
    assert all(each in reasons for each in ("unless Workflow", "kid called Edit", "below 67,000"))


@pytest.mark.parametrize(
    ("change", "held", "reason"),
    [
        ("cache:main=1h", {"env": {"FORCE_PROMPT_CACHING_5M": "1"}}, "FORCE_PROMPT_CACHING_5M"),
        ("cache:kid=1h", {"subagentPromptCacheTtl": "5m"}, "outranks its frontmatter"),
        ("compact:main=100000", {"autoCompactEnabled": False}, "turn compaction off"),
        ("model:kid=gpt-5-mini", {}, "another family"),
        ("model:kid=claude-x", {"env": {"CLAUDE_CODE_SUBAGENT_MODEL_FORCE": "1"}}, "would outrank"),
    ],
)
def test_no_patch_that_another_setting_would_defeat(tmp_path, change, held, reason):
    fix = Project(tmp_path, agent("kid") | {SETTINGS: held}).fix(change)
    assert fix.patch == b""
    assert reason in fix.by_hand[0].reason


def test_a_setting_is_changed_where_it_wins(tmp_path):
    local = {"env": {"CLAUDE_CODE_PROMPT_CACHE_TTL": "1h"}}
    project = Project(tmp_path, {SETTINGS: {"promptCacheTtl": "1h"}, ".claude/settings.local.json": local})
    project.apply("cache:main=5m")
    assert project.settings() == {"promptCacheTtl": "1h"}
    assert '_TTL": "5m"' in project.text(".claude/settings.local.json")


def test_two_values_for_one_setting(tmp_path):
    project = Project(tmp_path, agent("kid"))
    fix = project.fix("cap-results:main=Bash:2000", "cap-results:kid=Bash:3000")
    assert b"8000" in fix.patch
    assert "Another change sets" in fix.by_hand[0].reason


def test_a_collapse_makes_a_skill_and_points_out_what_still_names_the_agent(tmp_path):
    others = {
        "CLAUDE.md": "Rules.\nAsk the kid agent.\nA kid could do it.\n",
        ".claude/commands/go.md": "Start `kid`.",
        "README.md": "No kid gloves.",
    }
    project = Project(tmp_path, agent("kid", "tools: Read\nmodel: haiku", "Check.\n\n--- a\n") | others)
    fix = project.apply("collapse:kid", **INTO_MAIN)
    assert project.text(SKILL) == "---\nname: kid\ndescription: Helps.\n---\nCheck.\n\n--- a\n"
    assert KID not in project.files()
    assert [(each.file, each.lines) for each in fix.mentions] == [
        (".claude/commands/go.md", [1]),
        ("CLAUDE.md", [2]),
    ]
    assert fix.patched[0].widenings == [
        "kid had only Read. Its instructions now run with every tool of main."
    ]
    assert "## Permissions that widen" in fix.work_order
    assert "`model` does not move" in fix.work_order


def test_a_collapse_into_a_subagent_makes_a_checklist_and_says_what_it_gains(tmp_path):
    project = Project(
        tmp_path, agent("lead", "tools: Agent, Read", "Lead.") | agent("kid", "tools: Read, Bash, Edit")
    )
    fix = project.apply("collapse:kid", collapsed=[("lead", "kid")], used={"kid": ["Bash"]})
    lead = project.text(".claude/agents/lead.md")
    assert "tools: Agent, Read, Bash\n" in lead
    assert lead.endswith(
        "Lead.\n\n## Checklist: kid\n\nDo this yourself where you would have started kid.\n\nDo the work.\n"
    )
    assert list(project.files()) == [".claude/agents/lead.md"]
    assert "lead gains Bash" in fix.work_order


@pytest.mark.parametrize(
    ("files", "reason"),
    [
        (agent("kid", body="Status: !`git push`"), "would run as a command"),
        (agent("kid") | {SKILL: "---\nname: kid\n---\nOther"}, "a skill named kid already"),
        (agent("kid") | {SETTINGS: {"permissions": {"deny": ["Skill"]}}}, "deny the Skill tool"),
    ],
)
def test_a_collapse_that_cannot_be_a_skill(tmp_path, files, reason):
    fix = Project(tmp_path, files).fix("collapse:kid", **INTO_MAIN)
    assert fix.patch == b""
    assert reason in fix.by_hand[0].reason


def test_an_unsafe_plan_is_refused(tmp_path):
    ours = "agents:\n  main: {denied: [Bash]}"
    Project(tmp_path, agent("kid", "tools: Bash") | {"ours.yaml": ours})
    with pytest.raises(auditor.InputError, match=r"unsafe.*\n.*main is denied Bash"):
        auditor.fix(system=[tmp_path, tmp_path / "ours.yaml"], collapse="kid")


def test_a_project_inside_a_repository_with_odd_names(tmp_path):
    git("init", "-q", folder=tmp_path)
    text = agent("kid", "allowed-tools: Read")[KID]
    project = Project(
        tmp_path / "a project",
        {".claude/agents/é x.md": text, '.claude/agents/q"\tz.md': text.replace("kid", "two")},
    )
    project.apply()
    assert not any(b"allowed" in each for each in project.files().values())


def test_links_and_other_encodings(tmp_path):
    text = agent("kid", "allowed-tools: Read")[KID]
    Project(tmp_path, {"outside.md": text, "p/shared/in.md": text.replace("kid", "in")})
    project = Project(
        tmp_path / "p", {".claude/agents/wide.md": text.replace("kid", "wide").encode("utf-16")}
    )
    (tmp_path / "p" / KID).symlink_to(tmp_path / "outside.md")
    (tmp_path / "p/.claude/agents/in.md").symlink_to("../../shared/in.md")
    fix = project.fix()
    assert fix.patched[0].places == ["shared/in.md"]
    assert ["outside the project" in fix.by_hand[0].reason, "not UTF-8" in fix.by_hand[1].reason] == [
        True
    ] * 2
    git_apply(fix.patch, project.folder)


def test_the_seven_keys_of_a_real_project(corpus, tmp_path):
    source = corpus / "public/agent-definitions/dagster-io__erk/dot-claude"
    project = Project(
        tmp_path, {f".claude/{p.relative_to(source)}": p.read_bytes() for p in source.rglob("*.md")}
    )
    before = project.files()
    project.apply()
    assert project.files() == {
        name: text.replace(b"\nallowed-tools:", b"\ntools:") for name, text in before.items()
    }
    assert sum(before[name] != text for name, text in project.files().items()) == 7


def test_an_agent_that_replaces_a_built_in_one(tmp_path):
    project = Project(tmp_path, agent("Explore") | agent("x"))
    project.apply("limit-turns:Explore=9")
    assert "maxTurns: 9" in project.text(".claude/agents/Explore.md")
    project.apply("collapse:Explore", collapsed=[("main", "Explore")])
    assert project.settings() == {"permissions": {"deny": ["Agent(Explore)"]}}


def test_removing_an_agent(tmp_path):
    project = Project(tmp_path, agent("kid") | {"CLAUDE.md": "Always start `kid`."})
    fix = project.apply("remove:kid")
    assert sorted(project.files()) == [SETTINGS, "CLAUDE.md"]
    assert project.settings() == {"permissions": {"deny": ["Agent(kid)"]}}
    assert [each.file for each in fix.mentions] == ["CLAUDE.md"]


@pytest.mark.parametrize(
    ("front", "description"),
    [
        ("x-about: &about Reviews code\ndescription: *about", "Reviews code"),
        ("description: |\n  Use it for\n  #payments only.", "Use it for\n#payments only.\n"),
        ("description: Use it when: tests fail", "Use it when: tests fail"),
    ],
)
def test_a_skill_has_the_whole_description_of_its_agent(tmp_path, front, description):
    project = Project(tmp_path, {KID: f"---\nname: kid\n{front}\n---\nCheck.\n"})
    project.apply("collapse:kid", **INTO_MAIN)
    _, head, body = project.text(SKILL).split("---\n")
    assert (yaml.safe_load(head), body) == ({"name": "kid", "description": description}, "Check.\n")


def test_one_setting_cuts_the_results_of_every_mcp_tool(tmp_path):
    project = Project(tmp_path, agent("kid"))
    fix = project.apply("cap-results:main=4000", used={"main": ["mcp__a__x", "mcp__b__y", "Grep"]})
    assert project.settings() == {"env": {"MAX_MCP_OUTPUT_TOKENS": "4000"}}
    assert (len(fix.patched), fix.done) == (1, [])


@pytest.mark.parametrize("text", ["", "\n", "\ufeff \r\n"])
def test_an_empty_settings_file_is_patched(tmp_path, text):
    project = Project(tmp_path, agent("kid") | {".claude/settings.json": text})
    project.apply("cache:main=1h")
    assert project.settings() == {"promptCacheTtl": "1h"}
