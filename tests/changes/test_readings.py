"""The three readings of a collapse, worked by hand. Input is $10 a million tokens, and nothing is cached."""

import pytest

from auditor.changes.collapse import Checklist, Collapse, SameSteps
from auditor.model import Crossing, Thread, ToolCall
from auditor.replay.requests import requests
from auditor.system.model import Agent, Tool
from tests.scenes import Replay, ask, asking, call, cross, edit, fan_out, read, run, study, work


def lead_calls(scene, kind=Collapse):
    edges = {">".join(scene.boundary(each)) for each in scene.crossings}
    lead = Replay(scene).threads(*edges, kind=kind, instructions=False)[0]
    return [(each.input_tokens, each.output_tokens) for each in requests(lead)]


def one_child(lead_tool, child_tool, **lead_fields):
    """The lead takes in 5,000 tokens, and so does the child."""
    lead = [call(0, 1_000, 20, lead_tool), call(1, 6_020, 200, ask(), **lead_fields), call(4, 6_520, 100)]
    threads = [Thread("lead", lead), Thread("child", [call(2, 1_200, 50, child_tool), call(3, 6_250, 300)])]
    return run(threads, [cross(0, 1, threads, 1)])


READ_AGAIN = [(1_000, 20), (6_020, 50), (11_070, 400)]
NOT_READ_AGAIN = [(1_000, 20), (6_020, 400)]


def shell(key, only_looks):
    return ToolCall("Bash", "work", "ok", arguments_print=key, result_print=key, only_looks=only_looks)


def fetch(name, key):
    return ToolCall(name, "work", "ok", None, None, 30, 1, 20_000, key, path="a.py")


@pytest.mark.parametrize(
    ("first", "second", "calls"),
    [
        (read("a.py"), read("a.py", key=2), NOT_READ_AGAIN),  # whatever has been edited since
        (edit("a.py"), read("a.py"), NOT_READ_AGAIN),
        (read("a.py"), read("b.py"), READ_AGAIN),
        (read("a.py", partial=True), read("a.py", key=2, partial=True), READ_AGAIN),  # another page of it
        (read("a.py"), fetch("run_linter", 1), READ_AGAIN),  # it takes a path, and returns something else
        (fetch("get_diff", 1), fetch("get_diff", 1), NOT_READ_AGAIN),
        (fetch("get_diff", 1), fetch("get_diff", 2), READ_AGAIN),
        (shell(1, True), shell(1, True), NOT_READ_AGAIN),
        (shell(1, False), shell(1, False), READ_AGAIN),  # tests are run again
    ],
)
def test_one_context_does_not_read_what_it_holds(first, second, calls):
    assert lead_calls(one_child(first, second)) == calls
    assert lead_calls(one_child(first, second), SameSteps) == READ_AGAIN


def test_a_compaction_ends_the_holding():
    scene = one_child(read("a.py"), read("a.py"), compacted=True, compacted_on_request=True)
    assert lead_calls(scene) == READ_AGAIN


def test_the_parent_keeps_its_own_habit_and_does_not_read_what_a_child_wrote():
    lead = [call(0, 1_000, 20, read("own")), call(1, 2_020, 200, ask()), call(4, 2_520, 20, read("own"))]
    lead += [call(5, 3_540, 20, read("new")), call(6, 4_560, 100)]
    threads = [Thread("lead", lead), Thread("child", [call(2, 1_200, 50, edit("new")), call(3, 1_260, 300)])]
    assert lead_calls(run(threads, [cross(0, 1, threads, 1)])) == [
        (1_000, 20),
        (2_020, 50),
        (2_080, 320),
        (3_400, 100),
    ]


def panel(starts=(0, 1)):
    """Each of two reviewers fetches the lead's 5,000 tokens again, and reads 1,000 or 2,000 of its own."""
    lead = [call(0, 1_000, 20, read("diff")), call(1, 6_020, 400, ask("a"), ask("b")), call(6, 7_020, 100)]
    threads = [Thread("lead", lead)]
    for name, own_tokens in (("a", 1_000), ("b", 2_000)):
        calls = [
            call(2, 1_200, 50, read("diff")),
            call(3, 6_250, 50, read(name)),
            call(4, 6_300 + own_tokens, 300),
        ]
        threads.append(Thread(name, calls))
    return run(threads, [cross(0, at + 1, threads, 1, at) for at in starts])


def test_an_answer_is_still_written_when_the_call_that_was_to_write_it_goes():
    assert lead_calls(panel()) == [(1_000, 20), (6_020, 50), (7_070, 350), (9_420, 400)]


def test_children_are_inlined_in_the_order_of_the_parents_reply():
    assert lead_calls(panel(starts=(1, 0))) == lead_calls(panel())


def test_a_checklist_asks_for_everything_at_once():
    assert lead_calls(panel(), Checklist) == [(1_000, 20), (6_020, 100), (9_120, 700)]


