"""A zip or tar of a project, of logs, or of both."""

import tarfile

import pytest

import auditor
from auditor.dashboard import what_if
from auditor.dashboard.inputs import Stored
from auditor.dashboard.opening import check_paths, open_inputs
from auditor.dashboard.patch import fix_for
from auditor.errors import InputError
from benchmarks.made_up_system import agent_names, write_traces
from tests.dashboard.driver import App
from tests.dashboard.inputs import write_project, write_source, zipped


@pytest.fixture
def client(tmp_path):
    write_project(tmp_path / "client" / "repo")
    (tmp_path / "client" / "logs").mkdir()
    write_traces(tmp_path / "client" / "logs" / "calls.jsonl", agent_names(3), 3)
    return tmp_path / "client"


def in_box(box, given):
    return open_inputs(*(([given], []) if box == "traces" else ([], [given])))


@pytest.mark.parametrize("box", ["traces", "descriptions"])
def test_logs_with_their_project_open_from_either_box_and_give_the_project_s_patch(client, box):
    definition = client / "repo" / ".claude" / "agents" / "qa_2.md"
    definition.write_bytes(b"\xef\xbb\xbf" + definition.read_bytes().replace(b"\n", b"\r\n"))
    opened = in_box(box, Stored("client.zip", zipped(client).read_bytes()))
    assert opened.original.decision == auditor.audit(client / "logs", client / "repo").decision
    assert "client.zip" in App(opened).alerts("info")

    what_if.pick_changes(opened, [opened.original.parse_change("limit-turns:qa_2=4")])
    expected = auditor.fix(client / "logs", client / "repo", changes="limit-turns:qa_2=4", steps=())
    assert fix_for(opened).patch == expected.patch != b""


@pytest.mark.parametrize("box", ["traces", "descriptions"])
def test_a_project_alone_opens_from_either_box(tmp_path, box):
    with tarfile.open(path := tmp_path / "shop.tar.gz", "w:gz") as archive:
        archive.add(write_source(tmp_path / "shop") / "app.py", "app.py")
    check_paths(*(([str(path)], []) if box == "traces" else ([], [str(path)])))
    opened = in_box(box, str(path))
    assert opened.lacks_traces
    assert [each.edge for each in opened.original.boundaries] == [("lead", "qa_2")]


def test_a_description_in_the_project_is_read_from_a_zip_and_pointed_out_in_a_folder(tmp_path):
    project = write_source(tmp_path / "shop")
    (project / "system.yaml").write_text("runs_per_month: 50\nagents: {}\n")
    (project / "compose.yaml").write_text("services: {}\n")
    audit = open_inputs([], [str(zipped(project))]).original
    assert (audit.runs_per_month, audit.system_files) == (50, ["system.yaml"])
    assert "shop/system.yaml was not read" in open_inputs([], [str(project)]).source.notes[0]
    assert not open_inputs([], [str(project), str(project / "system.yaml")]).source.notes


def test_logs_inside_a_project_are_read_only_under_traces(client):
    (client / "logs").rename(client / "repo" / "logs")
    path = str(zipped(client / "repo"))
    assert open_inputs([], [path]).source.notes == ["If repo.zip holds traces too, give it under Traces."]
    assert open_inputs([path], []).original.totals.runs == 3


def test_a_broken_project_does_not_stop_the_audit_of_the_logs_beside_it(client):
    (client / "repo" / ".claude" / "settings.json").write_text("{broken")
    opened = open_inputs([str(zipped(client))], [])
    assert (opened.original.totals.runs, opened.original.described) == (3, False)
    assert "No description was read from client.zip" in opened.source.notes[0]


def test_a_damaged_archive_is_not_taken_for_a_smaller_project(client):
    data = zipped(client / "repo").read_bytes()
    with pytest.raises(InputError, match="damaged"):
        open_inputs([], [Stored("repo.zip", data.replace(b"name: qa_2", b"name: qa_3"))])


def test_a_file_in_the_wrong_box_is_sent_to_the_other(client, tmp_path):
    with pytest.raises(InputError, match="describes agents, and holds no run"):
        open_inputs([str(client / "repo")], [])
    for name, data in {"calls.csv": b"run,model\nr,m\n", "spans.pb": b"\n\xb3\x05\x12\x00"}.items():
        with pytest.raises(InputError, match="give it under Traces"):
            open_inputs([], [Stored(name, data)])
