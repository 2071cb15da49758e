"""The formatters for every number in a report: dollars, tokens, times, shares and counts.

`None` is shown as "unknown", never as 0. A figure is rounded to two significant digits, as befits an
estimate, unless the caller asks for more `digits`, or says that it is `exact` because it was logged.
"""

import math
from collections.abc import Callable, Sequence
from decimal import ROUND_HALF_UP, Decimal
from itertools import pairwise
from typing import TypeGuard

from reports.audit.savings import Bounds

UNKNOWN = "unknown"
_SMALLEST_USD = 0.000001

Formatter = Callable[[float | None], str]


def known(value: float | None) -> TypeGuard[float]:
    return value is not None and math.isfinite(value)


def usd(value: float | None, *, digits: int = 2, exact: bool = False) -> str:
    """Format dollars to `digits` significant digits: $220, $1.80, $0.0042. `None` is "unknown".

    `exact` gives every cent, or three digits below $0.10. Only a true zero is shown as $0.
    """
    if not known(value):
        return UNKNOWN
    size = abs(value)
    if size == 0:
        return "$0"
    if size < _SMALLEST_USD:
        text = f"<${_SMALLEST_USD:f}"
    elif exact and size >= 0.1:
        text = f"${size:,.2f}"
    else:
        rounded = _round(size, 3 if exact else digits)
        whole, _, cents = _plain(rounded).partition(".")
        text = f"${whole}.{cents:0<2}" if cents or rounded < 10 else f"${whole}"
    return _sign(value) + text


def tokens(value: float | None, *, digits: int = 2, exact: bool = False) -> str:
    """Format a number of tokens to `digits` significant digits, without the unit: 60,000 or 1.1M.

    `exact` gives the whole number instead. `None` is "unknown".
    """
    if not known(value):
        return UNKNOWN
    if exact:
        return f"{round(value):,}"
    rounded = _round(round(value), digits)
    for size, suffix in ((10**9, "B"), (10**6, "M")):
        if abs(rounded) >= size:
            return _plain(rounded / size) + suffix
    return _plain(rounded)


def seconds(value: float | None, *, digits: int = 2) -> str:
    """Format seconds to `digits` significant digits: 0.45 s, 19 s, 4.2 min, 13 h. `None` is "unknown"."""
    if not known(value):
        return UNKNOWN
    size = abs(value)
    if 0 < size < 0.001:
        return f"{_sign(value)}<0.001 s"
    per_unit, unit = time_unit(size)
    return f"{number(value / per_unit, digits=digits)} {unit}"


def time_unit(size_s: float) -> tuple[int, str]:
    """Return the unit that suits a duration, as (seconds per unit, the unit's symbol)."""
    return (1, "s") if size_s < 120 else (60, "min") if size_s < 7200 else (3600, "h")


def percent(share: float | None, *, digits: int = 2) -> str:
    """Format a fraction as a percentage: 25%, 3.8%, <0.1%. `None` is "unknown".

    `digits` significant digits are shown from 1% to 100%. Only a true 0 or 1 is shown as 0% or 100%.
    """
    if not known(share):
        return UNKNOWN
    size = abs(share)
    if 0 < size < 0.001:
        return f"{_sign(share)}<0.1%"
    if 0.995 <= size < 1:
        return f"{_sign(share)}>99%"
    return number(share * 100, digits=1 if size < 0.01 else 3 if size >= 1 else digits) + "%"


def number(value: float | None, *, digits: int = 2) -> str:
    return _plain(_round(value, digits)) if known(value) else UNKNOWN


def ratio(value: float | None, *, line: float | None = None) -> str:
    """Format a ratio as 4.2:1. `None` is "unknown".

    A ratio just under the threshold `line` gets extra digits, so that it does not round up to the threshold.
    """
    if not known(value):
        return UNKNOWN
    digits = 2
    while line is not None and digits < 6 and value < line <= _round(value, digits):
        digits += 1
    return f"{number(value, digits=digits)}:1"


def multiple(value: float | None) -> str:
    """Format a factor as 1.4×. `None` is "unknown"."""
    return f"{number(value)}×" if known(value) else UNKNOWN


def count(value: int | None, noun: str, plural: str | None = None) -> str:
    """Format a count with its noun: 1 run, 1,200 runs, 2 boundaries. `plural` is for an irregular noun.

    A count of `None` gives "an unknown number of runs".
    """
    if value == 1:
        return f"1 {noun}"
    if plural is None:
        plural = noun[:-1] + "ies" if noun.endswith("y") and noun[-2] not in "aeiou" else noun + "s"
    return f"an unknown number of {plural}" if value is None else f"{value:,} {plural}"


