"""What one response was, how it was priced, and what its prompt held."""

import pytest

from auditor.pricing import Pricer
from tests.readers.logs.claude_lines import Log, asking, child, text, tool
from tests.readers.logs.stream_lines import line, response, stream
from tests.readers.logs.support import inputs, only_run, read, stamp, totals

OPUS = "claude-opus-5"


def counts(plain, output, read=0, **more):
    return {"input_tokens": plain, "output_tokens": output, "cache_read_input_tokens": read} | more


def answered(usage, model=OPUS):
    return {"s.jsonl": Log().says(0, "Go.").call(5, "m1", 0, usage=usage, model=model)}


def cost(run):
    return sum(map(Pricer().cost_usd, run.calls()))


@pytest.mark.parametrize(
    ("terms", "expected"),
    [
        ({"speed": "standard", "inference_geo": "not_available", "service_tier": "standard"}, 0.75),
        ({"speed": "fast"}, 1.5),
        ({"inference_geo": "us", "service_tier": "standard"}, 0.825),
        ({"service_tier": "batch"}, 0.375),
    ],
)
def test_a_call_has_its_price_tier(tmp_path, terms, expected):
    assert cost(only_run(tmp_path, answered(counts(100_000, 10_000, **terms)))) == pytest.approx(expected)


def test_an_advisor_is_billed_at_its_own_model_and_a_prompt_is_not_a_sum(tmp_path):
    passes = [
        counts(10, 100, 100_000, type="message"),
        counts(100_200, 1_600, type="advisor_message", model=OPUS),
        counts(700, 400, 100_000, type="message"),
    ]
    run = only_run(tmp_path, answered(counts(710, 500, 200_000, iterations=passes), "claude-sonnet-5"))
    assert [(t.agent, inputs(t)) for t in run.threads] == [
        ("main", [100_010, 100_700]),
        ("advisor", [100_200]),
    ]
    assert [call.prompted for call in run.threads[0].calls] == [True, False]
    assert cost(run) == pytest.approx(0.58742)


def test_a_compaction_on_the_server_is_billed(tmp_path):
    passes = [counts(180_000, 3_000, type="compaction"), counts(20_000, 1_000, type="message")]
    run = only_run(tmp_path, answered(counts(20_000, 1_000, iterations=passes)))
    assert (cost(run), run.threads[0].calls[0].compacted) == (pytest.approx(1.1), True)
    assert run.threads[1].housekeeping


@pytest.mark.parametrize(("declined_output", "expected"), [(0, [900]), (30, [800, 900])])
def test_a_declined_attempt_is_billed_only_if_it_had_begun(tmp_path, declined_output, expected):
    passes = [counts(800, declined_output, type="message"), counts(900, 50, type="fallback_message")]
    assert inputs(only_run(tmp_path, answered(counts(900, 50, iterations=passes))).threads[0]) == expected


def test_passes_that_come_with_the_last_line_are_no_reuse_of_the_id(tmp_path):
    passes = [counts(100, 10, type="message"), counts(200, 20, type="message")]
    log = Log().says(0, "Go.").call(1, "m1", 100, tool("r")).result(2, "r")
    log.call(3, "m1", 0, usage=counts(300, 30, iterations=passes))
    assert totals(only_run(tmp_path, {"s.jsonl": log})) == (2, 300, 30)


def test_nor_is_a_last_line_that_corrects_an_estimate(tmp_path):
    log = Log().says(0, "Go.").call(1, "m1", 90, tool("r"), stop=None).result(2, "r").call(3, "m1", 100)
    assert totals(only_run(tmp_path, {"s.jsonl": log})) == (1, 100, 20)


def through_a_gateway(session, begin, sizes):
    log = Log(session).says(begin, "Go.")
    for step, size in enumerate(sizes):
        second, read_id = begin + 2 * step, f"r{step}"
        log.call(second + 1, "relay", size, text("Reading."), tool(read_id)).result(second + 2, read_id)
    return log


