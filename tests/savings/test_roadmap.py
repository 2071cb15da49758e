import pytest
from hypothesis import given, settings
from msgspec.structs import replace

from auditor.changes import KINDS
from auditor.changes.collapse import Collapse
from auditor.model import Thread
from auditor.savings import sampling
from auditor.savings.price import Question
from auditor.savings.roadmap import confirm_steps
from auditor.system.model import Agent, Tool
from gates.thresholds import Thresholds
from tests.changes.test_kinds import coder
from tests.replay.test_properties import random_run, seeds
from tests.scenes import asking, cached, call, cross, fan_out, run, study, work, worked_example

HARMLESS = {"tools": {name: Tool(effects=[]) for name in ("read", "look")}}


def steps(runs, **description):
    return [each.change for each in study(runs, **description).audit().roadmap.steps]


@given(seeds)
@settings(max_examples=20, deadline=None)
def test_the_steps_add_up_and_given_as_changes_reproduce_the_roadmap(seed):
    runs = [replace(random_run(seed), id=str(n)) for n in range(3)]
    found = study(runs, agents={name: Agent(tools=["read"]) for name in ("lead", *"abc")}, **HARMLESS)
    audit = found.audit()
    roadmap, left_usd = audit.roadmap, audit.plan.before.cost_usd
    for number, step in enumerate(roadmap.steps, 1):
        left_usd -= step.saves_usd
        given_so_far = tuple(each.change for each in roadmap.steps[:number])
        plan = found.audit(asking(frozenset(), changes=given_so_far)).plan
        assert (plan.after, plan.unsafe) == (step.after, [])
        assert step.after.cost_usd == pytest.approx(left_usd, abs=1e-5)
    assert (roadmap.savings.cost_usd or 0) == pytest.approx(audit.plan.before.cost_usd - left_usd, abs=1e-5)


@given(seeds)
@settings(max_examples=15, deadline=None)
def test_every_kind_composes_with_a_collapse_and_saves_no_more_than_the_bill(seed):
    found = study([random_run(seed)])
    values = {"cache": "=1h", "trim-prompt": "=100", "model": "=small", "limit-turns": "=3"}
    values |= dict.fromkeys(("cap-results", "compact"), "=900")
    children = sorted(found.context.graph.into)
    for kind in (each.kind for each in KINDS if children[1:] and each.kind not in ("collapse", "drop-tools")):
        agents = {"parallel": ",".join(children), "trim-prompt": "lead", "compact": "lead"}.get(
            kind, children[1]
        )
        plan = found.audit(
            asking(frozenset(), changes=(f"collapse:{children[0]}", f"{kind}:{agents}{values.get(kind, '')}"))
        ).plan
        assert plan.after.cost_usd > 0
        assert plan.before.cost_usd - plan.after.cost_usd == pytest.approx(plan.savings.cost_usd, abs=1e-5)


def test_unused_tools_and_the_to_do_list_go_once_enough_runs_show_it():
    assert steps([coder(str(n)) for n in range(3)]) == [
        "drop-tools:coder=Deploy",
        "drop-tools:coder=TodoWrite",
    ]
    assert steps([coder()]) == ["drop-tools:coder=TodoWrite"]


def long_session(id, stack=None):
    scene = run([Thread("main", cached([call(n, 5_000 + 400 * n, 10, work()) for n in range(230)]))], id=id)
    scene.stack = stack
    return scene


def test_the_point_of_compaction_is_searched_within_what_the_stack_allows():
    assert steps([long_session("a")]) == ["compact:main=50000"]
    (step,) = study([long_session("a", "claude-code")]).audit().roadmap.steps
    assert (step.change, step.needs_eval) == ("compact:main=75000", True)
    assert '"autoCompactWindow": 108000' in step.setting
    assert step.savings.likely.cost_usd.low == pytest.approx(
        step.saves_usd - 0.34 * step.after.cost_usd, abs=1e-5
    )
    assert step.caveat.endswith("in 1 of 1 run examined, typically once.")


