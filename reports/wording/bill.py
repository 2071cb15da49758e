"""The text and tables that break down the bill and the time.

Dollars are scaled to the report's period unless a function says otherwise, and every list adds up.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from reports.audit.bill import OTHER, Cause, PromptShare, TimeShare
from reports.audit.document import Audit
from reports.numbers import Scale, count, percent, seconds, tokens, usd
from reports.wording import basis, totals
from reports.wording.common import Section, Table, capital, sentences

# For each cause: a label, and a phrase that completes "40% of the bill is ...".
CAUSES = {
    "first_prompt": ("First prompts, sent with every call", "first prompts, sent again with every call"),
    "tool_results": ("Tool results kept in the context", "tool results that stay in the context"),
    "reports": ("Subagents' reports", "what subagents returned"),
    "own_output": ("Earlier output, sent again", "the agents' earlier output, sent again"),
    "messages": ("Later messages, sent again", "later messages, sent again"),
    "summaries": ("Summaries of long contexts", "summaries of long contexts"),
    "cache_expired": ("Caches that expired in a wait", "caches that expired during a wait"),
    "cache_broken": ("Cache misses with no wait", "cache misses with no wait before them"),
    "output": ("What the models write", "what the models write"),
    "harness_work": ("Calls outside the conversations", "calls outside the agents' conversations"),
    "embeddings": ("Embeddings", "embeddings"),
    "media": ("Audio and images, above the price of text", "the higher price of audio and images"),
    "input_not_shown": ("Input logged only as a sum", "input that is logged only as a sum"),
}
FIRST_PROMPT = "A first prompt is an agent's instructions, tool definitions, memory files and task."
_TIME = {"model_calls": "Waiting for models", "tools": "Running tools", "other": "Everything else"}
_REST = "Everything else"
_UNNAMED = ("(no task)", "(no file)", OTHER)
_NOTABLE_SHARE = 0.02
_SMALL_SHARE = 0.05  # rounding keeps two digits for a part with this share of the bill
_ID_CHARACTERS = 8
_BAR_CHARACTERS = 24


class ShownCause(NamedTuple):
    """One row of a cost breakdown, with its cost already formatted."""

    label: str
    cost: str
    share: float  # of the bill


def cause_label(cause: str) -> str:
    return CAUSES[cause][0] if cause in CAUSES else capital(cause.replace("_", " "))


def parts(audit: Audit, most: int = 6) -> list[ShownCause]:
    """Split the bill by cause of cost into at most `most` formatted rows. The last row sums any others.

    Costs are for the report's period, such as a month. An audit saved without causes is split by agent.
    """
    scale = basis.scale(audit)  # so that the parts add up to the bill in their heading
    if audit.bill.causes:
        causes = ((cause_label(cause.cause), cause.cost_usd) for cause in audit.bill.causes)
        return _parts(audit, causes, most, scale)
    rows = [(agent.name, agent.cost_usd) for agent in audit.agents if agent.cost_usd]
    gap_usd = (basis.today(audit).cost_usd or 0.0) - sum(cost_usd for _, cost_usd in rows)
    if rows and gap_usd > 1e-6:
        rows.append(("Estimated for gaps in the logs", gap_usd))
    return _parts(audit, sorted(rows, key=lambda row: -row[1]), most, scale)


def no_parts(audit: Audit) -> str:
    """Return the text that replaces the bill's chart when no call has a price."""
    remedy = "To see the cost, give the models' prices under models in a description."
    return sentences(totals.logged(audit.totals), remedy if audit.coverage.unpriced_models else None)


def parts_of(causes: Sequence[Cause], most: int = 7) -> list[ShownCause]:
    """Format the causes of one run's or one agent's cost as at most `most` rows, with the costs as given.

    The last row sums any causes that do not fit.
    """
    rows = [(cause_label(cause.cause), cause.cost_usd) for cause in causes]
    return _rounded(rows, sum(cause.cost_usd for cause in causes), 1.0, most)


