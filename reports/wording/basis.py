"""The bill that a report measures savings from, and the period that its amounts are scaled to.

The period is a month if the monthly volume is known. Otherwise it is all the logged runs, or one run of a
design.
"""

from msgspec.structs import asdict, replace

from reports.audit.document import AuditFacts, Totals
from reports.audit.savings import Bounds, Causes, Savings, Spread
from reports.numbers import UNKNOWN, Formatter, Scale, count, known, number, usd
from reports.wording.common import sentences


def today(audit: AuditFacts) -> Totals:
    """Return the totals before any change: as logged, plus estimates for what the logs leave out."""
    return audit.plan.before if audit.plan.before.runs else audit.totals


def is_design(audit: AuditFacts) -> bool:
    """Whether the audit is of a design, whose runs were generated from assumed workloads."""
    return bool(audit.assumed) and not audit.totals.runs


def start(audit: AuditFacts) -> str:
    """Return the label for the bill before any change: "Today", or "As designed" if the runs are assumed."""
    return "As designed" if is_design(audit) else "Today"


def factor(audit: AuditFacts) -> float:
    """Return the factor that scales a total over all runs to the period for which a report gives amounts.

    That is a month if `runs_per_month` is set. Otherwise it is all the logged runs, or one run if the runs
    are assumed instead of traced.
    """
    runs = today(audit).runs
    return (audit.runs_per_month or (1 if is_design(audit) else runs)) / runs if runs else 1.0


def scaled(audit: AuditFacts, cost_usd: float | None) -> float | None:
    """Scale a cost over all runs to the report's period, such as a month. An unknown cost stays `None`."""
    return cost_usd * factor(audit) if known(cost_usd) else None


def of(audit: AuditFacts, savings: Savings) -> Savings:
    """Scale a saving over all runs to the report's period, which is a month if `runs_per_month` is set."""
    return times(savings, factor(audit))


def times(savings: Savings, by: float) -> Savings:
    """Multiply a saving's amounts by a factor. Its shares and its figures per run or month are unchanged."""

    def spread(found: Spread | None) -> Spread | None:
        spans = asdict(found).values() if found else ()
        return found and Spread(*(span and Bounds(span.low * by, span.high * by) for span in spans))

    causes = savings.causes_usd
    return replace(
        savings,
        tokens=savings.tokens and round(savings.tokens * by),
        cost_usd=savings.cost_usd and savings.cost_usd * by,
        wall_s=savings.wall_s and savings.wall_s * by,
        range=spread(savings.range),
        likely=spread(savings.likely),
        interval=spread(savings.interval),
        by_assumption_usd={name: saved_usd * by for name, saved_usd in savings.by_assumption_usd.items()},
        causes_usd=causes and Causes(*(part_usd * by for part_usd in asdict(causes).values())),
    )


def by_agent_usd(audit: AuditFacts) -> dict[str, float | None]:
    """Map each agent's name to its cost in the report's period, such as a month, or to `None` if unknown.

    An audit that was saved without a bill gives the logged costs, with no estimates for gaps.
    """
    billed = {agent.name: agent.cost_usd for agent in audit.bill.by_agent}
    return {agent.name: scaled(audit, billed.get(agent.name, agent.cost_usd)) for agent in audit.agents}


def is_repaired(audit: AuditFacts) -> bool:
    """Whether estimates for gaps in the logs make the printed cost differ from the logged cost."""
    return usd(today(audit).cost_usd, exact=True) != usd(audit.totals.cost_usd, exact=True)


def period(audit: AuditFacts) -> str:
    """Return the words that follow an amount to give its period, such as "a month" or "over 18 runs"."""
    if is_design(audit):
        return f"a {'month' if audit.runs_per_month else 'run'}, as assumed"
    return "a month" if audit.runs_per_month else f"over {count(audit.totals.runs, 'run')}"


def span(audit: AuditFacts) -> str:
    """Say what the report's amounts cover, in words to follow "Costs are": "for a month" or "for 18 runs"."""
    return f"for {period(audit).removeprefix('over ')}"


def floor(totals: Totals) -> str:
    """Return "at least " as a prefix for a known cost that lacks some calls, and otherwise ""."""
    return "at least " if totals.cost_is_partial and known(totals.cost_usd) else ""


def scale(audit: AuditFacts) -> Scale:
    """Return the `Scale` that rounds the bill and the roadmap's or plan's savings to one decimal place."""
    bill_usd = scaled(audit, today(audit).cost_usd) or 0.0
    changes = [step.savings for step in audit.roadmap.steps]
    if audit.plan.search == "given":
        changes.append(audit.plan.savings)
    smallest_usd = min(
        (abs(found.cost_usd) * factor(audit) for found in changes if found.cost_usd), default=0.0
    )
    return Scale(bill_usd, smallest_usd and max(smallest_usd, min(bill_usd, 1) / 10))


def cost(audit: AuditFacts) -> str:
    """Format the cost before any change, scaled to the report's period (such as a month): "at least $125"."""
    cost_usd = scaled(audit, today(audit).cost_usd)
    if cost_usd is None:
        return UNKNOWN
    return floor(today(audit)) + (scale(audit).usd(cost_usd) if cost_usd else usd(0))


def money(audit: AuditFacts) -> Formatter:
    """Return a dollar formatter that rounds to the same decimal place as the bill and the roadmap's steps.

    A saving then reads the same everywhere. An amount that would round to zero keeps two significant digits.
    """
    rounding = scale(audit)
    return lambda value: rounding.usd(value) if value and rounding.round(value) else usd(value)


def bill(audit: AuditFacts) -> str:
    """Format the bill with its period, such as "at least $125 over 18 runs"."""
    return f"{cost(audit) if known(today(audit).cost_usd) else 'an unknown cost'} {period(audit)}"


def note(audit: AuditFacts) -> str:
    """Say how the report's bill differs from the logged cost, by scaling to a month or estimates for gaps.

    A report shows this note once. It is empty if there is nothing to say, or the runs are assumed, not
    traced.
    """
    before, logged, volume = today(audit), audit.totals, audit.runs_per_month
    if is_design(audit):
        return ""
    month = volume and f"A month is {number(volume, digits=9)} run{'' if volume == 1 else 's'}"
    month = f"{month} like the {logged.runs:,} audited" if month else ""
    if not known(before.cost_usd):
        return sentences(month)
    runs, whole = count(logged.runs, "run"), usd(before.cost_usd, exact=True)
    shown = f"show {usd(logged.cost_usd, exact=True)}" if known(logged.cost_usd) else "give no cost"
    return sentences(
        f"{month}, which cost {floor(before)}{whole}" if month and not is_repaired(audit) else month,
        f"The logs {shown} for {runs}; with estimates for their gaps it is {whole}, as used here"
        if is_repaired(audit)
        else None,
        "Some calls lack a price or a log, so the real bill is higher" if before.cost_is_partial else None,
    )
