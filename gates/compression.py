"""Gate 1, context compression: does the child read far more than it reports?"""

from collections import defaultdict
from statistics import median

from msgspec import Struct

from gates.confidence import sample_confidence
from gates.result import GateResult, Measurement
from gates.sampling import ratio_interval
from gates.thresholds import Thresholds


class Reading(Struct, frozen=True, gc=False, array_like=True):
    """How many tokens the child read and reported in one crossing."""

    run: int  # identifies the run that the crossing is in
    read_tokens: int  # excludes the overlap
    reported_tokens: int
    overlap_tokens: int = 0  # already in the parent's context, or read earlier across this boundary
    guessed: bool = False  # sizes come from text, not from usage


class CompressionEvidence(Struct, frozen=True):
    """The compression gate's input for one boundary: what the child read, reported or did not inherit."""

    child: str
    crossings: int
    readings: list[Reading] = []  # one for each crossing that reports to another context
    shed_tokens: list[int] = []  # for each other crossing, the history that the child did not inherit
    runs: int = 0
    files_written: list[str] = []
    shed_is_guessed: bool = False


def compression(evidence: CompressionEvidence, thresholds: Thresholds) -> GateResult:
    """Score the compression gate by the ratio of the tokens that the child read to those that it reported.

    If most crossings report to no one, as handoffs do, score it by the tokens of earlier conversation that
    the child does not inherit. The result is `unknown` if the logs show neither.
    """
    if evidence.readings and len(evidence.readings) >= len(evidence.shed_tokens):
        return _by_ratio(evidence, thresholds)
    if evidence.shed_tokens:
        return _by_history_shed(evidence, thresholds)
    if not evidence.crossings:
        sentence = f"No trace shows {evidence.child} at work."
        return GateResult(
            "unknown", None, "low", sentence, to_settle=f"Add traces in which {evidence.child} runs."
        )
    return GateResult(
        "unknown",
        None,
        "low",
        f"No log shows both what {evidence.child} read and what it reported.",
        {"crossings_scored": 0},
        f"Add {evidence.child}'s own logs, with token usage, from runs in which it finishes.",
    )


def _by_ratio(evidence: CompressionEvidence, thresholds: Thresholds) -> GateResult:
    """Score the compression gate from the tokens that the child read and reported.

    It passes on a high ratio with enough tokens kept out of the parent (the median of read minus reported),
    or on very many tokens kept out at any ratio.
    """
    readings, threshold = evidence.readings, thresholds.compression_ratio
    by_run: dict[int, list[int]] = defaultdict(lambda: [0, 0])
    for reading in readings:
        by_run[reading.run][0] += reading.read_tokens
        by_run[reading.run][1] += reading.reported_tokens
    read, reported = (sum(sums[side] for sums in by_run.values()) for side in (0, 1))
    ratio = read / max(reported, len(readings))
    kept_out = median(reading.read_tokens - reading.reported_tokens for reading in readings)
    interval = ratio_interval([(sums[0], sums[1]) for sums in by_run.values()])

    by_ratio = min(_share(ratio, threshold), _share(kept_out, thresholds.min_kept_out_tokens))
    by_size = _share(kept_out, thresholds.any_ratio_kept_out_tokens)
    score = max(by_ratio, by_size)
    ratio_decides = by_size < 1 and kept_out >= thresholds.min_kept_out_tokens
    spans_line = ratio_decides and interval is not None and interval[0] < threshold <= interval[1]

    facts = (
        f"{evidence.child} reads {_tokens(read / len(readings))} tokens to report "
        f"{_tokens(reported / len(readings))} ({_ratio(ratio, threshold)}:1)"
    )
    if by_ratio >= 1:
        sentence = f"{facts}."
    elif by_size >= 1:
        sentence = f"{facts}, and typically keeps {_tokens(kept_out)} out, which is enough at any ratio."
    elif ratio >= threshold:
        sentence = (
            f"{facts}, but typically keeps only {_tokens(max(0, kept_out))} out, too few for a boundary."
        )
    else:
        sentence = f"{facts}, short of {threshold:g}:1."
    measurements: dict[str, Measurement] = {
        "ratio": round(ratio, 3),
        "ratio_low": interval and round(interval[0], 3),
        "ratio_high": interval and round(interval[1], 3),
        "read_tokens": read,
        "reported_tokens": reported,
        "median_kept_out_tokens": round(kept_out),
        "overlap_with_parent_tokens": sum(reading.overlap_tokens for reading in readings),
        "files_written": evidence.files_written,
        "crossings_scored": len(readings),
    }
    guessed = 2 * sum(reading.guessed for reading in readings) > len(readings)
    confidence = sample_confidence(len(readings), len(by_run), spans_line or guessed, thresholds)
    return GateResult(
        "pass" if score >= 1 else "fail",
        _rounded(score),
        confidence,
        sentence,
        measurements,
        spans_line=spans_line,
    )


def _by_history_shed(evidence: CompressionEvidence, thresholds: Thresholds) -> GateResult:
    """Score the compression gate for a child that reports to no one, as after a handoff.

    It passes if the median tokens of earlier conversation that the child does not inherit reach
    `any_ratio_kept_out_tokens`.
    """
    shed = max(0, median(evidence.shed_tokens))
    score = _share(shed, thresholds.any_ratio_kept_out_tokens)
    if score >= 1:
        sentence = f"{evidence.child} starts without {_tokens(shed)} tokens of the history before it."
    else:
        sheds = f"only {_tokens(shed)} tokens of" if shed else "no"
        sentence = (
            f"{evidence.child} returns nothing to an earlier context, and sheds {sheds} history on entry."
        )
    measurements: dict[str, Measurement] = {
        "median_shed_tokens": round(shed),
        "files_written": evidence.files_written,
        "crossings_scored": len(evidence.shed_tokens),
    }
    confidence = sample_confidence(
        len(evidence.shed_tokens), evidence.runs, evidence.shed_is_guessed, thresholds
    )
    return GateResult("pass" if score >= 1 else "fail", _rounded(score), confidence, sentence, measurements)


def _share(value: float, threshold: float) -> float:
    """Return `value` as a share of `threshold`, limited to between 0 and 1."""
    return 1.0 if value >= threshold else max(0.0, value / threshold) if threshold else 0.0


def _rounded(score: float) -> float:
    """Round the score, but never up to 1, which means a pass."""
    return 1.0 if score >= 1 else min(0.999, round(score, 3))


def _tokens(count: float) -> str:
    """Format a count to two significant digits."""
    return f"{float(f'{count:.2g}'):,.0f}"


def _ratio(ratio: float, threshold: float) -> str:
    """Format the ratio with enough digits that it does not appear to cross the threshold."""
    for digits in (2, 3, 6):
        shown = float(f"{ratio:.{digits}g}")
        if (shown >= threshold) == (ratio >= threshold):
            break
    return f"{shown:,g}"
