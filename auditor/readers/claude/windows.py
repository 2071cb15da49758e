"""The window that the name of a requested model states. Responses do not repeat that name."""

import re

# These have a million tokens only when chosen with `[1m]`.
# https://code.claude.com/docs/en/model-config#extended-context
_LONG_BY_CHOICE = re.compile(r"claude-(sonnet|opus)-4[.-]6")


def chosen_window_tokens(requested_model: str) -> int | None:
    if requested_model.endswith("[1m]"):
        return 1_000_000
    return 200_000 if _LONG_BY_CHOICE.search(requested_model) else None
