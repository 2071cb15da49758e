"""The result that every gate returns."""

from typing import Literal

from msgspec import Struct

Status = Literal["pass", "fail", "unknown"]
Confidence = Literal["low", "medium", "high"]
Measurement = bool | int | float | str | list[str] | None


class GateResult(Struct, frozen=True):
    status: Status
    score: float | None  # progress towards the easiest pass, from 0 to 1; None when unknown
    confidence: Confidence
    sentence: str
    measurements: dict[str, Measurement] = {}
    to_settle: str | None = None  # the evidence that would decide an unknown
    spans_line: bool = False  # the confidence interval includes the threshold
