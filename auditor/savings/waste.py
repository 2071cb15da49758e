"""The cost of what a finding flags."""

from auditor.changes.leave_out import LeaveOut
from auditor.evidence.waste import Wastes
from auditor.savings.price import Question
from auditor.savings.prices import PriceCache
from reports.numbers import rounded


def leaving_out(wastes: Wastes) -> Question:
    return Question((LeaveOut((), frozenset(wastes.items())),))


def waste_usd(prices: PriceCache, question: Question) -> float | None:
    """Unknown if any of the work is unpriced, or of unknown size."""
    total = prices.of_all(question)
    is_known = not total.statuses["unpriced"] and not total.statuses["not_replayable"]
    return rounded(total.cost_usd.total) if is_known else None
