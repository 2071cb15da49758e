import pytest

from gates.containment import ContainmentEvidence, containment
from gates.thresholds import Thresholds


def gate(crossings=10, **evidence):
    return containment(ContainmentEvidence("lead", "child", crossings, crossings, **evidence), Thresholds())


@pytest.mark.parametrize(
    ("evidence", "status", "score"),
    [
        ({"crossings": 50, "contained": {"error": 1}}, "pass", 1.0),
        ({"crossings": 100, "contained": {"error": 1}}, "fail", 0.5),
        ({"has_limit": True, "limit_could_trip": True, "most_calls": 5}, "fail", 0.0),
        ({"has_limit": True}, "fail", 0.0),
        (
            {"crossings": 100, "contained": {"error": 1}, "limit_could_trip": True, "most_calls": 5},
            "pass",
            1.0,
        ),
        ({"crossings": 100, "contained": {"error": 10}, "troubled_runs": 1}, "fail", 0.5),
        ({"most_calls": 50}, "fail", 0.0),
        ({"is_restart_point": True}, "pass", 1.0),
        ({"is_handoff": True, "contained": {"error": 5}, "is_restart_point": True}, "fail", 0.0),
        ({"crossings": 0}, "unknown", None),
    ],
)
def test_status_and_score(evidence, status, score):
    result = gate(**evidence)
    assert (result.status, result.score) == (status, score)


def test_a_clean_sample_says_what_it_cannot_exclude():
    few, many = gate(5), gate(200)
    assert few.measurements["highest_rate_not_excluded_share"] == pytest.approx(1 - 0.05 ** (1 / 5), abs=1e-4)
    assert "45%" in few.sentence
    assert (few.confidence, many.confidence) == ("low", "high")
