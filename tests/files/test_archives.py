import gzip
import io
import json
import tarfile
import zipfile

import pytest
import zstandard

from auditor.files import archives, compression, streams
from auditor.readers import tasks
from benchmarks.read_runs import read_runs
from tests.readers.same import placeless
from tests.readers.samples import FIXTURES


def zipped(files, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(data := io.BytesIO(), "w", method) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return data.getvalue()


def tarred(files, compression=""):
    with tarfile.open(fileobj=(data := io.BytesIO()), mode=f"w:{compression}") as archive:
        for name, content in files.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(content)
            archive.addfile(entry, io.BytesIO(content))
    return data.getvalue()


PACKERS = {
    "zip": zipped,
    "tar": tarred,
    "tar.gz": lambda files: tarred(files, "gz"),
    "tar.bz2": lambda files: tarred(files, "bz2"),
    "tar.zst": lambda files: zstandard.compress(tarred(files)),
    "a tar in a zip": lambda files: zipped({"logs.tgz": tarred(files, "gz")}),
    "a zip in a tar": lambda files: tarred({"logs.zip": zipped(files)}, "gz"),
    "compressed files in a zip": lambda files: zipped({n: gzip.compress(c) for n, c in files.items()}),
}


def rows(run, count=1):
    lines = ({"run": run, "agent": "lead", "model": "m", "input_tokens": 10 + at} for at in range(count))
    return "".join(json.dumps(line) + "\n" for line in lines).encode()


@pytest.fixture
def read(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def read(data, name="all"):
        (tmp_path / name).write_bytes(data)
        runs, gaps = read_runs([name])
        assert [path.name for path in tmp_path.iterdir()] == [name]
        return runs, list(gaps)

    return read


@pytest.mark.parametrize("packer", PACKERS)
def test_an_archive_reads_as_its_folder_does(read, packer):
    paths = [
        path for name in ("logs", "spans", "own") for path in (FIXTURES / name).rglob("*") if path.is_file()
    ]
    runs, gaps = read(
        PACKERS[packer]({path.relative_to(FIXTURES).as_posix(): path.read_bytes() for path in sorted(paths)})
    )
    clean, clean_gaps = read_runs(paths)
    assert placeless(runs) == placeless(clean)
    assert [gap.reason for gap in gaps] == [gap.reason for gap in clean_gaps]


@pytest.mark.parametrize("packer", [zipped, tarred])
def test_files_are_named_inside_the_archive_and_clutter_is_passed_over(read, packer):
    clutter = dict.fromkeys(("__MACOSX/a", "logs/._a.jsonl", "logs/.git/HEAD"), b"\x00\x05")
    runs, gaps = read(packer({"./logs/a.jsonl": rows("a"), "../../b.jsonl": rows("b")} | clutter))
    assert ([run.files for run in runs], gaps) == ([["all/logs/a.jsonl"], ["all/b.jsonl"]], [])


def test_a_compressed_tar_of_large_files_is_passed_through_once(read, monkeypatch):
    for module in (archives, streams, tasks, compression):
        monkeypatch.setattr(module, "CHUNK_BYTES", 16_384)
    monkeypatch.setattr("auditor.files.input_file.CHUNK_BYTES", 16_384)
    starts = []
    decompressor = compression._decompressor
    monkeypatch.setattr(compression, "_decompressor", lambda kind: starts.append(kind) or decompressor(kind))
    runs, gaps = read(tarred({f"{n}.jsonl": rows(str(n), 600) for n in range(8)}, "gz"))
    assert ([len(list(run.calls())) for run in runs], gaps) == ([600] * 8, [])
    assert len(starts) == 2  # the first is for its head


def test_a_large_zip_is_shared_out(read, monkeypatch):
    data = zipped({f"{n}.jsonl": rows(str(n)) for n in range(9)})
    monkeypatch.setattr(tasks, "TASK_BYTES", len(data))
    runs, gaps = read(data, "all.zip")
    assert ([run.id for run in runs], gaps) == (list("012345678"), [])


@pytest.mark.parametrize("packer", ["zip", "tar", "tar.gz"])
@pytest.mark.parametrize("share", [0.3, 0.5, 0.6])
def test_an_archive_that_is_cut_short_says_so(read, packer, share):
    data = PACKERS[packer]({f"{n}.jsonl": rows(str(n), 100) for n in range(8)})
    _, gaps = read(data[: int(len(data) * share) // 64 * 64])
    assert any(gap.file == "all" and "cut short" in gap.reason for gap in gaps)


def test_a_tar_that_ends_between_two_files_says_so(read):
    (_,), (gap,) = read(tarred({"a.jsonl": rows("a"), "b.jsonl": rows("b")})[:1024])
    assert "cut short" in gap.reason


def test_a_damaged_or_closed_file_in_a_zip_costs_only_itself(read):
    data = bytearray(zipped({f"{name}.jsonl": rows(name) for name in "abc"}, zipfile.ZIP_STORED))
    data[data.index(b'"b"') + 1] = ord("x")
    data[data.rindex(b"PK\x01\x02") + 8] |= 1
    runs, gaps = read(bytes(data))
    assert [run.id for run in runs] == ["a"]
    assert [(gap.file, gap.reason.split()[2]) for gap in gaps] == [
        ("all/b.jsonl", "damaged"),
        ("all/c.jsonl", "encrypted;"),
    ]


def test_the_files_of_an_archive_share_one_limit_on_size(read, monkeypatch):
    monkeypatch.setattr(compression, "FREE_EXPANSION_BYTES", 100_000)
    monkeypatch.setattr(compression, "MAX_EXPANSION", 1)
    for pack in (bytes, gzip.compress):
        runs, gaps = read(zipped({f"{n}.jsonl": pack(rows(str(n)) + b"\n" * 40_000) for n in range(9)}))
        assert len(runs) == 2
        assert gaps and all("expands" in gap.reason for gap in gaps)


def test_archives_too_deep_in_each_other_and_office_documents(read):
    data = rows("a")
    for _ in range(archives.MAX_DEPTH + 1):
        data = zipped({"in": data})
    assert ["too many others" in gap.reason for gap in read(data)[1]] == [True]
    assert [gap.kind for gap in read(zipped({"docProps/app.xml": b"<a/>"}))[1]] == ["unrelated_files"]


@pytest.mark.parametrize("packer", ["tar", "tar.gz", "tar.zst"])
@pytest.mark.parametrize("second_name", ["a.jsonl", "b.jsonl"])
def test_joined_tars_are_both_read(read, packer, second_name):
    pack = PACKERS[packer]
    runs, gaps = read(pack({"a.jsonl": rows("a")}) + pack({second_name: rows("b")}))
    assert (sorted(run.id for run in runs), gaps) == (["a", "b"], [])
    assert runs[0].files != runs[1].files


@pytest.mark.parametrize(("first", "second"), [("zip", "zip"), ("tar", "zip"), ("tar", "tar.gz")])
def test_a_joined_archive_that_cannot_be_read_is_reported(read, first, second):
    runs, [gap] = read(PACKERS[first]({"a.jsonl": rows("a")}) + PACKERS[second]({"b.jsonl": rows("b")}))
    assert (len(runs), gap.kind, "joined" in gap.reason) == (1, "skipped_files", True)
