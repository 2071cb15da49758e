"""A thread's bill by cause.

Each request's input is divided among the parts of its prompt, at the price that each part paid. So a file
that is read early is charged for every later call that carries it.
"""

from collections import defaultdict

from msgspec import Struct

from auditor.model import Thread
from auditor.replay.learn.fits import Fits
from auditor.replay.requests import Request, served
from auditor.replay.script import Step, ThreadScript

# A cause, and two details: a tool and its file, or the kind and name of a part of the first prompt.
Key = tuple[str, str, str]
Costs = defaultdict[Key, float]

_OWN_OUTPUT, _REPORTS, _MESSAGES = ("own_output", "", ""), ("reports", "", ""), ("messages", "", "")
_SUMMARIES, _OUTPUT = ("summaries", "", ""), ("output", "", "")
_UNSHOWN = ("first_prompt", "rest", "")
_SMALLEST_MISS_TOKENS = 1_024  # less is the end of the prompt before, which a cache does not always keep


class _Part(Struct, gc=False):
    key: Key
    tokens: float
    since_usd: float  # what a token had been charged when this part came in


def add_costs(costs: Costs, thread: ThreadScript, logged: Thread, fits: Fits) -> None:
    """Adds exactly the thread's bill."""
    made = served(thread)
    if logged.housekeeping:
        key = _SUMMARIES if "compact" in thread.agent else ("harness_work", "", "")
        costs[key] += sum(request.cost_usd() for request in made)
        return
    if not thread.sized:
        for request in made:
            output_usd = request.output_tokens * tier.output_usd if (tier := request.tier()) else 0.0
            costs[_OUTPUT] += output_usd
            costs["input_not_shown", "", ""] += request.cost_usd() - output_usd
        return
    first: list[tuple[Key, float]] = [
        (("first_prompt", part.kind, part.name), tokens) for part, tokens in fits.prompt_part_tokens(logged)
    ]
    first.append((_UNSHOWN, made[0].input_tokens - sum(tokens for _, tokens in first)))
    prompt, before = _Prompt(costs, first, thread.cache.on), None
    for request in made:
        prompt.add(request, before)
        before = request
    prompt.settle()


class _Prompt:
    """The parts of a growing prompt. Each is charged once, when it leaves, so the work stays linear."""

    def __init__(self, costs: Costs, first: list[tuple[Key, float]], is_cached: bool) -> None:
        self._costs, self._first, self._is_cached = costs, first, is_cached
        self._parts: list[_Part] = []
        self._token_usd = 0.0  # what one token has cost if it was there from the start, and always cached

    def add(self, request: Request, before: Request | None) -> None:
        step, size = request.step, request.input_tokens
        if before is None or step.prompt_tokens is not None or size < before.input_tokens:
            self._restart(request)
        else:
            self._grow(before.step, step, size - before.input_tokens)
        if (tier := request.tier()) is None:
            return
        output_usd = request.output_tokens * tier.output_usd
        usual_usd = tier.cache_read_usd if self._is_cached else tier.input_usd
        self._costs[_OUTPUT] += output_usd
        self._token_usd += usual_usd
        if self._is_cached and (fresh_tokens := size - request.read_tokens):
            extra_usd = (request.cost_in(tier) - output_usd - size * usual_usd) / fresh_tokens
            self._charge_fresh(request, before, fresh_tokens, extra_usd)

    def settle(self) -> None:
        for part in self._parts:
            self._costs[part.key] += part.tokens * (self._token_usd - part.since_usd)

    def _grow(self, before: Step, step: Step, tokens: int) -> None:
        """In the order of the prompt. What nothing else explains is a message of a person or the harness."""
        sizes = [(_OWN_OUTPUT, before.kept_tokens)]
        for use in before.uses:
            sizes.append((("tool_results", use.logged.name, use.logged.path or ""), use.result_tokens))
        if step.receives:
            sizes.append((_REPORTS, step.reported_tokens))
        for key, size in sizes:
            if size := size if size < tokens else tokens:
                tokens -= size
                self._parts.append(_Part(key, size, self._token_usd))
        if tokens:
            self._parts.append(_Part(_MESSAGES, tokens, self._token_usd))

    def _restart(self, request: Request) -> None:
        """The first prompt stays. The rest is a summary or, if it only shrank, less of everything."""
        step, size = request.step, request.input_tokens
        first_tokens = sum(tokens for _, tokens in self._first)
        rest: dict[Key, float] = defaultdict(float)
        for part in self._parts if step.prompt_tokens is None else ():
            if part.key[0] != "first_prompt":
                rest[part.key] += part.tokens
        rest = rest or {_SUMMARIES if step.call.compacted else _MESSAGES: 1.0}
        kept, shrunk = min(1.0, size / first_tokens), max(0.0, size - first_tokens) / sum(rest.values())
        self.settle()
        self._parts = [_Part(key, tokens * kept, self._token_usd) for key, tokens in self._first]
        self._parts += [
            _Part(key, tokens * shrunk, self._token_usd) for key, tokens in rest.items() if shrunk
        ]

    def _charge_fresh(
        self, request: Request, before: Request | None, tokens: float, extra_usd: float
    ) -> None:
        """What was not read from the cache cost `extra_usd` a token more. It is the end of the prompt."""
        step = request.step
        if before is not None and step.call.compacted:
            self._costs[_SUMMARIES] += tokens * extra_usd
            return
        if before is not None and step.prompt_tokens is None:
            is_miss = step.miss_read_tokens is not None or step.missed_tokens >= _SMALLEST_MISS_TOKENS
            if (
                is_miss
                and (missed := min(before.input_tokens, request.input_tokens) - request.read_tokens) > 0
            ):
                self._costs["cache_expired" if step.expired else "cache_broken", "", ""] += missed * extra_usd
                tokens -= missed
        for part in reversed(self._parts):
            if tokens <= 0:
                break
            self._costs[part.key] += (part.tokens if part.tokens < tokens else tokens) * extra_usd
            tokens -= part.tokens
