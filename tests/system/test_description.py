import bz2
import contextlib
import gzip
import json
import lzma

import msgspec
import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from auditor.errors import InputError
from auditor.system.load import load_system
from auditor.system.model import Budget, Ignore, Paths, System
from tests.system.loading import VERSION_1, errors, load, write

TEXT = VERSION_1.read_text()


def content(system):
    """Without the places, which differ between spellings."""
    agents = {name: msgspec.structs.replace(agent, origin=None) for name, agent in system.agents.items()}
    return msgspec.structs.replace(system, agents=agents, sources=[], given_paths=[], warnings=[])


def test_no_paths_is_no_description():
    assert load_system([]) == System()


def test_a_version_1_description_opens():
    system = load_system([VERSION_1])
    reader = system.agents["mail_reader"]
    assert reader.budget == Budget(turns=12, tool_calls=30, tokens=400_000, seconds=90.5, errors=3)
    assert reader.paths == Paths(read=["mail/**"], write=[])
    assert reader.returns == {"type": "object", "required": ["status", "request", "coverage"]}
    assert (reader.origin.file, reader.origin.line) == (str(VERSION_1), 23)
    assert system.agents["desk"].expects == {"mail_reader": 2}
    assert system.tools["ask_human"].effects == []
    assert system.models["prod-large"].keeps_reasoning is False
    assert (system.gates.incident_rate, system.policy.max_time_increase) == (0.05, 1.5)
    assert system.ignore == [Ignore("missing-budget", "It makes one call.", "archivist")]
    assert len(system.warnings) == 1
    assert "2 guesses are not confirmed" in system.warnings[0]


@pytest.mark.parametrize(
    "saved",
    [
        TEXT.encode("utf-8-sig"),
        TEXT.encode("utf-16"),
        TEXT.encode("utf-16-le"),
        TEXT.encode("utf-16-be"),
        TEXT.encode("utf-32"),
        TEXT.replace("\n", "\r\n").encode(),
        TEXT.replace("\n", "\r").encode(),
        TEXT.replace("  ", "\t").encode(),
        TEXT.replace(": ", ":\t").replace("\n", "\t\n").encode(),
        TEXT.replace(" ", "\u00a0").encode(),
        f"---\n{TEXT}---\n".encode(),
        json.dumps(yaml.safe_load(TEXT), indent="\t").encode(),
        json.dumps(yaml.safe_load(TEXT), separators=(",", ":")).encode(),
        yaml.safe_dump(yaml.safe_load(TEXT)).encode(),
    ],
    ids=range(14),
)
def test_every_way_of_saving_gives_the_same_system(tmp_path, saved):
    assert content(load(tmp_path, saved)) == content(load_system([VERSION_1]))


def test_scalars_mean_what_their_key_wants(tmp_path):
    system = load(
        tmp_path,
        """
        name: 4.10
        agents:
          no:
            model: 2024-08-06
            refusals: [no, off, 1:30]
            tools: read_file, Agent(a, b)
            budget: {turns: 010, tokens: 4e5, seconds: "90"}
            returns: {required: [no], properties: {on: {enum: [yes, 1e-6, true, null, "1"]}}}
        models: {4.10: {input_usd_per_mtok: 1e-6, keeps_reasoning: no}}
        """,
    )
    agent = system.agents["no"]
    assert (system.name, agent.model, agent.refusals) == ("4.10", "2024-08-06", ["no", "off", "1:30"])
    assert agent.tools == ["read_file", "Agent(a, b)"]
    assert agent.budget == Budget(turns=10, tokens=400_000, seconds=90)
    assert agent.returns == {
        "required": ["no"],
        "properties": {"on": {"enum": ["yes", 1e-6, True, None, "1"]}},
    }
    assert system.models["4.10"].input_usd_per_mtok == 1e-6
    assert system.models["4.10"].keeps_reasoning is False


def test_empty_is_unknown_and_an_empty_list_is_none(tmp_path):
    agents = load(tmp_path, "agents:\n  a:\n  b: {tools: }\n  c: {tools: []}\n").agents
    assert [agent.tools for agent in agents.values()] == [None, None, []]


def test_json_escapes_beyond_the_basic_plane(tmp_path):
    assert list(load(tmp_path, json.dumps({"agents": {"🦉": {}}})).agents) == ["🦉"]


def test_merge_keys_yield_to_own_keys(tmp_path):
    text = "x-base: &base {model: small, tools: [Read]}\nagents:\n  a: {model: large, <<: *base}\n"
    agent = load(tmp_path, text).agents["a"]
    assert (agent.model, agent.tools) == ("large", ["Read"])


