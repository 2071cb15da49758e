import pytest
from msgspec.structs import asdict

import auditor
from auditor import demo
from auditor.changes.graph import Graph
from auditor.errors import InputError
from auditor.model import Crossing, Thread
from auditor.savings import runs as study_runs
from auditor.savings import sampling, search
from auditor.savings.price import price
from auditor.system.model import Agent, Tool
from reports.audit.change import split_names
from tests.scenes import ask, asking, call, cross, fan_out, run, study, work, worked_example

TOOLS = {
    "look": Tool(effects=[]),
    "files": Tool(effects=["read_private"]),
    "mail": Tool(effects=["send"]),
    "web": Tool(effects=["read_untrusted"]),
}


def described(runs, lead_tools=("look",), **options):
    agents = {"lead": Agent(tools=list(lead_tools))}
    for thread in (thread for each in runs for thread in each.threads[1:]):
        agents[thread.agent] = Agent(
            tools=sorted({tool.name for tool in thread.tool_calls() if tool.role == "work"})
        )
    return study(runs, agents=agents, tools=TOOLS, **options)


def children(audit):
    return [edge.child for edge in audit.plan.collapse]


def both(*names):
    return asking(collapse=frozenset(("lead", name) for name in names))


def test_thin_children_are_collapsed_together():
    audit = described([fan_out([("a", "files", 500), ("b", "files", 500)])], runs_per_month=100).audit()
    assert (children(audit), audit.plan.search) == (["a", "b"], "exact")
    before, after, savings = audit.plan.before, audit.plan.after, audit.plan.savings
    assert savings.cost_usd == pytest.approx(before.cost_usd - after.cost_usd)
    assert savings.cost_per_month_usd == pytest.approx(100 * savings.cost_usd)
    assert sum(asdict(savings.causes_usd).values()) == pytest.approx(savings.cost_usd, abs=1e-5)
    assert savings.range.cost_usd.low < savings.cost_usd < savings.range.cost_usd.high
    assert audit.plan.graph.absorbed == {"lead": ["a", "b"]}
    assert audit.decision.headline.startswith("Try collapsing both subagents")  # it is one run


def test_two_collapses_that_are_safe_alone_and_unsafe_together():
    found = described([fan_out([("a", "files", 500), ("b", "mail", 900)])], lead_tools=["look", "web"])
    audit = found.audit()
    assert [each.verdict for each in audit.boundaries] == ["collapse", "collapse"]
    assert children(audit) == ["a"]
    assert "private data" in audit.plan.left_out[0]
    assert not audit.plan.unsafe
    assert "untrusted input" in found.audit(both("a", "b")).plan.unsafe[0]


def test_a_parent_is_not_given_what_it_is_denied_by_way_of_a_middle_agent():
    threads = [
        Thread("lead", [call(0, 2_000, 900, ask()), call(5, 3_200, 100)]),
        Thread("middle", [call(1, 1_240, 900, ask()), call(4, 2_540, 300)]),
        Thread("worker", [call(2, 1_040, 50, work("mail")), call(3, 1_200, 400)]),
    ]
    agents = {
        "lead": Agent(tools=[], denied=["send"]),
        "middle": Agent(tools=[]),
        "worker": Agent(tools=["mail"]),
    }
    scene = run(threads, [cross(0, 1, threads, 0), cross(1, 2, threads, 0)])
    audit = study([scene], agents=agents, tools=TOOLS).audit()
    assert [each.verdict for each in audit.boundaries] == ["collapse", "collapse"]
    assert len(audit.plan.collapse) == 1
    assert "denied" in audit.plan.left_out[0]


def crowded(id="run"):
    """Either child fits into the lead's window of 100,000 tokens, and both do not."""
    scene = fan_out([("a", "files", 15_000), ("b", "files", 15_000)], id, lead_tokens=75_000)
    for thread in scene.threads:
        for each in thread.calls:
            each.output_tokens *= 20 if each.tools and each.tools[0].role == "delegate" else 1
    scene.threads[0].calls[2].input_tokens = 89_000
    return scene


