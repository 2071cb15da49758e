import gzip
import json
import lzma
import tracemalloc

import msgspec
import pytest
import zstandard
from hypothesis import given
from hypothesis import strategies as st

from auditor.files import compression, input_file, json_records, json_scanner
from auditor.files.input_file import InputFile
from auditor.model import Gaps

ANY = msgspec.json.Decoder(dict)
RECORDS = [{"n": n, "text": f'é "{n}" \\ud800 NaN }}]\n😀', "more": [{"a": None}]} for n in range(5)]
LINES = "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in RECORDS)
COMPRESSORS = {"gzip": gzip.compress, "xz": lzma.compress, "zstd": zstandard.compress}
SPAN_KEYS = ("resourceSpans", "scopeSpans", "spans")


@pytest.fixture
def read(tmp_path):
    def read(data, decoder=ANY, cut=()):
        path = tmp_path / "traces"
        path.write_bytes(data.encode() if isinstance(data, str) else data)
        gaps = Gaps()
        file = InputFile(str(path), gaps)
        assert isinstance(file.head, bytes)  # as recognising does first
        return list(file.records(decoder, cut)), list(gaps)

    return read


def small_buffers(monkeypatch, size):
    for module in (json_scanner, json_records, compression):
        monkeypatch.setattr(module, "CHUNK_BYTES", size)
    for module in (json_scanner, json_records):
        monkeypatch.setattr(module, "LARGE_BYTES", 4 * size)


def values(found):
    return [value for _, value in found]


LAYOUTS = {
    "lines": LINES,
    "no final newline": LINES.rstrip(),
    "crlf": LINES.replace("\n", "\r\n"),
    "cr": LINES.replace("\n", "\r"),
    "blank lines": "\n \n" + LINES.replace("\n", "\n\n"),
    "trailing commas": LINES.replace("\n", ",\n"),
    "joined files with marks": LINES.replace("\n", "\n\ufeff"),
    "no separators": LINES.replace("\n", ""),
    "two on a later line": "".join(LINES.rsplit("\n", 2)),
    "array": json.dumps(RECORDS),
    "pretty array": json.dumps(RECORDS, indent=2),
    "array of lines": "[\n" + ",\n".join(map(json.dumps, RECORDS)) + "\n]",
    "pages of arrays": json.dumps(RECORDS[:2]) + "\n" + json.dumps(RECORDS[2:]),
    "pretty documents": "\n".join(json.dumps(record, indent="\t") for record in RECORDS),
}


@pytest.mark.parametrize("buffer_bytes", [1, 7, 4096])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_gives_the_same_records(read, monkeypatch, layout, buffer_bytes):
    small_buffers(monkeypatch, buffer_bytes)
    found, gaps = read(LAYOUTS[layout])
    assert (values(found), gaps) == (RECORDS, [])


@pytest.mark.parametrize("compress", [bytes, *COMPRESSORS.values()])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"])
def test_encodings_and_compression_are_known_by_content(read, encoding, compress):
    assert read(compress(LINES.encode(encoding))) == (list(enumerate(RECORDS, 1)), [])


@pytest.mark.parametrize("compress", COMPRESSORS.values())
def test_joined_archives_are_read_to_the_end(read, compress):
    found, gaps = read(compress(LINES.encode()) * 3)
    assert (values(found), gaps) == (RECORDS * 3, [])


def test_items_of_an_array_have_their_true_lines(read):
    found, _ = read('[\n  {\n    "a": 1\n  },\n\n  {"a": 2}, {"a": 3}\n]')
    assert [line for line, _ in found] == [2, 6, 6]


@pytest.mark.parametrize("buffer_bytes", [1, 5, 4096])
@pytest.mark.parametrize("shape", [b'{"v":0}\n{"v":%s}\n', b'[{"v":0},{"v":%s}]', b'{"v":0}{\n"v":%s}'])
@pytest.mark.parametrize(
    ("written", "meant"),
    [
        (rb'"a\ud83d"', "a\ufffd"),
        (rb'"\ude00 \ud83d\ude00 \\ud83d \ud83d\u0041"', "\ufffd 😀 \\ud83d \ufffdA"),
        (b'"caf\xe9 \xc3\xa9"', "café é"),
        (rb'[NaN, -Infinity, Infinity, "NaN \" NaN"]', [None, None, None, 'NaN " NaN']),
    ],
)
def test_almost_json_is_repaired(read, monkeypatch, shape, written, meant, buffer_bytes):
    small_buffers(monkeypatch, buffer_bytes)
    found, gaps = read(shape % written)
    assert (values(found), gaps) == ([{"v": 0}, {"v": meant}], [])


