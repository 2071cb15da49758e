import pytest

import auditor
from auditor.demo import DEMO_SYSTEM, DEMO_TRACES
from auditor.model import Thread
from auditor.system.model import Tool
from tests.scenes import asking, call, run, study, work


def test_the_roadmap_s_graph_adds_up_to_the_bill_after_its_last_step():
    roadmap = auditor.audit(DEMO_TRACES, DEMO_SYSTEM).roadmap
    assert sum(roadmap.graph.cost_usd.values()) == pytest.approx(roadmap.steps[-1].after.cost_usd, abs=1e-4)


def test_merged_siblings_become_one_agent_with_one_boundary():
    change = "merge-siblings:docs_reviewer,style_reviewer"
    plan = auditor.audit(DEMO_TRACES, DEMO_SYSTEM, collapse=[], changes=[change]).plan
    assert plan.graph.absorbed == {"docs_reviewer": ["style_reviewer"]}
    assert "style_reviewer" not in {*plan.graph.cost_usd, *(edge.child for edge in plan.graph.edges)}
    assert sum(plan.graph.cost_usd.values()) == pytest.approx(plan.after.cost_usd, abs=1e-4)


def test_a_new_subagent_has_its_own_cost_and_boundary():
    reading = [call(n, 2_000 + 30_000 * n, 50, work("files", n)) for n in range(3)]
    later = [call(n, 92_000 + 100 * n, 50, work("mail", n)) for n in range(3, 10)]
    tools = {"files": Tool(effects=["read_private"]), "mail": Tool(effects=["send"])}
    found = study([run([Thread("lead", reading + later)])], tools=tools)
    plan = found.audit(asking(frozenset(), changes=("add-boundary:lead",))).plan
    assert [(edge.parent, edge.child) for edge in plan.graph.edges] == [("lead", "lead's new subagent")]
    assert all(plan.graph.cost_usd.values())
    assert sum(plan.graph.cost_usd.values()) == pytest.approx(plan.before.cost_usd - plan.savings.cost_usd)
