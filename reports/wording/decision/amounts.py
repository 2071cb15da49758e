"""Phrases for the size and effect of a saving, for use in the decision's sentences."""

from reports.audit.document import AuditFacts
from reports.audit.savings import Savings, Spread
from reports.numbers import count, percent, tokens, usd
from reports.wording import basis

_NOTABLE_TIME_SHARE = 0.005  # a smaller change in time is not mentioned


def amount(savings: Savings) -> str:
    """Format the size of a saving or a loss without its sign: "about $13", or in tokens if unpriced."""
    if savings.cost_usd is None:
        return f"about {tokens(abs(savings.tokens or 0))} tokens"
    return f"about {usd(abs(savings.cost_usd))}"


def effect(savings: Savings, audit: AuditFacts, *, with_time: bool = True) -> str:
    """Word a saving to follow "runs would be", such as "25% cheaper ($224 a month) and 26% faster".

    `savings` is the total over all runs. The speed is left out if it changes by under 0.5%, or not
    `with_time`.
    """
    loses = savings.worth < 0
    words = f"{'an estimated ' if savings.evidence else ''}{percent(abs(savings.share))} "
    if not savings.worth:
        words = f"unchanged in {'tokens' if savings.cost_usd is None else 'cost'}"
    elif savings.cost_usd is None:
        words += f"{'larger' if loses else 'smaller'} in tokens (the price is unknown)"
    else:
        size = basis.money(audit)(abs(savings.cost_usd) * basis.factor(audit))
        asides = [
            f"{size} {basis.period(audit)}",
            "unpriced calls aside" if audit.coverage.unpriced_models else "",
            _thin_runs(savings, audit),
        ]
        words += f"{'more expensive' if loses else 'cheaper'} ({', '.join(filter(None, asides))})"
    if with_time and savings.wall_share is not None and abs(savings.wall_share) >= _NOTABLE_TIME_SHARE:
        slower = savings.wall_share < 0
        words += f" {'and' if slower == loses else 'but'} {percent(abs(savings.wall_share))}"
        words += " slower" if slower else " faster"
    return words


def least_part(savings: Savings) -> float:
    """Return the least saving that is likely with a real model, as a fraction of the estimated saving.

    The result is 1.0 if `savings.likely` gives no range, or if the estimate is not a gain.
    """
    spread = savings.likely or Spread()
    span = spread.tokens if savings.cost_usd is None else spread.cost_usd
    return span.low / savings.worth if span and savings.worth > 0 else 1.0


def spending(audit: AuditFacts) -> str:
    """Return a clause that gives the bill, such as "18 runs cost $125" or "a month costs $900"."""
    totals, runs = audit.totals, count(audit.totals.runs, "run")
    if basis.today(audit).cost_usd is None or audit.coverage.is_mostly_unpriced:
        return f"{runs} made {count(totals.model_calls, 'model call')} at an unknown cost"
    return f"{'a month costs' if audit.runs_per_month else f'{runs} cost'} {basis.cost(audit)}"


def _thin_runs(savings: Savings, audit: AuditFacts) -> str:
    """Return a caveat if at least half of the runs log too little to be replayed, or else ""."""
    left = savings.runs_not_replayed
    is_half_or_more = 2 * left >= audit.totals.runs > 0
    return f"not counting {count(left, 'run')} whose logs are too thin" if is_half_or_more else ""