def bar(share: float) -> str:
    """Draw a share as a bar of block characters, for reports without charts."""
    return "█" * round(share * _BAR_CHARACTERS)


def table(head: str, found: Sequence[ShownCause]) -> Table:
    return Table(
        [head, "Cost", "Share"], [[part.label, part.cost, percent(part.share)] for part in found], (1, 2)
    )


def highlights(audit: Audit) -> list[str]:
    """Return sentences on the most expensive agent, task, tool and file, and on to-do list updates.

    A sentence is left out if its cost is under 2% of the bill.
    """
    bill, whole_usd = audit.bill, basis.today(audit).cost_usd
    if not whole_usd or not bill.causes:
        return []
    lines = []
    if bill.by_agent[1:]:
        lines.append((f"The most expensive agent is {bill.by_agent[0].name}", bill.by_agent[0].cost_usd))
    if bill.by_task[1:] and (task := bill.by_task[0]).name not in _UNNAMED:
        lines.append((f"The most expensive task is {task.name} ({count(task.runs, 'run')})", task.cost_usd))
    for noun, shares in (("tool", bill.by_tool), ("file", bill.by_file)):
        named = [share for share in shares if share.name not in _UNNAMED and audit.totals.runs]
        lines += [(f"The most expensive {noun} is {share.name}", share.cost_usd) for share in named[:1]]
    lines.append((f"{count(bill.to_do_calls, 'call')} only updated a to-do list", bill.to_do_usd))
    return [
        f"{what}: {percent(cost_usd / whole_usd)}."
        for what, cost_usd in lines
        if cost_usd >= _NOTABLE_SHARE * whole_usd
    ]


def breakdowns(audit: Audit, most: int = 8) -> list[Table]:
    """Return tables of the bill by agent, task, tool, file and part of the first prompt.

    Each has at most `most` rows. A breakdown with fewer than two entries is left out.
    """
    bill = audit.bill
    lists = {
        "By agent": [(agent.name, agent.cost_usd) for agent in bill.by_agent],
        "By task": [(f"{task.name}, {count(task.runs, 'run')}", task.cost_usd) for task in bill.by_task],
        "Tool results, by tool": [(tool.name, tool.cost_usd) for tool in bill.by_tool],
        "Tool results, by file": [(file.name, file.cost_usd) for file in bill.by_file],
        "First prompts, by part": [(_prompt_part(part), part.cost_usd) for part in bill.first_prompt],
    }
    return [table(head, _parts(audit, rows, most)) for head, rows in lists.items() if rows[1:]]


def every_cause(audit: Audit) -> Table:
    """Return a table of the bill by every cause, with no rows if the summary page shows them all."""
    whole = parts(audit, len(audit.bill.causes) + 1)
    return table("By cause", whole if len(whole) > len(parts(audit)) else [])


def section(audit: Audit) -> Section:
    costs, times = breakdowns(audit), time_tables(audit)
    tables = [every_cause(audit), *costs, dearest_runs(audit), *times]
    lines = [
        f"Costs are {basis.span(audit)}, and shares are of the whole bill." if costs else "",
        FIRST_PROMPT if audit.bill.first_prompt else "",
        to_do(audit),
        f"Time is over {count(audit.totals.runs, 'run')}. A subagent counts while its parent waits for it."
        if times
        else "",
    ]
    return Section("Where the money and the time go", tables, lines)


def to_do(audit: Audit) -> str:
    bill = audit.bill
    if not bill.to_do_calls:
        return ""
    cost = f"{usd(basis.scaled(audit, bill.to_do_usd))} {basis.period(audit)}"
    return f"{count(bill.to_do_calls, 'call')} only updated a to-do list, at {cost}, spread over the causes."


