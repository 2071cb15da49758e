"""The audit's totals: as logged, and with estimates."""

from collections.abc import Sequence

from msgspec.structs import replace

from auditor.replay.bill import Ledger
from auditor.study.logged import Logged
from gates.sampling import quantile
from reports.audit.document import AgentTotals, Totals
from reports.numbers import rounded


def logged_totals(logged: Logged, walls_s: Sequence[float | None], runs_per_month: float | None) -> Totals:
    """Return the totals as logged. `walls_s` has each run's time, or `None` where it is unknown."""
    whole = logged.whole()
    sums = whole.sums
    partial = logged.unpriced_calls or logged.children_without_log or sums["calls_without_usage"]
    partial = partial or logged.own.lacks_spend
    totals = Totals(
        model_calls=sums["model_calls"],
        input_tokens=sums.get("input_tokens"),
        cache_read_tokens=sums.get("cache_read_tokens"),
        cache_write_tokens=sums.get("cache_write_tokens"),
        output_tokens=sums.get("output_tokens"),
        cost_is_partial=bool(partial or sums["estimated_calls"] or sums["calls_without_output"]),
    )
    return _with_rates(totals, whole.cost_usd, walls_s, runs_per_month)


def estimated_totals(
    ledger: Ledger, logged: Logged, walls_s: Sequence[float | None], runs_per_month: float | None
) -> Totals:
    """Return the report's `Totals` from the replay's sums in `ledger`, which include estimated token counts.

    `logged`, the sums as logged, only tells which figures are unknown or partial. `walls_s` has each run's
    time, or `None` where it is unknown.
    """
    sums = logged.whole().sums
    has_cache_counts = "cache_read_tokens" in sums
    uncounted = logged.children_without_log or sums["threads_without_usage"] or sums["calls_without_output"]
    totals = Totals(
        model_calls=ledger.model_calls,
        input_tokens=ledger.input_tokens or None,
        cache_read_tokens=ledger.read_tokens if has_cache_counts else None,
        cache_write_tokens=ledger.written_tokens if has_cache_counts else None,
        output_tokens=ledger.output_tokens or (0 if "output_tokens" in sums else None),
        cost_is_partial=bool(ledger.unpriced_calls or uncounted or logged.own.lacks_spend),
    )
    return _with_rates(totals, ledger.known_cost_usd, walls_s, runs_per_month)


def agent_totals(logged: Logged) -> list[AgentTotals]:
    """Return each agent's totals as logged, the most expensive first."""
    whole_usd = logged.whole().cost_usd
    agents = [
        AgentTotals(
            name,
            threads=log.sums["threads"],
            model_calls=log.sums["model_calls"],
            input_tokens=log.sums.get("input_tokens"),
            cache_read_tokens=log.sums.get("cache_read_tokens"),
            output_tokens=log.sums.get("output_tokens"),
            cost_usd=rounded(log.cost_usd, 9),
            cost_share=rounded(log.cost_usd / whole_usd) if log.cost_usd is not None and whole_usd else None,
            models=sorted(log.models, key=lambda model: (-log.models[model], model)),
            tools_used=sorted(log.tools_used),
        )
        for name, log in logged.agents.items()
    ]
    agents += [AgentTotals(name) for name in logged.children_without_log if name not in logged.agents]
    return sorted(
        agents, key=lambda agent: (-(agent.cost_usd or 0.0), -(agent.input_tokens or 0), agent.name)
    )


def _with_rates(
    totals: Totals, cost_usd: float | None, walls_s: Sequence[float | None], runs_per_month: float | None
) -> Totals:
    """Return `totals` with the run count, the cost (in all, per run and per month) and the times filled in.

    `cost_usd` is the cost of all runs. `walls_s` has each run's time, or `None` where it is unknown.
    """
    known_s = [wall_s for wall_s in walls_s if wall_s is not None]
    per_run_usd = cost_usd / len(walls_s) if cost_usd is not None and walls_s else None
    per_month_usd = None if per_run_usd is None or runs_per_month is None else per_run_usd * runs_per_month
    return replace(
        totals,
        runs=len(walls_s),
        cost_usd=rounded(cost_usd, 9),
        cost_per_run_usd=rounded(per_run_usd, 9),
        cost_per_month_usd=rounded(per_month_usd),
        wall_s=round(sum(known_s), 3) if known_s else None,
        median_wall_s=round(quantile(known_s, 0.5), 3) if known_s else None,
        p95_wall_s=round(quantile(known_s, 0.95), 3) if known_s else None,
    )
