"""The decision: what to do with the boundaries, and what the roadmap saves. It is as sure as its evidence."""

from collections.abc import Sequence

from gates.words import listed
from reports.audit.document import AuditFacts, Boundary
from reports.audit.stakes import WORTH_A_TRIAL_SHARE, Stake, Stakes, Stance
from reports.numbers import count, percent
from reports.wording.common import capital
from reports.wording.decision import roadmap_words
from reports.wording.decision.amounts import bill, effect, sized, spending, thin_runs
from reports.wording.decision.boundary_words import children, join, kept, some_of, to_settle, what_they_buy


def on_traces(stance: Stance, audit: AuditFacts, stakes: Stakes) -> tuple[str, str]:
    if stance == "description_only":
        return _from_design(audit.boundaries, "source" if audit.source else "description")
    if stance == "given":
        return _on_choice(audit)
    cut, steps, planned = roadmap_words.cut(audit), audit.roadmap.steps, _planned(audit)
    drawbacks = roadmap_words.drawbacks(audit)
    if stance == "no_subagent":
        headline = f"{capital(cut)}." if cut else f"There is no subagent to audit: {spending(audit)}."
        detail = drawbacks
    elif stance == "collapse":
        first_caveat = next((code for boundary in planned for code in boundary.provisional_codes), None)
        drawbacks = roadmap_words.drawbacks(
            audit, time_is_said=len(steps) == 1, assumption_is_said=first_caveat == "other_assumption"
        )
        headline = _collapse(audit)
        detail = join(drawbacks, _provisional(planned), kept(audit.boundaries), _open(_unknown(audit)))
    elif stance == "trial":
        headline, detail = _trial(audit, stakes.best)
        # The larger sum leads. The two may overlap, so they are offered as a choice.
        if sum(step.savings.worth for step in steps if step.kind != "model") > stakes.best.savings.worth:
            headline, detail = f"{capital(cut)}.", join(drawbacks, headline, detail)
        elif cut:  # the drawbacks belong beside the roadmap's figure
            instead = f"With the boundaries as they are, {roadmap_words.cut(audit, as_advice=False)}."
            detail = join(detail, instead, drawbacks)
    else:
        headline, detail = _no_collapse(audit, stakes, is_too_early=stance == "too_early")
        detail = join(drawbacks, detail)
    return headline, join(detail, roadmap_words.where_it_goes(audit), roadmap_words.steps(audit))


def _unknown(audit: AuditFacts) -> list[Boundary]:
    return [boundary for boundary in audit.boundaries if boundary.verdict == "unknown"]


def _of(stake: Stake, audit: AuditFacts) -> list[Boundary]:
    return [boundary for boundary in audit.boundaries if boundary.edge in stake.edges]


def _no_collapse(audit: AuditFacts, stakes: Stakes, *, is_too_early: bool) -> tuple[str, str]:
    boundaries, cut, unknown = audit.boundaries, roadmap_words.cut(audit), _unknown(audit)
    yours = "your subagent" if len({each.child for each in boundaries}) == 1 else "your subagents"
    collapsing = _collapsing_all(audit, stakes, names_the_bill=not cut)
    barred = f"The plan leaves out {audit.plan.left_out[0]}" if audit.plan.left_out else ""
    if is_too_early:
        if cut:
            return f"{capital(cut)}.", join(
                f"It is too early to decide on {yours}: {collapsing}.", to_settle(unknown)
            )
        return f"Too early to decide on {some_of(unknown, boundaries)}: {collapsing}.", to_settle(unknown)
    is_firm = stakes.every.savings.is_sure_loss or all(
        each.verdict == "keep" and not each.provisional for each in boundaries
    )
    keep = f"Keep {yours}" + " for now" * (not is_firm and stakes.fits)
    rest = barred, _open(unknown), _worth_trying(stakes.best, audit)
    if cut and len(unknown) == len(boundaries):  # no gate is settled, and only the cost speaks
        return f"{capital(cut)}.", join(f"Do not collapse {yours}: {collapsing}.", *rest)
    if cut:
        return f"{keep}, and {cut}.", join(f"{capital(collapsing)}.", *rest)
    if stakes.every.savings.is_sure_loss and not audit.plan.collapse:
        keep = f"Do not collapse {yours}"
    return f"{keep}: {collapsing}.", join(kept(boundaries), *rest)


def _collapse(audit: AuditFacts) -> str:
    which = some_of(_planned(audit), audit.boundaries)
    (step,) = (each for each in audit.roadmap.steps if each.kind == "collapse")
    is_alone = len(audit.roadmap.steps) == 1
    if step.savings.is_sure_gain and not any(each.provisional for each in _planned(audit)):
        return (
            f"Collapse {which}: {effect(step.savings, audit)}."
            if is_alone
            else f"Collapse {which}, and {roadmap_words.cut(audit)}."
        )
    if is_alone:
        return f"Try collapsing {which}: probably {effect(step.savings, audit)}."
    return f"Try collapsing {which}: {roadmap_words.cut(audit, as_advice=False)}."


