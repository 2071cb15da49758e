"""Parse numbers as people type them into a form. Anything unclear raises `InputError`."""

import re

from auditor.errors import InputError

_PLAIN = re.compile(r"(\d+\.?\d*|\.\d+)(e[+-]?\d{1,2})?")
_GROUPED = re.compile(r"[1-9]\d{0,2}([,_' \u00a0\u202f\u2019])\d{3}(\1\d{3})*(\.\d+)?")
_POINT_AS_SEPARATOR = re.compile(r"[1-9]\d{0,2}\.000")
_FACTORS = {"k": 1e3, "m": 1e6}
_LARGEST = 1e12


def number(text: str) -> float | None:
    """Parse 30000, 30,000, 30 000 or 30k. An empty box gives `None`."""
    digits = text.strip().lower().removesuffix("%").strip()
    if not digits:
        return None
    factor = _FACTORS.get(digits[-1], 1)
    digits = digits[:-1].strip() if factor > 1 else digits
    if grouped := _GROUPED.fullmatch(digits):
        digits = digits.replace(grouped[1], "")
    if _POINT_AS_SEPARATOR.fullmatch(digits):
        raise InputError(f"{text} could be {digits[:-4]} or {digits.replace('.', ',')}. Type one of those.")
    if not _PLAIN.fullmatch(digits) or float(digits) * factor > _LARGEST:
        raise InputError(f"{text} is not a number that can be used here. Type one such as 30,000 or 2.5.")
    return float(digits) * factor


def span(text: str) -> tuple[float, float] | None:
    """Parse a range such as `200 to 2,000` into (low, high).

    A single number is both ends, and an empty box gives `None`.
    """
    ends = [number(end) for end in re.split(r"to|(?<![eE])[-\u2013]", text, maxsplit=1)]
    low, high = ends[0], ends[-1]
    if ends == [None]:
        return None
    if low is None or high is None or low > high:
        raise InputError(f"{text} is not a range. Type the lower end first, as in 200 to 2,000.")
    return low, high


def written(value: float | None) -> str:
    """Format a number for an input box, with thousands separators. `None` gives an empty string."""
    return "" if value is None else f"{value:,.13g}"


def written_span(ends: tuple[float, float] | None) -> str:
    return " to ".join(map(written, dict.fromkeys(ends or ())))
