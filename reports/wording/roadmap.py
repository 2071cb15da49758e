"""The roadmap's text and tables.

Figures are rounded so that each row's printed saving equals the difference between the printed bills.
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from msgspec.structs import replace

from gates.words import listed
from reports.audit.document import AuditFacts, RoadmapStep
from reports.audit.savings import Action, Bounds, Savings
from reports.numbers import Formatter, count, known, percent, saving
from reports.wording import basis, savings, trial
from reports.wording.common import Table, capital, sentences
from reports.wording.totals import plan_steps

COUNTED, ESTIMATED = "counted", "estimated"
OTHER_OPTIONS = "Other options, each priced alone"
APART = "It starts from today's bill, and does not follow the plan you asked for."
_MEANINGS = {
    COUNTED: "Counted steps are arithmetic on the logs.",
    ESTIMATED: "Measure estimated steps first, since the model may act differently.",
    "measured": "A measured step applies a trial's result to this bill, with its 95% interval as the range.",
}
_UNTESTABLE = "In estimated steps, the model may act differently."
_NOTABLE_TIME_SHARE = 0.05


class ShownStep(NamedTuple):
    """One step of a roadmap or plan, formatted for a report."""

    title: str
    basis: str  # counted, estimated or measured
    saving: str  # such as "saves $5.46", on top of the steps before
    time: str  # such as "26% faster"; empty where it hardly changes
    bill_after: str
    certainty: str  # sentences on the step's likely range and the size of its trial
    setting: str = ""  # what to set; backticks mark code
    detail: str = ""
    notes: tuple[str, ...] = ()  # the evidence for the saving, and what it leaves out
    saved_usd: float | None = None  # rounded as printed


class Route(NamedTuple):
    """A roadmap or plan ready to print: today's bill, each step, and the bill after each."""

    title: str
    start: str  # the label of the bill before any step, such as "Today"
    bill_today: str
    steps: list[ShownStep]
    # The bill today and after each step, rounded as printed; empty if the cost is unknown.
    levels_usd: list[float]
    savings: Savings  # of all the steps, over all runs
    after_usd: Bounds | None  # the likely range of the bill after the last step
    is_given: bool = False  # true for a plan that the user gave


def recommended(audit: AuditFacts) -> Route | None:
    """Return the roadmap ready to print, or `None` if no change is recommended.

    For an older audit that was saved without a roadmap, the plan is returned as a single step.
    """
    if audit.roadmap.steps:
        return _route(audit, "The roadmap", audit.roadmap.steps, audit.roadmap.savings)
    is_old = audit.plan.collapse and not audit.plan.changes
    return _of_plan(audit, "The plan") if is_old and audit.plan.search != "given" else None


def given(audit: AuditFacts) -> Route | None:
    """Return the plan that the user gave as a single step, or `None` if there is no such plan.

    The roadmap is independent of this plan.
    """
    plan = audit.plan
    is_given = plan.search == "given" and (plan.collapse or plan.models or plan.changes)
    route = _of_plan(audit, "The plan you asked for") if is_given else None
    return route and route._replace(is_given=True)


def nothing_to_do(audit: AuditFacts, before_options: str = "The appendix prices") -> str:
    """Say that no change is worth recommending. Return "" if one is, or if the bill is not split by cause.

    `before_options` starts a sentence that counts the other priced changes: "The appendix prices 3 other
    options."
    """
    if not audit.bill.causes or recommended(audit):
        return ""
    options = len(audit.actions)
    return sentences(
        "No change that we can recommend saves 1% of the bill or 5% of the time, beyond sampling error",
        f"{before_options} {count(options, 'other option')}" if options else None,
    )


def other_options(audit: AuditFacts) -> list[Action]:
    """Return the changes that were priced one by one but are not roadmap steps.

    Their savings are scaled to the report's period, such as a month.
    """
    taken = {step.title for step in audit.roadmap.steps}
    others = (action for action in audit.actions if action.title not in taken)
    return [replace(action, savings=basis.of(audit, action.savings)) for action in others]


def basis_of(needs_eval: bool) -> str:
    return ESTIMATED if needs_eval else COUNTED


def effect(audit: AuditFacts, step: ShownStep) -> str:
    """Word a step's saving, such as "Saves $4.17 over 18 runs", with its time and likely range."""
    size = capital(f"{step.saving} {basis.period(audit)}")
    return sentences(size, step.time and f"Runs would be {step.time}", step.certainty)


def table(route: Route) -> Table:
    rows = [
        [
            f"{number}. {step.title} ({step.time})" if step.time else f"{number}. {step.title}",
            step.basis,
            step.saving,
            step.bill_after,
        ]
        for number, step in enumerate(route.steps, 1)
    ]
    floor, _, figure = route.bill_today.rpartition(" ")
    start = [", ".join(filter(None, [route.start, floor])), "", "", figure]
    notes = ("", *(step.certainty for step in route.steps))
    return Table(["Step", "Basis", "Saving", "Bill after"], [start, *rows], (2, 3), notes)


