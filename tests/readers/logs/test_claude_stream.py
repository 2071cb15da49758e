from tests.readers.logs.claude_lines import MODEL, Log, delegate, text, usage
from tests.readers.logs.stream_lines import line, response, stream, tool_result
from tests.readers.logs.support import START_S, inputs, only_run, read, totals, without_places


def test_the_closing_call_is_added_and_the_streams_totals_replace_placeholders(tmp_path):
    run = only_run(tmp_path, {"out.jsonl": stream()})
    assert [inputs(thread) for thread in run.threads] == [[1000, 1100], [500, 900]]
    assert [sum(call.output_tokens for call in thread.calls) for thread in run.threads] == [100, 200]
    assert all(call.output_final for call in run.calls())
    assert (run.threads[0].offered_tools, run.wall_s) == (["Agent", "Read"], 11)
    assert run.crossings[0].answer.chars == len("It is in parse.py.")


def test_totals_of_a_cut_stream_are_kept_and_not_spread_over_what_is_left(tmp_path):
    run = only_run(tmp_path, {"out.jsonl": stream()[6:]})
    assert (totals(run), run.threads[0].calls[0].output_final) == ((1, 1100, 2), False)
    assert [total.input_tokens for total in run.stated] == [3500]


def test_a_result_alone_says_how_to_record_the_rest(tmp_path):
    runs, (gap,) = read(tmp_path, {"out.json": stream()[-1]})
    assert (runs, gap.kind, "stream-json" in gap.reason) == ([], "skipped_files", True)


def test_stream_events_have_the_true_output(tmp_path):
    opening = {"type": "message_start", "message": {"id": "m1", "model": MODEL, "usage": usage(100, 1)}}
    lines = [
        line(1, "stream_event", event=opening),
        response(2, "m1", 100, text("Hello there.")),
        line(3, "stream_event", event={"type": "message_delta", "usage": {"output_tokens": 77}}),
    ]
    (call,) = only_run(tmp_path, {"out.jsonl": lines}).calls()
    assert (call.input_tokens, call.output_tokens, call.output_final) == (100, 77, True)


def test_a_background_child_streams_its_own_closing_call(tmp_path):
    lines = [
        response(2, "m1", 1000, delegate("t1")),
        tool_result(3, "t1", "Launched.", tool_use_result={"status": "async_launched", "agentId": "a1"}),
        response(4, "m2", 1100, text("Waiting.")),
        response(6, "c1", 500, text("Found."), "t1"),
        line(
            7, "system", subtype="task_notification", tool_use_id="t1", status="completed", summary="Found."
        ),
        line(8, "system", subtype="init"),
        response(9, "m3", 1200, text("Done.")),
    ]
    run = only_run(tmp_path, {"out.jsonl": lines})
    assert [(c.background, c.returned_at, c.answer.chars) for c in run.crossings] == [(True, 2, 6)]
    assert (inputs(run.threads[1]), run.threads[0].calls[2].prompted) == ([500], False)


def test_messages_in_envelopes_after_a_foreign_header_take_the_envelopes_time(tmp_path):
    wrapped = [{"header": True}]
    for message in stream():
        second = int(message.pop("uuid").rpartition("-")[2])
        message |= {"uuid": f"u{second}", "timestamp": None}
        wrapped.append({"entry": {"capturedAt": (START_S + second) * 1000, "params": {"message": message}}})
    plain = only_run(tmp_path / "plain", {"out.jsonl": stream()})
    assert without_places([only_run(tmp_path / "wrapped", {"out.jsonl": wrapped})]) == without_places([plain])


def test_a_stream_and_the_log_of_the_same_session_count_once(tmp_path):
    log = Log("st1").says(0, "Go.").call(2, "s-1", 1000, delegate("st-t1")).result(8, "st-t1", agentId="a1")
    below = Log("st1", "a1").says(3, "Find the parser.").call(4, "s-c1", 500).call(7, "s-c2", 900)
    run = only_run(tmp_path, {"out.jsonl": stream(), "s.jsonl": log.call(10, "s-2", 1100), "c.jsonl": below})
    assert (totals(run)[:2], len(run.crossings)) == ((4, 3500), 1)
