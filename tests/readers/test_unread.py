import json
import zipfile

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
    "Bedrock": [{"schemaType": "ModelInvocationLog", "modelId": "m", "input": {"inputTokenCount": 9}}],
    "invocation logs": [{"message": json.dumps({"schemaType": "ModelInvocationLog", "modelId": "m"})}],
    "LiteLLM": [{"request_id": "r", "call_type": "acompletion", "spend": 0.1, "prompt_tokens": 9}],
    "OpenHands": [{"id": 0, "timestamp": "2026-03-02", "source": "agent", "action": "run", "args": {}}],
    "log of OpenHands": [{"kind": "ActionEvent", "id": "e", "timestamp": "2026-03-02", "source": "agent"}],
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


@pytest.mark.parametrize(
    ("name", "header"),
    [
        ("OpenRouter", "generation_id,created_at,cost_total,tokens_prompt,tokens_completion,model_permaslug"),
        ("LiteLLM", "request_id;call_type;spend;prompt_tokens;completion_tokens;model"),
    ],
)
def test_a_gateways_sheet_is_named(tmp_path, name, header):
    (tmp_path / "log.csv").write_text(f"{header}\n")
    (gap,) = read_runs([tmp_path])[1]
    assert (gap.kind, name in gap.reason) == ("skipped_files", True)


def test_an_inspect_log_is_named_but_is_no_lost_input(tmp_path):
    log = {"version": 2, "status": "success", "eval": {"task_id": "t", "model": "m"}, "samples": []}
    with zipfile.ZipFile(tmp_path / "log.eval", "w") as archive:
        archive.writestr("_journal/start.json", json.dumps(log))
        archive.writestr("samples/1_epoch_1.json", "{}")
    assert [(gap.kind, "--scores" in gap.reason) for gap in gaps_of(tmp_path, [log])] == [
        ("unrelated_files", True)
    ] * 2