def test_the_range_runs_from_the_same_steps_to_one_pass():
    found = study([panel()])
    plans = [
        found.audit(asking(changes=(f"{kind}:a,b",))).plan for kind in ("same-steps", "collapse", "checklist")
    ]
    dear, headline, cheap = (plan.savings.cost_usd for plan in plans)
    span = plans[1].savings.range.cost_usd
    assert span.low == pytest.approx(dear) and dear < headline < cheap == pytest.approx(span.high)
    assert all([edge.child for edge in plan.collapse] == ["a", "b"] for plan in plans)
    assert plans[1].savings.evidence == ["collapse"]


def test_the_cheap_end_keeps_an_answer_that_is_all_of_the_childs_work():
    threads = [
        Thread("lead", [call(0, 500, 10, ask("a")), call(2, 4_600, 10)]),
        Thread("a", [call(1, 500, 4_000)]),
    ]
    plan = study([run(threads, [cross(0, 1, threads, 0)])]).audit(asking(changes=("collapse:a",))).plan
    assert plan.before.cost_usd - plan.savings.range.cost_usd.high > 4_000 * 100 / 1e6


def test_the_cheap_end_of_a_lone_child_drops_detours_and_its_report():
    tools = [work("Glob", 1), shell(2, False), shell(2, False), edit("a"), shell(2, False)]
    child = [call(1 + n, 1_200 + 100 * n, 10, tool) for n, tool in enumerate(tools)] + [call(6, 1_700, 300)]
    threads = [Thread("lead", [call(0, 1_000, 200, ask()), call(7, 1_500, 100)]), Thread("child", child)]
    found = study([run(threads, [cross(0, 1, threads, 0)])])
    cheap = Collapse.of(found.context.graph.edges).variants(found.context)["one pass"]
    lead = cheap.apply(found.context.scripts[0], found.context.calibration).threads[0]
    assert [[use.logged.name for use in step.uses] for step in lead.steps] == [
        ["Bash"],
        ["Edit"],
        ["Bash"],
        [],
    ]
    assert lead.steps[-1].output_tokens == 100


def test_a_run_with_no_log_of_the_child_neither_pays_nor_gains():
    unlogged = run([Thread("lead", [call(0, 2_000, 200, ask()), call(3, 2_500, 100)])], id="unlogged")
    unlogged.crossings = [Crossing(0, "child", asked_at=0)]
    logged = one_child(work(), work())
    alone, both = (study(runs).audit().boundaries[0] for runs in ([logged], [logged, unlogged]))
    assert both.savings.cost_usd == alone.savings.cost_usd
    assert "Nothing is counted for 1 run that cannot be replayed." in both.savings.notes
    assert both.provisional[0] == "it rests on 1 use of 2"


def test_a_merged_pipeline_gets_no_cache_that_it_never_had():
    threads = [Thread(name, [call(n, 5_000, 300, cached=0)]) for n, name in enumerate("abc")]
    scene = run(threads, [cross(n, n + 1, threads, kind="stage") for n in range(2)])
    plan = study([scene]).audit(asking(changes=("collapse:b,c",))).plan
    assert plan.after.cache_read_tokens == 0
    assert plan.savings.by_assumption_usd["caching is ideal"] > plan.savings.cost_usd


def test_siblings_that_read_the_same_save_together_though_each_loses_alone():
    lead = [call(0, 1_000, 300, *map(ask, "abc")), call(3, 7_300, 20, work()), call(4, 7_340, 100)]
    threads = [Thread("lead", lead)]
    threads += [Thread(name, [call(1, 200, 20, read("spec")), call(2, 10_220, 2_000)]) for name in "abc"]
    scene = run(threads, [cross(0, n + 1, threads, 0, n) for n in range(3)])
    audit = study([scene], agents={name: Agent(tools=["Read"]) for name in ("lead", *"abc")}).audit()
    assert [(each.verdict, each.savings.cost_usd < 0) for each in audit.boundaries] == [
        ("collapse", True)
    ] * 3
    assert audit.plan.savings.cost_usd > 0


def test_stages_that_did_not_ask_for_caching_do_not_get_it_from_one_that_did():
    threads = [
        Thread(name, [call(n, 5_000, 300, model="claude-sonnet-4-5", cached=0)])
        for n, name in enumerate("abc")
    ]
    threads[2].calls[0].cache_write_tokens = 5_000
    scene = run(threads, [cross(n, n + 1, threads, kind="stage") for n in range(2)])
    assert study([scene]).audit(asking(changes=("collapse:b",))).plan.after.cache_read_tokens == 0


def test_a_saving_that_leaves_out_unlogged_instructions_is_provisional():
    runs = [fan_out([("a", "Read", 500)], id=str(n)) for n in range(6)]
    agents = {name: Agent(tools=["Read"]) for name in ("lead", "a")}
    described = {"agents": agents, "tools": {"look": Tool(effects=[])}}
    assert study(runs, **described).audit().boundaries[0].provisional == []
    for scene in runs:
        scene.threads[1].harness_prompt = True
    (boundary,) = study(runs, **described).audit().boundaries
    assert boundary.verdict == "collapse" and "instructions are not logged" in boundary.provisional[0]
