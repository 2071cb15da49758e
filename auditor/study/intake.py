"""The first pass: make runs, and keep of each what needs no other run."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from importlib import import_module
from pathlib import Path

from auditor.errors import InputError
from auditor.model import Gap, Gaps, Kind, Run
from auditor.model.compressed import from_compressed, to_compressed
from auditor.pricing import Pricer
from auditor.pricing.reconcile.compare import Comparison
from auditor.pricing.reconcile.learn import learn_prices, with_prices
from auditor.readers.collect import Batch, assemble_batch, collect
from auditor.replay.script import Edge
from auditor.rules import Observation, Observed, observe
from auditor.savings.runs import PackedRun, unpack
from auditor.study.logged import Logged
from auditor.study.run_record import run_record, sharing_values
from auditor.system.model import System
from auditor.workers import Workers
from reports.audit.document import InferredPrice
from reports.audit.runs import RunRecord

_BATCH_RUNS = 200
MAX_DEPTH = 250  # of agents that wait for one another; real systems stay under ten


class Entry(PackedRun, gc=False):
    """One run."""

    id: str
    root: str  # the agent that it starts with
    start_s: float | None
    wall_s: float | None
    compressed_record: bytes
    compressed_observation: bytes

    @property
    def record(self) -> RunRecord:
        return from_compressed(self.compressed_record, RunRecord)


@dataclass(frozen=True)
class Intake:
    entries: list[Entry]  # by start
    logged: Logged
    gaps: Gaps
    files_read: int
    formats: list[str]
    system: System  # as given, with the learnt prices
    learnt_prices: list[InferredPrice]
    paths: Sequence[str | Path] = ()  # as given

    @property
    def walls_s(self) -> list[float | None]:
        return [entry.wall_s for entry in self.entries]

    @cached_property
    def observed(self) -> Observed:
        by_id = sorted(self.entries, key=lambda entry: entry.id)
        observed = Observed(from_compressed(entry.compressed_observation, Observation) for entry in by_id)
        for entry in by_id:
            entry.compressed_observation = b""  # nothing else needs it
        return observed

    @cached_property
    def records(self) -> list[RunRecord]:
        records = sharing_values(entry.record for entry in self.entries)
        return sorted(records, key=lambda run: (run.case or run.prompt or "", run.id))

    def kinds(self) -> dict[Edge, set[Kind]]:
        found: dict[Edge, set[Kind]] = {}
        for entry in self.entries:
            for edge, kind in entry.edges.items():
                found.setdefault(edge, set()).add(kind)
        return found


def take_in(traces: Sequence[str | Path], system: System, workers: Workers) -> Intake:
    workers.meanwhile(_import_slow_libraries)
    collected = collect(traces, system, workers)
    entries, logged = [], Logged()
    edge_sets: dict[object, dict[Edge, Kind]] = {}
    taken = workers.map(partial(_take_batch, system), collected.batches, "Assembling runs")
    for batch, (found, sums, gaps) in zip(collected.batches, taken, strict=True):
        batch.clear()  # its memory now serves the runs that it became
        for entry in found:  # most runs of a large system cross the same boundaries
            entry.edges = edge_sets.setdefault(tuple(entry.edges.items()), entry.edges)
        entries += found
        logged.merge(sums)
        collected.gaps.extend(gaps)
    entries.sort(key=lambda entry: (entry.start_s or 0.0, entry.id))
    intake = Intake(entries, logged, collected.gaps, collected.files_read, collected.formats, system, [])
    return _reconciled(replace(intake, paths=traces), workers)


def take_runs(runs: Iterable[Run], system: System) -> Intake:
    """For runs that no file holds."""
    return _reconciled(Intake(*_take_runs(list(runs), system), Gaps(), 0, [], system, []), Workers(jobs=1))


def _reconciled(intake: Intake, workers: Workers) -> Intake:
    """Where the logs' dollars settle a missing price, every run is priced once more with it."""
    if inferred_prices := learn_prices(intake.logged.own.bills):
        system, packed = (
            with_prices(intake.system, inferred_prices),
            [entry.packed for entry in intake.entries],
        )
        intake = replace(intake, entries=[], logged=Logged(), system=system, learnt_prices=inferred_prices)
        batches = [packed[start : start + _BATCH_RUNS] for start in range(0, len(packed), _BATCH_RUNS)]
        take = partial(_take_packed, system, frozenset(each.model for each in inferred_prices))
        for found, sums in workers.map(take, batches, "Pricing runs"):
            intake.entries.extend(found)
            intake.logged.merge(sums)
    intake.gaps.extend(intake.logged.own.gaps)
    return intake


def _import_slow_libraries() -> None:
    """They are needed after the reading, when the workers would have to wait for them."""
    for name in ("genai_prices.data", "numpy", "scipy.optimize"):
        import_module(name)


def _take_batch(system: System, batch: Batch) -> tuple[list[Entry], Logged, list[Gap]]:
    runs, gaps = assemble_batch(batch, system)
    for run in runs:
        _refuse_too_deep(run)
    return *_take_runs(runs, system), gaps


def _refuse_too_deep(run: Run) -> None:
    """Each boundary is timed with all those above it. Stages and handoffs follow, and add no depth."""
    if len(run.threads) <= MAX_DEPTH:
        return
    depths = [1] * len(run.threads)
    for crossing in sorted(run.crossings, key=lambda each: each.parent):  # parents come first
        if crossing.child is not None:
            depths[crossing.child] = depths[crossing.parent] + (crossing.kind in ("call", "fork"))
            if depths[crossing.child] > MAX_DEPTH:
                place = run.files[crossing.file] + f":{crossing.line}" * bool(crossing.line)
                raise InputError(
                    f"{place}: agents are nested more than {MAX_DEPTH} deep here, which is the limit. "
                    "Check that each names its real parent, or leave this run out."
                )


def _take_packed(
    system: System, inferred_prices: frozenset[str], packed: list[bytes]
) -> tuple[list[Entry], Logged]:
    return _take_runs(list(map(unpack, packed)), system, inferred_prices)


def _take_runs(
    runs: list[Run], system: System, inferred_prices: frozenset[str] = frozenset()
) -> tuple[list[Entry], Logged]:
    pricer, logged, entries = Pricer(system.models), Logged(own=Comparison(inferred_prices)), []
    for run in sorted(runs, key=lambda run: (run.start_s or 0.0, run.id)):
        logged.add(run, pricer)
        entries.append(
            Entry(
                sum(len(thread.calls) for thread in run.threads),
                sum([call.input_tokens or 0 for thread in run.threads for call in thread.calls]),
                {run.boundary(crossing): crossing.kind for crossing in run.crossings},
                _unsized_edges(run),
                to_compressed(run),
                run.id,
                run.threads[0].agent,
                run.start_s,
                run.wall_s,
                to_compressed(run_record(run, pricer)),
                to_compressed(observe(run, system)),
            )
        )
    return entries, logged


def _unsized_edges(run: Run) -> tuple[Edge, ...]:
    sized = {
        run.boundary(each)
        for each in run.crossings
        if each.child is not None and any(call.input_tokens for call in run.threads[each.child].calls)
    }
    return tuple(sorted(set(map(run.boundary, run.crossings)) - sized))
