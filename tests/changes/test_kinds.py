"""Each kind of change as a user gives it, worked by hand. Input is $10 a million tokens, and output $100."""

import pickle
from typing import ClassVar

import pytest
from msgspec.structs import replace

from auditor import InputError, load_audit, save_audit
from auditor.changes import KINDS, Change
from auditor.changes.compact import Compact
from auditor.changes.drop_repeated_reads import DropRepeatedReads
from auditor.model import PromptPart, Thread, ToolCall
from auditor.replay.requests import requests
from auditor.study import Flags
from auditor.study.choices import resolve_plan
from auditor.system.model import Agent
from tests.scenes import (
    Replay,
    ask,
    asking,
    cached,
    call,
    cross,
    edit,
    fan_out,
    read,
    run,
    study,
    work,
    worked_example,
)


def plan(runs, *changes):
    found = study(runs)
    return found.audit(Flags.of("", changes=changes).parse(found.context)).plan


def sizes(scene, *specs):
    found = study([scene])
    script = found.context.scripts[0]
    for change in resolve_plan(asking(frozenset(), changes=specs), frozenset(), found.context).changes:
        script = pickle.loads(pickle.dumps(change)).apply(script, found.context.calibration)
    return [(each.input_tokens, each.output_tokens) for each in requests(script.threads[0])]


def coder(id="run"):
    """A first prompt of 3,000 tokens, of which a tool that is never called takes 1,000."""
    calls = [
        call(0, 3_000, 100, work("TodoWrite")),
        call(1, 3_110, 20, read("a")),
        call(2, 13_130, 20, read("b")),
    ]
    calls += [call(3, 23_150, 50, edit("b")), call(4, 23_210, 100)]
    parts = [PromptPart("instructions", "", 7_000), PromptPart("tool", "Deploy", 4_000)]
    thread = Thread("coder", calls, offered_tools=["Deploy", "Edit", "Read", "TodoWrite"], prompt_parts=parts)
    thread.standing, thread.opening_chars = [(1, 7_000), (2, 4_000)], 1_000
    return run([thread], id=id)


@pytest.mark.parametrize(
    ("spec", "inputs"),
    [
        ("drop-tools:coder", [2_000, 2_110, 12_130, 22_150, 22_210]),
        ("drop-tools:coder=TodoWrite", [3_000, 13_020, 23_040, 23_100]),
        ("trim-prompt:coder=500", [2_500, 2_610, 12_630, 22_650, 22_710]),
        ("cap-results:coder=2000", [3_000, 3_110, 5_130, 15_150, 15_210]),  # b is edited, so it stays whole
        ("cap-results:coder=Edit:2000", [3_000, 3_110, 13_130, 23_150, 23_210]),
        ("limit-turns:coder=2", [3_000, 3_110]),
    ],
)
def test_the_prompts_after_one_change(spec, inputs):
    assert [size for size, _ in sizes(coder(), spec)] == inputs


def growing(calls, compacted_at=None, extra_tokens=0):
    """The prompt grows by 1,000 tokens a call, and by `extra_tokens` more after the compaction."""
    sizes = [5_000]
    for at in range(1, calls):
        is_rereading = compacted_at and compacted_at < at <= compacted_at + 20
        sizes.append(
            9_000 if at == compacted_at else sizes[-1] + 1_000 + (extra_tokens if is_rereading else 0)
        )
    made = [call(at, size, 0, work(), compacted=at == compacted_at) for at, size in enumerate(sizes)]
    return run([Thread("lead", cached(made))])


@pytest.mark.parametrize(("own_compactions", "reread_tokens"), [(0, 11_200), (2, 11_200), (3, 2_000)])
def test_an_agent_reads_again_after_a_compaction_as_much_as_in_its_own_logs(own_compactions, reread_tokens):
    own = [replace(growing(80, 50, 100), id=str(n)) for n in range(own_compactions)]
    context = study([growing(80), *own]).context
    (script,) = (script for script in context.scripts if script.run.id == "run")
    (after,) = Compact(("lead",), 58_000).apply(script, context.calibration).threads
    restart_tokens = 5_000 + after.window.left_tokens + 1_000
    assert after.prompt_sizes()[-1] == restart_tokens + 25 * 1_000 + reread_tokens


def test_changes_compose_whichever_way_they_are_given():
    specs = "cap-results:coder=2000", "drop-tools:coder=TodoWrite", "drop-tools:coder"
    assert [size for size, _ in sizes(coder(), *specs)] == [2_000, 4_020, 14_040, 14_100]
    assert plan([coder()], *specs).after == plan([coder()], *reversed(specs)).after


