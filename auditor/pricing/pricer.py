"""Look up a model's rates and rules on a day. A description's prices override the public table."""

import re
from collections.abc import Mapping
from functools import cache

from msgspec import convert
from msgspec.structs import replace

from auditor.model import ModelCall
from auditor.pricing.listings import find_listing, is_local
from auditor.pricing.provider_rules import ModelRules, as_of_s, listed_rules
from auditor.pricing.rates import MediaFactors, Rates, Tier, marked_up, with_long_writes
from auditor.pricing.table import Listing, Period
from auditor.system.model import Model

_NO_OVERRIDES = Model()


_NO_DISCOUNTS = Tier(0, 1.0, 1.0, 1.0, 1.0, 1.0)


class Pricer:
    """Prices model calls. A result of `None` always means unpriced, never free."""

    def __init__(self, models: Mapping[str, Model] | None = None) -> None:
        self._models = models or {}
        self._keys_in_lower_case = {key.lower(): key for key in self._models}
        self._listings: dict[tuple[str | None, str | None], Listing] = {}
        self._fixed_rates: dict[tuple[str | None, str | None], Rates | None] = {}  # if not dated, as is usual
        self._rules: dict[tuple[str | None, str | None, float], ModelRules] = {}

    def rates(
        self,
        model: str | None,
        provider: str | None = None,
        at_s: float | None = None,
        price_tier: str | None = None,
    ) -> Rates | None:
        """Return a model's rates at time `at_s`, or `None` if it has no price.

        With no time, the date of `provider_rules.toml` is used. `price_tier` is a name such as `flex` or
        `fast+us`, and a tier with no listed price leaves the rates unchanged.
        """
        listing = self._listing(model, provider)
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
        """Return the cost of a model call, or `None` if it has no token counts or its model has no price.

        If only one of the input and output counts is known, only that one is priced.
        """
        rates = self.rates_of(call)
        if rates is None or (call.input_tokens is None and call.output_tokens is None):
            return None
        input_tokens = call.input_tokens or 0
        # A sum over several requests says nothing of how large any one prompt was.
        tier = rates.tier(input_tokens) if rates.long_context and not call.aggregate else rates.base
        cost_usd = tier.cost_usd(
            input_tokens,
            call.cache_read_tokens or 0,
            call.cache_write_tokens,
            call.cache_write_1h_tokens,
            call.output_tokens or 0,
        )
        return cost_usd + rates.media_usd(call) if call.media else cost_usd

    def listed_name(self, model: str | None, provider: str | None = None) -> str:
        """Return the price table's name for a model, which all its spellings and dated releases share.

        An unlisted model keeps the name given, or its alias from the description.
        """
        return self._listing(model, provider).id

    def same_family(self, model: str | None, other: str | None) -> bool:
        """Whether two models' price-table names start with the same word, such as `claude` or `gpt`."""
        return _family(self.listed_name(model)) == _family(self.listed_name(other))

    def rules(self, model: str | None, provider: str | None = None, at_s: float | None = None) -> ModelRules:
        """Return a model's cache and context window rules on the day of `at_s`.

        With no time, the date of `provider_rules.toml` is used. The description's settings override the
        listed ones.
        """
        day_s = as_of_s() if at_s is None else at_s - at_s % 86_400
        if (model, provider, day_s) not in self._rules:
            listing = self._listing(model, provider)
            listed = listed_rules(listing.id, day_s)
            window_tokens, reserved = listing.window_tokens, listed.get("reserved_output_tokens", 0)
            if window_tokens and window_tokens > 2 * reserved:  # a small model has a small output too
                window_tokens -= reserved
            values = {"window_tokens": window_tokens, **listed}
            given = self._overrides(model, listing.id)
            for key in ModelRules.__struct_fields__:
                if getattr(given, key) is not None:
                    values[key] = getattr(given, key)
            self._rules[model, provider, day_s] = convert(values, ModelRules)
        return self._rules[model, provider, day_s]

    def unlisted_tiers(self, model: str | None, provider: str | None, price_tier: str) -> list[str]:
        """Return the names in a combined price tier, such as `fast+us`, that have no price for this model."""
        listing = self._listing(model, provider)
        return [name for name in price_tier.split("+") if listing.markup_at(name, as_of_s()) is None]

    def request_fee_usd(self, model: str | None, provider: str | None = None) -> float:
        """Return the most that a request costs besides its tokens, or 0 if the description prices the model.

        The actual fee depends on options that traces do not log.
        """
        return 0.0 if self.has_own_price(model, provider) else self._listing(model, provider).request_fee_usd

    def described_as(self, model: str | None, provider: str | None = None) -> set[str]:
        """Return the names of the entries in the description's `models` section that apply to this model."""
        keys = {self._key(model), self._key_of_overrides(model, self.listed_name(model, provider))}
        return {key for key in keys if key is not None}

    def has_own_price(self, model: str | None, provider: str | None = None) -> bool:
        """Whether the description prices the model, so that a log's stated cost is bound to differ."""
        given = self._overrides(model, self.listed_name(model, provider))
        return any(getattr(given, key) is not None for key in Model.__struct_fields__ if "usd" in key)

    def _key(self, name: str | None) -> str | None:
        """Return the key of the description's `models` that equals `name`, ignoring case, or `None`."""
        return name if name in self._models else self._keys_in_lower_case.get((name or "").lower())

    def _described(self, key: str | None) -> Model:
        return _NO_OVERRIDES if key is None else self._models[key]

    def _key_of_overrides(self, model: str | None, listed_name: str) -> str | None:
        """Return the key of the description's `models` entry that overrides a model's prices and rules.

        That is the entry for the logged name, unless it is missing or only gives an alias or provider. Then
        it is the entry for `listed_name`, or `None` if there is none.
        """
        own = self._described(key := self._key(model))
        only_names = own == Model(alias=own.alias, provider=own.provider)
        return self._key(listed_name) if only_names else key

    def _overrides(self, model: str | None, listed_name: str) -> Model:
        return self._described(self._key_of_overrides(model, listed_name))

    def _listing(self, model: str | None, provider: str | None) -> Listing:
        return self._listings.get((model, provider)) or self._resolve(model, provider)

    def _resolve(self, model: str | None, provider: str | None) -> Listing:
        """Look up a model's prices and window, apply the description's alias and prices, and cache them.

        A model that neither the price table nor the description prices gets a listing with no rates.
        """
        named = self._described(self._key(model))
        name = named.alias or model or ""
        # An alias asks for that model's public price, even for one that runs locally.
        seller = named.provider or (None if named.alias and is_local("", provider) else provider)
        listing = (find_listing(name, seller) if name else None) or Listing(name, None, (Period(None),))
        given = self._overrides(model, listing.id)
        long_write_factor = listed_rules(listing.id, as_of_s()).get("long_write_factor")
        periods = []
        for period in listing.periods:
            rates = period.rates if given is _NO_OVERRIDES else _negotiated(period.rates, given)
            if rates and long_write_factor and not rates.long_writes_priced:
                rates = with_long_writes(rates, long_write_factor)
            periods.append(replace(period, rates=rates))
        listing = self._listings[model, provider] = replace(listing, periods=tuple(periods))
        if len(periods) == 1:
            self._fixed_rates[model, provider] = periods[0].rates
        return listing


