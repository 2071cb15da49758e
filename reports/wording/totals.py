"""What was audited, what it cost, and what the plan would make of it."""

from collections import defaultdict
from collections.abc import Callable
from functools import partial

from gates.words import listed
from reports.audit.document import Audit, Plan, Totals
from reports.numbers import (
    UNKNOWN,
    count,
    known,
    multiple,
    number,
    percent,
    saving,
    seconds,
    tokens,
    usd,
)
from reports.wording.common import Table, sentences
from reports.wording.savings import with_share

# A third digit, or a small saving would vanish between its before and its after.
level_usd = partial(usd, digits=3)
level_tokens = partial(tokens, digits=3)
level_seconds = partial(seconds, digits=3)


def scope(audit: Audit) -> str:
    sizes = [count(len(audit.agents), "agent")]
    if audit.boundaries:
        sizes.append(count(len(audit.boundaries), "boundary"))
    if not audit.totals.runs:
        basis = "the source alone" if audit.source else "the description alone"
        return f"{listed(sizes)}, from {'assumed workloads' if audit.assumed else basis}"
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


def today(audit: Audit) -> Totals:
    """What savings are measured from: the logged totals, plus estimates for what the logs leave out."""
    return audit.plan.before if audit.plan.before.runs else audit.totals


def is_repaired(audit: Audit) -> bool:
    """Whether those estimates show in the cost."""
    return level_usd(today(audit).cost_usd) != level_usd(audit.totals.cost_usd)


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
    steps += [f"Run {agent} on {model}, after an eval." for agent, model in plan.models.items()]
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


def plan_table(audit: Audit) -> Table:
    """Today's figures alone where the plan changes nothing. A row with nothing known is left out."""
    plan, saved = audit.plan, audit.plan.savings
    runs = count(audit.totals.runs, "run")
    rows: list[tuple[str, Callable[[Totals], str], str]] = [
        (f"Cost of {runs}", lambda t: level_usd(t.cost_usd), with_share(saved.cost_usd, saved.cost_share)),
        ("Cost a run", lambda t: level_usd(t.cost_per_run_usd), saving(saved.cost_per_run_usd)),
        ("Cost of 1,000 runs", _per_thousand, saving(saved.cost_per_1000_runs_usd)),
        ("Cost a month", lambda t: level_usd(t.cost_per_month_usd), saving(saved.cost_per_month_usd)),
        (
            f"Tokens of {runs}",
            lambda t: level_tokens(all_tokens(t)),
            with_share(saved.tokens, saved.tokens_share, tokens),
        ),
        (
            f"Time of {runs}",
            lambda t: level_seconds(t.wall_s),
            with_share(saved.wall_s, saved.wall_share, seconds),
        ),
        ("Time, median run", lambda t: level_seconds(t.median_wall_s), ""),
        ("Time, p95 run", lambda t: level_seconds(t.p95_wall_s), ""),
    ]
    if audit.totals.runs == 1:
        rows = [row for row in rows if row[0] not in ("Cost a run", "Time, median run", "Time, p95 run")]
    before, head = today(audit), "Today (est.)" if is_repaired(audit) else "Today"
    cells = [
        [label, figure(before), figure(plan.after), change]
        for label, figure, change in rows
        if figure(before) != UNKNOWN or runs in label
    ]
    if not changes_anything(plan):
        return Table(["", head], [row[:2] for row in cells], (1,))
    return Table(["", head, "After (est.)", "Change (est.)"], cells, (1, 2))


def table_notes(audit: Audit) -> str:
    """What a reader needs to square the table with the bill."""
    too_low = audit.totals.cost_is_partial and known(audit.totals.cost_usd)
    volume = audit.runs_per_month
    return sentences(
        "Today's figures include estimates for what the logs leave out" if is_repaired(audit) else None,
        "Some calls have no price or no log, so the real bill is higher" if too_low else None,
        f"A month is {number(volume, digits=9)} run{'' if volume == 1 else 's'}" if volume else None,
        token_multiple(audit),
    )


def token_multiple(audit: Audit) -> str:
    if not known(audit.token_multiple) or not audit.boundaries:
        return ""
    return f"The system uses {multiple(audit.token_multiple)} the tokens that one agent would (estimated)."


def agents_table(audit: Audit) -> Table:
    rows = [
        [
            agent.name,
            usd(agent.cost_usd, exact=True),
            percent(agent.cost_share),
            tokens(agent.model_calls, exact=True),
            tokens(agent.input_tokens, exact=True),
            tokens(agent.output_tokens, exact=True),
            listed(agent.models, 3),
        ]
        for agent in audit.agents
    ]
    return Table(
        ["Agent", "Cost", "Share", "Calls", "Tokens in", "Tokens out", "Models"], rows, (1, 2, 3, 4, 5)
    )


def _per_thousand(totals: Totals) -> str:
    return level_usd(None if totals.cost_per_run_usd is None else totals.cost_per_run_usd * 1000)
