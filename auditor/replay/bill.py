"""Compute one thread's cost, duration and peak prompt size."""

from collections.abc import Iterable
from itertools import groupby
from operator import attrgetter

from msgspec import Struct

from auditor.pricing import Tier
from auditor.replay.clock import Timeline
from auditor.replay.edit.compaction import within_window
from auditor.replay.requests import Request, served
from auditor.replay.script import ThreadScript

_INPUT = attrgetter("input_tokens")


class Ledger(Struct, gc=False):
    """Totals of model calls, tokens and cost over some threads or runs. They include estimated counts."""

    threads: int = 0
    model_calls: int = 0
    input_tokens: int = 0
    read_tokens: int = 0  # read from the cache
    written_tokens: int = 0  # written to the cache
    output_tokens: int = 0
    cost_usd: float = 0.0  # covers only the requests whose model has a price
    unpriced_calls: int = 0

    def add(self, other: "Ledger", times: int = 1) -> None:
        """Add `other` to these totals in place, `times` times. A negative `times` subtracts it."""
        self.threads += times * other.threads
        self.model_calls += times * other.model_calls
        self.input_tokens += times * other.input_tokens
        self.read_tokens += times * other.read_tokens
        self.written_tokens += times * other.written_tokens
        self.output_tokens += times * other.output_tokens
        self.cost_usd += times * other.cost_usd
        self.unpriced_calls += times * other.unpriced_calls

    @classmethod
    def of(cls, parts: Iterable["Ledger"]) -> "Ledger":
        total = cls()
        for part in parts:
            total.add(part)
        return total

    @property
    def tokens(self) -> int:
        return self.input_tokens + self.output_tokens

    @property
    def known_cost_usd(self) -> float | None:
        """The cost of the priced requests, even if others are unpriced.

        If that cost is zero because there are no tokens, or because the calls are unpriced, it is `None`.
        """
        return self.cost_usd if self.cost_usd or (self.tokens and not self.unpriced_calls) else None


class Fullness(Struct, frozen=True, order=True, gc=False):
    """A thread's largest prompt, its context window, and whether the prompt outgrows the window.

    Instances are ordered so that `max` picks the worst: a failure, then an overflow, then the larger prompt.
    """

    breaks: bool = False  # the prompt outgrows the window, and the harness would not compact it
    overflows: bool = False  # the prompt outgrows the window
    peak_tokens: int = 0  # the largest prompt, had nothing been compacted to fit
    window_tokens: int = 0  # 0 where it is unknown


class ThreadBill(Struct, frozen=True, gc=False):
    """The result of billing one thread: its totals, its timing and how full its window gets."""

    ledger: Ledger
    timeline: Timeline
    fullness: Fullness
    served: list[Request]  # one for each step, without the compactions that the window requires


def bill(thread: ThreadScript) -> ThreadBill:
    """Return the thread's totals, timeline and window use, after any compactions that it needs to fit.

    This is the hot path: every replay of every run calls it.
    """
    requests = unfitted = served(thread)
    fitted = thread
    fullness = Fullness(False, False, peak_tokens := max(map(_INPUT, requests)) if requests else 0)
    if window := thread.window:
        overflows = peak_tokens > window.tokens
        if (overflows or thread.was_compacted) and (fitted := within_window(thread)) is not thread:
            requests = served(fitted)
            overflows = overflows and any(step.compacts == "to fit" for step in fitted.steps)
        fullness = Fullness(overflows and not window.compacts_itself, overflows, peak_tokens, window.tokens)
    return ThreadBill(_ledger(requests), Timeline.of(fitted, _durations_s(requests)), fullness, unfitted)


def _ledger(requests: list[Request]) -> Ledger:
    """Total one thread's requests, pricing those of one price tier together. Most threads have one tier."""
    rates = requests[0].step.engine.rates if requests else None
    is_short = rates and (not rates.long_context or rates.tier(max(map(_INPUT, requests))) is rates.base)
    if rates and is_short and not [request for request in requests if request.step.engine.rates is not rates]:
        return _in_one_tier(rates.base, requests, threads=1)
    ledger = Ledger(1)
    for tier, in_tier in groupby(requests, Request.tier):
        ledger.add(_in_one_tier(tier, list(in_tier), threads=0))
    return ledger


def _in_one_tier(tier: Tier | None, requests: list[Request], threads: int) -> Ledger:
    """Total requests that share a price tier, or count them as unpriced if `tier` is `None`.

    `threads` is copied into the result as its count of threads.
    """
    input_tokens = read = written = written_1h = output = 0
    media_usd = 0.0
    for request in requests:
        input_tokens += request.input_tokens
        read += request.read_tokens
        output += request.output_tokens
        if request.step.call.media:
            media_usd += request.media_usd()
        if request.written_tokens:
            written += request.written_tokens
            if request.step.share_1h:
                written_1h += int(request.written_tokens * request.step.share_1h + 0.5)
    cost_usd = tier.cost_usd(input_tokens, read, written, written_1h, output) + media_usd if tier else 0.0
    return Ledger(
        threads, len(requests), input_tokens, read, written, output, cost_usd, 0 if tier else len(requests)
    )


def _durations_s(requests: list[Request]) -> list[float]:
    """Return each request's duration: the logged one, adjusted by the latency model for its new size."""
    durations_s = []
    for request in requests:
        step = request.step
        latency = step.engine.latency
        duration_s = (  # `predict_s` inlined: calling it would take a tenth of a bill's time
            latency.base_s
            + latency.per_output_token_s * request.output_tokens
            + latency.per_uncached_token_s * (request.input_tokens - request.read_tokens)
        ) + step.residual_s
        durations_s.append(duration_s if duration_s > 0 else 0.0)
    return durations_s
