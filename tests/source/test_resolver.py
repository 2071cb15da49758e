import os

import pytest

from auditor.errors import InputError
from auditor.system.load import load_system
from auditor.system.source.python.effort import MAX_STATEMENTS
from auditor.system.source.python.resolver import Resolver
from tests.source.reading import code, read, text_at, wiring
from tests.system.loading import write

START = """\
import asyncio, os
from agents import Agent, Runner
a, b, c, d = (Agent(name=each) for each in "a b c d".split())
"""


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("await run(a); await run(b)", "ab"),
        ("await run(a); await asyncio.gather(run(b), run(c)); await run(d)", "ab ac bd cd"),
        ("await run(a)\nif x: await run(b)\nelse: await run(c)\nawait run(d)", "ab ac bd cd"),
        ("await run(a)\nif x: return\nawait run(b)", "ab"),
        ("await run(a)\nif 1 > 2: await run(b)", ""),
        ("while True:\n await run(a)\n if x: break\n await run(b)\nawait run(c)", "ab ba ac"),
        ("while input():\n await run(a)\n await run(b)", "ab"),
        ("for each in x:\n await run(a)\n await run(b)", "ab"),
        ("for _ in range(x):\n await run(a)\n await run(b)", "ab ba"),
        ("for each in [c, b, a]: await run(each)", "cb ba"),
        ("await run(a); await run({'x': b, 'y': c}[x])", "ab ac"),
        ("await run(a); await run(x); await run(b)", ""),
        ("try: await run(a)\nexcept Exception: await run(b)", "ab"),
        ("await run(a)\nmatch x:\n case 1: await run(b)\n case _: await run(c)", "ab ac"),
    ],
)
def test_stages_follow_the_order_of_runs(tmp_path, body, expected):
    indented = "\n".join(f"    {line}" for line in body.split("\n"))
    helper = "async def run(agent): return await Runner.run(agent, '')\n"
    system = read(tmp_path, f"{START}{helper}async def main(x):\n{indented}\n")
    assert wiring(system) == {f"{first} then {second}" for first, second in expected.split()}


def test_names_resolve_across_files_factories_and_subclasses(tmp_path):
    system = read(
        tmp_path,
        src__app__INIT="",
        src__app__agents__INIT="from .base import *\nfrom . import team as staff\n",
        src__app__agents__base="""
            from agents import Agent
            class Ours(Agent):
                def __init__(self, title, **more):
                    super().__init__(name=title.title(), model="gpt-4o", **more)
        """,
        src__app__agents__team="""
            import yaml
            from pathlib import Path
            from app.agents import Ours
            SPECS = yaml.safe_load((Path(__file__).parent / "team.yaml").read_text())
            TEAM = {k: Ours(f"{k} desk", instructions=open(v["prompt"]).read()) for k, v in SPECS.items()}
        """,
        src__app__agents__team_yaml="tax: {prompt: tax.md}\nlaw: {prompt: missing.md}\n",
        src__app__agents__tax_md="Know the tax code.",
        run="""
            import app.agents
            lead = app.agents.Ours("lead", tools=[each.as_tool() for each in app.agents.staff.TEAM.values()])
        """,
    )
    assert wiring(system) == {"Lead calls Tax Desk", "Lead calls Law Desk"}
    assert [system.agents[name].origin.instructions_chars for name in ("Tax Desk", "Law Desk")] == [18, None]
    assert code(system, "Lead").model.shared_with == ["Law Desk", "Tax Desk"]


def test_a_projects_own_agents_folder_stands_beside_the_library(tmp_path):
    system = read(
        tmp_path,
        "from agents import Agent\nfrom agents.writer import writer\nAgent(name='lead', handoffs=[writer])",
        agents__writer="from agents import Agent\nwriter = Agent(name='writer')",
    )
    assert wiring(system) == {"lead hands to writer"}


def test_one_variable_in_two_files_is_two_agents(tmp_path):
    made = "from pydantic_ai import Agent\nagent = Agent(instructions='%s')"
    assert set(read(tmp_path, billing=made % "Bill.", refunds=made % "Refund.").agents) == {
        "billing",
        "refunds",
    }


