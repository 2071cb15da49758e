"""The check: one audit against another."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from auditor.check.cases import cases, same_system, strays
from auditor.check.collapse import collapse
from auditor.check.coverage import cache_doubts, coverage
from auditor.check.explain import explain, movers
from auditor.check.failures import failures
from auditor.check.headline import headline
from auditor.check.pairing import pair, unpaired
from auditor.check.policy import budgets, new_boundaries, new_findings, overridden, require_agents
from auditor.check.priced import PricedRun, price, price_day
from auditor.check.quality import quality
from auditor.check.spending import cost_limit, is_cheaper, spending
from auditor.errors import InputError
from auditor.pricing import Pricer, table_name
from auditor.reconcile.learn import with_prices
from auditor.system.load import load_system
from auditor.system.model import System
from reports.audit.document import Audit
from reports.check.document import Check, Result


def check_against(
    audit: Audit,
    baseline: Audit,
    system: System | str | Path | Sequence[str | Path] | None = None,
    *,
    strict: bool = False,
    **limits: object,
) -> Check:
    """The description gives the policy, and any negotiated prices for both sides.

    `limits` override the keys of its policy, as in `max_cost_increase=0.05`.
    """
    require_runs(baseline, "the baseline")
    require_runs(audit, "the audit")
    if not isinstance(system, System):
        system = load_system([system] if isinstance(system, str | Path) else system or [])
    system = with_prices(system, [*audit.coverage.learnt_prices, *baseline.coverage.learnt_prices])
    pricer, day = Pricer(system.models), price_day(audit)
    before, after = price(baseline, pricer, day), price(audit, pricer, day)
    sample, pairing = pair(before, after)

    policy = overridden(system.policy, limits)
    require_agents(
        policy, {each.agent for run in before + after for each in run.record.agents} | {*system.agents}
    )
    results, stated = spending(sample, policy)
    cost = results[0]
    results += [
        *same_system(before, after, sample),
        failures(sample, unpaired(before, after) if strays(pairing, after, sample) else None),
        quality(sample, baseline.quality, audit.quality, policy.max_score_drop, cheaper=is_cheaper(results)),
        coverage(baseline, audit, before, after, sample),
        *cases(pairing, before, after, sample, cost_limit(policy)),
        *budgets(policy, before, after, sample),
        *([new_boundaries(baseline, audit)] if policy.no_new_failing_boundary else []),
        *([new_findings(baseline, audit, policy.fail_on_finding)] if policy.fail_on_finding else []),
    ]

    change_usd = _change_usd(cost)
    costed = stated.where(lambda run: run.cost_usd is not None)
    parts = [] if change_usd is None else explain(costed)
    per_month = system.runs_per_month or audit.runs_per_month
    month_usd = change_usd * per_month if change_usd is not None and per_month else None
    statuses = {result.status for result in results}
    passed = "fail" not in statuses and not (strict and "inconclusive" in statuses)
    return Check(
        status="fail" if "fail" in statuses else "inconclusive" if "inconclusive" in statuses else "pass",
        passed=passed,
        strict=strict,
        headline=headline(results, parts, change_usd, month_usd, passed=passed),
        results=results,
        pairing=pairing,
        change_usd=change_usd,
        change_per_month_usd=month_usd,
        explanation=parts,
        movers=[] if change_usd is None else movers(costed),
        collapse=collapse(baseline, audit, stated, cost),
        price_table=table_name(),
        price_date=day.isoformat(),
        warnings=[*_doubts(baseline, audit, before + after), *audit.warnings],
    )


def _change_usd(cost: Result) -> float | None:
    bill = cost.measured
    return None if bill is None or bill.before is None or bill.after is None else bill.after - bill.before


def require_runs(audit: Audit, name: str) -> None:
    """Runs that were lost from a file, as in a bad merge, would change the cases in silence."""
    if not audit.runs or len(audit.runs) != audit.totals.runs:
        raise InputError(
            f"{name}: it lists {len(audit.runs):,} of its {audit.totals.runs:,} runs, so it cannot be "
            "compared. Save it again with `boundary-audit audit TRACES --format json --output FILE`."
        )


def _doubts(baseline: Audit, audit: Audit, runs: list[PricedRun]) -> Iterator[str]:
    yield from cache_doubts(baseline, audit)
    if baseline.described != audit.described:
        yield (
            "Only one side was audited with a description, so agents' names, gates and findings may differ "
            "for that reason alone."
        )
    if models := sorted({line.model for run in runs for line in run.lines if line.spans_tiers}):
        yield (
            f"The long-context tiers of {', '.join(models)} changed since some runs were audited, so their "
            "cost is overstated. Save a new baseline."
        )
