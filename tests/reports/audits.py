"""Audits built by hand, so that the golden files change only when a rendering does."""

import msgspec
from msgspec.structs import replace

from gates.result import GateResult
from reports.audit.bill import (
    AgentShare,
    Bill,
    Cause,
    ExpensiveRun,
    PromptShare,
    Share,
    TaskShare,
    Time,
    TimeShare,
)
from reports.audit.document import (
    AgentTotals,
    Audit,
    Backtest,
    Boundary,
    Coverage,
    Decision,
    Edge,
    Error,
    Gates,
    GraphAfter,
    NextTrial,
    Plan,
    Point,
    Roadmap,
    RoadmapStep,
    Skipped,
    Totals,
    Unpriced,
)
from reports.audit.findings import BoundaryReview, Evidence, Finding, Route, RuleStatus
from reports.audit.runs import Quality, RunRecord
from reports.audit.savings import Action, Bounds, Causes, Savings, Spread, TrialSize

RUNS, MONTH, BILL = 20, 3000, 12.4


def saving(usd, tokens, seconds, **more):
    def spread(by):
        return Spread(*(Bounds(x - abs(x) * by, x + abs(x) * by) for x in (tokens, usd, seconds)))

    figures = Savings(
        tokens=tokens,
        cost_usd=usd,
        wall_s=seconds,
        cost_share=usd / BILL,
        tokens_share=tokens / 4_200_000,
        wall_share=seconds / 900,
        cost_per_run_usd=usd / RUNS,
        cost_per_1000_runs_usd=usd / RUNS * 1000,
        cost_per_month_usd=usd / RUNS * MONTH,
        range=spread(0.25),
        interval=spread(0.125),
        likely=spread(2),
        evidence=["collapse"],
        by_assumption_usd={"one extra call": usd - abs(usd) / 4, "no answer written": usd + abs(usd) / 4},
        causes_usd=Causes(brief_not_written=0.5, startup_prompt=1.25, context_carried=usd - 1.5, cache=-0.25),
    )
    return replace(figures, **more)


