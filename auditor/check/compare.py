"""The entry point of `check`: run every test of an audit against its baseline."""

from collections.abc import Iterator, Sequence
from datetime import date
from pathlib import Path

from msgspec.structs import replace

from auditor.check.cases import cases, same_system, strays
from auditor.check.collapse import collapse
from auditor.check.coverage import cache_doubts, coverage
from auditor.check.definitions import compare_definitions
from auditor.check.explain import explain, movers
from auditor.check.failures import failures
from auditor.check.headline import headline
from auditor.check.history import read_history, snapshots
from auditor.check.older import brought_up_to_date
from auditor.check.packed import with_plain_names
from auditor.check.pairing import pair, unpaired
from auditor.check.policy import budgets, new_boundaries, new_findings, overridden, require_agents
from auditor.check.priced import PricedRun, price, price_day
from auditor.check.prices import prices_used, replaced_prices, with_saved_prices
from auditor.check.quality import other_scores, quality, vanished_work
from auditor.check.spending import cost_limit, is_cheaper, spending
from auditor.check.trial import trial
from auditor.errors import InputError
from auditor.hints import COMMAND_WORDING, Hint, Wording
from auditor.pricing import Pricer, table_name
from auditor.system.effects import Effects
from auditor.system.load import load_system
from auditor.system.model import Policy, System
from reports.audit.document import Audit
from reports.check.document import Check, CostPart, Pairing, Result

_WORTH_SAVING = 0.02  # the smallest fall in cost per run, as a fraction, that is worth a new baseline


def check_against(
    audit: Audit,
    baseline: Audit,
    system: System | str | Path | Sequence[str | Path] | None = None,
    *,
    strict: bool = False,
    history: str | Path | None = None,
    wording: Wording = COMMAND_WORDING,
    **limits: object,
) -> Check:
    """Compare an audit with a baseline, and return the result of every test.

    The description `system` gives the policy, and any negotiated prices for both sides. With none, the prices
    are those that the audits were made with. `limits` override the keys of the policy, as in
    `max_cost_increase=0.05`. With `strict`, an inconclusive check does not pass. For an audit without runs,
    the agents' definitions are compared instead. The app gives its own `wording` for hints that name an
    option. `history` is a folder of saved audits, whose trend the result then holds.
    """
    by_definitions = not audit.totals.runs and bool(audit.definitions)
    require_runs(baseline, "the baseline", or_none=by_definitions)
    require_runs(audit, "the audit", or_none=by_definitions)
    if not isinstance(system, System):
        system = load_system([system] if isinstance(system, str | Path) else system or [])
    earlier, left_out = ([], []) if history is None else read_history(history)
    priced = with_saved_prices(system, baseline, audit)
    policy, pricer = overridden(system.policy, limits), Pricer(priced.models)
    ran = {agent.agent for run in baseline.runs + audit.runs for agent in run.agents}
    require_agents(policy, ran | {*system.agents})
    per_month = system.runs_per_month or audit.runs_per_month
    day = price_day(baseline if by_definitions else audit)
    if by_definitions:
        results, parts = compare_definitions(audit, baseline, policy, pricer, Effects(priced), wording)
        sentence = "Definitions only: nothing was run, so outcomes and quality are not checked."
        pairing = Pairing(None, sentence, len(baseline.runs), 0)
        check = _concluded(results, parts, pairing, day, per_month, strict)
    else:
        baseline = with_plain_names(baseline, audit)
        audit = with_plain_names(audit, baseline)
        check = _of_runs(
            audit, brought_up_to_date(baseline, audit), policy, pricer, per_month, strict, wording
        )
    now = [("now", audit)] if earlier and audit.runs else []
    return replace(
        check,
        prices=prices_used(system, baseline, audit, day),
        history=snapshots([*earlier, *now], priced),
        warnings=[*replaced_prices(pricer, baseline, day), *check.warnings, *left_out, *audit.warnings],
    )


def _of_runs(
    audit: Audit,
    baseline: Audit,
    policy: Policy,
    pricer: Pricer,
    per_month: float | None,
    strict: bool,
    wording: Wording,
) -> Check:
    """Run the tests that compare the audit's runs with the baseline's.

    `per_month` is runs per month, if known. With `strict`, an inconclusive check does not pass. `wording` has
    the hints that name a command's options.
    """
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
    check = _concluded(results, explain(costed) if costed else [], pairing, day, per_month, strict)
    if _is_clear_saving(results):
        advice = f"{wording[Hint.UPDATE_BASELINE]} to keep the saving: until then, undoing it would pass."
        check = replace(check, baseline_is_stale=True, headline=f"{check.headline} {advice}")
    return replace(
        check,
        movers=movers(costed) if costed else [],
        # A run that breaks off before a boundary has not collapsed it.
        collapse=collapse(baseline, audit, stated, cost, wording) if stated.after else None,
        trial=trial(baseline, audit, stated, cost, wording) if stated.after else None,
        warnings=list(_doubts(baseline, audit, before + after)),
    )


def _is_clear_saving(results: list[Result]) -> bool:
    """Whether cost fell enough to be worth a new baseline, with no sign that work or data was lost."""
    bill = results[0].cold or results[0].measured
    is_large = bill is not None and bill.change is not None and bill.change <= -_WORTH_SAVING
    doubts = [result for result in results if result.status == "inconclusive" and result.name != "quality"]
    return (
        is_cheaper(results) and is_large and not doubts and all(result.status != "fail" for result in results)
    )


def _concluded(
    results: list[Result],
    parts: list[CostPart],
    pairing: Pairing,
    day: date,
    per_month: float | None,
    strict: bool,
) -> Check:
    """Build the `Check` from the tests' results, of which the first must be that of cost.

    `parts` split the change in cost by agent and cause, `day` is the date of the prices, and `per_month` is
    runs per month, if known. With `strict`, an inconclusive check does not pass.
    """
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
    """Raise `InputError` if the audit has no runs, or lists another number of runs than its totals say.

    A bad merge can cause the latter. `name` names the audit in the message, and `or_none` allows no runs.
    """
    if not (audit.runs or or_none) or len(audit.runs) != audit.totals.runs:
        raise InputError(
            f"{name}: it lists {len(audit.runs):,} of its {audit.totals.runs:,} runs, so it cannot be "
            "compared. Save it again with `boundary-audit audit TRACES --format json --output FILE`."
        )


def _doubts(baseline: Audit, audit: Audit, runs: list[PricedRun]) -> Iterator[str]:
    """Yield warnings about differences between the two audits that may distort the comparison.

    They cover missing cache counts, a description on one side only, and long-context price tiers that have
    changed. `runs` are those of both audits.
    """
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
