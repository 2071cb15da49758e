"""Opening files in the real command, driven in headless Chromium."""

import json
import re
import zipfile

import auditor
from benchmarks.made_up_system import agent_names, write_traces
from reports import saved
from tests.dashboard.browser import expect
from tests.dashboard.inputs import PLUGIN_AGENT, write_calls, write_project, write_source, zipped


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


def test_a_copied_name_is_the_name_and_a_message_names_a_box(tab, tmp_path):
    (system := tmp_path / "system.yaml").write_text("agents: {lead: {}}")
    tab.give([system]).shows("Give it under Descriptions.").clear()
    tab.open(write_traces(tmp_path / "calls.jsonl", ["lead", PLUGIN_AGENT], 3))
    for view in ("Summary", "Graph and scorecard", "One boundary", "One run"):
        text = tab.go(view).shows(PLUGIN_AGENT).main.inner_text()
        assert not re.search("\u2060|--[a-z]", text), view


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


def test_no_file_is_left_out_for_its_size(tab, tmp_path):
    """Streamlit's own limit is 200 MB. The runs come last in the file, and so show that it all arrived."""
    runs = write_traces(tmp_path / "t.jsonl", agent_names(2), 3)
    with zipfile.ZipFile(path := tmp_path / "large.zip", "w") as archive:
        archive.writestr("node_modules/padding", bytes(201 * 2**20))
        archive.write(runs, runs.name)
    tab.upload(0, path, "1 file").open().shows("3 runs, 2 agents")


def test_dropped_folders_keep_their_paths_and_leave_git_behind(tab, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for day in ("monday", "tuesday"):
        write_calls(tmp_path / "logs" / day / "calls.csv", [f"{day},gpt-4.1,lead,,900,100"])
    project = write_project(tmp_path / "project")
    (project / ".git").mkdir()
    (project / ".git" / "index").write_bytes(bytes(range(256)))

    tab.drop(0, tmp_path / "logs").shows("Chosen: logs (2 files received)").settle()
    tab.drop(2, project).shows("Chosen: project (2 files received)").settle()
    _, text = tab.open().go("Downloads").download("Saved audit (JSON)")
    # The command takes the name from the folder above both, which an upload does not have.
    assert json.loads(text) == json.loads(saved.dumps(auditor.audit("logs", "project"))) | {"name": None}
    tab.go("One run").shows(re.compile(r"From logs/\w+day/calls\.csv"))
    tab.go("Open another").upload(3, project, "2 files")  # the folder picker leaves it behind too


def test_open_waits_for_uploads_and_refuses_when_one_fails(tab, tmp_path):
    files = [write_calls(tmp_path / f"{n}.csv", [f"r{n},gpt-4.1,lead,,900,100"]) for n in range(2)]
    button, held = tab.main.get_by_role("button", name="Open", exact=True), []
    tab.page.route("**/upload_file/**", lambda route: held.append(route))
    tab.main.locator("input[type=file]").first.set_input_files(files)
    tab.shows("Waiting for the uploads")
    expect(button).to_be_hidden()

    tab.until(lambda: len(held) == 2)
    held[0].continue_()
    held[1].abort()
    tab.page.unroute("**/upload_file/**")
    tab.shows("Some files failed to upload", "(1 file received)").turn_to("Paths")
    expect(button).to_be_hidden()
    tab.clear().upload(0, files, "2 files").open().shows("2 runs")


def test_an_error_is_in_view_and_names_the_leftover_file_and_its_box(tab, tmp_path):
    traces = write_traces(tmp_path / "calls.jsonl", agent_names(2), 3)
    (pack := tmp_path / "old.parquet").write_bytes(b"PAR1\x15\x00\xb5\xff")
    tab.upload(2, pack, "1 file").page.set_viewport_size({"width": 375, "height": 500})
    tab.give([traces]).shows("old.parquet: is a binary file", "give it under Traces")
    tab.shows("Chosen under Descriptions, Files: old.parquet")
    expect(tab.main.get_by_test_id("stAlert")).to_be_in_viewport(ratio=0.5)


def test_source_alone_is_priced_from_workloads_and_then_from_traces(tab, tmp_path):
    tab.upload(2, zipped(write_source(tmp_path / "shop")), "1 file").open().shows("from the source alone")
    tab.go("Traces or workloads").main.get_by_label("Runs a month").fill("30,000")
    tab.main.get_by_label("Reads").last.fill("90,000")
    tab.press("Price these workloads").shows("a month, as assumed", "90,000").settle()

    _, text = tab.go("Traces or workloads").download("workloads.yaml")
    (description := tmp_path / "workloads.yaml").write_text(text)
    expected = auditor.audit([], [tmp_path / "shop", description])
    assert expected.runs_per_month == 30_000
    tab.go("Summary").shows(expected.decision.headline)

    traces = write_traces(tmp_path / "calls.jsonl", agent_names(3), 3)
    tab.go("Traces or workloads").turn_to("Add traces").open(traces)
    tab.shows(auditor.audit(traces, tmp_path / "shop").decision.headline, "3 runs")