def why_expensive(causes: Sequence[Cause]) -> str:
    """Name a run's two largest causes of cost, with their shares."""
    whole_usd = sum(cause.cost_usd for cause in causes)
    named = [(cause, CAUSES.get(cause.cause, ("", cause.cause))[1]) for cause in causes[:2] if whole_usd]
    return "; ".join(f"{percent(cause.cost_usd / whole_usd)} {what}" for cause, what in named)


def dearest_runs(audit: Audit) -> Table:
    """Return a table of the most expensive runs, each with its own cost and why. A lone run gives no rows."""
    runs = audit.bill.dearest_runs if audit.totals.runs > 1 else []
    short = [run.id[:_ID_CHARACTERS] for run in runs]
    ids = short if len(set(short)) == len(short) else [run.id for run in runs]
    rows = [
        [
            f"{name} ({run.task})" if run.task else name,
            usd(run.cost_usd, exact=True),
            f"{count(run.model_calls, 'call')}, with prompts of up to {tokens(run.peak_tokens)} tokens: "
            + why_expensive(run.causes),
        ]
        for name, run in zip(ids, runs, strict=True)
    ]
    return Table(["Most expensive runs", "Its cost", "Why"], rows, (1,))


def time_tables(audit: Audit, most: int = 6) -> list[Table]:
    time = audit.bill.time
    whole_s = sum(cause.wall_s for cause in time.causes)

    def one(head: str, shares: Iterable[TimeShare]) -> Table:
        rows = _cut([(share.name, share.wall_s) for share in shares], most)
        cells = [[name, seconds(wall_s, digits=3), percent(wall_s / whole_s)] for name, wall_s in rows]
        return Table([head, "Time", "Share"], cells, (1, 2))

    lists = {
        "Time, by cause": [
            TimeShare(_TIME.get(cause.name, cause.name), cause.wall_s) for cause in time.causes
        ],
        "Time, by agent": time.by_agent,
        "Time in tools": time.by_tool,
    }
    return [
        one(head, shares) for head, shares in lists.items() if shares[1:] and whole_s and audit.totals.runs
    ]


def _prompt_part(part: PromptShare) -> str:
    return {
        "instructions": "Instructions",
        "tool": f"Definition of {part.name}",
        "memory": f"Memory file {part.name}",
        "listing": f"List of {part.name}",
        "rest": OTHER if part.name == OTHER else "The task, and what the traces do not show",
    }.get(part.kind, part.name)


def _parts(
    audit: Audit, rows: Iterable[tuple[str, float]], most: int, scale: Scale | None = None
) -> list[ShownCause]:
    return _rounded(rows, basis.today(audit).cost_usd, basis.factor(audit), most, scale)


def _rounded(
    rows: Iterable[tuple[str, float]],
    whole_usd: float | None,
    factor: float,
    most: int,
    scale: Scale | None = None,
) -> list[ShownCause]:
    """Turn (label, dollars) pairs into at most `most` formatted rows, whose rounded costs add up.

    Costs are multiplied by `factor` and rounded by `scale`, which by default suits the total. Shares are of
    `whole_usd`, and there are no rows if that is zero or `None`.
    """
    kept = _cut(list(rows), most)
    if not whole_usd or not kept:
        return []
    scale = scale or Scale(whole_usd * factor, whole_usd * factor * _SMALL_SHARE)
    costs = scale.parts([cost_usd * factor for _, cost_usd in kept])
    return [
        ShownCause(label, scale.usd(cost) if cost else f"<{scale.usd(scale.unit)}", cost_usd / whole_usd)
        for (label, cost_usd), cost in zip(kept, costs, strict=True)
    ]


def _cut(rows: list[tuple[str, float]], most: int) -> list[tuple[str, float]]:
    """Cut a list to `most` rows. The last row sums the rest, so that the list still adds up."""
    named = [row for row in rows if not row[0].startswith(OTHER)]
    if len(named) == len(rows) <= most:
        return rows
    named = named[: most - 1]
    return [*named, (_REST, sum(value for _, value in rows) - sum(value for _, value in named))]
