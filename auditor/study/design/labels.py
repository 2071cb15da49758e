"""Label the results of generated runs as assumed, so that none is mistaken for a measurement."""

from msgspec.structs import replace

from gates.result import GateResult
from gates.verdict import Caveat
from reports.audit.savings import Bounds, Savings, Spread
from reports.audit.verdicts import Gates, ScoredBoundary

_SAMPLING_CAVEATS = ("few_uses", "gate_could_fail", "gate_could_pass", "sign_could_change")


def as_assumed(boundary: ScoredBoundary, runs: int) -> ScoredBoundary:
    gates = boundary.gates
    if not boundary.crossings:
        return replace(boundary, assumed_runs=runs)
    containment = gates.containment
    if containment.status == "fail" and boundary.kind != "handoff":
        sentence = f"No trouble in {boundary.child} is assumed; only traces can show some."
        containment = replace(containment, sentence=sentence, confidence="low", measurements={})
    caveats = [
        Caveat("assumed"),
        *(caveat for caveat in boundary.caveats if caveat.code not in _SAMPLING_CAVEATS),
    ]
    return replace(
        boundary,
        gates=Gates(_without_interval(gates.compression), gates.permission, containment),
        caveats=[] if gates.permission.status == "pass" else caveats,  # gate 2 needs no run
        assumed_runs=runs,
    )


def with_range(savings: Savings, per_run_usd: Bounds | None, runs: int) -> Savings:
    """Return `savings` with its cost range set to `per_run_usd` times `runs`.

    `per_run_usd` is the range of the saving over the assumed workloads. The likely range is widened to
    include it. Without it, `savings` is unchanged.
    """
    if not per_run_usd:
        return savings
    bounds = Bounds(round(per_run_usd.low * runs, 6), round(per_run_usd.high * runs, 6))
    likely = savings.likely or Spread()
    return replace(
        savings,
        range=replace(savings.range or Spread(), cost_usd=bounds),
        likely=replace(likely, cost_usd=bounds.including(likely.cost_usd)),
    )


def _without_interval(gate: GateResult) -> GateResult:
    kept = {key: value for key, value in gate.measurements.items() if key not in ("ratio_low", "ratio_high")}
    sentence = f"As assumed, {gate.sentence}"
    return replace(gate, sentence=sentence, confidence="low", spans_line=False, measurements=kept)
