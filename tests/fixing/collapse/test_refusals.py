"""Collapses that would change what the program does get a work order, and no patch."""

import pytest

from auditor.fixing.collapse.boundary import find_boundary
from auditor.fixing.collapse.reading import Reading
from auditor.fixing.collapse.refusal import RefusedError
from auditor.fixing.collapse.verify import read_back
from auditor.fixing.project import Project
from tests.fixing.collapse.apps import TOOLS, App

WRAPPED = """\
from pydantic_ai import Agent, RunContext
from tools import diff, lint, one, two

style = Agent("openai:gpt-5", name="style", instructions="Check the names.", tools=[lint])
lead = Agent("openai:gpt-5", name="lead", instructions="Lead the review.", tools=[diff])


@lead.tool
async def ask_style(ctx: RunContext, brief: str) -> str:
    result = await style.run(brief)
    return result.output
"""
LISTED = """\
from agents import Agent, Runner
from tools import diff, lint

style = Agent(name="style", instructions="Check the names.", tools=[lint])
lead = Agent(name="lead", instructions="Lead the review.", tools=[diff, style.as_tool("ask_style", "Ask.")])
"""
ADK = """\
from google.adk.agents import Agent
from google.adk.tools import AgentTool, google_search
from tools import diff, lint

style = Agent(name="style", instruction="Check the names.", tools=[lint])
lead = Agent(name="lead", instruction="Lead the review.", tools=[diff, AgentTool(style)])
"""
RETURN = "    return result.output\n"
AS_TOOL = 'style.as_tool("ask_style", "Ask.")'

CASES = [
    (WRAPPED, RETURN, "    ctx.deps.seen.append(result.output)\n" + RETURN, "team.py:11` uses the result"),
    (WRAPPED, RETURN, "    ctx.deps.last = result.output\n" + RETURN, "team.py:11` uses the result"),
    (WRAPPED, RETURN, "    log.append(result.output)\n" + RETURN, "team.py:11` uses the result"),
    (WRAPPED, RETURN, "    print(post(result.output))\n" + RETURN, "team.py:11` uses the result"),
    (WRAPPED, RETURN, "    return result.output.findings\n", "team.py:11` uses the result"),
    (WRAPPED, RETURN, "    return result.get()\n", "team.py:11` uses the result"),
    (WRAPPED, RETURN, "    return result.output[:200]\n", "team.py:11` uses the result"),
    (WRAPPED, RETURN, "    return redact(result.output)\n", "team.py:11` uses the result"),
    (WRAPPED, RETURN, "    if 'bad' in result.output:\n        raise Stop\n" + RETURN, "uses the result"),
    (WRAPPED, RETURN, "    if result.output:\n        return 'no'\n    return 'yes'\n", "uses the result"),
    (WRAPPED, "    result =", "    notify(brief)\n    result =", "team.py:10` uses the result"),
    (WRAPPED, "    result =", "    ticket = open_ticket()\n    result =", "team.py:10` uses the result"),
    (WRAPPED, "run(brief)", "run(brief + fetch(brief))", "more than its parent wrote"),
    (WRAPPED, "run(brief)", "run(f'{brief} {ctx.deps.secret}')", "more than its parent wrote"),
    (WRAPPED, "run(brief)", "run(brief, deps=brief)", "more than its parent wrote"),
    (WRAPPED, RETURN, RETURN + "\n\ndef gate():\n    return style.run_sync('Go').output\n", "15` runs style"),
    (WRAPPED, RETURN, RETURN + "\n\nprint(ask_style(None, 'Go'))\n", "also uses style"),
    (WRAPPED, RETURN, RETURN + "\n\nserve(style)\n", "team.py:14` also uses style"),
    (WRAPPED, RETURN, RETURN + "\n\nwanted = part.tool_name == 'ask_style'\n", "looks for `ask_style`"),
    (WRAPPED, RETURN, RETURN + "\n\nwanted = part.tool_name.startswith('ask_')\n", "looks for `ask_style`"),
    (WRAPPED, RETURN, RETURN + "\n\nwanted = 'style' in tool.name.lower()\n", "looks for `ask_style`"),
    (WRAPPED, RETURN, RETURN + "\n\n@style.output_validator\ndef ok(x): ...\n", "its `output_validator`"),
    (WRAPPED, "@lead.tool\n", "@lead.tool(requires_approval=True)\n", "sets `requires_approval`"),
    (WRAPPED, "@lead.tool\n", "def audited(f):\n    return f\n@lead.tool\n@audited\n", "decorator `audited`"),
    (WRAPPED, RETURN, RETURN + "\n\n@style.tool_plain\ndef diff(): ...\n", "different tools named diff"),
    (WRAPPED, RETURN, RETURN + "\n\nstyle.tool_plain(requires_approval=True)(diff)\n", "different tools"),
    (WRAPPED, '"Check the names.", tools=[lint])', "one)\nstyle.instructions(two)", "cannot be followed"),
    (WRAPPED, RETURN, RETURN + "if __name__ == '__main__':\n    style.run_sync('Go')\n", "13` runs style"),
    (WRAPPED, "    result = await", "    with lock:\n      result = await", "team.py:10` uses the result"),
    (WRAPPED, RETURN, "    result = Report(result)\n" + RETURN, "team.py:11` uses the result"),
    (WRAPPED, "style = Agent(", "class Own(Agent): ...\nstyle = Own(", "The class `Own`"),
    (WRAPPED, '"openai:gpt-5", name="style"', '"openai:gpt-5", int, name="style"', "by position"),
    (LISTED, "\nlead =", '\nAgent(name="style", instructions="Other.")\nlead =', "more than one way"),
    (WRAPPED, "[lint]", "[lint], output_type=lambda x: Agent(name='b').run_sync(x)", "the work on to b"),
    (LISTED, "[lint]", "[lint], input_guardrails=[guard]", "`input_guardrails` of style"),
    (LISTED, "[lint]", "load_tools()", "`tools` of style are only known at run time"),
    (LISTED, "[lint]", "[lint], **settings()", "only known at run time"),
    (LISTED, '"Ask."', '"Ask.", custom_output_extractor=pick', "sets `custom_output_extractor`"),
    (LISTED, "tools=[diff,", 'tool_use_behavior="stop_on_first_tool", tools=[diff,', "`tool_use_behavior`"),
    (LISTED, f"[diff, {AS_TOOL}]", f"[diff] + ([{AS_TOOL}] if flag() else [])", "A condition at"),
    (LISTED, f"tools=[diff, {AS_TOOL}]", "handoffs=[style]", "hands the conversation off"),
    (LISTED, '"Check the names."', "lambda ctx, agent: ctx.context.rules", "instructions of style are"),
    (LISTED, '"Lead the review."', "hub.pull('lead')", "instructions of lead are computed"),
    (LISTED, "\nlead =", "; other = 1\nlead =", "several statements"),
    (ADK, "[lint]", "[google_search]", "built-in `google_search`"),
    (ADK, "[lint]", "[lint], after_agent_callback=save", "`after_agent_callback` of style"),
    (ADK, "[lint])", "[lint], output_key='found')\nNEXT = 'Use {found}.'", "reads the state `found`"),
    (ADK, "the names", "{page}", "need the state `{page}`"),
    (ADK, "(style)", "(style, skip_summarization=True)", "sets `skip_summarization`"),
    (ADK, 'instruction="Check the names."', 'static_instruction="Check {names}."', "braces"),
]


