"""A design or an addition in words. Every figure is for one run, and says that it is assumed."""

from collections import defaultdict
from functools import partial

from gates.words import listed
from reports.audit.assumed import Assumed, AssumedAgent, AssumedBoundary, Figure, TurningPoint
from reports.audit.document import Audit
from reports.numbers import UNKNOWN, Formatter, between, number, percent, saving, saving_span, tokens, usd
from reports.wording import basis
from reports.wording.common import VERDICTS, Section, Table, arrow, capital, sentences

level_usd = partial(usd, digits=3)

LIMITS = (
    "Every figure is assumed: it comes from runs that were made from the workloads, with each range at its "
    "middle. Time is not priced, and no agent is taken to fail."
)
_COLUMNS = {
    "turns": "Turns",
    "instructions_tokens": "Instructions",
    "brief_tokens": "Brief",
    "reads_tokens": "Reads",
    "shared_tokens": "Shared",
    "reports_tokens": "Reports",
}
_THEN = {
    "keep": "keep {child} if",
    "keep_for_cost": "keep {child} for cost if",
    "collapse": "collapse {child} if",
    "unknown": "no gate justifies {child} if",
}
_WHEN = {
    "per_run": "{agent} runs {more} {value} times a run",
    "turns": "{agent} takes {more} {value} turns",
    "instructions_tokens": "{agent} has instructions of {over} {value} tokens",
    "common_tokens": "{agent} has {over} {value} tokens of its parent's instructions",
    "warm_tokens": "{agent} finds {over} {value} tokens in the cache",
    "brief_tokens": "{agent} gets a brief of {over} {value} tokens",
    "reads_tokens": "{agent} reads {over} {value} tokens",
    "shared_tokens": "{agent} shares {over} {value} tokens with its parent",
    "writes_tokens": "{agent} writes {over} {value} tokens on the way",
    "reports_tokens": "{agent} reports {over} {value} tokens",
}


def figure(found: Figure | None, unit: Formatter = level_usd) -> str:
    if found is None:
        return UNKNOWN
    middle, ends = unit(found.value), between(found.low, found.high, unit)
    return middle if ends == middle else f"{middle} ({ends})"


def run_size(assumed: Assumed) -> str:
    if assumed.cost_per_run_usd:
        return f"costs {figure(assumed.cost_per_run_usd)}"
    return f"takes {figure(assumed.tokens_per_run, tokens)} tokens"


def turning_point(point: TurningPoint, child: str, *, is_named: bool = False) -> str:
    more, over = ("more than", "over") if point.side == "above" else ("fewer than", "under")
    when = _WHEN[point.key].format(
        agent="it" if point.agent == child else point.agent,
        more=more,
        over=over,
        value=number(point.value, digits=3),
    )
    then = capital(_THEN[point.verdict]).format(child=child if is_named else "it")
    return f"{then} {when}{', which is within the assumed range' * point.in_range}."


def hangs_on(boundary: AssumedBoundary) -> str:
    said = [turning_point(each, boundary.child) for each in boundary.turns_at]
    if not boundary.is_firm and not any(each.in_range for each in boundary.turns_at):
        said.append("It also turns if several assumptions are at the ends of their ranges.")
    return " ".join(said)


def addition(audit: Audit) -> str:
    """Say what the agents that are added by assumption would cost, for the top of a report on traces."""
    assumed = audit.assumed
    if not assumed or not assumed.added:
        return ""
    size = figure(assumed.cost_per_run_usd)
    if not assumed.cost_per_run_usd:
        size = f"{figure(assumed.tokens_per_run, tokens)} tokens"
    share = f", {percent(assumed.cost_share)} of today's bill" if assumed.cost_share else ""
    return f"As assumed, adding {listed(assumed.added, 4)} adds {size} to a run{share}."


def sections(audit: Audit) -> list[Section]:
    if not (assumed := audit.assumed):
        return []
    monthly = (
        f"A month: {figure(assumed.cost_per_month_usd, basis.money(audit))}, as assumed."
        if assumed.cost_per_month_usd
        else ""
    )
    title = "The addition" if assumed.added else "The design"
    has_defaults = any(its.basis == "default" for each in assumed.agents for its in each.workload.values())
    return [
        Section(
            f"{title}, as assumed",
            [_costs(assumed), _workloads(assumed)],
            [
                addition(audit),
                _plan(audit, assumed),
                monthly,
                "* A default, since the description leaves it out." * has_defaults,
                *assumed.notes,
            ],
        ),
        Section(
            "What the assumed verdicts hang on",
            [_savings(assumed)],
            _hanging(assumed),
        ),
    ]


def _costs(assumed: Assumed) -> Table:
    rows = [
        [each.name, each.model or UNKNOWN, number(each.crossings_per_run), figure(each.cost_per_run_usd)]
        for each in assumed.agents
    ]
    rows.append(["Added in all" if assumed.added else "All", "", "", figure(assumed.cost_per_run_usd)])
    return Table(["Agent", "Model", "Times a run", "Cost a run (assumed)"], rows, (2, 3))


def _plan(audit: Audit, assumed: Assumed) -> str:
    if assumed.plan_saving_per_run_usd is None or not assumed.cost_per_run_usd:
        return ""
    return (
        f"After the plan a run costs {level_usd(audit.plan.after.cost_per_run_usd)}. That "
        f"{saving(assumed.plan_saving_per_run_usd, level_usd)} "
        f"(range: {saving_span(assumed.plan_saving_range_usd, level_usd)})."
    )


def _hanging(assumed: Assumed) -> list[str]:
    """Say which assumptions each boundary's verdict depends on.

    Boundaries with the same text share a line.
    """
    stories = defaultdict(list)
    for each in assumed.boundaries:
        story = sentences(each.reason if assumed.added else "", hangs_on(each))
        stories[story].append(each.child)
    return [f"{listed(list(dict.fromkeys(names)), 6)}: {story}" for story, names in stories.items() if story]


def _workloads(assumed: Assumed) -> Table:
    rows = [[each.name, *(_assumption(each, key) for key in _COLUMNS)] for each in assumed.agents]
    return Table(["Workload", *_COLUMNS.values()], rows, tuple(range(1, len(_COLUMNS) + 1)))


def _assumption(agent: AssumedAgent, key: str) -> str:
    if not (found := agent.workload.get(key)):
        return ""
    ends = dict.fromkeys(number(each, digits=3) for each in (found.low, found.high))
    return "–".join(ends) + "*" * (found.basis == "default")


def _savings(assumed: Assumed) -> Table:
    rows = [
        [
            arrow(each.parent, each.child),
            VERDICTS[each.verdict],
            usd(each.saving_per_run_usd),
            between(span.low, span.high) if (span := each.saving_range_usd) else "",
        ]
        for each in assumed.boundaries
        if each.saving_per_run_usd is not None or assumed.added
    ]
    return Table(["Boundary", "Verdict", "Collapsing saves", "Range, a run"], rows, (2, 3))
