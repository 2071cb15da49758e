"""Gate 2 and the safety of a plan, from a description and the tools in the traces."""

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from auditor.evidence.permission import Permissions
from auditor.system.load import load_system
from auditor.system.model import System
from gates.permission import permission

TOOLS = {
    "files": {"effects": ["read_private"]},
    "web": {"effects": ["read_untrusted"]},
    "save": {"effects": ["write"]},
    "post": {"effects": ["send"]},
    "shell": {"effects": ["execute"]},
}
DEFINED = {"file": "a.md", "has_contract": False, "claude_code": True}


def permissions(agents=None, used=None, offered=None, edges=(("lead", "aide"),), stages=(), **more):
    system = msgspec.convert({"tools": TOOLS, "agents": agents or {}, **more}, System)
    as_sets = [{name: set(tools.split()) for name, tools in (each or {}).items()} for each in (used, offered)]
    return Permissions(system, *as_sets, edges, stages)


def holding(tools, **keys):
    return {"tools": tools.split(), **keys}


def gate(*args, parent="lead", child="aide", **keys):
    return permission(permissions(*args, **keys).evidence(parent, child))


@pytest.mark.parametrize(
    ("lead", "aide", "status", "words"),
    [
        (holding(""), holding("", credentials=["db"]), "pass", "the credential db, which lead lacks"),
        (holding("", credentials=["db"]), holding("", credentials=["db"]), "fail", "no tool that lead lacks"),
        (holding("", denied=["save"]), holding("save"), "pass", "holds save, which lead is denied"),
        (holding("", denied=["write"]), holding("shell"), "pass", "write access, which lead is denied"),
        (holding("", denied=["mcp__db__drop"]), holding("mcp__db"), "pass", "holds mcp__db"),
        (holding("", denied=["Bash(rm *)"]), holding("Bash(git:*)"), "fail", "would gain Bash(git:*)"),
        (holding("files post"), holding("web save"), "pass", "neither has all three"),
        (holding("shell"), holding("web save"), "pass", "neither has all three"),
        (holding("files post web"), holding("web save"), "fail", "would gain save"),
        (holding("files"), holding("files web post"), "fail", "untrusted input and a way out"),
        (holding("save"), holding("web"), "pass", "while lead has write access"),
        (holding("", delegates=["other"]), holding("web"), "pass", "while lead has delegation"),
        (holding("files"), holding("web"), "fail", "would gain web"),
        (holding("save"), holding("web", delegates=["other"]), "fail", "would gain web"),
        (holding("save"), holding("web Task"), "fail", "would gain web"),
        (holding("files save"), holding("files"), "fail", "no tool that lead lacks"),
    ],
)
def test_declared_systems(lead, aide, status, words):
    result = gate({"lead": lead, "aide": aide})
    assert (result.status, result.score, result.confidence) == (status, float(status == "pass"), "high")
    assert words in result.sentence


@pytest.mark.parametrize(
    ("aide", "used", "status"),
    [
        ("web", None, "fail"),  # with no traces, the lead reads whatever it can
        ("web", {"lead": "web save"}, "fail"),
        ("web", {"lead": "save"}, "pass"),  # it holds the tool, and leaves the reading to its child
        ("web mail", {"lead": "web save"}, "pass"),
        ("web riddle", {"lead": "web save"}, "unknown"),
    ],
)
def test_a_child_shields_its_parent_only_from_input_that_the_parent_does_not_read(aide, used, status):
    tools = TOOLS | {"mail": {"effects": ["read_untrusted"]}}
    found = gate({"lead": holding("web save"), "aide": holding(aide)}, used, tools=tools)
    assert found.status == status
    assert ("lead reads web itself" in found.sentence) == (status == "fail")


def test_a_coding_agent_is_not_taken_to_read_with_tools_that_it_only_holds_by_default():
    agents = {"aide": holding("WebFetch", origin=DEFINED)}
    assert gate(agents, edges=[("main", "aide")], parent="main").status == "pass"
    assert gate(agents, {"main": "WebFetch"}, edges=[("main", "aide")], parent="main").status == "fail"