@cache
def _family(listed_name: str) -> str:
    return re.split(r"[-./]", listed_name)[0]


def _negotiated(listed: Rates | None, model: Model) -> Rates | None:
    """Return the `listed` rates with the description's prices for the model applied.

    An omitted cache price keeps its ratio to the input price. Return `None` for an unlisted model, unless the
    description gives both its input and output prices.
    """
    if listed is None and None in (model.input_usd_per_mtok, model.output_usd_per_mtok):
        return None
    old = listed.base if listed else _NO_DISCOUNTS
    input_usd = _per_token(model.input_usd_per_mtok, old.input_usd)
    scale = _ratio(input_usd, old.input_usd)
    write_usd = _per_token(model.cache_write_usd_per_mtok, old.cache_write_usd * scale)
    base = Tier(
        0,
        input_usd,
        _per_token(model.output_usd_per_mtok, old.output_usd),
        _per_token(model.cache_read_usd_per_mtok, old.cache_read_usd * scale),
        write_usd,
        _per_token(model.cache_write_1h_usd_per_mtok, max(write_usd, old.cache_write_1h_usd * scale)),
    )
    tiers = listed.long_context if listed else ()
    if model.long_context_tokens is not None:
        tiers = (replace(tiers[0] if tiers else old, above_tokens=model.long_context_tokens),)
    has_1h = model.cache_write_1h_usd_per_mtok is not None or bool(listed and listed.long_writes_priced)
    long_context = tuple(_long_context(base, old, tier, model) for tier in tiers)
    return Rates(base, long_context, has_1h, listed.media if listed else MediaFactors())


def _long_context(base: Tier, old_base: Tier, old: Tier, model: Model) -> Tier:
    """Return the long-context prices that go with the overridden `base` prices.

    They are `base` times the description's factors, or else times the ratios of the listed long-context
    prices (`old`) to the listed base prices (`old_base`).
    """
    input_factor = model.long_context_input_factor or _ratio(old.input_usd, old_base.input_usd)
    output_factor = model.long_context_output_factor or _ratio(old.output_usd, old_base.output_usd)
    return Tier(
        old.above_tokens,
        base.input_usd * input_factor,
        base.output_usd * output_factor,
        base.cache_read_usd * input_factor,
        base.cache_write_usd * input_factor,
        base.cache_write_1h_usd * input_factor,
    )


def _per_token(given_usd_per_mtok: float | None, otherwise_usd: float) -> float:
    return otherwise_usd if given_usd_per_mtok is None else given_usd_per_mtok / 1e6


def _ratio(new: float, old: float) -> float:
    return new / old if old else 1.0
