"""The confidence level of a gate whose evidence is a sample of crossings."""

from gates.result import Confidence
from gates.thresholds import Thresholds


def sample_confidence(crossings: int, runs: int, doubtful: bool, thresholds: Thresholds) -> Confidence:
    """Return the confidence that a sample of `crossings`, spread over `runs`, supports.

    `doubtful` means that the evidence is estimated, or that its interval spans the threshold. It makes the
    confidence low.
    """
    if doubtful or crossings < thresholds.few_crossings:
        return "low"
    return "high" if crossings >= thresholds.many_crossings and runs >= thresholds.many_runs else "medium"
