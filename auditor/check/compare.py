"""The check: one audit against another."""

from collections.abc import Iterator, Sequence
from datetime import date
from pathlib import Path

import msgspec
from msgspec.structs import replace

from auditor.check.cases import cases, same_system, strays
from auditor.check.collapse import collapse
from auditor.check.coverage import cache_doubts, coverage
from auditor.check.definitions import compare_definitions
from auditor.check.explain import explain, movers
from auditor.check.failures import failures
from auditor.check.headline import headline
from auditor.check.older import brought_up_to_date
from auditor.check.pairing import pair, unpaired
from auditor.check.policy import budgets, new_boundaries, new_findings, overridden, require_agents
from auditor.check.priced import PricedRun, price, price_day
from auditor.check.quality import other_scores, quality, vanished_work
from auditor.check.spending import cost_limit, is_cheaper, spending
from auditor.check.trial import trial
from auditor.errors import InputError
from auditor.hints import COMMAND_WORDING, Wording
from auditor.pricing import Pricer, table_name
from auditor.pricing.reconcile.learn import with_prices
from auditor.system.effects import Effects
from auditor.system.load import load_system
from auditor.system.model import Model, Policy, System
from reports.audit.document import Audit
from reports.check.document import Check, CostPart, Pairing, Result


def check_against(
    audit: Audit,
    baseline: Audit,
    system: System | str | Path | Sequence[str | Path] | None = None,
    *,
    strict: bool = False,
    wording: Wording = COMMAND_WORDING,
    **limits: object,
) -> Check:
    """The description gives the policy, and any negotiated prices for both sides. With none, the prices
    are those that the audits were made with.

    `limits` override the keys of its policy, as in `max_cost_increase=0.05`. An audit of a description
    alone is checked by its definitions. The app gives its own `wording` for hints that name an option.
    """
    by_definitions = not audit.totals.runs and bool(audit.definitions)
    require_runs(baseline, "the baseline", or_none=by_definitions)
    require_runs(audit, "the audit", or_none=by_definitions)
    if not isinstance(system, System):
        system = load_system([system] if isinstance(system, str | Path) else system or [])
    system = _with_saved_prices(system, baseline, audit)
    system = with_prices(system, [*audit.coverage.learnt_prices, *baseline.coverage.learnt_prices])
    policy, pricer = overridden(system.policy, limits), Pricer(system.models)
    ran = {each.agent for run in baseline.runs + audit.runs for each in run.agents}
    require_agents(policy, ran | {*system.agents})
    per_month = system.runs_per_month or audit.runs_per_month
    if not by_definitions:
        return _of_runs(
            audit, brought_up_to_date(baseline, audit), policy, pricer, per_month, strict, wording
        )
    results, parts = compare_definitions(audit, baseline, policy, pricer, Effects(system), wording)
    sentence = "Definitions only: nothing was run, so outcomes and quality are not checked."
    pairing = Pairing(None, sentence, len(baseline.runs), 0)
    check = _concluded(results, parts, pairing, price_day(baseline), per_month, strict)
    return replace(check, warnings=audit.warnings)


def _of_runs(
    audit: Audit,
    baseline: Audit,
    policy: Policy,
    pricer: Pricer,
    per_month: float | None,
    strict: bool,
    wording: Wording,
) -> Check:
    day = price_day(audit)
    before, after = price(baseline, pricer, day), price(audit, pricer, day)
    sample, pairing = pair(before, after)
    results, stated = spending(sample, policy)
    cost = results[0]
    results += [
        *same_system(before, after, sample),
        failures(sample, unpaired(before, after) if strays(pairing, after, sample) else None),
        quality(
            sample,
            baseline.quality,
            audit.quality,
            policy.max_score_drop,
            wording,
            cheaper=is_cheaper(results),
        ),
        coverage(baseline, audit, before, after, sample),
        *other_scores(sample, policy.max_score_drop),
        *vanished_work(results[1].measured, audit.quality, wording),
        *cases(pairing, before, after, sample, cost_limit(policy)),
        *budgets(policy, before, after, sample),
        *([new_boundaries(baseline, audit)] if policy.no_new_failing_boundary else []),
        *([new_findings(baseline, audit, policy.fail_on_finding)] if policy.fail_on_finding else []),
    ]
    costed = None if _change_usd(cost) is None else stated.where(lambda run: run.cost_usd is not None)
    return replace(
        _concluded(results, explain(costed) if costed else [], pairing, day, per_month, strict),
        movers=movers(costed) if costed else [],
        # A run that breaks off before a boundary has not collapsed it.
        collapse=collapse(baseline, audit, stated, cost, wording) if stated.after else None,
        trial=trial(baseline, audit, stated, cost, wording) if stated.after else None,
        warnings=[*_doubts(baseline, audit, before + after), *audit.warnings],
    )


def _concluded(
    results: list[Result],
    parts: list[CostPart],
    pairing: Pairing,
    day: date,
    per_month: float | None,
    strict: bool,
) -> Check:
    change_usd = _change_usd(results[0])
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
        movers=[],
        collapse=None,
        price_table=table_name(),
        price_date=day.isoformat(),
        warnings=[],
    )


def _change_usd(cost: Result) -> float | None:
    bill = cost.measured
    return None if bill is None or bill.before is None or bill.after is None else bill.after - bill.before


def require_runs(audit: Audit, name: str, *, or_none: bool = False) -> None:
    """Raise if the audit lists fewer runs than it counts, as after a bad merge, or has none."""
    if not (audit.runs or or_none) or len(audit.runs) != audit.totals.runs:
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


def _with_saved_prices(system: System, baseline: Audit, audit: Audit) -> System:
    """A description outranks both audits, and the newer audit outranks the baseline."""
    if system.sources or system.models:
        return system
    try:
        return replace(system, models=msgspec.convert(baseline.prices | audit.prices, dict[str, Model]))
    except msgspec.ValidationError as error:
        raise InputError(f"the prices in a saved audit are damaged: {error}. Save it again.") from None
