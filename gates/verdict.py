"""The verdict on one boundary, from its three gates and the price of collapsing it."""

from collections.abc import Sequence
from typing import Literal

from msgspec import Struct

from gates.result import GateResult
from gates.thresholds import Thresholds

Verdict = Literal["keep", "collapse", "keep_for_cost", "unknown"]
CaveatCode = Literal[
    "few_uses",
    "gate_could_fail",
    "gate_could_pass",
    "unpriced",
    "cost_incomplete",
    "instructions_unseen",
    "other_assumption",
    "sign_could_change",
    "replay_only",
    "assumed",
    "turns_in_range",
]


class Price(Struct, frozen=True):
    """What collapsing the boundary alone would save, and how certain that is."""

    saving: float | None  # in dollars or, where a model is unpriced, in tokens; None if it cannot be replayed
    in_tokens: bool = False
    incomplete: bool = False  # some runs are unpriced, or some output is not counted
    overflows: bool = False  # the merged context would not fit, and nothing would compact it
    range_spans_zero: bool = False
    interval_spans_zero: bool = False
    lacks_instructions: bool = False  # the logs lack the child's instructions, so their cost is left out
    other_sign_if: str = ""  # the assumption under which the saving would have the other sign


class Caveat(Struct, frozen=True):
    """A reason why a verdict may change. `reports.wording.verdicts` puts it into words."""

    code: CaveatCode
    measured_uses: int = 0  # for `few_uses`
    all_uses: int = 0
    assumption: str = ""  # for `other_assumption`


class Ruling(Struct, frozen=True):
    verdict: Verdict
    provisional: list[Caveat]  # empty when the verdict is firm


def verdict(
    gates: Sequence[GateResult],
    price: Price,
    crossings: int,
    thresholds: Thresholds,
    measured: int | None = None,
) -> Ruling:
    """Return a boundary's verdict, and the reasons why it may change, from its gates and `price`.

    `price` is what collapsing it would save. `measured` is how many of the `crossings` show what the child
    did. `None` or 0 counts as all of them.
    """
    caveats = []
    measured = measured or crossings
    if measured < thresholds.few_crossings or 2 * measured < crossings:
        caveats.append(Caveat("few_uses", measured, crossings))

    if passed := [gate for gate in gates if gate.status == "pass"]:
        if all(gate.spans_line for gate in passed):
            caveats.append(Caveat("gate_could_fail"))
        return Ruling("keep", caveats)
    if price.saving is None or any(gate.status == "unknown" for gate in gates):
        return Ruling("unknown", caveats)

    if any(gate.spans_line for gate in gates):
        caveats.append(Caveat("gate_could_pass"))
    if price.overflows:
        return Ruling("keep_for_cost", caveats)
    if price.in_tokens:
        caveats.append(Caveat("unpriced"))
    elif price.incomplete:
        caveats.append(Caveat("cost_incomplete"))
    if price.lacks_instructions and price.saving >= 0:
        caveats.append(Caveat("instructions_unseen"))
    if price.range_spans_zero:
        caveats.append(Caveat("other_assumption", assumption=price.other_sign_if))
    if price.interval_spans_zero:
        caveats.append(Caveat("sign_could_change"))
    if price.saving < 0:  # real models have often saved where the replay predicted a loss
        return Ruling("keep_for_cost", [*caveats, Caveat("replay_only")])
    return Ruling("collapse", caveats)
