import json
import shutil
from functools import reduce

import pandas
import pytest
from google.protobuf.json_format import MessageToDict
from opentelemetry.proto.trace.v1.trace_pb2 import TracesData

from benchmarks.read_runs import read_runs
from tests.readers.same import placeless
from tests.readers.spans import story
from tests.readers.spans.build import (
    START_S,
    TRACE,
    agent,
    agents,
    chat,
    flat,
    otlp,
    read,
    span,
    tokens,
    write,
)
from tests.readers.spans.story import ANSWER, BRIEF, FILES, FOLDER, POLICY

TOKENS = [(1200, 20), (1250, 9), (1100, 15), (1400, 12)]


def reading(path):
    runs, gaps = read_runs([path])
    return runs, [gap.kind for gap in gaps]


def assert_is_the_story(path):
    [run], gaps = reading(path)
    assert (agents(run), tokens(run), gaps) == ([("lead", 2), ("reader", 2)], TOKENS, [])
    return run


@pytest.mark.parametrize("name", FILES)
def test_every_format_tells_the_same_story(name):
    run = assert_is_the_story(FOLDER / name)
    assert (run.id, run.start_s, run.wall_s) == (TRACE, START_S, pytest.approx(8))
    assert [call.cache_read_tokens for call in run.calls()] == [0, 1152, 0, 1024]
    assert {call.model for call in run.calls()} == {"gpt-4.1"}

    [crossing] = run.crossings
    assert (crossing.parent, crossing.child, crossing.kind, crossing.outcome) == (0, 1, "call", "ok")
    assert (crossing.asked_at, crossing.tool_at, crossing.returned_at, crossing.background) == (
        0,
        0,
        1,
        False,
    )
    assert (crossing.start_s - START_S, crossing.end_s - START_S) == pytest.approx((2, 6))
    assert (crossing.brief.chars, crossing.answer.chars) == (len(BRIEF), len(ANSWER))

    lead, reader = run.threads
    assert [(call.name, call.role) for call in lead.tool_calls()] == [("ask_reader", "delegate")]
    [read_file] = reader.calls[0].tools
    assert (read_file.role, read_file.outcome) == ("work", "ok")
    assert (read_file.path, read_file.result_chars) == ("policy.md", len(POLICY))
    assert (reader.opening_chars, reader.calls[1].output_chars) == (len(BRIEF), len(ANSWER))
    assert len(set(lead.standing) & set(reader.standing)) == 1  # "Be brief."
    assert reader.offered_tools == (None if "monocle" in name else ["read_file"])


def test_clickhouse_columns_of_the_json_type(tmp_path):
    rows = story.clickhouse()
    for row in rows:
        dotted, row["SpanAttributes"] = row["SpanAttributes"], {}
        for key, value in dotted.items():
            *outer, last = key.split(".")
            reduce(lambda level, name: level.setdefault(name, {}), outer, row["SpanAttributes"])[last] = value
    (tmp_path / "rows.json").write_text(json.dumps({"data": rows}))
    assert_is_the_story(tmp_path)


def test_one_trace_exported_in_many_formats_counts_once():
    assert_is_the_story(FOLDER)


@pytest.mark.parametrize("name", FILES)
def test_no_text_reaches_a_run(name):
    kept = repr(reading(FOLDER / name)[0])
    assert not [text for text in ("money", "refund period", "30 days", "Be brief") if text in kept]


@pytest.mark.parametrize("wrapper", ["data", "trace", "result"])
def test_otlp_inside_an_envelope(wrapper, tmp_path):
    assert_is_the_story(write(tmp_path / "a", {"received": 1, wrapper: otlp(story.story(story.genai))}))


def test_protobuf_as_the_collector_frames_it(tmp_path):
    request = story.protobuf()
    (tmp_path / "a").write_bytes((len(request).to_bytes(4) + request) * 2)
    assert_is_the_story(tmp_path)


def test_protobuf_that_is_cut_short_keeps_its_whole_requests(tmp_path):
    (tmp_path / "a").write_bytes(story.protobuf() + story.protobuf()[:100])
    [run], gaps = reading(tmp_path)
    assert (tokens(run), gaps) == (TOKENS, ["skipped_files"])


def test_parquet_that_is_not_spans_or_is_damaged(tmp_path):
    pandas.DataFrame({"price": [1]}).to_parquet(tmp_path / "prices")
    (tmp_path / "cut").write_bytes((FOLDER / "phoenix.parquet").read_bytes()[:-50])
    assert reading(tmp_path) == ([], ["skipped_files", "unrelated_files"])


