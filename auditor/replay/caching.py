"""Infer from a thread's token counts how it used the prompt cache, so that a replay keeps its misses."""

from typing import Literal

from msgspec.structs import replace

from auditor.pricing import ModelRules
from auditor.replay.script import Cache, Step, ThreadScript

_FIVE_MINUTES_S, _HOUR_S = 300.0, 3_600.0
# A call is a hit if it reads this share of the previous prompt from the cache. After the lifetime the share
# is higher, since a smaller read is only the prefix that other runs keep warm.
_HIT, _LATE_HIT = 0.5, 0.95


def cacheable_tokens(prompt_tokens: int, rules: ModelRules) -> int:
    """Return how much of a prompt the provider can cache, given its minimum and its block size."""
    if prompt_tokens < rules.min_cache_tokens:
        return 0
    return prompt_tokens - prompt_tokens % rules.cache_step_tokens


def listed_lifetime_s(rules: ModelRules, share_1h: float) -> float:
    """Return the cache's documented lifetime: an hour if most writes ask for that, else the default.

    `share_1h` is the share of written tokens that ask for an hour. With no default, the result is infinite.
    """
    return _HOUR_S if share_1h > 0.5 else rules.cache_lifetime_s or float("inf")


def read_cache(steps: list[Step], others_cache: bool | None) -> Cache:
    """Infer from its steps how a thread used the prompt cache, and record each step's hit or miss on it.

    `others_cache` says whether other threads use the cache, and is `None` if the logs do not show that. It
    decides for a thread that is too small or too short to show a hit.
    """
    if not steps:
        return Cache()
    written_total = sum([step.call.cache_write_tokens for step in steps])
    share_1h = sum([step.call.cache_write_1h_tokens for step in steps]) / (written_total or 1)
    lifetime_s = listed_lifetime_s(steps[0].engine.rules, share_1h)
    read_total = expected = 0
    could_hit = reported = False
    longest_hit_s = 0.0
    misses = []
    for step in steps:
        call, rules = step.call, step.engine.rules
        size, read, written = call.input_tokens or 0, call.cache_read_tokens or 0, call.cache_write_tokens
        if step.prompt_tokens is not None:
            step.miss_read_tokens = read
        elif read < expected * (_LATE_HIT if step.since_s > lifetime_s else _HIT):
            step.miss_read_tokens, could_hit = read, True
            misses.append(step)
        elif not expected and step.since_s > lifetime_s:  # nothing was cached, so nothing expired
            step.miss_read_tokens = read
        else:
            step.missed_tokens = expected - read
            if read and step.since_s > longest_hit_s:
                longest_hit_s = step.since_s
        if size >= rules.min_cache_tokens and not read and not written and _charges_writes(step):
            could_hit = True  # a request that asked for caching would have written to it
        if written:
            step.share_1h = call.cache_write_1h_tokens / written
        if written_total and (size >= rules.min_cache_tokens or written):
            step.plain_tokens = size - read - written
        reported = reported or call.cache_read_tokens is not None
        read_total += read
        expected = cacheable_tokens(size, rules)
    # A thread that is too small or too short for a hit shows nothing, so the other threads decide.
    on = bool(read_total or written_total) or (not could_hit and reported and bool(others_cache))
    is_known = reported and (on or could_hit or others_cache is not None)
    lifetime_s = max(lifetime_s, longest_hit_s)
    for step in misses:
        step.expired = step.since_s > lifetime_s
        if not on:
            step.miss_read_tokens = None
    warm_tokens = steps[0].call.cache_read_tokens or 0
    writes = written_total > 0 or (on and not read_total and _charges_writes(steps[0]))
    return Cache(on, is_known, writes, share_1h, lifetime_s, warm_tokens)


def with_cache(thread: ThreadScript, lifetime: Literal["5m", "1h"] | None = None) -> ThreadScript:
    """Return the thread with caching on, so that each prompt is served from the previous one.

    Entries last for `lifetime` or, without one, as long as the provider allows.
    """
    cache, steps = thread.cache, thread.steps
    if not cache.on:
        steps = [
            replace(step, missed_tokens=0, miss_read_tokens=None if continues(step, before) else 0)
            if before and step.prompt_tokens is None
            else step
            for before, step in zip([None, *steps], steps, strict=False)
        ]
        cache = replace(cache, on=True, writes=_charges_writes(steps[0]))
    if lifetime is not None:
        share_1h = float(lifetime == "1h" and cache.writes)
        if cache is thread.cache and cache.writes and all(_has_lifetime(step, share_1h) for step in steps):
            return thread
        steps = [replace(step, share_1h=share_1h) for step in steps]
        cache = replace(cache, share_1h=share_1h, lifetime_s=_HOUR_S if lifetime == "1h" else _FIVE_MINUTES_S)
    return thread if cache is thread.cache else replace(thread, steps=steps, cache=cache)


def continues(step: Step, before: Step) -> bool:
    """Whether the step's prompt extends the prompt of `before`, the previous step.

    A prompt that grew by less than half of the previous reply is taken to be a new one.
    """
    return step.prompt_tokens is None and 2 * step.grown_tokens >= before.kept_tokens


def _has_lifetime(step: Step, share_1h: float) -> bool:
    """Whether the step wrote nothing to the cache, or the share `share_1h` of its writes last for an hour."""
    return step.share_1h == share_1h or not step.call.cache_write_tokens


def on_another_model(cache: Cache, old: Step, new: Step) -> Cache:
    """Return the cache settings of a thread that moves from the model of step `old` to that of `new`.

    The new provider may charge for cache writes, or expire entries sooner.
    """
    lifetime_s = new.engine.rules.cache_lifetime_s
    if lifetime_s is None or lifetime_s == old.engine.rules.cache_lifetime_s:
        lifetime_s = cache.lifetime_s
    writes = cache.writes or (_charges_writes(new) and not _charges_writes(old))
    return replace(cache, writes=writes, lifetime_s=min(lifetime_s, cache.lifetime_s))


def _charges_writes(step: Step) -> bool:
    """Whether the step's model charges more for a cache write than for plain input."""
    rates = step.engine.rates
    return rates is not None and rates.base.cache_write_usd > rates.base.input_usd
