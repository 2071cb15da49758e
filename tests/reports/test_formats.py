"""What holds in every format: names stay text, losses read as losses, and nothing is dropped in silence."""

import csv
import io
import json
import re
import subprocess
import sys

import pytest
from markdown_it import MarkdownIt
from msgspec.structs import replace
from rich.cells import cell_len

from reports import saved
from reports.audit.document import Edge
from reports.audit.findings import Evidence
from reports.audit.savings import Bounds, Savings, Spread
from reports.escape import HIDDEN
from reports.formats import FORMATS, render
from reports.wording import savings
from reports.wording.boundaries import reason
from tests.reports import audits
from tests.reports.page import Page

HOSTILE = (
    '=1+1 "><script>x</script><img src=x> ![a](http://a.example) [b](1) {0} {{ 7*7 }} | `c` **d**'
    "\n# e\x1b[31m\u202e\udc80\x00 "
)
SHAPES = [
    audits.review,
    audits.with_roadmap,
    audits.losing,
    audits.single_agent,
    audits.design_review,
    audits.unpriced,
]


def hostile():
    return audits.with_text(audits.with_roadmap(), lambda text: HOSTILE + text)


def full(audit):
    return render(audit, "text", full=True)


def markdown_page(audit):
    return Page(MarkdownIt("commonmark").enable("table").render(render(audit, "markdown")))


def rows(audit):
    return list(csv.DictReader(io.StringIO(render(audit, "csv"))))


@pytest.mark.parametrize("name", FORMATS)
@pytest.mark.parametrize("shape", SHAPES)
def test_a_saved_audit_renders_as_the_first_did(shape, name):
    text = render(shape(), name)
    assert text.endswith("\n")
    assert "None" not in text
    again = render(saved.loads(saved.dumps(shape())), name)
    assert json.loads(again) == json.loads(text) if name == "json" else again == text


def test_listing_the_formats_imports_none_of_them():
    code = "import sys, reports.formats; print({'jinja2', 'networkx', 'msgspec', 'rich'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


@pytest.mark.parametrize("name", FORMATS)
def test_no_control_character_gets_through(name):
    text = render(hostile(), name)
    assert "script" in text
    assert not HIDDEN.search(text.replace("\n", ""))


def test_hostile_names_add_nothing_to_the_page():
    page, plain = Page(render(hostile(), "html")), Page(render(audits.with_roadmap(), "html"))
    assert set(page.tags) <= set(plain.tags)
    assert {key for key, _ in page.attributes} <= {key for key, _ in plain.attributes}
    assert "<script>x</script>" in page.text
    assert "{{ 7*7 }}" in page.text


def test_hostile_names_add_nothing_to_markdown():
    page = markdown_page(hostile())
    assert {*page.tags} == {*markdown_page(audits.with_roadmap()).tags}
    assert "<script>x</script>" in page.text


def test_hostile_names_are_no_formulas_and_losses_stay_numbers():
    table = rows(hostile())
    assert [row["child"][:5] for row in table] == ["'=1+1"] * 6
    assert not any(cell.startswith("=") for row in table for cell in row.values())
    assert [row["est_saving_usd"] for row in table] == ["1.4", "-4.2", "1.4", "-0.9", "", ""]


def test_hostile_names_are_no_links_in_sarif():
    for result in json.loads(render(hostile(), "sarif"))["runs"][0]["results"]:
        assert r"\[b\](1) {{0}}" in result["message"]["text"]


@pytest.mark.parametrize("padding", ["", "審査" * 9, "審査" * 60, "x" * 300, "🙂 e\u0301" * 20, HOSTILE])
def test_text_fits_80_columns(padding):
    audit = audits.with_text(audits.with_roadmap(), lambda text: padding + text)
    lines = (render(audit, "text") + full(audit)).splitlines()
    assert max(cell_len(line) for line in lines if "--change" not in line) <= 80  # a command is never cut


def test_a_long_name_is_not_cut_from_a_table():
    audit = audits.review()
    long = replace(audit.boundaries[0], child="plugin:feature-development:code-explorer")
    lines = full(replace(audit, boundaries=[long])).splitlines()
    row = " ".join(" ".join(lines).split()).partition(long.child)[2]
    assert row.startswith(" fail 2.5:1 fail fail collapse")


def test_200_agents_stay_short_and_what_is_left_out_is_counted():
    audit = audits.crowd(200)
    assert len(render(audit, "text").splitlines()) <= 60
    assert "199 others" in render(audit, "text")
    assert "184 others" in full(audit)
    assert len(render(audit, "markdown")) < 65_536
    assert len(rows(audit)) == 203
    links = [value for key, value in Page(render(audit, "html")).attributes if key == "href"]
    assert sorted(links) == sorted(f"#boundary-{n}" for n in range(1, 204))


def test_a_planned_boundary_is_shown_however_cheap():
    audit = audits.crowd(200)
    last = audit.boundaries[150]
    audit = replace(audit, plan=replace(audit.plan, collapse=[Edge(last.parent, last.child)]))
    assert last.child in render(audit, "text").partition("THE THREE GATES")[2]


