import json

import pytest
from msgspec.structs import replace

from auditor.check.compare import check_against
from auditor.errors import InputError
from reports.audit.runs import AgentUsage, RunRecord, Usage
from reports.check.formats import render
from tests.check.build import COSTS, agent, alike, audit, check, costing, result, suite

NOISY = [1.5, 1.7, 2.2, 3.1, 0.7, 1.9]


@pytest.mark.parametrize("key", ["case", "prompt", None])
@pytest.mark.parametrize("runs", [1, 2, 6])
def test_an_audit_passes_against_itself(key, runs):
    same = suite("a", COSTS[:runs], key=key)
    done = check(same, same, strict=True, max_time_increase=0)
    assert (done.status, done.passed, done.explanation) == ("pass", True, [])


@pytest.mark.parametrize(("times", "status"), [(0.5, "pass"), (1.1, "pass"), (1.101, "fail"), (2, "fail")])
def test_a_steady_change_is_held_against_ten_percent(times, status):
    done = check(suite("a"), suite("b", times=times))
    assert done.status == status
    assert result(done).measured.change == pytest.approx(times - 1)


def test_a_rise_just_over_the_limit_is_not_rounded_onto_it():
    assert "rose 10.1%, above the limit of +10%" in check(suite("a"), suite("b", times=1.101)).headline


def test_a_limit_of_zero_is_not_the_default():
    assert check(suite("a"), suite("b", times=1.01), max_cost_increase=0).status == "fail"


def test_a_noisy_rise_is_inconclusive_and_passes_unless_strict():
    done = check(suite("a"), suite("b", NOISY))
    assert result(done).measured.change > 0.1
    assert (done.status, done.passed) == ("inconclusive", True)
    assert not check(suite("a"), suite("b", NOISY), strict=True).passed


