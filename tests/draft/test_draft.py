import json

import msgspec
import pytest
import yaml
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st

from auditor.cli import main
from auditor.draft import Survey, draft_description
from auditor.draft.guess import guess_effects, guess_merges
from auditor.draft.spelling import can_be_written
from auditor.evidence.permission import Permissions
from auditor.model import Crossing, ModelCall, Run, Thread, ToolCall
from auditor.system.load import load_system
from auditor.system.model import System
from auditor.system.schema import json_schema
from gates.permission import permission
from tests.conftest import ROOT
from tests.system.loading import VERSION_1, load, write


def surveyed(used, model="gpt-4.1"):
    """One run, in which the first agent calls the others."""
    threads = [
        Thread(agent, [ModelCall(model, tools=[ToolCall(tool) for tool in tools])])
        for agent, tools in used.items()
    ]
    crossings = [Crossing(0, thread.agent, index) for index, thread in enumerate(threads) if index]
    survey = Survey()
    survey.add_run(Run("run", [], threads, crossings))
    return survey


def statuses(system, used):
    parent, *children = used
    held = Permissions(
        system, {name: set(tools) for name, tools in used.items()}, {}, [(parent, c) for c in children]
    )
    return [permission(held.evidence(parent, child)).status for child in children]


DESK = {"desk": ["get_order", "send_refund"], "scout": ["search_news"], "clerk": ["save_note"]}


def test_guesses_change_nothing_until_they_are_confirmed(tmp_path):
    draft = draft_description(surveyed(DESK), System())
    unconfirmed = load(tmp_path, draft)
    assert statuses(unconfirmed, DESK) == statuses(System(), DESK) == ["unknown", "unknown"]
    assert "7 guesses are not confirmed" in unconfirmed.warnings[0]
    confirmed = load(tmp_path, draft.replace("guessed_", ""))
    assert statuses(confirmed, DESK) == ["pass", "fail"]
    assert confirmed.warnings == []


def test_a_draft_does_not_say_that_a_parent_may_write(tmp_path):
    used = {"lead": ["read_file"], "aide": ["write_file"]}
    assert statuses(load(tmp_path, draft_description(surveyed(used), System())), used) == ["unknown"]


def test_a_draft_fits_the_published_schema():
    from jsonschema import Draft7Validator

    for used in (DESK, {"main": ["Bash"], "Explore": ["Read"]}, {"main": ["Bash"], "dev": ["riddle"]}):
        draft = yaml.safe_load(draft_description(surveyed(used, "in-house"), System()))
        assert list(Draft7Validator(json.loads(json_schema())).iter_errors(draft)) == []


def test_drafting_from_a_description_keeps_all_that_it_says(tmp_path):
    def said(system):
        agents = {name: msgspec.structs.replace(each, origin=None) for name, each in system.agents.items()}
        return msgspec.structs.replace(system, agents=agents, sources=[], given_paths=[], warnings=[])

    before = load_system([VERSION_1])
    assert said(load(tmp_path, draft_description(Survey(), before))) == said(before)


def test_a_draft_of_definitions_stands_without_them(tmp_path):
    write(tmp_path, "agents/heir.md", "---\nname: heir\ndescription: x\nmaxTurns: 4\n---\n")
    write(tmp_path, "agents/scout.md", "---\nname: scout\ndescription: x\ntools: Read, WebFetch\n---\n")
    used = {"main": ["Bash"], "heir": ["WebFetch"], "scout": ["Read"], "Explore": ["WebFetch"]}
    defined = load_system([tmp_path / "agents"])
    drafted = load(tmp_path, draft_description(surveyed(used), defined))
    assert statuses(drafted, used) == statuses(defined, used) == ["fail", "pass", "fail"]
    assert (drafted.agents["heir"].budget.turns, drafted.warnings) == (4, [])


