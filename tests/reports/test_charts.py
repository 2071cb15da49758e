import re
from itertools import combinations
from xml.etree import ElementTree

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from gates.thresholds import Thresholds
from reports.audit.bill import Bill
from reports.audit.document import Coverage, GraphAfter, Point, Roadmap
from reports.audit.savings import Savings
from reports.charts import graph, layers, scatter, svg, waterfall
from reports.charts.layers import Link
from reports.charts.money import where_it_goes
from reports.charts.roadmap import waterfall as route_chart
from reports.wording import bill, roadmap
from tests.reports import audits


def find(chart, tag):
    return list(ElementTree.fromstring(chart).iter(f"{{http://www.w3.org/2000/svg}}{tag}"))


def words(chart):
    return [text.text for text in find(chart, "text")]


def boxes(chart):
    """Without the background."""
    return [
        {key: float(rect.get(key)) for key in ("x", "y", "width", "height")}
        for rect in find(chart, "rect")[1:]
    ]


def assert_legible(chart):
    """No label leaves the picture or meets another."""
    root = ElementTree.fromstring(chart)
    extents = []
    for text in find(chart, "text"):
        size, x, y = (float(text.get(key)) for key in ("font-size", "x", "y"))
        width = svg.width(text.text, size, bold=text.get("font-weight") == "bold")
        left = x - width * {None: 0, "middle": 0.5, "end": 1}[text.get("text-anchor")]
        extents.append((left, left + width, y - size * 0.75, y + size * 0.2, text.text))
    for left, right, top, bottom, label in extents:
        assert left >= 0 and right <= float(root.get("width")), label
        assert top >= 0 and bottom <= float(root.get("height")), label
    for a, b in combinations(extents, 2):
        assert a[1] <= b[0] or b[1] <= a[0] or a[3] <= b[2] or b[3] <= a[2], (a, b)


@pytest.mark.parametrize("padding", ["", "審査" * 30, "W" * 200, '<&"\x00\uffff'])
def test_every_chart_is_valid_and_legible(padding):
    audit = audits.with_text(audits.with_roadmap(), lambda text: padding + text)
    charts = [graph.today(audit), graph.after(audit), waterfall.causes(audit.plan.savings)]
    charts += [scatter.read_against_reported(boundary, audit.thresholds) for boundary in audit.boundaries]
    for width in (340, 400):
        charts += [where_it_goes(bill.parts(audit), width), route_chart(roadmap.recommended(audit), width)]
    for chart in charts:
        assert_legible(chart)


def test_nothing_is_drawn_from_nothing():
    assert waterfall.causes(Savings(cost_usd=1)) is None
    assert scatter.read_against_reported(audits.design_review().boundaries[0], Thresholds()) is None
    assert graph.after(audits.single_agent()) is None


def test_the_graph_names_each_verdict_and_grows_with_cost():
    chart = graph.today(audits.review())
    assert {"✓ keep", "✕ collapse", "? unknown", "$ keep for cost*"} <= set(words(chart))
    lead, security, style, release, triage = (box["height"] for box in boxes(chart))
    assert security > lead > style == release > triage


def test_the_graph_after_the_plan_shows_who_took_whom_in():
    shown = words(graph.after(audits.review()))
    assert "takes in style" in shown
    assert "style" not in shown


def test_both_graphs_are_on_one_basis_so_only_what_changes_changes():
    audit = audits.with_roadmap()
    today, after = words(graph.today(audit)), words(graph.after(audit))
    assert "$5.50" in today and "$5.50" in after and "$5.10" not in today
    assert "$3.76" in today and "$4.06" in after


def test_an_audit_saved_with_no_bill_sets_no_estimate_beside_logged_costs():
    audit = replace(audits.with_roadmap(), bill=Bill())
    assert "$5.10" in words(graph.today(audit)) and "as logged" in graph.caption(audit)
    assert not [word for word in words(graph.after(audit)) if re.match(r"\$\d", word)]


