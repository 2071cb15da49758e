import pytest

from auditor.probes import fingerprint
from tests.readers.logs.gemini_lines import (
    TOP,
    Gemini,
    Qwen,
    asks,
    gemini_family,
    invoking,
    qwen_family,
    qwen_root,
    report,
    response,
    scout,
)
from tests.readers.logs.support import START_S, inputs, only_run, read, totals

FAMILY = [("main", [1000, 1200]), ("scout", [500, 600])]


def threads(run):
    return [(thread.agent, inputs(thread)) for thread in run.threads]


def test_gemini_counts_a_message_once_and_adds_its_thoughts(tmp_path):
    run = only_run(tmp_path, gemini_family())
    assert threads(run) == FAMILY
    assert {(c.cache_read_tokens, c.output_tokens, c.reasoning_tokens) for c in run.calls()} == {
        (400, 35, 15)
    }
    (crossing,) = run.crossings
    assert (crossing.outcome, crossing.returned_at, crossing.end_s - START_S) == ("ok", 1, 5)
    assert (crossing.answer.chars, crossing.answer.fingerprint) == (
        len(report()),
        fingerprint("It is in parse.py."),
    )
    assert [tool.role for tool in run.threads[1].tool_calls()] == ["work", "control"]
    assert (run.stack, run.workdir, run.prompt_print) == (
        "gemini-cli",
        "/repo",
        fingerprint("Fix the parser."),
    )


@pytest.mark.parametrize(
    ("reason", "outcome"), [("MAX_TURNS", "limit"), ("ERROR", "error"), ("ABORTED", "interrupted")]
)
def test_how_a_gemini_child_ended(tmp_path, reason, outcome):
    (crossing,) = only_run(tmp_path, {"s.jsonl": invoking(reason), "k.jsonl": scout()}).crossings
    assert crossing.outcome == outcome


def test_a_cancelled_gemini_child_is_found_by_its_folder(tmp_path):
    files = {"s.jsonl": invoking(agentId=None, status="cancelled", result=None), f"{TOP}/kid.jsonl": scout()}
    assert [(each.outcome, each.child) for each in only_run(tmp_path, files).crossings] == [
        ("interrupted", 1)
    ]


def test_older_gemini_chats_are_documents_and_share_one_id(tmp_path):
    def document(lines):
        return lines[0] | {"messages": list({each["id"]: each for each in lines if "id" in each}.values())}

    root = invoking(name="scout", args={"objective": "Find the parser."}, agentId=None)
    assert threads(only_run(tmp_path, {"s.json": document(root), "k.json": document(scout(TOP))})) == FAMILY


def test_a_gemini_history_that_is_written_anew_adds_no_request(tmp_path):
    log = Gemini().says(0, "Go.").answers(1, 9000)
    again = {key: value for key, value in log[2].items() if key not in ("tokens", "model")}
    log.says(2, "<state_snapshot>...").says(2, "Got it.", "gemini")
    log += [{"$set": {"messages": [again]}}, {"$rewindTo": "g1"}]
    calls = only_run(tmp_path, {"s.jsonl": log.answers(3, 800)}).calls()
    assert [(call.input_tokens, call.compacted) for call in calls] == [(9000, False), (800, True)]


def test_a_gemini_run_whose_only_request_failed_is_a_run(tmp_path):
    (thread,) = only_run(
        tmp_path, {"s.jsonl": Gemini().says(0, "Go.").says(1, "[API Error: 429]", "error")}
    ).threads
    assert (thread.calls, thread.failed_requests, thread.ending) == ([], 1, "error")


def test_qwen_joins_a_childs_telemetry_and_its_transcript(tmp_path):
    sidecar = {"agentType": "scout", "parentSessionId": "s1", "createdAt": "2026-03-02"}
    run = only_run(tmp_path, qwen_family() | {"subagents/agent-scout-c1.meta.json": sidecar})
    assert threads(run) == FAMILY
    assert {(c.model, c.output_tokens, c.end_s - c.start_s) for c in run.calls()} == {
        ("qwen3-coder-plus", 20, 0.5)
    }
    assert [tool.result_print for tool in run.threads[1].tool_calls()] == [fingerprint("def parse(): ...")]
    assert (run.stack, run.stack_version, run.threads[0].window_tokens) == ("qwen-code", "0.24.4", 1_000_000)
    assert [(each.outcome, each.returned_at) for each in run.crossings] == [("ok", 1)]


def test_older_qwen_has_no_ids_and_no_transcripts(tmp_path):
    run = only_run(tmp_path, {"chat.jsonl": qwen_root(None, "scout-3jj5n4")})
    assert (threads(run), len(run.crossings)) == (FAMILY, 1)
    assert [(tool.path, tool.result_chars) for tool in run.threads[1].tool_calls()] == [
        ("/repo/parse.py", 16)
    ]


def test_qwen_without_telemetry_is_not_taken_for_claude_code(tmp_path):
    run = only_run(tmp_path, {"chat.jsonl": [line for line in qwen_root() if line["type"] != "system"]})
    assert (totals(run), [(each.agent, each.child) for each in run.crossings]) == (
        (2, 2200, 40),
        [("scout", None)],
    )


def test_a_qwen_child_in_the_background(tmp_path):
    log = Qwen().answers(1, 1000, asks("agent", "c1", subagent_type="scout", prompt="Find it."))
    log.add(
        2,
        "tool_result",
        response("agent", "Background agent launched.\ntask_id: scout-c1 (ID)"),
    )
    log.answers(3, 1100).served(5, 500, "scout-c1")
    notice = (
        "<task-notification>\n<task-id>scout-c1</task-id><status>completed</status><result>Found.</result>"
    )
    run = only_run(tmp_path, {"chat.jsonl": log.says(6, notice, subtype="notification").answers(7, 1200)})
    (crossing,) = run.crossings
    assert (crossing.background, crossing.child, crossing.returned_at) == (True, 1, 2)
    assert (crossing.answer.fingerprint, run.threads[0].calls[2].prompted) == (fingerprint("Found."), False)


def test_qwens_own_requests_are_housekeeping(tmp_path):
    log = Qwen().served(1, 9000).answers(1, 9000).served(2, 9100).add(2, "system", subtype="chat_compression")
    run = only_run(tmp_path, {"chat.jsonl": log.served(3, 800).answers(3, 800)})
    assert [(t.housekeeping, inputs(t)) for t in run.threads] == [(False, [9000, 800]), (True, [9100])]
    assert run.threads[0].calls[1].compacted


def test_a_qwen_branch_is_billed_for_what_it_added(tmp_path):
    branch = Qwen(session="s2")
    branch += [line | {"sessionId": "s2"} for line in qwen_root()]
    runs, gaps = read(tmp_path, qwen_family() | {"branch.jsonl": branch.says(60, "More.").answers(61, 1300)})
    assert ([totals(run)[1] for run in runs], gaps) == ([3300, 1300], [])