def test_a_compaction_pays_for_its_summary_a_cold_cache_and_reading_again():
    calls = [call(0, 1_000, 0, read("a")), call(1, 11_000, 0, work()), call(2, 41_000, 0, work())]
    scene = run([Thread("lead", cached([*calls, call(3, 51_000, 50, edit("a")), call(4, 51_050, 100)]))])
    summary, restart = (41_000, 4_000), 1_000 + 4_000 + 10_000
    assert sizes(scene, "compact:lead=50000")[3:] == [
        summary,
        (restart, 60),
        (restart + 10_060, 50),
        (25_110 + 11_200 // 20, 100),  # a twentieth of what agents read again in all
    ]
    found = plan([scene], "compact:lead=50000")
    assert found.after.cache_read_tokens == 1_000 + 11_000 + 41_000 + 0 + restart + 25_060
    assert (found.savings.cost_usd < 0, found.savings.overflow_runs, found.unsafe) == (True, 0, [])


def claude(gap_s, hour):
    calls = [call(gap_s * n, 100_000, 0, model="claude-sonnet-4-5", cached=0) for n in range(2)]
    for each in calls[: 1 if hour or gap_s < 300 else 2]:
        each.cache_write_tokens, each.cache_write_1h_tokens = 100_000, 100_000 * hour
    calls[1].cache_read_tokens = 100_000 - calls[1].cache_write_tokens
    return run([Thread("lead", calls)])


@pytest.mark.parametrize(
    (
        "scene",
        "value",
        "saved_usd",
    ),  # a write costs $0.375 for five minutes and $0.60 for an hour, and a read $0.03
    [
        (claude(10, hour=True), "5m", 0.6 - 0.375),
        (claude(900, hour=True), "5m", 0.63 - 0.75),
        (claude(900, hour=False), "1h", 0.75 - 0.63),
        (claude(10, hour=False), "5m", 0),
    ],
)
def test_a_caches_lifetime(scene, value, saved_usd):
    assert plan([scene], f"cache:lead={value}").savings.cost_usd == pytest.approx(saved_usd)


def test_turning_the_cache_on():
    scene = run([Thread("lead", [call(n, 10_000 * (n + 1), 0, cached=0) for n in range(3)])])
    assert plan([scene], "cache:lead=on").savings.cost_usd == pytest.approx(30_000 * 9 / 1e6)


def stages(saw):
    threads = [Thread(name, [call(4 * n, 1_000, 10)], saw_answers_of=saw[n]) for n, name in enumerate("abw")]
    for thread, seconds in zip(threads, (4, 4, 1), strict=True):
        thread.calls[0].end_s = thread.calls[0].start_s + seconds
    return run(threads, [cross(n, n + 1, threads, kind="stage") for n in range(2)])


def test_stages_run_at_once_only_where_the_traces_show_them_independent():
    def proposed(saw):
        return [each.change for each in study([stages(saw)]).audit().roadmap.steps]

    assert proposed([[], [], [0, 1]]) == ["parallel:a,b"]
    assert proposed([[], [0], [1]]) == proposed([None] * 3) == []
    found = plan([stages([[], [0], [1]])], "parallel:a,b")
    assert (found.after.wall_s, found.savings.tokens) == (pytest.approx(5), 0)
    assert found.unsafe == ["b receives the answer of a, so they cannot start together."]


def test_children_that_are_asked_in_turn_are_asked_in_one_call():
    lead = [call(0, 1_000, 100, ask("a")), call(2, 1_300, 100, ask("b")), call(4, 1_600, 50)]
    threads = [Thread("lead", lead), Thread("a", [call(1, 500, 200)]), Thread("b", [call(3, 500, 200)])]
    scene = run(threads, [cross(0, 1, threads, 0), cross(0, 2, threads, 1)])
    assert sizes(scene, "parallel:a,b") == [(1_000, 200), (1_600, 50)]
    assert plan([scene], "parallel:a,b").after.wall_s == pytest.approx(3)


def test_a_removed_child_takes_its_brief_and_report_with_it():
    assert sizes(worked_example(), "remove:child") == [(2_000, 100)]
    found = plan([worked_example()], "remove:child")
    assert (found.after.cost_usd, list(found.graph.cost_usd)) == (pytest.approx(0.03), ["lead"])


def test_the_stages_after_a_removed_one_still_run():
    assert list(plan([stages([None] * 3)], "remove:b").graph.cost_usd) == ["a", "w"]
    assert plan([stages([None] * 3)], "remove:b").after.model_calls == 2


def test_another_model_has_a_range_and_a_warning():
    savings = plan([worked_example()], "model:lead=small").savings
    after_usd = 0.075 / 10
    assert savings.likely.cost_usd.low == pytest.approx(0.075 - 6.13 * after_usd)
    assert savings.likely.cost_usd.high == pytest.approx(0.075 - 0.73 * after_usd)
    assert any("gives up early" in note for note in savings.notes)


@pytest.mark.parametrize(
    ("spec", "says"),
    [
        ("colapse:child", "Did you mean 'collapse'"),
        ("compact:chlid=9000", "Did you mean 'child'"),
        ("compact:child", "whole number"),
        ("compact:child=-5", "whole number"),
        ("compact", "names no agent"),
        ("cache:child=2h", "=on, =5m or =1h"),
        ("remove:lead", "starts the runs"),
        ("remove:child=1", "takes no value"),
        ("collapse:lead", "no boundary leads to"),
        ("drop-tools:child", "do not show which tools"),
        ("drop-tools:child=raed", "Did you mean 'read'"),
        ("cap-results:child=raed:100", "Did you mean 'read'"),
        ("trim-prompt:child=99999", "has only 1,240 tokens"),
        ("model:child=home-made", "has no price"),
        ("parallel:child", "two agents or more"),
    ],
)
def test_a_change_that_cannot_be_meant_is_refused_with_a_remedy(spec, says):
    with pytest.raises(InputError, match=f"--change '{spec}': .*{says}"):
        plan([worked_example()], spec)


def test_names_may_hold_colons_and_commas():
    scene = fan_out([("kit:review", "read", 500), ("a, b", "read", 500)])
    found = plan([scene], "checklist:kit:review", "trim-prompt:a, b,lead=100")
    assert found.changes == ["checklist:kit:review", "trim-prompt:a, b,lead=100"]


class HalveOutput(Change, frozen=True):
    kind: ClassVar[str] = "halve-output"

    def apply(self, script, calibration):
        return script.with_threads(
            {
                at: replace(
                    thread, steps=[replace(s, output_tokens=s.output_tokens // 2) for s in thread.steps]
                )
                for at, thread in script.of(self.agents)
            }
        )

    def title(self, context):
        return "Write half as much"

    @classmethod
    def propose(cls, context):
        yield (cls(("lead",)),)


def test_a_new_kind_is_one_class_and_one_line(tmp_path):
    KINDS.append(HalveOutput)
    try:
        audit = study([worked_example()]).audit(asking(changes=("halve-output:lead", "collapse:child")))
    finally:
        KINDS.pop()
    assert audit.plan.after.output_tokens == 450 // 2
    assert "halve_output" in [each.kind for each in audit.actions]
    save_audit(audit, tmp_path / "audit.json")
    assert load_audit(tmp_path / "audit.json") == audit


def test_a_change_that_no_run_can_replay_is_unknown_and_not_nothing():
    scene = run([Thread("lead", [call(0, 900_000, 10, aggregate=True)])])
    assert plan([scene], "compact:lead=50000").savings.cost_usd is None


def test_two_values_for_one_setting_are_refused():
    with pytest.raises(InputError, match="both 9000 and 8000"):
        plan([worked_example()], "compact:lead=9000", "compact:lead,child=8000")


def test_an_agent_that_takes_over_the_conversation_cannot_be_removed():
    threads = [Thread("triage", [call(0, 900, 10, ask())]), Thread("billing", [call(1, 950, 10)])]
    with pytest.raises(InputError, match="nobody would answer"):
        plan([run(threads, [cross(0, 1, threads, 0, kind="handoff")])], "remove:billing")


def test_a_stage_whose_tool_may_write_is_not_run_beside_the_next():
    scene = stages([[], [], [0, 1]])
    scene.threads[0].calls[0].tools = [ToolCall("upsert_vectors", "work", "ok", None, None, 900, 1, 2, 1)]
    assert study([scene]).audit().roadmap.steps == []


def test_a_compaction_right_after_a_call_that_is_not_made():
    calls = [call(0, 30_000, 100, work("TodoWrite")), call(1, 5_000, 100, compacted=True)]
    assert sizes(run([Thread("lead", calls)]), "drop-tools:lead=TodoWrite") == [(5_000, 100)]


def test_the_list_of_skills_goes_with_the_skill_tool():
    scene = coder()
    thread = scene.threads[0]
    thread.offered_tools.append("Skill")
    thread.prompt_parts = [PromptPart("tool", "Skill", 400), PromptPart("listing", "skills", 4_000)]
    assert sizes(scene, "drop-tools:coder=Skill")[0][0] == 3_000 - 100 - 1_000


def test_a_tool_that_only_the_description_grants_can_be_named():
    found = study([worked_example()], agents={"child": Agent(tools=["read", "Grep"])})
    savings = found.audit(asking(frozenset(), changes=("drop-tools:child=Grep",))).plan.savings
    assert "do not show the definition of Grep" in savings.notes[0]


@pytest.mark.parametrize(("compacted", "is_waste"), [(False, True), (True, False)])
def test_reading_a_file_again_is_no_waste_after_a_compaction(compacted, is_waste):
    start_tokens = 1_200 if compacted else 5_100
    calls = [
        call(0, 1_000, 20, read("a.py")),
        call(1, 5_000, 20, work("look")),
        call(2, start_tokens, 20, read("a.py"), compacted=compacted),
        call(3, start_tokens + 4_000, 20),
    ]
    saving = Replay(run([Thread("main", calls)])).saved_by(DropRepeatedReads(("main",)))
    assert (saving.tokens > 0) == is_waste


def test_a_value_that_is_missing_after_the_sign_is_refused():
    with pytest.raises(InputError, match="no value follows the ="):
        plan([coder()], "drop-tools:coder=")
