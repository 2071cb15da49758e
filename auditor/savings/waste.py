"""The cost of the work that a finding flags."""

from auditor.changes.leave_out import LeaveOut
from auditor.evidence.waste import Wastes
from auditor.savings.price import Question
from auditor.savings.prices import PriceCache
from reports.numbers import rounded


def leaving_out(wastes: Wastes) -> Question:
    return Question((LeaveOut((), frozenset(wastes.items())),))


def waste_usd(prices: PriceCache, question: Question) -> float | None:
    """Return the cost of the work that a finding flags, or `None` if any is unpriced or of unknown size."""
    total = prices.of_all(question)
    return None if total.cost_usd.unknown or total.not_replayable else rounded(total.cost_usd.total)
