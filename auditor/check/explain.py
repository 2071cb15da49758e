"""Split the change in cost per run by agent and cause, so that the parts add up to the whole change."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import combinations
from math import comb
from typing import get_args

from msgspec import Struct
from msgspec.structs import replace

from auditor.check.outliers import case_moves
from auditor.check.pairing import Case, Sample
from auditor.check.priced import Line
from auditor.check.warmth import as_cold
from auditor.pricing import Rates
from reports.check.document import Cause, CostPart, Mover
from reports.numbers import number, percent, tokens, usd

_CAUSES: tuple[Cause, ...] = get_args(Cause)
_NOTHING_USD = 1e-12
_MOST_MOVERS = 3


class Prompts(Struct, frozen=True):
    tokens: float  # input tokens of one call
    surcharge: float  # the factor by which long-context tiers multiply the bill


class UnitPrices(Struct, frozen=True):
    """An agent's mean dollars per token over the models that it uses, without long-context surcharges."""

    input_usd: tuple[float, ...]  # in the order of `Factors.cache`
    output_usd: float
    models: tuple[str, ...]


class Factors(Struct, frozen=True):
    """The quantities that determine an agent's cost per run, such as its calls per thread and prompt size.

    Each field is named after the `Cause` to which a change in that field is attributed.
    """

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


def explain(sample: Sample) -> list[CostPart]:
    """Split the change in cost per run between the baseline and the new runs by agent and cause.

    Return the parts, largest first. Every run in `sample` must have a cost. The causes are computed as if
    each run had started on a cold cache. The change in what runs saved by reading an earlier run's cache is a
    separate part.
    """
    cold = as_cold(sample)
    before, after = _agent_factors(cold.before), _agent_factors(cold.after)
    parts = [
        CostPart(
            agent, "crossings", -old.cost_usd, "agent gone", f"{_figure(old.crossings)} → 0 crossings a run"
        )
        for agent, old in before.items()
        if agent not in after
    ]
    for agent, new in after.items():
        if old := before.get(agent):
            parts += (
                CostPart(agent, cause, part_usd, *_words(cause, old, new, part_usd))
                for cause, part_usd in _shares(old, new)
            )
        else:
            parts.append(
                CostPart(
                    agent,
                    "crossings",
                    new.cost_usd,
                    "new agent",
                    f"0 → {_figure(new.crossings)} crossings a run",
                )
            )
    parts += _warmth_parts(sample, before, after)
    parts = [part for part in parts if abs(part.cost_usd) > _NOTHING_USD]
    return sorted(parts, key=lambda part: (-abs(part.cost_usd), part.agent, part.cause))


def _warmth_parts(
    sample: Sample, cold_before: dict[str, Factors], cold_after: dict[str, Factors]
) -> Iterator[CostPart]:
    """Yield, for each agent, the change in cost due to reading a cache that earlier runs left."""
    old_usd, new_usd = (
        {agent: cold[agent].cost_usd - billed.cost_usd for agent, billed in _agent_factors(side).items()}
        for side, cold in ((sample.before, cold_before), (sample.after, cold_after))
    )
    for agent in old_usd | new_usd:
        old, new = old_usd.get(agent, 0.0), new_usd.get(agent, 0.0)
        detail = f"saved {usd(old, digits=3)} → {usd(new, digits=3)}"
        yield CostPart(agent, "cache", old - new, "colder start" if old > new else "warmer start", detail)


def movers(sample: Sample) -> list[Mover]:
    """Return the few paired cases whose cost changed most, the largest change first."""
    ranked = sorted(
        case_moves(sample), key=lambda mover: (-abs(mover.after_usd - mover.before_usd), mover.case)
    )
    return [
        mover for mover in ranked[:_MOST_MOVERS] if abs(mover.after_usd - mover.before_usd) > _NOTHING_USD
    ]


def _shares(old: Factors, new: Factors) -> Iterator[tuple[Cause, float]]:
    """Yield each cause (a field of `Factors`) with its part of an agent's change in cost, in dollars per run.

    The part is the Shapley value: what changing that field from `old` to `new` adds, averaged over every
    order in which the fields could be changed.
    """
    costs = {
        frozenset(changed): replace(old, **{cause: getattr(new, cause) for cause in changed}).cost_usd
        for size in range(len(_CAUSES) + 1)
        for changed in combinations(_CAUSES, size)
    }
    others = len(_CAUSES) - 1
    for cause in _CAUSES:
        steps = (
            (costs[earlier | {cause}] - cost) / comb(others, len(earlier))
            for earlier, cost in costs.items()
            if cause not in earlier
        )
        yield cause, sum(steps) / len(_CAUSES)


