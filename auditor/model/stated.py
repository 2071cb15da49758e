"""What a log says of its own bill."""

import re

from msgspec import Struct

_STANDARD = frozenset(
    {"standard", "default", "auto", "normal", "on_demand", "global", "not_available", "none"}
)
_WORD = re.compile(r"[a-z][a-z0-9_-]{0,23}")


class Stated(Struct, array_like=True, gc=False):
    """A log's own total for a whole run, children included. Its counts mean what a call's do."""

    model: str | None = None  # None where it covers every model
    cost_usd: float | None = None
    input_tokens: int | None = None
    cache_read_tokens: int | None = None
    cache_write_tokens: int | None = None
    output_tokens: int | None = None
    file: int = 0  # index into Run.files
    line: int = 0


def price_tier(*logged: object) -> str | None:
    """One name, such as `flex` or `fast+us`, for what a log gives as service tier, speed and region."""
    words = {each.lower().removeprefix("on_demand_") for each in logged if isinstance(each, str)}
    return "+".join(sorted(filter(_WORD.fullmatch, words - _STANDARD))) or None