def test_all_errors_come_at_once_in_order(tmp_path):
    found = errors(
        tmp_path,
        """
        tools:
          post: {effects: [wirte]}
        agents:
          lead:
            delegates:
              - reveiwer
            denied: [read_untrustd]
            budgte: {}
            turns: 3
          reviewer: {budget: {turns: 0}}
          lead: {}
        gates: {incident_rate: 2}
        ignore: [{rule: missing-budget}]
        """,
    )
    expected = [
        ("2: tools.post.effects:", "Did you mean 'write'?"),
        ("6: agents.lead.delegates:", "Did you mean 'reviewer'?"),
        ("7: agents.lead.denied:", "Did you mean 'read_untrusted'?"),
        ("8: agents.lead:", "Did you mean 'budget'?"),
        ("9: agents.lead:", "belongs under `budget`"),
        ("10: agents.reviewer.budget.turns:", "at least 1"),
        ("11:", "already given on line 4"),
        ("12: gates.incident_rate:", "could mean 2% or 200%"),
        ("13: ignore:", "`reason` is missing"),
    ]
    for line, (start, words) in zip(found, expected, strict=True):
        assert line.startswith(start)
        assert words in line


def agent(body):
    return f"agents:\n  a:\n    {body}\n"


@pytest.mark.parametrize(
    ("text", "line", "words"),
    [
        ("version: 2\nagents: {}\nnew_key: 1\n", 1, "Upgrade boundary-audit"),
        ("name: x\n", 1, "`agents` is missing"),
        ("- a\n- b\n", 1, "is not a description"),
        ("agents:\n  - a\n", 2, "with no dash"),
        ("agents: {}\n---\nagents: {}\n", 3, "second YAML document"),
        ("agents: {}\nruns_per_month: 3,000\n", 2, "digits only"),
        ("agents: {}\nruns_per_month: 3.000\n", 2, "Write 3 or 3000"),
        ("agents: {}\nruns_per_month: .nan\n", 2, "expected a number"),
        ("agents: {}\nruns_per_month: 1e999\n", 2, "expected a number"),
        ("agents: {}\ngates: {compression_ratio: 0.5}\n", 2, "at least 1"),
        ("agents: {}\ngates: {incident_rate: 120%}\n", 2, "at most 100%"),
        ("agents: {}\ngates: {few_crossings: 30}\n", 2, "above many_crossings"),
        ("agents: {}\npolicy: {max_agent_cost_usd: {a: 1,50}}\n", 2, "no comma inside a number"),
        ("agents:\n  a:\n\t\ttools: []\n", 3, "indented with a tab"),
        ("agents:\n\u3000a: {}\n", 2, "special space"),
        ("```yaml\nagents: {}\n```\n", 1, "Markdown code block"),
        ('{\n// ours\n"agents": {}}', 3, "start it with #"),
        ('{"tools": [\n{"name": "a", "inputSchema": {}},]}', 2, "not valid JSON"),
        ("agents:\n  \u201ca\u201d: {}\n", 2, "curly quotes"),
        (b"agents: {}\nname: caf\xe9\n", 2, "Save it as UTF-8"),
        ("agents: {}\nname: \x07\n", 2, "U+0007"),
        ("agents: &a {b: *a}\n", 1, "no finished anchor"),
        ("agents: !!python/object/apply:os.getcwd {}\n", 1, "is not supported"),
        (agent("tools: [\u201cRead\u201d]"), 3, "curly quotes"),
        (agent("tools: none"), 3, "[] for none"),
        (agent("tools: [a, b"), 4, "from line 3 on"),
        (agent("tools:\n      -a\n      -b"), 4, "expected a list"),
        (agent("question: 'open"), 3, "Close the quote"),
        (agent("question: a: b"), 3, "quote text"),
        (agent('module: "C:\\Users"'), 3, "single quotes"),
        (agent("paths: {read: [**/*.py]}"), 3, "quote"),
        (agent("budget: {tokens: 400,000}"), 3, "no comma inside a number"),
        (agent("budget: {turns:12}"), 3, "space after each colon"),
        (agent("budget: {turns: 2.5}"), 3, "whole number"),
        (agent("budget: {turns: true}"), 3, "whole number"),
        (agent("returns: result.json"), 3, "Write it in place"),
        (agent("returns:\n      properties:\n        a: {type: strnig}"), 5, "properties.a.type"),
        (agent("returns: {required: status}"), 3, "not a valid JSON Schema"),
        (agent("returns: {pattern: '('}"), 3, "not a valid JSON Schema"),
        (agent("returns: {$schema: [1]}"), 3, "not a valid JSON Schema"),
        (agent("returns: {$ref: other.json}"), 3, "nothing is fetched"),
        (agent("returns: {$ref: '#/$defs/a'}"), 3, "points at nothing"),
        (agent("returns: {allOf: [{$ref: '#'}]}"), 3, "leads back to itself"),
    ],
)
def test_a_fault_has_its_line_and_a_remedy(tmp_path, text, line, words):
    (found,) = errors(tmp_path, text)
    assert found.startswith(f"{line}: ")
    assert words in found


