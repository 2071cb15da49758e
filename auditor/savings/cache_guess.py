"""Predict how a thread uses the cache, from the most similar thread of other runs."""

import math
from bisect import bisect_left
from collections.abc import Iterable

from msgspec import Struct

from auditor.replay.script import Cache, Script

_NEAREST_IN_TIME = 32  # the threads compared on each side in time; the limit keeps the search linear


class Start(Struct, frozen=True, gc=False):
    """The facts about a thread's start from which its use of the cache is predicted."""

    is_root: bool
    agent: str
    model: str | None
    at_s: float
    prompt_tokens: int
    # An earlier thread of the agent had got its first response, and so warmed the cache.
    follows_same_agent: bool

    def distance(self, other: "Start") -> float:
        """Score how unlike two threads' first calls are, where 0 is identical.

        It weighs prompt size, time, model, agent, and whether the agent had already been answered in the run,
        which warms the cache. A different model adds 1, which is about as much as a 20% larger prompt.
        """
        return (
            5 * abs(math.log(self.prompt_tokens / other.prompt_tokens))
            + 0.5 * math.log1p(abs(self.at_s - other.at_s) / 3_600)
            + 3 * (self.follows_same_agent != other.follows_same_agent)
            + (self.model != other.model)
            + (self.agent != other.agent)
        )


def starts(script: Script) -> dict[int, Start]:
    """Map the index of each thread whose prompt sizes are known to the facts about its first model call."""
    firsts = {index: thread for index, thread in enumerate(script.threads) if thread and thread.sized}
    answered_s: dict[str, float] = {}
    for thread in firsts.values():
        answered_s[thread.agent] = min(
            thread.steps[0].call.end_s or math.inf, answered_s.get(thread.agent, math.inf)
        )
    found = {}
    for index, thread in firsts.items():
        call = thread.steps[0].call
        at_s = call.start_s or 0.0
        follows = answered_s[thread.agent] < at_s
        found[index] = Start(index == 0, thread.agent, call.model, at_s, call.input_tokens or 1, follows)
    return found


class CacheGuess:
    """A nearest-neighbour predictor of a thread's cache use, trained on the threads of `scripts`."""

    def __init__(self, scripts: Iterable[Script]) -> None:
        self._seen: dict[bool, list[tuple[Start, Cache]]] = {True: [], False: []}
        for script in scripts:
            for index, start in starts(script).items():
                if thread := script.threads[index]:
                    self._seen[start.is_root].append((start, thread.cache))
        for seen in self._seen.values():
            seen.sort(key=lambda pair: pair[0].at_s)

    def guess(self, start: Start) -> Cache:
        """Return the cache use of the training thread whose first call is most like the one in `start`.

        With no training threads, the result says that caching is off.
        """
        seen = self._seen[start.is_root] or self._seen[not start.is_root]
        middle = bisect_left(seen, start.at_s, key=lambda pair: pair[0].at_s)
        near = seen[max(0, middle - _NEAREST_IN_TIME) : middle + _NEAREST_IN_TIME]
        return min(near, key=lambda pair: start.distance(pair[0]))[1] if near else Cache()
