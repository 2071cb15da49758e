"""Formatters for a check's amounts, changes, intervals and prices."""

from collections.abc import Callable

from reports import numbers
from reports.check.document import Difference, ModelPrice, Status, Unit

STATUS: dict[Status, str] = {
    "pass": "Pass",
    "fail": "FAIL",
    "inconclusive": "Inconclusive",
    "not_checked": "Not checked",
}
_WIDEST_FACTOR = 20
_FORMATTERS: dict[Unit, Callable[..., str]] = {
    "usd": numbers.usd,
    "tokens": numbers.tokens,
    "s": numbers.seconds,
    "score": numbers.number,
}


def amount(value: float | None, unit: Unit) -> str:
    return _FORMATTERS[unit](value, digits=3)


def step(change: float | None, unit: Unit, *, line: float | None = None) -> str:
    """Format a change with its sign: 0.25 as +25%, or a score's change as -0.05. `None` is "unknown".

    `line` is the limit that the change is tested against. A change near it gets enough digits to tell the two
    apart.
    """
    formatter = numbers.number if unit == "score" else numbers.percent
    digits = 2
    while (
        digits < 5 and change != line and formatter(change, digits=digits) == formatter(line, digits=digits)
    ):
        digits += 1
    return _plus(change) + formatter(change, digits=digits)


def signed_usd(value: float | None, *, digits: int = 3) -> str:
    return _plus(value) + numbers.usd(value, digits=digits)


def per_million(price: ModelPrice) -> str:
    prices = price.input_usd_per_mtok, price.cache_read_usd_per_mtok, price.output_usd_per_mtok
    given, cached, output = (numbers.usd(rate, digits=4) for rate in prices)
    return f"{given} in, {cached} cached and {output} out per million tokens"


def interval(measured: Difference) -> str:
    if measured.low is None or measured.high is None:
        return "none"
    if is_too_wide(measured):
        return "too wide"
    return numbers.between(measured.low, measured.high, lambda end: step(end, measured.unit))


def is_too_wide(measured: Difference) -> bool:
    """Whether the change's 95% interval includes zero and is too wide for its ends to be worth printing.

    That is when its ends imply new values more than 20 times apart. It is never so for a score.
    """
    low, high = measured.low, measured.high
    if measured.unit == "score" or low is None or high is None:
        return False
    return low < 0 < high and 1 + high > _WIDEST_FACTOR * (1 + low)


def _plus(value: float | None) -> str:
    return "+" if value is not None and value > 0 else ""
