import json

import pytest

from benchmarks.read_runs import read_runs


@pytest.mark.parametrize(("later_s", "input_tokens", "doubts"), [(2, 200, 0), (2, 100, 1), (3600, 200, 1)])
def test_a_log_that_rotates_in_a_run_is_no_doubt(tmp_path, later_s, input_tokens, doubts):
    for name, at_s, size in (("a", 0, 100), ("b", later_s, input_tokens)):
        row = {"run": "r", "agent": "lead", "model": "m", "input_tokens": size, "output_tokens": 5}
        row |= {"start": 1_800_000_000 + at_s, "duration_s": 1}
        (tmp_path / f"{name}.jsonl").write_text(json.dumps(row) + "\n")
    assert len(list(read_runs([tmp_path])[1])) == doubts
