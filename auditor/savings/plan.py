"""Which boundaries to collapse together."""

from functools import partial

from auditor.changes.collapse import Collapse
from auditor.changes.context import ChangeContext
from auditor.evidence.permission import Permissions
from auditor.replay.merging import absorbed
from auditor.replay.script import Edges
from auditor.savings.price import Question
from auditor.savings.prices import PriceCache
from auditor.savings.runs import ReadyRun
from auditor.savings.search import CollapseSet, Search
from auditor.savings.sums import Total
from auditor.workers import Workers

_ROUNDS = 4
_GUARD_RUNS = 5


def collapsing(edges: Edges, *, in_detail: bool = False) -> Question:
    return Question((Collapse.of(edges),) if edges else (), in_detail=in_detail)


def best_collapse(
    collapsible: Edges, failing: Edges, prices: PriceCache, context: ChangeContext, workers: Workers | None
) -> CollapseSet:
    """`failing` pass no gate, but lose alone. Siblings that read the same things may still save together."""
    found = _best_set(collapsible, prices, context, workers)
    every = context.graph.closed(collapsible | failing)
    if not failing or len(every) < 2 or every != collapsible | failing or unsafe(context.permissions, every):
        return found
    questions = [collapsing(every, in_detail=True), collapsing(found.edges, in_detail=True)]
    if not _is_better(*prices.of_sample(questions)):
        return found
    prices.work_out(questions, workers)
    return CollapseSet(every, found.search, {}) if _is_better(*map(prices.of_all, questions)) else found


def _is_better(total: Total, other: Total) -> bool:
    return not total.broken and total.worth > max(0.0, other.worth)


def _best_set(
    collapsible: Edges, prices: PriceCache, context: ChangeContext, workers: Workers | None
) -> CollapseSet:
    """The search looks at a sample, so its answer is replayed on every run before it is given."""
    units = [context.graph.unit(edge) for edge in sorted(collapsible)]
    alone = {unit: prices.of_all(collapsing(unit)) for unit in units if unit <= collapsible}
    stuck = {
        unit & collapsible: "The boundary in the other direction stays."
        for unit in units
        if unit not in alone
    }
    search = Search(prices.runs, alone, partial(unsafe, context.permissions))
    for _ in range(_ROUNDS):
        found = search.best()
        if not found.edges:
            return CollapseSet(found.edges, found.search, found.left_out | stuck)
        prices.work_out([question := collapsing(found.edges, in_detail=True)], workers)
        total = prices.of_all(question)
        if not total.broken and total.worth >= 0:
            return CollapseSet(found.edges, found.search, found.left_out | stuck)
        if not total.broken:
            break
        search.must_fit(ReadyRun(run, prices.runs.baseline(run)) for run in total.broken[:_GUARD_RUNS])
    safe = [unit for unit in alone if unit <= found.edges and not unsafe(context.permissions, unit)]
    best = max(safe, key=lambda unit: alone[unit].worth, default=frozenset())
    why = "some runs would overflow the window" if total.broken else "it would cost more than it saves"
    rest = dict.fromkeys(alone.keys() - {best}, f"With the other collapses, {why}.")
    return CollapseSet(best, "greedy", rest | stuck)


def unsafe(permissions: Permissions, edges: Edges) -> list[str]:
    groups = absorbed(edges)
    return list(
        dict.fromkeys(why for host in sorted(groups) for why in permissions.unsafe(host, groups[host]))
    )
