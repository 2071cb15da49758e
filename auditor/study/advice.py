"""From the evidence to the advice: verdicts, findings, the best collapse, the actions and the roadmap."""

from collections.abc import Sequence
from dataclasses import dataclass
from dataclasses import replace as replace_fields

from msgspec.structs import replace

from auditor.changes import Change, Changes
from auditor.changes.collapse import Collapse
from auditor.changes.context import ChangeContext
from auditor.replay.bill import Ledger
from auditor.replay.script import Edges
from auditor.rules import Observed, Review, review, with_costs
from auditor.savings import roadmap
from auditor.savings.actions import actions, proposed
from auditor.savings.estimate import Estimator
from auditor.savings.plan import best_collapse, collapsing
from auditor.savings.price import Question
from auditor.savings.prices import PriceCache
from auditor.savings.search import CollapseSet
from auditor.savings.waste import leaving_out, waste_usd
from auditor.study.boundaries import saving_together, score_boundaries
from auditor.study.headline.stakes import Stakes, groups_at_stake, stakes
from auditor.study.intake import Intake
from auditor.workers import Workers
from gates.thresholds import Thresholds
from gates.verdict import Verdict
from reports.audit.document import MOSTLY, Boundary
from reports.audit.savings import Action


@dataclass(frozen=True)
class Advice:
    boundaries: list[Boundary]
    review: Review
    collapse: CollapseSet
    actions: list[Action]
    steps: Changes  # of the roadmap
    stakes: Stakes


class Adviser:
    """It remembers its searches, since most changes of a threshold change no verdict."""

    def __init__(self) -> None:
        self._collapses: dict[tuple[Edges, Edges], CollapseSet] = {}
        self._proposals: dict[Edges, list[Change]] = {}  # by the boundaries that pass a gate
        self._steps: dict[Edges, Changes] = {}  # by the collapse

    def advise(
        self,
        estimator: Estimator,
        observed: Observed,
        thresholds: Thresholds,
        workers: Workers | None,
    ) -> Advice:
        prices, context = estimator.prices, estimator.context
        boundaries = score_boundaries(estimator, thresholds)
        failing = _with("collapse", boundaries), _with("keep_for_cost", boundaries)
        if failing not in self._collapses:
            self._collapses[failing] = best_collapse(*failing, prices, context, workers)
        found = self._collapses[failing]
        boundaries = saving_together(boundaries, found.edges)
        reviewed = review(
            observed, replace(context.calibration.system, gates=thresholds), boundaries, context.permissions
        )
        boundaries = [
            replace(each, review=reviewed.boundaries.get((each.parent, each.child), each.review))
            for each in boundaries
        ]

        # Everything is chosen on the sample first, so that one more pass prices it all on every run.
        if (kept := _with("keep", boundaries)) not in self._proposals:
            self._proposals[kept] = proposed(estimator, replace_fields(context, kept=kept))
        if found.edges not in self._steps:
            self._steps[found.edges] = roadmap.choose_steps(found.edges, estimator)
        changes = self._proposals[kept] + [Collapse.of(found.edges)] * bool(found.edges)
        questions = [Question((each,)) for each in changes] + roadmap.questions(self._steps[found.edges])
        wasted = {key: leaving_out(its) for key, its in reviewed.wastes.items()}
        prices.work_out(
            [*questions, *wasted.values(), *map(collapsing, groups_at_stake(boundaries, context))], workers
        )
        reviewed = with_costs(reviewed, {key: waste_usd(prices, its) for key, its in wasted.items()})
        steps = roadmap.confirm_steps(self._steps[found.edges], estimator, workers)
        return Advice(
            boundaries, reviewed, found, actions(changes, estimator), steps, stakes(boundaries, estimator)
        )


def estimator_for(
    intake: Intake, prices: PriceCache, context: ChangeContext, before: Ledger, runs_per_month: float | None
) -> Estimator:
    known_s = [wall_s for wall_s in intake.walls_s if wall_s is not None]
    is_priced = before.known_cost_usd is not None and intake.logged.unpriced_share() <= MOSTLY
    return Estimator(prices, context, before, sum(known_s) if known_s else None, runs_per_month, is_priced)


def _with(verdict: Verdict, boundaries: Sequence[Boundary]) -> Edges:
    return frozenset((each.parent, each.child) for each in boundaries if each.verdict == verdict)
