"""Derive the context window and the region from a requested model's name, which responses do not repeat."""

import re

# These have a million tokens only when chosen with `[1m]`; the later two only on Bedrock.
# https://code.claude.com/docs/en/model-config#extended-context
_LONG_BY_CHOICE = re.compile(r"claude-(sonnet|opus)-4[.-]6|anthropic\.claude-opus-(4-8|5)(-v|$)")
_REGIONAL = re.compile(r"(?:us|us-gov|eu|apac|jp|au|ca)\.anthropic\.[\w:-]+")


def chosen_window_tokens(requested_model: str) -> int | None:
    if requested_model.endswith("[1m]"):
        return 1_000_000
    return 200_000 if _LONG_BY_CHOICE.search(requested_model) else None


def billed_model(requested_model: str, model: str) -> str:
    """Return the requested name for a regional Bedrock endpoint, which costs more, and otherwise `model`."""
    regional = _REGIONAL.search(requested_model) if ".anthropic." in requested_model else None
    return regional[0] if regional and model in regional[0] else model