@pytest.mark.parametrize("position", [0, 2, 5])
@pytest.mark.parametrize(
    "damaged",
    [
        '{"text": "SECRET',
        '{"SECRET":',
        'SECRET", "usage": {"n": 9}}',
        '{"n": 9}], "SECRET": 1}',
        "[INFO] SECRET",
        "[2026-01-01] SECRET",
        "\x00\x00\x00",
        '{"SECRET":' + "[" * 5000,
        '"SECRET"',
    ],
    ids=lambda text: repr(text[:20]),
)
def test_a_damaged_line_costs_only_itself_and_is_not_quoted(read, damaged, position):
    lines = LINES.splitlines()
    lines.insert(position, damaged)
    found, [gap] = read("\n".join(lines))
    assert values(found) == RECORDS
    assert (gap.kind, gap.line, gap.count) == ("skipped_lines", position + 1, 1)
    assert "SECRET" not in gap.reason


def test_a_damaged_item_of_a_pretty_array_costs_only_itself(read):
    found, [gap] = read(json.dumps(RECORDS, indent=2).replace('"n": 1,', '"n": oops,'))
    assert values(found) == RECORDS[:1] + RECORDS[2:]
    assert (gap.line, gap.reason) == (12, json_scanner.Damage.RECORD_LOST.value)


def test_damage_in_an_array_on_one_line_says_that_the_rest_is_lost(read):
    found, [gap] = read(json.dumps(RECORDS).replace('"n": 1,', '"n": oops,'))
    assert values(found) == RECORDS[:1]
    assert "no later record" in gap.reason


def test_a_record_of_the_wrong_type_is_named_by_field_and_not_by_value(read):
    class Tagged(msgspec.Struct, tag="call"):
        counts: list[int] = []

    lines = [{"type": "SECRET - at `$.SECRET`"}, {"counts": ["SECRET"]}, {"counts": [1, "SECRET"]}, {}]
    found, gaps = read("\n".join(map(json.dumps, lines)), msgspec.json.Decoder(Tagged))
    assert len(found) == 1
    assert [(gap.line, gap.count) for gap in gaps] == [(1, 1), (2, 2)]
    assert "expected int, got str at counts[]" in gaps[1].reason
    assert "SECRET" not in repr(gaps)


