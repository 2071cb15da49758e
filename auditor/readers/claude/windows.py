"""The window that Claude Code gave each thread, where it is not simply the model's."""

import re

from auditor.model import Run

# These have a million tokens only when chosen with `[1m]`, which responses do not repeat.
# https://code.claude.com/docs/en/model-config#extended-context
_LONG_BY_CHOICE = re.compile(r"claude-(sonnet|opus)-4[.-]6")
_SHORT_WINDOW_TOKENS = 200_000
_LONG_WINDOW_TOKENS = 1_000_000


def chosen_window_tokens(requested_model: str) -> int | None:
    return _LONG_WINDOW_TOKENS if requested_model.endswith("[1m]") else None


def set_windows(run: Run, stated_tokens: dict[str, int]) -> None:
    models = {thread.calls[-1].model or "" for thread in run.threads if thread.calls}
    windows = dict.fromkeys(filter(_LONG_BY_CHOICE.search, models), _SHORT_WINDOW_TOKENS) | stated_tokens
    for call in run.calls() if windows else ():
        if (call.input_tokens or 0) > _SHORT_WINDOW_TOKENS >= windows.get(call.model or "", 0):
            windows.pop(call.model or "", None)
    for thread in run.threads:
        if thread.calls:
            thread.window_tokens = windows.get(thread.calls[-1].model or "")
