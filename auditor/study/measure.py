"""The second pass over the runs: what they cost, what each crossing shows, and each collapse on its own."""

from collections.abc import Iterable

from auditor.changes.graph import Graph
from auditor.evidence.boundary import Crossings
from auditor.evidence.crossings import crossed
from auditor.replay.calibration import Calibration
from auditor.replay.script import Edge
from auditor.savings.plan import collapsing
from auditor.savings.price import Question
from auditor.savings.prices import PriceCache
from auditor.savings.runs import ReadyRun
from auditor.savings.spending import Spending
from auditor.workers import Workers


class Measured:
    def __init__(self) -> None:
        self.spending = Spending()
        self.crossings: dict[Edge, Crossings] = {}

    def add(self, run: ReadyRun, calibration: Calibration) -> None:
        self.spending.add(run.baseline, calibration)
        for each in crossed(run.baseline, calibration):
            self.of(each.edge).add(run.number, each)

    def merge(self, other: "Measured") -> None:
        self.spending.merge(other.spending)
        for edge, crossings in other.crossings.items():
            self.of(edge).merge(crossings)

    def of(self, edge: Edge) -> Crossings:
        return self.crossings.get(edge) or self.crossings.setdefault(edge, Crossings(edge))


def measure(
    prices: PriceCache, graph: Graph, workers: Workers | None, likely: Iterable[Question] = ()
) -> Measured:
    """The prices of the collapses stay in `prices`, as do the answers to the `likely` questions."""
    alone = [collapsing(graph.unit(edge)) for edge in graph.edges]
    found = prices.work_out_beside(Measured, [*alone, *likely], workers, "Replaying each boundary")
    found.crossings = {edge: found.of(edge) for edge in graph.edges}
    return found
