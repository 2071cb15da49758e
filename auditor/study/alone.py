"""The second pass: the evidence of every crossing, and the price of collapsing each boundary alone."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import partial

from msgspec import Struct

from auditor.evidence.boundary import Crossings
from auditor.evidence.crossings import Crossed, crossed
from auditor.replay.baseline import Baseline, Ledger, Saving
from auditor.replay.change import Change
from auditor.replay.script import Edge
from auditor.study.stage import Kit, Stage
from auditor.study.tally import Tally
from auditor.system.effects import Effects
from auditor.workers import Workers

_EXACT_IDLE_CHANGES = 8


class Alone(Struct):
    crossings: dict[Edge, Crossings]
    tallies: dict[Edge, Tally]
    before: Ledger
    ledgers: dict[str, Ledger]  # the same by agent
    extra_output_tokens: int  # what the repair of placeholders adds


class _Batch(Struct):
    crossed: list[list[Crossed]]  # by run
    tallies: dict[Edge, Tally]
    ledgers: dict[str, Ledger]  # by agent
    extra_output_tokens: int


def replay_alone(stage: Stage, changes: Mapping[Edge, Change], workers: Workers | None) -> Alone:
    crossings = {edge: Crossings(edge) for edge in changes}
    tallies = {edge: Tally() for edge in changes}
    ledgers: dict[str, Ledger] = defaultdict(Ledger)
    run = extra_output_tokens = 0
    for batch in stage.over_all(partial(_replay_batch, changes), workers, "Replaying each boundary"):
        for its in batch.crossed:
            for each in its:
                crossings[each.edge].add(run, each)
            run += 1
        for edge, tally in batch.tallies.items():
            tallies[edge].merge(tally)
        for agent, ledger in batch.ledgers.items():
            ledgers[agent].add(ledger)
        extra_output_tokens += batch.extra_output_tokens
    before = Ledger.of(ledgers[agent] for agent in sorted(ledgers))
    return Alone(crossings, tallies, before, dict(ledgers), extra_output_tokens)


def _replay_batch(changes: Mapping[Edge, Change], kit: Kit, baselines: Iterable[Baseline]) -> _Batch:
    batch = _Batch([], defaultdict(Tally), defaultdict(Ledger), 0)
    effects = Effects(kit.system)
    for baseline in baselines:
        script = baseline.script
        batch.crossed.append(crossed(script, baseline.bills, kit.fits, effects, kit.system.gates))
        for thread, bill in zip(script.threads, baseline.bills, strict=True):
            if thread is not None and bill is not None:
                batch.ledgers[thread.agent].add(bill)
                batch.extra_output_tokens += sum(
                    step.output_tokens - (step.call.output_tokens or 0)
                    for step in thread.steps
                    if not step.call.output_final
                )
        idle: dict[str, list[Edge]] = defaultdict(list)
        for edge, change in changes.items():
            if not change.is_idle_in(baseline):
                batch.tallies[edge].add(change.saving(baseline, kit.engines))
            elif change.touches(baseline):
                idle[edge[0]].append(edge)
        for edges in idle.values():
            for edge, saving in _idle_savings({edge: changes[edge] for edge in edges}, baseline, kit):
                batch.tallies[edge].add(saving, idle=True)
    return batch


def _idle_savings(changes: dict[Edge, Change], baseline: Baseline, kit: Kit) -> Iterable[tuple[Edge, Saving]]:
    """A parent pays for a child's instructions even in runs that never call it.

    For a parent of many children, one replay gives the price of a token of instructions for all.
    """
    if len(changes) > _EXACT_IDLE_CHANGES and not any(change.models for change in changes.values()):
        sizes = {edge: max(change.added_tokens.values()) for edge, change in changes.items()}
        largest = max(sizes, key=sizes.__getitem__)
        probe = changes[largest].saving(baseline, kit.engines)
        if not probe.overflows:
            return [(edge, probe.scaled(size / sizes[largest])) for edge, size in sizes.items()]
    return [(edge, change.saving(baseline, kit.engines)) for edge, change in changes.items()]