def test_the_runs_that_it_asks_for_do_tell():
    cost = result(check(suite("a"), suite("b", NOISY)))
    assert f"About {cost.runs_needed} runs" in cost.sentence
    copies = -(-cost.runs_needed // len(COSTS))
    assert check(suite("a", COSTS * copies), suite("b", NOISY * copies)).status == "fail"


def test_repeats_are_not_more_cases():
    cases = list(range(6)) * 20
    once = result(check(suite("a"), suite("b", NOISY)))
    often = result(check(suite("a", COSTS * 20, cases=cases), suite("b", NOISY * 20, cases=cases)))
    assert often.status == "inconclusive"
    assert often.measured.low == pytest.approx(once.measured.low)
    assert often.runs_needed == 20 * once.runs_needed


def test_one_case_cannot_tell_however_often_it_ran():
    cost = result(check(suite("a", cases=[0] * 6), suite("b", times=2, cases=[0] * 6)))
    assert cost.status == "inconclusive"
    assert "at least 3 cases" in cost.sentence


def test_repeating_a_dear_case_is_no_rise():
    assert (
        check(suite("a"), suite("b", [*COSTS, 3, 3, 3], cases=[0, 1, 2, 3, 4, 5, 3, 3, 3])).status == "pass"
    )


def test_a_rise_in_every_case_fails_though_one_dear_case_hides_it():
    before, after = [1.0] * 20 + [50], [1.4] * 20 + [48]
    cost = result(check(suite("a", before), suite("b", after)))
    assert cost.measured.low < 0 < cost.typical.low
    assert cost.status == "fail"
    assert "typical case rose" in cost.sentence


def test_dearer_small_cases_do_not_fail_a_smaller_bill():
    assert check(suite("a", [1.0] * 20 + [50]), suite("b", [1.4] * 20 + [20])).status != "fail"


def test_one_case_that_doubles_the_bill_among_steady_ones_fails():
    done = check(suite("a", [1.0] * 20), suite("b", [1.0] * 19 + [21]))
    assert (done.status, result(done).details) == ("fail", ["c19: $1.00 → $21"])
    assert [mover.case for mover in done.movers] == ["c19"]


def test_tokens_time_and_cost_per_pass_fail_only_with_a_limit():
    before, after = suite("a", scores=[1] * 6), suite("b", times=1.5, scores=[1] * 6)
    assert check(before, after, max_cost_increase=1).status == "pass"
    limits = {"max_token_increase": 0.2, "max_time_increase": 0.2, "max_cost_per_pass_increase": 0.2}
    done = check(before, after, max_cost_increase=1, **limits)
    assert [each.name for each in done.results if each.status == "fail"] == [
        "tokens",
        "time",
        "cost_per_pass",
    ]


def test_cost_per_pass_counts_the_failed_runs_too():
    done = check(suite("a", scores=[1] * 6), suite("b", scores=[1, 1, 1, 0, 0, 0]))
    assert result(done, "cost_per_pass").measured.after == pytest.approx(sum(COSTS) / 3)


@pytest.mark.parametrize("scores", [None, [0] * 6])
def test_a_limit_that_cannot_be_checked_does_not_pass_in_silence(scores):
    done = check(suite("a", scores=scores), suite("b", scores=scores), max_cost_per_pass_increase=0.1)
    assert result(done, "cost_per_pass").status == "inconclusive"
    assert json.loads(render(done, "json"))["status"] == "inconclusive"


def test_a_vendors_price_change_fails_nobody():
    def on(day):
        return alike(day, agent(model="o3", cached=0), last_day=day)

    # o3 cost five times as much until June 2025.
    cheap, dear = (
        check_against(on("2025-07-01"), on("2025-06-01")),
        check_against(on("2025-06-01"), on("2025-07-01")),
    )
    assert (cheap.status, dear.status, dear.price_date) == ("pass", "pass", "2025-06-01")
    assert result(dear).measured.before == pytest.approx(5 * result(cheap).measured.before)


def test_a_tier_that_moved_is_reported():
    mixed = AgentUsage("lead", 1, [Usage("tiered", 10, 500_000, 0, largest_prompt_tokens=150_000)])
    assert "tiers of tiered changed" in check(alike("a", mixed), alike("b", mixed)).warnings[0]


def test_tokens_stand_in_where_no_model_has_a_price():
    done = check(alike("a", costing(1, model="ours")), alike("b", costing(2, model="ours")))
    assert (result(done).status, result(done, "tokens").status) == ("inconclusive", "fail")
    assert done.change_usd is None


def test_work_that_leaves_an_unpriced_model_is_no_rise():
    done = check(
        alike("a", costing(1), costing(1, "child", "ours")), alike("b", costing(1), costing(1, "child"))
    )
    assert (done.status, done.explanation) == ("inconclusive", [])


def test_a_run_without_usage_is_not_free():
    after = suite("b")
    after.runs[3] = replace(after.runs[3], agents=[])
    assert result(check(suite("a"), after)).measured.change == 0


def test_traces_without_usage_do_not_pass():
    bare = audit([RunRecord("r")])
    assert check(bare, bare).status == "inconclusive"


def test_a_baseline_that_lost_runs_is_refused():
    with pytest.raises(InputError, match="lists 5 of its 6 runs"):
        check(replace(suite("a"), runs=suite("a").runs[1:]), suite("b"))


def test_the_order_of_runs_does_not_matter():
    before, after = suite("a"), suite("b", NOISY)
    assert check(before, after) == check(replace(before, runs=before.runs[::-1]), after)


def test_a_case_that_swings_among_others_that_do_is_no_runaway():
    done = check(suite("a", [1.0] * 20), suite("b", [0.4, 1.6] * 9 + [1, 12]))
    assert done.status == "inconclusive"


def test_a_rise_in_the_middle_cases_fails_though_the_tails_hide_it():
    cost = result(check(suite("a", [1.0] * 20), suite("b", [0.3] * 4 + [1.24, 1.26] * 7 + [1.5] * 2)))
    assert cost.typical.low < 0
    assert (cost.status, cost.sentence[:37]) == ("fail", "The cost of the middle cases rose 25%")


def test_a_runaway_in_the_baseline_hides_no_rise():
    assert check(suite("a", [1.0] * 20 + [12]), suite("b", [1.3] * 21)).status == "fail"


def test_an_interval_too_wide_to_mean_anything_is_put_in_words():
    done = check(suite("a", [1, 1, 1], key=None), suite("b", [0.1, 0.1, 9], key=None))
    assert "too much noise" in done.headline
    assert "too wide" in render(done, "text")


def test_another_system_fails_and_a_rewrite_on_the_same_cases_does_not():
    before = suite("a", key=None)
    other = audit([replace(run, id=f"b{run.id}", agents=[costing(0.1, "other")]) for run in before.runs])
    assert check(before, other).headline.startswith("Failed. The baseline may be of another system")
    assert check(alike("a", costing(1), costing(1, "child")), alike("b", costing(1, "solo"))).status == "pass"