def test_what_the_model_cannot_see_comes_first_and_is_stated_apart():
    scene = long_session("a")
    for each in scene.calls():
        each.cache_read_tokens, each.model = 0, "claude-sonnet-4-5"
    audit = study([replace(scene, id=id) for id in "abc"]).audit()
    first, second = audit.roadmap.steps
    assert (first.change, first.needs_eval, second.needs_eval) == ("cache:main=on", False, True)
    assert audit.roadmap.saves_without_eval_usd == first.saves_usd
    assert (first.basis, first.trial, second.basis) == ("counted", None, "estimated")
    assert first.savings.likely.cost_usd == first.savings.range.cost_usd


def test_a_smaller_model_is_an_option_and_never_a_step():
    scene = worked_example(child_model="gpt-4.1")
    for each in scene.threads[0].calls:
        each.model = "gpt-4.1"
    audit = study([scene]).audit()
    assert "model:lead=gpt-4.1-mini" in [each.change for each in audit.actions]
    assert "model:child=gpt-4.1-mini" in [each.change for each in audit.actions]
    assert audit.roadmap.steps == []


def test_a_few_long_runs_outside_the_sample_do_not_skew_a_saving(monkeypatch):
    runs = [replace(worked_example(child_model="gpt-4.1"), id=f"{n:02}") for n in range(20)]
    runs[7].threads[1].calls[1].input_tokens = 900_000
    whole = study(runs).audit()
    monkeypatch.setattr(sampling, "WHOLE_RUNS", 1)
    monkeypatch.setattr(sampling, "SAMPLE_RUNS", 3)
    sampled = study(runs).audit()
    saved_usd = [{each.change: each.savings.cost_usd for each in its.actions} for its in (whole, sampled)]
    assert saved_usd[0]["model:child=gpt-4.1-mini"] == saved_usd[1]["model:child=gpt-4.1-mini"]
    assert sampled.bill == whole.bill


def test_other_thresholds_change_the_actions_and_the_roadmap_too():
    runs = [fan_out([("a", "read", 500), ("b", "read", 500)], id=str(n)) for n in range(5)]
    found = study(
        runs, agents={name: Agent(tools=["read", "look"]) for name in ("lead", "a", "b")}, **HARMLESS
    )
    lenient = found.audit(asking(thresholds=Thresholds(compression_ratio=0.01, min_kept_out_tokens=-10_000)))
    assert "collapse:a,b" in [each.change for each in found.audit().roadmap.steps]
    assert not any(each.kind == "collapse" for each in (*lenient.roadmap.steps, *lenient.actions))


def test_a_cycle_is_merged_into_the_agent_that_starts_it():
    threads = [Thread("ab"[n % 2], [call(n, 840, 300)]) for n in range(4)]
    scene = run(threads, [cross(n, n + 1, threads, kind="stage") for n in range(3)])
    assert study([scene]).audit(asking(changes=("collapse:b",))).plan.titles == ["Collapse b into a"]


@given(seeds)
@settings(max_examples=30, deadline=None)
def test_a_headline_agrees_with_the_verdicts(seed):
    runs = [replace(random_run(seed + n), id=str(n)) for n in range(4)]
    found = study(runs, agents={name: Agent(tools=["read"]) for name in ("lead", *"abc")}, **HARMLESS)
    audit = found.audit()
    verdicts = {boundary.child: boundary.verdict for boundary in audit.boundaries}
    proposes = audit.decision.headline.startswith("Try collapsing")
    assert proposes == (audit.decision.code in ("collapse", "trial"))
    assert not proposes or (audit.next_trial.savings.share >= 0.01 and set(verdicts.values()) != {"keep"})
    assert not audit.decision.headline.startswith("Keep") or "collapse" not in verdicts.values()
    assert all(found.provisional for found in audit.boundaries if found.reason_code == "costs_more")


def test_a_cost_that_leaves_out_most_tokens_is_not_the_bill():
    scene = worked_example(child_model="home-made")
    audit = study([scene]).audit()
    assert audit.coverage.is_mostly_unpriced and audit.boundaries[0].savings.cost_usd is None
    assert "$" not in audit.decision.headline + audit.decision.detail


