"""A cheaper model for a subagent."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import partial

from auditor.pricing import Pricer
from auditor.remedies.proposal import Ground, Proposal
from auditor.replay.change import Change
from auditor.replay.learn.engines import Engines
from auditor.replay.script import Script, Threads

_MOST_OF_PRICE = 0.75  # a smaller step down is not worth an eval
_SIZES = [("opus", "sonnet"), ("sonnet", "haiku"), ("-pro", "-flash")]


def propose(ground: Ground) -> Iterator[Proposal]:
    pricer = ground.engines.pricer
    seen = {
        step.engine.name for threads in ground.threads.values() for thread in threads for step in thread.steps
    }
    agents_by_move: dict[tuple[str, str], list[str]] = defaultdict(list)
    for agent in ground.children:
        models = Counter(step.engine.name for thread in ground.threads[agent] for step in thread.steps)
        current = models.most_common(1)[0][0]
        if current and (cheaper := _one_step_down(current, sorted(filter(None, seen)), pricer)):
            agents_by_move[pricer.listed_name(current), cheaper].append(agent)
    for (current, cheaper), agents in agents_by_move.items():
        yield Proposal(
            "change_model",
            agents,
            f"Run {ground.named(agents)} on {pricer.listed_name(cheaper)}",
            f"In place of {current}, assuming that it takes the same steps and counts the same tokens.",
            partial(_apply, Change(models=dict.fromkeys(agents, cheaper)), ground.engines),
            model=cheaper,
            timed=cheaper in ground.engines.fits.latency,
        )


def _one_step_down(model: str, seen: list[str], pricer: Pricer) -> str | None:
    """Its small sibling, or else the dearest of its family in the traces that is clearly cheaper."""
    name = pricer.listed_name(model)
    siblings = [name.replace(large, small) for large, small in _SIZES if large in name] + [f"{name}-mini"]
    # The traces' own spelling of the sibling has a fitted speed.
    spelling = {pricer.listed_name(each): each for each in seen}
    siblings = [spelling.get(each, each) for each in siblings if pricer.listed_name(each) == each]
    for candidates in (siblings, [each for each in seen if pricer.same_family(model, each)]):
        shares = {each: _price_share(each, model, pricer) for each in candidates}
        if cheaper := [each for each in candidates if shares[each] < _MOST_OF_PRICE]:
            return max(cheaper, key=shares.__getitem__)
    return None


def _price_share(model: str, other: str, pricer: Pricer) -> float:
    """The larger of the shares for input and output; 1 where either model is unpriced or free."""
    rates, theirs = pricer.rates(model), pricer.rates(other)
    if rates is None or theirs is None or not theirs.base.input_usd or not theirs.base.output_usd:
        return 1.0
    return max(rates.base.input_usd / theirs.base.input_usd, rates.base.output_usd / theirs.base.output_usd)


def _apply(change: Change, engines: Engines, script: Script) -> Threads:
    return change.apply(script.threads, script.crossings, engines)
