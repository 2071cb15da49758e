"""Each change that is worth proposing, priced alone."""

from auditor.changes import KINDS, Change
from auditor.changes.known import Known
from auditor.changes.model import ChangeModel
from auditor.savings.estimate import Estimator
from auditor.savings.price import Question
from auditor.savings.prices import Prices
from reports.audit.savings import Action, Savings

_SMALLEST_SHARE = 0.005  # of the bill; less is not worth a client's attention


def proposed(prices: Prices, known: Known) -> list[Change]:
    """Of each set of rivals, the one that saves most on the sample without overflowing."""
    best = []
    for rivals in (each for kind in KINDS for each in kind.propose(known)):
        totals = dict(zip(rivals, prices.of_sample([Question((each,)) for each in rivals]), strict=True))
        if fitting := [each for each in rivals if not totals[each].overflowing]:
            best.append(max(fitting, key=lambda each: totals[each].worth))
    return best


def actions(changes: list[Change], estimator: Estimator) -> list[Action]:
    priced = {
        each: estimator.savings(Question((each,)), from_sample=True, explained=False) for each in changes
    }
    counts = "" if estimator.prices.runs.sample_is_whole else " Counts are those of the sample."
    return [
        action(change, savings, estimator.known, counts)
        for change, savings in priced.items()
        if savings.share >= _SMALLEST_SHARE
    ]


def action(change: Change, savings: Savings, known: Known, counts: str = "") -> Action:
    what = change.action_kind, list(change.agents), change.title(known), change.detail(known) + counts
    model = change.model if isinstance(change, ChangeModel) else None
    return Action(*what, savings, needs_eval=change.kind != "collapse", model=model)


def by_worth(actions: list[Action]) -> list[Action]:
    return sorted(
        actions, key=lambda each: (-(each.savings.cost_usd or 0.0), -(each.savings.tokens or 0), each.title)
    )