def boundary(parent, child, verdict="keep", **more):
    ratio = 48.0 if verdict == "keep" else 2.5
    read = int(ratio * 400)
    gates = Gates(
        GateResult(
            "pass" if verdict == "keep" else "fail",
            min(ratio / 10, 1),
            "high",
            f"It reads {read:,} tokens to report 400.",
            {"ratio": ratio, "read_tokens": read, "overlap_share": 0.125, "files_written": None},
        ),
        GateResult("unknown", None, "low", "The effect of deploy is not known.", {"gains": ["deploy"]})
        if verdict == "unknown"
        else GateResult("fail", 0, "high", f"It holds nothing that {parent} lacks.", {"declared": True}),
        GateResult("fail", 0, "medium", "No trouble in 20 crossings.", {"longest_s": 12.5}),
    )
    reason = {
        "keep": f"It reads {read:,} tokens to report 400.",
        "collapse": "It fails all three gates, and inlining it is cheaper.",
        "keep_for_cost": "It fails all three gates, but runs on a cheaper model.",
        "unknown": "It passes no gate, and the effect of deploy is not known.",
    }[verdict]
    built = Boundary(
        parent=parent,
        child=child,
        kind="call",
        crossings=20,
        verdict=verdict,
        gates=gates,
        savings=saving(-4.2, -900_000, -35) if "keep" in verdict else saving(1.4, 350_000, 110),
        reason=reason,
        runs=RUNS,
        child_cost_usd=1.7,
        place=Evidence("traces/run 1.jsonl", 3, "r1"),
        points=[Point(read // 2, 500), Point(read, 400), Point(read * 5, 300)],
    )
    return replace(built, **more)


def totals(usd, input_tokens, seconds):
    return Totals(
        runs=RUNS,
        model_calls=310,
        input_tokens=input_tokens,
        cache_read_tokens=2_100_000,
        cache_write_tokens=0,
        output_tokens=200_000,
        cost_usd=usd,
        wall_s=seconds,
        cost_per_run_usd=usd / RUNS,
        cost_per_month_usd=usd / RUNS * MONTH,
        median_wall_s=seconds / 24,
        p95_wall_s=seconds / 12,
    )


def agent(name, usd):
    return AgentTotals(name, RUNS, 62, 800_000, 420_000, 40_000, usd, usd / BILL, ["gpt-4.1"], ["read_file"])


def review():
    """Every verdict, and something in every section."""
    costs = {"security": 5.1, "lead": 3.3, "style": 1.7, "release": 1.7, "triage": 0.6}
    collapse = saving(1.4, 350_000, 110)
    return Audit(
        name="pr-review",
        decision=Decision(
            "Collapse 1 of 4 subagents: 11% cheaper and 12% faster a run, about $210 a month.",
            "Keep security: it reads 19,200 tokens to report 400.",
        ),
        totals=totals(BILL, 4_000_000, 900),
        agents=[agent(name, usd) for name, usd in costs.items()],
        boundaries=[
            boundary("lead", "style", "collapse", review=BoundaryReview(moves_into_parent=["the tool lint"])),
            boundary(
                "lead",
                "security",
                child_cost_usd=5.1,
                review=BoundaryReview(
                    {"completed": 19, "error": 1},
                    {"blocked": 1},
                    "agents:\n  security:\n    budget: {turns: 12}\n",
                ),
            ),
            boundary("lead", "release", "unknown", to_settle=["Declare the effects of deploy."]),
            boundary(
                "lead",
                "triage",
                "keep_for_cost",
                crossings=3,
                runs=3,
                child_cost_usd=0.6,
                provisional=["only 3 crossings"],
                savings=saving(
                    -0.9, 40_000, 5, overflow_runs=1, peak_context_tokens=231_000, window_tokens=200_000
                ),
            ),
        ],
        plan=Plan(
            collapse=[Edge("lead", "style")],
            before=totals(BILL, 4_000_000, 900),
            after=totals(11.0, 3_650_000, 790),
            savings=collapse,
            graph=GraphAfter(
                {"security": 5.1, "lead": 3.6, "release": 1.7, "triage": 0.6},
                {"lead": ["style"]},
                [Edge("lead", child) for child in ("security", "release", "triage")],
            ),
        ),
        actions=[
            Action(
                "change_model",
                ["security"],
                "Run security on gpt-4.1-mini",
                "The same requests at a lower price.",
                saving(4.1, 0, 0),
                needs_eval=True,
            ),
            Action("collapse", ["style"], "Collapse style", "It passes no gate.", collapse, needs_eval=False),
        ],
        findings=[
            Finding(
                "missing-budget", "security", "warning", "It has no limit on turns.", "Set budget.turns."
            ),
            Finding("missing-budget", "triage", "warning", "It has no limit on turns.", "Set budget.turns."),
            Finding(
                "repeated-work",
                "style",
                "note",
                "It repeats 14 of the reads of security.",
                "Pass the files in its brief.",
                14,
                0.31,
                [Evidence("traces/run 1.jsonl", 12, "r1"), Evidence("traces/run 2.jsonl", 0, "r2")],
            ),
            Finding(
                "lethal-trifecta",
                "lead",
                "error",
                "It holds private data, untrusted input and a way out.",
                "Move the sending tool behind an approval.",
                evidence=[Evidence("system.yaml", 7)],
            ),
            Finding(
                "role-casting", "triage", "note", "A job title.", ignored_because="Renamed next release."
            ),
        ],
        rules=[
            RuleStatus("lethal-trifecta", "found", "One loop holds all that a leak needs."),
            RuleStatus("missing-budget", "found", "No limit is enforced in code."),
            RuleStatus("repeated-work", "found", "Work that another agent had done."),
            RuleStatus("runaway", "passed", "A crossing far longer than usual."),
            RuleStatus(
                "unused-result", "not_checked", "A result that nobody read.", "The traces hold no text."
            ),
        ],
        routes=[Route("security", "security", 19), Route("security", None, 1)],
        token_multiple=1.37,
        backtest=Backtest(
            Error(20, 0.021, 0.09),
            Error(20, 0.12, 0.3),
            "On runs that it had not seen, the replay missed input cost by 2.1%.",
        ),
        quality=Quality(20, 0.85),
        coverage=Coverage(
            files_read=20,
            formats=["otlp"],
            skipped_lines=1,
            detail_runs=RUNS,
            places=[Skipped("line", "traces/run 2.jsonl", "not JSON", 40, 1)],
        ),
        warnings=["traces/run 2.jsonl: 1 line is not JSON and was skipped."],
        first_day="2026-03-02",
        last_day="2026-03-06",
        described=True,
        description_file="system.yaml",
        runs_per_month=MONTH,
        price_table="genai-prices 0.4.0",
        runs=[RunRecord("r1"), RunRecord("r2")],
    )


def with_roadmap():
    """A bill with gaps, three steps whose cents round badly, and two subagents with no log."""
    base = review()
    before = replace(totals(13.256, 4_000_000, 900), cost_is_partial=True, cost_per_month_usd=None)
    changes = [
        ("cache", "Cache for five minutes in lead", 0.354, 'Set `"promptCacheTtl": "5m"`.'),
        ("collapse", "Collapse style into lead", 1.404, "Move its tools into lead."),
        ("compact", "Compact security at 100,000 tokens", 4.104, "Set `autoCompactWindow: 133000`."),
    ]
    steps, left = [], before.cost_usd
    for kind, title, usd, setting in changes:
        left -= usd
        span, is_counted = Spread(cost_usd=Bounds(usd / 2, usd)), kind == "cache"
        evidence = {"cache": [], "collapse": ["collapse"], "compact": ["compaction"]}[kind]
        saved = saving(usd, 0, 0, range=span, likely=span, evidence=evidence)
        after = totals(left, 4_000_000, 900)
        step = RoadmapStep(kind, not is_counted, usd, after, kind, [], title, "", setting, saved)
        steps.append(
            replace(step, basis="counted") if is_counted else replace(step, trial=TrialSize(12, 15.1))
        )
    causes = [Cause("tool_results", 6.004), Cause("first_prompt", 4.004), Cause("output", 3.248)]
    costs = {"security": 5.5, "lead": 3.756, "style": 1.7, "release": 1.7, "triage": 0.6}
    after_graph = GraphAfter(costs | {"lead": 4.056}, {"lead": ["style"]}, base.plan.graph.edges)
    silent = ["plugin:review:data", "plugin:review:speed"]
    return replace(
        base,
        decision=Decision("Try collapsing 1 of 6 subagents: it passes no gate."),
        next_trial=NextTrial(["collapse:style"], [steps[1].title], steps[1].savings, steps[1].trial, True),
        runs_per_month=None,
        agents=[*base.agents, *map(AgentTotals, silent)],
        boundaries=[
            *base.boundaries,
            *(boundary("lead", name, "unknown", savings=Savings()) for name in silent),
        ],
        plan=replace(
            base.plan,
            before=before,
            changes=["collapse:style"],
            graph=after_graph,
        ),
        roadmap=Roadmap(steps, saving(before.cost_usd - left, 0, 0), 0.354, after_graph),
        bill=Bill(
            causes,
            [AgentShare(name, usd, 62) for name, usd in costs.items()],
            [TaskShare("/review", 12.0, 18), TaskShare("(no task)", 1.256, 2)],
            [Share("read_file", 5.0), Share("grep", 1.004)],
            [Share("docs/guide.md", 4.0), Share("(other)", 2.004)],
            [PromptShare("instructions", "", 3.0), PromptShare("tool", "grep", 1.004)],
            40,
            1.1,
            [ExpensiveRun("r1", "/review", 2.5, 40, 120_000, causes)],
            Time([TimeShare("model_calls", 700), TimeShare("tools", 200)]),
        ),
    )


def losing():
    """A plan that was asked for, and is worse in every way."""
    base = review()
    plan = replace(
        base.plan,
        after=totals(16.6, 4_900_000, 935),
        savings=saving(-4.2, -900_000, -35),
        search="given",
        unsafe=["lead would gain a tool that it is denied."],
    )
    return replace(base, decision=Decision("This plan is 34% more expensive."), plan=plan, actions=[])


def single_agent():
    spent = Totals(1, 9, 120_000, 0, 0, 3_000, 0.004_2, 41.0, cost_per_run_usd=0.004_2, median_wall_s=41.0)
    return Audit(
        decision=Decision("There is one agent, so there is no boundary to collapse."),
        totals=spent,
        agents=[AgentTotals("main", 1, 9, 120_000, 0, 3_000, 0.004_2, 1.0, ["gpt-4.1-nano"])],
        plan=Plan(before=spent, after=spent),
        coverage=Coverage(files_read=1),
    )


def design_review():
    unseen = {"crossings": 0, "runs": 0, "child_cost_usd": None, "points": [], "savings": Savings()}
    return Audit(
        name="pr-review",
        decision=Decision("From the description alone, 1 of 2 boundaries is worth keeping."),
        totals=Totals(),
        agents=[AgentTotals(name) for name in ("lead", "security", "release")],
        boundaries=[
            boundary("lead", "security", reason="It holds a credential that lead lacks.", **unseen),
            boundary("lead", "release", "unknown", to_settle=["Record five runs."], **unseen),
        ],
        described=True,
    )


def unpriced():
    base = review()
    no_cost = {"cost_usd": None, "cost_per_run_usd": None, "cost_per_month_usd": None}
    in_tokens = Savings(tokens=350_000, wall_s=110, tokens_share=0.083, notes=["house-model has no price"])
    return Audit(
        decision=Decision("Collapse 1 subagent: 8.3% fewer tokens."),
        totals=replace(base.totals, cost_is_partial=True, **no_cost),
        agents=[AgentTotals(name, RUNS, 155, 2_000_000) for name in ("lead", "style")],
        boundaries=[boundary("lead", "style", "collapse", savings=in_tokens, child_cost_usd=None)],
        plan=Plan(
            [Edge("lead", "style")],
            replace(base.plan.before, **no_cost),
            replace(base.plan.after, **no_cost),
            in_tokens,
            graph=GraphAfter({"lead": None}, {"lead": ["style"]}),
        ),
        actions=[Action("collapse", ["style"], "Collapse style", "", in_tokens, needs_eval=False)],
        warnings=["house-model has no price, so its 310 calls are not in the cost."],
        coverage=Coverage(files_read=1, unpriced_models=[Unpriced("house-model", 310, 4_200_000)]),
    )


def crowd(size):
    """Three layers of agents, a shared child, a cycle and a self-loop."""
    names = ["lead", *(f"{('reviewer', 'migration_planner', 'qa')[n % 3]}_{n}" for n in range(1, size))]
    verdicts = ("keep", "collapse", "unknown", "keep_for_cost", "keep")
    links = [(names[(n - 1) // 6], names[n]) for n in range(1, size)]
    links += [(names[2], names[7]), (names[3], names[7]), (names[8], "lead"), (names[4], names[4])]
    boundaries = [
        boundary(*link, verdicts[n % 5], child_cost_usd=3 / (n + 2), reason=f"Reason {n}.")
        for n, link in enumerate(links)
    ]
    agents = [agent(name, 3 / (n + 1)) for n, name in enumerate(names)]
    return replace(review(), agents=agents, boundaries=boundaries, plan=Plan())


def with_text(audit, change):
    """Every free string, key or value, goes through `change`."""

    def walk(value, kind):
        if isinstance(value, msgspec.Struct):
            fields = msgspec.structs.fields(value)
            return replace(value, **{f.name: walk(getattr(value, f.name), f.type) for f in fields})
        if isinstance(value, list):
            return [walk(item, str) for item in value]
        if isinstance(value, dict):
            return {change(key): walk(item, str) for key, item in value.items()}
        return change(value) if isinstance(value, str) and "Literal" not in str(kind) else value

    return walk(audit, Audit)
