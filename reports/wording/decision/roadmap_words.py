"""The decision's sentences about the roadmap and the bill."""

from gates.words import listed
from reports.audit.document import AuditFacts, RoadmapStep
from reports.numbers import percent, tokens
from reports.wording import basis, roadmap
from reports.wording.bill import CAUSES
from reports.wording.common import sentences
from reports.wording.decision.amounts import least_part

_SLIGHT_SHARE = 0.01
_NAMED_CAUSES = 2
_FIRM_PART = 0.95  # a range that keeps this fraction of its estimate needs no mention
_LARGE_SHARE = 0.1  # of the bill, or of the time


def other_steps(audit: AuditFacts) -> str:
    """Return a sentence on what the roadmap's steps other than a collapse save, or "" if there are none.

    Steps that are too small to test, or whose saving is unknown, are left out.
    """
    route = roadmap.recommended(audit)
    pairs = zip(audit.roadmap.steps, route.steps if route else (), strict=False)
    shown = [(step, row) for step, row in pairs if _is_in_headline(step)]
    if not shown:
        return ""
    steps = [step for step, _ in shown]
    numbers = [str(at) for at, step in enumerate(audit.roadmap.steps, 1) if step in steps]
    subject = f"Step{'s' if len(steps) > 1 else ''} {listed(numbers, len(numbers) + 1)} of the roadmap"
    subject = "The roadmap" if steps == audit.roadmap.steps else subject
    if sum(step.savings.share for step in steps) < _SLIGHT_SHARE:
        faster = percent(sum(step.savings.wall_share or 0.0 for step in steps))
        return f"{subject} could make runs {faster} faster."
    saves = "could save an estimated" if any(step.needs_eval for step in steps) else "would save"
    if saves == "would save" and any(least_part(step.savings) < _FIRM_PART for step in steps):
        saves = "would save up to" if all(map(_is_at_most, steps)) else "would save about"
    if route is None or not route.levels_usd:
        saved = tokens(sum(step.savings.tokens or 0 for step in steps) * basis.factor(audit))
        return f"{subject} {saves} {saved} tokens {basis.period(audit)}."
    saved = basis.money(audit)(sum(row.saved_usd or 0.0 for _, row in shown))
    return f"{subject} {saves} {saved} of {route.bill_today}{' a month' if audit.runs_per_month else ''}."


def _is_in_headline(step: RoadmapStep) -> bool:
    return step.kind != "collapse" and not step.is_too_small_to_test and step.savings.tokens is not None


def _is_at_most(step: RoadmapStep) -> bool:
    """Whether a step's estimated saving is at least 95% of the most that a real model is likely to save."""
    span = step.savings.likely.cost_usd if step.savings.likely else None
    return span is not None and _FIRM_PART * span.high <= step.savings.worth


def where_it_goes(audit: AuditFacts) -> str:
    total_usd = audit.plan.before.cost_usd
    named = [cause for cause in audit.bill.causes[:_NAMED_CAUSES] if cause.cause in CAUSES]
    if not total_usd or not named or audit.coverage.is_mostly_unpriced:
        return ""
    named[1:] = [cause for cause in named[1:] if cause.cost_usd >= _LARGE_SHARE * total_usd]
    first, *rest = ((percent(cause.cost_usd / total_usd), CAUSES[cause.cause][1]) for cause in named)
    return (
        f"{first[0]} of the bill is {first[1]}"
        + "".join(f", and {share} is {what}" for share, what in rest)
        + "."
    )


def drawbacks(audit: AuditFacts) -> str:
    """Warn if the roadmap would make runs 10% slower or more, or if some steps could cost more. Else "".

    Collapses, and steps that are too small to test or have an unknown saving, are ignored. The warnings are
    part of the audit's conclusion, since a reader may stop there.
    """
    steps = list(filter(_is_in_headline, audit.roadmap.steps))
    slower = -sum(step.savings.wall_share or 0.0 for step in steps)
    risky = [
        str(at)
        for at, step in enumerate(audit.roadmap.steps, 1)
        if step in steps and step.savings.likely_spans_zero
    ]
    return sentences(
        f"The roadmap would make runs about {percent(slower)} slower" if slower >= _LARGE_SHARE else "",
        f"With a real model, step{'s' if len(risky) > 1 else ''} {listed(risky)} could even cost more"
        if risky
        else None,
    )
