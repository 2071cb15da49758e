import json

import pytest

import auditor
from reports.audit.real_trials import real_trials


@pytest.fixture(scope="module")
def recorded(corpus):
    return corpus / "recorded"


@pytest.mark.parametrize("framework", ["langgraph", "google-adk-nocontent"])
@pytest.mark.parametrize("scenario", ["review-cache", "research-cache", "cheap-nocache", "nested-cache"])
def test_twins_are_predicted(corpus, framework, scenario):
    cases = map(json.loads, (corpus / "cases.jsonl").read_text().splitlines())
    case = next(
        each for each in cases if "collapse" in each and f"/{framework}/{scenario}/" in each["files"][0]
    )
    audit = auditor.audit(corpus / case["files"][0], collapse=case["collapse"])
    after, twin = audit.plan.after, case["expect"]["after"]
    assert audit.doubts == []
    assert after.model_calls == twin["model_calls"]
    assert after.input_tokens + after.output_tokens == pytest.approx(twin["tokens"], rel=0.03)
    assert after.cost_usd == pytest.approx(twin["cost_usd"], rel=0.03)
    assert after.wall_s == pytest.approx(twin["wall_s"], rel=0.1)


@pytest.mark.parametrize("framework", ["pydantic-ai", "langgraph", "google-adk", "openai-agents"])
@pytest.mark.parametrize(("scenario", "gate"), [("research", "compression"), ("retry", "containment")])
def test_each_scenario_passes_its_gate(recorded, framework, scenario, gate):
    audit = auditor.audit(recorded / framework / f"{scenario}-cache" / "delegated.jsonl.xz")
    assert {getattr(each.gates, gate).status for each in audit.boundaries} == {"pass"}
    assert audit.doubts == []


def test_merging_a_real_pipeline_about_doubles_its_tokens(corpus):
    assert 0.4 < auditor.audit(corpus / "public" / "mlflow").token_multiple < 0.6


def test_the_real_pairs_are_predicted_as_the_evidence_file_says(corpus):
    """The likely range rests on these predictions, so a change to the replay must update the file."""
    pairs = map(json.loads, (corpus / "real" / "pairs.jsonl").read_text().splitlines())
    recorded = {measured: predicted for predicted, measured in real_trials()["collapse"].pairs}
    for pair in [pair for pair in pairs if pair["collapse"]][::3]:
        audit = auditor.audit(corpus / "real" / pair["files"][0], collapse=pair["collapse"], jobs=1)
        plan = audit.plan
        assert audit.doubts == []
        assert plan.after.cost_usd / plan.before.cost_usd == pytest.approx(
            recorded[pair["measured"]], rel=0.02
        )
