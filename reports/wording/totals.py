"""The text and tables for what was audited, what it cost, and what it would cost after the plan."""

from collections import defaultdict
from functools import partial

from gates.words import listed
from reports.audit.document import Audit, Plan, Totals
from reports.numbers import (
    UNKNOWN,
    Scale,
    count,
    known,
    multiple,
    percent,
    saving,
    seconds,
    time_unit,
    tokens,
    usd,
)
from reports.wording import basis, boundaries, savings
from reports.wording.basis import is_repaired, today
from reports.wording.common import Section, Table

# Totals get three digits, since with two a small saving would leave before and after looking equal.
level_usd = partial(usd, digits=3)
level_tokens = partial(tokens, digits=3)
level_seconds = partial(seconds, digits=3)

_MOST_LEFT_OUT = 10
_PASSED_OVER = "It is not recommended: it saves under 1%, or its saving lies within sampling error."


def title(audit: Audit) -> str:
    return f"Boundary audit: {audit.name}" if audit.name else "Boundary audit"


def scope(audit: Audit) -> str:
    """Return a line on what was audited: the numbers of runs, agents, boundaries and calls, and the dates."""
    # An entry with a cost but no calls is usage that only a log's total shows, so it is not an agent.
    sizes = [count(sum(not (agent.cost_usd and agent.model_calls == 0) for agent in audit.agents), "agent")]
    if audit.boundaries:
        sizes.append(count(len(audit.boundaries), "boundary"))
    if not audit.totals.runs:
        alone = "the source alone" if audit.source else "the description alone"
        return f"{listed(sizes)}, from {'assumed workloads' if audit.assumed else alone}"
    sizes = [count(audit.totals.runs, "run"), *sizes, count(audit.totals.model_calls, "model call")]
    days = " to ".join(dict.fromkeys(day for day in (audit.first_day, audit.last_day) if day))
    return ", ".join(filter(None, [*sizes, days]))


def logged_cost(totals: Totals) -> str:
    floor = "at least " if totals.cost_is_partial and totals.cost_usd is not None else ""
    return floor + usd(totals.cost_usd, exact=True)


def logged(totals: Totals) -> str:
    if not totals.runs:
        return ""
    cost = "cost unknown" if totals.cost_usd is None else logged_cost(totals)
    if totals.input_tokens is None and totals.output_tokens is None:
        return f"As logged: {cost}, tokens unknown."
    cached = f" ({level_tokens(totals.cache_read_tokens)} from cache)" if totals.cache_read_tokens else ""
    return (
        f"As logged: {cost}; {level_tokens(totals.input_tokens)} tokens in{cached}, "
        f"{level_tokens(totals.output_tokens)} out."
    )


def all_tokens(totals: Totals) -> int | None:
    if totals.input_tokens is None or totals.output_tokens is None:
        return None
    return totals.input_tokens + totals.output_tokens


def changes_anything(plan: Plan) -> bool:
    return bool(plan.collapse or plan.models or plan.changes)


def plan_steps(plan: Plan, limit: int = 8) -> list[str]:
    children = defaultdict(list)
    for edge in plan.collapse:
        children[edge.parent].append(edge.child)
    steps = [f"Collapse {listed(names, limit)} into {parent}." for parent, names in children.items()]
    steps += [f"Run {agent} on {model}." for agent, model in plan.models.items()]
    steps = [f"{title}." for title in plan.titles] or steps  # an audit of release 1.0 has no titles
    if len(steps) > limit:
        steps[limit - 1 :] = [f"And {len(steps) - limit + 1:,} more steps, listed in the JSON report."]
    return steps


def plan_search(plan: Plan) -> str:
    return {
        "exact": "",
        "greedy": "There were too many combinations to try them all, so a better plan may exist.",
        "given": "This plan was asked for, whatever the verdicts.",
    }[plan.search]


def plan_section(audit: Audit) -> Section:
    """Return the section that compares cost, tokens and time before and after `audit.plan`.

    That plan is the user's own, or else the recommended collapses without the roadmap's other steps.
    """
    plan, saved = audit.plan, basis.of(audit, audit.plan.savings)
    left_out = [f"Not in the plan: {reason}" for reason in plan.left_out[:_MOST_LEFT_OUT]]
    if not changes_anything(plan):
        return Section("Cost, tokens and time", [plan_table(audit)], [token_multiple(audit), *left_out])
    is_passed_over = plan.changes and all(step.kind != "collapse" for step in audit.roadmap.steps)
    lines = [
        " ".join(plan_steps(plan)),
        _PASSED_OVER if is_passed_over and plan.search != "given" else "",
        plan_search(plan),
        *(f"{text[:-1]}, {basis.span(audit)}." for text in savings.ranges(saved)),
        *savings.caveats(saved),
        token_multiple(audit),
    ]
    title = "The plan you asked for, in detail" if plan.search == "given" else "The collapse alone"
    return Section(title, [plan_table(audit)], [*lines, *left_out])


