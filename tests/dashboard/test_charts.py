from xml.etree import ElementTree

import pytest

from auditor.dashboard.charts import axis, growth, timeline
from auditor.dashboard.threads import strands, threads_table
from auditor.model import Crossing, ModelCall, Run, Thread, ToolCall
from auditor.replay.bill import Ledger
from auditor.study.growth import Growth, Prompt


def call(start_s, end_s, **more):
    return ModelCall(start_s=start_s, end_s=end_s, **{"input_tokens": 10, "output_tokens": 5, **more})


def words(chart):
    return [node.text for node in ElementTree.fromstring(chart).findall(".//{*}text")]


def drawn(*threads, crossings=()):
    return timeline.draw(strands(Run("r", [], list(threads), list(crossings))), 800)


def test_children_follow_their_parent_and_namesakes_are_numbered():
    threads = [Thread("lead"), Thread("dev"), Thread("dev"), Thread("next"), Thread("warmup")]
    crossings = [Crossing(0, "dev", 1), Crossing(0, "dev", 2), Crossing(1, "next", 3, "stage")]
    rows = strands(Run("r", [], threads, [*crossings, Crossing(0, "lost")]))
    assert [(row.name, row.depth) for row in rows] == [
        ("lead", 0),
        ("dev (1)", 1),
        ("next", 1),
        ("dev (2)", 1),
        ("lost", 1),
        ("warmup", 0),
    ]


def test_missing_counts_are_unknown_or_a_floor_and_never_zero():
    threads = [
        Thread("whole", [call(0, 1), call(1, 2)]),
        Thread("part", [call(0, 1, output_final=False), call(1, 2, input_tokens=None)]),
        Thread("guessed", [call(0, 1, estimated=True)]),
    ]
    table = threads_table(strands(Run("r", [], threads, [Crossing(0, "lost")])), [Ledger()] * 3)
    assert {row[0]: row[-3:-1] for row in table.rows} == {
        "whole": ["20", "10"],
        "lost": ["unknown", "unknown"],
        "part": ["at least 10", "at least 10"],
        "guessed": ["unknown", "unknown"],
    }


def test_a_long_pause_is_cut_out_and_said():
    labels = words(drawn(Thread("main", [call(100, 110), call(3710, 3720)])))
    assert "20 s" in labels
    assert "1 pause cut out, 60 min in all" in labels


@pytest.mark.parametrize(("waited_s", "is_cut"), [(0, False), (3500, True)])
def test_a_slow_tool_is_cut_only_where_it_waited_for_a_person(waited_s, is_cut):
    tool = ToolCall("shell", outcome="ok", start_s=10, end_s=3600)
    chart = drawn(Thread("main", [call(0, 10, tools=[tool]), call(3600, 3610, waited_s=waited_s)]))
    assert ("cut out" in chart) == is_cut


def test_a_failure_is_marked():
    threads = Thread("main", [call(0, 1)]), Thread("dev", [call(1, 2)])
    for outcome in ("ok", "error"):
        chart = drawn(*threads, crossings=[Crossing(0, "dev", 1, outcome=outcome, start_s=1, end_s=2)])
        assert ("Error or limit" in words(chart)) == (outcome == "error")


def test_a_run_without_times_has_no_timeline():
    assert drawn(Thread("main", [call(None, None)])) is None
    assert drawn(Thread("main", [call(5, None)])) is None


def test_a_huge_run_stays_small_and_counts_what_it_leaves_out():
    busy = Thread("<main>", [call(second, second + 0.5) for second in range(30_000)])
    chart = drawn(busy, *(Thread("dev", [call(1, 2)]) for _ in range(timeline.MAX_ROWS + 4)))
    assert {"<main>", "Not drawn: 5 more threads."} <= set(words(chart))
    assert len(chart) < 700_000


def test_growth_names_the_window_and_only_the_marks_that_it_draws():
    real = [Prompt("lead", 1_000), Prompt("lead", 2_000)]
    alone = words(growth.draw(Growth(real, [], 200_000), "lead", 800))
    assert "Room for 200,000, off the chart" in alone
    assert "Collapsed (estimated)" not in alone
    inlined = [*real, Prompt("dev", 190_000, is_compaction=True), Prompt("dev", 9_000)]
    both = words(growth.draw(Growth(real, inlined, 200_000), "lead", 800))
    assert {"Collapsed (estimated)", "Compaction: a summary replaces the context", "200,000"} <= set(both)
    assert "The room is unknown" in words(growth.draw(Growth([Prompt("a", 0)], [], None), "a", 800))


def test_ticks_are_round():
    assert axis.ticks(11_700, 5) == [0, 5_000, 10_000]
    assert axis.ticks(0.3, 8) == pytest.approx([0, 0.05, 0.1, 0.15, 0.2, 0.25, 0.3])