def test_a_factory_called_twice_for_one_agent_makes_one(tmp_path):
    system = read(
        tmp_path,
        """
        from strands import Agent
        def make(prompt): return Agent(system_prompt=prompt)
        writer, critic = make("Write."), make("Judge.")
        def serve(): again = make("Write.")
        """,
    )
    assert set(system.agents) == {"writer", "critic"}


@pytest.mark.parametrize(
    ("given", "model", "literal"),
    [
        ('"gpt-4o"', "gpt-4o", True),
        ("MODEL", "gpt-4o", True),
        ('LitellmModel(model="gpt-4o")', "gpt-4o", True),
        ('os.getenv("M", "gpt-4o")', "gpt-4o", False),
        ('os.getenv("M") or "gpt-4o"', "gpt-4o", False),
        ('"gpt-" + "4o"', "gpt-4o", False),
        ('os.environ["M"]', None, None),
        ('"o3" if flag else "gpt-4o"', None, None),
        ('f"openai/{name}"', None, None),
    ],
)
def test_a_model_is_literal_only_where_one_string_sets_it(tmp_path, given, model, literal):
    system = read(tmp_path, f'{START}é = MODEL = "gpt-4o"\nAgent(name="é", model={given})')
    found = code(system, "é").model
    assert (system.agents["é"].model, found and found.literal) == (model, literal)
    assert not literal or text_at(found.at) == '"gpt-4o"'


def test_a_limit_counts_only_if_it_holds_wherever_the_agent_runs(tmp_path):
    system = read(
        tmp_path,
        START + "Runner.run_sync(a, max_turns=3)\nRunner.run_sync(a)\nRunner.run_sync(b, max_turns=3)",
    )
    assert (system.agents["a"].budget, system.agents["b"].budget.turns) == (None, 3)


def test_a_tool_that_depends_on_a_setting_makes_the_tools_unknown(tmp_path):
    text = (
        START
        + "def one(): ...\ntools = []\nif os.getenv('X'): tools.append(one)\nAgent(name='e', tools=tools)"
    )
    system = read(tmp_path, text)
    assert (system.agents["e"].tools, list(code(system, "e").tools_at)) == (None, ["one"])


def test_what_is_not_resolved_is_listed_and_not_invented(tmp_path):
    text = START + "def make(name): return Agent(name=name)\nAgent(name='e', handoffs=load())\n"
    system = read(tmp_path, text, other="class Agent: ...\nAgent(name='no')")
    assert set(system.agents) == set("abcde")
    assert [(each.line, each.reason) for each in system.unresolved] == [
        (4, "which agents this makes is only known at run time."),
        (5, "an agent that this hands off to is only known at run time."),
    ]


def test_tests_and_copies_of_libraries_are_skipped_and_a_broken_file_is_a_warning(tmp_path):
    stray = "from crewai import Agent\nAgent(role='stray')"
    copy = {f"lib__crewai__{name}": stray for name in ("crew", "task", "process")}
    write(tmp_path, "env/pyvenv.cfg", "")
    system = read(tmp_path, START, tests__a=stray, test_b=stray, env__c=stray, broken="x = 1\ndef (", **copy)
    assert set(system.agents) == set("abcd")
    assert len(system.warnings) == 1
    assert "broken.py:2: does not parse" in system.warnings[0]


def test_nothing_is_run_and_nothing_outside_the_folder_is_read(tmp_path):
    write(tmp_path, "secret.md", "outside")
    app = tmp_path / "app"
    app.mkdir()
    os.symlink(tmp_path / "secret.md", app / "link.md")  # noqa: PTH211
    text = f"{START}open({str(tmp_path / 'ran')!r}, 'w').write('x')\n"
    text += "Agent(name='e', instructions=open('../secret.md').read() + open('link.md').read())"
    assert read(app, text).agents["e"].origin.instructions_chars is None
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    "text",
    [
        "def f(x): return f(x) + f(x)\nf(1)",
        "".join(f"def f{n}(x): return [f{n + 1}(x), f{n + 1}(x), Runner.run_sync(a)]\n" for n in range(18))
        + "f0(1)",
        "x = 'ab'\n" + "x = x + x\n" * 80 + "y = [1]\n" + "y = y + y\n" * 80 + "z = 9\n" + "z = z * z\n" * 80,
        "r = range(20)\n[1 for i in r for j in r for k in r for l in r for m in r for n in r]",
        "x = " + " + ".join(["1"] * 900),
        "a.handoffs = x = [a]\nx.append(x)\nAgent(name='a', tools=x, instructions=x, output_type=x, model=x)",
    ],
    ids=["recursion", "doubling calls", "doubling values", "nested loops", "deep", "cycles"],
)
def test_the_work_is_bounded(tmp_path, monkeypatch, text):
    followed = []
    spend = Resolver.can_afford
    monkeypatch.setattr(Resolver, "can_afford", lambda self: followed.append(1) or spend(self))
    assert set(read(tmp_path, START + text).agents) == set("abcd")
    assert len(followed) < 12 * MAX_STATEMENTS