@pytest.mark.parametrize("source", [WRAPPED, LISTED, ADK])
def test_the_sources_are_patched_as_they_stand(tmp_path, source):
    App(tmp_path, TOOLS | {"team.py": source}).collapse()


@pytest.mark.parametrize(("source", "old", "new", "reason"), CASES, ids=[case[2].strip() for case in CASES])
def test_there_is_a_work_order_with_the_reason(tmp_path, source, old, new, reason):
    assert source.count(old) == 1
    step = App(tmp_path, TOOLS | {"team.py": source.replace(old, new)}).refused()
    assert reason in step.reason
    assert "## Checklist: style\n" in step.merges[0].prompt
    assert step.merges[0].delete


def test_a_list_that_another_agent_shares_is_not_edited(tmp_path):
    source = LISTED.replace("lead = ", f"SHARED = [diff, {AS_TOOL}]\nlead = ").replace(
        f"tools=[diff, {AS_TOOL}]", "tools=SHARED"
    )
    source += 'other = Agent(name="other", instructions="Help.", tools=SHARED)\n'
    step = App(tmp_path, TOOLS | {"team.py": source}).refused("lead:style")
    assert (step.reason_code, "other would change too" in step.reason) == ("not_verified", True)


def test_a_list_that_code_picks_from_is_not_edited(tmp_path):
    source = LISTED.replace("lead = ", f"ALL = [{AS_TOOL}, diff]\nshow(ALL[1])\nlead = ")
    step = App(tmp_path, TOOLS | {"team.py": source.replace(f"[diff, {AS_TOOL}]", "ALL")}).refused()
    assert "team.py:6` picks from the list" in step.reason


def test_an_object_that_two_tools_share_is_not_copied(tmp_path):
    source = """
    from agents import Agent


    class Store:
        def read(self): ...
        def write(self): ...


    def make_style():
        store = Store()
        return Agent(name="style", instructions="Check the names.", tools=[store.read, store.write])


    lead = Agent(name="lead", instructions="Lead the review.", tools=[make_style().as_tool("a", "b")])
    """
    assert (
        "`store` at `team.py:11` has no certain value" in App(tmp_path, {"team.py": source}).refused().reason
    )


def test_instructions_that_are_made_for_each_call_are_not_frozen(tmp_path):
    source = """
    from datetime import date

    from strands import Agent, tool


    @tool
    def ask_style(query: str) -> str:
        return str(Agent(name="style", system_prompt=f"Check the names as of {date.today()}.")(query))


    lead = Agent(name="lead", system_prompt="Lead the review.", tools=[ask_style])
    """
    assert "computed for each call" in App(tmp_path, {"team.py": source}).refused().reason


