"""The roadmap in words. Each row's saving is the difference of the bills beside it, as printed."""

from itertools import pairwise
from typing import NamedTuple

from msgspec.structs import replace

from reports.audit.document import AuditFacts
from reports.audit.savings import REAL_REFACTORS, Action, Bounds, Savings
from reports.numbers import Scale, count, known, percent, saving, saving_span, usd
from reports.wording import basis, savings
from reports.wording.common import Table, capital, sentences
from reports.wording.totals import plan_steps

SAFE, TEST = "safe today", "test first"
RISKS = "Test first: the step may change the answers."
OTHER_OPTIONS = "Other options, each priced alone"
APART = "It starts from today's bill, and does not follow the plan you asked for."
_COMPACTING = "To compact is to replace a long history with its summary."
_NOTABLE_TIME_SHARE = 0.05


class ShownStep(NamedTuple):
    title: str
    risk: str  # SAFE or TEST
    saving: str  # such as "saves $5.46", on top of the steps before
    range: str  # of that saving; empty where there is none
    time: str  # such as "26% faster"; empty where it hardly changes
    bill_after: str
    setting: str = ""  # what to set; backticks mark code
    detail: str = ""
    notes: tuple[str, ...] = ()  # what its saving leaves out
    saved_usd: float | None = None  # as printed


class Route(NamedTuple):
    """From today's bill to the bill after every step, on the one basis."""

    title: str
    start: str  # what the first level is called
    bill_today: str
    steps: list[ShownStep]
    levels_usd: list[float]  # today's and each step's, as printed; empty where the cost is unknown
    savings: Savings  # of all the steps, over all runs
    after_usd: Bounds | None  # the range of the last level


class _Change(NamedTuple):
    title: str
    needs_eval: bool
    savings: Savings
    setting: str = ""
    detail: str = ""


def recommended(audit: AuditFacts) -> Route | None:
    """An audit that was saved with no roadmap has its plan as one step."""
    if found := audit.roadmap.steps:
        changes = [_Change(s.title, s.needs_eval, s.savings, s.setting, s.detail) for s in found]
        return _route(audit, "The roadmap", changes, audit.roadmap.savings)
    is_old = audit.plan.collapse and not audit.plan.changes
    return _of_plan(audit, "The plan") if is_old and audit.plan.search != "given" else None


def given(audit: AuditFacts) -> Route | None:
    """The plan that was asked for, as one step. The roadmap does not follow it."""
    plan = audit.plan
    is_given = plan.search == "given" and (plan.collapse or plan.models or plan.changes)
    return _of_plan(audit, "The plan you asked for") if is_given else None


def routes(audit: AuditFacts) -> list[Route]:
    return [route for route in (given(audit), recommended(audit)) if route]


def nothing_to_do(audit: AuditFacts, before_options: str = "The appendix prices") -> str:
    """In place of a roadmap with no step."""
    if not audit.bill.causes or recommended(audit):
        return ""
    options = len(audit.actions)
    return sentences(
        "No change that we can recommend saves 1% of the bill or 5% of the time, beyond sampling error",
        "That holds for the boundaries marked collapse, too"
        if audit.plan.collapse and not given(audit)
        else None,
        f"{before_options} {count(options, 'other option')}" if options else None,
    )


def other_options(audit: AuditFacts) -> list[Action]:
    """The actions that are not steps of the roadmap, on the one basis."""
    taken = {step.title for step in audit.roadmap.steps}
    return [
        replace(each, savings=basis.of(audit, each.savings))
        for each in audit.actions
        if each.title not in taken
    ]


def risk(needs_eval: bool) -> str:
    return TEST if needs_eval else SAFE


def effect(audit: AuditFacts, step: ShownStep) -> str:
    """Such as: Saves $4.17 over 18 runs (range $2.80 to $4.80)."""
    size = f"{step.saving} {basis.period(audit)}" + f" ({_ranged(step.saving, step.range)})" * bool(
        step.range
    )
    return sentences(capital(size), step.time and f"Runs would be {step.time}")


def table(route: Route) -> Table:
    rows = [
        [
            f"{number}. {step.title}{f' ({step.time})' * bool(step.time)}",
            step.risk,
            step.saving,
            step.bill_after,
        ]
        for number, step in enumerate(route.steps, 1)
    ]
    floor, _, figure = route.bill_today.rpartition(" ")
    start = [", ".join(filter(None, [route.start, floor])), "", "", figure]
    return Table(["Step", "When", "Saving", "Bill after"], [start, *rows], (2, 3))


