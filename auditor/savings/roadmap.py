"""Choose the roadmap: a list of changes, each priced on top of the earlier ones so that savings add up."""

from collections.abc import Iterable
from dataclasses import replace

from auditor.changes import Change, Changes, kinds_to_propose
from auditor.changes.collapse import Collapse
from auditor.changes.context import ChangeContext
from auditor.replay.script import Edges
from auditor.savings.actions import SMALLEST_TIME_SHARE, best_of
from auditor.savings.estimate import Estimator
from auditor.savings.price import Question
from auditor.workers import Workers
from reports.audit.change import UNSEEN_KINDS

SMALLEST_SHARE = 0.01  # the least share of the bill that a step must save
_MOST_STEPS = 12
# A step chosen on the sample stays if, on all runs, it saves this fraction of the usual minimum. The bar is
# lower because dropping a step costs another pass over the runs.
_CONFIRMING_PART = 0.5


def choose_steps(collapse: Edges, estimator: Estimator) -> Changes:
    """Choose the roadmap's steps on the sample, one kind of change at a time.

    `collapse` has the boundaries that are recommended for collapse. `confirm_steps` later checks the steps on
    every run.
    """
    steps: Changes = ()
    context, runs = estimator.context, estimator.prices.runs
    if not runs.sample_is_whole:  # a share of the sample's own bill is known before the runs are measured
        estimator = replace(estimator, before=runs.sample_bill, is_sampled=True)
    for kind in kinds_to_propose(context):
        for rivals in _rivals(kind, collapse, context):
            suitable = [change for change in rivals if change.suits_a_roadmap(context)]
            best = best_of(suitable, steps, estimator.prices, context)
            if best and len(steps) < _MOST_STEPS and is_sound(Question((*steps, best), steps), estimator):
                steps = (*steps, best)
                context = replace(context, collapsed=collapse) if kind is Collapse else context
    return steps


def _rivals(kind: type[Change], collapse: Edges, context: ChangeContext) -> Iterable[tuple[Change, ...]]:
    """Return groups of mutually exclusive changes of this kind. The roadmap takes at most one of each.

    For `Collapse`, the only candidate collapses the boundaries in `collapse`. A kind that is not meant for
    roadmaps has no groups.
    """
    if kind is Collapse:
        return [(Collapse.of(collapse),)] if collapse else []
    return kind.propose(context) if kind.suits_a_roadmap is not Change.suits_a_roadmap else []


def questions(steps: Changes) -> list[Question]:
    """Return two pricing requests for each roadmap step: its own saving, and that of all steps up to it."""
    chains = [steps[:end] for end in range(1, len(steps) + 1)]
    pairs = ((Question(chain, chain[:-1]), Question(chain, in_detail=True)) for chain in chains)
    return [question for pair in pairs for question in pair]


def confirm_steps(steps: Changes, estimator: Estimator, workers: Workers | None) -> Changes:
    """Return the roadmap's steps without those that, on all runs, save too little or overflow a window.

    A saving that could be chance is dropped too. The rest are priced again until no more are dropped.
    """
    part = 1.0 if estimator.prices.runs.sample_is_whole else _CONFIRMING_PART
    while True:
        estimator.prefetch(questions(steps), workers)
        sound = tuple(
            step
            for at, step in enumerate(steps)
            if is_sound(Question(steps[: at + 1], steps[:at]), estimator, part)
        )
        if sound == steps:
            return steps
        steps = sound


def is_sound(question: Question, estimator: Estimator, part: float = 1.0) -> bool:
    """Whether the last change in `question` deserves a roadmap step: it fits the window and saves enough.

    It must save `part` times `SMALLEST_SHARE` of the cost or `SMALLEST_TIME_SHARE` of the time, and not by
    chance. Chance is judged only when every run is priced, since a sample's wide interval would reject steps
    that all runs support.
    """
    savings = estimator.savings(question, explained=False)
    if estimator.total(question).broken:
        return False
    if savings.share >= part * SMALLEST_SHARE:
        if savings.could_be_chance and not estimator.is_sampled:
            return False
        # Nobody will test a change that the model cannot see, so it must save on every assumption.
        return (
            question.changes[-1].kind not in UNSEEN_KINDS or not estimator.savings(question).range_spans_zero
        )
    time = savings.interval.wall_s if savings.interval and not estimator.is_sampled else None
    is_faster = (savings.wall_share or 0.0) >= part * SMALLEST_TIME_SHARE and not (time and time.low < 0)
    return savings.worth >= 0 and is_faster