def test_a_rare_long_run_is_in_the_sample_and_so_shapes_the_roadmap():
    short = [run([Thread("main", [call(0, 1_000, 10)])], id=f"{n:03}") for n in range(420)]
    audit = study([*short[:200], long_session("200-long"), *short[200:]]).audit()
    assert audit.coverage.detail_runs < 200
    assert [each.change for each in audit.roadmap.steps] == ["compact:main=50000"]


def uncached(sizes, model):
    return run([Thread("main", [call(n, size, 100, model=model, cached=0) for n, size in enumerate(sizes)])])


def test_a_cache_is_promised_only_where_a_switch_would_bring_it():
    growing, documents = range(20_000, 28_000, 1_000), [20_000, 15_000, 22_000, 16_000, 21_000]
    assert steps([uncached(growing, "claude-sonnet-4-5")]) == ["cache:main=on"]
    assert steps([uncached(documents, "claude-sonnet-4-5")]) == steps([uncached(growing, "gpt-4.1")]) == []
    (action,) = (
        each for each in study([uncached(growing, "gpt-4.1")]).audit().actions if each.kind == "cache"
    )
    assert "should be automatic" in action.detail


def test_a_cycle_that_either_agent_can_start_is_still_said_one_way():
    def passing(names, id):
        threads = [Thread(name, [call(n, 840, 300)]) for n, name in enumerate(names)]
        return run(threads, [cross(n, n + 1, threads, kind="stage") for n in range(2)], id)

    plan = study([passing("aba", "1"), passing("bab", "2")]).audit(asking(changes=("collapse:b",))).plan
    assert (plan.titles, plan.graph.absorbed) == (["Collapse b into a"], {"a": ["b"]})


def test_a_shorter_cache_is_not_called_safe_where_it_could_cool_every_start():
    calls = [
        call(n, 52_000 + 2_000 * n, 10, model="claude-sonnet-4-5", cached=50_000 + 2_000 * n)
        for n in range(4)
    ]
    for each in calls:
        each.cache_write_tokens = each.cache_write_1h_tokens = 2_000
    audit = study([run([Thread("main", calls)])]).audit()
    assert [each.savings.range_spans_zero for each in audit.actions if each.kind == "cache"] == [True]
    assert audit.roadmap.steps == []


def test_a_saving_that_rests_on_one_run_is_too_noisy_to_test_and_stays_out_of_the_headline():
    short = [run([Thread("main", [call(0, 1_000, 10)])], id=str(n)) for n in range(11)]
    audit = study([*short, long_session("long")]).audit()
    assert [step.trial.too_small_to_test for step in audit.roadmap.steps] == [True]
    assert "save" not in audit.decision.headline


def confirmed(runs):
    """The collapse of `a` as a roadmap step, once it is held to every run, and what it would save."""
    estimator, steps = study(runs).measured.estimator(None), (Collapse.of([("lead", "a")]),)
    return confirm_steps(steps, estimator, None), estimator.savings(Question(steps))


def test_a_step_that_overflows_a_window_in_one_run_is_dropped_although_it_saves():
    thin = [fan_out([("a", "read", 100)], id=str(n)) for n in range(40)]
    assert confirmed(thin)[0]
    steps, savings = confirmed([*thin, fan_out([("a", "read", 12_000)], id="full", lead_tokens=90_000)])
    assert (savings.overflow_runs, savings.share > 0.01, savings.could_be_chance) == (1, True, False)
    assert steps == ()


def test_a_step_whose_saving_is_within_sampling_error_is_dropped():
    thin = [fan_out([("a", "read", 100)], id=str(n)) for n in range(3)]
    steps, savings = confirmed([*thin, fan_out([("a", "read", 30_000)], id="cheap", model="small")])
    assert (savings.overflow_runs, savings.share > 0.01, savings.could_be_chance) == (0, True, True)
    assert steps == ()
