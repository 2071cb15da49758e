"""Types and parsers for fields that several log formats share: costs, versions and output token counts."""

import re
from typing import Annotated

from msgspec import Meta

Dollars = Annotated[float, Meta(ge=0, le=10**9)]

_VERSION = re.compile(r"\d[\w.+-]{0,39}", re.ASCII)


def version_of(logged: object) -> str | None:
    """Return `logged` if it is a string that looks like a version number, or else None."""
    return logged if isinstance(logged, str) and _VERSION.fullmatch(logged) else None


def whole_output(
    prompt_tokens: int, output_tokens: int, reasoning_tokens: int, total_tokens: int | None
) -> int:
    """Return the output token count, reasoning included.

    `total_tokens` shows whether the provider already counted reasoning in `output_tokens`. If not, it is
    added.
    """
    included = total_tokens == prompt_tokens + output_tokens and reasoning_tokens <= output_tokens
    return output_tokens if included else output_tokens + reasoning_tokens
