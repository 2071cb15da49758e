"""The real command, driven in headless Chromium."""

import json
import re
import shutil
import socket
import subprocess
import sys
import zipfile

import psutil
import pytest

import auditor
from auditor.dashboard.server import HOST
from auditor.dashboard.session import VIEWS
from benchmarks.made_up_system import agent_names, write_traces
from reports import saved
from tests.dashboard.browser import WIDE, Tab, expect, playwright

CHROMIUM = shutil.which("chromium")
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="there is no `chromium` on the PATH")
PATIENCE_MS = 90_000
PLUGIN_AGENT = "acme:review:security-sentinel"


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


@pytest.fixture(scope="module")
def page(server):
    """One for all the tests, since loading the app's scripts takes longer than most of them."""
    with playwright.sync_playwright() as driver:
        nowhere_else = f"--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE {HOST}"
        page = driver.chromium.launch(executable_path=CHROMIUM, args=[nowhere_else]).new_page()
        page.set_default_timeout(PATIENCE_MS)
        expect.set_options(timeout=PATIENCE_MS)
        yield page


@pytest.fixture
def tab(server, page):
    """At an empty form. Any request to another address fails the test."""
    address, asked, tab = server[0], [], Tab(page)
    page.on("request", note := lambda request: asked.append(request.url))
    page.set_viewport_size(WIDE)
    if page.get_by_test_id("stSidebarNav").count():
        tab.go("Open another")
    else:
        page.goto(address)
    yield tab.shows("Open the demo").settle()
    page.remove_listener("request", note)
    assert all(url.startswith((address, "data:", "blob:")) for url in asked)


def write_calls(path, rows):
    path.parent.mkdir(exist_ok=True)
    path.write_text("\n".join(["run,model,agent,parent,input_tokens,output_tokens", *rows]))
    return path


def write_project(folder):
    (agents := folder / ".claude" / "agents").mkdir(parents=True)
    for name in ("reviewer_1", "qa_2"):
        (agents / f"{name}.md").write_text(
            f"---\nname: {name}\ndescription: Looks.\ntools: Read\n---\nLook.\n"
        )
    return folder


def test_a_what_if_reaches_the_summary_and_the_report(tab, server):
    tab.open_demo().shows("Where the money goes", "What can be saved", "The boundaries")
    tab.go("What if").shows("The roadmap, as recommended").turn_to("Boundaries").tick("style_reviewer")
    headline = tab.shows("Your what-if, which").settle().main.get_by_role("heading", level=2).inner_text()
    tab.go("Summary").shows(headline, "Your what-if", "The roadmap as recommended")

    name, report = tab.go("Downloads").download("Report (HTML)")
    assert name == "pr-review-what-if.html"
    assert headline in report
    sockets = server[1].net_connections()
    assert {each.laddr.ip for each in sockets} | {each.raddr.ip for each in sockets if each.raddr} == {HOST}


def test_a_cheaper_model_changes_one_box_of_the_graph(tab, tmp_path):
    rows = ["lead,,9000,200", "planner,lead,400000,900", "coder,lead,700000,900", "lead,,12000,200"]
    tab.open(write_calls(tmp_path / "calls.csv", [f"r,gpt-4.1,{row}" for row in rows]))
    tab.go("What if").press("Untick everything").settle().turn_to("Models").choose("planner", "gpt-4.1-mini")
    tab.shows("Your what-if, which").settle()
    tab.go("Graph and scorecard").shows("After the plan you asked for")
    before, after = ([word for word in chart if re.search(r"\$\d", word)] for chart in tab.charts())
    assert len(before) == len(after) == 3
    assert len(set(before) - set(after)) == 1


def test_runs_come_most_expensive_first_and_both_sides_of_an_inlining_are_whole(tab, tmp_path):
    rows = ["cheap,gpt-4.1,lead,,1000,100", "dear,gpt-4.1,lead,,1000,100"]
    rows += ["dear,gpt-4.1,reader,lead,500000,100", "dear,gpt-4.1,lead,,1300,100"]
    tab.open(write_calls(tmp_path / "calls.csv", rows)).go("One run")
    # 502,300 tokens in at $2 a million, and 300 out at $8.
    tab.shows(re.compile(r"Run\s2 cost \$1\.01"), re.compile(r"Tokens of the whole run\s+503,000\s+50\d,000"))
    tab.shows(re.compile(r"Run\s2\s+\$1\.01\s+3 calls: >99% first prompts.*Run\s1\s+\$0\.0028", re.DOTALL))


