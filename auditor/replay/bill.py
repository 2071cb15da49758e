"""Billing one thread, request by request."""

from collections.abc import Iterator
from itertools import groupby
from operator import attrgetter

from msgspec import Struct

from auditor.pricing import Tier
from auditor.replay.clock import Timeline
from auditor.replay.script import Step, ThreadScript

SUMMARY_TOKENS = 4_000  # assumed for the compaction that a thread needs when it would pass the window
_INPUT = attrgetter("input_tokens")


class Request(Struct, frozen=True, gc=False):
    step: Step
    input_tokens: int
    read_tokens: int
    written_tokens: int
    output_tokens: int
    is_compaction: bool = False  # put in before `step` to keep it inside the window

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


class Bill(Struct, frozen=True, gc=False):
    model_calls: int
    input_tokens: int
    read_tokens: int
    written_tokens: int
    output_tokens: int
    cost_usd: float  # of the priced requests
    unpriced_calls: int
    peak_tokens: int  # the largest prompt, had nothing been compacted to fit
    window_tokens: int | None
    overflows: bool
    timeline: Timeline


def requests(thread: ThreadScript) -> list[Request]:
    cache, added = thread.cache, thread.added_tokens
    made: list[Request] = []
    size = cached = floor = 0
    least = 1
    engine = None
    for step in thread.steps:
        if step.engine is not engine:
            engine = step.engine
            fewest, quantum = engine.rules.min_cache_tokens, engine.rules.cache_step_tokens
            window = window_tokens(thread, step) or float("inf")
        miss = step.miss_read_tokens
        if step.since_s > cache.lifetime_s:
            miss = cache.warm_tokens if miss is None else miss
        elif step.expired:
            miss = None
        if step.prompt_tokens is not None:
            size, least = step.prompt_tokens + added, 1
            floor = floor or size
        elif size + step.grown_tokens > window and size > floor + SUMMARY_TOKENS:
            made.append(Request(step, size, cached if cache.on else 0, 0, SUMMARY_TOKENS, is_compaction=True))
            least = floor + SUMMARY_TOKENS  # a child's own compaction cannot drop again what this one has
            size, miss = least + step.grown_tokens, cache.warm_tokens
        else:
            size += step.grown_tokens
            size = size if size > least else least
        read = written = 0
        if cache.on:
            read = cached - step.missed_tokens if miss is None else miss and miss + added
            read = 0 if read < 0 else size if read > size else read
            # What the log shows of a model outranks the listed minimum, but only for that model.
            if size < fewest and engine.name != step.call.model:
                read = 0
            elif cache.writes and (size >= fewest or step.call.cache_write_tokens):
                written = size - read - step.plain_tokens
                written = written if written > 0 else 0
        made.append(Request(step, size, read, written, step.output_tokens))
        cached = size - size % quantum if size >= fewest else 0
    return made


def window_tokens(thread: ThreadScript, step: Step) -> int | None:
    return step.engine.rules.window_tokens if thread.windowed else None


def bill(thread: ThreadScript) -> Bill:
    """Every replay of every run comes through here, so the requests of one tier are priced together."""
    made = requests(thread)
    sums = [0, 0, 0, 0]
    cost_usd, unpriced = 0.0, 0
    for tier, its in _by_tier(made):
        input_tokens = read = written = written_1h = output = 0
        for request in its:
            input_tokens += request.input_tokens
            read += request.read_tokens
            output += request.output_tokens
            if request.written_tokens:
                written += request.written_tokens
                written_1h += int(request.written_tokens * request.step.share_1h + 0.5)
        sums = [sums[0] + input_tokens, sums[1] + read, sums[2] + written, sums[3] + output]
        if tier is None:
            unpriced += len(its)
        else:
            cost_usd += tier.cost_usd(input_tokens, read, written, written_1h, output)
    peak, window = _peak(thread, made)
    overflows = len(made) > len(thread.steps) or (window is not None and peak > window)
    timeline = Timeline.of(thread, _durations_s(made))
    return Bill(
        len(made), sums[0], sums[1], sums[2], sums[3], cost_usd, unpriced, peak, window, overflows, timeline
    )


def _by_tier(made: list[Request]) -> Iterator[tuple[Tier | None, list[Request]]]:
    if not made:
        return
    rates = made[0].step.engine.rates
    if not [each for each in made if each.step.engine.rates is not rates] and (
        rates is None or rates.tier(max(map(_INPUT, made))) is rates.base
    ):
        yield rates.base if rates else None, made
    else:
        yield from ((tier, list(its)) for tier, its in groupby(made, Request.tier))


def _peak(thread: ThreadScript, made: list[Request]) -> tuple[int, int | None]:
    """The largest prompt, had nothing been compacted to fit, and the window that it had."""
    if not made or not thread.sized:
        return max(map(_INPUT, made), default=0), None
    if len(made) == len(thread.steps):
        largest = max(made, key=_INPUT)
        return largest.input_tokens, window_tokens(thread, largest.step)
    size, sizes = 0, []
    for step in thread.steps:
        size = (
            size + step.grown_tokens
            if step.prompt_tokens is None
            else step.prompt_tokens + thread.added_tokens
        )
        sizes.append(size)
    return max(sizes), window_tokens(thread, thread.steps[sizes.index(max(sizes))])


def _durations_s(made: list[Request]) -> list[float]:
    """By step, with the compaction that it needed."""
    durations_s, compacting_s = [], 0.0
    for request in made:
        step = request.step
        fitted_s = step.engine.latency.predict_s(
            request.output_tokens, request.input_tokens - request.read_tokens
        )
        if request.is_compaction:
            compacting_s = fitted_s
        else:
            duration_s = fitted_s + step.residual_s
            durations_s.append(compacting_s + duration_s if duration_s > 0 else compacting_s)
            compacting_s = 0.0
    return durations_s
