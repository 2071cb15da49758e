import json
from collections import Counter

import pytest

from benchmarks.read_runs import read_runs
from tests.readers.test_any_fixture import assert_sound

PUBLIC = [
    "jaeger",
    "langfuse",
    "langsmith",
    "mlflow",
    "monocle",
    "openinference",
    "openllmetry",
    "otel-genai",
]
# The known figure reads only attributes. Three of this file's raw Gemini responses report cached tokens.
CORRECTED = {"custom_flat_spans.json": {"cache_read_tokens": 630 + 600 + 629}}


def figures(runs):
    calls = [(thread.agent, call) for run in runs for thread in run.threads for call in thread.calls]
    calls = [(agent, call) for agent, call in calls if not call.remainder]
    found = {"runs": len(runs), "model_calls": len(calls), "agent_input": Counter()}
    for key in ("input_tokens", "cache_read_tokens", "output_tokens"):
        found[key] = sum(getattr(call, key) or 0 for _, call in calls)
    for agent, call in calls:
        found["agent_input"][agent] += call.input_tokens or 0
    return found | {"crossings": Counter(each.agent for run in runs for each in run.crossings)}


@pytest.mark.parametrize(
    "group", [*PUBLIC, "recorded-otlp", "recorded-native", "field-faults", "field-recorded"]
)
def test_known_figures(group, corpus):
    cases = [json.loads(line) for line in (corpus / "cases.jsonl").read_text().splitlines()]
    cases = [case for case in cases if case["group"] == group and "nocache" not in case["files"][0]]
    assert cases
    for case in cases:
        paths = [corpus / name for name in case["files"]]
        expected = case["expect"] | CORRECTED.get(paths[0].name, {})
        found = figures(read_runs(paths)[0])
        keys = expected.keys() & found.keys()
        assert {key: found[key] for key in keys} == {key: expected[key] for key in keys}, paths[0]


@pytest.mark.parametrize("folder", [*PUBLIC, "vercel-ai"])
def test_every_public_file_gives_sound_runs(folder, corpus):
    for path in sorted((corpus / "public" / folder).glob("*/*")):
        runs, gaps = read_runs([path])
        assert runs, path
        assert {gap.kind for gap in gaps} <= {"doubtful_records", "unlinked_threads"}, path
        for run in runs:
            assert_sound(run)
