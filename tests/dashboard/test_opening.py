import tempfile

import pytest
from msgspec.structs import replace

from auditor.dashboard import what_if
from auditor.dashboard.inputs import Stored
from auditor.dashboard.opening import open_inputs
from auditor.demo import DEMO_SYSTEM
from auditor.errors import InputError
from reports import saved
from tests.conftest import ROOT
from tests.dashboard.driver import App


@pytest.fixture
def scratch(tmp_path, monkeypatch):
    """The temporary folder, where uploads are read."""
    folder = tmp_path / 'tëmp "folder"'
    folder.mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    return folder


def test_the_checkout_s_shim_offers_the_demo():
    app = App(launcher=ROOT / "app.py").press("Open the demo")
    assert "Try collapsing 4 of 5 subagents" in app.text
    assert str(ROOT) not in saved.dumps(app.opened.original)


def test_any_view_asks_for_traces_while_nothing_is_open():
    assert App().go("what_if").page.file_uploader


def test_arguments_are_opened(traces, tmp_path):
    system = tmp_path / "system.yaml"
    system.write_text("name: shop\nagents: {lead: {}}\n")
    audit = App(arguments=[f"--system={system}", "--", traces]).opened.original
    assert (audit.name, audit.totals.runs) == ("shop", 6)


def test_arguments_without_a_run_get_a_message_and_the_form(tmp_path):
    app = App(arguments=[tmp_path])
    assert "no run was found" in app.alerts("error")
    assert app.page.file_uploader


def test_a_typed_path_may_have_quotes_and_a_tilde(traces, monkeypatch):
    monkeypatch.setenv("HOME", str(traces.parent))
    app = App()
    app.page.text_area[0].set_value(' "~/calls.jsonl" ')
    assert app.press("Open").opened.original.totals.runs == 6


def test_an_upload_replaces_the_audit_and_its_what_if(demo, traces):
    app = App(demo).go("what_if").press("None").go("open")
    app.upload(
        [Stored("new.jsonl", traces.read_bytes())], Stored("s.yaml", b"name: shop\nagents: {lead: {}}")
    )
    assert (app.opened.label, app.opened.original.name) == ("new.jsonl", "shop")
    assert not app.opened.is_what_if


def test_a_saved_audit_can_be_uploaded(demo):
    app = App().upload([Stored("audit.json", saved.dumps(demo.original).encode())])
    assert app.opened.original == demo.original
    assert app.opened.study is None


@pytest.mark.parametrize("case", ["empty", "binary", "cut audit", "audit and more", "bad description"])
def test_a_bad_upload_gets_a_message_and_what_was_open_stays(case, demo, traces):
    audit, good = saved.dumps(demo.original).encode(), Stored("t.jsonl", traces.read_bytes())
    uploads, system = {
        "empty": ([Stored("bad.x", b"")], None),
        "binary": ([Stored("bad.x", bytes(range(256)))], None),
        "cut audit": ([Stored("bad.x", audit[:2000])], None),
        "audit and more": ([good, Stored("bad.x", audit)], None),
        "bad description": ([good], Stored("bad.x", b"agents: [")),
    }[case]
    app = App(demo).go("open").upload(uploads, system)
    assert "\nbad.x" in app.alerts("error").replace("`", "")
    assert "Still open: the demo" in app.alerts("error")
    assert app.opened is demo


def test_an_upload_gives_the_audit_of_the_same_file_in_the_working_folder(traces, scratch, monkeypatch):
    traces.write_text(traces.read_text() + "{broken\n")
    monkeypatch.chdir(traces.parent)
    uploaded = open_inputs([Stored(traces.name, traces.read_bytes())], [])
    direct = open_inputs([traces.name], [])
    assert uploaded.original == replace(direct.original, name=None)
    for opened in (uploaded, direct):
        what_if.collapse(opened, frozenset())
    assert uploaded.audit() == replace(direct.audit(), name=None)
    assert not list(scratch.iterdir())


def test_an_uploaded_folder_is_read_like_a_folder(traces):
    data = traces.read_bytes()
    stray = Stored("logs/node_modules/x.jsonl", data.replace(b"task-", b"stray-"))
    opened = open_inputs([Stored("logs/a/t.jsonl", data), stray], [])
    assert (opened.label, opened.original.totals.runs) == ("logs", 6)


def test_nothing_stays_on_disk_after_a_failure_or_an_interruption(traces, scratch):
    def interrupt(*_):
        assert list(scratch.rglob("t.jsonl"))
        raise KeyboardInterrupt

    with pytest.raises(InputError):
        open_inputs([Stored("t.jsonl", b"nonsense")], [Stored("s.yaml", DEMO_SYSTEM.read_bytes())])
    with pytest.raises(KeyboardInterrupt):
        open_inputs([Stored("t.jsonl", traces.read_bytes())], [], interrupt)
    assert not list(scratch.iterdir())


def test_a_name_cannot_lead_out_of_the_folder(traces, scratch):
    names = ["../up.jsonl", str(scratch / "absolute.jsonl"), "..\\back.jsonl", "..", ""]
    uploads = [
        Stored(name, traces.read_bytes().replace(b"task-", b"%d-" % n)) for n, name in enumerate(names)
    ]
    assert open_inputs(uploads, []).original.totals.runs == 30
    assert not list(scratch.iterdir())


def test_a_name_that_cannot_be_stored_gets_a_message():
    with pytest.raises(InputError, match="cannot be stored"):
        open_inputs([Stored("x" * 300, b"{}")], [])


def test_progress_is_reported(traces):
    steps = []
    open_inputs([str(traces)], [], lambda *step: steps.append(step))
    assert steps[0][1] == 0
    assert steps[-1][1] == steps[-1][2] > 0
