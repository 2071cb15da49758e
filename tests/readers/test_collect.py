import dataclasses
import errno
import json
import os
import subprocess
import sys
from pathlib import Path

import fsspec
import pytest

from auditor.errors import InputError
from auditor.files import input_file
from auditor.readers import batches, tasks
from auditor.readers.collect import assemble_batch, collect
from auditor.readers.crashes import RAISE_VARIABLE
from auditor.readers.own import OWN_JSON
from auditor.readers.registry import FORMATS
from auditor.system.model import System, TraceHints
from auditor.workers import Workers
from benchmarks.read_runs import read_runs


def row(run, agent="lead", **more):
    return json.dumps({"run": run, "agent": agent, "model": "m", "input_tokens": 10} | more) + "\n"


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("traces").mkdir()
    Path("traces/a.jsonl").write_text(row("a"))
    return Path("traces")


def summary(*paths):
    runs, gaps = read_runs(paths)
    return [run.id for run in runs], [(gap.kind, gap.file) for gap in gaps]


def test_every_missing_path_is_named(folder):
    with pytest.raises(InputError, match=r"gone: no such file.*\nlost.jsonl: no such file"):
        read_runs([folder, "lost.jsonl", "gone"])


def test_a_file_counts_once_and_goes_by_its_own_name(folder):
    (folder / "0-link.jsonl").symlink_to("a.jsonl")
    (folder / "loop").symlink_to(".")
    (folder / "hard.jsonl").hardlink_to(folder / "a.jsonl")
    paths = [folder, "./traces/", folder / "a.jsonl", folder / "0-link.jsonl"]
    collected = collect(paths, System(), Workers(1))
    assert (collected.files_read, collected.formats, list(collected.gaps)) == (1, ["plain-jsonl"], [])
    assert read_runs(paths)[0][0].files == ["traces/a.jsonl"]


def test_a_link_to_a_folder_elsewhere_is_followed(folder):
    Path("other").mkdir()
    Path("other/b.jsonl").write_text(row("b"))
    (folder / "more").symlink_to("../other")
    assert summary(folder) == (["a", "b"], [])


def test_what_is_not_a_trace_is_reported_and_costs_nothing(folder):
    os.mkfifo(folder / "pipe")
    (folder / "empty").touch()
    (folder / "image").write_bytes(bytes(range(256)) * 10)
    (folder / "notes.json").write_text('{"name": "x"}')
    (folder / "dangling").symlink_to("nowhere")
    (folder / "itself").symlink_to("itself")
    (folder / "cut.gz").write_bytes(b"\x1f\x8b\x08")
    skipped = [("skipped_files", f"traces/{name}") for name in ("cut.gz", "dangling", "itself")]
    unrelated = [("unrelated_files", f"traces/{name}") for name in ("empty", "image", "notes.json", "pipe")]
    assert summary(folder) == (["a"], skipped + unrelated)


def test_a_pipe_given_by_name_is_refused_without_waiting(folder):
    os.mkfifo("pipe")
    with pytest.raises(InputError, match="Save the traces to a file"):
        read_runs(["pipe"])


def test_tools_folders_are_entered_only_when_named(folder):
    for name in (".git", "node_modules"):
        (folder / name).mkdir()
        (folder / name / "b.jsonl").write_text(row(name))
    assert summary(folder) == (["a"], [])
    assert summary(folder / ".git") == ([".git"], [])


@pytest.mark.parametrize("named", [True, False])
def test_standard_input_is_the_same_file_in_every_worker(folder, named):
    script = "from auditor.cli import main; main()"
    command = [sys.executable, "-c", script, "audit", "/dev/stdin", "--jobs", "2", "--format", "json"]
    with (folder / "a.jsonl").open() as given:
        if not named:
            (folder / "a.jsonl").unlink()
        done = subprocess.run(command, stdin=given, capture_output=True, timeout=100, check=True)
    assert json.loads(done.stdout)["totals"]["input_tokens"] == 10


def test_a_file_that_may_not_be_read_is_a_gap(folder, monkeypatch):
    def forbidden(_):
        raise PermissionError(errno.EACCES, "Permission denied")

    monkeypatch.setattr(input_file, "open_stored", forbidden)  # file modes do not stop root
    _, [gap] = read_runs([folder])
    assert gap.kind == "skipped_files"
    assert "Permission denied" in gap.reason


def test_a_name_that_is_not_utf8_can_be_reported(folder):
    (folder / "a.jsonl").rename(folder / os.fsdecode(b"\xff.jsonl"))
    assert read_runs([folder])[0][0].files == ["traces/\\xff.jsonl"]


