import json
import shutil
from pathlib import Path

import pytest

from auditor.errors import InputError
from benchmarks.read_runs import read_runs

FIXTURES = Path(__file__).parents[3] / "fixtures" / "own"


def call(agent, **more):
    return {"run": "r", "agent": agent, "model": "m", "input_tokens": 100, "output_tokens": 10} | more


def bare(agent, **more):
    return {"run": "r", "agent": agent} | more


def at(second, duration_s=1):
    return {"start": 1_800_000_000 + second, "duration_s": duration_s}


@pytest.fixture
def read(tmp_path):
    def read(*rows, name="calls.jsonl"):
        (tmp_path / name).write_text("".join(json.dumps(row) + "\n" for row in rows))
        runs, gaps = read_runs([tmp_path])
        return runs[0] if runs else None, list(gaps)

    return read


def links(run):
    return [(c.parent, c.child, c.kind, c.asked_at, c.returned_at) for c in run.crossings]


def test_the_example_has_every_kind_of_boundary():
    [run], gaps = read_runs([FIXTURES / "support.jsonl"])
    assert list(gaps) == []
    assert [thread.agent for thread in run.threads] == ["triage", "billing", "ledger", "policy", "summary"]
    assert links(run) == [
        (0, 1, "handoff", 0, None),
        (1, 2, "call", 0, 1),
        (1, 3, "fork", 0, 1),
        (1, 4, "stage", None, None),
    ]
    assert (run.case_id, run.expected_route, run.wall_s) == ("refund", "billing", 13)
    assert sum(each.input_tokens for each in run.calls()) == 600 + 1500 + 700 + 9400 + 1650 + 2050 + 450
    _, ledger, policy, _ = run.crossings
    asked = run.threads[1].calls[0].tools
    assert [(tool.name, tool.role) for tool in asked] == [("ask_ledger", "delegate"), ("policy", "delegate")]
    assert (ledger.tool_at, policy.tool_at, policy.outcome) == (0, 1, "limit")
    assert (ledger.brief.chars, ledger.answer.chars) == (17, 30)
    assert run.threads[2].failed_requests == 1
    assert run.threads[2].calls[0].tools[0].path == "ledger/march.csv"
    assert len(run.threads[0].standing) == 2
    assert "charged twice" not in repr(run)


def test_an_agent_used_again_after_its_parent_went_on_is_a_new_thread(read):
    run, gaps = read(call("a"), call("b", parent="a"), call("b"), call("a"), call("b"), call("a"))
    assert [len(thread.calls) for thread in run.threads] == [3, 2, 1]
    assert (links(run), gaps) == ([(0, 1, "call", 0, 1), (0, 2, "call", 1, 2)], [])


def test_a_new_brief_is_a_new_use(read):
    run, _ = read(call("a"), call("b", parent="a", brief="one"), call("b", brief="two"), call("a"))
    assert links(run) == [(0, 1, "call", 0, 1), (0, 2, "call", 0, 1)]


def test_a_background_child_works_while_its_parent_goes_on(read):
    run, _ = read(call("a"), call("b", parent="a", background=True), call("a"), call("b"), call("a"))
    assert links(run) == [(0, 1, "call", 0, 2)]
    assert run.crossings[0].background


def test_a_result_comes_back_only_after_the_grandchildren_are_done(read):
    rows = call("a"), call("b", parent="a", thread="1"), call("a"), call("c", parent="1"), call("a")
    assert links(read(*rows)[0])[0] == (0, 1, "call", 0, 2)


@pytest.mark.parametrize("kind", ["stage", "handoff"])
def test_work_that_goes_back_and_forth_is_a_chain(read, kind):
    to_b, to_a = call("b", parent="a", kind=kind), call("a", parent="b", kind=kind)
    run, gaps = read(call("a"), to_b, to_a, to_b, to_a)
    assert [thread.agent for thread in run.threads] == list("ababa")
    assert ([(c.parent, c.child) for c in run.crossings], gaps) == ([(0, 1), (1, 2), (2, 3), (3, 4)], [])


def test_rows_that_only_describe_may_stand_before_or_after(read):
    rows = bare("a"), bare("b", parent="a"), call("a"), call("b"), call("a"), bare("b", agent_outcome="error")
    run, _ = read(*rows)
    assert links(run) == [(0, 1, "call", 0, 1)]
    assert run.crossings[0].outcome == "error"


