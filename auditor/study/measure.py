"""Step 2 of a study: replay every run as it was, for the bill by cause and the evidence for the gates."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

from auditor.changes.context import ChangeContext
from auditor.changes.graph import Graph
from auditor.evidence.boundary import Crossings
from auditor.evidence.crossings import crossed
from auditor.evidence.permission import Permissions
from auditor.model import Kind
from auditor.replay.bill import Ledger
from auditor.replay.calibration import Calibration
from auditor.replay.script import Edge
from auditor.savings.bill_section import bill_section
from auditor.savings.estimate import Estimator
from auditor.savings.price import Question
from auditor.savings.prices import PriceCache
from auditor.savings.runs import ReadyRun, Runs
from auditor.savings.spending import Spending
from auditor.study.doubts import Oddities
from auditor.study.read import Intake
from auditor.workers import Workers
from reports.audit.bill import Bill
from reports.audit.document import MOSTLY

# Chooses changes on the sample, and returns the questions to price in the pass over all runs.
Draft = Callable[[Estimator], list[Question]]


@dataclass(frozen=True)
class Measured:
    """The runs with their bill and the gates' evidence. No user choice affects it, so what-ifs share it."""

    intake: Intake
    prices: PriceCache
    context: ChangeContext
    spending: Spending
    oddities: Oddities

    @property
    def runs(self) -> Runs:
        return self.prices.runs

    @property
    def traced_agents(self) -> frozenset[str]:
        """The agents that real traces show. It is empty if the runs were generated from a design."""
        if not self.intake.entries or self.intake.is_assumed:
            return frozenset()
        return frozenset({*self.context.tools_used, *self.context.graph.into})

    @cached_property
    def bill(self) -> Bill:
        return bill_section(self.spending)

    def estimator(self, runs_per_month: float | None) -> Estimator:
        return _estimator(self.intake, self.prices, self.context, self.spending.total, runs_per_month)


def measure(
    intake: Intake, workers: Workers | None, draft: Draft | None = None, *, runs: Runs | None = None
) -> Measured:
    """Replay every run unchanged, for the bill by cause and the evidence for the gates.

    On large input, `draft` is called with an estimator for the sample, and the changes that it returns are
    priced in the same pass, so that each run is prepared once. `runs`, if given, is used in place of a `Runs`
    built from `intake`.
    """
    graph, runs = _graph(intake), Runs(intake.entries, intake.system) if runs is None else runs
    prices, permissions = (
        PriceCache(runs),
        Permissions(intake.system, *intake.real_tools, graph.edges, graph.coded),
    )

    def context_with(evidence: _Evidence) -> ChangeContext:
        return ChangeContext(
            [run.baseline.script for run in runs.sample],
            runs.calibration,
            graph,
            permissions,
            {edge: evidence.of(edge) for edge in graph.edges},
            intake.logged.used(),
            intake.logged.offered(),
            is_assumed=intake.is_assumed,
        )

    questions: list[Question] = []
    if draft and not runs.sample_is_whole:
        sampled = _Evidence()
        for run in runs.sample:
            sampled.add_crossings(run, runs.calibration)
        questions = draft(
            _estimator(intake, prices, context_with(sampled), runs.sample_bill, None).on_sample()
        )
    evidence = prices.prefetch_and_accumulate(_Evidence, questions, workers, "Replaying the runs")
    return Measured(intake, prices, context_with(evidence), evidence.spending, evidence.oddities)


def _estimator(
    intake: Intake, prices: PriceCache, context: ChangeContext, before: Ledger, runs_per_month: float | None
) -> Estimator:
    walls_s = [wall_s for wall_s in intake.walls_s if wall_s is not None]
    is_priced = before.known_cost_usd is not None and intake.logged.unpriced_share() <= MOSTLY
    return Estimator(prices, context, before, sum(walls_s) if walls_s else None, runs_per_month, is_priced)


class _Evidence:
    """The spending, crossings and anomalies of some runs. Workers add these up, batch by batch."""

    def __init__(self) -> None:
        self.spending = Spending()
        self.oddities = Oddities()
        self.crossings: dict[Edge, Crossings] = {}

    def add(self, run: ReadyRun, calibration: Calibration) -> None:
        self.spending.add(run.baseline, calibration)
        self.oddities.add(run.baseline.script)
        self.add_crossings(run, calibration)

    def add_crossings(self, run: ReadyRun, calibration: Calibration) -> None:
        for crossing in crossed(run.baseline, calibration):
            self.of(crossing.edge).add(run.number, crossing)

    def merge(self, other: "_Evidence") -> None:
        self.spending.merge(other.spending)
        self.oddities.merge(other.oddities)
        for edge, crossings in other.crossings.items():
            self.of(edge).merge(crossings)

    def of(self, edge: Edge) -> Crossings:
        if edge not in self.crossings:
            self.crossings[edge] = Crossings(edge)
        return self.crossings[edge]


def _graph(intake: Intake) -> Graph:
    """Return the boundaries to audit: those that real traces cross or, without any, those described."""
    declared = intake.system.boundaries() if intake.is_assumed or not intake.entries else {}
    kinds: dict[Edge, set[Kind]] = {edge: {kind} for edge, kind in declared.items()}
    return Graph(kinds | intake.kinds(), (entry.root for entry in intake.entries))
