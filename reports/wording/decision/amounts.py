"""Savings as parts of a sentence."""

from reports.audit.document import AuditFacts
from reports.audit.savings import Savings
from reports.numbers import between, count, percent, tokens, usd
from reports.wording import basis

_LEVEL_SHARE = 0.005  # a smaller change of time is no change
_NARROW_FACTOR = 2


def amount(savings: Savings) -> str:
    """Without its sign: a narrow range in place of the figure, and a wide one beside it."""
    if savings.cost_usd is None:
        return f"about {tokens(abs(savings.tokens or 0))} tokens"
    about, span = f"about {usd(abs(savings.cost_usd))}", savings.range.cost_usd if savings.range else None
    if span is None or usd(span.low) == usd(span.high):
        return about
    if span.low * span.high < 0:
        return about  # the sentence around it says that the sign is open
    low_usd, high_usd = sorted((abs(span.low), abs(span.high)))
    both = between(low_usd, high_usd)
    return both if high_usd <= _NARROW_FACTOR * low_usd else f"{about} ({both})"


def effect(savings: Savings, audit: AuditFacts) -> str:
    """Such as: 25% cheaper and 26% faster a run, saving about $220 a month."""
    if savings.tokens is None:
        return "the traces are too thin to price it"
    loses = savings.worth < 0
    if savings.cost_usd is None:
        change, money = f"{'more' if loses else 'fewer'} tokens", "at an unknown price"
    elif savings.cost_per_month_usd is None:
        change = "dearer" if loses else "cheaper"
        money = f"about {usd(abs(savings.cost_usd))} {'on top of' if loses else 'off'} {bill(audit, savings)}"
    else:
        change = "dearer" if loses else "cheaper"
        money = f"{'adding' if loses else 'saving'} about {usd(abs(savings.cost_per_month_usd))} a month"
    if savings.wall_share is not None and abs(savings.wall_share) >= _LEVEL_SHARE:
        slower = savings.wall_share < 0
        change += f" {'and' if slower == loses else 'but'} {percent(abs(savings.wall_share))}"
        change += " slower" if slower else " faster"
    aside = " (unpriced calls aside)" * bool(savings.cost_usd is not None and audit.coverage.unpriced_models)
    if savings.cost_per_month_usd is not None and 2 * savings.runs_not_replayed >= audit.totals.runs > 0:
        money += f", not counting {count(savings.runs_not_replayed, 'run')} whose logs are too thin"
    return f"{percent(abs(savings.share))} {change} a run{aside}, {money}"


def sized(savings: Savings, audit: AuditFacts) -> str:
    """The amount on the report's one basis, to stand beside `bill`."""
    return amount(basis.of(audit, savings))


def bill(audit: AuditFacts, savings: Savings) -> str:
    """What the saving is a part of, in the saving's own unit."""
    before, monthly = audit.plan.before, "monthly " * bool(audit.runs_per_month)
    if savings.cost_usd is None:
        whole = (before.input_tokens or 0) + (before.output_tokens or 0)
        return f"a {monthly}total of {tokens(whole * basis.factor(audit))}"
    return f"a {monthly}bill of {basis.cost(audit)}{thin_runs(audit, savings)}"


def thin_runs(audit: AuditFacts, savings: Savings) -> str:
    left = savings.runs_not_replayed
    return f" (not counting {count(left, 'run')} whose logs are too thin)" * (
        2 * left >= audit.totals.runs > 0
    )


def spending(audit: AuditFacts) -> str:
    totals, runs = audit.totals, count(audit.totals.runs, "run")
    if basis.today(audit).cost_usd is None or audit.coverage.is_mostly_unpriced:
        return f"{runs} made {count(totals.model_calls, 'model call')} at an unknown cost"
    return f"{'a month costs' if audit.runs_per_month else f'{runs} cost'} {basis.cost(audit)}"
