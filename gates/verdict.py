"""The verdict on one boundary, from its three gates and the price of collapsing it."""

from collections.abc import Sequence
from typing import Literal

from msgspec import Struct

from gates.result import GateResult
from gates.thresholds import Thresholds

Verdict = Literal["keep", "collapse", "keep_for_cost", "unknown"]


class Price(Struct, frozen=True):
    """What collapsing this boundary alone would save, and the reasons to doubt that figure."""

    saving: float | None  # in dollars or, where a model is unpriced, in tokens; None if it cannot be replayed
    in_tokens: bool = False
    incomplete: bool = False  # some runs are unpriced, or some output is not counted
    overflows: bool = False  # the merged context overflows, and nothing would compact it
    range_spans_zero: bool = False
    interval_spans_zero: bool = False
    lacks_instructions: bool = False  # the child's are not logged, so carrying them is not priced
    other_sign_if: str = ""  # the assumption at the far end of the range


class Ruling(Struct, frozen=True):
    """A verdict, with the reasons why it is only provisional."""

    verdict: Verdict
    provisional: list[str]  # why it may change; empty when it is firm


def verdict(
    gates: Sequence[GateResult],
    price: Price,
    crossings: int,
    thresholds: Thresholds,
    measured: int | None = None,
) -> Ruling:
    """Keep a boundary that passes any gate. If it fails all three, collapse it unless that costs more.

    `measured` is the number of crossings that show what the child did, if not all of them do.
    """
    doubts = []
    measured = measured or crossings
    if measured < thresholds.few_crossings or 2 * measured < crossings:
        of_all = f" of {crossings:,}" if measured < crossings else ""
        doubts.append(f"it rests on {measured or 'no'} {'use' if measured == 1 else 'uses'}{of_all}")

    if passed := [gate for gate in gates if gate.status == "pass"]:
        if all(gate.spans_line for gate in passed):
            doubts.append("the gate that it passes could fail on other runs")
        return Ruling("keep", doubts)
    if price.saving is None or any(gate.status == "unknown" for gate in gates):
        return Ruling("unknown", doubts)

    if any(gate.spans_line for gate in gates):
        doubts.append("a gate that it fails could pass on other runs")
    if price.overflows:
        return Ruling("keep_for_cost", doubts)
    if price.in_tokens:
        doubts.append("a model is unpriced, so tokens stand in for cost")
    elif price.incomplete:
        doubts.append("the logs give only part of the cost")
    if price.lacks_instructions and price.saving >= 0:
        doubts.append("its instructions are not logged, so give its definition to price carrying them")
    if price.range_spans_zero:
        other = "save money" if price.saving < 0 else "lose money"
        assumption = f" ({price.other_sign_if})" if price.other_sign_if else ""
        doubts.append(
            f"collapsing it would {other} on another assumption{assumption}, so only a trial can settle it"
        )
    if price.interval_spans_zero:
        doubts.append("the saving could change sign on other runs")
    return Ruling("keep_for_cost" if price.saving < 0 else "collapse", doubts)