def test_a_gateway_that_gives_every_response_one_id(tmp_path):
    files = {
        "a.jsonl": through_a_gateway("a", 0, [1000, 1100, 1200]),
        "copy.jsonl": through_a_gateway("a", 0, [1000, 1100, 1200]),
        "b.jsonl": through_a_gateway("b", 100, [1000, 1100]),
        "c.jsonl": through_a_gateway("c", 200, [700]),
        "d.jsonl": through_a_gateway("d", 300, [800]),
    }
    runs, gaps = read(tmp_path, files)
    assert ([inputs(run.threads[0]) for run in runs], gaps) == (
        [[1000, 1100, 1200], [1000, 1100], [700], [800]],
        [],
    )


def test_children_behind_such_a_gateway_keep_their_own_requests(tmp_path):
    main = asking().result(8, "t1", agentId="a1").call(10, "m1", 1100)
    below = Log(agent="a1").says(3, "Find the parser.").call(4, "m1", 500)
    run = only_run(tmp_path, {"s.jsonl": main, "c.jsonl": below})
    assert ([inputs(t) for t in run.threads], run.crossings[0].returned_at) == ([[1000, 1100], [500]], 1)


def note(log, kind, **fields):
    log.append(
        {"type": kind, "sessionId": log.session} | ({"agentId": log.agent} if log.agent else {}) | fields
    )
    return log


def attempt(log, second):
    return note(log, "api-request", timestamp=stamp(second), querySource="sdk")


def test_an_attempt_with_no_response_failed_unless_the_log_ends_there(tmp_path):
    below = attempt(attempt(Log(agent="a1").says(3, "Find the parser."), 3), 4).call(5, "c1", 500)
    main = attempt(asking().result(8, "t1", agentId="a1"), 9)
    run = only_run(tmp_path, {"s.jsonl": main, "c.jsonl": below})
    assert [thread.failed_requests for thread in run.threads] == [0, 1]


def test_a_run_whose_only_request_failed_is_kept(tmp_path):
    log = attempt(Log().says(0, "Go."), 1).add(2, "system", subtype="api_error")
    attempt(log, 3).add(4, "assistant", isApiErrorMessage=True, message={"model": "<synthetic>"})
    (root,) = only_run(tmp_path, {"s.jsonl": log}).threads
    assert (root.calls, root.failed_requests, root.ending) == ([], 2, "error")


@pytest.mark.parametrize(
    ("result", "ending"),
    [
        ({"subtype": "error_max_turns"}, "limit"),
        ({"is_error": True}, "error"),
        ({"subtype": "success"}, None),
    ],
)
def test_a_stream_says_how_it_ended(tmp_path, result, ending):
    lines = [response(1, "m1", 100, text("Hello.")), line(2, "result", **result)]
    assert only_run(tmp_path, {"out.jsonl": lines}).threads[0].ending == ending


def command(name, arguments=""):
    return f"<command-name>{name}</command-name>\n<command-args>{arguments}</command-args>"


@pytest.mark.parametrize(
    ("prompts", "first", "task"),
    [
        ([command("/kit:plan", "secret words")], text("On it."), "/kit:plan"),
        ([command("/clear"), "Fix it."], text("On it."), None),
        (["/etc is full."], text("On it."), None),
        (["Fix it."], tool("k", "Skill", skill="survey", args="secret words"), "/survey"),
    ],
)
def test_the_task_is_the_name_of_the_command_or_skill_that_starts_the_run(tmp_path, prompts, first, task):
    log = Log()
    for prompt in prompts:
        log.says(0, prompt, version="2.1.358")
    run = only_run(tmp_path, {"s.jsonl": log.call(1, "m1", 100, first)})
    assert (run.stack, run.stack_version, run.task) == ("claude-code", "2.1.358", task)


def test_a_compaction_that_a_person_asked_for_is_marked(tmp_path):
    log = Log().says(0, "Go.").call(1, "m0", 9000)
    for second, trigger in enumerate(["manual", "auto"], 2):
        log.add(second, "system", subtype="compact_boundary", compactMetadata={"trigger": trigger})
        log.call(second, f"m{second}", 900)
    calls = only_run(tmp_path, {"s.jsonl": log}).threads[0].calls
    assert [(c.compacted, c.compacted_on_request) for c in calls[1:]] == [(True, True), (True, False)]