def test_a_draft_beside_its_definitions_changes_nothing_until_it_is_added_to(tmp_path):
    write(
        tmp_path, "agents/scout.md", "---\nname: scout\ndescription: x\ntools: Read\nmaxTurns: 4\n---\nLook."
    )
    defined = load_system([tmp_path / "agents"])
    draft = draft_description(surveyed({"main": ["Bash"], "scout": ["Read"]}), defined)
    assert "--system THEIR-FOLDER --system THIS-FILE" in draft

    def beside(text):
        (tmp_path / "draft.yaml").write_text(text)
        return load_system([tmp_path / "agents", tmp_path / "draft.yaml"]).agents["scout"]

    assert beside(draft) == defined.agents["scout"]
    assert beside(draft + "    refusals: [blocked]\n").origin.has_contract


def test_a_servers_hint_is_drafted_as_a_guess(tmp_path):
    tool = {"name": "peek", "annotations": {"readOnlyHint": True, "openWorldHint": True}}
    hinted = load_system([write(tmp_path, "wiki.json", json.dumps({"tools": [tool]}))])
    peek = load(tmp_path, draft_description(surveyed({"lead": ["peek"]}), hinted)).tools["peek"]
    assert (peek.effects, peek.guessed_effects) == (None, ["read_untrusted"])


def test_an_unpriced_model_is_pointed_out():
    assert "# in-house: {alias:" in draft_description(surveyed(DESK, "in-house"), System())
    assert "alias" not in draft_description(surveyed(DESK), System())


AWKWARD = [
    "no",
    "4.10",
    "null",
    "<<",
    "*a",
    "a: b",
    "a #b",
    "x\nagents: {}",
    " a ",
    "\x1b[2J",
    "a\u2028b",
    "\u201ca",
]
NAMES = st.sampled_from([*AWKWARD, "", "\ud800", "é" * 2000, "a, b", "\\"]) | st.text(max_size=6)


@given(st.dictionaries(NAMES, st.lists(NAMES, max_size=3), min_size=1, max_size=4), NAMES)
def test_names_from_traces_stay_text(tmp_path_factory, used, model):
    draft = draft_description(surveyed(used, model), System())
    assert draft.replace("\n", "").isprintable()
    system = load(tmp_path_factory.getbasetemp(), draft.encode())
    assert set(system.agents) == set(yaml.safe_load(draft)["agents"]) == set(filter(can_be_written, used))
    for name, agent in system.agents.items():
        assert set(agent.guessed_tools) == {
            tool for tool in used[name] if can_be_written(tool) and "*" not in tool
        }


@pytest.mark.parametrize(
    ("tool", "effects"),
    [
        ("get_post", ["read_private"]),
        ("postSearchResults", ["write", "send"]),
        ("mcp__tracker__create_issue", ["write", "send"]),
        ("list_emails", ["read_private", "read_untrusted"]),
        ("scrape_website", ["read_untrusted", "send"]),
        ("delete_row", ["write"]),
        ("run_python_code", ["execute"]),
        ("calculator", []),
        ("frobnicate", None),
    ],
)
def test_guesses_from_names(tool, effects):
    assert guess_effects(tool) == effects


def test_names_that_may_be_one_agent():
    seen = ["kit:reviewer", "worker_1", "worker_2", "gpt4", "other:dev", "dev"]
    assert guess_merges(seen, ["reviewer", "dev"]) == {"kit:reviewer": "reviewer", "worker_[0-9]*": "worker"}


def init(*arguments):
    return CliRunner().invoke(main, ["init", *map(str, arguments)])


def test_the_command_drafts_from_traces(tmp_path):
    result = init(ROOT / "fixtures" / "demo" / "traces.jsonl.xz", "--jobs", 1)
    assert result.exit_code == 0
    system = load(tmp_path, result.stdout)
    assert len(system.agents) == 6
    assert [len(agent.delegates) for agent in system.agents.values()] == [5, 0, 0, 0, 0, 0]


def test_the_command_never_replaces_a_file(tmp_path):
    mine = write(tmp_path, "mine.yaml", "agents: {a: }")
    result = init("--system", mine, "--output", mine)
    assert (result.exit_code, mine.read_text()) == (2, "agents: {a: }")


def test_the_command_with_nothing_to_draft_from(tmp_path):
    assert init().exit_code == 2
    result = init(write(tmp_path, "notes.txt", "hello"))
    assert (result.exit_code, result.stdout) == (3, "")


def test_the_command_prints_the_schema():
    assert json.loads(init("--schema").stdout)["required"] == ["agents"]
