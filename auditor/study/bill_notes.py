"""Warnings about the cost: missing and inferred prices, and differences from the logs' own totals."""

import re
from collections.abc import Iterator
from datetime import UTC, date, datetime
from difflib import get_close_matches

from auditor.model import EMBEDDINGS
from auditor.pricing import Pricer
from auditor.pricing.listings import is_local
from auditor.pricing.provider_rules import as_of_s
from auditor.pricing.rates import MediaFactors
from auditor.pricing.table import midnight_s, newest_release_day, table_name
from auditor.study.logged import UNNAMED_MODEL, Logged
from auditor.system.model import System
from reports.audit.document import Coverage, Reconciled
from reports.numbers import count, tokens, usd

_OWN_PRICES = "under models in a description"
_FOR_MEDIA = re.compile(r"-(audio|realtime|image)\b")
_DAY_S = 86_400
_OLD_AFTER_S = 90 * _DAY_S


def bill_sentences(found: Coverage, logged: Logged, system: System) -> Iterator[str]:
    """Yield the warnings about how the cost was priced, and where it differs from the logs' own totals.

    `found` is the audit's section on what could be read and priced. `logged` has the sums of the logged
    calls.
    """
    pricer = Pricer(system.models)
    yield from _unpriced(found, logged)
    for price in found.learnt_prices:
        yield (
            f"{price.model} is not in the price table, so its rates are taken from the logs' own dollars: "
            f"${price.input_usd_per_mtok:g} for a million tokens of input, and "
            f"${price.output_usd_per_mtok:g} for output."
        )
    yield from _unlisted_terms(logged, pricer)
    if logged.usage:
        yield from _unused_keys(logged, system, pricer)
    if (log := logged.agents.get(EMBEDDINGS)) and log.sums["embedding_tokens"]:
        cost = f"add {usd(log.cost_usd, exact=True)} to the cost" if log.cost_usd else "are unpriced"
        yield (
            f"Embedding requests of {tokens(log.sums['embedding_tokens'])} tokens {cost}. "
            "They are not in the counts of calls and tokens."
        )
    yield from _own_totals(found.reconciled)


def old_table_sentences(last_run_s: float) -> Iterator[str]:
    """Yield a warning if the price table is much older than the last run.

    Today's date is not used, so that an audit does not change from day to day.
    """
    if last_run_s - as_of_s() < _OLD_AFTER_S:
        return
    table_s = max(as_of_s(), midnight_s(newest_release_day() or date.min))
    if last_run_s - table_s >= _OLD_AFTER_S:
        yield (
            f"The price table ({table_name()}) is old: it dates from about "
            f"{datetime.fromtimestamp(table_s, UTC):%B %Y}, {(last_run_s - table_s) // _DAY_S:,.0f} days "
            "before the last run, so prices may have changed. Run `pip install --upgrade genai-prices`."
        )


def _unpriced(found: Coverage, logged: Logged) -> Iterator[str]:
    """Yield a warning for each model that has no price."""
    local = {use.model for use in logged.usage if is_local(use.model, use.provider)}
    for unpriced in found.unpriced_models:
        calls = f"{count(unpriced.model_calls, 'call')} with {tokens(unpriced.tokens)} tokens"
        if unpriced.model == UNNAMED_MODEL:
            yield f"No model is named on {calls}, so they are unpriced and not in the cost."
        elif unpriced.model in local:
            yield (
                f"{unpriced.model} runs locally, so it is unpriced and the cost leaves out {calls}. "
                f"Give it your own prices, or 0, {_OWN_PRICES}."
            )
        else:
            has_stated_cost = unpriced.model in logged.own.bills
            unsettled = " The logs' own dollars do not settle its rates." if has_stated_cost else ""
            yield (
                f"{unpriced.model} is unpriced, so the cost leaves out {calls}.{unsettled} "
                f"Give it an alias or prices {_OWN_PRICES}."
            )


def _unlisted_terms(logged: Logged, pricer: Pricer) -> Iterator[str]:
    """Yield a warning for each charge that the cost omits or guesses, such as a tier, a fee or audio."""
    for use, calls in sorted(logged.usage.items()):
        if (rates := pricer.rates(use.model, use.provider)) is None:
            continue
        for tier in pricer.unlisted_tiers(use.model, use.provider, use.price_tier) if use.price_tier else ():
            yield (
                f"No price is listed for {use.model} in the tier `{tier}`, so the cost has "
                f"{count(calls, 'call')} at the standard price."
            )
        if fee_usd := pricer.request_fee_usd(use.model, use.provider):
            yield (
                f"{use.model} also charges a fee of up to ${fee_usd:g} for each request. The cost leaves it "
                f"out, and so is too low by up to {usd(fee_usd * calls, exact=True)}."
            )
        if rates.media == MediaFactors() and _FOR_MEDIA.search(use.model):
            yield (
                f"No price is listed for the audio or images of {use.model}, so they are priced as text, and "
                f"the cost may be several times too low on {count(calls, 'call')}."
            )
        if use.writes_for_long and not rates.long_writes_priced:
            yield (
                f"No price is listed for long-lived cache writes of {use.model}, so the cost is too low on "
                f"{count(calls, 'call')}. Give cache_write_1h_usd_per_mtok {_OWN_PRICES}."
            )


def _unused_keys(logged: Logged, system: System, pricer: Pricer) -> Iterator[str]:
    """Yield a warning for each entry under the description's `models` that matches no logged call."""
    used = {key for use in logged.usage for key in pricer.described_as(use.model, use.provider)}
    names = sorted({use.model for use in logged.usage if use.model})
    for key in sorted(system.models.keys() - used):
        same = [name for name in names if pricer.listed_name(name) == pricer.listed_name(key)]
        near = same or get_close_matches(key.lower(), names, 1, 0.7)
        hint = f" The traces have {near[0]}." if near else ""
        yield f"`{key}` under models matches no logged call, so it does not change their cost.{hint}"


def _own_totals(found: Reconciled) -> Iterator[str]:
    """Yield warnings from `found`, the comparison of our totals with those that the logs state.

    They cover tokens that only the stated totals include, runs whose figures differ from ours, and fees for
    web searches, which our cost omits.
    """
    if found.remainder_tokens:
        cost = f", at {usd(found.remainder_usd, exact=True)}" if found.remainder_usd else ""
        yield (
            f"Only the logs' own totals show {tokens(found.remainder_tokens)} tokens{cost}, as for titles "
            "and compactions. They are in the cost, but not in the counts of calls and tokens."
        )
    if found.differing_runs:
        stated, own = (usd(cost_usd or 0.0, exact=True) for cost_usd in (found.stated_usd, found.own_usd))
        dollars = f" Where both have a price, they say {stated} and we say {own}." if stated != own else ""
        runs = f"{found.differing_runs:,} of {count(found.runs, 'run')}"
        yield f"The logs' own figures differ from ours in {runs}.{dollars}"
    if found.fees_usd:
        yield f"The cost leaves out {usd(found.fees_usd, exact=True)} that the logs state for web searches."
