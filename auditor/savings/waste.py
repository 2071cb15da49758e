"""Price the work that a finding flags as wasted."""

from auditor.changes.leave_out import LeaveOut
from auditor.evidence.waste import Wastes
from auditor.savings.price import Question
from auditor.savings.prices import PriceCache
from reports.numbers import rounded


def leaving_out(wastes: Wastes) -> Question:
    """Return the `Question` that prices the runs without the flagged work."""
    return Question((LeaveOut((), frozenset(wastes.items())),))


def waste_usd(prices: PriceCache, question: Question) -> float | None:
    """Return the cost of the flagged work, given a question from `leaving_out`.

    Return `None` if any of that work is unpriced or of unknown size.
    """
    total = prices.of_all(question)
    return None if total.cost_usd.unknown or total.not_replayable else rounded(total.cost_usd.total)
