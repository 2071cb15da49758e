"""What groups of boundaries would save together. The headline is given these, and replays nothing."""

from collections.abc import Iterable, Sequence

from msgspec import Struct

from auditor.savings.estimate import Estimator
from auditor.savings.plan import collapsing
from reports.audit.document import Boundary
from reports.audit.savings import Savings


class Stakes(Struct, frozen=True):
    every: Savings
    unknown: Savings  # of the boundaries with no verdict
    promising: Savings  # of those of them that save alone
    promising_boundaries: int


def stakes(boundaries: Sequence[Boundary], estimator: Estimator) -> Stakes:
    def together(some: Iterable[Boundary]) -> Savings:
        known = estimator.known
        edges = known.graph.closed((each.parent, each.child) for each in some) & known.replayable
        return estimator.savings(collapsing(edges), from_sample=True) if edges else Savings()

    unknown = [each for each in boundaries if each.verdict == "unknown"]
    promising = [each for each in unknown if each.savings.worth > 0 and not each.savings.overflow_runs]
    return Stakes(together(boundaries), together(unknown), together(promising), len(promising))
