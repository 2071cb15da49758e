import json
import re
from pathlib import Path
from xml.etree import ElementTree

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace
from rich.cells import cell_len

from reports.audit.document import Coverage
from reports.audit.runs import AgentUsage, RunRecord, Usage
from reports.check.formats import FORMATS, render
from reports.check.markdown import MOST_BYTES
from tests.check.build import agent, alike, audit, boundary, check, suite
from tests.reports.golden_files import assert_golden

GOLDEN = Path(__file__).parent / "golden"
HOSTILE = "<img src=x> ![](http://x) | @team \x1b[2J\n# ]]> \ud800 名前"


def eventful():
    """A check with every section."""

    def side(name, scores, agents, **fields):
        runs = [
            RunRecord(f"{name}{n}", f"case-{n}", wall_s=20.0 + n, score=score, passed=score, agents=agents(n))
            for n, score in enumerate(scores)
        ]
        return audit(runs, **fields)

    before = side(
        "a",
        [1] * 7,
        lambda n: [agent(prompt=20_000 + 3_000 * n), agent("reader", turns=3)],
        boundaries=[boundary("lead", "reader", saves=0.05)],
    )
    after = side(
        "b",
        [1] * 5 + [0],
        lambda n: [agent(turns=4, prompt=30_000 + 2_000 * n, cached=0.3)],
        coverage=Coverage(skipped_lines=2),
        runs_per_month=1000,
    )
    return replace(
        check(before, after, max_run_cost_usd=0.12, max_time_increase=0.2), price_table="table 1.0"
    )


@pytest.mark.parametrize(("format", "suffix"), [("text", "txt"), ("markdown", "md"), ("junit", "xml")])
def test_what_a_user_sees(format, suffix):
    assert_golden(GOLDEN / f"eventful.{suffix}", render(eventful(), format))


def test_long_model_names_do_not_break_the_table():
    before, after = (
        alike(model, agent(model=model)) for model in ("claude-sonnet-4-5", "gemini-2.5-flash-lite")
    )
    text = render(check(before, after), "text")
    assert "- lead: another model: claude-sonnet-4-5 → gemini-2.5-flash-lite" in text


def test_json_holds_the_figures():
    document = json.loads(render(eventful(), "json"))
    assert (document["schema_version"], document["status"], document["passed"]) == (1, "fail", False)
    assert sum(part["cost_usd"] for part in document["explanation"]) == pytest.approx(document["change_usd"])


@pytest.mark.parametrize("strict", [False, True])
def test_junit_fails_exactly_when_the_check_does(strict):
    done = check(suite("a", [1, 2]), suite("b", [2, 2]), strict=strict)
    root = ElementTree.fromstring(render(done, "junit"))
    assert len(root.findall(".//failure")) == int(root.get("failures")) == (not done.passed) == strict


@pytest.mark.parametrize("format", FORMATS)
def test_names_stay_text(format):
    before = alike("a", agent(HOSTILE), boundaries=[boundary(HOSTILE, HOSTILE)])
    after = alike("b", agent(HOSTILE, model="dear"), warnings=[HOSTILE])
    text = render(check(before, after, max_agent_cost_usd={HOSTILE: 0.02}), format)
    assert b"\x1b" not in text.encode()
    if format == "text":
        assert max(map(cell_len, text.splitlines())) <= 80
    if format == "markdown":
        prose = re.sub(r"(?<!\\)`[^`]+`", "", text)  # in a code span, nothing is live
        assert not any(live in prose for live in (" <img", "![]", "@team", "\n# "))
    if format == "junit":
        assert ElementTree.fromstring(text).get("failures") == "2"


@pytest.mark.parametrize(
    ("agents", "name"), [(300, "agent"), (40, "名" * 500), (3, "名" * 30_000)], ids=range(3)
)
def test_markdown_fits_a_comment(agents, name):
    before, after = ([agent(f"{name}{n}", turns=turns) for n in range(agents)] for turns in (1, 2))
    text = render(check(alike("a", *before), alike("b", *after)), "markdown")
    assert len(text.encode()) <= MOST_BYTES
    assert text.startswith("**Failed.")


sizes = st.sampled_from([0, 1, 7, 10**6, 2**50])
odd_usage = st.builds(Usage, st.sampled_from(["plain", "tiered", "ours", None]), st.just(1), *[sizes] * 4)
odd_runs = st.builds(
    RunRecord,
    st.text("abcdef", min_size=3, max_size=3),
    case=st.sampled_from([None, *"wxyz"]),
    wall_s=st.none() | sizes,
    score=st.sampled_from([None, 0, 1, -1e29]),
    passed=st.sampled_from([None, 0, 1]),
    agents=st.lists(
        st.builds(AgentUsage, st.sampled_from("ab"), st.just(1), st.lists(odd_usage, max_size=2)), max_size=2
    ),
)
odd_audits = st.lists(odd_runs, min_size=1, max_size=6).map(audit)


@pytest.mark.filterwarnings("error")
@given(odd_audits, odd_audits)
def test_zeros_and_gaps_give_a_result_and_no_nan(before, after):
    done = check(before, after, max_time_increase=0, max_cost_per_pass_increase=0, max_run_cost_usd=1)
    assert not any(re.search(r"\b(nan|inf)\b", render(done, format), re.IGNORECASE) for format in FORMATS)
