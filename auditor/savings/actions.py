"""Each change that is worth proposing, priced alone."""

from collections.abc import Sequence

from auditor.changes import Change, Changes, in_order, kinds_to_propose
from auditor.changes.context import ChangeContext
from auditor.changes.model import ChangeModel
from auditor.savings.estimate import Estimator
from auditor.savings.price import Question
from auditor.savings.prices import PriceCache
from auditor.savings.sums import Total
from reports.audit.savings import Action

_SMALLEST_SHARE = 0.005  # of the bill; less is not worth a client's attention
SMALLEST_TIME_SHARE = 0.05  # for a change that only saves time


def best_of(
    rivals: Sequence[Change], base: Changes, prices: PriceCache, context: ChangeContext
) -> tuple[Change, Total] | None:
    """The one that saves most on top of `base`, on the sample, and is safe and fits."""
    safe = [each for each in rivals if not each.objections(context)]
    totals = prices.of_sample([Question(in_order([*base, each]), base) for each in safe])
    fitting = [(change, total) for change, total in zip(safe, totals, strict=True) if not total.broken]
    return max(fitting, key=lambda each: (each[1].worth, each[1].wall_s.total), default=None)


def proposed(estimator: Estimator, context: ChangeContext) -> list[Change]:
    """A change is left out here only if the sample shows it to be far from worth listing."""
    sets = (rivals for kind in kinds_to_propose(context) for rivals in kind.propose(context))
    best = filter(None, (best_of(rivals, (), estimator.prices, context) for rivals in sets))
    return [change for change, total in best if estimator.could_reach(total, _SMALLEST_SHARE)]


def actions(changes: Sequence[Change], estimator: Estimator) -> list[Action]:
    """In order of worth."""
    context, found = estimator.context, []
    for change in changes:
        question = Question((change,))
        savings = estimator.savings(question)
        is_faster = savings.worth >= 0 and (savings.wall_share or 0.0) >= SMALLEST_TIME_SHARE
        is_worth_it = savings.share >= _SMALLEST_SHARE or is_faster or change.action_kind == "collapse"
        if is_worth_it and not estimator.prices.of_all(question).broken:
            what = change.action_kind, list(change.agents), change.title(context), detail(change, estimator)
            model = change.model if isinstance(change, ChangeModel) else None
            spec = change.spec(context)
            found.append(Action(*what, savings, spec.needs_eval, model, str(spec)))
    return sorted(
        found, key=lambda each: (-(each.savings.cost_usd or 0.0), -(each.savings.tokens or 0), each.title)
    )


def detail(change: Change, estimator: Estimator) -> str:
    text = change.detail(estimator.context)
    is_sampled = change.detail_has_counts and not estimator.prices.runs.sample_is_whole
    return f"{text} Counts are those of a sample." if is_sampled else text