def test_attempts_with_no_calls_are_crossings_with_no_log(read):
    attempt = bare("b", parent="a", agent_outcome="error")
    run, _ = read(call("a"), attempt, call("a"), attempt, call("a"), call("b", parent="a"))
    assert [(c.child, c.outcome) for c in run.crossings] == [(None, "error"), (None, "error"), (1, "ok")]


def test_a_tool_named_after_the_child_is_its_delegation(read):
    tools = [bare("a", tool=name) for name in ("grep", "c", "b")]
    run, _ = read(call("a"), *tools, call("b", parent="a"), call("c", parent="a"))
    assert [crossing.tool_at for crossing in run.crossings] == [2, 1]
    assert [tool.role for tool in run.threads[0].calls[0].tools] == ["work", "delegate", "delegate"]


def test_times_decide_the_order(read):
    run, _ = read(call("a", **at(9)), call("b", parent="a", **at(2, 5)), call("a", **at(0)))
    assert (links(run), run.wall_s) == ([(0, 1, "call", 0, 1)], 10)


def test_a_wait_for_a_person_is_not_the_runs_time(read):
    assert read(call("a", **at(0)), call("a", prompted=True, **at(100)))[0].wall_s == 2


def test_times_on_only_some_calls_give_no_total(read):
    assert read(call("a", **at(0)), call("a"))[0].wall_s is None


@pytest.mark.parametrize("usage", [{}, {"input_tokens": 0, "output_tokens": 0}, {"input_tokens": None}])
def test_missing_usage_is_unknown(read, usage):
    [found] = read(bare("a", model="m", **usage))[0].calls()
    assert (found.input_tokens, found.output_tokens, found.cache_read_tokens) == (None, None, None)


def test_a_tool_row_with_its_model_filled_down_is_no_model_call(read):
    run, _ = read(call("a"), bare("a", model="m", tool="grep", input_tokens=0, tool_outcome="error"))
    [found] = run.calls()
    assert [(tool.name, tool.outcome) for tool in found.tools] == [("grep", "error")]


@pytest.mark.parametrize(
    ("rows", "kind", "words"),
    [
        ([call("a"), call("b", parent="typo")], "unlinked_threads", "no thread or agent"),
        ([call("a"), call("b")], "unlinked_threads", "second agent"),
        ([call("a", parent="b"), call("b", parent="a")], "unlinked_threads", "own parents"),
        ([call("a", parent="a"), call("a")], "unlinked_threads", "own parents"),
        ([call("a", **at(0, 5)), call("a", **at(1, 5))], "doubtful_records", "overlap"),
        ([call("a", id="1"), call("a", id="1", tool="t")], "doubtful_records", "counts again"),
        ([call("a"), call("a", start="yesterday")], "doubtful_records", "start cannot be read"),
        ([call("a"), call("a", start=46000.4)], "doubtful_records", "start cannot be read"),
        ([call("a"), call("a", cache_red_tokens=5)], "doubtful_records", "give it as cache_read_tokens"),
        ([call("a"), call("A", parent="a")], "doubtful_records", "only in case"),
        ([call("a"), call("a", usage={})], "doubtful_records", "give it as input_tokens"),
    ],
)
def test_doubtful_rows_count_and_are_reported(read, rows, kind, words):
    run, [gap] = read(*rows)
    assert len(list(run.calls())) == 2
    assert gap.kind == kind
    assert words in gap.reason


@pytest.mark.parametrize(
    "bad",
    [
        {"input_tokens": "SECRET"},
        {"input_tokens": -5},
        {"input_tokens": 1.5},
        {"input_tokens": True},
        {"input_tokens": 10**30},
        {"prompt_tokens": 7},
        {"kind": "SECRET"},
        {"agent": None},
        {"agent": ["SECRET"]},
    ],
)
def test_an_unusable_row_is_skipped_and_not_quoted(read, bad):
    run, [gap] = read(call("a"), call("a") | bad)
    assert len(list(run.calls())) == 1
    assert (gap.kind, gap.line) == ("skipped_lines", 2)
    assert "SECRET" not in gap.reason