def test_the_gain_and_the_sources_are_always_listed():
    found = gate({"lead": holding("Read"), "aide": holding("Read TodoWrite save", credentials=["db"])})
    assert found.measurements["parent_would_gain_tools"] == ["save"]
    assert found.measurements["parent_would_gain_effects"] == ["write"]
    assert found.measurements["parent_would_gain_credentials"] == ["db"]
    assert found.measurements["effects_from_description"] == ["save"]
    assert found.measurements["effects_from_catalogue"] == ["Read", "TodoWrite"]


@pytest.mark.parametrize(
    ("lead", "aide", "status"),
    [
        ("save", "riddle", "unknown"),  # it may read untrusted input
        ("save", "web riddle", "unknown"),  # it may write, and undo the pass
        ("riddle", "web save", "unknown"),
        ("files web shell", "save riddle", "fail"),
        ("files post riddle", "files riddle save", "fail"),  # whatever it does, it does for both
    ],
)
def test_an_unknown_tool_matters_only_if_it_could_change_the_answer(lead, aide, status):
    result = gate({"lead": holding(lead), "aide": holding(aide)})
    assert result.status == status
    if status == "unknown":
        assert result.score is None
        assert "effects of riddle" in result.to_settle


def test_the_tools_to_settle_are_those_that_matter():
    result = gate({"lead": holding("files web shell enigma"), "aide": holding("riddle")})
    assert "riddle" in result.to_settle
    assert "enigma" not in result.to_settle


def test_an_undescribed_parent_must_not_silently_gain_the_power_to_act():
    used = {"lead": "files", "aide": "save"}
    assert gate(used=used).status == "unknown"
    assert "Describe lead" in gate(used=used).to_settle
    assert "take guessed_ off" in gate({"lead": {"guessed_tools": ["files"]}}, used).to_settle
    assert gate({"lead": {}}, used).status == "fail"
    reading = gate(used={"lead": "save", "aide": "files"})
    assert (reading.status, reading.confidence) == ("fail", "low")


def test_an_unknown_tool_could_be_the_power_to_act():
    used = {"lead": "", "aide": "riddle"}
    assert gate(used=used).status == "unknown"
    assert gate({"lead": holding("")}, used).status == "fail"
    assert "whatever it does" in gate({"lead": holding("")}, used).sentence


def test_an_agent_that_calls_itself_keeps_nothing_apart():
    assert gate(used={"lead": "riddle"}, edges=[("lead", "lead")], child="lead").status == "fail"


def test_an_agent_that_nothing_shows_is_unknown_not_toolless():
    assert "tools of aide" in gate(used={"lead": "save"}).sentence
    assert gate(used={"lead": "save"}).status == "unknown"
    assert gate(used={"lead": "save", "aide": ""}).status == "fail"


def test_the_traces_outrank_a_description_that_grants_less():
    assert gate({"lead": holding("save"), "aide": holding("web")}, {"aide": "web save"}).status == "fail"


def test_offered_tools_count_and_those_named_after_children_delegate():
    offered = {"lead": "files post aide transfer_to_other", "aide": "web final_result"}
    held = permissions(used={"lead": "", "aide": ""}, offered=offered)
    assert held.holdings("lead").tools == {"files", "post"}
    result = permission(held.evidence("lead", "aide"))
    assert (result.status, result.confidence) == ("pass", "medium")


def test_a_next_stage_is_no_delegation():
    agents, edges = {"lead": holding("save"), "aide": holding("web")}, [("lead", "aide"), ("aide", "last")]
    assert gate(agents, edges=edges).status == "fail"
    assert gate(agents, edges=edges, stages=edges).status == "pass"


def in_session(child, tools, agents=None, main="Bash Read", **more):
    used = {"main": main, child: tools}
    return gate(agents, used, edges=[("main", child)], parent="main", child=child, **more)


@pytest.mark.parametrize("child", ["Explore", "general-purpose"])
def test_a_built_in_agent_holds_a_shell_even_if_it_only_searched(child):
    result = in_session(child, "WebSearch mcp__crm__find")
    assert (result.status, result.confidence) == ("fail", "medium")
    assert result.measurements["parent_would_gain_tools"] == []


def test_the_root_of_a_session_holds_tools_that_it_never_called():
    assert in_session("dev", "Write Bash WebFetch", main="Read").status == "fail"