def _trial(audit: AuditFacts, best: Stake) -> tuple[str, str]:
    """The verdicts do not call for this collapse, or it lies within sampling error, yet much is at stake."""
    which, savings = some_of(_of(best, audit), audit.boundaries), best.savings
    could_save = f"could save {sized(savings, audit)} of {bill(audit, savings)}"
    unknown = [each for each in _of(best, audit) if each.verdict == "unknown"]
    if len(unknown) == len(_of(best, audit)):
        return f"Too early to decide on {which}: collapsing {could_save}.", to_settle(unknown)
    chance = "That lies within sampling error, so add runs." if savings.could_be_chance else ""
    price = what_they_buy(_of(best, audit))
    return f"Collapsing {which} is worth a trial: it {could_save}.", join(price, chance, _open(unknown))


def _worth_trying(best: Stake, audit: AuditFacts) -> str:
    """Where only the cheap end of the range saves."""
    span, before_usd = best.savings.range and best.savings.range.cost_usd, audit.plan.before.cost_usd
    failing = [each for each in _of(best, audit) if each.verdict in ("collapse", "keep_for_cost")]
    if not span or not before_usd or not failing or span.high < WORTH_A_TRIAL_SHARE * before_usd:
        return ""
    return (
        f"If the model took fewer steps in one context, collapsing {children(_of(best, audit))} could save "
        f"up to {percent(span.high / before_usd)}, so it is worth a trial."
    )


def _from_design(boundaries: Sequence[Boundary], read: str) -> tuple[str, str]:
    if not boundaries:
        return ("The description has no boundary.", "List each agent's subagents under delegates.")
    passing = [each for each in boundaries if each.verdict == "keep"]
    which = some_of(passing, boundaries) if passing else "no boundary"
    rest = "Compression, containment and every cost need traces, or a workload for each agent."
    claim = f"permissions justify {which}"
    if not passing and any(each.gates.permission.status == "unknown" for each in boundaries):
        claim = "it is not known whether permissions justify any boundary"
    return (f"By the {read} alone, {claim}.", join(kept(boundaries), rest))


def _on_choice(audit: AuditFacts) -> tuple[str, str]:
    plan, planned = audit.plan, _planned(audit)
    if not plan.changes:
        return f"With nothing collapsed, {spending(audit)}.", ""
    parts = (
        [f"collapsing {some_of(planned, audit.boundaries) if planned[1:] else planned[0].child}"]
        if planned
        else []
    )
    parts += [f"running {agent} on {model}" for agent, model in plan.models.items()]
    if not all(spec.kind in ("collapse", "model") for spec in audit.planned_changes()):
        parts = plan.titles if len(plan.titles) == 1 else [f"these {len(plan.titles)} changes"]
    hedge = "" if plan.savings.tokens is None or plan.savings.is_settled else "probably "
    objections = ["This plan is unsafe."] if plan.unsafe else []
    if against := [each for each in planned if each.verdict == "keep"]:
        objections.append(f"This goes against the verdict to keep {children(against)}.")
    return (f"{capital(listed(parts, most=3))}: {hedge}{effect(plan.savings, audit)}.", join(*objections))


def _collapsing_all(audit: AuditFacts, stakes: Stakes, *, names_the_bill: bool) -> str:
    savings = stakes.every.savings
    if savings.tokens is None:
        return "the traces are too thin to price a collapse" + f", and {spending(audit)}" * names_the_bill
    collapsing = (
        "collapsing it" if len({each.child for each in audit.boundaries}) == 1 else "collapsing them all"
    )
    would = "would" if savings.is_settled else "would probably"
    beside = " a month" * bool(audit.runs_per_month) + thin_runs(audit, savings)
    adds = f"add {sized(savings, audit)}{f' to {bill(audit, savings)}' if names_the_bill else beside}"
    if savings.overflow_runs and (savings.worth < 0 or not stakes.fits):
        # Forced compactions trim the context, so an overflow can look cheap for the wrong reason.
        runs = f"{savings.overflow_runs:,} of {count(audit.totals.runs, 'run')}"
        overflow = (
            f"force a compaction in {runs}" if stakes.fits else f"overflow the context window in {runs}"
        )
        return f"{collapsing} {would} {f'{adds}, and ' * (savings.worth < 0)}{overflow}"
    if savings.worth < 0:
        return f"{collapsing} {would} {adds}"
    if savings.runs_not_replayed and savings.share < WORTH_A_TRIAL_SHARE:
        return f"{collapsing} {would} save {sized(savings, audit)} of {bill(audit, savings)}"
    if savings.share < WORTH_A_TRIAL_SHARE:
        return f"{collapsing} would change {bill(audit, savings)} by only {percent(savings.share)}"
    saves = f"save {sized(savings, audit)} of {bill(audit, savings)}"
    return f"{collapsing} {would} {saves}, but put permissions together that should stay apart"


def _provisional(planned: Sequence[Boundary]) -> str:
    doubted = [each for each in planned if each.provisional]
    if not doubted:
        return ""
    which = "" if len(planned) == 1 else f" for {doubted[0].child}" + " and others" * bool(doubted[1:])
    return f"This is provisional{which}: {doubted[0].provisional[0]}."


def _open(unknown: Sequence[Boundary]) -> str:
    which = unknown[0].child if len(unknown) == 1 else count(len(unknown), "boundary", "boundaries")
    return f"There is no verdict yet on {which}." if unknown else ""


def _planned(audit: AuditFacts) -> list[Boundary]:
    edges = {(edge.parent, edge.child) for edge in audit.plan.collapse}
    return [each for each in audit.boundaries if (each.parent, each.child) in edges]
