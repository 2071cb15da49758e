import json
import lzma
import tempfile
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from auditor.readers.spans import parts
from benchmarks.read_runs import read_runs
from tests.readers.same import placeless
from tests.readers.spans import story
from tests.readers.spans.build import agent, agents, chat, flat, node, otlp, read, run_of, span, tool, write
from tests.readers.spans.test_boundaries import HISTORY, TASK
from tests.readers.test_any_fixture import assert_sound


def runs_from(files):
    with tempfile.TemporaryDirectory() as folder:
        for number, records in enumerate(files):
            write(Path(folder, f"{number}"), *records)
        return read_runs([folder])[0]


def scattered(spans, chance):
    """Shuffled, some repeated, over up to three files."""
    spans = spans + chance.sample(spans, chance.randint(0, len(spans) // 2))
    chance.shuffle(spans)
    files = chance.randint(1, 3)
    return [[otlp([each]) for each in spans[number::files]] for number in range(files)]


@given(words=st.sampled_from([story.genai, story.openinference, story.monocle]), chance=st.randoms())
def test_order_repeats_and_files_do_not_matter(words, chance):
    spans = story.story(words)
    assert placeless(runs_from(scattered(spans, chance))) == placeless(runs_from([[otlp(spans)]]))


def random_trace(chance):
    """Any span under any other, at any time, and now and then under itself or under nothing."""
    names, tools = ["a", "b", "agent", "LangGraph"], ["a", "search", "transfer_to_a", "transfer_to_b"]

    def request(*times):
        tokens = chance.choice([None, (chance.randint(1, 4), 1)])
        asks, prompt = chance.sample(tools, chance.randint(0, 2)), chance.choice([None, TASK, HISTORY])
        return chat(*times, tokens, asks=asks, prompt=prompt, says="Yes.", name=chance.choice(names))

    makers = [
        request,
        request,
        lambda *times: agent(chance.choice(names), *times),
        lambda *times: node(chance.choice(names), *times),
        lambda *times: tool(chance.choice(tools), *times, given=chance.choice([None, {"coworker": "b"}])),
        lambda *times: span("other", *times),
    ]
    starts = [chance.randint(0, 12) for _ in range(chance.randint(1, 25))]
    spans = flat(*(chance.choice(makers)(start, start + chance.randint(0, 4)) for start in starts))
    for index, each in enumerate(spans):
        each.error = chance.choice([None] * 6 + ["failed"])
        each.parent = chance.choice(
            [None, "gone", chance.choice(spans).id, *[s.id for s in spans[:index]] * 2]
        )
    return spans


@settings(max_examples=150)
@given(st.randoms(use_true_random=True))
def test_any_tree_gives_a_sound_run_in_any_order(chance):
    spans = random_trace(chance)
    runs = runs_from([[otlp(spans)]])
    for run in runs:
        assert_sound(run)
    assert placeless(runs_from(scattered(spans, chance))) == placeless(runs)


def test_a_circle_of_parents_is_cut_and_reported(tmp_path):
    call, step, lead = spans = flat(agent("lead", 0, 3, span("step", 0.5, 2.5, chat(1, 2, (9, 1)))))
    lead.parent = step.id
    [run], [gap] = read(tmp_path, *spans)
    assert (agents(run), gap.kind, call.parent) == ([("lead", 1)], "doubtful_records", step.id)


def test_agents_nested_deeper_than_python_recurses(tmp_path):
    inner = []
    for level in range(1200, 0, -1):
        handed = [tool("ask", level + 0.6, 5000 - level, *inner)]
        inner = [agent(f"level {level}", level, 5000 - level, chat(level, level + 0.5, (9, 1)), *handed)]
    run = run_of(tmp_path, *inner)
    assert [(each.parent, each.child) for each in run.crossings] == [(n, n + 1) for n in range(1199)]


def test_interleaved_traces_are_let_go_of_in_bounded_parts(tmp_path, monkeypatch):
    def trace(number):
        calls = [chat(n, n + 0.5, (100 + n, 1), prompt=TASK) for n in range(60)]
        return flat(agent("lead", 0, 60, *calls), trace=f"{number + 1:032x}")

    spans = sorted((each for number in range(3) for each in trace(number)), key=lambda each: each.end)
    whole, _ = read(tmp_path, *spans)
    monkeypatch.setattr(parts, "_SPANS_HELD", 7)
    assert read(tmp_path, *spans)[0] == whole
    assert [(agents(run), run.threads[0].opening_chars) for run in whole] == [([("lead", 60)], 14)] * 3


@pytest.mark.parametrize("framework", ["langgraph", "google-adk-schema1", "openai-agents"])
def test_a_recording_read_backwards(framework, corpus):
    with lzma.open(corpus / "recorded" / framework / "handoff-cache" / "delegated.jsonl.xz") as lines:
        documents = [json.loads(line) for line in lines]
    forwards = runs_from([documents])
    for scope in (
        scope for each in documents for found in each["resourceSpans"] for scope in found["scopeSpans"]
    ):
        scope["spans"].reverse()
    assert placeless(runs_from([documents[::-1]])) == placeless(forwards)
