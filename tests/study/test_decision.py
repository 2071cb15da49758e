"""What the decision must say, and what it must never say."""

import pytest
from msgspec.structs import replace

import auditor
from auditor.demo import DEMO_SYSTEM, DEMO_TRACES
from auditor.model import Crossing, Thread
from auditor.system.model import Agent, Tool
from gates.verdict import Caveat
from reports.audit.savings import Bounds, Savings, Spread, TrialSize
from reports.formats import render
from reports.wording.decision.roadmap_words import drawbacks, other_steps
from reports.wording.verdicts import caveat
from tests.reports import audits
from tests.scenes import START_S, asking, call, fan_out, read, run, study, work


def with_last_step(**fields):
    audit = audits.with_roadmap()
    *others, last = audit.roadmap.steps
    return replace(audit, roadmap=replace(audit.roadmap, steps=[*others, replace(last, **fields)]))


@pytest.mark.parametrize(
    ("wall_share", "low_usd", "expected"),
    [
        (-0.05, 1, ""),
        (-0.69, 1, "The roadmap would make runs about 69% slower."),
        (0.2, -1, "With a real model, step 3 could even cost more."),
    ],
)
def test_a_roadmap_that_is_slower_or_could_lose_says_so(wall_share, low_usd, expected):
    savings = audits.saving(4, 0, 0, wall_share=wall_share, likely=Spread(cost_usd=Bounds(low_usd, 7)))
    assert drawbacks(with_last_step(savings=savings)) == expected


def test_a_step_that_is_too_small_to_test_stays_out_of_the_headline():
    assert other_steps(with_last_step()) == (
        "Steps 1 and 3 of the roadmap could save an estimated $4.45 of at least $13.26."
    )
    too_small = with_last_step(trial=TrialSize(900, 1_000, too_small_to_test=True))
    assert other_steps(too_small) == "Step 1 of the roadmap would save up to $0.35 of at least $13.26."


@pytest.mark.parametrize(
    ("low_usd", "high_usd", "words"), [(0.35, 0.35, ""), (0.1, 0.35, "up to "), (0.1, 0.6, "about ")]
)
def test_a_counted_saving_is_stated_as_a_fact_only_if_its_range_is_narrow(low_usd, high_usd, words):
    audit = audits.with_roadmap()
    step = audit.roadmap.steps[0]
    step = replace(step, savings=replace(step.savings, likely=Spread(cost_usd=Bounds(low_usd, high_usd))))
    audit = replace(audit, roadmap=replace(audit.roadmap, steps=[step]))
    assert other_steps(audit) == f"The roadmap would save {words}$0.35 of at least $13.26."


def test_the_headline_and_the_appendix_give_one_reason_to_keep():
    audit = auditor.audit(DEMO_TRACES, DEMO_SYSTEM)
    (kept,) = (boundary for boundary in audit.boundaries if boundary.verdict == "keep")
    assert kept.gates.compression.status == kept.gates.permission.status == "pass"
    assert kept.reason_code == "permission" and kept.reason.startswith(kept.gates.permission.sentence)
    assert "Keep security_reviewer: it keeps permissions apart." in audit.decision.detail


def team(reads, runs=6, **description):
    """A lead whose subagents each read that many tokens, and report 5,000."""
    children = [(name, "read", tokens) for name, tokens in reads.items()]
    return study(
        [fan_out(children, str(n), 2_000 + 10 * n) for n in range(runs)],
        agents={name: Agent(tools=["read", "look"]) for name in ("lead", *reads)},
        tools={name: Tool(effects=[]) for name in ("read", "look")},
        **description,
    )


def test_a_collapse_is_only_ever_a_thing_to_try():
    audit = team({"a": 100, "b": 100}).audit()
    assert audit.decision.headline.startswith(
        "Try collapsing both subagents: they pass no gate, and runs would"
    )
    assert "a real model could even cost more" in audit.decision.detail
    assert (audit.decision.code, audit.next_trial.changes) == ("collapse", ["collapse:a,b"])


def test_the_headline_never_proposes_collapsing_a_boundary_that_passes_a_gate():
    found = team({"a": 100, "b": 100})
    audit = found.audit(
        asking(
            thresholds=replace(
                audits.review().thresholds, compression_ratio=0.001, min_kept_out_tokens=-9_000
            )
        )
    )
    assert all(boundary.verdict == "keep" and boundary.savings.share > 0.05 for boundary in audit.boundaries)
    assert audit.decision.headline.startswith("Keep your subagents: each passes a gate.")
    assert audit.next_trial is None


def test_a_collapse_whose_trial_costs_more_than_a_year_of_its_saving_is_not_proposed():
    audit = team({"a": 100, "b": 100}, runs_per_month=0.1).audit()
    assert [step.trial.too_small_to_test for step in audit.roadmap.steps] == [True]
    assert audit.decision.headline == (
        "Both subagents fail every gate, but collapsing them is estimated to save too little to be worth a "
        "trial."
    )
    assert "ikely" not in audit.decision.detail  # the roadmap has the one range
    assert audit.next_trial is None


def test_removing_an_agent_says_that_its_work_is_not_done():
    audit = team({"a": 100, "b": 100}).audit(asking(frozenset(), changes=("remove:a",)))
    assert "The work of a would no longer be done." in audit.decision.detail


def reading(tool=work):
    """An audit of runs whose context grows by 15,000 tokens with each call."""
    calls = [call(at, 5_000 + 15_000 * at, 50, tool(f"file{at}")) for at in range(6)]
    return study([run([Thread("lead", calls)], id=str(n)) for n in range(3)])


def page_one(audit):
    return " ".join(render(audit, "text").split())


def test_a_given_compaction_says_how_often_it_would_happen_and_addresses_the_tool_results():
    audit = reading().audit(asking(frozenset(), changes=("compact:lead=40000",)))
    plan = page_one(audit).partition("THE PLAN YOU ASKED FOR")[2].partition("WHERE THE MONEY")[0]
    assert "replace the history by a summary in 3 of 3 runs" in plan
    assert "tool_results" not in [found.cause for found in audit.open_causes]


def test_a_given_cap_on_reads_warns_that_it_may_save_nothing():
    audit = reading(read).audit(asking(frozenset(), changes=("cap-results:lead=Read:2000",)))
    assert "a real model could save next to nothing" in audit.decision.detail
    assert "the cap keeps 2% of its estimated saving" in page_one(audit)


def test_a_plan_with_no_effect_is_not_called_cheaper():
    audit = reading().audit(asking(frozenset(), changes=("compact:lead=99000",)))
    assert audit.decision.headline.endswith("runs would be unchanged in cost.")
    assert audit.decision.detail == ""


def test_a_use_that_never_started_is_told_apart_from_a_failure_to_contain():
    scene = fan_out([("a", "read", 100)])
    scene.crossings.append(Crossing(0, "a", None, outcome="error", start_s=START_S, end_s=START_S))
    text = page_one(study([scene]).audit())
    assert "fail 0/2" in text and "1 of 2 subagent uses failed" in text
    assert "Of those, 1 never started" in text


@pytest.mark.parametrize(
    ("assumption", "words"),
    [
        ("same steps", "if the parent repeats every one of its calls,"),
        ("caching is ideal", "if caching is ideal,"),
        ("", "on another assumption,"),
    ],
)
def test_a_provisional_verdict_spells_out_the_assumption_that_would_turn_it(assumption, words):
    assert f"lose money {words}" in caveat(Caveat("other_assumption", assumption=assumption), Savings(1, 1.0))
