"""The likely range, and the size of the trial that would replace it."""

from pathlib import Path

import pytest
from msgspec.structs import replace

from auditor.model import Thread
from auditor.savings.likely import Exposure, Reach, joint_reach, reach_of
from auditor.savings.trial_size import RunNoise, trial_size
from auditor.system.model import Agent, Tool
from gates.thresholds import Thresholds
from reports.audit.document import Totals
from reports.audit.real_trials import RealTrials, real_trials
from reports.audit.savings import SHARED_INSTRUCTIONS, Savings
from reports.wording import savings as words
from tests.scenes import asking, cached, call, fan_out, read, run, study, work, worked_example

ROOT = Path(__file__).parents[2]
STRICT = Thresholds(compression_ratio=1_000)
HALF_TO_DOUBLE = RealTrials("runs", [], factors=[0.5, 2.0])


def planned(runs, *changes):
    return study(runs).audit(asking(frozenset(), changes=changes)).plan


def test_the_band_leaves_out_a_tenth_of_the_pairs_at_each_end():
    trials = RealTrials("runs", [], [(0.5, measured / 10) for measured in range(1, 11)])
    assert (trials.band, trials.pairs_in_band) == ((0.4, 1.8), 8)


@pytest.mark.parametrize("page", ["README.md", "docs/accuracy.md"])
def test_the_docs_give_the_accuracy_in_the_words_of_the_reports(page):
    assert words.word_finding("collapse") in " ".join((ROOT / page).read_text().replace("**", "").split())


def test_the_range_of_a_collapse_is_that_of_the_real_pairs_on_the_runs_that_it_touches():
    touched = fan_out([("a", "read", 100), ("b", "read", 100)])
    low, high = real_trials()["collapse"].band
    alone = planned([touched], "collapse:a,b")
    saved, after_usd = alone.savings, alone.after.cost_usd
    assert saved.likely.cost_usd.low == pytest.approx(saved.cost_usd - (high - 1) * after_usd, abs=1e-5)
    assert saved.likely.cost_usd.high == pytest.approx(saved.cost_usd + (1 - low) * after_usd, abs=1e-5)
    other = run([Thread("other", [call(0, 90_000, 9_000)])], id="other")
    assert planned([touched, other], "collapse:a,b").savings.likely.cost_usd == saved.likely.cost_usd


def test_a_small_subagent_narrows_the_range_to_ten_times_its_cost_unless_the_assumptions_are_wider():
    small = Exposure(saving=0.5, runs_after=100, agents_after=100, agents_before=3)
    assert reach_of(HALF_TO_DOUBLE, small, Reach(0, 0)) == pytest.approx((20, 10))
    assert reach_of(HALF_TO_DOUBLE, small, Reach(45, 1)) == (45, 1)


def test_the_errors_of_several_changes_add_as_independent_ones():
    assert joint_reach([Reach(3, 1), Reach(4, 0)], Reach(0, 2)) == (5, 2)


def test_a_cheaper_model_may_cost_more_and_a_larger_one_less():
    cheaper = planned(
        [worked_example(child_model="claude-sonnet-4-5")], "model:child=claude-haiku-4-5"
    ).savings
    larger = planned(
        [worked_example(child_model="claude-haiku-4-5")], "model:child=claude-sonnet-4-5"
    ).savings
    assert (cheaper.evidence, larger.evidence) == (["cheaper_model"], ["other_model"])
    assert cheaper.likely.cost_usd.low < 0 < cheaper.cost_usd
    assert larger.cost_usd < 0 < larger.likely.cost_usd.high


def reader(tool):
    sizes = [2_000 + 100 * n + 30_000 * (n > 2) for n in range(25)]
    calls = [call(n, size, 10, tool(n)) for n, size in enumerate(sizes)]
    return [run([Thread("main", cached(calls))], id=str(n)) for n in range(3)]


def test_a_cap_on_file_reads_may_save_next_to_nothing_and_is_no_step():
    files, output = (
        study(reader(tool)).audit() for tool in (lambda n: read(f"{n}.py"), lambda n: work("Bash"))
    )
    (on_files,), (on_output,) = (
        [found for found in audit.actions if found.kind == "cap_results"] for audit in (files, output)
    )
    assert on_files.savings.likely.cost_usd.low == pytest.approx(0.02 * on_files.savings.cost_usd, abs=1e-5)
    assert on_output.savings.likely.cost_usd.low == pytest.approx(0.4 * on_output.savings.cost_usd, abs=1e-5)
    assert [[step.kind for step in audit.roadmap.steps] for audit in (files, output)] == [[], ["cap-results"]]


def test_a_replay_alone_never_makes_keeping_for_cost_firm():
    runs = [replace(worked_example(child_model="small"), id=str(n)) for n in range(30)]
    agents = {"lead": Agent(tools=["read"]), "child": Agent(tools=["read"])}
    (boundary,) = (
        study(runs, agents=agents, tools={"read": Tool(effects=[])}, gates=STRICT).audit().boundaries
    )
    assert (boundary.verdict, boundary.provisional_codes) == ("keep_for_cost", ["replay_only"])


def test_hidden_instructions_get_both_readings_where_they_matter():
    saved = Savings(1, 10.0, cost_share=0.1, by_assumption_usd={SHARED_INSTRUCTIONS: 25.0})
    assert words.shared_instructions(saved).endswith("If the parent has them already, it saves $25.")
    assert not words.shared_instructions(replace(saved, by_assumption_usd={SHARED_INSTRUCTIONS: 10.5}))


@pytest.mark.parametrize(
    ("share", "monthly_usd", "runs", "too_small"),
    [
        (0.25, None, 26, False),
        (0.05, None, 733, True),
        (0.05, 200, 733, False),
        (0.25, 3, 26, True),
        (0.01, 9e9, None, True),
    ],
)
def test_a_trial_is_sized_priced_and_weighed_against_its_saving(share, monthly_usd, runs, too_small):
    before = Totals(runs=10, cost_usd=10.0, cost_per_run_usd=1.0)
    saved = Savings(1, 10 * share, cost_share=share, cost_per_month_usd=monthly_usd)
    size = trial_size(saved, before, RunNoise(0.35**2, None, False))
    assert (size.runs_per_arm, size.too_small_to_test) == (runs, too_small)
    assert size.cost_usd == (runs and pytest.approx(runs * (2 - share)))


def test_a_new_subagent_borrows_the_range_of_collapses_and_says_so():
    borrowed = real_trials()["restructuring"]
    assert borrowed.band == real_trials()["collapse"].band and "borrowed" in borrowed.finding
