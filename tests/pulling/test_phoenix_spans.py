"""Phoenix changes the spans that it stores. These have the shape in which a real server returned them."""

import json

import auditor
from tests.pulling.support import iso

CALL = {"llm.model_name": "gpt-4.1", "llm.token_count.prompt": 3000, "llm.token_count.completion": 200}


def audit_of(folder, *spans):
    rows = [
        {"name": kind, "span_kind": kind, "attributes": attributes, "parent_id": parent and f"s{parent}"}
        | {"context": {"trace_id": "t", "span_id": f"s{number}"}}
        | {"start_time": iso(number), "end_time": iso(number + 1)}
        for number, (kind, parent, attributes) in enumerate(spans, 1)
    ]
    trace = {"boundary_audit_pulled_from": "Phoenix", "id": "t", "scores": {}, "info": {}, "spans": rows}
    (folder / "traces.jsonl").write_text(json.dumps(trace))
    return auditor.audit(folder, jobs=1)


def test_a_judge_is_known_by_the_kind_that_phoenix_moves_out_of_the_attributes(tmp_path):
    spans = ("CHAIN", None, {}), ("LLM", 1, CALL), ("EVALUATOR", 1, {}), ("LLM", 3, CALL)
    assert audit_of(tmp_path, *spans).totals.model_calls == 1


def test_the_total_that_was_sent_wins_over_phoenixs_own(tmp_path):
    totals = {"llm.token_count.total": 3200, "gen_ai.usage.total_tokens": 5000}
    totals |= {"gen_ai.usage.input_tokens": 3000, "gen_ai.usage.output_tokens": 200}
    totals |= {"llm.model_name": "grok-4-0709", "gen_ai.operation.name": "chat"}
    assert audit_of(tmp_path, ("LLM", None, CALL | totals)).totals.output_tokens == 2000


def test_google_adk_is_known_without_its_scope(tmp_path):
    assert audit_of(tmp_path, ("LLM", None, CALL | {"gcp.vertex.agent.event_id": "e"})).stack == "google-adk"
