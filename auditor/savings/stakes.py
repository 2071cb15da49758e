"""Price the collapse of groups of boundaries whatever their verdicts, so that the decision can weigh it."""

from collections.abc import Iterable, Sequence

from auditor.changes.context import ChangeContext
from auditor.replay.script import Edges
from auditor.savings.estimate import Estimator
from auditor.savings.plan import collapsing, unsafe
from reports.audit.savings import Savings
from reports.audit.stakes import Stake, Stakes
from reports.audit.verdicts import ScoredBoundary


def _groups(boundaries: Sequence[ScoredBoundary], context: ChangeContext) -> list[Edges]:
    """Return up to three sets of boundaries whose collapse is to be priced. The first is all that can be.

    The second has those whose verdict is not `keep`, and the third those of the second that save alone. These
    two are omitted if empty, or if unsafe, unless some permissions are still unknown.
    """

    def edges_of(group: Iterable[ScoredBoundary]) -> Edges:
        return context.graph.closed(boundary.edge for boundary in group) & context.replayable

    open_to_collapse = [boundary for boundary in boundaries if boundary.verdict != "keep"]
    groups = [
        edges_of(open_to_collapse),
        edges_of(boundary for boundary in open_to_collapse if boundary.savings.worth > 0),
    ]
    # Where permissions are unknown, the decision asks for them and still shows what is at stake.
    if all(boundary.gates.permission.status == "fail" for boundary in open_to_collapse):
        groups = [edges for edges in groups if not unsafe(context.permissions, edges)]
    return [edges_of(boundaries), *filter(None, groups)]


def stakes(boundaries: Sequence[ScoredBoundary], estimator: Estimator) -> Stakes:
    """Return the savings from collapsing every boundary, and from collapsing the best group of them.

    That group has no boundary with the verdict `keep`, and makes no run fail by overflowing its window.
    """

    def stake(edges: Edges) -> Stake:
        return Stake(edges, estimator.savings(collapsing(edges)) if edges else Savings())

    every, *groups = _groups(boundaries, estimator.context)
    totals = {edges: estimator.total(collapsing(edges)) for edges in (every, *groups)}
    fitting = (edges for edges in groups if not totals[edges].broken)
    best = max(fitting, key=lambda edges: totals[edges].worth, default=frozenset())
    return Stakes(stake(every), stake(best), not totals[every].broken)
