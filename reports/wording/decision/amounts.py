"""Savings as parts of a sentence."""

from reports.audit.document import AuditFacts
from reports.audit.savings import Savings, Spread
from reports.numbers import count, percent, tokens, usd
from reports.wording import basis

_LEVEL_SHARE = 0.005  # a smaller change of time is no change


def amount(savings: Savings) -> str:
    """Give the size of a saving or a loss, without its sign."""
    if savings.cost_usd is None:
        return f"about {tokens(abs(savings.tokens or 0))} tokens"
    return f"about {usd(abs(savings.cost_usd))}"


def effect(savings: Savings, audit: AuditFacts, *, with_time: bool = True) -> str:
    """Word a saving to follow "runs would be", such as "25% cheaper ($224 a month) and 26% faster"."""
    loses = savings.worth < 0
    words = f"{'an estimated ' * bool(savings.evidence)}{percent(abs(savings.share))} "
    if not savings.worth:
        words = f"unchanged in {'tokens' if savings.cost_usd is None else 'cost'}"
    elif savings.cost_usd is None:
        words += f"{'larger' if loses else 'smaller'} in tokens (the price is unknown)"
    else:
        size = basis.money(audit)(abs(savings.cost_usd) * basis.factor(audit))
        asides = [
            f"{size} {basis.period(audit)}",
            "unpriced calls aside" * bool(audit.coverage.unpriced_models),
            _thin_runs(savings, audit),
        ]
        words += f"{'more expensive' if loses else 'cheaper'} ({', '.join(filter(None, asides))})"
    if with_time and savings.wall_share is not None and abs(savings.wall_share) >= _LEVEL_SHARE:
        slower = savings.wall_share < 0
        words += f" {'and' if slower == loses else 'but'} {percent(abs(savings.wall_share))}"
        words += " slower" if slower else " faster"
    return words


def least_part(savings: Savings) -> float:
    """Return the part of an estimated saving that is left at the low end of its likely range."""
    spread = savings.likely or Spread()
    span = spread.tokens if savings.cost_usd is None else spread.cost_usd
    return span.low / savings.worth if span and savings.worth > 0 else 1.0


def spending(audit: AuditFacts) -> str:
    totals, runs = audit.totals, count(audit.totals.runs, "run")
    if basis.today(audit).cost_usd is None or audit.coverage.is_mostly_unpriced:
        return f"{runs} made {count(totals.model_calls, 'model call')} at an unknown cost"
    return f"{'a month costs' if audit.runs_per_month else f'{runs} cost'} {basis.cost(audit)}"


def _thin_runs(savings: Savings, audit: AuditFacts) -> str:
    left = savings.runs_not_replayed
    return f"not counting {count(left, 'run')} whose logs are too thin" * (2 * left >= audit.totals.runs > 0)
