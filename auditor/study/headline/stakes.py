"""What groups of boundaries would save together. The headline is given these, and replays nothing."""

from collections.abc import Iterable, Sequence

from msgspec import Struct

from auditor.changes.context import ChangeContext
from auditor.replay.script import Edges
from auditor.savings.estimate import Estimator
from auditor.savings.plan import collapsing, unsafe
from reports.audit.document import Boundary
from reports.audit.savings import Savings


class Stake(Struct, frozen=True):
    boundaries: list[Boundary]
    savings: Savings


class Stakes(Struct, frozen=True):
    every: Stake
    best: Stake  # the group that would save most, whatever the verdicts
    fits: bool  # whether every run could do with one context


def groups_at_stake(boundaries: Sequence[Boundary], context: ChangeContext) -> list[Edges]:
    """All the boundaries, and then the groups that might be worth a trial."""

    def edges(some: Iterable[Boundary]) -> Edges:
        return context.graph.closed((each.parent, each.child) for each in some) & context.replayable

    free = [each for each in boundaries if each.gates.permission.status != "pass"]
    trials = [edges(free), edges(each for each in free if each.savings.worth > 0)]
    if all(
        each.gates.permission.status == "fail" for each in free
    ):  # otherwise the headline asks for the facts
        trials = [each for each in trials if not unsafe(context.permissions, each)]
    return [edges(boundaries), *filter(None, trials)]


def stakes(boundaries: Sequence[Boundary], estimator: Estimator) -> Stakes:
    def stake(edges: Edges) -> Stake:
        some = [each for each in boundaries if (each.parent, each.child) in edges]
        return Stake(some, estimator.savings(collapsing(edges)) if edges else Savings())

    every, *trials = groups_at_stake(boundaries, estimator.context)
    totals = {each: estimator.prices.of_all(collapsing(each)) for each in (every, *trials)}
    best = max(
        (each for each in trials if not totals[each].broken),
        key=lambda each: totals[each].worth,
        default=None,
    )
    return Stakes(stake(every), stake(best or frozenset()), not totals[every].broken)
