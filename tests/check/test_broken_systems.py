"""Pairs of traces, from the rows to the verdict."""

import json
import random

import pytest
from msgspec.structs import replace

import auditor
from auditor.study.run_record import prompt_key
from reports.audit.document import Roadmap, RoadmapStep
from reports.audit.findings import Finding, RuleStatus
from tests.check import build
from tests.check.build import result
from tests.readers.samples import FIXTURES

AGENTS = ("lead", "coder", "judge")


def rows(side, cases=12, dear=None, agents=AGENTS, case="c"):
    noise, made = random.Random(side), []
    for number in range(cases):
        size = (1 + number / cases) * noise.uniform(0.98, 1.02) * (dear or {}).get(number, 1)
        lead, coder, judge = ({"agent": name} for name in agents)
        child = {"parent": agents[0]}
        steps = [lead, *[coder | child | {"tool": "Read"}] * 20, coder | child, lead, judge | child, lead]
        made += [
            {"run": f"{side}{number}", "case": f"{case}{number}", "model": "gpt-4.1"}
            | {"input_tokens": round(3_000 * size), "output_tokens": round(300 * size)}
            | step
            for step in steps
        ]
    return made


def edited(made, only=None, **values):
    return [row | values if only in (None, row["agent"]) else row for row in made]


@pytest.fixture
def audited(tmp_path):
    def audit(made, scores=None, **options):
        (tmp_path / "t.jsonl").write_text("\n".join(map(json.dumps, made)))
        (tmp_path / "s.csv").write_text(scores or "")
        return auditor.audit(tmp_path / "t.jsonl", scores=scores and tmp_path / "s.csv", jobs=1, **options)

    return audit


OLD, NEW = rows("a"), rows("b")
PAIRS = {
    "unchanged": (OLD, NEW, "cost", "pass"),
    "output of one token": (OLD, edited(NEW, output_tokens=1), "coverage", "fail"),
    "a rare agent counts 0": (OLD, edited(NEW, "judge", output_tokens=0), "coverage", "fail"),
    "children cut short": (OLD, [r for r in NEW if r["agent"] != "coder" or "tool" in r], "coverage", "fail"),
    "a tier with no price": (OLD, edited(NEW, price_tier="turbo"), "coverage", "inconclusive"),
    "one dear run with no case": (OLD, NEW + edited(rows("x", 1, {0: 100}), case=None), "cases", "fail"),
    "a plain run with no case": (OLD, NEW + edited(rows("x", 1), case=None), "cases", "inconclusive"),
    "a runaway among four": (rows("a", 4), rows("b", 4, {1: 100}), "cost", "fail"),
    "a runaway, unpaired": (OLD, rows("b", dear={1: 100}, case="d"), "cost", "fail"),
    "only the root in common": (OLD, rows("b", agents=("lead", "x", "y"), case="d"), "system", "fail"),
    "every tool fails": (
        OLD,
        [r | {"tool_outcome": "error"} if "tool" in r else r for r in NEW],
        "outcomes",
        "fail",
    ),
    "a second agent fails": (
        edited(OLD, "judge", agent_outcome="error"),
        edited(edited(NEW, "judge", agent_outcome="error"), "coder", agent_outcome="limit"),
        "outcomes",
        "fail",
    ),
    "it answers at once": (OLD, NEW[::25], "work", "inconclusive"),
}


@pytest.mark.parametrize("name", PAIRS)
def test_a_pair(name, audited):
    before, after, which, status = PAIRS[name]
    done = auditor.check_against(audited(after), audited(before))
    assert (result(done, which).status, done.status) == (status, status)


def test_equal_case_ids_do_not_make_two_systems_one(audited):
    def asked(audit, start):
        return replace(
            audit, runs=[replace(r, prompt=prompt_key(start + n)) for n, r in enumerate(audit.runs)]
        )

    before, after = asked(audited(OLD), 0), audited(rows("b", agents="xyz"))
    assert result(auditor.check_against(asked(after, 100), before), "system").status == "fail"
    assert result(auditor.check_against(asked(after, 0), before), "system").status == "inconclusive"


def test_a_renamed_agent_does_not_slip_its_budget(audited):
    after = audited(rows("b", agents=("lead", "Coder", "judge")))
    done = auditor.check_against(after, audited(OLD), max_agent_cost_usd={"coder": 0.001})
    assert result(done, "agent_budget:coder").status == "inconclusive"


