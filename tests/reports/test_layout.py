"""The HTML report in headless Chromium: on a phone, in a narrow window, and on paper."""

import re
import shutil

import pytest
from msgspec.structs import replace

from reports.formats import render
from tests.reports import audits

CHROMIUM = shutil.which("chromium")
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="there is no `chromium` on the PATH")
playwright = pytest.importorskip("playwright.sync_api")

SMALLEST_TEXT_PX = """Math.min(...[...document.querySelectorAll('svg text')].map(
    text => parseFloat(text.getAttribute('font-size')) * text.getScreenCTM().a))"""
CUT_OFF = """[...document.querySelectorAll('.chip, .rows td, .scorecard td, svg, p')].filter(
    each => each.getBoundingClientRect().right > innerWidth).map(each => each.textContent)"""


@pytest.fixture(scope="module")
def page():
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=CHROMIUM).new_page()


@pytest.mark.parametrize("width", [375, 800, 960])
def test_nothing_is_cut_off_or_too_small_to_read(page, width):
    audit = audits.with_text(
        audits.with_roadmap(), lambda text: text.replace("triage", "plugin:research:" * 4)
    )
    page.set_viewport_size({"width": width, "height": 800})
    page.set_content(render(audit, "html").replace("<details", "<details open"))
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert page.evaluate(CUT_OFF) == []
    assert page.evaluate(SMALLEST_TEXT_PX) >= 9


@pytest.mark.parametrize("paper", ["A4", "Letter"])
@pytest.mark.parametrize("steps", [1, 3, 7])
def test_page_one_prints_on_one_page(page, paper, steps):
    audit = replace(audits.with_roadmap(), boundaries=audits.crowd(12).boundaries)
    audit = replace(audit, roadmap=replace(audit.roadmap, steps=(audit.roadmap.steps * 3)[:steps]))
    page.set_content(render(audit, "html"))
    page.evaluate("document.querySelectorAll('#steps, #appendix').forEach(each => each.remove())")
    assert len(re.findall(rb"/Type /Page\b", page.pdf(format=paper))) == 1