@pytest.mark.parametrize("encoding", ["utf-8-sig", "latin-1"])
def test_files_as_editors_save_them(tmp_path, encoding):
    text = (
        "# coding: latin-1\n" * (encoding == "latin-1")
        + "from agents import Agent\nAgent(name='é', model='o3')\n"
    )
    write(tmp_path, "main.py", text.replace("\n", "\r\n").encode(encoding))
    at = code(load_system([tmp_path]), "é").model.at
    assert (at.column, at.end_column) == (22, 26)


def test_one_file_reads_only_what_it_reaches(tmp_path):
    read(tmp_path, START, other="from agents import Agent\nAgent(name='e')")
    assert set(load_system([tmp_path / "other.py"]).agents) == {"e"}
    with pytest.raises(InputError, match="makes no agent"):
        load_system([write(tmp_path, "plain.py", "x = 1")])


def test_a_coding_agents_definitions_win_and_say_so(tmp_path):
    write(tmp_path, ".claude/agents/helper.md", "---\nname: helper\ndescription: Helps.\n---\n")
    system = read(tmp_path, START)
    assert set(system.agents) == {"main", "helper"}
    assert "name its own folder" in system.warnings[0]


def test_a_description_adds_to_the_source(tmp_path):
    read(tmp_path / "app", START + "a.handoffs = [b]")
    system = load_system([tmp_path / "app", write(tmp_path, "more.yaml", "agents: {b: {denied: [send]}}")])
    assert (wiring(system), system.agents["b"].denied) == ({"a hands to b"}, ["send"])
    assert code(system, "b").at.line == 3


def test_the_syntax_of_python_3_12_is_read_on_any_version(tmp_path):
    text = (
        "from agents import Agent\ntype Names = list[str]\nclass Box[T]: ...\n"
        'def first[T: int](x): return f"{x["é"]} {"\\n".join(f"{y["k"]}" for y in x)} {{" # it\'s\n'
        "Agent(name='a', instructions=f\"{d[\"é\"]}\", model='o3')\n"
    )
    system = read(tmp_path, text)
    assert (system.warnings, text_at(code(system, "a").model.at)) == ([], "'o3'")


def test_where_no_agent_is_found_a_broken_file_is_named(tmp_path):
    with pytest.raises(InputError, match=r"main\.py:2: does not parse"):
        read(tmp_path, "from agents import Agent\nAgent(")


def test_an_applications_own_markdown_agents_do_not_hide_its_source(tmp_path):
    write(tmp_path, "config/agents/helper.md", "---\nname: helper\ndescription: Helps.\n---\n")
    assert set(read(tmp_path, START).agents) == set("abcd")


def test_subclasses_with_one_template_are_different_agents(tmp_path):
    system = read(
        tmp_path,
        """
        from strands import Agent
        class Base:
            def __init__(self): self.agent = Agent(system_prompt=f"You are {load()}.")
            def close(self): ...
        class Coder(Base): ...
        class Tester(Base): ...
        Coder().agent("go"), Tester().agent("go"), Coder()
        """,
    )
    assert wiring(system) == {"Coder then Tester"}
    assert len(system.agents) == 2


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-32", "cp1252"])
def test_a_prompt_file_is_decoded_and_a_guess_gets_a_warning(tmp_path, encoding):
    write(tmp_path, "names.yaml", "# ours\r\nlead: Rédacteur\r\n".encode(encoding))
    system = read(tmp_path, START + "import yaml\nAgent(name=yaml.safe_load(open('names.yaml'))['lead'])")
    assert "Rédacteur" in system.agents
    warned = [warning for warning in system.warnings if "names.yaml:2: is not valid UTF-8" in warning]
    assert len(warned) == (1 if encoding == "cp1252" else 0)
