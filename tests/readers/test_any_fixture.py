"""What must hold for every format. A new fixture is taken up without a change here."""

import gzip
import json
import lzma
import os
import random
import signal

import msgspec
import pytest
import zstandard

from auditor.errors import InputError
from auditor.model import Run
from auditor.readers.crashes import RAISE_VARIABLE
from benchmarks.read_runs import read_runs
from tests.readers.same import placeless
from tests.readers.samples import (
    FIXTURES,
    copy_with_relatives,
    json_records,
    mutated,
    plain_bytes,
    trace_files,
)

ROUNDS = int(os.environ.get("MUTATION_ROUNDS", "25"))
HANG_CPU_S = 30

each_fixture = pytest.mark.parametrize(
    "path", trace_files(), ids=lambda path: path.relative_to(FIXTURES).as_posix()
)


@pytest.fixture(autouse=True)
def crashes_and_hangs_fail(monkeypatch):
    monkeypatch.setenv(RAISE_VARIABLE, "1")
    before = signal.signal(signal.SIGVTALRM, lambda *_: pytest.fail("a reader hangs"))
    yield
    signal.setitimer(signal.ITIMER_VIRTUAL, 0)
    signal.signal(signal.SIGVTALRM, before)


def assert_sound(run):
    msgspec.msgpack.decode(msgspec.msgpack.encode(run), type=Run)  # every field has its declared type
    children = [crossing.child for crossing in run.crossings if crossing.child is not None]
    assert len(children) == len(set(children))
    assert run.wall_s is None or 0 <= run.wall_s < float("inf")
    for crossing in run.crossings:
        calls = run.threads[crossing.parent].calls
        assert crossing.child is None or crossing.parent < crossing.child < len(run.threads)
        assert all(at is None or 0 <= at < len(calls) for at in (crossing.asked_at, crossing.returned_at))
        assert crossing.tool_at is None or 0 <= crossing.tool_at < len(calls[crossing.asked_at].tools)
    for call in run.calls():
        cached = [call.cache_read_tokens or 0, call.cache_write_tokens]
        assert min(call.input_tokens or 0, call.output_tokens or 0, *cached) >= 0
        assert call.input_tokens is None or sum(cached) <= call.input_tokens
        assert 0 <= call.file < len(run.files)


@each_fixture
def test_no_mutation_crashes_or_hangs_a_reader(path, tmp_path):
    copy, data = copy_with_relatives(path, tmp_path), plain_bytes(path)
    for seed in range(ROUNDS):
        copy.write_bytes(mutated(data, random.Random(f"{path.name} {seed}")))
        signal.setitimer(signal.ITIMER_VIRTUAL, HANG_CPU_S)
        try:
            runs, _ = read_runs([tmp_path])
        except InputError as error:
            assert str(error).startswith(str(copy))
        else:
            for run in runs:
                assert_sound(run)


def resaved(data):
    yield "gzip", gzip.compress(data, 1)
    yield "xz", lzma.compress(data, preset=0)
    yield "zstd", zstandard.compress(data)
    if b"\x00" in data or data.startswith(b"\n"):  # binary, as Parquet and protobuf are
        return
    text = data.decode()
    yield "a byte order mark", text.encode("utf-8-sig")
    yield "CRLF", text.replace("\n", "\r\n").encode()
    yield "UTF-16, as PowerShell redirects", text.replace("\n", "\r\n").encode("utf-16")
    yield "blank lines at the end", data + b"\n\n"
    if records := json_records(data):
        for name, style in {
            "Python's json.dumps": {},
            "jq -c": {"separators": (",", ":"), "ensure_ascii": False},
            "jq": {"indent": 2},
            "jq -S": {"indent": 2, "sort_keys": True},
        }.items():
            yield (
                name,
                "".join(json.dumps(r, **style) + "\n" for r in records).encode(errors="backslashreplace"),
            )
        if len(records) > 1:
            yield "jq -s", json.dumps(records, indent=2).encode()


@each_fixture
def test_saving_it_another_way_changes_nothing(path, tmp_path):
    def reading(data):
        copy.write_bytes(data)
        runs, gaps = read_runs([tmp_path])
        return placeless(runs), [(gap.kind, gap.count) for gap in gaps]

    copy, data = copy_with_relatives(path, tmp_path), plain_bytes(path)
    clean = reading(data)
    assert [name for name, saved in resaved(data) if reading(saved) != clean] == []


@each_fixture
def test_a_second_copy_adds_no_tokens(path, tmp_path):
    def usage():
        calls = [call for run in read_runs([tmp_path])[0] for call in run.calls()]
        return len(calls), sum((call.input_tokens or 0) + (call.output_tokens or 0) for call in calls)

    copy_with_relatives(path, tmp_path).write_bytes(plain_bytes(path))
    once = usage()
    (tmp_path / "backup").mkdir()
    copy_with_relatives(path, tmp_path / "backup").write_bytes(plain_bytes(path))
    assert usage() == once
