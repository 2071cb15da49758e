"""Gate 3, failure containment: does trouble stop at the boundary?"""

from msgspec import Struct

from gates.confidence import sample_confidence
from gates.result import GateResult, Measurement
from gates.sampling import rate_interval
from gates.thresholds import Thresholds


class ContainmentEvidence(Struct, frozen=True):
    """The containment gate's input for one boundary: how often the child failed, and what limits the harm."""

    parent: str
    child: str
    crossings: int
    runs: int = 0
    is_handoff: bool = False
    # By kind of trouble, the number of crossings that had it and after which the parent went on.
    contained: dict[str, int] = {}
    troubled_runs: int = 0  # the runs with at least one such crossing
    most_calls: int | None = None  # the most model calls in one crossing; None where the child left no log
    has_limit: bool = False
    limit_could_trip: bool = False
    is_restart_point: bool = False  # the child has an artifact and an acceptance check


def containment(evidence: ContainmentEvidence, thresholds: Thresholds) -> GateResult:
    """Score the containment gate, which asks whether the child's failures stop at the boundary.

    It passes if the parent carries on after the child's failures often enough, if a declared limit bounds a
    child that goes wrong, or if a run can restart from an output of the child that is checked. A handoff
    fails it, and with no crossings it is `unknown`.
    """
    child, crossings = evidence.child, evidence.crossings
    if not crossings:
        sentence = f"No trace shows whether {child} runs into trouble."
        return GateResult("unknown", None, "low", sentence, to_settle=f"Add traces in which {child} runs.")
    if evidence.is_handoff:
        sentence = f"A handoff contains nothing: if {child} fails, the whole run does."
        return GateResult("fail", 0.0, "high", sentence)

    incidents, threshold = sum(evidence.contained.values()), thresholds.incident_rate
    # The crossings of one run are not independent, so one bad run counts once.
    runs = evidence.runs or crossings
    troubled_runs = evidence.troubled_runs or min(incidents, runs)
    rate = min(incidents / crossings, troubled_runs / runs)
    low, high = rate_interval(troubled_runs, runs)
    spans_line = low < threshold <= high
    measurements: dict[str, Measurement] = {
        "incidents": incidents,
        "runs_with_incidents": troubled_runs,
        "incident_rate": round(rate, 4),
        "highest_rate_not_excluded_share": round(high, 4),
        "most_model_calls": evidence.most_calls,
        "declared_limit": evidence.has_limit,
        "restart_point": evidence.is_restart_point,
    }
    loops = (evidence.most_calls or 0) >= thresholds.looping_calls

    if evidence.is_restart_point:
        sentence = f"{child} leaves an artifact that is checked, so a run can restart there."
        return GateResult("pass", 1.0, "high", sentence, measurements)

    kinds = ", ".join(f"{kind}: {count}" for kind, count in sorted(evidence.contained.items()))
    seen = f"{incidents:,} of {crossings:,} {'use' if crossings == 1 else 'uses'}"
    if incidents and crossings > runs:
        seen += f", in {troubled_runs:,} of {runs:,} {'run' if runs == 1 else 'runs'}"
    confidence = sample_confidence(crossings, evidence.runs, spans_line, thresholds)
    if incidents and rate >= threshold:
        sentence = f"{evidence.parent} went on after {child} ran into trouble in {seen} ({kinds})."
        return GateResult("pass", 1.0, confidence, sentence, measurements, spans_line=spans_line)
    if incidents and loops and evidence.limit_could_trip:
        sentence = f"{child} strayed in {seen} ({kinds}), and a declared limit bounds it."
        return GateResult("pass", 1.0, confidence, sentence, measurements)

    score = min(0.999, round(rate / threshold if threshold else 0.0, 3))
    sentence = f"Trouble was contained in {seen}; it could happen in up to {100 * high:.2g}% of runs."
    # At the default threshold, the interval of any clean sample under 149 runs spans it. That lowers
    # confidence, and the sentence says so.
    return GateResult(
        "fail", score, confidence, sentence, measurements, spans_line=spans_line and incidents > 0
    )