def test_a_zip_and_several_descriptions_give_the_audit_of_their_paths(tab, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with zipfile.ZipFile("shop.zip", "w") as archive:
        archive.write(write_traces(tmp_path / "t.jsonl", agent_names(3), 3), "t.jsonl")
    project, names = write_project(tmp_path / "project"), ["a.yaml", "b.yaml"]
    for name, text in zip(names, ["name: shop\nagents: {}", "runs_per_month: 50\nagents: {}"], strict=True):
        (tmp_path / name).write_text(text)

    tab.upload(0, tmp_path / "t.jsonl", "1 file").clear()
    tab.upload(0, tmp_path / "shop.zip", "1 file").upload(3, project, "2 files")
    tab.upload(2, tmp_path / "a.yaml", "3 files").upload(2, tmp_path / "b.yaml", "4 files")
    _, text = tab.press("Open").shows("Get the report").go("Downloads").download("Saved audit (JSON)")
    assert json.loads(text) == json.loads(saved.dumps(auditor.audit("shop.zip", [*names, "project"])))
    assert json.loads(text)["definitions"]


def test_no_file_is_left_out_for_its_size(tab, tmp_path):
    with (path := tmp_path / "large.jsonl").open("wb") as stream:
        stream.truncate(201 * 2**20)
    tab.upload(0, path, "1 file").clear()


def test_before_is_compared_with_after_and_leaves_with_its_client(tab, tmp_path):
    system = tmp_path / "system.yaml"
    prices = "{gpt-4.1: {input_usd_per_mtok: 1, output_usd_per_mtok: 1}}"
    system.write_text(f"agents: {{}}\nruns_per_month: 1000\nmodels: {prices}")
    sides = {"before": ["lead,,100000,100", "helper,lead,110000,100", "lead,,230000,100"]}
    sides["after"] = ["lead,,100000,150", "lead,,230000,150"]
    for side, rows in sides.items():
        calls = write_calls(
            tmp_path / side / "calls.csv", [f"{n},gpt-4.1,{r}" for n in range(6) for r in rows]
        )
        (tmp_path / side / "audit.json").write_text(saved.dumps(auditor.audit(calls, system)))

    tab.open(tmp_path / "before" / "audit.json").go("Compare two audits").give(
        [tmp_path / "after" / "audit.json"]
    )
    tab.shows("Baseline: before/audit.json", "Now: after/audit.json", re.compile(r"fell 25%.*\$110 a month"))
    expect(tab.main.get_by_role("heading", name="Predicted and measured")).to_be_visible()
    tab.go("Open another").open_demo().go("Compare two audits").shows("Open a second audit")


def test_every_view_can_be_read_in_a_narrow_window_and_on_a_phone(tab, tmp_path):
    tab.open(write_traces(tmp_path / "calls.jsonl", [*agent_names(5), PLUGIN_AGENT], 6))
    for view in VIEWS.values():
        tab.page.set_viewport_size(WIDE)
        tab.go(view)
        for width in (960, 800, 375):
            tab.page.set_viewport_size({"width": width, "height": 900})
            tab.page.evaluate("Promise.allSettled(document.getAnimations().map((each) => each.finished))")
            assert not tab.layout_faults(), (view, width)


def test_an_odd_what_if_is_said_to_be_odd(tab):
    tab.open_demo().go("What if").turn_to("Models").choose("docs_reviewer", "gpt-4.1-nano")
    tab.shows("Another model changes nothing for docs_reviewer").settle()
    expect(tab.main.get_by_role("combobox", name="docs_reviewer")).to_have_value("gpt-4.1-nano")

    volume = tab.main.get_by_role("spinbutton", name="Runs a month")
    volume.fill("0")
    volume.press("Enter")
    tab.shows("Runs a month must be above 0").settle()
    expect(volume).to_have_value("3000")

    tab.turn_to("Boundaries").press("All").shows("Unsafe").settle()
    expect(tab.main.get_by_role("button", name="Make the patch")).to_have_count(0)
    tab.go("Graph and scorecard").shows("Unsafe: do not carry out this plan")


def test_a_copied_name_is_the_name_and_a_message_names_a_box(tab, tmp_path):
    (system := tmp_path / "system.yaml").write_text("agents: {lead: {}}")
    tab.give([system]).shows("Give it under Descriptions.").clear()
    tab.open(write_traces(tmp_path / "calls.jsonl", ["lead", PLUGIN_AGENT], 3))
    for view in ("Summary", "Graph and scorecard", "One boundary", "One run"):
        text = tab.go(view).shows(PLUGIN_AGENT).main.inner_text()
        assert not re.search("\u2060|--[a-z]", text), view


def test_evidence_is_labelled_and_every_damaged_line_is_named(tab, tmp_path):
    path = write_traces(tmp_path / "calls.jsonl", agent_names(2), 3)
    lines = len(path.read_text().splitlines())
    path.write_text(path.read_text() + "{broken\n" * 2)
    tab.open(path).go("One boundary").shows("Tokens read, all uses")
    tab.go("How far to trust it").shows(f"lines {lines + 1}, {lines + 2}")


def test_a_change_of_one_s_own_becomes_a_patch(tab, tmp_path):
    traces = write_traces(tmp_path / "calls.jsonl", agent_names(3), 3)
    tab.upload(3, write_project(tmp_path / "project"), "2 files").open(traces)
    tab.go("What if").press("Untick everything").shows("Your what-if, which").settle()
    tab.main.get_by_text("Add a change of your own").click()
    tab.choose("Kind of change", "limit-turns").shows("A limit on the model calls").settle()
    tab.include("For the agents", "reviewer_1").shows("It needs a whole number").settle()
    tab.main.get_by_label("Value, if it takes one").fill("4")
    tab.press("Add").shows("Your own").settle().press("Make the patch and work order")
    assert re.search(r"b/\.claude/agents/reviewer_1\.md.*\+maxTurns: 4", tab.download("Patch")[1], re.DOTALL)
    assert "boundary-audit-" not in tab.download("Work order")[1]


def test_names_from_an_upload_stay_text(tab, server, tmp_path):
    names = [
        "![a](/planted)",
        "<img src=/planted>",
        "[b](/planted) **c** $d$",
        f"{server[0]}/planted :smile:",
        f"]]{server[0]}/planted",
    ]
    tab.upload(0, write_traces(tmp_path / "calls.jsonl", names, 6), "1 file").open()
    for view in ("Graph and scorecard", "One run", "What if"):
        tab.go(view)
        for name in names:
            expect(tab.main).to_contain_text(name)
        expect(tab.main.locator("[src*=planted]:not([src^=data]), [href*=planted], .katex")).to_have_count(0)