def sheet(header, *cells):
    return "\n".join([f"case,{header}", *(f"c{number},{each}" for number in range(12) for each in cells)])


METRICS = sheet("metric,score", "accuracy,0.9", "safety,0.9", "toxicity,0.5")


@pytest.mark.parametrize(
    ("before", "after", "status"),
    [
        (METRICS, None, "fail"),
        (METRICS, METRICS.replace("toxicity,0.5", "toxicity,0.1"), "pass"),
        (METRICS, METRICS.replace("safety,0.9", "safety,0.2"), "fail"),
        (METRICS, sheet("metric,score", "safety,0.9"), "inconclusive"),
        (METRICS, sheet("metric,score", "accuracy,0.9"), "inconclusive"),
        (sheet("score,passed", "0.8,true"), sheet("score,passed", "0.8,false"), "fail"),
        (sheet("score", "0.9", "0.9"), sheet("score", "0.9", ""), "fail"),
    ],
    ids=["none", "same", "second falls", "first gone", "second gone", "passes fall", "blank repeats"],
)
def test_scores(before, after, status, audited):
    done = auditor.check_against(audited(NEW, after), audited(OLD, before))
    assert (done.status, done.passed) == (status, status != "fail")


def test_a_limit_on_scores_needs_scores():
    assert build.check(build.suite("a"), build.suite("b"), max_score_drop=0.1).status == "inconclusive"


def test_a_given_change_is_predicted_beside_what_was_measured(audited):
    before = audited(OLD, collapse=[], changes=["model:coder=gpt-4.1-mini"])
    done = auditor.check_against(audited(edited(NEW, "coder", model="gpt-4.1-mini")), before)
    cost = done.trial.savings[0]
    assert (done.trial.source, done.trial.changes) == ("plan", before.plan.titles)
    assert cost.predicted_share == pytest.approx(cost.measured_share, abs=0.02) and cost.measured_share > 0.6


def test_the_roadmap_is_shown_only_beside_a_saving(audited):
    before = audited(OLD)
    after = replace(before.plan.before, cost_usd=0.75 * before.plan.before.cost_usd)
    step = RoadmapStep("cache:coder=on", False, None, after, kind="cache", title="Turn on caching")
    before = replace(before, roadmap=Roadmap([step]))
    assert auditor.check_against(audited(NEW), before).trial is None
    shown = auditor.check_against(audited(edited(NEW, "coder", model="gpt-4.1-mini")), before).trial
    assert shown.changes == ["Turn on caching"]
    assert shown.savings[-1].predicted_share == pytest.approx(0.25)


def test_what_the_first_release_could_not_see_is_not_new(audited, tmp_path):
    now = audited(edited(OLD, "lead", agent_outcome="error")[:200] + OLD[200:])
    old = replace(now, runs=[replace(run, outcome=None, unanswered={}) for run in now.runs])
    (tmp_path / "m.json").write_text('{"resourceMetrics": []}')
    (unread,) = auditor.audit([tmp_path / "m.json", FIXTURES / "logs" / "codex"]).coverage.places
    now = replace(now, coverage=replace(now.coverage, differing_totals=2, skipped_files=1, places=[unread]))
    done = auditor.check_against(now, old)
    assert [result(done, name).status for name in ("outcomes", "coverage")] == ["pass", "pass"]


@pytest.mark.parametrize(
    ("rule", "severity", "later_rules", "status"),
    [
        ("answered-anyway", "warning", [], "pass"),
        ("lethal-trifecta", "note", [], "pass"),
        ("lethal-trifecta", "error", [], "fail"),
        ("lethal-trifecta", "note", ["answered-anyway"], "fail"),
    ],
)
def test_a_finding_is_new_only_if_the_baseline_looked_for_it(rule, severity, later_rules, status):
    before = build.suite(
        "a", rules=[RuleStatus(each, "passed") for each in ["lethal-trifecta", *later_rules]]
    )
    after = build.suite("b", findings=[Finding(rule, "lead", severity, "")])
    found = result(build.check(before, after, fail_on_finding="note"), "new_findings")
    assert (found.status, "Not compared" in found.sentence) == (status, status == "pass")
