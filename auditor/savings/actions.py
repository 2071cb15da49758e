"""Choose the changes that are worth proposing, and price each alone. Reports list them as other options."""

from collections.abc import Sequence

from auditor.changes import Change, Changes, in_order, kinds_to_propose
from auditor.changes.collapse import Collapse
from auditor.changes.context import ChangeContext
from auditor.changes.model import ChangeModel
from auditor.savings.estimate import Estimator
from auditor.savings.price import Question
from auditor.savings.prices import PriceCache
from reports.audit.savings import Action

_SMALLEST_SHARE = 0.005  # a saving below this share of the bill is not worth a client's attention
SMALLEST_TIME_SHARE = 0.05  # the least share of the time that a change must save if it saves no money


def best_of(
    rivals: Sequence[Change], base: Changes, prices: PriceCache, context: ChangeContext
) -> Change | None:
    """Return the alternative in `rivals` that saves most on the sample, when added to the changes `base`.

    Changes that are unsafe or overflow a context window are excluded. Return `None` if none is left.
    """
    safe = [change for change in rivals if not change.objections(context)]
    totals = prices.of_sample([Question(in_order([*base, change]), base) for change in safe])
    fitting = {change: total for change, total in zip(safe, totals, strict=True) if not total.broken}
    return max(
        fitting, key=lambda change: (fitting[change].worth, fitting[change].wall_s.total), default=None
    )


def proposed(prices: PriceCache, context: ChangeContext) -> list[Change]:
    """Return the changes to suggest: the one that saves most from each group of mutually exclusive changes.

    Each kind of change proposes its own groups. A group in which no change is safe and fits gives nothing.
    """
    sets = (rivals for kind in kinds_to_propose(context) for rivals in kind.propose(context))
    return list(filter(None, (best_of(rivals, (), prices, context) for rivals in sets)))


def actions(changes: Sequence[Change], estimator: Estimator) -> list[Action]:
    """Price each change alone, and return the report's entries for them, the largest saving first.

    A change is dropped if it would make a run fail by overflowing its context window, or if it is not a
    collapse and saves too small a share of both cost and time.
    """
    context, listed = estimator.context, []
    for change in changes:
        # The collapse is the plan, which is priced on every run in any case.
        pricer = estimator if isinstance(change, Collapse) else estimator.on_sample()
        question = Question((change,))
        plain = pricer.savings(question, explained=False)
        is_faster = plain.worth >= 0 and (plain.wall_share or 0.0) >= SMALLEST_TIME_SHARE
        is_worth_it = plain.share >= _SMALLEST_SHARE or is_faster or isinstance(change, Collapse)
        if is_worth_it and not pricer.total(question).broken:
            spec = change.spec(context)
            listed.append(
                Action(
                    change.action_kind,
                    list(change.agents),
                    change.title(context),
                    detail(change, estimator),
                    pricer.savings(question),
                    spec.needs_eval,
                    change.model if isinstance(change, ChangeModel) else None,
                    str(spec),
                )
            )
    return sorted(
        listed,
        key=lambda action: (-(action.savings.cost_usd or 0.0), -(action.savings.tokens or 0), action.title),
    )


def detail(change: Change, estimator: Estimator) -> str:
    """Return the report's explanation of a change, with a note if its counts come from a sample."""
    text = change.detail(estimator.context)
    is_sampled = change.detail_has_counts and not estimator.prices.runs.sample_is_whole
    return f"{text} Counts are those of a sample." if is_sampled else text
