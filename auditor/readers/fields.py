"""Values that several logs give in the same way."""

import re
from typing import Annotated

from msgspec import Meta

Dollars = Annotated[float, Meta(ge=0, le=10**9)]

_VERSION = re.compile(r"\d[\w.+-]{0,39}", re.ASCII)


def version_of(logged: object) -> str | None:
    return logged if isinstance(logged, str) and _VERSION.fullmatch(logged) else None


def whole_output(
    prompt_tokens: int, output_tokens: int, reasoning_tokens: int, total_tokens: int | None
) -> int:
    """Return output tokens with reasoning. The total shows whether the provider already included it."""
    included = total_tokens == prompt_tokens + output_tokens and reasoning_tokens <= output_tokens
    return output_tokens if included else output_tokens + reasoning_tokens