def test_two_collapses_that_fit_alone_and_overflow_together():
    found = described([crowded()])
    audit = found.audit()
    assert [(each.verdict, each.savings.overflow_runs) for each in audit.boundaries] == [("collapse", 0)] * 2
    assert len(audit.plan.collapse) == 1
    assert "window" in audit.plan.left_out[0]
    forced = found.audit(both("a", "b")).plan
    assert (forced.savings.overflow_runs, forced.unsafe) == (1, ["1 run would overflow the context window."])


def test_an_overflow_outside_the_sample_is_found_too(monkeypatch):
    monkeypatch.setattr(sampling, "WHOLE_CALLS", 10)
    monkeypatch.setattr(sampling, "SAMPLE_CALLS", 20)
    usual = [fan_out([("a", "files", 500), ("b", "files", 500)], f"run{n}") for n in range(1, 20)]
    audit = described([crowded("run0"), *usual]).audit()
    assert audit.coverage.detail_runs < 5
    assert (len(audit.plan.collapse), audit.plan.savings.overflow_runs) == (1, 0)


def varied_runs():
    return [
        fan_out([("a", "files", 90), ("b", "files", 90)], f"run{n:02}", 2_000 + 500 * n) for n in range(20)
    ]


def test_a_sample_changes_neither_the_bill_nor_the_plan_nor_the_roadmap(monkeypatch):
    whole = described(varied_runs()).audit()
    monkeypatch.setattr(sampling, "WHOLE_CALLS", 10)
    monkeypatch.setattr(sampling, "SAMPLE_CALLS", 35)
    sampled = described(varied_runs()).audit()
    assert (sampled.bill, sampled.plan.after) == (whole.bill, whole.plan.after)
    assert [step.after for step in sampled.roadmap.steps] == [step.after for step in whole.roadmap.steps]
    assert [found.gates for found in sampled.boundaries] == [found.gates for found in whole.boundaries]
    assert sampled.plan.savings.sampled_runs is None
    assert any("sample of 5" in warning for warning in sampled.warnings)


def test_a_boundary_priced_on_a_sample_says_so_and_its_interval_holds_the_true_figure(monkeypatch):
    exact = next(found for found in described(varied_runs()).audit().boundaries if found.child == "a").savings
    monkeypatch.setattr(sampling, "WHOLE_CALLS", 10)
    monkeypatch.setattr(sampling, "SAMPLE_CALLS", 35)
    sampled = next(
        found for found in described(varied_runs()).audit().boundaries if found.child == "a"
    ).savings
    assert (exact.sampled_runs, sampled.sampled_runs) == (None, 5)
    assert "It is estimated from a sample of 5 of the 20 runs." in sampled.notes
    assert sampled.interval.cost_usd.low < exact.interval.cost_usd.low < exact.cost_usd
    assert exact.cost_usd < sampled.interval.cost_usd.high


@pytest.mark.parametrize("collapse", [None, "docs_reviewer"])
def test_an_audit_of_large_input_prepares_each_run_once(monkeypatch, collapse):
    prepared, real = [], study_runs._baseline
    monkeypatch.setattr(sampling, "WHOLE_CALLS", 10)
    monkeypatch.setattr(sampling, "SAMPLE_CALLS", 60)
    monkeypatch.setattr(study_runs, "_KEPT_CALLS", 0)
    monkeypatch.setattr(study_runs, "_baseline", lambda *args: prepared.append(args[0]) or real(*args))
    audit = auditor.audit(demo.DEMO_TRACES, demo.DEMO_SYSTEM, collapse=collapse, jobs=1)
    assert audit.coverage.detail_runs < audit.totals.runs == len(prepared) == len(set(prepared))


def test_a_large_system_is_searched_greedily_and_says_so(monkeypatch):
    monkeypatch.setattr(search, "EXACT_CANDIDATES", 1)
    audit = described([fan_out([(name, "files", 100) for name in "abc"])]).audit()
    assert (audit.plan.search, children(audit)) == ("greedy", ["a", "b", "c"])
    assert len(described([crowded()]).audit().plan.collapse) == 1


def test_a_parent_pays_for_instructions_in_runs_that_never_call_the_child():
    alone = run([Thread("lead", [call(0, 2_000, 10)])], id="alone")
    with_idle_run = study([worked_example(), alone]).audit().boundaries[0].savings
    assert with_idle_run.tokens == 1_180 - 1_000


