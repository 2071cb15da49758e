"""The report's text for a design, or for added agents, priced from assumed workloads.

Figures are for one run unless they say otherwise, and are labelled as assumed.
"""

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
    """Format an estimate with its bounds, such as "$1.20 ($0.80 to $2.10)". `None` is "unknown"."""
    if found is None:
        return UNKNOWN
    middle, ends = unit(found.value), between(found.low, found.high, unit)
    return middle if ends == middle else f"{middle} ({ends})"


def run_size(assumed: Assumed) -> str:
    if assumed.cost_per_run_usd:
        return f"costs {figure(assumed.cost_per_run_usd)}"
    return f"takes {figure(assumed.tokens_per_run, tokens)} tokens"


def turning_point(point: TurningPoint, child: str, *, is_named: bool = False) -> str:
    """Return a sentence on the value of an assumption at which the verdict on `child` changes.

    The sentence calls the child "it", unless `is_named`.
    """
    more, over = ("more than", "over") if point.side == "above" else ("fewer than", "under")
    when = _WHEN[point.key].format(
        agent="it" if point.agent == child else point.agent,
        more=more,
        over=over,
        value=number(point.value, digits=3),
    )
    then = capital(_THEN[point.verdict]).format(child=child if is_named else "it")
    return f"{then} {when}{', which is within the assumed range' if point.in_range else ''}."


def hangs_on(boundary: AssumedBoundary) -> str:
    """Return sentences on the assumptions that would change a boundary's verdict."""
    lines = [turning_point(point, boundary.child) for point in boundary.turns_at]
    if not boundary.is_firm and not any(point.in_range for point in boundary.turns_at):
        lines.append("It also turns if several assumptions are at the ends of their ranges.")
    return " ".join(lines)


def addition(audit: Audit) -> str:
    """Say what agents that are described but not yet traced would add to a traced run's cost.

    Tokens are given if the cost is unknown. Return "" if the audit adds no such agents.
    """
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
    has_defaults = any(
        assumption.basis == "default" for agent in assumed.agents for assumption in agent.workload.values()
    )
    return [
        Section(
            f"{title}, as assumed",
            [_costs(assumed), _workloads(assumed)],
            [
                addition(audit),
                _plan(audit, assumed),
                monthly,
                "* A default, since the description leaves it out." if has_defaults else "",
                *assumed.notes,
            ],
        ),
        Section(
            "What the assumed verdicts hang on",
            [_savings(assumed)],
            _verdict_conditions(assumed),
        ),
    ]


def _costs(assumed: Assumed) -> Table:
    rows = [
        [agent.name, agent.model or UNKNOWN, number(agent.crossings_per_run), figure(agent.cost_per_run_usd)]
        for agent in assumed.agents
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


def _verdict_conditions(assumed: Assumed) -> list[str]:
    """Return lines that say which assumptions each boundary's verdict depends on.

    Boundaries with the same text share a line.
    """
    children_by_text = defaultdict(list)
    for boundary in assumed.boundaries:
        text = sentences(boundary.reason if assumed.added else "", hangs_on(boundary))
        children_by_text[text].append(boundary.child)
    return [
        f"{listed(list(dict.fromkeys(names)), 6)}: {text}" for text, names in children_by_text.items() if text
    ]


def _workloads(assumed: Assumed) -> Table:
    rows = [[agent.name, *(_assumption(agent, key) for key in _COLUMNS)] for agent in assumed.agents]
    return Table(["Workload", *_COLUMNS.values()], rows, tuple(range(1, len(_COLUMNS) + 1)))


def _assumption(agent: AssumedAgent, key: str) -> str:
    if not (found := agent.workload.get(key)):
        return ""
    ends = dict.fromkeys(number(end, digits=3) for end in (found.low, found.high))
    return "–".join(ends) + ("*" if found.basis == "default" else "")


def _savings(assumed: Assumed) -> Table:
    rows = [
        [
            arrow(boundary.parent, boundary.child),
            VERDICTS[boundary.verdict],
            usd(boundary.saving_per_run_usd),
            between(span.low, span.high) if (span := boundary.saving_range_usd) else "",
        ]
        for boundary in assumed.boundaries
        if boundary.saving_per_run_usd is not None or assumed.added
    ]
    return Table(["Boundary", "Verdict", "Collapsing saves", "Range, a run"], rows, (2, 3))