def plan_table(audit: Audit) -> Table:
    """Return a table of the totals before and after the plan, rounded so that each row subtracts.

    If the plan changes nothing, it has only today's figures.
    """
    before, after, saved = today(audit), audit.plan.after, audit.plan.savings
    runs, floor = count(before.runs, "run"), basis.floor(before)
    per_run = 1 / max(before.runs, 1)

    def cost(label: str, by: float, share: float | None = None) -> list[str]:
        was, saved_usd = (amount_usd and amount_usd * by for amount_usd in (before.cost_usd, saved.cost_usd))
        # The row for the report's own period repeats the bill of page one, so it is rounded the same way.
        scale = basis.scale(audit) if by == basis.factor(audit) else None
        is_too_coarse = scale and saved_usd and not scale.round(saved_usd)
        cells = _subtracted(was, saved_usd, share, scale=None if is_too_coarse else scale)
        return [label, *(cell if cell == UNKNOWN else floor + cell for cell in cells[:2]), cells[2]]

    rows = [cost(f"Cost of {runs}", 1, saved.cost_share)] if audit.totals.runs else []
    if before.runs > 1 or basis.is_design(audit):
        rows.append(cost("Cost a run", per_run))
    rows.append(cost("Cost of 1,000 runs", 1000 * per_run))
    if audit.runs_per_month:
        rows.append(cost("Cost a month", basis.factor(audit)))
    if audit.totals.runs:
        rows += [
            [f"Tokens of {runs}", *_subtracted(all_tokens(before), saved.tokens, saved.tokens_share, "")],
            [f"Time of {runs}", *_times(before.wall_s, saved.wall_s, saved.wall_share)],
        ]
    if audit.totals.runs > 1:
        for label, key in (
            ("Time of the median run", "median_wall_s"),
            ("19 in 20 runs end within", "p95_wall_s"),
        ):
            rows.append([label, *(level_seconds(getattr(totals, key)) for totals in (before, after)), ""])
    rows = [row for row in rows if row[1] != UNKNOWN or runs in row[0]] if before.runs else []
    head = basis.start(audit) + (" (est.)" if is_repaired(audit) and not basis.is_design(audit) else "")
    if not changes_anything(audit.plan):
        return Table(["", head], [row[:2] for row in rows], (1,))
    return Table(["", head, "After (est.)", "Change (est.)"], rows, (1, 2))


def _subtracted(
    was: float | None, saved: float | None, share: float | None, unit: str = "$", scale: Scale | None = None
) -> list[str]:
    """Return the cells [before, after, change], rounded alike so that they subtract as printed.

    `was` is the total before, `saved` the saving, and `share` the saving as a fraction. `unit` is `$`, a unit
    of time, or empty for tokens. `scale` overrides the rounding. A cell that cannot be computed is "unknown".
    """
    if not known(was):
        return [UNKNOWN] * 3
    scale = scale or Scale.of_levels([was, was - (saved or 0)], is_money=unit == "$")

    def words(value: float | None) -> str:
        if unit == "$" or value is None:
            return scale.usd(value)
        return f"{scale.plain(value)} {unit}" if unit else tokens(value, digits=6)

    first = float(scale.round(was))
    if not known(saved):
        return [words(first), UNKNOWN, UNKNOWN]
    last = float(scale.round(was) - scale.round(saved))  # the saving is rounded, as in the roadmap
    part = f" ({percent(abs(share))})" if share and first != last else ""
    return [words(first), words(last), saving(first - last, words) + part]


def _times(was_s: float | None, saved_s: float | None, share: float | None) -> list[str]:
    per_unit_s, unit = time_unit(was_s or 0.0)
    return _subtracted(was_s and was_s / per_unit_s, saved_s and saved_s / per_unit_s, share, unit)


def token_multiple(audit: Audit) -> str:
    if not known(audit.token_multiple) or not audit.boundaries:
        return ""
    return f"The system uses {multiple(audit.token_multiple)} the tokens that one agent would (estimated)."


def agents_table(audit: Audit) -> Table:
    """Return a table of each agent's calls, tokens and models as logged. The bill's section has the costs."""
    unlogged = {boundary.child for boundary in boundaries.without_log(audit)}
    rows = [
        [
            agent.name,
            *(tokens(n, exact=True) for n in (agent.model_calls, agent.input_tokens, agent.output_tokens)),
            listed(agent.models, 3),
        ]
        for agent in audit.agents
        if agent.name not in unlogged
    ]
    if unlogged:
        rows.append([boundaries.no_log_label(len(unlogged)), UNKNOWN, UNKNOWN, UNKNOWN, ""])
    return Table(["Agent", "Calls", "Tokens in", "Tokens out", "Models"], rows, (1, 2, 3))