def test_another_model_changes_the_plan_and_not_the_totals():
    found = study([worked_example()])
    plain, swapped = found.audit(), found.audit(asking(frozenset(), {"child": "small"}))
    assert (swapped.totals, swapped.agents) == (plain.totals, plain.agents)
    assert swapped.plan.after.cost_usd == pytest.approx(0.08403)
    assert swapped.plan.savings.causes_usd.model_price == pytest.approx(swapped.plan.savings.cost_usd)
    assert swapped.plan.savings.wall_s is None  # no trace shows how fast it is
    with pytest.raises(InputError, match="no price"):
        found.audit(asking(models={"child": "home-made"}))


def test_stages_that_form_a_cycle_merge_in_both_directions():
    threads = [Thread("ab"[n % 2], [call(n, 840, 300)]) for n in range(4)]
    scene = run(threads, [cross(n, n + 1, threads, kind="stage") for n in range(3)])
    plan = study([scene]).audit(asking(frozenset({("a", "b")}))).plan
    assert [(edge.parent, edge.child) for edge in plan.collapse] == [("a", "b"), ("b", "a")]
    assert list(plan.graph.cost_usd) == ["a"]


EDGES = [("main", "kit:review"), ("main", "x"), ("kit:review", "x"), ("main", "a, b")]


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        (["x"], {EDGES[1], EDGES[2]}),
        (["kit:review"], {EDGES[0]}),
        (["main:kit:review, kit:review:x"], {EDGES[0], EDGES[2]}),
        (["a, b", "main:x"], {EDGES[3], EDGES[1]}),
        ([""], set()),
    ],
)
def test_names_of_boundaries(names, expected):
    graph = Graph({edge: set() for edge in EDGES})
    assert graph.named(name for text in names for name in split_names(text, graph.by_name)) == expected


def test_a_misspelt_name_gets_a_suggestion():
    with pytest.raises(InputError, match="Did you mean 'kit:review'"):
        Graph({edge: set() for edge in EDGES}).named(["kit:reveiw"])


def test_the_causes_in_the_docs():
    savings = study([worked_example()]).audit().boundaries[0].savings
    assert asdict(savings.causes_usd) == {
        "brief_not_written": 0.02,
        "calls_removed": 0.0629,
        "startup_prompt": -0.0076,
        "context_carried": -0.0455,
        "model_price": 0,
        "cache": 0,
    }


def test_an_agent_that_is_given_a_model_stays_unless_it_is_collapsed_by_name():
    found = described([fan_out([("a", "files", 500), ("b", "files", 500)])])
    plan = found.audit(asking(models={"a": "small"})).plan
    assert ([edge.child for edge in plan.collapse], plan.models) == (["b"], {"a": "small"})
    moot = found.audit(asking({("lead", "a")}, {"a": "small"})).plan
    assert (moot.models, moot.after) == ({}, found.audit(both("a")).plan.after)
    assert any("changes nothing" in note for note in moot.savings.notes)


def test_the_sample_does_not_fall_in_step_with_cases_that_take_turns():
    runs = [fan_out([("ab"[n % 2], "files", 500)], id=f"{n:03}") for n in range(600)]
    weights = [
        each.weight for each in study(runs).measured.runs.sample if "b" in each.baseline.script.by_agent
    ]
    assert 240 < sum(weights) < 360


def test_a_plan_that_loses_on_all_runs_falls_back_to_the_best_collapse(monkeypatch):
    def losing(questions, calibration, runs):
        totals = price(questions, calibration, runs)
        for question, total in zip(questions, totals, strict=True):
            if question.in_detail and len(question.changes[0].edges) > 1:
                total.cost_usd.total = -1.0
        return totals

    monkeypatch.setattr("auditor.savings.prices.price", losing)
    audit = described([fan_out([("a", "files", 500), ("b", "files", 500)])]).audit()
    assert len(children(audit)) == 1
    assert audit.plan.savings.cost_usd > 0
    assert audit.plan.left_out[0].endswith("it would cost more than it saves.")


