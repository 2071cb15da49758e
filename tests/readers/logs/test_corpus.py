import json
from collections import Counter

import pytest

from benchmarks.read_runs import read_runs
from tests.readers.logs.support import assert_sound

GROUPS = ["claude-code", "claude-stream-json", "codex", "atif"]


@pytest.mark.parametrize("group", GROUPS)
def test_known_figures(corpus, group):
    cases = [json.loads(line) for line in (corpus / "cases.jsonl").read_text().splitlines()]
    cases = [case for case in cases if case["group"] == group]
    assert cases
    for case in cases:
        runs, _ = read_runs([corpus / name for name in case["files"]])
        calls, expected = (
            [call for run in runs for call in run.calls() if not call.remainder],
            dict(case["expect"]),
        )
        found = {
            "runs": len(runs),
            "model_calls": len(calls),
            "crossings": Counter(c.agent for r in runs for c in r.crossings),
        }
        for key in ("input_tokens", "cache_read_tokens", "output_tokens"):
            found[key] = sum(getattr(call, key) or 0 for call in calls)
        least, most = expected.pop("output_at_least", 0), expected.pop("output_at_most", float("inf"))
        assert least <= found["output_tokens"] <= most, case["files"][0]
        assert {key: found[key] for key in expected} == expected, case["files"][0]


@pytest.mark.parametrize("group", GROUPS)
def test_a_whole_folder_is_recognised_and_sound(corpus, group):
    runs, gaps = read_runs([corpus / "public" / group])
    assert {gap.kind for gap in gaps} <= {"unlinked_threads", "doubtful_records"}
    assert runs
    for run in runs:
        assert_sound(run)
