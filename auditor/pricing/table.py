"""Read model prices from the public price table, genai-prices. No other module depends on that package."""

import re
from datetime import UTC, date, datetime, time
from functools import cache
from math import isclose
from typing import TYPE_CHECKING

from msgspec import Struct

from auditor.errors import InputError
from auditor.pricing.rates import MediaFactors, Rates, Tier

if TYPE_CHECKING:
    from genai_prices.types import ConditionalPrice, ModelInfo, ModelPrice

_DAY_S = 86_400
# Such as `4`, `4.1` or `4-6`, but not a date (`-0613`, `-20260205`, `-08-2024`), `-001` or a size (`-70b`).
_VERSION = re.compile(
    r"(?<!\d)\d{1,2}(?!\d)(?:\.\d{1,3}(?![\da-z])|-(?!0\d|\d\d-20\d\d)\d{1,3}(?![\da-z]|\.\d+b))*"
)
_DATE_IN_NAME = re.compile(r"(?<!\d)(20\d\d)-?(0[1-9]|1[0-2])-?(0[1-9]|1\d|2[0-8])(?!\d)")


class _MisreadError(Exception):
    """Our reading of a price-table entry gives a different cost from the table's own calculator."""


class Period(Struct, frozen=True):
    """A model's rates from a start time on, or during certain hours of each day."""

    rates: Rates | None
    from_s: float = float("-inf")
    daily_s: tuple[float, float] | None = None  # off-peak hours, in seconds after midnight UTC

    def holds(self, at_s: float) -> bool:
        if self.daily_s is None:
            return at_s >= self.from_s
        start_s, end_s = self.daily_s
        return (at_s - start_s) % _DAY_S < (end_s - start_s) % _DAY_S


class Markup(Struct, frozen=True):
    """The rates of a service tier, such as `flex`, together with the standard rates of the same model."""

    name: str
    standard: Rates
    special: Rates
    from_s: float = float("-inf")


class Listing(Struct, frozen=True):
    """A model's entry in the price table: its rates over time, its service tiers and its context window."""

    id: str  # the table's own name for the model
    window_tokens: int | None
    periods: tuple[Period, ...]  # where several apply, the last wins
    markups: tuple[Markup, ...] = ()  # by date
    request_fee_usd: float = 0.0  # the most that a request costs besides its tokens

    def markup_at(self, name: str, at_s: float) -> Markup | None:
        """Return the markup of the named service tier at a time, or `None` if the tier is not listed.

        The table dates a tier from when it was first checked, so its earliest markup also holds before that.
        """
        named = [markup for markup in self.markups if markup.name == name]
        in_force = (markup for markup in reversed(named) if markup.from_s <= at_s)
        return next(in_force, named[0] if named else None)

    def rates_at(self, at_s: float) -> Rates | None:
        for period in self.periods[:0:-1]:
            if period.holds(at_s):
                return period.rates
        return self.periods[0].rates


def table_name() -> str:
    from importlib.metadata import version

    return f"genai-prices {version('genai-prices')}"


def midnight_s(day: date) -> float:
    return datetime.combine(day, time(), UTC).timestamp()


@cache
def newest_release_day() -> date | None:
    """Return the latest date in any listed model's name, as a lower bound on the price table's date.

    The table states no date of its own.
    """
    from genai_prices.data_snapshot import get_snapshot

    names = (f"{info.id} {info.match}" for provider in get_snapshot().providers for info in provider.models)
    days = (date(*map(int, found)) for name in names for found in _DATE_IN_NAME.findall(name))
    return max(days, default=None)


@cache
def table_listing(name: str, provider: str | None) -> Listing | None:
    """Return a model's listing in the public price table, or `None` if it has none.

    Any later release of genai-prices may be installed, so the listing is checked against that package's own
    calculator. A mismatch raises `InputError`.
    """
    try:
        return _checked_listing(name, provider)
    except (AttributeError, ImportError, TypeError, _MisreadError) as error:
        raise InputError(
            f"{table_name()} lists the prices of {name} in a way that this release cannot read. Upgrade "
            "boundary-audit, or run `pip install 'genai-prices<0.5'` in its environment."
        ) from error


def _checked_listing(name: str, provider: str | None) -> Listing | None:
    from genai_prices.data_snapshot import get_snapshot
    from genai_prices.types import ModelPrice

    try:
        _, info = get_snapshot().find_provider_model(name, None, provider, None)
    except LookupError:
        return None
    if _is_another_version(name, info):
        return None
    if isinstance(info.prices, ModelPrice):
        periods: tuple[Period, ...] = (Period(_rates(info.prices)),)
        latest = info.prices
    else:
        periods = tuple(map(_period, info.prices)) or (Period(None),)
        latest = info.prices[-1].prices if info.prices else ModelPrice()
    fee_usd = float(getattr(latest, "requests_kcount", None) or 0) / 1000
    _check_rates(periods[-1].rates, fee_usd, latest)
    return Listing(info.id, info.context_window, periods, _markups(info), fee_usd)