def _words(cause: Cause, old: Factors, new: Factors, cost_usd: float) -> tuple[str, str]:
    """Return the label and the detail that describe one cause of a change in cost."""
    more, longer = ("more", "longer") if cost_usd > 0 else ("fewer", "shorter")
    match cause:
        case "crossings":
            return f"{more} crossings", f"{_figure(old.crossings)} → {_figure(new.crossings)} a run"
        case "turns":
            return f"{more} turns", f"{_figure(old.turns)} → {_figure(new.turns)} calls each time"
        case "prompts":
            tier = "" if abs(old.prompts.surcharge - new.prompts.surcharge) < 0.01 else ", and another tier"
            return f"{longer} prompts", _token_change(old.prompts.tokens, new.prompts.tokens) + tier
        case "answers":
            return f"{longer} answers", _token_change(old.answers, new.answers)
        case "cache":
            return "lost cache" if cost_usd > 0 else "better cache", _cache_change(old.cache, new.cache)
        case "model" if old.model.models != new.model.models:
            return "another model", f"{', '.join(old.model.models)} → {', '.join(new.model.models)}"
        case "model":
            return "another model mix", ", ".join(new.model.models)


def _cache_change(old: tuple[float, ...], new: tuple[float, ...]) -> str:
    """Describe the share of input tokens that moved most, as in "80% → 20% of input read".

    Each tuple has the shares that were uncached, read from the cache, written to it, and written for an hour.
    The first is never chosen, and a move in reads counts double, so that it wins a tie.
    """
    names = {1: "read", 2: "written", 3: "written for 1 h"}
    index = max(names, key=lambda index: abs(new[index] - old[index]) * (2 if index == 1 else 1))
    return f"{percent(old[index])} → {percent(new[index])} of input {names[index]}"


def _token_change(old: float, new: float) -> str:
    return f"{tokens(old, digits=3)} → {tokens(new, digits=3)} tokens a call"


def _figure(value: float) -> str:
    return number(value, digits=3)


def _agent_factors(cases: list[Case]) -> dict[str, Factors]:
    """Map each agent's name to the factors of its cost per run, leaving out usage that has no price.

    Each eval case weighs the same, however often it ran, as it does in cost per run.
    """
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
    return {agent: _factors(threads[agent], agent_entries) for agent, agent_entries in entries.items()}


def _factors(threads: float, entries: list[_Entry]) -> Factors:
    calls = sum(entry.weight * entry.line.usage.calls for entry in entries)
    cost_usd = sum(entry.weight * (entry.line.cost_usd or 0.0) for entry in entries)
    base_usd = sum(entry.weight * entry.line.cost_at(entry.rates.base) for entry in entries)
    *inputs, (output_tokens, output_usd) = _token_classes(entries)
    input_tokens = sum(tokens for tokens, _ in inputs)
    models = {entry.line.model for entry in entries}
    return Factors(
        crossings=threads,
        turns=calls / threads,
        prompts=Prompts(input_tokens / calls, cost_usd / base_usd if base_usd else 1.0),
        answers=output_tokens / calls,
        cache=tuple(tokens / input_tokens if input_tokens else 0.0 for tokens, _ in inputs),
        model=UnitPrices(tuple(usd for _, usd in inputs), output_usd, tuple(sorted(models))),
    )


def _token_classes(entries: list[_Entry]) -> Iterator[tuple[float, float]]:
    """Yield the count per run and the mean dollars per token for each class of token.

    The classes are uncached input, cache reads, cache writes, one-hour cache writes and output, in order.
    """
    for column in zip(*map(_tokens_and_prices, entries), strict=True):
        tokens = [entry.weight * count for entry, (count, _) in zip(entries, column, strict=True)]
        # A class that this side never used still needs a price, for the other side's tokens.
        weights = tokens if any(tokens) else [entry.weight * (entry.line.tokens or 1) for entry in entries]
        yield sum(tokens), sum(w * usd for w, (_, usd) in zip(weights, column, strict=True)) / sum(weights)


def _tokens_and_prices(entry: _Entry) -> list[tuple[int, float]]:
    usage, tier = entry.line.usage, entry.rates.base
    return [
        (max(0, usage.input_tokens - usage.cache_read_tokens - usage.cache_write_tokens), tier.input_usd),
        (usage.cache_read_tokens, tier.cache_read_usd),
        (usage.cache_write_tokens - usage.cache_write_1h_tokens, tier.cache_write_usd),
        (usage.cache_write_1h_tokens, tier.cache_write_1h_usd),
        (usage.output_tokens, tier.output_usd),
    ]
