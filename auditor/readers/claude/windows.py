"""Derive the context window and the region from a requested model's name, which responses do not repeat."""

import re

# These models have a million-token window only when requested with `[1m]`. For Opus 4.8 and 5, that
# condition applies only on Bedrock.
# https://code.claude.com/docs/en/model-config#extended-context
_LONG_BY_CHOICE = re.compile(r"claude-(sonnet|opus)-4[.-]6|anthropic\.claude-opus-(4-8|5)(-v|$)")
_REGIONAL = re.compile(r"(?:us|us-gov|eu|apac|jp|au|ca)\.anthropic\.[\w:-]+")


def chosen_window_tokens(requested_model: str) -> int | None:
    """Return the context window that a model name selects by having or lacking the suffix `[1m]`.

    It is a million tokens with the suffix, and 200,000 without it for a model that offers the choice. For any
    other name, return `None`.
    """
    if requested_model.endswith("[1m]"):
        return 1_000_000
    return 200_000 if _LONG_BY_CHOICE.search(requested_model) else None


def billed_model(requested_model: str, model: str) -> str:
    """Return the name to price a call by: the requested one for a regional Bedrock endpoint, else `model`.

    `model` is the name in the response. It omits the region, and a regional endpoint costs more.
    """
    regional = _REGIONAL.search(requested_model) if ".anthropic." in requested_model else None
    return regional[0] if regional and model in regional[0] else model
