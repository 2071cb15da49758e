"""The one basis of page one: the bill that savings are measured from, a month's where the volume is known."""

from reports.audit.document import Audit, Totals
from reports.numbers import count, known, number, usd
from reports.wording.common import sentences


def today(audit: Audit) -> Totals:
    """The logged totals, plus estimates for what the logs leave out."""
    return audit.plan.before if audit.plan.before.runs else audit.totals


def is_design(audit: Audit) -> bool:
    """Its runs were made up from assumed workloads, so their number means nothing to a reader."""
    return bool(audit.assumed) and not audit.totals.runs


def start(audit: Audit) -> str:
    """What the bill before any change is called."""
    return "As designed" if is_design(audit) else "Today"


def factor(audit: Audit) -> float:
    """From dollars over all runs to dollars on this basis."""
    runs = today(audit).runs
    return (audit.runs_per_month or (1 if is_design(audit) else runs)) / runs if runs else 1.0


def scaled(audit: Audit, cost_usd: float | None) -> float | None:
    return cost_usd * factor(audit) if known(cost_usd) else None


def period(audit: Audit) -> str:
    """As the end of "$64 ..."."""
    if is_design(audit):
        return f"a {'month' if audit.runs_per_month else 'run'}, as assumed"
    return "a month" if audit.runs_per_month else f"over {count(audit.totals.runs, 'run')}"


def floor(totals: Totals) -> str:
    """What goes before a cost that lacks some calls."""
    return "at least " if totals.cost_is_partial and known(totals.cost_usd) else ""


def bill(audit: Audit) -> str:
    """Such as: at least $125 over 18 runs."""
    before = today(audit)
    if not known(before.cost_usd):
        return f"an unknown cost {period(audit)}"
    return f"{floor(before)}{usd(scaled(audit, before.cost_usd), digits=3)} {period(audit)}"


def note(audit: Audit) -> str:
    """Squares the basis with the logged bill. A report says it once."""
    before, logged, volume = today(audit), audit.totals, audit.runs_per_month
    if not known(before.cost_usd) or is_design(audit):
        return ""
    runs, whole = count(logged.runs, "run"), usd(before.cost_usd, exact=True)
    is_repaired = whole != usd(logged.cost_usd, exact=True)
    shown = f"show {usd(logged.cost_usd, exact=True)}" if known(logged.cost_usd) else "give no cost"
    return sentences(
        f"A month is {number(volume, digits=9)} run{'s' * (volume != 1)} like the {logged.runs:,} audited"
        + f", which cost {floor(before)}{whole}" * (not is_repaired)
        if volume
        else None,
        f"The logs {shown} for {runs}; estimates for their gaps make it {whole}, the basis used here"
        if is_repaired
        else None,
        "Some calls have no price or no log, so the real bill is higher" if before.cost_is_partial else None,
    )
