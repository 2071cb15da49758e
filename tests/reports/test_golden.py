import re
from pathlib import Path

import pytest

from reports.formats import FORMATS, render
from tests.reports import audits
from tests.reports.golden_files import assert_golden
from tests.reports.page import Page

GOLDEN = Path(__file__).parent / "golden"


@pytest.mark.parametrize("name", [name for name in FORMATS if name not in ("html", "json")])
def test_review(name, monkeypatch):
    monkeypatch.setattr("reports.sarif.version", lambda _: "0.0.0")
    assert_golden(GOLDEN / f"review{FORMATS[name].suffix}", render(audits.review(), name))


def test_page_one():
    assert_golden(GOLDEN / "with_roadmap.txt", render(audits.with_roadmap(), "text"))


@pytest.mark.parametrize("case", ["losing", "single_agent", "design_review", "unpriced"])
def test_other_shapes_as_text(case):
    assert_golden(GOLDEN / f"{case}.txt", render(getattr(audits, case)(), "text", full=True))


@pytest.mark.parametrize("case", ["with_roadmap", "single_agent", "design_review"])
def test_the_words_on_the_page(case):
    page = Page(render(getattr(audits, case)(), "html"))
    lines = filter(None, (re.sub(r"\s+", " ", line).strip() for line in page.text.splitlines()))
    assert_golden(GOLDEN / f"{case}.html.txt", "\n".join(lines) + "\n")