def test_a_child_of_two_parents_is_kept_under_the_one_that_needs_it():
    thin, thick = fan_out([("a", "files", 500)], id="1"), fan_out([("a", "files", 60_000)], id="2")
    thick.threads[0].agent = "boss"
    audit = described([thin, thick]).audit()
    assert [(edge.parent, edge.child) for edge in audit.plan.collapse] == [("lead", "a")]
    assert "Keep a (under boss): it reads" in audit.decision.detail


def three_deep():
    threads = [
        Thread("lead", [call(0, 2_000, 900, ask("mid")), call(5, 3_200, 100)]),
        Thread("mid", [call(1, 1_240, 50, ask("reader")), call(4, 1_400, 300)]),
        Thread("reader", [call(2, 1_240, 50, work("web")), call(3, 50_000, 110)]),
    ]
    return run(threads, [cross(0, 1, threads, 0), cross(1, 2, threads, 0)])


def test_a_collapse_says_whose_reports_it_brings_closer():
    audit = described([three_deep()], lead_tools=["files", "mail"]).audit()
    assert children(audit) == ["mid"]
    assert "The reports of reader would go straight into the merged context." in audit.plan.savings.notes


def test_a_parent_is_not_given_a_delegation_that_it_is_denied():
    agents = {"lead": Agent(tools=[], denied=["ask_reader"]), "mid": Agent(tools=["ask_reader"])}
    studied = study([three_deep()], agents=agents, tools=TOOLS)
    assert children(studied.audit()) == []
    forced = studied.audit(asking(frozenset({("lead", "mid")})))
    assert forced.plan.unsafe == ["lead is denied ask_reader, and would get that from mid."]


def test_the_sample_takes_a_rare_child_from_a_run_that_logs_it(monkeypatch):
    runs = [run([Thread("lead", [call(0, 2_000, 100)])], id=f"{n:02}") for n in range(20)]
    runs[0].crossings = [Crossing(0, "child", asked_at=0)]
    runs[1] = worked_example()
    runs[1].id = "01"
    monkeypatch.setattr(sampling, "WHOLE_RUNS", 1)
    monkeypatch.setattr(sampling, "SAMPLE_RUNS", 1)
    audit = study(runs).audit()
    savings = audit.boundaries[0].savings
    assert savings.cost_usd == pytest.approx(0.0298 - 18 * 0.01, rel=0.1)
    assert savings.causes_usd.brief_not_written == pytest.approx(0.02, rel=0.1)  # from the sample
    chosen = study(runs).audit(both("child")).plan.savings
    assert chosen.cost_usd == pytest.approx(0.0298 - 18 * 0.01)  # the run with no child log pays nothing


def test_the_plan_leaves_out_a_collapse_that_saves_alone_and_loses_beside_another():
    """Inlined first, b would put 4,000 tokens under each of the twelve calls of a."""
    lead = [call(0, 2_000, 6_000, ask("b"), ask("a")), call(14, 8_400, 100)]
    a = [call(1 + n, 3_040 + 10 * n, 10, work("files")) for n in range(11)] + [call(12, 3_150, 10)]
    b = [call(1, 3_040, 50, work("files")), call(2, 7_040, 800)]
    threads = [Thread("lead", lead), Thread("b", b), Thread("a", a)]
    found = described([run(threads, [cross(0, 1, threads, 0, 0), cross(0, 2, threads, 0, 1)])])
    audit = found.audit()
    assert all(each.savings.cost_usd > 0 for each in audit.boundaries)
    assert children(audit) == ["b"]
    assert found.audit(both("a", "b")).plan.savings.cost_usd < audit.plan.savings.cost_usd


def test_each_of_many_children_is_charged_for_its_own_instructions_where_it_is_idle():
    runs = [fan_out([(f"child{n}", "files", 500)], id=f"{n:02}") for n in range(12)]
    for n, scene in enumerate(runs):
        for each in scene.threads[1].calls:
            each.input_tokens += 100 * n
    idle = run([Thread("lead", [call(0, 2_000, 10)])], id="idle")

    def saved_tokens(runs):
        return {each.child: each.savings.tokens for each in study(runs).audit().boundaries}

    without, with_idle = saved_tokens(runs), saved_tokens([*runs, idle])
    assert [without[f"child{n}"] - with_idle[f"child{n}"] for n in range(12)] == list(range(100, 1_300, 100))