def test_sdk_spans_printed_one_after_another(tmp_path):
    (tmp_path / "console.log").write_text("\n".join(json.dumps(each, indent=4) for each in story.sdk()))
    assert_is_the_story(tmp_path)


def test_rows_with_integer_ids_under_a_key(tmp_path):
    rows = [
        {
            **row,
            "context": {key: int(value, 16) for key, value in row["context"].items()},
            "parent_id": None,
            "parent": {"span_id": row["parent_id"] and int(row["parent_id"], 16)},
        }
        for row in story.sdk()
    ]
    assert assert_is_the_story(write(tmp_path / "a", {"spans": rows})).id == TRACE


def test_langfuse_pages_in_separate_files(tmp_path):
    observations = story.langfuse()[0]["observations"]
    for page in (0, 1):
        write(tmp_path / f"{page}", {"data": observations[page::2], "meta": {"page": page + 1}})
    assert_is_the_story(tmp_path)


def test_langsmith_runs_nested_as_its_api_gives_them(tmp_path):
    runs = {}
    for record in story.langsmith():
        runs.setdefault(record["id"], {"child_runs": []}).update(record)
    for run in runs.values():
        if run["parent_run_id"]:
            runs[run["parent_run_id"]]["child_runs"].append(run)
    assert_is_the_story(write(tmp_path / "a", {"runs": [r for r in runs.values() if not r["parent_run_id"]]}))


def test_langsmith_posts_and_patches_in_separate_files(tmp_path):
    records = story.langsmith()
    write(tmp_path / "a", {"patch": [each for each in records if "outputs" in each]})
    write(tmp_path / "b", {"post": [each for each in records if "inputs" in each]})
    run = assert_is_the_story(tmp_path)
    assert (run.crossings[0].outcome, run.crossings[0].answer.chars) == ("ok", len(ANSWER))


def test_a_span_knows_its_file_and_line(tmp_path):
    shutil.copy(FOLDER / "otlp-genai.jsonl", tmp_path / "a")
    run = assert_is_the_story(tmp_path)
    assert (run.files, [call.line for call in run.calls()]) == ([str(tmp_path / "a")], [1, 7, 2, 4])


def test_null_for_zero_and_numbers_for_strings(tmp_path):
    document = otlp(story.story(story.genai))
    clean = reading(write(tmp_path / "a", document))[0]
    for each in document["resourceSpans"][0]["scopeSpans"][0]["spans"]:
        each |= {"droppedAttributesCount": None, "events": None, "status": {"code": None}}
        each |= {key: int(value) for key, value in each.items() if key.endswith("Nano")}
        each.setdefault("parentSpanId", "0" * 16)
        for value in (pair["value"] for pair in each["attributes"] if "intValue" in pair["value"]):
            value |= {"doubleValue": float(value.pop("intValue")), "stringValue": None}
    assert placeless(reading(write(tmp_path / "a", document))[0]) == placeless(clean)


def test_spans_that_say_nothing_of_agents(tmp_path):
    runs, [gap] = read(tmp_path, *flat(span("GET /health", 0, 1, attributes={"http.route": "/health"})))
    assert (runs, gap.kind) == ([], "unrelated_files")


def test_a_span_without_an_id_is_counted_as_skipped(tmp_path):
    spans = flat(agent("lead", 0, 9, chat(1, 2, (10, 1)), chat(3, 4, (20, 2))))
    spans[0].id = ""
    [run], [gap] = read(tmp_path, *spans)
    assert (tokens(run), gap.kind, gap.line) == ([(20, 2)], "skipped_lines", 1)


def test_a_file_that_only_quotes_a_trace_is_not_one(tmp_path):
    write(tmp_path / "a", {"note": json.dumps(otlp(story.story(story.genai)))})
    (tmp_path / "README.md").write_text("Each line looks like " + json.dumps(otlp([])))
    assert reading(tmp_path) == ([], ["unrelated_files"] * 2)


def test_otlp_with_the_protobufs_own_field_names(tmp_path):
    document = MessageToDict(TracesData.FromString(story.protobuf()), preserving_proto_field_name=True)
    assert_is_the_story(write(tmp_path / "a", document))


def test_other_signals_pass_but_a_stray_record_is_counted(tmp_path):
    write(tmp_path / "a", otlp(story.story(story.genai)), {"resourceLogs": [{}]}, {"resourceSp": []})
    [run], gaps = read_runs([tmp_path])
    assert (tokens(run), [(gap.kind, gap.line, gap.count) for gap in gaps]) == (
        TOKENS,
        [("skipped_lines", 3, 1)],
    )
