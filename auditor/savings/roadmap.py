"""One ordered list of changes, each priced on top of those before it, so that it adds up."""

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

SMALLEST_SHARE = 0.01  # of the bill
_MOST_STEPS = 12


def choose_steps(collapse: Edges, estimator: Estimator) -> Changes:
    """On the sample. `confirm_steps` then holds them to every run."""
    steps: Changes = ()
    context = estimator.context
    for kind in kinds_to_propose(context):
        for rivals in _rivals(kind, collapse, context):
            best = best_of(
                [each for each in rivals if each.suits_a_roadmap(context)], steps, estimator.prices, context
            )
            if best is None or len(steps) == _MOST_STEPS:
                continue
            change, total = best
            question = Question((*steps, change), steps)
            is_whole = estimator.prices.runs.sample_is_whole
            if is_sound(question, estimator) if is_whole else estimator.could_reach(total, SMALLEST_SHARE):
                steps = question.changes
                context = replace(context, collapsed=collapse) if kind is Collapse else context
    return steps


def _rivals(kind: type[Change], collapse: Edges, context: ChangeContext) -> Iterable[tuple[Change, ...]]:
    if kind is Collapse:
        return [(Collapse.of(collapse),)] if collapse else []
    return kind.propose(context) if kind.suits_a_roadmap is not Change.suits_a_roadmap else []


def questions(steps: Changes) -> list[Question]:
    """For each step, what it adds and where that leaves the totals."""
    chains = [steps[:end] for end in range(1, len(steps) + 1)]
    return [
        each for chain in chains for each in (Question(chain, chain[:-1]), Question(chain, in_detail=True))
    ]


def confirm_steps(steps: Changes, estimator: Estimator, workers: Workers | None) -> Changes:
    """Without those that do not hold up on every run."""
    while True:
        estimator.prices.work_out(questions(steps), workers)
        sound = tuple(
            each
            for at, each in enumerate(steps)
            if is_sound(Question(steps[: at + 1], steps[:at]), estimator)
        )
        if sound == steps:
            return steps
        steps = sound


def is_sound(question: Question, estimator: Estimator) -> bool:
    """It fits, and saves enough money or time, beyond sampling error."""
    savings = estimator.savings(question, explained=False)
    if estimator.prices.of_all(question).broken:
        return False
    if savings.share >= SMALLEST_SHARE:
        if (
            question.changes[-1].kind in UNSEEN_KINDS
        ):  # nobody will test it, so it must hold on every assumption
            return not savings.could_be_chance and not estimator.savings(question).range_spans_zero
        return not savings.could_be_chance
    time = savings.interval.wall_s if savings.interval else None
    return (
        savings.worth >= 0
        and (savings.wall_share or 0.0) >= SMALLEST_TIME_SHARE
        and not (time and time.low < 0)
    )
