"""What a rule calls wasted, and the one function that prices it."""

from itertools import takewhile

from msgspec import Struct

from auditor.model import ModelCall, Run
from auditor.pricing import Pricer

CHARS_PER_TOKEN = 4  # rough, so only for costs and sizes that are given as estimates


class Waste(Struct, frozen=True, array_like=True, gc=False):
    """Parts of one run, as indices into `Run.threads` and `Thread.calls`."""

    threads: tuple[int, ...] = ()  # their own model calls, not those of their children
    model_calls: tuple[tuple[int, int], ...] = ()  # a thread, and one of its calls
    opening_tokens: tuple[tuple[int, int], ...] = ()  # a thread, and so much of its first prompt

    def __add__(self, other: "Waste") -> "Waste":
        return Waste(
            self.threads + other.threads,
            self.model_calls + other.model_calls,
            self.opening_tokens + other.opening_tokens,
        )


def waste_usd(run: Run, waste: Waste, pricer: Pricer) -> float | None:
    """Unknown if any part is unpriced, or of unknown size."""
    costs: list[float | None] = []
    for index in dict.fromkeys(waste.threads):
        costs += [pricer.cost_usd(call) for call in run.threads[index].calls] or [None]
    for index, tokens in waste.opening_tokens:
        first, *later = run.threads[index].calls
        carrying = (first, *takewhile(lambda call: not call.compacted, later))
        costs += [_share_usd(call, tokens, pricer) for call in carrying]
    single = [(index, at) for index, at in dict.fromkeys(waste.model_calls) if index not in waste.threads]
    costs += [pricer.cost_usd(run.threads[index].calls[at]) for index, at in single]
    return None if None in costs else sum(filter(None, costs), 0.0)


def _share_usd(call: ModelCall, tokens: int, pricer: Pricer) -> float | None:
    """What so many tokens of the prompt cost, at its average price."""
    rates = pricer.rates_of(call)
    if rates is None or not call.input_tokens:
        return None
    cached = (call.cache_read_tokens or 0, call.cache_write_tokens, call.cache_write_1h_tokens)
    prompt_usd = rates.tier(call.input_tokens).cost_usd(call.input_tokens, *cached, 0)
    return prompt_usd * min(1.0, tokens / call.input_tokens)
