"""Prices from a description, laid over the listed ones."""

from msgspec.structs import replace

from auditor.pricing.rates import Rates, Tier
from auditor.system.model import Model

_NO_DISCOUNTS = Tier(0, 1.0, 1.0, 1.0, 1.0, 1.0)


def negotiated(listed: Rates | None, model: Model) -> Rates | None:
    """A cache price that is not given keeps its listed proportion to the input price."""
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
    return Rates(base, tuple(_long_context(base, old, tier, model) for tier in tiers), has_1h)


def _long_context(base: Tier, old_base: Tier, old: Tier, model: Model) -> Tier:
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
