"""Choose which boundaries to collapse together."""

from functools import partial

from auditor.changes.collapse import Collapse
from auditor.evidence.permission import Permissions
from auditor.replay.merging import absorbed
from auditor.replay.script import Edges
from auditor.savings.estimate import Estimator
from auditor.savings.price import Question
from auditor.savings.runs import ReadyRun
from auditor.savings.search import CollapseSet, Search
from auditor.savings.sums import Total
from auditor.workers import Workers

_ROUNDS = 4  # the most searches, if the sets that they find overflow a window on the full runs
_GUARD_RUNS = 5  # the most overflowing runs that are added to the search after each round


def collapsing(edges: Edges, *, in_detail: bool = False) -> Question:
    """Return the request to price collapsing these boundaries together.

    `in_detail` also asks for the figures of each agent and each run.
    """
    return Question((Collapse.of(edges),) if edges else (), in_detail=in_detail)


def best_collapse(
    collapsible: Edges, losing: Edges, estimator: Estimator, workers: Workers | None
) -> CollapseSet:
    """Return the set of boundaries that saves most if collapsed together.

    No gate gives a reason to keep any candidate. Each of `collapsible` saves if collapsed alone. Each of
    `losing` costs more alone, so these are chosen only if collapsing all the candidates together saves most.
    """
    context, found = estimator.context, _best_set(collapsible, estimator, workers)
    every = context.graph.closed(collapsible | losing)
    if not losing or len(every) < 2 or every != collapsible | losing or unsafe(context.permissions, every):
        return found
    questions = [collapsing(every, in_detail=True), collapsing(found.edges, in_detail=True)]
    if not _is_better(*estimator.prices.of_sample(questions)):
        return found
    estimator.prefetch(questions, workers)
    return CollapseSet(every, found.search, {}) if _is_better(*map(estimator.total, questions)) else found


def _is_better(total: Total, other: Total) -> bool:
    """Whether `total` saves something, saves more than `other`, and makes no run fail by overflow."""
    return not total.broken and total.worth > max(0.0, other.worth)


def _best_set(collapsible: Edges, estimator: Estimator, workers: Workers | None) -> CollapseSet:
    """Search the sample for the subset of `collapsible` that saves most, and check it with `estimator`.

    If the check shows a loss, or repeated searches still overflow a context window, fall back to the best
    single collapse in the set, or to none.
    """
    context, prices = estimator.context, estimator.prices
    units = [context.graph.unit(edge) for edge in sorted(collapsible)]
    alone = {unit: prices.of_sample([collapsing(unit)])[0] for unit in units if unit <= collapsible}
    stuck = {
        unit & collapsible: "The boundary in the other direction stays."
        for unit in units
        if unit not in alone
    }
    search = Search(prices.runs, alone, partial(unsafe, context.permissions))
    for _ in range(_ROUNDS):
        found = search.best()
        estimator.prefetch([question := collapsing(found.edges, in_detail=True)], workers)
        total = estimator.total(question)
        if not total.broken and total.worth >= 0:
            return CollapseSet(found.edges, found.search, found.left_out | stuck)
        if not total.broken:
            break
        search.must_fit(ReadyRun(run, prices.runs.baseline(run)) for run in list(total.broken)[:_GUARD_RUNS])
    safe = [unit for unit in alone if unit <= found.edges and not unsafe(context.permissions, unit)]
    best = max(safe, key=lambda unit: alone[unit].worth, default=frozenset())
    # A single collapse was priced only on the sample, and may fail on all runs too.
    estimator.prefetch([question := collapsing(best, in_detail=True)], workers)
    if estimator.total(question).broken or estimator.total(question).worth < 0:
        best = frozenset()
    why = "some runs would overflow the window" if total.broken else "it would cost more than it saves"
    scope = "With the other collapses" if best else "On all runs"
    return CollapseSet(best, "greedy", dict.fromkeys(alone.keys() - {best}, f"{scope}, {why}.") | stuck)


def unsafe(permissions: Permissions, edges: Edges) -> list[str]:
    """Return a sentence for each way in which collapsing `edges` would combine permissions unsafely."""
    groups = absorbed(edges)
    return list(
        dict.fromkeys(why for host in sorted(groups) for why in permissions.unsafe(host, groups[host]))
    )
