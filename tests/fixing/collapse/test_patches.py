"""What a collapse removes, what it leaves, and what it says."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from auditor.fixing.collapse.edits import Edits
from auditor.fixing.collapse.strings import extend
from auditor.fixing.collapse.syntax import SourceFile, parse
from auditor.system.load import load_system
from tests.fixing.collapse.apps import TOOLS, App

BEFORE = '''\
"""The café's team."""

import json  # unused before, so it stays

from langchain.agents import create_agent
from langchain.tools import tool

from tools import diff, lint

SMALL = "openai:gpt-5-mini"

# The agents

# The style reviewer is cheap.
style = create_agent(SMALL, [diff, lint], name="style", system_prompt="Check the names, é.")


@tool
def ask_style(brief: str) -> str:
    """Ask."""
    return style.invoke({"messages": [("user", f"Look closely at {brief}")]})["messages"][-1].text


lead = create_agent(
    "openai:gpt-5",
    name="lead",
    system_prompt=(
        "Lead the review. "
        "Start with ask_style."
    ),
    tools=[
        diff,  # first
        ask_style,
    ],
)'''
AFTER = '''\
"""The café's team."""

import json  # unused before, so it stays

from langchain.agents import create_agent

from tools import diff, lint

# The agents


lead = create_agent(
    "openai:gpt-5",
    name="lead",
    system_prompt=(
        "Lead the review. "
        "Start with ask_style."
        "\\n\\n## Checklist: style\\n"
        "Do this yourself, in place of calling ask_style.\\n"
        "Check the names, é.\\n"
        "The request was: Look closely at ..."
    ),
    tools=[
        diff,  # first
        lint,
    ],
)'''
TEAM = """\
from agents import Agent
from tools import diff, lint

style = Agent(name="style", instructions="Check the names.", tools=[lint])
lead = Agent(name="lead", instructions="Lead the review.", tools=[diff, style.as_tool("ask_style", "Ask.")])
"""


@pytest.mark.parametrize(("mark", "ending"), [("", "\n"), ("\ufeff", "\r\n")])
def test_every_other_byte_stays(tmp_path, mark, ending):
    app = App(tmp_path, TOOLS)
    (tmp_path / "team.py").write_bytes((mark + BEFORE.replace("\n", ending)).encode())
    fix = app.collapse()
    assert app.text("team.py") == mark + AFTER.replace("\n", ending)
    (step,) = fix.patched
    assert "lead gains lint, to do the work of style." in step.widenings
    assert step.notes == ["style ran on openai:gpt-5-mini. Its work now runs on openai:gpt-5."]
    assert [(found.agent, found.file, found.lines) for found in fix.mentions] == [
        ("ask_style", "team.py", [17])
    ]


def test_one_child_is_patched_and_another_refused(tmp_path):
    source = TEAM.replace("lead = ", 'docs = Agent(name="docs", instructions="Read.", hooks=Log())\nlead = ')
    app = App(tmp_path, TOOLS | {"team.py": source.replace("[diff, ", '[diff, docs.as_tool("a", "b"), ')})
    fix = app.ask("docs,style")
    assert fix.patched_changes == [edit.id for edit in fix.edits] == ["collapse:style"]
    (step,) = fix.by_hand
    assert (step.change, step.reason_code) == ("collapse:docs", "own_behaviour")
    # The work order builds on the patch.
    assert step.merges[0].prompt.endswith("Check the names.\n\n## Checklist: docs\nRead.")
    assert step.merges[0].delete[0] == "team.py:4"


def test_a_child_stays_for_another_parent(tmp_path):
    other = 'other = Agent(name="other", instructions="Help.", tools=[style.as_tool("ask_style", "Ask.")])\n'
    app = App(tmp_path, TOOLS | {"team.py": TEAM + other})
    fix = app.collapse("lead:style")
    assert "style stays, since other still needs it." in fix.patched[0].notes
    assert (app.load().tool_names, app.load("team:other").tool_names) == (["diff", "lint"], ["ask_style"])
    again = app.ask("other:style")
    assert b"-style = Agent" in again.patch


def test_a_child_of_two_parents_is_collapsed_into_both(tmp_path):
    other = 'other = Agent(name="other", instructions="Help.", tools=[style.as_tool("ask_style", "Ask.")])\n'
    app = App(tmp_path, TOOLS | {"team.py": TEAM + other})
    app.collapse()
    assert "Check the names." in app.load("team:other").prompt
    assert sorted(load_system([tmp_path]).agents) == ["lead", "other"]


@pytest.mark.parametrize(
    ("children", "tools"), [("style,inner", ["diff", "lint"]), ("style", ["ask_inner", "diff"])]
)
def test_a_childs_own_child_moves_up_or_is_collapsed_too(tmp_path, children, tools):
    inner = 'inner = Agent(name="inner", instructions="Run the linter.", tools=[lint])\n'
    source = TEAM.replace("tools=[lint]", 'tools=[inner.as_tool("ask_inner", "Ask.")]')
    app = App(tmp_path, TOOLS | {"team.py": source.replace("style = ", f"{inner}style = ")})
    app.collapse(children)
    assert app.load().tool_names == tools
    assert ("Run the linter." in app.load().prompt) == ("inner" in children)


@pytest.mark.parametrize(
    "files",
    [
        {"team.py": TEAM, "tests/test_style.py": "from team import style\n\nassert style.name\n"},
        {"team.py": TEAM, "tests/test_style.py": 'patch("team.style")\n'},
        {"team.py": TEAM + 'if __name__ == "__main__":\n    print(style.name)\n'},
    ],
)
def test_a_child_stays_for_its_tests(tmp_path, files):
    app = App(tmp_path, TOOLS | files)
    fix = app.collapse()
    assert "stays, since a test or a `__main__` block uses it" in fix.patched[0].notes[-1]
    assert app.load("team:style").tool_names == ["lint"]


def test_a_child_that_is_still_passed_round_stays_and_is_named(tmp_path):
    source = TEAM.replace("lead = ", "def make(style):\n    return ") + "lead = make(style)\n"
    fix = App(tmp_path, TOOLS | {"team.py": source}).collapse()
    assert "Its definition at `team.py:4` stays, since other code refers to it." in fix.patched[0].notes[-1]


@pytest.mark.parametrize("module", ["test_style", "pkg.tests.agent"])
def test_a_module_that_is_named_like_a_test_is_read_if_code_imports_it(tmp_path, module):
    child, parent = TEAM.split("lead = ")
    files = {
        "pkg/__init__.py": "",
        f"{module.replace('.', '/')}.py": child,
        "test_other.py": child.replace("style", "other"),
        "team.py": f"from agents import Agent\nfrom {module} import style\nfrom tools import diff\n"
        f"\nlead = {parent}",
    }
    App(tmp_path, TOOLS | files).collapse()
    assert list(load_system([tmp_path]).agents) == ["lead"]


def test_a_child_stays_for_the_demonstration_in_its_own_module(tmp_path):
    files = {
        "style.py": """
        from strands import Agent, tool


        @tool
        def ask_style(query):
            with tracer.span("style"):
                return str(Agent(name="style", system_prompt="Check the names.")(query)) or "Nothing."


        if __name__ == "__main__":
            print(ask_style("Only a demonstration"))
        """,
        "team.py": """
        from strands import Agent
        from style import ask_style

        lead = Agent(name="lead", system_prompt="Lead the review.", tools=[ask_style])
        """,
    }
    app = App(tmp_path, files)
    assert app.collapse().patched[0].places == ["team.py"]
    assert app.load().prompt.endswith("Check the names.")


def test_a_child_that_a_setting_serves_stays(tmp_path):
    app = App(tmp_path, TOOLS | {"team.py": TEAM, "langgraph.json": '{"graphs": {"a": "./team.py:style"}}'})
    app.collapse()
    assert app.load("team:style").prompt == "Check the names."


def test_what_importing_the_child_did_is_still_done(tmp_path):
    child, parent = TEAM.split("lead = ")
    files = {
        "style.py": f"import tools\n{child}tools.READY = True\n",
        "team.py": "from agents import Agent\nfrom style import style\nfrom tools import diff\n"
        f"\nlead = {parent}",
    }
    app = App(tmp_path, TOOLS | files)
    app.collapse()
    assert app.load("team:diff.__globals__['READY']")


def test_a_call_that_may_have_effects_is_not_removed_with_the_child(tmp_path):
    source = TEAM.replace("style = ", "handle = start_server()\nstyle = ").replace(
        "[lint]", "[lint], model=handle"
    )
    app = App(tmp_path, TOOLS | {"team.py": source})
    app.collapse()
    assert "handle = start_server()" in app.source()


def test_a_prompt_that_the_environment_can_change_is_not_copied(tmp_path, monkeypatch):
    prompts = (
        'import os\n\nLEAD = "Lead the review."\nSTYLE = os.getenv("STYLE_PROMPT", "Check the names.")\n'
    )
    source = TEAM.replace('"Check the names."', "STYLE").replace('"Lead the review."', "LEAD")
    app = App(tmp_path, TOOLS | {"team.py": prompts + source})
    app.collapse()
    monkeypatch.setenv("STYLE_PROMPT", "Check the tabs.")
    assert app.load().prompt.endswith("Check the tabs.")


def test_a_variable_that_is_used_again_for_the_parent_is_not_mistaken(tmp_path):
    source = TEAM.replace('"Check the names."', "prompt").replace('"Lead the review."', "prompt")
    source = source.replace("style = ", 'prompt = f"Check the {2} names."\nstyle = ')
    app = App(
        tmp_path, TOOLS | {"team.py": source.replace("lead = ", 'prompt = "Lead the review."\nlead = ')}
    )
    app.collapse()
    assert app.load().prompt.endswith("ask_style.\nCheck the 2 names.")


def test_braces_do_not_enter_a_template(tmp_path):
    source = TEAM.replace('"Lead the review."', 'Path(__file__).with_name("lead.md").read_text().format()')
    source = "from pathlib import Path\n" + source.replace("the names", "{names}")
    app = App(tmp_path, TOOLS | {"team.py": source, "lead.md": "Lead the review.\n"})
    app.collapse()
    assert app.load().prompt.endswith("Check {names}.")


def test_computed_instructions_are_registered_with_the_parent(tmp_path):
    source = """
    from pydantic_ai import Agent

    lead = Agent("openai:gpt-5", name="lead", instructions="Lead the review.")
    style = Agent("openai:gpt-5", name="style", instructions="Check the names.")


    @style.instructions
    def house_rules(ctx) -> str:
        return f"Follow {ctx.deps.guide}."


    @lead.tool
    async def ask_style(ctx, brief: str) -> str:
        return (await style.run(brief, deps=ctx.deps)).output
    """
    app = App(tmp_path, {"team.py": source})
    app.collapse()
    assert [function.__name__ for function in app.load().computed] == ["house_rules"]


def test_unnamed_agents_keep_their_names_as_others_go(tmp_path):
    tool = '@tool\ndef {0}(q):\n    agent = Agent(system_prompt="Check {0}.")\n    return agent(q)\n'
    tools = "\n\n".join(map(tool.format, ("style", "docs", "speed")))
    lead = 'lead = Agent(system_prompt="Lead the review.", tools=[style, docs, speed])\n'
    app = App(tmp_path, {"team.py": f"from strands import Agent, tool\n\n\n{tools}\n\n{lead}"})
    app.collapse("style,docs")
    assert app.load().tool_names == ["speed"]


def test_only_the_childs_row_leaves_a_table(tmp_path):
    source = """
    from agents import Agent
    from tools import diff, lint

    TOPICS = [("docs", "comments", [diff]), ("style", "names", [lint]), ("speed", "loops", [diff])]


    def reviewer(name, topic, tools):
        return Agent(name=name, instructions=f"Check the {topic}.", tools=tools).as_tool(f"ask_{name}", "")


    lead = Agent(name="lead", instructions="Lead.", tools=[diff, *(reviewer(*row) for row in TOPICS)])
    """
    app = App(tmp_path, TOOLS | {"team.py": source})
    app.collapse("style,speed")
    assert app.load().tool_names == ["ask_docs", "diff", "lint"]
    assert "Check the loops." in app.load().prompt


DESCRIPTION = """\
version: 1
agents:
  lead:
    tools: [diff]  # reads only
    delegates: [style]
    expects: {style: 1}
  style:
    tools: [lint]
    credentials: [LINT_KEY]
policy:
  max_agent_cost_usd:
    lead: 2
    style: 1
"""


def test_the_description_follows_the_source(tmp_path):
    app = App(tmp_path, TOOLS | {"team.py": TEAM, "system.yaml": DESCRIPTION})
    app.collapse()
    assert app.text("system.yaml") == (
        "version: 1\nagents:\n  lead:\n    tools: [diff, lint]  # reads only\n    delegates: []\n"
        "    credentials: [LINT_KEY]\npolicy:\n  max_agent_cost_usd:\n    lead: 2\n"
    )
    assert list(load_system([tmp_path, tmp_path / "system.yaml"]).agents) == ["lead"]


def test_a_description_that_cannot_be_edited_is_named(tmp_path):
    flow = "agents: {lead: {delegates: [style]}, style: {}}\n"
    app = App(tmp_path, TOOLS | {"team.py": TEAM, "system.yaml": flow})
    assert "Move style into lead in `system.yaml` by hand." in app.collapse().patched[0].notes[0]
    assert app.text("system.yaml") == flow


@settings(max_examples=150, derandomize=True, deadline=None)
@given(
    st.sampled_from(['"a"', '"""a"""', "'''a'''", 'f"a"', 'r"a"', '"a" if 1 else "b"', '"A".lower()']),
    st.text(st.sampled_from("ab \n\r\t\\\"'{}é😀\x0c\u2028"), max_size=120).map("{}.".format),
)
def test_any_text_is_added_word_for_word(expression, words):
    source = f"x = {expression}\n"
    file, edits = SourceFile("a.py", source, parse(source)), Edits()
    extend(file, file.tree.body[0].value, [words], edits)
    names = {}
    exec(edits.texts()["a.py"], names)
    assert names["x"] == f"a{words}"


@pytest.mark.parametrize("display", ["(1, 2)", "(1, 2,)", "1, 2", "(\n    1,  # one\n    2\n)", "(1,\n 2)"])
@pytest.mark.parametrize("index", [0, 1])
def test_a_tuple_stays_a_tuple(display, index):
    source = f"x = {display}\n"
    file, edits = SourceFile("a.py", source, parse(source)), Edits()
    edits.remove_item(file, file.tree.body[0].value.elts[index])
    assert eval(edits.texts()["a.py"][4:]) == (2 - index,)