def test_an_import_that_would_make_a_cycle_is_not_added(tmp_path):
    files = {
        "team.py": 'from agents import Agent\n\nlead = Agent(name="lead", instructions="Lead.", tools=[])\n',
        "style.py": """
        from agents import Agent
        from team import lead


        def lint(): ...


        style = Agent(name="style", instructions="Check the names.", tools=[lint])
        lead.tools.append(style.as_tool("ask_style", "Ask."))
        """,
    }
    assert "would make a cycle" in App(tmp_path, files).refused().reason


def test_a_child_of_another_framework_is_not_merged(tmp_path):
    source = WRAPPED.replace("style = Agent(", "import strands\nstyle = strands.Agent(")
    source = source.replace("await style.run(", "style(")
    assert "different frameworks" in App(tmp_path, TOOLS | {"team.py": source}).refused().reason


def test_state_that_only_an_eval_reads_counts(tmp_path):
    files = {"team.py": ADK.replace("[lint]", '[lint], output_key="found"'), "test_it.py": 'state["found"]\n'}
    assert "`test_it.py` reads the state" in App(tmp_path, TOOLS | files).refused().reason


@pytest.mark.parametrize(
    ("old", "new", "reason"),
    [
        ("tools=[diff, lint])", "tools=[diff, lint]", "would not parse"),
        ("[diff, lint]", "[diff, lint, gone]", "`gone` would be undefined"),
        ("[diff, lint]", "[diff]", "would not have the tools of both"),
        (" Check the names.", "", "would not have the instructions of both"),
        ("Lead the review. ", "", "would not have the instructions of both"),
        ("lead = Agent", "lead = dict", "lead would be lost"),
        (
            "[diff, lint]",
            '[diff, lint, Agent(name="style", instructions="x").as_tool()]',
            "style would change",
        ),
    ],
)
def test_a_faulty_edit_does_not_read_back(tmp_path, old, new, reason):
    App(tmp_path, TOOLS | {"team.py": LISTED})
    boundary = find_boundary(Reading(tmp_path, Project([tmp_path]), {}), "lead", "style")
    right = LISTED.partition("style =")[0] + (
        'lead = Agent(name="lead", instructions="Lead the review. Check the names.", tools=[diff, lint])\n'
    )
    read_back(boundary, {str(tmp_path / "team.py"): right})
    with pytest.raises(RefusedError, match=reason):
        read_back(boundary, {str(tmp_path / "team.py"): right.replace(old, new)})


def test_a_file_that_is_not_utf_8_is_not_edited(tmp_path):
    app = App(tmp_path, TOOLS)
    (tmp_path / "team.py").write_bytes(f"# coding: latin-1\n# café\n{LISTED}".encode("latin-1"))
    assert "`team.py` is not Python that can be edited" in app.refused().reason


def test_the_work_order_of_a_wrapper_leaves_the_child_that_code_needs(tmp_path):
    source = WRAPPED + "\n\ndef gate():\n    return style.run_sync('Go').output\n"
    app = App(tmp_path, TOOLS | {"team.py": source})
    (merge,) = app.refused().merges
    assert merge.prompt == "Lead the review.\n\n## Checklist: style\nCheck the names."
    assert (merge.place, merge.tools, merge.delete) == ("team.py:5", ["lint"], ["team.py:8-11"])
    assert f"```text\n{merge.prompt}\n```" in app.ask("style").work_order


def test_the_work_order_of_a_graph_stage_has_its_node_and_edges(tmp_path):
    source = """
    from langchain_openai import ChatOpenAI
    from langgraph.graph import END, START, StateGraph

    model = ChatOpenAI(model="gpt-5")


    def draft(state):
        return model.invoke(f"Write about {state['topic']}.")


    def style(state):
        return model.invoke("Check the names.")


    graph = StateGraph(dict)
    graph.add_node("draft", draft)
    graph.add_node("style", style)
    graph.add_edge(START, "draft")
    graph.add_edge("draft", "style")
    graph.add_edge("style", END)
    app = graph.compile()
    """
    step = App(tmp_path, {"team.py": source}).refused()
    (merge,) = step.merges
    assert merge.prompt == "Write about <filled in at run time>.\n\n## Checklist: style\nCheck the names."
    assert merge.delete == ["team.py:11-12", "team.py:17", "team.py:19", "team.py:20"]
    assert step.reason_code == "not_a_tool"


def test_the_work_order_of_a_crew_has_the_tasks(tmp_path):
    source = """
    from crewai import Agent, Crew, Task

    lead = Agent(role="lead", goal="Review.", backstory="Senior.")
    style = Agent(role="style", goal="Tidy.", backstory="Picky.")
    first = Task(description="Read it.", expected_output="Notes.", agent=lead)
    second = Task(
        description="Check the names.", expected_output="A list.", agent=style
    )
    crew = Crew(agents=[lead, style], tasks=[first, second])
    """
    (merge,) = App(tmp_path, {"team.py": source}).refused().merges
    assert merge.prompt.endswith("## Checklist: style\nstyle\nTidy.\nPicky.\nCheck the names.\nA list.")
    assert merge.delete == ["team.py:4", "team.py:6-8", "team.py:9"]
