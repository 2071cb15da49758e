"""The real command, driven in headless Chromium."""

import re
import shutil
import socket
import subprocess
import sys

import psutil
import pytest

from auditor.dashboard.server import HOST
from benchmarks.made_up_system import write_traces

CHROMIUM = shutil.which("chromium")
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="there is no `chromium` on the PATH")
playwright = pytest.importorskip("playwright.sync_api")
expect = playwright.expect
PATIENCE_MS = 90_000


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """Started away from the checkout, whose Streamlit settings would hide a missing flag."""
    with socket.create_server((HOST, 0)) as probe:
        port = probe.getsockname()[1]
    command = [sys.executable, "-c", "from auditor.cli import main; main()", "ui", "--no-browser"]
    with subprocess.Popen(
        [*command, f"--port={port}"], cwd=tmp_path_factory.mktemp("ui"), stderr=subprocess.PIPE, text=True
    ) as process:
        try:
            address = f"http://{HOST}:{port}"
            assert address in process.stderr.readline()
            yield address, psutil.Process(process.pid)
        finally:
            process.terminate()


@pytest.fixture
def page(server):
    """Any request to another address is stopped, and fails the test."""
    address, outside = server[0], []

    def refuse(route):
        outside.append(route.request.url)
        route.abort()

    with playwright.sync_playwright() as driver:
        page = driver.chromium.launch(executable_path=CHROMIUM).new_page()
        page.set_default_timeout(PATIENCE_MS)
        expect.set_options(timeout=PATIENCE_MS)
        page.route(re.compile(f"^(?!{re.escape(address)}/)"), refuse)
        page.goto(address)
        yield page
    assert not outside


def go(page, view):
    page.get_by_test_id("stSidebarNav").get_by_role("link", name=view).click()
    expect(page.get_by_role("heading", name=view, level=1)).to_be_visible()
    expect(page.get_by_test_id("stApp")).to_have_attribute("data-test-script-state", "notRunning")


def test_open_the_demo_untick_a_boundary_and_download_the_report(page, server):
    page.get_by_role("button", name="Open the demo").click()
    expect(page.get_by_role("heading", name="Collapse 4 of 5 subagents")).to_be_visible()

    go(page, "What if")
    cheaper = page.get_by_role("heading", level=2)
    before = cheaper.inner_text()
    page.get_by_role("tab", name="Boundaries").click()
    page.get_by_role("tabpanel").get_by_text("style_reviewer").click()
    expect(cheaper).not_to_have_text(before)
    after = cheaper.inner_text()

    go(page, "Downloads")
    with page.expect_download() as download:
        page.get_by_role("button", name="Report (HTML)").click()
    assert download.value.suggested_filename == "pr-review-what-if.html"
    headline = re.search(r"<h1>(.*?)</h1>", download.value.path().read_text(encoding="utf-8"))[1]
    assert after in headline

    sockets = server[1].net_connections()
    assert {each.laddr.ip for each in sockets} | {each.raddr.ip for each in sockets if each.raddr} == {HOST}


def test_names_from_an_upload_stay_text(page, server, tmp_path):
    names = [
        "![a](/planted)",
        "<img src=/planted>",
        "[b](/planted) **c** $d$",
        f"{server[0]}/planted :smile:",
    ]
    path = write_traces(tmp_path / "calls.jsonl", names, 6)
    page.locator("input[type=file]").first.set_input_files(path)
    page.get_by_role("button", name="Open", exact=True).first.click()
    for view in ("Graph and scorecard", "One run", "What if"):
        go(page, view)
        main = page.get_by_test_id("stMain")
        for name in names:
            expect(main).to_contain_text(re.compile("\u2060?".join(map(re.escape, name))))
        expect(main.locator("[src*=planted]:not([src^=data]), [href*=planted], .katex")).to_have_count(0)