def test_a_custom_agent_is_judged_by_its_definition_or_else_by_what_it_called():
    guessed = in_session("scout", "WebFetch")
    assert (guessed.status, guessed.confidence) == ("pass", "low")
    assert "the child called" in guessed.sentence
    assert in_session("scout", "WebFetch", {"scout": {"inherits_tools": True}}).status == "fail"
    assert in_session("scout", "Read", {"scout": holding("Read WebFetch", origin=DEFINED)}).status == "pass"


def test_an_heir_loses_what_it_is_denied_and_what_the_settings_block():
    heir = {"scout": {"inherits_tools": True, "denied": ["write", "Task"]}}
    assert in_session("scout", "Read", heir).status == "pass"
    assert in_session("scout", "Read", heir, blocked_tools=["WebFetch", "WebSearch"]).status == "fail"


def test_a_codex_child_inherits():
    assert in_session("worker", "web_search", main="exec_command").status == "fail"
    assert permissions(used={"main": "exec_command", "aide": ""}).holdings("aide").basis == "used"


def test_a_root_named_main_is_not_enough_to_assume_a_harness():
    assert permissions(used={"main": "files"}, edges=[("main", "aide")]).holdings("main").basis == "used"


def test_a_denial_that_the_parent_already_breaks_is_said():
    result = gate({"lead": holding("web", denied=["read_untrusted"]), "aide": holding("web save")})
    assert result.status == "pass"
    assert "although lead has it today" in result.sentence


def test_two_collapses_safe_alone_and_unsafe_together():
    held = permissions({"lead": holding("files"), "a": holding("web"), "b": holding("post")})
    assert held.unsafe("lead", ["a"]) == held.unsafe("lead", ["b"]) == []
    (why,) = held.unsafe("lead", ["b", "a"])
    assert "private data (from lead), untrusted input (from a) and a way out (from b)" in why


def test_a_trifecta_that_one_member_had_alone_is_not_the_plans_doing():
    assert permissions({"lead": holding("files"), "a": holding("web shell")}).unsafe("lead", ["a"]) == []


def test_no_member_may_get_what_it_is_denied():
    held = permissions(
        {
            "lead": holding("files", denied=["db"]),
            "a": holding("", denied=["write", "Agent"]),
            "b": holding("save Agent", credentials=["db"]),
        }
    )
    assert held.unsafe("lead", ["a"]) == []
    of_host, of_guest = held.unsafe("lead", ["a", "b"])
    assert of_host.startswith("lead is denied db")
    assert of_guest.startswith("a is denied write access")


def test_an_unknown_tool_that_could_complete_the_trifecta_is_unsafe():
    held = permissions({"lead": holding("save"), "a": holding("shell"), "b": holding("save riddle")})
    assert held.unsafe("lead", ["a"]) == held.unsafe("lead", ["b"]) == []
    assert "depending on what riddle can do" in held.unsafe("lead", ["a", "b"])[0]


GRANTS = st.lists(st.sampled_from([*TOOLS, "riddle", "enigma"]), max_size=4).map(" ".join)
EFFECT_LISTS = st.lists(st.sampled_from([tool["effects"][0] for tool in TOOLS.values()]), max_size=3)


@settings(max_examples=200)
@given(GRANTS, GRANTS, st.none() | EFFECT_LISTS, EFFECT_LISTS, EFFECT_LISTS)
def test_a_firm_answer_survives_whatever_the_unknown_tools_turn_out_to_be(lead, aide, denied, riddle, enigma):
    agents, used = {} if denied is None else {"lead": {"denied": denied}}, {"lead": lead, "aide": aide}
    before = permissions(agents, used)
    after = permissions(
        agents, used, tools=TOOLS | {"riddle": {"effects": riddle}, "enigma": {"effects": enigma}}
    )
    status = permission(before.evidence("lead", "aide")).status
    assert status in ("unknown", permission(after.evidence("lead", "aide")).status)
    assert before.unsafe("lead", ["aide"]) or not after.unsafe("lead", ["aide"])
    assert status != "fail" or not before.unsafe("lead", ["aide"])


def test_the_review_example(corpus):
    system = load_system([corpus.parent / "examples" / "review.yaml"])
    held = Permissions(system, {}, {}, [])
    children = system.agents["review_lead"].delegates
    statuses = [permission(held.evidence("review_lead", child)).status for child in children]
    assert statuses == ["fail", "fail", "fail", "fail", "pass"]