def saving(value: float | None, unit: Formatter = usd) -> str:
    """Format a saving as "saves $13", or a negative one as "adds $61", as a minus sign is easily missed.

    `unit` formats the amount. Zero is "no change", and `None` is "unknown".
    """
    if not known(value):
        return UNKNOWN
    if value == 0:
        return "no change"
    return f"{'saves' if value > 0 else 'adds'} {unit(abs(value))}"


def between(low: float | None, high: float | None, unit: Formatter = usd) -> str:
    """Format a range as "$61 to $99", or as one figure if `unit` formats both ends alike."""
    ends = unit(low), unit(high)
    return ends[0] if ends[0] == ends[1] else " to ".join(ends)


def saving_span(span: Bounds | None, unit: Formatter = usd) -> str:
    """Format a saving's range, as "saves $3 to $5" or "from a loss of $2 to a saving of $5".

    `unit` formats each amount. The result is "unknown" if `span` is `None` or an end is not finite.
    """
    if span is None or not known(span.low) or not known(span.high):
        return UNKNOWN
    if span.low == span.high:
        return saving(span.low, unit)
    if span.low >= 0:
        return f"saves {between(span.low, span.high, unit)}"
    if span.high <= 0:
        return f"adds {between(abs(span.high), abs(span.low), unit)}"
    return f"from a loss of {unit(-span.low)} to a saving of {unit(span.high)}"


def _round(value: float, digits: int) -> Decimal:
    # Twelve digits first, so that float noise cannot tip a half either way.
    exact = Decimal(f"{value:.12g}")
    return exact.quantize(Decimal(1).scaleb(exact.adjusted() - digits + 1), ROUND_HALF_UP)


def _plain(value: Decimal) -> str:
    return f"{value.normalize():,f}" if value else "0"


def _sign(value: float) -> str:
    return "-" if value < 0 else ""


def rounded(value: float | None, decimals: int = 6) -> float | None:
    """Round a figure for storing, so that the order of summation cannot change an audit.

    `None` stays `None`, and -0.0 becomes 0.0.
    """
    return None if value is None else round(value, decimals) + 0.0


class Scale:
    """Rounds related figures to the same decimal place, so that they add and subtract as printed."""

    def __init__(self, largest: float, smallest: float = 0.0, *, is_money: bool = True) -> None:
        """Choose the decimal place to round to, from the largest and smallest figures to be shown.

        The largest gets three significant digits, or up to five if that is needed to give the smallest two.
        With `is_money`, tenths become cents, and amounts under $100,000 keep at least whole dollars.
        """
        top = Decimal(f"{abs(largest):.12g}").adjusted()
        place = min(top - 2, max(Decimal(f"{abs(smallest or largest):.12g}").adjusted() - 1, top - 4))
        if is_money:  # to the dollar or the cent, so that one bill reads alike in every table
            place = -2 if place == -1 else min(place, max(0, top - 4))
        self.unit = Decimal(1).scaleb(place)

    @classmethod
    def of_levels(cls, levels: Sequence[float], *, is_money: bool = True) -> "Scale":
        """Return a `Scale` that rounds finely enough to show the differences between consecutive `levels`."""
        steps = [abs(after - before) for before, after in pairwise(levels) if after != before]
        return cls(max(levels), min(steps, default=0.0), is_money=is_money)

    def round(self, value: float) -> Decimal:
        return Decimal(f"{value:.12g}").quantize(self.unit, ROUND_HALF_UP)

    def parts(self, values: Sequence[float]) -> list[Decimal]:
        """Round the values so that they add up to their rounded sum.

        Any shortfall or excess is made up on the values with the largest rounding errors.
        """
        parts = list(map(self.round, values))
        missing = int((self.round(sum(values)) - sum(parts)) / self.unit)
        sign = 1 if missing > 0 else -1
        furthest = sorted(range(len(parts)), key=lambda at: sign * (float(parts[at]) - values[at]))
        for at in furthest[: abs(missing)]:
            parts[at] += sign * self.unit
        return parts

    def plain(self, value: float | Decimal) -> str:
        return f"{self.round(float(value)) + 0:,f}"

    def usd(self, value: float | Decimal | None) -> str:
        if value is None:
            return UNKNOWN
        sign = "-" if self.round(float(value)) < 0 else ""
        return f"{sign}${self.plain(abs(float(value)))}"