@pytest.mark.parametrize("name", ["text", "markdown", "html"])
def test_a_loss_never_reads_as_a_saving(name):
    text = render(replace(audits.losing(), boundaries=[]), name)
    text = re.sub("<svg.*?</svg>", "", text)  # single causes do save
    assert "adds" in text
    assert "Unsafe" in text
    assert not re.search(r"saves|cheaper|faster|fewer|-\\?\$", text, re.IGNORECASE)


@pytest.mark.parametrize(
    ("figures", "expected"),
    [
        (Savings(-5000, 13, -200), "Saves $13, but adds 5,000 tokens and 3.3 min."),
        (Savings(5000, -13, 0), "Adds $13, but saves 5,000 tokens."),
        (Savings(5000), "Saves 5,000 tokens. The effect on cost is unknown."),
        (Savings(0, 0, 0), "No change."),
        (Savings(), "The saving is unknown."),
    ],
)
def test_each_figure_has_its_own_direction(figures, expected):
    assert savings.summary(figures) == expected


def test_unknown_figures_are_empty_cells():
    (row,) = rows(audits.unpriced())
    assert (row["est_saving_usd"], row["est_saving_range_low_usd"], row["child_cost_usd"]) == ("", "", "")
    assert (row["est_saving_tokens"], row["overflow_runs"]) == ("350000", "0")


def test_five_actions_at_most_and_the_rest_are_counted():
    audit = audits.review()
    audit = replace(audit, actions=audit.actions * 4)
    assert len(re.findall(r"^- .*\((estimated|counted)\)$", full(audit), re.MULTILINE)) == 5
    assert "3 smaller options" in render(audit, "html")


def test_the_page_loads_nothing():
    markup = render(audits.review(), "html")
    page = Page(markup)
    assert not {"script", "link", "img", "iframe", "object", "image", "use"} & set(page.tags)
    assert not re.search(r"url\(|@import", markup)
    assert any(key == "content" and "default-src 'none'" in value for key, value in page.attributes)
    targets = {f"#{value}" for key, value in page.attributes if key == "id"}
    assert {value for key, value in page.attributes if key in ("href", "src")} <= targets


def test_sarif_has_what_code_scanning_requires():
    (run,) = json.loads(render(audits.review(), "sarif"))["runs"]
    rules = {rule["id"]: rule for rule in run["tool"]["driver"]["rules"]}
    for result in run["results"]:
        rule = rules[result["ruleId"]]
        assert all(rule[key]["text"] for key in ("shortDescription", "fullDescription", "help"))
        (location,) = result["locations"]
        assert location["physicalLocation"]["artifactLocation"]["uri"]
        assert location["physicalLocation"]["region"]["startLine"] >= 1
    assert len({result["partialFingerprints"]["primaryLocationLineHash"] for result in run["results"]}) == 5
    assert "role-casting" not in [result["ruleId"] for result in run["results"]]


@pytest.mark.parametrize(
    ("file", "uri"),
    [
        ("./traces/a b#1.json", "traces/a%20b%231.json"),
        ("/data/a.json", "file:///data/a.json"),
        (r"C:\data\a.json", "file:///C:/data/a.json"),
        ("a:b.json", "a%3Ab.json"),
        ("s3://bucket/a.json", "bucket/a.json"),
    ],
)
def test_sarif_locations_are_uris(file, uri):
    audit = audits.review()
    audit = replace(audit, findings=[replace(audit.findings[0], evidence=[Evidence(file)])])
    result = json.loads(render(audit, "sarif"))["runs"][0]["results"][0]
    assert result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"] == uri


def test_a_saving_within_sampling_error_says_so():
    audit = audits.review()
    doubtful = replace(audit.plan.savings, interval=Spread(cost_usd=Bounds(-1, 3)))
    audit = replace(
        audit,
        plan=replace(audit.plan, savings=doubtful),
        actions=[replace(audit.actions[0], savings=doubtful)],
    )
    assert "could show the opposite" in " ".join(render(audit, "text").split())
    assert full(audit).count("from a loss of $150 to a saving of $450") == 2


def test_a_range_without_width_is_not_shown_as_certainty():
    assert savings.assumption_range(Savings(cost_usd=1, range=Spread(cost_usd=Bounds(1, 1.001)))) == ""


def test_boundaries_with_the_same_reason_share_it():
    unknown = [audits.boundary("lead", name, "unknown", reason="It has no log.") for name in ("a", "b")]
    assert "a and b (each): It has no log." in full(replace(audits.review(), boundaries=unknown))


def test_a_failure_at_a_ratio_over_the_line_is_explained():
    gates = audits.boundary("lead", "style", "keep").gates
    gates = replace(gates, compression=replace(gates.compression, status="fail", sentence="Too few tokens."))
    assert "Too few tokens." in reason(audits.boundary("lead", "style", "collapse", gates=gates), 10)


def test_a_name_that_is_a_plain_word_is_left_in_its_sentence():
    assert (
        reason(audits.boundary("lead", "tools", reason="List the tools of tools."), 10)
        == "List the tools of tools."
    )


def test_rules_that_were_not_checked_never_read_as_a_clean_result():
    audit = audits.review()
    text = full(replace(audit, findings=[], rules=audit.rules[-1:] * 2))
    assert "None of the 2 rules could be checked" in text
    assert "No findings" not in text
