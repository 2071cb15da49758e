"""How far a gate that counts crossings can be trusted."""

from gates.result import Confidence
from gates.thresholds import Thresholds


def sample_confidence(crossings: int, runs: int, doubtful: bool, thresholds: Thresholds) -> Confidence:
    """Rate a sample by its size.

    `doubtful` means that the evidence is estimated, or that its interval spans the threshold.
    """
    if doubtful or crossings < thresholds.few_crossings:
        return "low"
    return "high" if crossings >= thresholds.many_crossings and runs >= thresholds.many_runs else "medium"