TOOLS = [{"name": "Read", "description": "d" * 100}, {"name": "Later", "defer_loading": True}]


def opened():
    memory = {"type": "instructions", "files": [{"path": "/repo/CLAUDE.md", "content": "m" * 40}]}
    log = Log().says(0, "Go.").add(0, "attachment", attachment=memory)
    log.add(0, "attachment", attachment={"type": "skill_listing", "content": "s" * 30})
    log.add(0, "attachment", attachment={"type": "date"}, rendered=[{"content": "Today."}])
    return log.add(0, "attachment", attachment={"type": "deferred_tools_delta", "addedNames": ["WebFetch"]})


@pytest.mark.parametrize("record", ["shape", "snapshot"])
def test_the_parts_of_a_first_prompt(tmp_path, record):
    log = opened()
    if record == "shape":
        note(log, "api-request-shape", shape={"system": [{"text": "i" * 19}], "tools": TOOLS})
    log.call(1, "m1", 100)
    later = {"type": "prompt_snapshot", "systemPrompt": ["x" * 19], "tools": TOOLS}
    log.add(2, "attachment", attachment=later).add(
        2, "attachment", attachment={"type": "skill_listing", "content": "more"}
    )
    (root,) = only_run(tmp_path, {"s.jsonl": log}).threads
    assert [(part.kind, part.name, part.chars) for part in root.prompt_parts] == [
        ("instructions", "", 26),
        ("tool", "Read", 132),
        ("memory", "CLAUDE.md", 40),
        ("listing", "skills", 30),
    ]
    assert (root.offered_tools, root.opening_chars, len(root.standing)) == (["Read", "WebFetch"], 3, 5)


def test_listings_alone_are_not_the_whole_prompt(tmp_path):
    (root,) = only_run(tmp_path, {"s.jsonl": opened().call(1, "m1", 100)}).threads
    assert (len(root.prompt_parts), root.standing, root.offered_tools) == (3, [], None)


@pytest.mark.parametrize(
    ("asked_for", "window"),
    [("claude-sonnet-4-6", 200_000), ("claude-sonnet-4-6[1m]", 1_000_000), (None, None)],
)
def test_a_long_window_that_has_to_be_chosen(tmp_path, asked_for, window):
    log = Log().says(0, "Go.").call(1, "m1", 900, model="claude-sonnet-4-6")
    log[-1]["requestedModel"] = asked_for
    assert only_run(tmp_path, {"s.jsonl": log}).threads[0].window_tokens == window


def test_a_stream_states_its_window(tmp_path):
    lines = stream()
    next(iter(lines[-1]["modelUsage"].values()))["contextWindow"] = 400_000
    assert [t.window_tokens for t in only_run(tmp_path, {"out.jsonl": lines}).threads] == [400_000] * 2


def test_a_model_with_one_window_gets_none_from_the_log(tmp_path):
    run = only_run(tmp_path, {"s.jsonl": asking().result(8, "t1", agentId="a1"), "c.jsonl": child()})
    assert [thread.window_tokens for thread in run.threads] == [None, None]


@pytest.mark.parametrize(
    ("asked_for", "billed"),
    [
        ("us.anthropic.claude-opus-5", "us.anthropic.claude-opus-5"),
        ("global.anthropic.claude-opus-5", "claude-opus-5"),
    ],
)
def test_a_name_on_bedrock_states_the_region_and_the_window(tmp_path, asked_for, billed):
    log = Log().says(0, "Fix it.").call(1, "m1", 1000, model="claude-opus-5")
    log[-1]["requestedModel"] = asked_for
    [thread] = only_run(tmp_path, {"s1.jsonl": log}).threads
    assert (thread.calls[0].model, thread.window_tokens) == (billed, 200_000)
