"""Input that lacks something is reported at its place, and never passes for whole."""

import json

import pytest

import auditor
from benchmarks.read_runs import read_runs
from tests.readers.samples import FIXTURES


@pytest.mark.parametrize("name", ["mlflow.json", "langfuse.json", "tempo-vercel.json"])
def test_a_cut_line_in_an_indented_file_is_placed_and_the_loss_is_stated(tmp_path, name):
    document, _ = json.JSONDecoder().raw_decode((FIXTURES / "spans" / name).read_text())
    lines = json.dumps(document, indent=2).splitlines()
    at = next(at for at in range(len(lines) // 2, len(lines)) if lines[at].endswith('",'))
    lines[at] = lines[at][:-2]
    (tmp_path / name).write_text("\n".join(lines))
    gaps = [gap for gap in read_runs([tmp_path])[1] if gap.kind.endswith(("lines", "files"))]
    assert [(gap.line, "whole record" in gap.reason) for gap in gaps] == [(at + 1, True)]


@pytest.mark.parametrize(("status", "reported"), [("PARTIAL", 1), (1, 1), ("COMPLETE", 0)])
def test_a_partial_trace_from_tempo_is_reported(tmp_path, status, reported):
    trace = json.loads((FIXTURES / "spans" / "otlp-genai.jsonl").read_text().splitlines()[0])
    (tmp_path / "trace.json").write_text(json.dumps({"trace": trace, "status": status}))
    assert sum("only a part" in gap.reason for gap in read_runs([tmp_path])[1]) == reported


@pytest.mark.parametrize("path", ["", "/", "/projects/shop?key=SECRET"])
def test_the_address_of_a_store_points_to_pull(path):
    with pytest.raises(auditor.InputError, match="boundary-audit pull") as error:
        auditor.audit(f"http://me:SECRET@127.0.0.1:9{path}")
    assert "SECRET" not in str(error.value) and "cluster" not in str(error.value)
