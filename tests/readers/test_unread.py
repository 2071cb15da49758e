import json

import pytest

from benchmarks.read_runs import read_runs

CURSOR_STREAM = [
    {"type": "system", "subtype": "init", "session_id": "s", "model": "Auto"},
    {
        "type": "tool_call",
        "subtype": "started",
        "call_id": "c",
        "tool_call": {"readToolCall": {}},
        "session_id": "s",
    },
]
LOGS = {
    "Copilot CLI": [
        {"type": "session.start", "data": {"sessionId": "s", "producer": "copilot-agent"}, "id": "e"}
    ],
    "transcript of Cursor": [{"role": "user", "message": {"content": [{"type": "text", "text": "Go."}]}}],
    "Cursor CLI's stream": CURSOR_STREAM,
    "AgentOps": [
        {"spans": [{"span_name": "run", "span_attributes": {"agentops": {"span": {"kind": "session"}}}}]}
    ],
    "logs or metrics": [{"resourceLogs": []}],
    "codex exec": [{"type": "thread.started", "thread_id": "t"}],
    "opencode run": [{"type": "step_start", "sessionID": "ses_1", "part": {}}],
    "Gemini CLI's stream": [{"type": "init", "timestamp": "2026-03-02", "session_id": "s", "model": "m"}],
    "Qwen Code's stream": [
        {"type": "system", "subtype": "init", "session_id": "s", "qwen_code_version": "0.24.4"}
    ],
}


def gaps_of(folder, records):
    (folder / "log").write_text("".join(json.dumps(record) + "\n" for record in records))
    return list(read_runs([folder])[1])


@pytest.mark.parametrize("name", LOGS)
def test_a_format_that_is_not_read_is_named(tmp_path, name):
    (gap,) = gaps_of(tmp_path, LOGS[name])
    assert (gap.kind, name in gap.reason, "does not read" in gap.reason) == ("skipped_files", True, True)


@pytest.mark.parametrize("name", LOGS)
def test_a_trace_that_only_quotes_one_is_read(tmp_path, name):
    row = {
        "run": "a",
        "agent": "lead",
        "model": "m",
        "input_tokens": 10,
        "tool": "cat",
        "arguments": {"a": LOGS[name]},
    }
    assert not any("does not read" in gap.reason for gap in gaps_of(tmp_path, [row]))
