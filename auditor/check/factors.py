"""An agent's cost per run, as a product of the things that a change can move."""

from collections import defaultdict
from collections.abc import Iterator

from msgspec import Struct

from auditor.check.pairing import Case
from auditor.check.priced import Line
from auditor.pricing import Rates


class Prompts(Struct, frozen=True):
    tokens: float  # of a call
    surcharge: float  # what long-context tiers multiply the bill by


class UnitPrices(Struct, frozen=True):
    """Dollars per token in the base tier, over the agent's mix of models."""

    input_usd: tuple[float, ...]  # in the order of `Factors.cache`
    output_usd: float
    models: tuple[str, ...]


class Factors(Struct, frozen=True):
    """Its fields are the causes."""

    crossings: float  # threads in a run
    turns: float  # calls in a thread
    prompts: Prompts
    answers: float  # output tokens of a call
    cache: tuple[float, ...]  # the shares of input: uncached, read, written, written for an hour
    model: UnitPrices

    @property
    def cost_usd(self) -> float:
        input_usd = sum(share * usd for share, usd in zip(self.cache, self.model.input_usd, strict=True))
        call_usd = self.prompts.tokens * input_usd + self.answers * self.model.output_usd
        return self.crossings * self.turns * call_usd * self.prompts.surcharge


class _Entry(Struct, frozen=True):
    weight: float  # its run's share in the mean
    line: Line
    rates: Rates


def factors(cases: list[Case]) -> dict[str, Factors]:
    """By agent. Each case weighs the same, as it does in cost per run."""
    threads: dict[str, float] = defaultdict(float)
    entries = defaultdict(list)
    for case in cases:
        weight = 1 / (len(case) * len(cases))
        for run in case:
            for agent in run.record.agents:
                threads[agent.agent] += weight * agent.threads
            for line in run.lines:
                if line.rates is not None:
                    entries[line.agent].append(_Entry(weight, line, line.rates))
    return {agent: _factors(threads[agent], its) for agent, its in entries.items()}


def _factors(threads: float, entries: list[_Entry]) -> Factors:
    calls = sum(each.weight * each.line.usage.calls for each in entries)
    cost_usd = sum(each.weight * (each.line.cost_usd or 0.0) for each in entries)
    base_usd = sum(each.weight * each.line.cost_at(each.rates.base) for each in entries)
    *inputs, (output_tokens, output_usd) = _classes(entries)
    input_tokens = sum(tokens for tokens, _ in inputs)
    models = {each.line.model for each in entries}
    return Factors(
        crossings=threads,
        turns=calls / threads,
        prompts=Prompts(input_tokens / calls, cost_usd / base_usd if base_usd else 1.0),
        answers=output_tokens / calls,
        cache=tuple(tokens / input_tokens if input_tokens else 0.0 for tokens, _ in inputs),
        model=UnitPrices(tuple(usd for _, usd in inputs), output_usd, tuple(sorted(models))),
    )


def _classes(entries: list[_Entry]) -> Iterator[tuple[float, float]]:
    """For each class of token, how many a run has and what one costs."""
    for column in zip(*map(_row, entries), strict=True):
        tokens = [each.weight * count for each, (count, _) in zip(entries, column, strict=True)]
        # A class that this side never used still needs a price, for the other side's tokens.
        weights = tokens if any(tokens) else [each.weight * (each.line.tokens or 1) for each in entries]
        yield sum(tokens), sum(w * usd for w, (_, usd) in zip(weights, column, strict=True)) / sum(weights)


def _row(entry: _Entry) -> list[tuple[int, float]]:
    usage, tier = entry.line.usage, entry.rates.base
    return [
        (max(0, usage.input_tokens - usage.cache_read_tokens - usage.cache_write_tokens), tier.input_usd),
        (usage.cache_read_tokens, tier.cache_read_usd),
        (usage.cache_write_tokens - usage.cache_write_1h_tokens, tier.cache_write_usd),
        (usage.cache_write_1h_tokens, tier.cache_write_1h_usd),
        (usage.output_tokens, tier.output_usd),
    ]