def total(audit: AuditFacts, route: Route) -> str:
    """Word the saving of all the steps and its range, such as "In all it saves $25.87 over 18 runs"."""
    whole, has_several = basis.of(audit, route.savings), len(route.steps) > 1
    chance = "Other runs like these could show the opposite" if whole.could_be_chance else None
    if not route.levels_usd:
        summary = savings.summary(whole)
        return sentences(f"In all, estimated {basis.span(audit)}: {summary[0].lower()}{summary[1:]}", chance)
    saved_usd = route.levels_usd[0] - route.levels_usd[-1]
    share = f" ({percent(abs(whole.cost_share))})" if whole.cost_share else ""
    size = saving(saved_usd, basis.money(audit))
    size = (
        size.replace(" ", " an estimated ") if any(step.basis == ESTIMATED for step in route.steps) else size
    )
    # The time of a single step is in its row, and the total would only repeat it with another figure.
    timed = sum(bool(step.time) for step in route.steps)
    return sentences(
        f"In all it {size} {basis.period(audit)}{share}" if saved_usd else "The bill hardly changes",
        savings.likely_sentence(whole, basis.money(audit)) if has_several else None,
        chance,
        f"Runs would be {_time(whole)}" if _time(whole) and timed != 1 else None,
    )


def caveats(audit: AuditFacts, route: Route) -> list[str]:
    """Return the sentences that a reader must see before acting on a roadmap or plan.

    Lesser notes belong in the appendix.
    """
    saved, bases = basis.of(audit, route.savings), {step.basis for step in route.steps}
    if route.is_given:
        lines = [
            savings.unlogged(saved.unlogged_uses),
            *audit.plan.caveats,
            savings.shared_instructions(saved),
            savings.findings(saved),
        ]
    else:
        lines = [APART if given(audit) else "", *(step.caveat for step in audit.roadmap.steps)]
        if saved.evidence != ["untested"] or not route.steps[1:]:  # otherwise the total says so
            lines.append(_borrowed(audit.roadmap.steps))
    if audit.plan.collapse and saved.tokens and saved.likely is None:  # an earlier release saved the audit
        lines.append(savings.word_finding("collapse"))
    if route.is_given or not given(audit):
        trials = [audit.plan.trial] if route.is_given else [step.trial for step in audit.roadmap.steps]
        too_small = {size.too_small_to_test for size in trials if size}
        meanings = _MEANINGS | ({ESTIMATED: _UNTESTABLE} if too_small == {True} else {})
        lines += [meaning for name, meaning in meanings.items() if name in bases]
    return [line for line in (savings.overflow(saved), *lines) if line]


def _borrowed(steps: Sequence[RoadmapStep]) -> str:
    """Return a sentence naming the steps whose likely range comes from trials of other kinds of change."""
    numbers = [str(at) for at, step in enumerate(steps, 1) if "untested" in step.savings.evidence]
    if not numbers:
        return ""
    which = f"ranges of steps {listed(numbers)} come" if numbers[1:] else f"range of step {numbers[0]} comes"
    return f"The {which} from trials of other changes."


def _of_plan(audit: AuditFacts, title: str) -> Route | None:
    plan = audit.plan
    if not basis.today(audit).runs:
        return None
    needs_eval = not plan.changes or any(spec.needs_eval for spec in audit.planned_changes())
    words = "; ".join(step.rstrip(".") for step in plan_steps(plan))
    step = RoadmapStep("", needs_eval, None, plan.after, title=words, savings=plan.savings)
    return _route(audit, title, [step], plan.savings)


def _route(audit: AuditFacts, title: str, found: Sequence[RoadmapStep], whole: Savings) -> Route:
    """Format the steps `found`, with the bill after each. `whole` is the saving of all the steps together."""
    before, factor = basis.today(audit), basis.factor(audit)
    levels = [before.cost_usd * factor] if known(before.cost_usd) else []
    for step in found:
        saved_usd = step.savings.cost_usd
        levels = [*levels, levels[-1] - saved_usd * factor] if levels and known(saved_usd) else []
    money = basis.money(audit)
    steps = [_shown(step, basis.of(audit, step.savings), money) for step in found]
    if not levels:
        return Route(title, basis.start(audit), "unknown", steps, [], whole, None)
    # The savings are rounded, and the bills follow from them, so that a saving reads alike everywhere.
    scale = basis.scale(audit)
    printed = [scale.round(levels[0])]
    for at, (was, now) in enumerate(pairwise(levels)):
        saved = scale.round(was - now)
        printed.append(max(printed[-1] - saved, scale.round(0)))
        steps[at] = steps[at]._replace(
            saving=saving(was - now, money),
            bill_after=scale.usd(printed[-1]),
            saved_usd=float(saved),
        )
    span = whole.likely.cost_usd if whole.likely and savings.likely(whole) else None
    after = span and Bounds(max(levels[0] - span.high * factor, 0), max(levels[0] - span.low * factor, 0))
    bill_today = basis.floor(before) + scale.usd(printed[0])
    return Route(title, basis.start(audit), bill_today, steps, list(map(float, printed)), whole, after)


def _shown(step: RoadmapStep, saved: Savings, money: Formatter) -> ShownStep:
    likely = savings.likely(saved, money)
    return ShownStep(
        step.title,
        step.basis if step.needs_eval else COUNTED,  # an audit from release 1.1 has no `basis`
        savings.brief(saved),
        _time(saved),
        "unknown",
        sentences(likely and f"Likely: {likely}", trial.size(step.trial)),
        step.setting,
        step.detail,
        tuple(filter(None, [savings.findings(saved), *savings.caveats(saved)])),
    )


def _time(of: Savings) -> str:
    share = of.wall_share or 0.0
    if abs(share) < _NOTABLE_TIME_SHARE:
        return ""
    return f"{percent(abs(share))} {'faster' if share > 0 else 'slower'}"