def test_batches_do_not_depend_on_workers_or_on_the_order_of_paths(folder, monkeypatch):
    monkeypatch.setattr(tasks, "TASK_FILES", 2)
    monkeypatch.setattr(batches, "BATCH_BYTES", 500)
    for number in range(9):
        (folder / f"{number}.jsonl").write_text(row(number) + row(number + 1, "child", parent="lead"))
    paths = sorted(folder.iterdir())
    alone = collect(paths, System(), Workers(1))
    with Workers(3) as workers:
        assert collect(paths[::-1], System(), workers).batches == alone.batches
    runs = [run for batch in alone.batches for run in assemble_batch(batch, System())[0]]
    assert len(alone.batches) > 2
    assert (len(runs), sum(len(run.crossings) for run in runs)) == (11, 8)


@pytest.mark.parametrize("task_bytes", [30, 64, 1000])
@pytest.mark.parametrize("ending", ["", "\n"])
def test_a_huge_file_is_read_in_slices_with_true_lines(folder, monkeypatch, task_bytes, ending):
    rows = [row(number % 7, input_tokens=number + 1) for number in range(100)]
    rows[0], rows[40], rows[77] = "cut short\n", "\n", '{"run": \n'
    (folder / "a.jsonl").write_text("".join(rows).rstrip() + ending)
    whole_runs, whole_gaps = read_runs([folder])
    monkeypatch.setattr(tasks, "TASK_BYTES", task_bytes)
    steps = []
    assert collect([folder], System(), Workers(1, progress=lambda *step: steps.append(step))).files_read == 1
    assert steps[-1][2] > 5
    runs, gaps = read_runs([folder])
    assert (runs, list(gaps)) == (whole_runs, list(whole_gaps))
    assert sorted(gap.line for gap in gaps) == [1, 78]
    assert all(call.line == call.input_tokens for run in runs for call in run.calls())


def test_names_are_merged_as_the_description_says(folder):
    children = [row("a", name, parent="lead") for name in ("worker-1", "worker-2", "worker-x", "other")]
    (folder / "b.jsonl").write_text("".join(children))
    system = System(traces=TraceHints(merge={"worker-*": "worker", "worker-x": "special"}))
    [run], _ = read_runs([folder], system)
    assert [thread.agent for thread in run.threads] == ["lead", "worker", "worker", "special", "other"]
    assert [crossing.agent for crossing in run.crossings] == ["worker", "worker", "special", "other"]


@pytest.mark.parametrize("step", ["read", "assemble"])
def test_a_crash_in_a_reader_costs_one_file_or_run(folder, monkeypatch, step):
    def fragile(subject, context):
        yield from getattr(OWN_JSON, step)(subject, context)
        if "odd" in (subject.name if step == "read" else repr(subject)):
            raise KeyError("SECRET")

    (folder / "odd.jsonl").write_text(row("odd"))
    formats = [dataclasses.replace(OWN_JSON, **{step: fragile}), *(f for f in FORMATS if f is not OWN_JSON)]
    monkeypatch.setattr("auditor.readers.recognise.FORMATS", formats)
    monkeypatch.setattr(batches, "FORMATS", formats)
    monkeypatch.delenv(RAISE_VARIABLE, raising=False)
    assert summary(folder) == (["a"], [("skipped_files", "traces/odd.jsonl")])
    assert "SECRET" not in repr(list(read_runs([folder])[1]))
    monkeypatch.setenv(RAISE_VARIABLE, "1")
    with pytest.raises(KeyError):
        read_runs([folder])


@pytest.fixture
def store():
    memory = fsspec.filesystem("memory")
    yield memory
    memory.rm("/bucket", recursive=True)


def test_an_address_is_read_like_a_folder(folder, store):
    store.pipe(
        {
            "/bucket/day/b.jsonl": row("b", note="x" * 400_000).encode() * 3,
            "/bucket/.git/c": row("c").encode(),
        }
    )
    runs, gaps = read_runs(["memory://bucket", "memory://bucket/day/b.jsonl", folder.absolute().as_uri()])
    assert ([(run.id, len(list(run.calls()))) for run in runs], list(gaps)) == ([("a", 1), ("b", 3)], [])
    with pytest.raises(InputError, match="no such file"):
        read_runs(["memory://bucket/typo"])


def test_a_file_given_by_path_and_by_address_counts_once(folder):
    assert collect([folder, folder.absolute().as_uri()], System(), Workers(1)).files_read == 1


def test_an_unknown_kind_of_address_is_refused():
    with pytest.raises(InputError, match="not a kind of address"):
        read_runs(["nosuchstore://bucket"])


def test_traces_may_be_piped_in(folder):
    script = "from auditor.cli import main; main()"
    command = [sys.executable, "-c", script, "audit", "/dev/stdin", "--jobs", "2", "--format", "json"]
    given = (folder / "a.jsonl").read_bytes()
    done = subprocess.run(command, input=given, capture_output=True, timeout=100, check=True)
    assert json.loads(done.stdout).get("name") is None
    assert json.loads(done.stdout)["totals"]["input_tokens"] == 10
