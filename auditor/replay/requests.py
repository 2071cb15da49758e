"""Turn a thread's steps into the requests that a provider would bill, with their sizes and cache use."""

from msgspec import Struct

from auditor.pricing import Tier
from auditor.replay.edit.compaction import within_window
from auditor.replay.script import Step, ThreadScript


class Request(Struct, frozen=True, gc=False):
    """The token counts that one step is billed for. `input_tokens` includes cache reads and writes."""

    step: Step
    input_tokens: int
    read_tokens: int
    written_tokens: int
    output_tokens: int

    def tier(self) -> Tier | None:
        """Return the price tier for a request of this size, or `None` if its model is unpriced."""
        rates = self.step.engine.rates
        if rates is None:
            return None
        return (
            rates.tier(self.input_tokens)
            if rates.long_context and not self.step.call.aggregate
            else rates.base
        )

    def cost_usd(self, like: "Request | None" = None) -> float:
        """Return the cost at this request's rates, or at those of `like`. Unknown rates give 0."""
        tier = (like or self).tier()
        return self.cost_in(tier) if tier else 0.0

    def cost_in(self, tier: Tier) -> float:
        """Return the request's cost in dollars at the rates of `tier`."""
        written_1h = int(self.written_tokens * self.step.share_1h + 0.5)
        cost_usd = tier.cost_usd(
            self.input_tokens, self.read_tokens, self.written_tokens, written_1h, self.output_tokens
        )
        return cost_usd + self.media_usd() if self.step.call.media else cost_usd

    def media_usd(self) -> float:
        """Return the surcharge for the logged call's audio, images and video. A change adds only text."""
        step = self.step
        return step.engine.rates.media_usd(step.call) if step.engine.rates and not step.is_new else 0.0


def requests(thread: ThreadScript) -> list[Request]:
    """Return the thread's requests, including the compactions that keep it inside its window."""
    return served(within_window(thread))


def served(thread: ThreadScript) -> list[Request]:
    """Return the tokens billed for each of the thread's steps: input, cache reads, cache writes and output.

    Unlike `requests`, it adds no compactions, even if a prompt outgrows the context window.
    """
    cache, steps, sizes = thread.cache, thread.steps, thread.prompt_sizes()
    if not cache.on:
        return [Request(step, sizes[at], 0, 0, step.output_tokens) for at, step in enumerate(steps)]
    result, lifetime_s, writes = [], cache.lifetime_s, cache.writes
    cached = 0  # what the previous request left in the cache
    for at, step in enumerate(steps):
        size, rules = sizes[at], step.engine.rules
        read = written = 0
        is_too_small = size < rules.min_cache_tokens
        # For the logged model, the logged cache counts override the documented minimum size.
        if not is_too_small or step.engine.name == step.call.model:
            # A miss that was due to expiry becomes a hit once the wait is gone.
            if step.since_s <= lifetime_s and (step.miss_read_tokens is None or step.expired):
                read = cached - step.missed_tokens
            else:
                read = _warm_tokens(step, thread)
            read = 0 if read < 0 else size if read > size else read
            if writes and (not is_too_small or step.call.cache_write_tokens):
                written = size - read - step.plain_tokens
        cached = 0 if is_too_small else size - size % rules.cache_step_tokens
        result.append(Request(step, size, read, written if written > 0 else 0, step.output_tokens))
    return result


def _warm_tokens(step: Step, thread: ThreadScript) -> int:
    """Return the tokens that are read from the cache even on a miss: the prefix that other runs keep warm."""
    tokens = thread.cache.warm_tokens if step.miss_read_tokens is None else step.miss_read_tokens
    return tokens + thread.added_tokens if tokens else 0
