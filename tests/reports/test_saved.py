import json
import math
from pathlib import Path

import pytest
from msgspec.structs import replace

from auditor.errors import InputError
from auditor.saved import is_saved_audit, load_audit
from reports import saved
from tests.reports import audits

AUDIT = audits.review()
TEXT = saved.dumps(AUDIT)


def on_disk(folder, data):
    (folder / "audit.json").write_bytes(data)
    return folder / "audit.json"


def edited(**keys):
    return json.dumps(json.loads(TEXT) | keys).encode()


@pytest.mark.parametrize(
    "data",
    [
        TEXT.encode(),
        TEXT.encode("utf-8-sig"),
        TEXT.encode("utf-16"),
        TEXT.encode("utf-16-be"),
        TEXT.replace("\n", "\r\n").encode(),
        json.dumps(json.loads(TEXT), separators=(",", ":")).encode(),
        json.dumps(json.loads(TEXT), indent=4, sort_keys=True).encode(),
        json.dumps(json.loads(TEXT, parse_int=float)).encode(),
        edited(later={"a": 1}, thresholds={"later": 1}),
    ],
    ids=["plain", "bom", "utf-16", "utf-16-be", "crlf", "compact", "sorted", "floats", "added-keys"],
)
def test_it_survives_being_saved_again(tmp_path, data):
    assert is_saved_audit(on_disk(tmp_path, data[:1001]))
    assert load_audit(on_disk(tmp_path, data)) == AUDIT


REAL = json.loads((Path(__file__).parents[2] / "fixtures/audits/v1/demo.json").read_bytes())


@pytest.mark.parametrize("first", REAL)
def test_it_is_known_whichever_key_comes_first(first):
    backwards = {first: REAL[first]} | dict(reversed(REAL.items()))
    assert saved.is_audit(json.dumps(backwards, indent=2)[:4096])


def test_each_run_and_each_list_of_points_is_one_line():
    lines = [line.strip().rstrip(",") for line in TEXT.splitlines()]
    assert '{"id": "r1"}' in lines
    assert '"points": [[500, 500], [1000, 400], [5000, 300]]' in lines


def test_names_stay_readable_but_cannot_drive_a_terminal():
    audit = replace(AUDIT, name="審査\x9b\u202e\udc80\U000e0041")
    text = saved.dumps(audit)
    assert r'"審査\u009b\u202e\udc80\udb40\udc41"' in text
    assert saved.loads(text) == audit


def test_a_figure_that_is_not_finite_is_saved_as_unknown():
    assert saved.loads(saved.dumps(replace(AUDIT, token_multiple=math.inf))).token_multiple is None


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"", "empty"),
        (TEXT.encode()[:900], r"damaged or cut short \(line \d+"),
        (b"agents: {}", "not a saved audit"),
        (b"\xff\xd8\xff\xe0 picture", "not UTF-8"),
        (TEXT.replace("runs", "rüns").encode("cp1252"), r"damaged or cut short \(it is not UTF-8"),
        (b"[" * 100_000, "nested too deeply"),
        (b"[]", "no `schema_version`"),
        (b'{"schema_version": 1, "passed": true}', "no `decision`"),
        (edited(schema_version=2), "schema version 2.*Upgrade"),
        (edited(schema_version="one"), "not a version number"),
        (edited(totals={"runs": "many"}), r"damaged.*\$\.totals\.runs"),
        (edited(token_multiple=math.nan), "NaN is not a number"),
        (TEXT.replace('"runs": 20,', '"runs": 20, "runs": 30,', 1).encode(), "'runs' appears twice"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_gets_its_cause(tmp_path, data, message):
    with pytest.raises(InputError, match=message):
        load_audit(on_disk(tmp_path, data))


@pytest.mark.parametrize(
    "head",
    [
        b"",
        b'{"resourceSpans": []}',
        b'{"runs": [{"id": "1", "name": "lead", "run_type": "chain", "start_time": "2026-01-01"',
        b'{"name": "desk", "runs_per_month": 10, "agents": {"lead": {"tools": []}}}',
        b'{"name": "run", "inputs": {"schema_version": 1, "decision": "go"}}',
        b'{"schema_version": 1}\n{"decision": "go"}',
        json.dumps({"schema_version": 1, "text": TEXT}).encode()[:500],
    ],
)
def test_traces_are_not_taken_for_an_audit(head):
    assert not saved.is_audit(head.decode())
