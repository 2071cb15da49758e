"""The decision, in a sentence with money in it."""

from collections.abc import Sequence

from auditor.study.headline.amounts import amount, bill, effect, is_sure_loss, spending
from auditor.study.headline.stakes import Stakes
from gates.words import briefly, listed
from reports.audit.document import Audit, Boundary, Decision
from reports.audit.savings import Savings
from reports.numbers import count, percent, usd
from reports.wording.common import capital

_SLIGHT_SHARE = 0.01  # of the bill: a smaller saving is no headline
_DOUBTFUL_SHARE = 0.05  # nor is a smaller one that other runs could turn into a loss


def decide(audit: Audit, stakes: Stakes) -> Decision:
    """`audit` lacks only its decision."""
    boundaries, plan = audit.boundaries, audit.plan
    if not audit.totals.runs:
        return _from_design(boundaries)
    if plan.search == "given":
        return _on_choice(audit)
    if not boundaries:
        return Decision(f"There is no subagent to audit: {spending(audit)}.", _other_remedy(audit))
    unknown = [each for each in boundaries if each.verdict == "unknown"]
    if plan.collapse and _is_worth_saying(plan.savings):
        planned = _planned(audit)
        headline = f"Collapse {_some_of(planned, boundaries)}: {effect(plan.savings, audit)}."
        detail = _provisional(planned), _kept(boundaries), _open(unknown, audit, stakes), _other_remedy(audit)
        return Decision(headline, _join(*detail))
    in_the_dark = len(unknown) == len(boundaries) and not all(is_sure_loss(each.savings) for each in unknown)
    if in_the_dark or _is_worth_saying(stakes.promising):
        headline = (
            f"Too early to decide on {_some_of(unknown, boundaries)}: {_stake(unknown, audit, stakes)}."
        )
        return Decision(headline, _join(_to_settle(unknown), _kept(boundaries), _other_remedy(audit)))
    inlining_all = _inlining_all(audit, stakes.every)
    if plan.collapse:
        best = f"the best collapse saves {percent(plan.savings.share)}"
        headline = f"There is little to gain: {best}, and {inlining_all}."
    else:
        noun = "subagent" if len({each.child for each in boundaries}) == 1 else "subagents"
        headline = f"Do not collapse your {noun}: {inlining_all}."
    barred = f"The plan leaves out {plan.left_out[0]}" if plan.left_out and not plan.collapse else ""
    reason = _other_remedy(audit) or _kept(boundaries)
    return Decision(headline, _join(reason, barred, _open(unknown, audit, stakes)))


def _is_worth_saying(savings: Savings) -> bool:
    return savings.share >= (_DOUBTFUL_SHARE if _could_lose(savings) else _SLIGHT_SHARE)


def _could_lose(savings: Savings) -> bool:
    span = (savings.interval.cost_usd or savings.interval.tokens) if savings.interval else None
    return span is not None and span.low < 0


def _from_design(boundaries: Sequence[Boundary]) -> Decision:
    if not boundaries:
        return Decision("The description has no boundary.", "List each agent's subagents under delegates.")
    kept = [each for each in boundaries if each.verdict == "keep"]
    which = _some_of(kept, boundaries) if kept else "no boundary"
    rest = "Compression, containment and every cost need traces."
    return Decision(f"By the description alone, permissions justify {which}.", _join(_kept(boundaries), rest))


def _on_choice(audit: Audit) -> Decision:
    plan, planned = audit.plan, _planned(audit)
    parts = (
        [f"collapsing {_some_of(planned, audit.boundaries) if planned[1:] else planned[0].child}"]
        if planned
        else []
    )
    parts += [f"running {agent} on {model}" for agent, model in plan.models.items()]
    if not parts:
        return Decision(f"With nothing collapsed, {spending(audit)}.")
    choice = listed(parts, most=3)
    objections = ["This plan is unsafe."] if plan.unsafe else []
    if kept := [each for each in planned if each.verdict == "keep"]:
        objections.append(f"This goes against the verdict to keep {_children(kept)}.")
    return Decision(f"{capital(choice)}: {effect(plan.savings, audit)}.", _join(*objections))


def _inlining_all(audit: Audit, savings: Savings) -> str:
    if savings.tokens is None:
        return f"the traces are too thin to price a collapse, and {spending(audit)}"
    them = "it" if len({each.child for each in audit.boundaries}) == 1 else "them"
    inlining = "inlining it" if them == "it" else "inlining them all"
    adds = f"add {amount(savings)} to {bill(audit, savings)}"
    if savings.overflow_runs:
        # Forced compactions trim the context, so an overflow can look cheap for the wrong reason.
        runs = count(audit.coverage.detail_runs, "run")
        overflow = f"pass the context window in {savings.overflow_runs:,} of {runs}"
        return f"{inlining} would {f'{adds}, and ' * (savings.worth < 0)}{overflow}"
    if savings.worth < 0:
        return f"{inlining} would {adds}"
    kept = any(each.verdict == "keep" for each in audit.boundaries)
    price = f", and give up what the gates show {them} to be for" * kept
    return f"{inlining} would save {amount(savings)} of {bill(audit, savings)}{price}"


