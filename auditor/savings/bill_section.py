"""Build the report's section that breaks the bill down by cause, agent, task, tool and file."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import Any, TypeVar

from auditor.savings.spending import RunCost, Spending
from reports.audit.bill import (
    OTHER,
    AgentShare,
    Bill,
    Cause,
    ExpensiveRun,
    PromptShare,
    Share,
    TaskShare,
    Time,
    TimeShare,
)
from reports.homes import without_homes

K = TypeVar("K", str, tuple[str, str])

NO_TASK, NO_FILE = "(no task)", "(no file)"
_MOST_ROWS = 25
_EXPENSIVE_RUNS = 5
_DECIMALS = 9


def bill_section(spending: Spending) -> Bill:
    time = _time(spending)
    if spending.total.known_cost_usd is None:
        return Bill(time=time)
    causes, tools, files, first = (defaultdict[Any, float](float) for _ in range(4))
    by_agent: dict[str, dict[str, float]] = defaultdict(lambda: defaultdict(float))
    for (agent, (cause, what, name)), usd in spending.costs.items():
        causes[cause] += usd
        by_agent[agent][cause] += usd
        if cause == "tool_results":
            tools[what] += usd
            files[without_homes(name) or NO_FILE] += usd
        elif cause == "first_prompt":
            first[what, without_homes(name)] += usd
    priced = sorted(
        (run for run in spending.runs if run.cost_usd), key=lambda run: (-(run.cost_usd or 0), run.id)
    )
    return Bill(
        causes=_causes(causes.items()),
        by_agent=[
            AgentShare(agent, usd, spending.by_agent[agent].model_calls, _causes(by_agent[agent].items()))
            for agent, usd in _ranked((agent, ledger.cost_usd) for agent, ledger in spending.by_agent.items())
        ],
        by_task=_tasks(spending.runs),
        by_tool=[Share(*row) for row in _top(tools.items(), OTHER)],
        by_file=[Share(*row) for row in _top(files.items(), OTHER)],
        first_prompt=[
            PromptShare(*part, usd) for part, usd in _top(first.items(), ("rest", OTHER), 2 * _MOST_ROWS)
        ],
        to_do_calls=spending.to_do_calls,
        to_do_usd=round(spending.to_do_usd, _DECIMALS),
        dearest_runs=list(map(expensive_run, priced[:_EXPENSIVE_RUNS])),
        time=time,
    )


def expensive_run(run: RunCost) -> ExpensiveRun:
    cost_usd = round(run.cost_usd or 0.0, _DECIMALS)
    return ExpensiveRun(
        run.id, run.task, cost_usd, run.model_calls, run.peak_tokens, _causes(run.causes_usd.items())
    )


def _tasks(runs: list[RunCost]) -> list[TaskShare]:
    counts = Counter(run.task or NO_TASK for run in runs)
    rows = _top(((run.task or NO_TASK, run.cost_usd or 0.0) for run in runs), OTHER)
    counts[OTHER] = len(runs) - sum(counts[name] for name, _ in rows)
    return [TaskShare(name, usd, counts[name]) for name, usd in rows]


def _time(spending: Spending) -> Time:
    def shares(rows: Iterable[tuple[str, float]]) -> list[TimeShare]:
        return [
            TimeShare(name, round(seconds, 3)) for name, seconds in _top(rows, OTHER) if round(seconds, 3)
        ]

    times = spending.times.items()
    return Time(
        shares((cause, seconds) for (cause, _, _), seconds in times),
        shares((agent, seconds) for (_, agent, _), seconds in times),
        shares((tool, seconds) for (_, _, tool), seconds in times if tool),
    )


def _causes(rows: Iterable[tuple[str, float]]) -> list[Cause]:
    return [Cause(*row) for row in _ranked(rows)]


def _ranked(rows: Iterable[tuple[K, float]]) -> list[tuple[K, float]]:
    """Add up the rows with the same name, drop those that are zero, and put the largest first."""
    sums: dict[K, float] = defaultdict(float)
    for name, value in rows:
        sums[name] += value
    rounded = ((name, round(value, _DECIMALS)) for name, value in sums.items())
    return sorted((row for row in rounded if row[1]), key=lambda row: (-row[1], row[0]))


def _top(rows: Iterable[tuple[K, float]], rest: K, most: int = _MOST_ROWS) -> list[tuple[K, float]]:
    """Return the `most` largest totals by name, followed by a row named `rest` that sums the others.

    A single remaining row keeps its own name.
    """
    ranked: list[tuple[K, float]] = _ranked(rows)
    if len(ranked) <= most + 1:
        return ranked
    ranked[most:] = [(rest, round(sum(value for _, value in ranked[most:]), _DECIMALS))]
    return ranked
