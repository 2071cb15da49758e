import pytest

from auditor.system.stacks import stack_named

STACKS = [
    *("claude-code", "codex", "opencode", "gemini-cli", "qwen-code", "langgraph", "pydantic-ai"),
    *("openai-agents", "google-adk", "crewai", "strands", "home-made", None),
]
VALUES = {
    **dict.fromkeys(("collapse", "same-steps", "checklist", "remove", "parallel", "merge-siblings"), ""),
    **dict.fromkeys(("drop-repeated-reads", "use-code", "add-boundary"), ""),
    **{"model": "small", "drop-tools": "a,b", "cap-results": "Bash:2000", "trim-prompt": "5000"},
    **{"compact": "100000", "cache": "1h", "limit-turns": "30"},
}
CLAUDE = stack_named("claude-code")


@pytest.mark.parametrize("name", STACKS)
def test_every_change_has_a_sentence_for_every_role(name):
    stack = stack_named(name)
    for kind, value in VALUES.items():
        for agent, root in [
            ("main", True),
            ("mine", False),
            *((each, False) for each in stack.built_in_agents),
        ]:
            sentence = stack.setting(kind, [agent], value, root=root).sentence
            assert sentence.endswith(".") and "not known" not in sentence


def test_an_unknown_kind_cannot_be_set():
    assert not CLAUDE.setting("teleport", ["main"]).possible


def test_claude_code_compacts_below_the_number_that_is_set():
    setting = CLAUDE.setting("compact", ["main"], "100000", root=True)
    assert '"autoCompactWindow": 133000' in setting.sentence
    assert setting.reach == "all"
    assert CLAUDE.setting("compact", ["main"], "67000", root=True).possible
    assert not CLAUDE.setting("compact", ["main"], "66000", root=True).possible


def test_claude_code_cuts_only_some_tools():
    assert '"bashOutputMaxChars": 8000' in CLAUDE.setting("cap-results", ["a"], "Bash:2000").sentence
    assert not any(CLAUDE.setting("cap-results", ["a"], each).possible for each in ("Grep:2000", "2000"))
    assert stack_named("codex").setting("cap-results", ["a"], "2000").possible
    assert not stack_named("codex").setting("cap-results", ["a"], "exec:2000").possible


def test_tools_whose_loss_lengthens_the_prompt_are_not_dropped():
    assert CLAUDE.droppable(["Skill", "ToolSearch", "Edit"], root=True) == ["Edit"]
    assert CLAUDE.droppable(["Skill", "Workflow"], root=True) == ["Skill", "Workflow"]
    assert CLAUDE.droppable(["Skill"], root=True, offered=["Skill", "Read"]) == ["Skill"]
    assert CLAUDE.droppable(["Skill"], root=False) == ["Skill"]
    assert "unless Workflow" in CLAUDE.setting("drop-tools", ["main"], "Skill", root=True).sentence


def test_the_cache_setting_depends_on_the_role():
    root, custom, built_in = (
        CLAUDE.setting("cache", [a], "1h", root=a == "main") for a in ("main", "x", "Plan")
    )
    assert '"promptCacheTtl": "1h"' in root.sentence
    assert (custom.reach, built_in.reach) == ("agent", "children")
    assert not stack_named("openai-agents").setting("cache", ["x"], "1h").possible


def test_opencode_has_one_permission_for_all_its_editing_tools():
    stack = stack_named("opencode")
    assert stack.droppable(["write", "bash"], root=True) == ["bash"]
    assert stack.droppable(["edit", "write"], root=True, offered=["edit", "write", "patch"]) == []
    assert "one permission" in stack.setting("drop-tools", ["a"], "edit").sentence
    for tools in ("edit,write", "apply_patch"):
        assert stack.setting("drop-tools", ["a"], tools).sentence.startswith("Set edit to")


def test_a_cap_reaches_every_tool_that_shares_its_setting():
    used = ["read_file", "run_shell_command", "mcp_crm_find", "web_fetch"]
    assert stack_named("qwen-code").cut_together("read_file", used) == ("read_file", "run_shell_command")
    assert stack_named("gemini-cli").cut_together("mcp_crm_find", used) == (
        "mcp_crm_find",
        "run_shell_command",
    )
    assert stack_named("strands").cut_together("read_file", used) == ("read_file",)


def test_adk_keeps_its_default_lifetime_when_the_cache_is_only_turned_on():
    assert "ttl_seconds=1800" in stack_named("google-adk").setting("cache", ["a"], "on").sentence
