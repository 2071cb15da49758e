"""The second pass over the runs: what they cost, what each crossing shows, and each collapse on its own."""

from dataclasses import dataclass

from auditor.changes.graph import Graph
from auditor.evidence.boundary import Crossings
from auditor.evidence.crossings import Crossed, crossed
from auditor.replay.calibration import Calibration
from auditor.replay.script import Edge
from auditor.savings.plan import collapsing
from auditor.savings.prices import Prices
from auditor.savings.runs import ReadyRun
from auditor.savings.spending import Spending
from auditor.workers import Workers


@dataclass(frozen=True)
class Measured:
    spending: Spending
    crossings: dict[Edge, Crossings]


def measure(prices: Prices, graph: Graph, workers: Workers | None) -> Measured:
    """The prices of the collapses stay in `prices`."""
    found = Measured(Spending(), {edge: Crossings(edge) for edge in graph.edges})
    alone = [collapsing(graph.unit(edge)) for edge in graph.edges]
    for spending, by_run in prices.work_out_beside(_measure_batch, alone, workers, "Replaying each boundary"):
        found.spending.merge(spending)
        for run, its in by_run.items():
            for each in its:
                found.crossings[each.edge].add(run, each)
    return found


def _measure_batch(learnt: Calibration, runs: list[ReadyRun]) -> tuple[Spending, dict[int, list[Crossed]]]:
    spending = Spending()
    for run in runs:
        spending.add(run.baseline, learnt)
    return spending, {run.number: crossed(run.baseline, learnt) for run in runs}
