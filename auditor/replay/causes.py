"""Break a thread's cost down by cause.

Each request's input is divided among the parts of its prompt, at the price that each part paid. So a file
that is read early is charged for every later call that carries it.
"""

from collections import defaultdict

from msgspec import Struct

from auditor.model import EMBEDDINGS, Thread
from auditor.replay.learn.fits import Fits
from auditor.replay.requests import Request
from auditor.replay.script import Step, ThreadScript

# A cause, and two details: a tool and its file, or the kind and name of a part of the first prompt.
Key = tuple[str, str, str]
Costs = defaultdict[Key, float]

_OWN_OUTPUT, _REPORTS, _MESSAGES = ("own_output", "", ""), ("reports", "", ""), ("messages", "", "")
_SUMMARIES, _OUTPUT = ("summaries", "", ""), ("output", "", "")
_REST_OF_FIRST_PROMPT = ("first_prompt", "rest", "")
# A smaller shortfall is only the previous prompt's end, which is not always cached.
_SMALLEST_MISS_TOKENS = 1_024


class _Segment(Struct, gc=False):
    """A run of consecutive prompt tokens whose cost is charged to one cause, such as one tool's result."""

    key: Key
    tokens: float
    since_usd: float  # the value of `_Prompt._token_usd` when the segment was added


def add_costs(
    costs: Costs, thread: ThreadScript, requests: list[Request], logged: Thread, fits: Fits
) -> None:
    """Add the thread's cost in dollars to `costs`, by cause. The amounts sum to exactly its bill.

    A key is (cause, tool or part of the first prompt, path or name), with "" where one does not apply.
    `requests` has one request for each step. `logged` is the same thread as it was read from the log, and
    `fits` estimates the parts of its first prompt.
    """
    if logged.housekeeping:
        cause = "embeddings" if thread.agent == EMBEDDINGS else "harness_work"
        key = _SUMMARIES if "compact" in thread.agent else (cause, "", "")
        costs[key] += sum(request.cost_usd() for request in requests)
        return
    if not thread.sized:
        for request in requests:
            output_usd = request.output_tokens * tier.output_usd if (tier := request.tier()) else 0.0
            costs[_OUTPUT] += output_usd
            costs["input_not_shown", "", ""] += request.cost_usd() - output_usd
        return
    first: list[tuple[Key, float]] = [
        (("first_prompt", part.kind, part.name), tokens) for part, tokens in fits.prompt_part_tokens(logged)
    ]
    first.append((_REST_OF_FIRST_PROMPT, requests[0].input_tokens - sum(tokens for _, tokens in first)))
    prompt, before = _Prompt(costs, first, thread.cache.on), None
    for request in requests:
        prompt.add(request, before)
        before = request
    prompt.settle()


def missed_tokens(request: Request, before: Request) -> int:
    """Return how many tokens of the previous request, `before`, a cache miss made `request` pay for again."""
    step = request.step
    is_miss = step.miss_read_tokens is not None or step.missed_tokens >= _SMALLEST_MISS_TOKENS
    if not is_miss or step.prompt_tokens is not None or step.call.compacted:
        return 0
    return max(0, min(before.input_tokens, request.input_tokens) - request.read_tokens)


