"""What the decision must say, and what it must never say."""

import pytest
from msgspec.structs import replace

import auditor
from auditor.demo import DEMO_SYSTEM, DEMO_TRACES
from auditor.system.model import Agent, Tool
from reports.audit.savings import Bounds, Spread, TrialSize
from reports.wording.decision.roadmap_words import drawbacks, other_steps
from tests.reports import audits
from tests.scenes import asking, fan_out, study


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
    assert (
        other_steps(with_last_step()) == "Two other steps could save an estimated $4.45 of at least $13.26."
    )
    too_small = with_last_step(trial=TrialSize(900, 1_000, too_small_to_test=True))
    assert other_steps(too_small) == "One other step would save $0.35 of at least $13.26."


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
        "Both subagents fail every gate, but collapsing them would save too little to be worth a trial."
    )
    assert audit.next_trial is None


def test_removing_an_agent_says_that_its_work_is_not_done():
    audit = team({"a": 100, "b": 100}).audit(asking(frozenset(), changes=("remove:a",)))
    assert "The work of a would no longer be done." in audit.decision.detail
