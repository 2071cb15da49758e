"""Price the work that a finding flags as wasted."""

from auditor.changes.leave_out import LeaveOut
from auditor.evidence.waste import Wastes
from auditor.savings.price import Question
from auditor.savings.prices import PriceCache
from reports.numbers import rounded


def leaving_out(wastes: Wastes) -> Question:
    """Return the request to price the runs without the threads, calls and tokens that a rule found wasted."""
    return Question((LeaveOut((), frozenset(wastes.items())),))


def waste_usd(prices: PriceCache, question: Question) -> float | None:
    """Return the cost of the work that a rule found wasted, given the `question` from `leaving_out`.

    Return `None` if any of that work is unpriced or of unknown size.
    """
    total = prices.of_all(question)
    return None if total.cost_usd.unknown or total.not_replayable else rounded(total.cost_usd.total)
