import pytest
import yaml
from click.testing import CliRunner

import auditor
from auditor.cli.group import main
from tests.conftest import ROOT
from tests.system.loading import write

DEMO = ROOT / "fixtures" / "demo" / "traces.jsonl.xz"
APP = """
from agents import Agent, WebSearchTool
style = Agent("Style Reviewer", instructions="Check the style. ", mcp_servers=[s], tools=[WebSearchTool()])
idle = Agent(name="idle", instructions="Wait.")
Agent(name="review_lead", model="gpt-4.1", instructions="Lead.", tools=[style.as_tool(), idle.as_tool()])
"""
ROUTED = """
from langchain_openai import ChatOpenAI
from langgraph.graph import StateGraph
llm = ChatOpenAI(model="gpt-4.1")
graph = StateGraph(dict)
graph.add_node("triage", lambda state: llm.invoke("Sort the ticket."))
graph.add_node("billing", lambda state: llm.invoke("Answer on billing."))
graph.add_node("sales", lambda state: llm.invoke("Answer on sales."))
graph.add_conditional_edges("triage", lambda state: state["topic"], ["billing", "sales"])
"""


def drafted(*paths):
    result = CliRunner().invoke(main, ["init", *map(str, paths), "--jobs", "1"])
    assert result.exit_code == 0, result.output
    return result.stdout


def gate_1(audit):
    return {(each.parent, each.child): each.gates.compression.status for each in audit.boundaries}


def assert_near(traces, folder):
    real = auditor.audit(traces, jobs=1)
    assumed = auditor.audit(system=write(folder, "system.yaml", drafted(traces)), jobs=1)
    assert assumed.plan.before.cost_per_run_usd == pytest.approx(real.plan.before.cost_per_run_usd, rel=0.15)
    assert gate_1(assumed) == gate_1(real)


def test_the_demos_draft_prices_it_with_no_traces(tmp_path):
    assert_near(DEMO, tmp_path)


@pytest.mark.parametrize("cache", ["cache", "nocache"])
@pytest.mark.parametrize("scenario", ["review", "research", "cheap", "nested", "handoff", "retry"])
def test_each_recorded_scenario(corpus, tmp_path, scenario, cache):
    assert_near(corpus / "recorded" / "langgraph" / f"{scenario}-{cache}" / "delegated.jsonl.xz", tmp_path)


def test_an_agent_that_the_traces_lack_is_priced_as_an_addition(tmp_path):
    description = yaml.safe_load(drafted(DEMO))
    today = auditor.audit(DEMO, write(tmp_path, "today.yaml", yaml.safe_dump(description)), jobs=1)
    load = {"turns": 1, "instructions_tokens": 700, "brief_tokens": [1000, 3000], "reports_tokens": 300}
    description["agents"]["critic"] = {"after": ["review_lead"], "workload": load}
    audit = auditor.audit(DEMO, write(tmp_path, "with.yaml", yaml.safe_dump(description)), jobs=1)
    assert (today.assumed, audit.totals, audit.plan.before) == (None, today.totals, today.plan.before)
    cost = audit.assumed.cost_per_run_usd  # on the lead's gpt-4.1, at $2 and $8 a million tokens
    assert (cost.low, cost.value, cost.high) == pytest.approx((0.0058, 0.0078, 0.0098))
    assert [(each.parent, each.child) for each in audit.assumed.boundaries] == [("review_lead", "critic")]

    description["agents"]["critic"] = {"workload": load}
    description["agents"]["review_lead"]["delegates"].append("critic")
    called = auditor.audit(DEMO, write(tmp_path, "called.yaml", yaml.safe_dump(description)), jobs=1)
    assert called.assumed.cost_per_run_usd.value > 0.0078 + 2000 * 8e-6  # the lead writes the brief


