"""Rates and rules for a model on a day: the description first, then the public table."""

import re
from collections.abc import Mapping

from msgspec.structs import replace

from auditor.model import ModelCall
from auditor.pricing.overrides import negotiated
from auditor.pricing.provider_rules import ModelRules, as_of_s, listed_rules
from auditor.pricing.rates import Rates, marked_up
from auditor.pricing.table import Listing, Period, find_listing
from auditor.system.model import Model

_NO_OVERRIDES = Model()


class Pricer:
    """`None` always means unpriced, never free."""

    def __init__(self, models: Mapping[str, Model] | None = None) -> None:
        self._models = models or {}
        self._listings: dict[tuple[str | None, str | None], Listing] = {}
        self._fixed_rates: dict[tuple[str | None, str | None], Rates | None] = {}  # a shortcut for most calls
        self._rules: dict[tuple[str | None, str | None, float], ModelRules] = {}

    def rates(
        self,
        model: str | None,
        provider: str | None = None,
        at_s: float | None = None,
        price_tier: str | None = None,
    ) -> Rates | None:
        """A tier with no listed price has the standard rates."""
        listing = self._listings.get((model, provider)) or self._resolve(model, provider)
        at_s = as_of_s() if at_s is None else at_s
        rates = listing.rates_at(at_s)
        for name in price_tier.split("+") if price_tier else ():
            if rates and (markup := listing.markup_at(name, at_s)):
                rates = marked_up(rates, markup.standard, markup.special)
        return rates

    def rates_of(self, call: ModelCall) -> Rates | None:
        fixed = None if call.price_tier else self._fixed_rates.get((call.model, call.provider))
        return fixed or self.rates(call.model, call.provider, call.start_s or call.end_s, call.price_tier)

    def cost_usd(self, call: ModelCall) -> float | None:
        """Of the counts that the call has; `None` if it has none."""
        rates = self.rates_of(call)
        if rates is None or (call.input_tokens is None and call.output_tokens is None):
            return None
        input_tokens = call.input_tokens or 0
        # A sum over several requests says nothing of how large any one prompt was.
        tier = rates.tier(input_tokens) if rates.long_context and not call.aggregate else rates.base
        return tier.cost_usd(
            input_tokens,
            call.cache_read_tokens or 0,
            call.cache_write_tokens,
            call.cache_write_1h_tokens,
            call.output_tokens or 0,
        )

    def listed_name(self, model: str | None, provider: str | None = None) -> str:
        """One name for all spellings and dated releases of a model."""
        return (self._listings.get((model, provider)) or self._resolve(model, provider)).id

    def same_family(self, model: str | None, other: str | None) -> bool:
        """Whether the listed names start with the same word, such as `claude` or `gpt`."""
        first, second = (re.split(r"[-./]", self.listed_name(name))[0] for name in (model, other))
        return first == second

    def rules(self, model: str | None, provider: str | None = None, at_s: float | None = None) -> ModelRules:
        day_s = as_of_s() if at_s is None else at_s - at_s % 86_400
        if (model, provider, day_s) not in self._rules:
            listing = self._listings.get((model, provider)) or self._resolve(model, provider)
            values = {"window_tokens": listing.window_tokens, **listed_rules(listing.id, day_s)}
            given = self._overrides(model, listing.id)
            for key in ModelRules.__struct_fields__:
                if getattr(given, key) is not None:
                    values[key] = getattr(given, key)
            self._rules[model, provider, day_s] = ModelRules(**values)
        return self._rules[model, provider, day_s]

    def _overrides(self, model: str | None, listed_name: str) -> Model:
        """A logged name is matched first, so `claude-sonnet-4-5` also covers its dated releases."""
        own = self._models.get(model or "")
        if own is None or own == Model(alias=own.alias, provider=own.provider):
            return self._models.get(listed_name, _NO_OVERRIDES)
        return own

    def _resolve(self, model: str | None, provider: str | None) -> Listing:
        named = self._models.get(model or "", _NO_OVERRIDES)
        name = named.alias or model or ""
        listing = find_listing(name, named.provider or provider) if name else None
        listing = listing or Listing(name, None, (Period(None),))
        if (given := self._overrides(model, listing.id)) is not _NO_OVERRIDES:
            periods = (Period(negotiated(p.rates, given), p.from_s, p.daily_s) for p in listing.periods)
            listing = replace(listing, periods=tuple(periods))
        self._listings[model, provider] = listing
        if len(listing.periods) == 1:
            self._fixed_rates[model, provider] = listing.periods[0].rates
        return listing
