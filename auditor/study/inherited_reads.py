"""Tell the cache reads that a run inherited from an earlier run from those that it cached itself.

No provider says who wrote a cache entry. So a read counts as inherited only where no earlier call of the same
run can explain it. In doubt it is the run's own, because a change that breaks caching must stay visible.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import islice, pairwise
from typing import NamedTuple

from auditor.model import Block, ModelCall, Run, Thread
from auditor.pricing import Pricer
from auditor.replay.caching import cacheable_tokens

_WHOLE_PROMPT = 0.9  # a call that reads this share of its cacheable prompt repeats an earlier request
_CHARS_PER_TOKEN = 4
# A thread is compared with only this many recent distinct prompts, so that the work stays linear.
_MOST_COMPARED = 12


class _Opening(NamedTuple):
    """A thread's first call to one model, with its use of the prompt cache.

    It holds how many tokens came from an earlier run's cache, and the most that the thread left cached.
    """

    thread: Thread
    call: ModelCall
    reach_tokens: int  # the most that the thread left in the cache
    inherited_tokens: int
    is_repeat: bool  # the call read its whole prompt from an earlier run's cache


def inherited_reads(run: Run, pricer: Pricer) -> dict[int, int]:
    """Map each call's `id()` to the tokens that it read from a cache left by an earlier run.

    A call that is missing from the result inherited nothing.
    """
    if not any(call.cache_read_tokens for call in run.calls()):
        return {}
    inherited: dict[int, int] = {}
    forks = {
        id(run.threads[crossing.child])
        for crossing in run.crossings
        if crossing.kind == "fork" and crossing.child
    }
    # By model, the first opening of each distinct prompt. A run may have thousands of threads.
    openings: dict[str | None, dict[object, _Opening]] = defaultdict(dict)
    for thread, calls in sorted(_sequences(run), key=lambda pair: pair[1][0].start_s or 0.0):
        first = calls[0]
        rules, earlier = pricer.rules(first.model, first.provider, first.start_s), openings[first.model]
        key = thread.agent, tuple(thread.standing)
        others = filter(None, [earlier.get(key), *islice(reversed(earlier.values()), _MOST_COMPARED)])
        own = (_shared_tokens(thread, first, other, id(thread) in forks) for other in others)
        read = first.cache_read_tokens or 0
        own_tokens = max(own, default=0) if read else 0
        # The margin covers an estimate from characters.
        inherited[id(first)] = 0 if _WHOLE_PROMPT * read <= own_tokens else read - own_tokens
        is_repeat = inherited[id(first)] > 0 and read >= _WHOLE_PROMPT * (first.input_tokens or 0) - (
            rules.cache_step_tokens
        )
        reach = cacheable_tokens(max(call.input_tokens or 0 for call in calls), rules)
        earlier.setdefault(
            key,
            _Opening(thread, first, reach, inherited[id(first)], is_repeat),
        )
        # A later call can only inherit more while the whole conversation repeats an earlier one.
        largest = 0
        for before, call in pairwise(calls):
            size, read = before.input_tokens or 0, call.cache_read_tokens or 0
            if (before.cache_read_tokens or 0) < _WHOLE_PROMPT * cacheable_tokens(size, rules):
                break
            largest = max(largest, size)
            if read > largest:
                inherited[id(call)] = read - cacheable_tokens(largest, rules)
    return inherited


def _sequences(run: Run) -> Iterator[tuple[Thread, list[ModelCall]]]:
    """Yield (thread, calls) for each model that a thread calls, since models do not share a cache."""
    for thread in run.threads:
        by_model = defaultdict(list)
        for call in thread.calls:
            if call.input_tokens and not (call.estimated or call.aggregate or call.remainder):
                by_model[call.model].append(call)
        yield from ((thread, calls) for calls in by_model.values())


def _shared_tokens(thread: Thread, first: ModelCall, other: _Opening, is_fork: bool) -> int:
    """Return how many tokens of a thread's first call, `first`, the earlier thread `other` may have cached.

    Both threads are in the same run. `is_fork` says that `thread` started from its parent's context.
    """
    are_known = bool(thread.standing and other.thread.standing)
    is_alike = thread.standing == other.thread.standing if are_known else thread.agent == other.thread.agent
    if is_fork or not (other.inherited_tokens or (are_known and not is_alike)):
        return other.reach_tokens
    if other.inherited_tokens and _overlap(other.call, first):
        return 0  # on a cold cache, the other call's entry would not have been there yet
    if is_alike and not (other.is_repeat and are_known and thread.opening_chars is not None):
        return other.reach_tokens
    if not are_known:
        return 0
    common_chars = _chars(list((Counter(thread.standing) & Counter(other.thread.standing)).elements()))
    if thread.opening_chars is None:
        common_tokens = common_chars // _CHARS_PER_TOKEN
    else:
        whole_chars = _chars(thread.standing) + thread.opening_chars
        common_tokens = (first.input_tokens or 0) * common_chars // max(1, whole_chars)
    return min(common_tokens, other.reach_tokens)


def _overlap(earlier: ModelCall, later: ModelCall) -> bool:
    return earlier.end_s is not None and later.start_s is not None and later.start_s < earlier.end_s


def _chars(blocks: list[Block]) -> int:
    return sum(chars for _, chars in blocks)