def test_from_source_the_instructions_are_measured_and_the_rest_is_guessed(tmp_path):
    write(tmp_path, "app/main.py", APP)
    text = drafted(tmp_path / "app")
    agents = yaml.safe_load(text)["agents"]
    assert agents["review_lead"]["delegates"] == ["Style Reviewer", "idle"]
    assert agents["Style Reviewer"]["guessed_tools"] == ["web_search"]
    workload = agents["Style Reviewer"]["workload"]
    assert [key for key in workload if not key.startswith("guessed_")] == ["instructions_tokens"]
    assert workload["instructions_tokens"] == 5
    assert auditor.audit(system=write(tmp_path, "a.yaml", text)).assumed is None
    confirmed = write(tmp_path, "b.yaml", text.replace("guessed_", ""))
    assert auditor.audit(system=confirmed).assumed.cost_per_run_usd.value > 0


def test_the_price_of_branches_covers_a_router_that_picks_one(tmp_path):
    write(tmp_path, "app/main.py", ROUTED)
    text = drafted(tmp_path / "app")
    rates = {
        name: each["workload"].get("guessed_per_run") for name, each in yaml.safe_load(text)["agents"].items()
    }
    assert rates == {"triage": None, "billing": [0.5, 1], "sales": [0.5, 1]}
    audit = auditor.audit(system=write(tmp_path, "b.yaml", text.replace("guessed_", "")))
    assert sum(each.crossings_per_run for each in audit.assumed.agents) == pytest.approx(2.5)


def test_what_the_source_does_not_show_is_said_to_be_unknown(tmp_path):
    write(tmp_path, "app.py", APP)
    assert drafted(tmp_path).count("does not show its model") == 2
    assert "not known whether permissions" in repr(auditor.audit(system=tmp_path, jobs=1))


def test_source_is_held_against_traces(tmp_path):
    audit = auditor.audit(DEMO, write(tmp_path, "main.py", APP), jobs=1)
    seen = {each.name: each.in_traces for each in audit.source.agents}
    assert seen == {"Style Reviewer": True, "idle": False, "review_lead": True}
    assert any(
        "'style_reviewer' in the traces is taken for 'Style Reviewer'" in each for each in audit.warnings
    )
    wired = {each.child: (each.at and each.at.line, each.crossings > 0) for each in audit.source.boundaries}
    assert [wired[name] for name in ("Style Reviewer", "idle", "docs_reviewer")] == [
        (4, True),
        (4, False),
        (None, True),
    ]
    (finding,) = (each for each in audit.findings if each.rule == "boundary-mismatch")
    assert (finding.agent, finding.evidence[0].line) == ("idle", 4)


def test_workloads_change_no_finding_on_a_coding_agents_traces(tmp_path):
    logs = ROOT / "fixtures" / "logs" / "claude-code"
    description = yaml.safe_load(drafted(logs))
    assert all("workload" in each for each in description["agents"].values())
    with_workloads = auditor.audit(logs, write(tmp_path, "a.yaml", yaml.safe_dump(description)), jobs=1)
    without = auditor.audit(logs, jobs=1)
    assert [(each.rule, each.agent) for each in with_workloads.findings] == [
        (each.rule, each.agent) for each in without.findings
    ]


DELEGATING = """
from pydantic_ai import Agent
lead = Agent("openai:gpt-4.1", name="lead", instructions="Lead.")
clerk = Agent("openai:gpt-4.1", name="clerk", instructions="File it.")
@clerk.tool_plain
def get_record(key): ...
@lead.tool_plain
async def look_into(topic):
    return (await clerk.run(topic)).output
"""


def test_the_guesses_that_can_change_a_verdict_come_first(tmp_path):
    write(tmp_path, "app.py", DELEGATING)
    first = [line for line in drafted(tmp_path).splitlines() if line.startswith("#   - ")]
    assert "#   - reads_tokens of clerk" in first
    assert not any("brief_tokens" in line for line in first)


def test_a_tool_that_only_starts_an_agent_needs_no_effects(tmp_path):
    write(tmp_path, "app.py", DELEGATING)
    tools = yaml.safe_load(drafted(tmp_path))["tools"]
    assert tools == {"get_record": {"guessed_effects": ["read_private"]}, "look_into": {"effects": []}}