def total(audit: AuditFacts, route: Route) -> str:
    """Such as: In all it saves an estimated $25.87 over 18 runs (21%; range $16 to $33)."""
    whole = route.savings
    if not route.levels_usd:
        return f"In all, {basis.period(audit)}: {savings.summary(basis.of(audit, whole))}"
    saved_usd, scale = route.levels_usd[0] - route.levels_usd[-1], Scale.of_levels(route.levels_usd)
    size, span = saving(saved_usd, scale.usd), _range(audit, whole, saved_usd, scale)
    aside = [percent(abs(whole.cost_share)) if whole.cost_share else "", _ranged(size, span)]
    said = f"In all it {size.replace(' ', ' an estimated ')} {basis.period(audit)}"
    return sentences(
        "The bill stays as it is"
        if route.levels_usd[0] == route.levels_usd[-1]
        else said + f" ({'; '.join(filter(None, aside))})" * any(aside),
        "Other runs like these could show the opposite" if whole.could_be_chance else None,
        f"Runs would be {_time(whole)}" if _time(whole) and route.steps[1:] else None,
    )


def saved_safely(route: Route) -> str:
    """What the steps that need no test save, as their rows add up. Empty where they save no money."""
    saved_usd = sum(step.saved_usd or 0.0 for step in route.steps if step.risk == SAFE)
    return saving(saved_usd, Scale.of_levels(route.levels_usd).usd) if saved_usd else ""


def caveats(audit: AuditFacts, route: Route) -> list[str]:
    """What a reader must know before acting on it. The other notes belong to the appendix."""
    is_given = route.savings is audit.plan.savings
    kinds = {step.kind for step in audit.roadmap.steps}
    lines = [
        APART if given(audit) and not is_given else "",
        savings.unlogged(route.savings.unlogged_uses) if is_given else "",
        savings.overflow(route.savings),
        _COMPACTING if "compact" in kinds and not is_given else "",
        RISKS if any(step.risk == TEST for step in route.steps) and (is_given or not given(audit)) else "",
        savings.FAILING_LOOKS_CHEAP if (audit.plan.models if is_given else "model" in kinds) else "",
    ]
    return [line for line in lines if line]


def _of_plan(audit: AuditFacts, title: str) -> Route | None:
    plan = audit.plan
    if not basis.today(audit).runs:
        return None
    is_unseen = plan.changes and not any(spec.needs_eval for spec in audit.planned_changes())
    words = "; ".join(step.rstrip(".") for step in plan_steps(plan))
    return _route(audit, title, [_Change(words, not is_unseen, plan.savings)], plan.savings)


def _route(audit: AuditFacts, title: str, changes: list[_Change], whole: Savings) -> Route:
    before, factor = basis.today(audit), basis.factor(audit)
    levels = [before.cost_usd * factor] if known(before.cost_usd) else []
    for each in changes:
        saved_usd = each.savings.cost_usd
        levels = [*levels, levels[-1] - saved_usd * factor] if levels and known(saved_usd) else []
    steps = [
        ShownStep(
            each.title,
            risk(each.needs_eval),
            savings.brief(basis.of(audit, each.savings)),
            _range(audit, each.savings),
            _time(each.savings),
            "unknown",
            each.setting,
            each.detail,
            tuple(savings.caveats(each.savings, each.detail + REAL_REFACTORS)),
        )
        for each in changes
    ]
    if not levels:
        return Route(title, basis.start(audit), "unknown", steps, [], whole, None)
    scale = Scale.of_levels(levels)
    printed = list(map(scale.round, levels))
    for at, (was, now) in enumerate(pairwise(printed)):
        saved_usd = float(was - now)
        steps[at] = steps[at]._replace(
            saving=saving(saved_usd, scale.usd),
            range=_range(audit, changes[at].savings, saved_usd, scale),
            bill_after=scale.usd(now),
            saved_usd=saved_usd,
        )
    span = whole.range.cost_usd if whole.range and _range(audit, whole) else None
    after = span and Bounds(max(levels[0] - span.high * factor, 0), max(levels[0] - span.low * factor, 0))
    bill_today = basis.floor(before) + scale.usd(printed[0])
    return Route(title, basis.start(audit), bill_today, steps, list(map(float, printed)), whole, after)


def _range(
    audit: AuditFacts, of: Savings, printed_usd: float | None = None, scale: Scale | None = None
) -> str:
    """Two digits, unless they would leave the saving, as it is printed, outside its own range."""
    spread = basis.of(audit, of).range
    span = spread.cost_usd if spread else None
    if span is None or usd(span.low) == usd(span.high):
        return ""
    if scale and printed_usd and not float(f"{span.low:.2g}") <= printed_usd <= float(f"{span.high:.2g}"):
        return saving_span(Bounds(min(span.low, printed_usd), max(span.high, printed_usd)), scale.usd)
    return saving_span(span)


def _ranged(size: str, span: str) -> str:
    """Beside its saving, a range need not repeat the verb."""
    return span and f"range {span.removeprefix(size.partition(' ')[0] + ' ')}"


def _time(of: Savings) -> str:
    share = of.wall_share or 0.0
    if abs(share) < _NOTABLE_TIME_SHARE:
        return ""
    return f"{percent(abs(share))} {'faster' if share > 0 else 'slower'}"