@pytest.mark.parametrize("kind", COMPRESSORS)
def test_an_archive_that_is_cut_short_keeps_its_start(read, kind):
    written = [{"n": n, "text": str(n**9) * 3} for n in range(12_000)]
    data = COMPRESSORS[kind]("\n".join(map(json.dumps, written)).encode())
    found, gaps = read(data[: len(data) * 9 // 10])
    assert len(found) > 4000
    assert values(found) == written[: len(found)]
    [gap] = [gap for gap in gaps if gap.kind == "skipped_files"]
    assert "cut short" in gap.reason
    assert gap.count == 1


@pytest.mark.parametrize("kind", COMPRESSORS)
def test_a_damaged_archive_is_reported(read, kind):
    data = COMPRESSORS[kind](LINES.encode())
    _, gaps = read(data[:10] + b"\xff" * 40 + data[50:])
    assert "skipped_files" in {gap.kind for gap in gaps}


@pytest.mark.parametrize("kind", ["xz", "zstd"])
def test_endless_expansion_is_refused(read, monkeypatch, kind):
    monkeypatch.setattr(compression, "FREE_EXPANSION_BYTES", 100_000)
    _, [gap] = read(COMPRESSORS[kind](LINES.encode() + b"\n" * 5_000_000))
    assert "1,000 times" in gap.reason


@pytest.mark.parametrize("position", [0, 2])
@pytest.mark.parametrize("chars", [990, 5000])
def test_a_line_past_the_limit_is_stepped_over(read, monkeypatch, position, chars):
    small_buffers(monkeypatch, 100)
    for module in (json_scanner, json_records):
        monkeypatch.setattr(module, "MAX_RECORD_BYTES", 1000)
    lines = LINES.splitlines()
    lines.insert(position, json.dumps({"text": "x" * chars}))
    found, [gap] = read("\n".join(lines))
    assert values(found) == RECORDS
    assert found[-1][0] == 6
    assert (gap.line, gap.reason) == (position + 1, json_scanner.Damage.TOO_LONG.value)


def test_a_file_of_little_but_damage_is_given_up(read, monkeypatch):
    monkeypatch.setattr(input_file, "MAX_SKIPPED_RECORDS", 10)
    found, gaps = read(LINES + "x\n" * 1000)
    assert values(found) == RECORDS
    assert [(gap.kind, gap.count) for gap in gaps] == [("skipped_files", 1), ("skipped_lines", 11)]


def export(spans_each):
    def scope(name):
        return {"scope": name, "spans": [{"n": n, "pad": "x" * 200} for n in range(spans_each)], "url": ""}

    return {"resourceSpans": [{"resource": name, "scopeSpans": [scope("a"), scope("b")]} for name in "xy"]}


def spans(exports):
    for document in exports:
        for resource in document["resourceSpans"]:
            for scope in resource["scopeSpans"]:
                yield from ((resource["resource"], scope["scope"], span["n"]) for span in scope["spans"])


@pytest.mark.parametrize("indent", [None, 1])
@pytest.mark.parametrize("buffer_bytes", [10, 300, 3000])
def test_a_large_document_comes_in_pieces_of_the_same_shape(read, monkeypatch, indent, buffer_bytes):
    small_buffers(monkeypatch, buffer_bytes)
    found, gaps = read(json.dumps(export(30), indent=indent), cut=SPAN_KEYS)
    assert len(found) > 1
    assert (list(spans(values(found))), gaps) == (list(spans([export(30)])), [])


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize("buffer_bytes", [10, 300, 3000])
def test_the_members_after_an_array_reach_its_pieces(read, monkeypatch, pack, buffer_bytes):
    small_buffers(monkeypatch, buffer_bytes)
    backwards = json.loads(json.dumps(export(30)), object_pairs_hook=lambda pairs: dict(pairs[::-1]))
    found, gaps = read(pack(json.dumps([backwards] * 2).encode()), cut=SPAN_KEYS)
    assert len(found) > 2
    assert (list(spans(values(found))), gaps) == (list(spans([export(30)] * 2)), [])


def test_a_document_that_is_cut_short_keeps_its_whole_items(read):
    text = json.dumps(export(10))
    found, [gap] = read(text[: text.rindex('{"n": 5') + 12], cut=SPAN_KEYS)
    assert list(spans(values(found))) == list(spans([export(10)]))[:35]
    assert "stops in the middle" in gap.reason


def test_a_large_document_is_never_held_whole(tmp_path, monkeypatch):
    small_buffers(monkeypatch, 16_000)
    path = tmp_path / "export.json"
    size_bytes = path.write_text(json.dumps(export(6000)))
    tracemalloc.start()
    count = sum(1 for _ in spans(value for _, value in InputFile(str(path), Gaps()).records(ANY, SPAN_KEYS)))
    _, peak_bytes = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert count == 24_000
    assert peak_bytes < size_bytes / 2


JSON = st.recursive(
    st.none() | st.booleans() | st.integers(-(2**63), 2**63 - 1) | st.floats(-1e30, 1e30) | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner, max_size=3),
    max_leaves=8,
)


@given(
    st.lists(st.dictionaries(st.text(max_size=3), JSON, max_size=3), min_size=1, max_size=4),
    st.sampled_from([None, 0, 2]),
    st.booleans(),
    st.integers(1, 40),
)
def test_the_scanner_agrees_with_the_standard_library(written, indent, as_array, step):
    documents_written = [written] if as_array else written
    data = "\n".join(json.dumps(each, indent=indent) for each in documents_written).encode()
    chunks = (data[at : at + step] for at in range(0, len(data), step))
    scanner = json_scanner.Scanner(b"", lambda _: next(chunks, b""))
    assert [json.loads(value) for _, value in scanner] == written
