"""A boundary's gate results and verdict as codes and numbers, before they are put into words."""

from typing import Literal

from msgspec import Struct

from gates.result import GateResult
from gates.verdict import Caveat, Verdict
from reports.audit.savings import Savings

GateName = Literal["compression", "permission", "containment"]
Reason = (
    GateName  # the boundary passes that gate
    | Literal[
        "not_traced",
        "gate_unknown",
        "not_priced",
        "overflows",
        "costs_more",
        "saves",
        "saves_together",  # collapsing the boundary alone costs more, but the plan that includes it saves
    ]
)


class Gates(Struct, frozen=True):
    compression: GateResult
    permission: GateResult
    containment: GateResult

    def by_name(self) -> dict[GateName, GateResult]:
        return {
            "compression": self.compression,
            "permission": self.permission,
            "containment": self.containment,
        }

    def deciding(self) -> GateName | None:
        """Return the passed gate to give as the reason to keep the boundary, or `None` if none passed.

        The order of preference is permission, compression, containment, with low-confidence passes last.
        """
        gates = self.by_name()
        # Permission is first, since no saving outweighs it.
        order: list[GateName] = ["permission", "compression", "containment"]
        passed = [name for name in order if gates[name].status == "pass"]
        return min(passed, key=lambda name: gates[name].confidence == "low", default=None)


class ScoredBoundary(Struct, frozen=True):
    """A boundary with its gate results, verdict and saving, before any of them is put into words.

    It is the input to the rules, and to the search for the best boundaries to collapse.
    """

    parent: str
    child: str
    kind: Literal["call", "handoff", "stage", "fork"]
    crossings: int
    verdict: Verdict
    gates: Gates
    savings: Savings  # from collapsing only this boundary
    reason_code: Reason
    caveats: list[Caveat]
    child_cost_usd: float | None = None
    broken_runs: int = 0  # runs in which the merged context would not fit
    assumed_runs: int = 0  # the number of runs generated from a design; 0 for real traces

    @property
    def edge(self) -> tuple[str, str]:
        return self.parent, self.child
