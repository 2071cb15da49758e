"""From a thread's steps to the requests that a provider would bill: how large, and how much is cached."""

from msgspec import Struct

from auditor.pricing import Tier
from auditor.replay.edit.compaction import within_window
from auditor.replay.script import Cache, Step, ThreadScript


class Request(Struct, frozen=True, gc=False):
    step: Step
    input_tokens: int
    read_tokens: int
    written_tokens: int
    output_tokens: int

    def tier(self) -> Tier | None:
        rates = self.step.engine.rates
        if rates is None:
            return None
        return rates.base if self.step.call.aggregate else rates.tier(self.input_tokens)

    def cost_usd(self, like: "Request | None" = None) -> float:
        """At its own rates, or at those of another request; nothing where those are unpriced."""
        tier = (like or self).tier()
        if tier is None:
            return 0.0
        written_1h = int(self.written_tokens * self.step.share_1h + 0.5)
        return tier.cost_usd(
            self.input_tokens, self.read_tokens, self.written_tokens, written_1h, self.output_tokens
        )


def requests(thread: ThreadScript) -> list[Request]:
    """With the compactions that keep the thread inside its window."""
    return served(within_window(thread))


def served(thread: ThreadScript) -> list[Request]:
    """One request for each step, as the cache would serve it."""
    cache, made = thread.cache, []
    cached = 0  # what the request before left in the cache
    for step, size in zip(thread.steps, thread.prompt_sizes(), strict=True):
        read = written = 0
        if cache.on:
            rules = step.engine.rules
            is_too_small = size < rules.min_cache_tokens
            # What the log shows of a model outranks the listed minimum, but only for that model.
            if not is_too_small or step.engine.name == step.call.model:
                read = _read_tokens(step, cache, cached, thread.added_tokens)
                read = 0 if read < 0 else size if read > size else read
                if cache.writes and (not is_too_small or step.call.cache_write_tokens):
                    written = max(0, size - read - step.plain_tokens)
            cached = 0 if is_too_small else size - size % rules.cache_step_tokens
        made.append(Request(step, size, read, written, step.output_tokens))
    return made


def _read_tokens(step: Step, cache: Cache, cached_tokens: int, added_tokens: int) -> int:
    """A hit serves the prompt before. A miss serves only the start that other runs keep warm."""
    if step.since_s > cache.lifetime_s:
        warm_tokens = cache.warm_tokens if step.miss_read_tokens is None else step.miss_read_tokens
    elif step.miss_read_tokens is None or step.expired:  # the wait behind that miss is gone
        return cached_tokens - step.missed_tokens
    else:
        warm_tokens = step.miss_read_tokens
    return warm_tokens + added_tokens if warm_tokens else 0
