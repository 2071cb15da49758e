"""Reading from a thread's counts how it used the cache, so that a replay keeps its misses."""

from msgspec.structs import replace

from auditor.pricing import ModelRules
from auditor.replay.script import Cache, Step, ThreadScript

_HOUR_S = 3_600.0
# The share of the prompt before that makes a hit. Past the lifetime, less is only what other runs keep warm.
_HIT, _LATE_HIT = 0.5, 0.95


def cacheable_tokens(prompt_tokens: int, rules: ModelRules) -> int:
    if prompt_tokens < rules.min_cache_tokens:
        return 0
    return prompt_tokens - prompt_tokens % rules.cache_step_tokens


def listed_lifetime_s(rules: ModelRules, share_1h: float) -> float:
    return _HOUR_S if share_1h > 0.5 else rules.cache_lifetime_s or float("inf")


def read_cache(steps: list[Step], run_caches: bool) -> Cache:
    """Fills in the cache fields of the steps."""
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
        elif not expected and step.since_s > lifetime_s:  # there was nothing to lose
            step.miss_read_tokens = read
        else:
            step.missed_tokens = expected - read
            if read and step.since_s > longest_hit_s:
                longest_hit_s = step.since_s
        if written:
            step.share_1h = call.cache_write_1h_tokens / written
        if written_total and (size >= rules.min_cache_tokens or written):
            step.plain_tokens = size - read - written
        reported = reported or call.cache_read_tokens is not None
        read_total += read
        expected = cacheable_tokens(size, rules)
    # A thread too small or too short for a hit says nothing. Its run may, or else the provider's habit.
    on = bool(read_total or written_total) or (
        not could_hit and reported and (run_caches or not _charges_writes(steps[0]))
    )
    lifetime_s = max(lifetime_s, longest_hit_s)
    for step in misses:
        step.expired = step.since_s > lifetime_s
        if not on:
            step.miss_read_tokens = None
    warm_tokens = steps[0].call.cache_read_tokens or 0
    return Cache(on, reported, written_total > 0, share_1h, lifetime_s, warm_tokens)


def with_ideal_cache(thread: ThreadScript) -> ThreadScript:
    """Every prompt is served from the one before."""
    return replace(thread, cache=replace(thread.cache, on=True, writes=_charges_writes(thread.steps[0])))


def on_another_model(cache: Cache, old: Step, new: Step) -> Cache:
    """A new provider may charge for writes, or forget sooner."""
    lifetime_s = new.engine.rules.cache_lifetime_s
    if lifetime_s is None or lifetime_s == old.engine.rules.cache_lifetime_s:
        lifetime_s = cache.lifetime_s
    writes = cache.writes or (_charges_writes(new) and not _charges_writes(old))
    return replace(cache, writes=writes, lifetime_s=min(lifetime_s, cache.lifetime_s))


def _charges_writes(step: Step) -> bool:
    rates = step.engine.rates
    return rates is not None and rates.base.cache_write_usd > rates.base.input_usd
