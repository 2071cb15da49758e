"""The roadmap and the bill, as parts of the decision."""

from reports.audit.document import AuditFacts
from reports.numbers import Scale, percent, usd
from reports.wording import basis, roadmap
from reports.wording.bill import CAUSES
from reports.wording.decision.amounts import bill, sized

_SLIGHT_SHARE = 0.01
_CLEAR_SHARE = 0.15  # a smaller saving needs a third digit to show
_NAMED_CAUSES = 2
_LARGE_SHARE = 0.1  # of the bill, or of the time


def cut(audit: AuditFacts, *, as_advice: bool = True) -> str:
    """Such as: cut the bill from $64 to about $45. Empty where there is no roadmap."""
    steps, savings = audit.roadmap.steps, audit.roadmap.savings
    if not steps:
        return ""
    lead = "" if as_advice else "the roadmap could "
    if savings.share < _SLIGHT_SHARE:
        return f"{lead}cut the time of a run by {percent(savings.wall_share)}"
    largest = max(steps, key=lambda step: step.savings.worth).savings
    if as_advice and not (savings.is_sure_gain and largest.is_sure_gain):
        lead = "aim to "
    if savings.cost_usd is None:
        return f"{lead}save {sized(savings, audit)} of {bill(audit, savings)}"
    # A smaller model is another kind of decision, so its part is stated apart.
    same_models = [step for step in steps if step.kind != "model" and (step.saves_usd or 0.0) > 0]
    is_monthly = audit.plan.before.cost_per_month_usd is not None
    shown = (audit.plan.before, (same_models or steps)[-1].after, steps[-1].after)
    costs_usd = [(each.cost_per_month_usd if is_monthly else each.cost_usd) or 0.0 for each in shown]
    needs_a_digit = 100 <= costs_usd[0] < 200 or costs_usd[1] > (1 - _CLEAR_SHARE) * costs_usd[0]
    before, first, last = map(Scale(costs_usd[0]).usd if needs_a_digit else usd, costs_usd)
    before = basis.floor(audit.plan.before) + before
    words = f"{lead}cut the {'monthly ' * is_monthly}bill from {before} to about {first}"
    if steps[-1].kind != "model":
        return words
    if not same_models:
        return f"{words} with a cheaper model, if it does the job"
    return f"{words}, or {last} with a cheaper model"


def where_it_goes(audit: AuditFacts) -> str:
    total_usd = audit.plan.before.cost_usd
    named = [each for each in audit.bill.causes[:_NAMED_CAUSES] if each.cause in CAUSES]
    if not total_usd or not named or audit.coverage.is_mostly_unpriced:
        return ""
    named[1:] = [each for each in named[1:] if each.cost_usd >= _LARGE_SHARE * total_usd]
    first, *rest = ((percent(each.cost_usd / total_usd), CAUSES[each.cause][1]) for each in named)
    return (
        f"{first[0]} of the bill is {first[1]}"
        + "".join(f", and {share} is {what}" for share, what in rest)
        + "."
    )


def drawbacks(audit: AuditFacts, *, time_is_said: bool = False, assumption_is_said: bool = False) -> str:
    """Say what a reader who stops at the decision must still know."""
    found = audit.roadmap
    # A step's time is known even where another model makes the total's unknown.
    slower = -sum(step.savings.wall_share or 0.0 for step in found.steps)
    parts = [
        f"runs would be about {percent(slower)} slower" * (slower >= _LARGE_SHARE and not time_is_said),
        "on another assumption the bill would rise"
        * (found.savings.range_spans_zero and not assumption_is_said),
    ]
    return f"But {', and '.join(filter(None, parts))}." * any(parts)


def steps(audit: AuditFacts) -> str:
    found = audit.roadmap.steps
    safe = sum(not step.needs_eval for step in found)
    if len(found) < 2:
        titles = [each.title for each in found if each.kind != "collapse"]
        return "".join(f"The roadmap has one step: {title[0].lower()}{title[1:]}." for title in titles)
    if not safe:
        every = "Both" if len(found) == 2 else f"All {len(found)}"
        return f"{every} steps change what the model sees, so test them first."
    route, others = roadmap.recommended(audit), len(found) - safe
    today = f"{'One step is' if safe == 1 else f'{safe} steps are'} safe today"
    saved = roadmap.saved_safely(route) if route else ""
    rest = f"; test the other{f' {others}' * (others > 1)} first" * bool(others)
    return f"{today}{f' ({saved})' * bool(saved)}{rest}."
