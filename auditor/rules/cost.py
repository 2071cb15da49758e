"""What a rule calls wasted, and the one function that prices it."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import takewhile

from msgspec import Struct

from auditor.model import ModelCall, Run, Thread
from auditor.pricing import Pricer

CHARS_PER_TOKEN = 4  # rough, so only for costs and sizes that are given as estimates


class Waste(Struct, frozen=True, array_like=True, gc=False):
    """Parts of one run, as indices into `Run.threads`, `Thread.calls` and `ModelCall.tools`."""

    threads: tuple[int, ...] = ()  # their own model calls, not those of their children
    tool_calls: tuple[tuple[int, int, int], ...] = ()  # thread, call and tool
    opening_tokens: tuple[tuple[int, int], ...] = ()  # a thread, and so much of its first prompt

    def __add__(self, other: "Waste") -> "Waste":
        return Waste(
            self.threads + other.threads,
            self.tool_calls + other.tool_calls,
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
    by_thread = defaultdict(list)
    for index, at, tool_at in dict.fromkeys(waste.tool_calls):
        by_thread[index].append((at, tool_at))
    for index, places in by_thread.items():
        costs += _tool_calls_usd(run.threads[index], places, pricer)
    return None if None in costs else sum(filter(None, costs), 0.0)


def _tool_calls_usd(thread: Thread, places: list[tuple[int, int]], pricer: Pricer) -> Iterator[float | None]:
    """The model calls that asked for nothing else, and the results' share of the others."""
    arriving_chars: Counter[int] = Counter()
    for at, tool_at in places:
        if (result_chars := thread.calls[at].tools[tool_at].result_chars) is None:
            yield None
            return
        arriving_chars[at + 1] += result_chars
    asked, chars = Counter(at for at, _ in places), 0
    for at in range(min(asked), len(thread.calls)):
        call = thread.calls[at]
        chars = 0 if call.compacted else chars + arriving_chars[at]
        if call.tools and asked[at] == len(call.tools):
            yield pricer.cost_usd(call)
        elif chars:
            yield _share_usd(call, chars // CHARS_PER_TOKEN, pricer)


def _share_usd(call: ModelCall, tokens: int, pricer: Pricer) -> float | None:
    """What so many tokens of the prompt cost, at its average price."""
    rates = pricer.rates_of(call)
    if rates is None or not call.input_tokens:
        return None
    cached = (call.cache_read_tokens or 0, call.cache_write_tokens, call.cache_write_1h_tokens)
    prompt_usd = rates.tier(call.input_tokens).cost_usd(call.input_tokens, *cached, 0)
    return prompt_usd * min(1.0, tokens / call.input_tokens)