@pytest.mark.parametrize(
    ("counts", "remedy"),
    [({"cache_read_tokens": 5000}, "uncached_input_tokens"), ({"reasoning_tokens": 50}, "must include it")],
)
def test_counts_of_another_convention_stop_the_audit(read, counts, remedy):
    with pytest.raises(InputError, match=f"calls.jsonl:2: .*{remedy}"):
        read(call("a"), call("a", **counts))


def test_a_copy_of_a_file_counts_once_but_a_repeated_call_twice(read, tmp_path):
    read(call("a"), call("a"), call("a", id="x"), call("a", id="x"))
    shutil.copy(tmp_path / "calls.jsonl", tmp_path / "copy.jsonl")
    [run], gaps = read_runs([tmp_path])
    assert (len(list(run.calls())), list(gaps)) == (3, [])


def test_a_run_may_be_spread_over_files(read):
    read(call("b", parent="a", **at(2)), name="1.jsonl")
    run, gaps = read(call("a", **at(0)), call("a", **at(4)), name="2.jsonl")
    assert (links(run), gaps) == ([(0, 1, "call", 0, 1)], [])
    assert run.files[run.crossings[0].file].endswith("1.jsonl")


def test_a_run_id_used_again_in_another_file_is_reported(read):
    read(call("a"), name="monday.jsonl")
    _, [gap] = read(call("a", input_tokens=5), name="tuesday.jsonl")
    assert "different ids" in gap.reason


def test_a_first_row_longer_than_the_head_is_recognised(read):
    assert read(call("a", input_text="x" * 400_000))[0].id == "r"


def test_another_log_with_the_same_words_further_in_is_not_ours(read):
    run, [gap] = read({"event": call("a")})
    assert (run, gap.kind) == (None, "unrelated_files")


@pytest.mark.parametrize("offset_s", [7200, -8 * 3600, 19800])
def test_a_child_in_another_time_zone_is_moved_with_its_own_children(read, offset_s):
    below = call("kid", parent="lead", **at(2 + offset_s)), call("leaf", parent="kid", **at(4 + offset_s))
    run, gaps = read(call("lead", **at(0)), *below, call("lead", **at(6)))
    assert (run.wall_s, links(run)[0]) == (7, (0, 1, "call", 0, 1))
    assert ["time zone" in gap.reason for gap in gaps] == [True]


def test_a_clock_that_is_off_by_no_zone_leaves_the_time_unknown(read):
    run, [gap] = read(call("lead", **at(0)), call("kid", parent="lead", **at(4000)), call("lead", **at(6)))
    assert (run.wall_s, "clocks" in gap.reason) == (None, True)


def test_a_child_in_the_background_may_start_at_any_time(read):
    run, gaps = read(call("lead", **at(0)), call("kid", parent="lead", background=True, **at(7202)))
    assert (run.wall_s, gaps) == (7203, [])


def test_untimed_rows_in_a_file_for_each_agent_have_no_order(read):
    read(call("lead"), call("lead"), name="lead.jsonl")
    _, [gap] = read(call("kid", parent="lead"), name="kid.jsonl")
    assert "order is unknown" in gap.reason


@pytest.mark.parametrize(
    "rows",
    [
        [call("lead"), call("lead"), call("kid", parent="lead")],
        [call("lead", input_tokens=size) for size in (300, 200, 100)],
    ],
    ids=["by agent", "newest first"],
)
def test_untimed_rows_that_were_sorted(read, rows):
    assert ["do not sort" in gap.reason for gap in read(*rows)[1]] == [True]


def test_a_tier_a_stated_cost_and_a_sum(read):
    run, gaps = read(
        call("lead", service_tier="Flex", cost_usd="$0.25", summed=True), call("lead", price_tier="default")
    )
    assert [(each.price_tier, each.stated_usd, each.aggregate) for each in run.calls()] == [
        ("flex", 0.25, True),
        (None, None, False),
    ]
    assert gaps == []


def test_a_slow_tool_is_no_wait_for_a_person_whatever_its_name(read):
    run, _ = read(call("lead", **at(0)), bare("lead", tool="Read", **at(1, 300)), call("lead", **at(301)))
    assert run.wall_s == 302
