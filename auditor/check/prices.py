"""Choose the prices for both the baseline and the new runs, and report which were used."""

from collections.abc import Iterator
from datetime import date

import msgspec
from msgspec.structs import replace

from auditor.check.priced import noon_s
from auditor.errors import InputError
from auditor.pricing import Pricer
from auditor.pricing.reconcile.learn import with_prices
from auditor.system.model import Model, System
from reports.audit.document import Audit
from reports.check.document import ModelPrice, PriceSource
from reports.check.words import per_million


def with_saved_prices(system: System, baseline: Audit, audit: Audit) -> System:
    """Return the system with the model prices by which to compare the two audits.

    A system that was loaded from files, or has prices, keeps its own. An empty one gets those saved in the
    audits, and `audit`'s win over the baseline's. Prices inferred from the logs are added for models that
    have no other.
    """
    if not _has_description(system):
        system = replace(system, models=_saved(baseline) | _saved(audit))
    return with_prices(system, [*audit.coverage.learnt_prices, *baseline.coverage.learnt_prices])


def prices_used(system: System, baseline: Audit, audit: Audit, day: date) -> list[ModelPrice]:
    """Return the price on `day` of each model that either audit used, with where that price came from.

    `system` is the description as the user gave it, before `with_saved_prices`.
    """
    pricer = Pricer(with_saved_prices(system, baseline, audit).models)
    sources: dict[PriceSource, Pricer] = {"description": Pricer(system.models)}
    if not _has_description(system):
        sources = {"audit": Pricer(_saved(audit)), "baseline": Pricer(_saved(baseline))}
    prices = []
    for model, provider in _models(baseline, audit):
        own = [source for source, candidate in sources.items() if candidate.has_own_price(model, provider)]
        otherwise: PriceSource = "logs" if pricer.has_own_price(model, provider) else "table"
        if price := _price(pricer, model, provider, day, own[0] if own else otherwise):
            prices.append(price)
    return list(dict.fromkeys(prices))


def replaced_prices(pricer: Pricer, baseline: Audit, day: date) -> Iterator[str]:
    """Yield a warning for each negotiated price in the baseline that `pricer` does not use."""
    saved = Pricer(_saved(baseline))
    for model, provider in _models(baseline):
        old, new = (_price(candidate, model, provider, day, "baseline") for candidate in (saved, pricer))
        if old and old != new and saved.has_own_price(model, provider):
            kind = "the newer price" if pricer.has_own_price(model, provider) else "the list price"
            used = f"both sides use {kind}: {per_million(new)}" if new else "it now has no price"
            yield (
                f"The baseline's negotiated price for {old.model} ({per_million(old)}) is replaced, and "
                f"{used}. To keep it, put it under models in the description."
            )


def _has_description(system: System) -> bool:
    return bool(system.sources or system.models)


def _saved(audit: Audit) -> dict[str, Model]:
    try:
        return msgspec.convert(audit.prices, dict[str, Model])
    except msgspec.ValidationError as error:
        raise InputError(f"the prices in a saved audit are damaged: {error}. Save it again.") from None


def _models(*audits: Audit) -> list[tuple[str, str | None]]:
    agents = (agent for audit in audits for run in audit.runs for agent in run.agents)
    used = {(row.model, row.provider) for agent in agents for row in agent.usage if row.model}
    return sorted(used, key=lambda pair: (pair[0], pair[1] or ""))


def _price(
    pricer: Pricer, model: str, provider: str | None, day: date, source: PriceSource
) -> ModelPrice | None:
    if (rates := pricer.rates(model, provider, noon_s(day))) is None:
        return None
    per_token_usd = rates.base.input_usd, rates.base.cache_read_usd, rates.base.output_usd
    name = pricer.listed_name(model, provider)
    return ModelPrice(name, source, *(round(usd * 1e6, 9) for usd in per_token_usd))