def test_a_floor_stays_a_floor_in_the_agent_that_takes_it_in():
    audit = audits.with_roadmap()
    agents = [replace(agent, threads=agent.threads and 10**6) for agent in audit.agents]
    agents = [replace(agent, threads=1) if agent.name == "style" else agent for agent in agents]
    audit = replace(audit, agents=agents, coverage=Coverage(children_without_log=3))
    assert [word for word in words(graph.today(audit)) if "at least" in word] == ["at least $1.70"]
    assert {"at least $4.06", "$5.50"} <= set(words(graph.after(audit)))


def test_every_cost_is_a_floor_where_the_missing_calls_have_no_known_agent():
    audit = replace(audits.with_roadmap(), coverage=Coverage(calls_without_usage=3))
    assert {"at least $3.76", "at least $5.50"} <= set(words(graph.today(audit)))


def test_a_collapse_that_is_not_the_roadmap_is_not_drawn():
    audit = audits.with_roadmap()
    assert graph.after_title(audit) == "After the roadmap (estimated)"
    assert graph.after(replace(audit, roadmap=Roadmap())) is None
    assert graph.after(replace(audit, roadmap=replace(audit.roadmap, graph=GraphAfter()))) is None


def test_the_graph_of_an_unsafe_plan_says_so():
    assert words(graph.after(audits.losing()))[0].startswith("Unsafe")
    assert not words(graph.after(audits.review()))[0].startswith("Unsafe")


def test_the_roadmap_falls_from_today_to_after_to_scale():
    today, *steps, after = boxes(route_chart(roadmap.recommended(audits.with_roadmap())))[:5]
    assert after["height"] / today["height"] == pytest.approx(7.39 / 13.26, abs=0.002)
    assert steps[0]["y"] == today["y"]
    assert steps[-1]["y"] + steps[-1]["height"] == pytest.approx(after["y"], abs=0.2)


def test_forty_agents_are_all_drawn_and_200_say_what_is_missing():
    forty, many = graph.today(audits.crowd(40)), graph.today(audits.crowd(200))
    assert len(boxes(forty)) == 40
    assert len(find(forty, "circle")) == 4  # two to a shared child, a cycle and a self-loop
    assert_legible(forty)
    assert "Not drawn: 140 cheaper agents." in words(many)


@given(st.sets(st.tuples(st.sampled_from("abcdefg"), st.sampled_from("abcdefg"))), st.booleans())
def test_any_graph_has_each_agent_and_each_link_once(pairs, follows):
    links = [Link(*pair, "keep", follows) for pair in sorted(pairs)]
    rows = layers.rows("abcdefg", links, {})
    order = [row.agent for row in rows]
    assert sorted(order) == list("abcdefg")
    in_tree = [row.link for row in rows if row.link]
    assert sorted(in_tree + [link for lane in layers.lanes(rows, links) for link in lane.links]) == links
    assert all(order.index(link.parent) < order.index(link.child) for link in in_tree)


def test_a_pipeline_runs_straight_down_from_where_its_runs_start():
    links = [Link(a, b, "keep", True) for a, b in ("ab", "bc", "ca")]
    assert [(row.agent, row.depth) for row in layers.rows("abc", links, {"b": 5})] == [
        ("b", 0),
        ("c", 0),
        ("a", 0),
    ]


def test_dots_above_the_line_are_filled():
    points = [Point(1000, 100), Point(999, 100), Point(0, 0), Point(10**9, 0)]
    chart = scatter.read_against_reported(replace(audits.boundary("a", "b"), points=points), Thresholds())
    assert [dot.get("fill") != "none" for dot in find(chart, "circle")[:4]] == [True, False, False, True]
    assert "10:1" in words(chart)
    assert_legible(chart)


def test_the_waterfall_ends_at_the_total():
    chart = waterfall.causes(audits.losing().plan.savings)
    first, *_, last, total = boxes(chart)
    assert total["x"] == pytest.approx(last["x"], abs=0.2)
    assert total["x"] + total["width"] == pytest.approx(first["x"], abs=0.2)
    assert words(chart)[-2:] == ["In all", "adds $4.20"]
