"""Step 3 of a study: from the evidence to verdicts, findings, the best collapse, options and the roadmap."""

from collections.abc import Sequence
from dataclasses import dataclass
from dataclasses import replace as replace_fields

from msgspec.structs import replace

from auditor.changes import Change, Changes
from auditor.changes.collapse import Collapse
from auditor.replay.script import Edges
from auditor.rules import Review, flagged_work, review, with_costs
from auditor.savings import roadmap
from auditor.savings.actions import actions, proposed
from auditor.savings.estimate import Estimator
from auditor.savings.plan import best_collapse, collapsing
from auditor.savings.price import Question
from auditor.savings.search import CollapseSet
from auditor.savings.stakes import stakes
from auditor.savings.waste import leaving_out, waste_usd
from auditor.study.boundaries import score_boundaries, with_plan
from auditor.study.choices import Flags, resolve_plan
from auditor.study.measure import Measured
from auditor.study.plan_section import plan_question
from auditor.study.read import Intake
from auditor.workers import Workers
from gates.thresholds import Thresholds
from gates.verdict import Verdict
from reports.audit.savings import Action
from reports.audit.stakes import Stakes
from reports.audit.verdicts import ScoredBoundary


@dataclass(frozen=True)
class Advice:
    """What the audit recommends at one set of thresholds and one monthly volume."""

    thresholds: Thresholds
    estimator: Estimator
    boundaries: list[ScoredBoundary]
    review: Review
    collapse: CollapseSet
    actions: list[Action]
    steps: Changes  # the roadmap's steps
    stakes: Stakes


class Adviser:
    """Computes a study's `Advice`: the verdicts, findings, best collapse, other options and roadmap.

    It caches its searches, since a new threshold seldom changes a verdict.
    """

    def __init__(self, measured: Measured) -> None:
        self._measured = measured
        self._advice: dict[tuple[Thresholds, float | None], Advice] = {}
        self._collapses: dict[tuple[Edges, Edges], CollapseSet] = {}
        self._proposals: dict[Edges, list[Change]] = {}  # by the boundaries that pass a gate
        self._steps: dict[Edges, Changes] = {}  # the roadmap's steps, by the boundaries to collapse

    def advise(self, thresholds: Thresholds, runs_per_month: float | None, workers: Workers | None) -> Advice:
        key = thresholds, runs_per_month
        if key not in self._advice:
            self._advice[key] = self._advise(thresholds, self._measured.estimator(runs_per_month), workers)
        return self._advice[key]

    def _advise(self, thresholds: Thresholds, estimator: Estimator, workers: Workers | None) -> Advice:
        intake, prices, context = self._measured.intake, estimator.prices, estimator.context
        boundaries = score_boundaries(estimator, thresholds)
        collapse = self._collapse(boundaries, estimator, workers)
        boundaries = with_plan(boundaries, collapse.edges)
        system = replace(intake.system, gates=thresholds)
        reviewed = review(intake.observed, system, boundaries, context.permissions)
        if (kept := _edges_with_verdict("keep", boundaries)) not in self._proposals:
            self._proposals[kept] = proposed(prices, replace_fields(context, kept=kept))
        if collapse.edges not in self._steps:
            self._steps[collapse.edges] = roadmap.choose_steps(collapse.edges, estimator)
        steps, wasted = (
            self._steps[collapse.edges],
            {key: leaving_out(work) for key, work in reviewed.wastes.items()},
        )
        prices.prefetch([*roadmap.questions(steps), *wasted.values()], workers)
        options = self._proposals[kept] + ([Collapse.of(collapse.edges)] if collapse.edges else [])
        return Advice(
            thresholds,
            estimator,
            boundaries,
            with_costs(reviewed, {key: waste_usd(prices, question) for key, question in wasted.items()}),
            collapse,
            actions(options, estimator),
            roadmap.confirm_steps(steps, estimator, workers),
            stakes(boundaries, estimator.on_sample()),
        )

    def _collapse(
        self, boundaries: list[ScoredBoundary], estimator: Estimator, workers: Workers | None
    ) -> CollapseSet:
        failing = _failing(boundaries)
        if failing not in self._collapses:
            self._collapses[failing] = best_collapse(*failing, estimator, workers)
        return self._collapses[failing]


def draft(intake: Intake, flags: Flags, workers: Workers, sampled: Estimator) -> list[Question]:
    """Choose the plan and the roadmap with `sampled`, which prices on the sample, and return what to price.

    `measure` answers these pricing requests in its own pass over all runs. `Adviser` later makes the same
    choices, unless the gates or the prices on all runs overturn one, and only then are the runs prepared a
    second time.
    """
    context, thresholds = sampled.context, intake.system.gates
    boundaries = score_boundaries(sampled, thresholds, explained=False)
    edges = best_collapse(*_failing(boundaries), sampled, None).edges
    plan = resolve_plan(flags.parse(context), edges, context)
    wastes = flagged_work(intake.observed, intake.system, with_plan(boundaries, edges), context.permissions)

    def price_the_rest() -> None:
        """Compute and cache the other savings, the backtest and the run summaries, for later use.

        None of them needs the replay of all runs, so this is called while the workers do that.
        """
        stakes(score_boundaries(sampled, thresholds), sampled)
        actions(proposed(sampled.prices, context), sampled)
        sampled.prices.runs.backtest, intake.records  # noqa: B018

    workers.meanwhile(price_the_rest)
    return [
        collapsing(edges, in_detail=True),
        plan_question(plan, context),
        *roadmap.questions(roadmap.choose_steps(edges, sampled)),
        *map(leaving_out, wastes),
    ]


def _failing(boundaries: Sequence[ScoredBoundary]) -> tuple[Edges, Edges]:
    """Return two sets of boundaries: those with the verdict `collapse`, and those with `keep_for_cost`."""
    return _edges_with_verdict("collapse", boundaries), _edges_with_verdict("keep_for_cost", boundaries)


def _edges_with_verdict(verdict: Verdict, boundaries: Sequence[ScoredBoundary]) -> Edges:
    return frozenset(boundary.edge for boundary in boundaries if boundary.verdict == verdict)