def test_a_recursive_schema_is_fine(tmp_path):
    system = load(tmp_path, agent("returns: {properties: {parts: {items: {$ref: '#'}}}}"))
    assert system.agents["a"].returns["properties"]["parts"] == {"items": {"$ref": "#"}}
    assert system.warnings == []


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (agent("returns: {requried: [a]}"), "Did you mean 'required'?"),
        (agent("denied: [launch_rocket]"), "is no effect, nor a described tool"),
        ("tools: {get_order: {}}\n" + agent("tools: [get_ordr]"), "Did you mean 'get_order'?"),
        ("agents: {reviewer: }\nignore: [{rule: r, agent: reviewr, reason: x}]", "Did you mean 'reviewer'?"),
        ("agents: {reviewer: }\npolicy: {max_agent_cost_usd: {reviewr: 1}}", "Did you mean 'reviewer'?"),
    ],
)
def test_a_likely_slip_is_a_warning(tmp_path, text, words):
    (warning,) = load(tmp_path, text).warnings
    assert words in warning


def test_built_in_agents_and_tools_need_no_entry(tmp_path):
    assert load(tmp_path, agent("{delegates: [Explore], denied: [Write, 'Bash(rm *)']}")).warnings == []


LAUGHS = "x-0: &a0 [x]\n" + "".join(f"x-{n}: &a{n} [{f'*a{n - 1}, ' * 9}]\n" for n in range(1, 30))
DEEP_ALIASES = "x-0: &a0 [x]\n" + "".join(f"x-{n}: &a{n} [*a{n - 1}]\n" for n in range(1, 2000))


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (LAUGHS, "aliases are written out"),
        (DEEP_ALIASES, "nested more than 64"),
        ("[" * 100_000, "nested more than 64"),
        ("# padding\n" * 100_001, "more than 1,000,000 characters"),
        (b" " * 20_000_001, "larger than 20 MB"),
        ("# only a comment\n", "is empty"),
        ('{"resourceSpans": []}', "give it without --system"),
        ('{"mcpServers": {}}', "tools/list"),
    ],
    ids=range(8),
)
def test_a_file_past_a_limit_or_of_another_kind_is_refused(tmp_path, text, words):
    (found,) = errors(tmp_path, text)
    assert words in found


def test_a_flood_of_errors_is_cut_short(tmp_path):
    found = errors(tmp_path, "agents: {}\n" + "".join(f"key{n}: 1\n" for n in range(150)))
    assert (len(found), found[-1]) == (101, "... and 50 more.")


def test_errors_of_several_files_come_together(tmp_path):
    with pytest.raises(InputError, match=r"(?s)a\.yaml:1: .*unknown key.*gone\.yaml: there is no such file"):
        load_system([write(tmp_path, "a.yaml", "agnets: {}"), tmp_path / "gone.yaml"])


def test_of_two_descriptions_the_later_wins_key_by_key(tmp_path):
    first = write(tmp_path, "b.yaml", agent("{model: small, budget: {turns: 3}, returns: {type: array}}"))
    second = write(tmp_path, "a.yaml", agent("{model: large, budget: {tokens: 9}, returns: {title: t}}"))
    merged = load_system([first, second]).agents["a"]
    assert (merged.model, merged.budget, merged.returns) == ("large", Budget(3, tokens=9), {"title": "t"})


PIECES = [
    "",
    "[",
    "]",
    "{",
    "}",
    ":",
    ": ",
    "- ",
    "\n",
    "\t",
    "*limits",
    "&a ",
    "~",
    '"',
    "? ",
    "<<: ",
    "[[1]]",
]


@settings(max_examples=150)
@given(
    st.lists(st.tuples(st.integers(0, len(TEXT)), st.integers(0, 12), st.sampled_from(PIECES)), max_size=3)
)
def test_no_edit_crashes_the_loader(tmp_path_factory, edits):
    text = TEXT
    for at, removed, piece in edits:
        text = text[:at] + piece + text[at + removed :]
    with contextlib.suppress(InputError):
        assert isinstance(load(tmp_path_factory.getbasetemp(), text), System)


@pytest.mark.parametrize("compress", [bz2.compress, gzip.compress, lzma.compress])
def test_a_compressed_description_is_named_as_such(tmp_path, compress):
    with pytest.raises(InputError, match="is compressed"):
        load_system([write(tmp_path, "system.yaml", compress(b"agents: {}"))])