class _Prompt:
    """Tracks the segments of a growing prompt, and charges their cost to their causes.

    A segment is charged once, when it leaves the prompt, so the work is linear in the number of requests.
    """

    def __init__(self, costs: Costs, first: list[tuple[Key, float]], is_cached: bool) -> None:
        """Charge to `costs`. `first` has the cause and the tokens of each part of the first prompt."""
        self._costs, self._first, self._is_cached = costs, first, is_cached
        self._segments: list[_Segment] = []
        self._token_usd = 0.0  # the cost so far of a token present from the start, with no cache miss

    def add(self, request: Request, before: Request | None) -> None:
        """Account for the thread's next request. `before` is the previous one, or `None` for the first.

        This records what the prompt gained or lost, and charges the output and any premium for uncached
        input. The rest of the input's cost is charged later, by `settle`.
        """
        step, size = request.step, request.input_tokens
        if before is None or step.prompt_tokens is not None or size < before.input_tokens:
            self._reset_segments(request)
        else:
            self._grow(before.step, step, size - before.input_tokens)
        if (tier := request.tier()) is None:
            return
        output_usd = request.output_tokens * tier.output_usd
        usual_usd = tier.cache_read_usd if self._is_cached else tier.input_usd
        self._costs[_OUTPUT] += output_usd
        self._token_usd += usual_usd
        if media_usd := request.media_usd() if step.call.media else 0.0:
            self._costs["media", "", ""] += media_usd
        if self._is_cached and (uncached_tokens := size - request.read_tokens):
            extra_usd = (request.cost_in(tier) - media_usd - output_usd - size * usual_usd) / uncached_tokens
            self._charge_uncached(request, before, uncached_tokens, extra_usd)

    def settle(self) -> None:
        """Charge each part of the current prompt to its cause, for every request that included it."""
        for segment in self._segments:
            self._costs[segment.key] += segment.tokens * (self._token_usd - segment.since_usd)

    def _grow(self, before: Step, step: Step, tokens: int) -> None:
        """Attribute `tokens`, the prompt's growth from the step `before` to `step`, to its causes.

        In prompt order, these are the previous output, tool results and subagents' answers. The remainder
        counts as messages from a person or the harness.
        """
        sizes = [(_OWN_OUTPUT, before.kept_tokens)]
        for use in before.uses:
            sizes.append((("tool_results", use.logged.name, use.logged.path or ""), use.result_tokens))
        if step.receives:
            sizes.append((_REPORTS, step.reported_tokens))
        for key, size in sizes:
            if size := size if size < tokens else tokens:
                tokens -= size
                self._segments.append(_Segment(key, size, self._token_usd))
        if tokens:
            self._segments.append(_Segment(_MESSAGES, tokens, self._token_usd))

    def _reset_segments(self, request: Request) -> None:
        """Rebuild the segments for a prompt that is new, compacted or shorter than the previous one.

        The first prompt stays. The rest is a summary or, if the prompt only shrank, the old segments scaled
        down.
        """
        step, size = request.step, request.input_tokens
        first_tokens = sum(tokens for _, tokens in self._first)
        rest: dict[Key, float] = defaultdict(float)
        for segment in self._segments if step.prompt_tokens is None else ():
            if segment.key[0] != "first_prompt":
                rest[segment.key] += segment.tokens
        rest = rest or {_SUMMARIES if step.call.compacted else _MESSAGES: 1.0}
        kept, shrunk = min(1.0, size / first_tokens), max(0.0, size - first_tokens) / sum(rest.values())
        self.settle()
        self._segments = [_Segment(key, tokens * kept, self._token_usd) for key, tokens in self._first]
        self._segments += [
            _Segment(key, tokens * shrunk, self._token_usd) for key, tokens in rest.items() if shrunk
        ]

    def _charge_uncached(
        self, request: Request, before: Request | None, tokens: float, extra_usd: float
    ) -> None:
        """Charge a premium of `extra_usd` each on the `tokens` of input that were not read from the cache.

        The charge goes to the compaction or cache miss that caused it, and otherwise to the causes of the
        last parts of the prompt. `before` is the previous request, or `None` for the first.
        """
        step = request.step
        if before is not None and step.call.compacted:
            self._costs[_SUMMARIES] += tokens * extra_usd
            return
        if before is not None and (missed := missed_tokens(request, before)):
            self._costs["cache_expired" if step.expired else "cache_broken", "", ""] += missed * extra_usd
            tokens -= missed
        for segment in reversed(self._segments):
            if tokens <= 0:
                break
            self._costs[segment.key] += (segment.tokens if segment.tokens < tokens else tokens) * extra_usd
            tokens -= segment.tokens
