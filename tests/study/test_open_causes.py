"""A large cause that no step addresses gets its likeliest reason."""

import pytest
from msgspec.structs import replace

import auditor
from auditor.demo import DEMO_SYSTEM, DEMO_TRACES
from auditor.model import Thread, ToolCall
from reports.wording.doubts import open_cause_sentences
from tests.scenes import ask, asking, cached, call, cross, run, study, work


def session(read_tokens=0, gap_s=1, before=None, shrinks=False, model="large", **fields):
    """Six calls of 20,000 tokens. The fourth reads only `read_tokens` from the cache, and has `fields`."""
    sizes = [20_000 + 100 * at - 2_000 * (shrinks and at >= 3) for at in range(6)]
    calls = cached(
        [
            call(at + gap_s * (at >= 3), size, 1, before or work(), model=model, line=at)
            for at, size in enumerate(sizes)
        ]
    )
    calls[3] = replace(calls[3], cache_read_tokens=read_tokens, **fields)
    return run([Thread("lead", calls)])


def only(scene, cause):
    audit = study([scene]).audit()
    return audit, next(found for found in audit.open_causes if found.cause == cause)


@pytest.mark.parametrize(
    ("scene", "reason"),
    [
        (session(), "nothing_cached"),
        (session(read_tokens=3_000), "prefix_changes"),
        (session(prompted=True), "new_message"),
        (session(gap_s=900), "long_gap"),
        (session(shrinks=True), "history_rewritten"),
        (session(before=work("ToolSearch")), "tools_changed"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_why_the_cache_missed(scene, reason):
    _, found = only(scene, "cache_broken")
    assert (found.reason, found.reason_share, found.agent, found.place.line) == (reason, 1, "lead", 3)


def test_a_change_of_model():
    scene = session()
    for later in scene.threads[0].calls[3:]:
        later.model = "brief-cache"
    assert only(scene, "cache_broken")[1].reason == "model_changed"


@pytest.mark.parametrize(
    ("fields", "reason"),
    [
        ({"prompted": True, "waited_s": 890}, "waited_for_person"),
        ({"before": ask()}, "waited_for_subagent"),
        ({"before": ToolCall("build", "work", "ok")}, "waited_for_tool"),
    ],
)
def test_what_an_expired_cache_waited_for(fields, reason):
    _, found = only(session(gap_s=900, model="brief-cache", **fields), "cache_expired")
    assert (found.reason, found.wait_s) == (reason, 901)


def test_cache_misses_are_worded_first_with_what_to_look_at():
    audit, _ = only(session(read_tokens=3_000), "cache_broken")
    assert audit.open_causes[0].cause == "first_prompt"
    assert open_cause_sentences(audit, most=1) == [
        "No step addresses cache misses, 34% of the bill. All of that comes in mid-task, where typically "
        "only the first 3,000 tokens were still cached (see trace:3). Compare two successive requests for "
        "text that changes after that point."
    ]


def test_output_that_is_mostly_reasoning():
    _, found = only(run([Thread("lead", [call(0, 100, 1_000, reasoning_tokens=800)])]), "output")
    assert (found.reason, found.reason_share) == ("reasoning", 0.8)


def test_a_cause_that_a_step_addresses_is_left_out():
    def waiting(n):
        calls = [call(400 * at, 20_000 + at, 1, model="claude-sonnet-4-6", cached=0) for at in range(6)]
        return run(
            [Thread("lead", [replace(c, cache_write_tokens=c.input_tokens) for c in calls])], id=str(n)
        )

    audit = study([waiting(n) for n in range(4)]).audit()
    assert (audit.bill.causes[0].cause, audit.roadmap.steps[0].change) == ("cache_expired", "cache:lead=1h")
    assert "cache_expired" not in [found.cause for found in audit.open_causes]


def test_briefs_that_a_collapse_no_longer_writes_are_output_that_a_step_addresses():
    audit = auditor.audit(DEMO_TRACES, DEMO_SYSTEM, jobs=1)
    assert [part.cause for part in audit.bill.causes[:2]] == ["tool_results", "output"]
    assert [found.cause for found in audit.open_causes] == ["tool_results"]


@pytest.mark.parametrize(("child_key", "is_open"), [(7, False), (8, True)])
def test_a_collapse_addresses_the_tool_results_that_the_parent_already_holds(child_key, is_open):
    lead = [call(0, 500, 10, work(key=7)), call(1, 30_000, 10, ask()), call(4, 30_100, 10)]
    child = [call(2, 500, 10, work(key=child_key)), call(3, 30_000, 10)]
    threads = [Thread("lead", cached(lead)), Thread("child", cached(child))]
    audit = study([run(threads, [cross(0, 1, threads, asked_at=1)])]).audit(asking({("lead", "child")}))
    assert ("tool_results" in [found.cause for found in audit.open_causes]) == is_open
