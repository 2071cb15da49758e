"""The totals and price tiers that a log states about its own bill."""

import re
from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

_STANDARD = frozenset(
    {"standard", "default", "auto", "normal", "on_demand", "global", "not_available", "none", "unspecified"}
)
_PREFIX = re.compile(r"^(on_demand|traffic_type|service_tier)_")  # Google's tier names have these prefixes
_WORD = re.compile(r"[a-z][a-z0-9_-]{0,23}")


class Stated(Struct, array_like=True, gc=False):
    """A log's own total for a whole run, children included. Its counts are defined as in `ModelCall`."""

    model: str | None = None  # None where it covers every model
    cost_usd: float | None = None
    input_tokens: int | None = None
    cache_read_tokens: int | None = None
    cache_write_tokens: int | None = None
    output_tokens: int | None = None
    file: int = 0  # index into Run.files
    line: int = 0
    cache_write_1h_tokens: int | None = None
    fees_usd: float = 0.0  # the part of the cost that is not for tokens
    may_inherit: bool = False  # it may include an earlier session that this run resumes

    @staticmethod
    def sum_of(totals: Sequence["Stated"]) -> "Stated":
        """Return the sum of the totals. A cost or count that any of them lacks is `None` in the sum.

        The other fields are those of the last total.
        """
        whole = replace(totals[-1])
        for key in Stated.__struct_fields__:
            if key.endswith(("_usd", "_tokens")):
                values = [getattr(total, key) for total in totals]
                setattr(whole, key, None if None in values else sum(values))
        return whole


def price_tier(*logged: object) -> str | None:
    """Combine a log's service tier, speed and region into one name, such as `flex` or `fast+us`.

    Return `None` for the standard tier.
    """
    words = {_PREFIX.sub("", value.lower()) for value in logged if isinstance(value, str)}
    return "+".join(sorted(filter(_WORD.fullmatch, words - _STANDARD))) or None