def _is_another_version(name: str, info: "ModelInfo") -> bool:
    """Whether `name` matches the entry only by a prefix of its version, as `opus-4-66` does `opus-4-6`."""
    for version in _VERSION.finditer(name):
        start, end = version.span()
        if not info.is_match(f"{name[:start]}x{name[end:]}") and all(
            info.is_match(f"{name[: end - 1]}{digit}{name[end:]}") for digit in "0123456789"
        ):
            return True
    return False


def _check_rates(rates: Rates | None, fee_usd: float, price: "ModelPrice") -> None:
    """Raise `_MisreadError` unless our rates and the table's calculator agree on a sample request's cost.

    `rates` and `fee_usd`, the fee per request, are what we read from the table's entry `price`. If `rates` is
    None, the entry must charge nothing for input.
    """
    from genai_prices import Usage

    usage = Usage(input_tokens=7000, cache_read_tokens=3000, cache_write_tokens=2000, output_tokens=500)
    listed = price.calc_price(usage)
    if rates is None:
        agrees = not listed["input_price"]
    else:
        own_usd = rates.tier(7000).cost_usd(7000, 3000, 2000, 0, 500) + fee_usd
        agrees = isclose(own_usd, float(listed["total_price"]), rel_tol=1e-6)
    if not agrees:
        raise _MisreadError


def _markups(info: "ModelInfo") -> tuple[Markup, ...]:
    found = []
    for variant in info.price_variants or ():
        first_day = getattr(variant.constraint, "start_date", None)
        day = datetime.combine(first_day or date(1970, 1, 1), time(), UTC)
        standard, special = _rates(info.get_prices(day)), _rates(info.get_prices(day, variant.when))
        if standard and special and len(variant.when) == 1:
            (name,) = variant.when.values()
            found.append(Markup(name, standard, special, day.timestamp()))
    return tuple(sorted(found, key=lambda markup: markup.from_s))


def _period(price: "ConditionalPrice") -> Period:
    from genai_prices.types import StartDateConstraint

    rates, when = _rates(price.prices), price.constraint
    if when is None:
        return Period(rates)
    if isinstance(when, StartDateConstraint):
        return Period(rates, from_s=midnight_s(when.start_date))
    return Period(rates, daily_s=(_after_midnight_s(when.start_time), _after_midnight_s(when.end_time)))


def _after_midnight_s(moment: time) -> float:
    return datetime.combine(date(1970, 1, 2), moment, moment.tzinfo or UTC).timestamp() % _DAY_S


def _rates(price: "ModelPrice") -> Rates | None:
    from genai_prices.types import TieredPrices

    # The table gives an empty price both to free models and to those it knows no price for.
    if price.input_mtok is None:
        return None

    def usd(above_tokens: int, *keys: str) -> float:
        listed = next((found for key in keys if (found := getattr(price, key)) is not None), 0)
        if isinstance(listed, TieredPrices):
            listed = [listed.base, *(tier.price for tier in listed.tiers if tier.start <= above_tokens)][-1]
        return float(listed) / 1e6

    def tier(above_tokens: int) -> Tier:
        return Tier(
            above_tokens,
            usd(above_tokens, "input_mtok"),
            usd(above_tokens, "output_mtok"),
            usd(above_tokens, "cache_read_mtok", "input_mtok"),
            usd(above_tokens, "cache_write_mtok", "input_mtok"),
            usd(above_tokens, "cache_write_1h_mtok", "cache_write_mtok", "input_mtok"),
        )

    def factor(key: str, *text_keys: str) -> float:
        text_usd = usd(0, *text_keys)
        return usd(0, key) / text_usd if text_usd and getattr(price, key, None) is not None else 1.0

    kinds = ("audio", "image", "video")
    media = MediaFactors(
        *(factor(f"{side}_{kind}_mtok", f"{side}_mtok") for side in ("input", "output") for kind in kinds),
        *(factor(f"cache_{kind}_read_mtok", "cache_read_mtok", "input_mtok") for kind in kinds[:2]),
    )
    tiered = [value for value in vars(price).values() if isinstance(value, TieredPrices)]
    starts = sorted({step.start for value in tiered for step in value.tiers})
    return Rates(tier(0), tuple(map(tier, starts)), price.cache_write_1h_mtok is not None, media)