def _provisional(planned: Sequence[Boundary]) -> str:
    doubted = [each for each in planned if each.provisional]
    if not doubted:
        return ""
    which = "" if len(planned) == 1 else f" for {doubted[0].child}" + " and others" * bool(doubted[1:])
    return f"This is provisional{which}: {doubted[0].provisional[0]}."


def _open(unknown: Sequence[Boundary], audit: Audit, stakes: Stakes) -> str:
    if not unknown:
        return ""
    which = unknown[0].child if len(unknown) == 1 else count(len(unknown), "boundary", "boundaries")
    return f"There is no verdict yet on {which}: {_stake(unknown, audit, stakes)}."


def _stake(unknown: Sequence[Boundary], audit: Audit, stakes: Stakes) -> str:
    promising = stakes.promising_boundaries
    if (savings := stakes.promising).worth > 0:
        which = "collapsing" if promising == len(unknown) else f"collapsing {promising} of them"
        monthly_usd = savings.cost_per_month_usd
        monthly = "" if monthly_usd is None else f", about {usd(monthly_usd)} a month"
        return f"{which} could save {amount(savings)} of {bill(audit, savings)}{monthly}"
    if (savings := stakes.unknown).worth < 0:
        return f"inlining would add {amount(savings)} to {bill(audit, savings)}"
    if savings.tokens is not None:
        return "none is cheaper inlined on its own"
    return "the traces are too thin to say what is at stake"


def _to_settle(unknown: Sequence[Boundary]) -> str:
    steps = list(dict.fromkeys(step for each in unknown for step in each.to_settle))
    if len(steps) > 1 and all(each.gates.compression.status != "unknown" for each in unknown):
        return "To settle it, describe the agents and their tools; boundary-audit init drafts a description."
    if len(unknown) > 1 and all(each.gates.compression.status == "unknown" for each in unknown):
        return "To settle it, add the subagents' own logs, with token usage."
    return f"To settle it, {steps[0][0].lower()}{steps[0][1:]}" if steps else ""


def _kept(boundaries: Sequence[Boundary]) -> str:
    kept = [each for each in boundaries if each.verdict in ("keep", "keep_for_cost")]
    elsewhere = {each.child for each in boundaries if each.verdict in ("collapse", "unknown")}
    names = [each.child + f" (under {each.parent})" * (each.child in elsewhere) for each in kept]
    if len(kept) != 1:
        return f"Keep {briefly(list(dict.fromkeys(names)))}." if kept else ""
    child, reason = kept[0].child, kept[0].reason
    subject = next((start for start in (f"{child} ", "It ") if reason.startswith(start)), None)
    return f"Keep {names[0]}: it {reason.removeprefix(subject)}" if subject else f"Keep {names[0]}. {reason}"


def _other_remedy(audit: Audit) -> str:
    best = next(iter(audit.actions), None)
    if best is None or best.kind == "collapse" or best.savings.share < 2 * _SLIGHT_SHARE:
        return ""
    title = best.title[0].lower() + best.title[1:]
    monthly_usd = best.savings.cost_per_month_usd
    money = amount(best.savings) if monthly_usd is None else f"about {usd(monthly_usd)} a month"
    doubt = " and is within sampling error" if _could_lose(best.savings) else ""
    return f"The largest saving is to {title} ({money}), which needs an eval first{doubt}."


def _some_of(some: Sequence[Boundary], boundaries: Sequence[Boundary]) -> str:
    if len(boundaries) == 1:
        return some[0].child
    noun = "subagents" if len({each.child for each in boundaries}) == len(boundaries) else "boundaries"
    if len(some) < len(boundaries):
        return f"{len(some)} of {len(boundaries)} {noun}"
    return f"both {noun}" if len(some) == 2 else f"all {len(some)} {noun}"


def _children(boundaries: Sequence[Boundary]) -> str:
    return briefly(list(dict.fromkeys(each.child for each in boundaries)))


def _planned(audit: Audit) -> list[Boundary]:
    edges = {(edge.parent, edge.child) for edge in audit.plan.collapse}
    return [each for each in audit.boundaries if (each.parent, each.child) in edges]


def _join(*sentences: str) -> str:
    return " ".join(filter(None, sentences))
