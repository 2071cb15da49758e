"""The arithmetic of one request's bill."""

from functools import cache

from msgspec import Struct
from msgspec.structs import astuple, replace


class Tier(Struct, frozen=True, gc=False):
    """Dollars per token, for every token of a request whose prompt is larger than `above_tokens`."""

    above_tokens: int
    input_usd: float
    output_usd: float
    cache_read_usd: float
    cache_write_usd: float
    cache_write_1h_usd: float

    def cost_usd(self, input_tokens: int, read: int, written: int, written_1h: int, output: int) -> float:
        """The input count includes the cache counts, and `written` includes `written_1h`."""
        plain = input_tokens - read - written
        return (
            (plain * self.input_usd if plain > 0 else 0.0)
            + read * self.cache_read_usd
            + (written - written_1h) * self.cache_write_usd
            + written_1h * self.cache_write_1h_usd
            + output * self.output_usd
        )


class Rates(Struct, frozen=True, gc=False):
    base: Tier
    long_context: tuple[Tier, ...] = ()  # ascending
    long_writes_priced: bool = True  # False where the short-lived write's price stands in for theirs

    @classmethod
    def flat(cls, *usd_per_mtok: float) -> "Rates":
        """From five prices, in the order of a tier's."""
        return cls(Tier(0, *(usd / 1e6 for usd in usd_per_mtok)))

    def tier(self, prompt_tokens: int) -> Tier:
        found = self.base
        for tier in self.long_context:
            if prompt_tokens > tier.above_tokens:
                found = tier
        return found


@cache
def marked_up(rates: Rates, standard: Rates, special: Rates) -> Rates:
    """`rates`, with each price changed in the proportion of `special` to `standard`."""
    if rates == standard:
        return special

    def tier(above_tokens: int) -> Tier:
        rows = (astuple(each.tier(above_tokens + 1))[1:] for each in (rates, standard, special))
        prices = (own * new / old if old else own for own, old, new in zip(*rows, strict=True))
        return Tier(above_tokens, *prices)

    starts = {each.above_tokens for its in (rates, standard, special) for each in its.long_context}
    return Rates(tier(0), tuple(map(tier, sorted(starts))), rates.long_writes_priced)


def with_long_writes(rates: Rates, times_input: float) -> Rates:
    tiers = [
        replace(tier, cache_write_1h_usd=tier.input_usd * times_input)
        for tier in (rates.base, *rates.long_context)
    ]
    return Rates(tiers[0], tuple(tiers[1:]))
