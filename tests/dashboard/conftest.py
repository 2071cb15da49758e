import shutil
import socket
import subprocess
import sys

import psutil
import pytest

from auditor.dashboard import what_if
from auditor.dashboard.opening import open_demo
from auditor.dashboard.server import HOST
from benchmarks.made_up_system import agent_names, write_traces

CHROMIUM = shutil.which("chromium")
PATIENCE_MS = 90_000


@pytest.fixture(scope="session")
def _demo():
    return open_demo()


@pytest.fixture
def demo(_demo):
    what_if.reset(_demo)
    _demo.added.clear()
    return _demo


@pytest.fixture
def traces(tmp_path):
    return write_traces(tmp_path / "calls.jsonl", agent_names(4), 6)


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """Started away from the checkout, whose Streamlit settings would hide a missing flag."""
    if not CHROMIUM:
        pytest.skip("there is no `chromium` on the PATH")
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


@pytest.fixture(scope="module")
def page(server):
    """One for all the tests of a file, since loading the app's scripts takes longer than most of them."""
    from tests.dashboard.browser import expect, playwright  # it skips where Playwright is missing

    with playwright.sync_playwright() as driver:
        nowhere_else = f"--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE {HOST}"
        page = driver.chromium.launch(executable_path=CHROMIUM, args=[nowhere_else]).new_page()
        page.set_default_timeout(PATIENCE_MS)
        expect.set_options(timeout=PATIENCE_MS)
        yield page


@pytest.fixture
def tab(server, page):
    """At an empty form. Any request to another address fails the test."""
    from tests.dashboard.browser import WIDE, Tab

    address, asked, tab = server[0], [], Tab(page)
    page.on("request", note := lambda request: asked.append(request.url))
    page.set_viewport_size(WIDE)
    if page.get_by_test_id("stSidebarNav").count():
        # A form keeps its files while it stays in view, so the last test's are dropped by leaving it.
        tab.go("History").go("Open")
    else:
        page.goto(address)
    yield tab.shows("Open the demo").settle()
    page.remove_listener("request", note)
    assert all(url.startswith((address, "data:", "blob:")) for url in asked)
