"""Infer how large a thread's prompt may grow, and whether its harness would then compact it."""

import re
import tomllib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import pairwise
from pathlib import Path
from statistics import fmean, median_low

import msgspec
from msgspec import Struct

from auditor.model import Run, Thread
from auditor.replay.script import REREAD_CALLS, REREAD_TOKENS, SUMMARY_TOKENS, Window

_OVERSHOOT = 1.1  # a harness compacts only after a prompt passes its threshold, by up to this factor
_FEWEST_COMPACTIONS = 3  # with fewer, one large read would decide the mean

_Key = tuple[str | None, str | None]  # a stack and a model


class _Harness(Struct, frozen=True, forbid_unknown_fields=True):
    """An entry of `harnesses.toml`: when a coding agent compacts its context."""

    stack: str
    from_version: tuple[int, ...] = ()
    share: float = 1.0  # the harness compacts at this share of the window, less `margin_tokens`
    margin_tokens: int = 0
    unstated_window_tokens: int | None = None  # the window that the harness assumes where the log states none
    largest_window_tokens: int | None = None
    left_tokens: int = SUMMARY_TOKENS


class Windows(Struct, frozen=True):
    """The compactions and largest prompts in the logs, by stack and model, used to infer context windows."""

    # The median prompt size before a compaction, and the median tokens left beyond the first prompt after it.
    compactions: dict[_Key, tuple[int, int]] = {}
    largest_tokens: dict[_Key, int] = {}  # the largest logged prompt
    # The mean tokens read again after a logged compaction; None with too few compactions.
    own_reread_tokens: int | None = None

    @property
    def reread_tokens(self) -> int:
        """The tokens that an agent is assumed to read again after a compaction."""
        return REREAD_TOKENS if self.own_reread_tokens is None else self.own_reread_tokens

    def of(self, run: Run, thread: Thread, model: str | None, limit_tokens: int | None) -> Window | None:
        """Infer the context window of a logged thread, or return `None` if it is unknown.

        The evidence is tried in order: the thread's own compactions, those of other threads, and the
        documented limits, of which `limit_tokens` is the model's. A candidate is rejected if a logged prompt
        is too large for it.
        """
        largest = max([call.input_tokens or 0 for call in thread.calls])
        own = next(iter(_compactions(thread)), None)
        for before, left in filter(None, [own and own[1:], self.compactions.get((run.stack, model))]):
            if before * _OVERSHOOT >= largest:
                return Window(max(before, largest), compacts_itself=True, left_tokens=left)
        for stated_tokens in dict.fromkeys([thread.window_tokens, None]):  # Codex states 95% of the limit
            for window, max_tokens in self._documented(run, model, stated_tokens, limit_tokens):
                if largest <= max_tokens:  # a user can raise the compaction point, but not the window
                    return msgspec.structs.replace(window, tokens=max(window.tokens, largest))
        return None

    def on_another_model(self, run: Run, model: str, limit_tokens: int | None) -> Window | None:
        """Infer the context window that a thread of `run` would have on `model`, or `None` if it is unknown.

        Logged compactions on that model come first, and then documented limits, of which `limit_tokens` is
        the model's.
        """
        if seen := self.compactions.get((run.stack, model)):
            return Window(seen[0], compacts_itself=True, left_tokens=seen[1])
        return next((window for window, _ in self._documented(run, model, None, limit_tokens)), None)

    def _documented(
        self, run: Run, model: str | None, stated_tokens: int | None, limit_tokens: int | None
    ) -> Iterator[tuple[Window, int]]:
        """Yield (window, largest prompt that it allows) from documented limits, likeliest first.

        A coding agent's window ends where it compacts, short of that largest prompt. `stated_tokens` is the
        limit that the log states, and `limit_tokens` is the model's documented one. Each is `None` if
        unknown.
        """
        harness = _harness(run.stack, run.stack_version)
        max_tokens = stated_tokens or limit_tokens
        if harness is None:
            yield from [(Window(max_tokens), max_tokens)] if max_tokens else []
            return
        usual_tokens = harness.largest_window_tokens or (
            None if stated_tokens else harness.unstated_window_tokens
        )
        if usual_tokens and self.largest_tokens.get((run.stack, model), 0) > usual_tokens:
            usual_tokens = harness.largest_window_tokens  # other runs show that the user has the long window
        for tokens in filter(
            None, [usual_tokens and min(usual_tokens, max_tokens or usual_tokens), max_tokens]
        ):
            point = max(tokens // 2, round(tokens * harness.share) - harness.margin_tokens)
            yield Window(point, compacts_itself=True, left_tokens=harness.left_tokens), tokens


def measure_windows(runs: Sequence[Run]) -> Windows:
    seen: dict[_Key, list[tuple[int, int]]] = defaultdict(list)
    largest: dict[_Key, int] = defaultdict(int)
    for run in runs:
        for thread in run.threads:
            for model, before, left in _compactions(thread):
                seen[run.stack, model].append((before, left))
            for call in thread.calls:
                if not call.aggregate and (call.input_tokens or 0) > largest[run.stack, call.model]:
                    largest[run.stack, call.model] = call.input_tokens or 0
    usual = {
        key: (median_low(pair[0] for pair in sizes), median_low(pair[1] for pair in sizes))
        for key, sizes in seen.items()
    }
    rereads = [tokens for run in runs for thread in run.threads for tokens in _rereads(thread)]
    own = max(0, round(fmean(rereads))) if len(rereads) >= _FEWEST_COMPACTIONS else None
    return Windows(usual, dict(largest), own)


def _rereads(thread: Thread) -> Iterator[int]:
    """Yield, for each compaction, the tokens that the thread seems to have read again because of it.

    That is the context's growth over the next `REREAD_CALLS` calls, less its growth over as many calls
    before.
    """
    calls = thread.calls
    for at in range(REREAD_CALLS + 1, len(calls) - REREAD_CALLS):
        if calls[at].compacted:
            around = calls[at - REREAD_CALLS - 1 : at + REREAD_CALLS + 1]
            if all(call.input_tokens for call in around) and sum(call.compacted for call in around[1:]) == 1:
                sizes = [call.input_tokens or 0 for call in around]
                yield (sizes[-1] - sizes[REREAD_CALLS + 1]) - (sizes[REREAD_CALLS] - sizes[0])


def _compactions(thread: Thread) -> list[tuple[str | None, int, int]]:
    """Return (model, tokens before, tokens left) for each automatic compaction in the thread.

    The first count is the prompt's size before it. The second is how far the next prompt exceeds the thread's
    first, and is at least `SUMMARY_TOKENS`.
    """
    compactions = []
    for before, call in pairwise(thread.calls):
        if call.compacted and not call.compacted_on_request and before.input_tokens and call.input_tokens:
            first_tokens = thread.calls[0].input_tokens or 0
            # A compaction that left most of the history only cleared old results.
            if 2 * (call.input_tokens - first_tokens) < before.input_tokens - first_tokens:
                left_tokens = max(SUMMARY_TOKENS, call.input_tokens - first_tokens)
                compactions.append((before.model, before.input_tokens, left_tokens))
    return compactions


@cache
def _harness(stack: str | None, version: str | None) -> _Harness | None:
    """Return the entry of `harnesses.toml` for this version of a coding agent, or `None` if it has none."""
    table = tomllib.loads(Path(__file__).with_name("harnesses.toml").read_text(encoding="utf-8"))
    numbers = tuple(map(int, re.findall(r"[0-9]{1,9}", version or "")))
    rows = msgspec.convert(table["harness"], list[_Harness])
    return next((row for row in reversed(rows) if row.stack == stack and row.from_version <= numbers), None)
