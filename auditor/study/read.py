"""Step 1 of a study: read the runs, and keep what can be worked out from one run at a time."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path
from typing import NamedTuple

from auditor.errors import InputError
from auditor.model import Gap, Gaps, Kind, Run
from auditor.model.compressed import from_compressed, to_compressed
from auditor.pricing import Pricer
from auditor.pricing.reconcile.compare import Comparison
from auditor.pricing.reconcile.learn import learn_prices, with_prices
from auditor.readers.collect import Batch, assemble_batch, collect
from auditor.replay.script import Edge
from auditor.rules import Observation, Observed, observe
from auditor.savings.sampling import StoredRun
from auditor.study.logged import Logged
from auditor.study.run_record import run_record, sharing_values
from auditor.system.load import for_stack
from auditor.system.model import System
from auditor.workers import Workers, import_all
from reports.audit.document import InferredPrice
from reports.audit.runs import RunRecord

_BATCH_RUNS = 200
MAX_DEPTH = 250  # the deepest nesting of agents that wait for one another; real systems stay under ten


class RunEntry(StoredRun, gc=False):
    """A stored run, with the few facts that a study needs without decompressing it."""

    id: str
    root: str  # the agent that the run starts with
    start_s: float | None
    wall_s: float | None
    compressed_record: bytes

    @property
    def record(self) -> RunRecord:
        return from_compressed(self.compressed_record, RunRecord)


class ToolSets(NamedTuple):
    """The tools of each agent, as real traces show them."""

    used: Mapping[str, set[str]]
    offered: Mapping[str, set[str]]


class Inputs(NamedTuple):
    """What was read: the paths given, the number of files, their formats, and what could not be read."""

    paths: Sequence[str | Path] = ()  # as the user gave them
    files_read: int = 0
    formats: Sequence[str] = ()
    gaps: Sequence[Gap] = ()


@dataclass(frozen=True)
class Intake:
    """The result of reading: every run, and the totals as logged."""

    entries: list[RunEntry]  # in order of start
    logged: Logged
    observed: Observed  # what the rules saw in the runs
    inputs: Inputs
    description: System  # as the user gave it
    system: System  # the description, plus the inferred prices
    inferred_prices: list[InferredPrice]
    real_tools: ToolSets
    is_assumed: bool  # the runs were generated from a design, and show no real tools or behaviour

    @property
    def walls_s(self) -> list[float | None]:
        return [entry.wall_s for entry in self.entries]

    @cached_property
    def records(self) -> list[RunRecord]:
        records = sharing_values(entry.record for entry in self.entries)
        return sorted(records, key=lambda run: (run.case or run.prompt or "", run.id))

    def kinds(self) -> dict[Edge, set[Kind]]:
        """Map each boundary that the runs cross to the kinds of its crossings."""
        found: dict[Edge, set[Kind]] = {}
        for entry in self.entries:
            for edge, kind in entry.edges.items():
                found.setdefault(edge, set()).add(kind)
        return found


@dataclass
class _Digest:
    """A batch of compressed runs, with their logged totals and what the rules observed in them.

    Workers make one for each batch, and they are then merged.
    """

    entries: list[RunEntry] = field(default_factory=list)
    logged: Logged = field(default_factory=Logged)
    observations: list[tuple[str, bytes]] = field(default_factory=list)  # compressed, with the run's id
    gaps: list[Gap] = field(default_factory=list)
    stacks: Counter[str] = field(default_factory=Counter)  # the number of runs of each stack


def read_traces(traces: Sequence[str | Path], system: System, workers: Workers) -> Intake:
    """Read the trace files and folders into an `Intake`. `system` is the user's description."""
    # Later steps then need not wait for these slow libraries.
    workers.meanwhile(partial(import_all, ("genai_prices.data", "numpy", "scipy.special")))
    collected = collect(traces, system, workers)
    if len(collected.formats) == 1:  # a coding agent's format is named after it, which saves a pass below
        system = for_stack(system, collected.formats[0])
    digest = _merged(
        workers.map(partial(_digest_batch, system), _drained(collected.batches), "Assembling runs")
    )
    inputs = Inputs(traces, collected.files_read, collected.formats, [*collected.gaps, *digest.gaps])
    stack = min(digest.stacks, key=lambda name: (-digest.stacks[name], name), default=None)
    if (of_stack := for_stack(system, stack)) is not system:
        digest = _digest_again(digest, of_stack, frozenset(), workers)
    return _intake(digest, inputs, of_stack, workers)


def read_runs(runs: Iterable[Run], system: System, *, assumed_with: ToolSets | None = None) -> Intake:
    """Build an `Intake` from runs that are already in memory, instead of from trace files.

    `assumed_with` marks the runs as generated from a design, and gives the tools seen in any real traces.
    """
    return _intake(
        _digest(runs, system, is_assumed=assumed_with is not None),
        Inputs(),
        system,
        Workers(jobs=1),
        assumed_with,
    )


def _intake(
    digest: _Digest,
    inputs: Inputs,
    description: System,
    workers: Workers,
    assumed_with: ToolSets | None = None,
) -> Intake:
    """Build the `Intake` from `digest`, which holds all the runs and their totals.

    If a missing price can be inferred from the costs that the logs state, the runs are priced again.
    `assumed_with` is given only for runs generated from a description, and has the tools seen in real traces.
    """
    system = description
    # If a missing price can be inferred from the costs that the logs state, every run is priced again.
    if inferred := learn_prices(digest.logged.own.bills):
        system = with_prices(system, inferred)
        digest = _digest_again(digest, system, frozenset(price.model for price in inferred), workers)
    gaps, logged = Gaps(), digest.logged
    gaps.extend([*inputs.gaps, *logged.own.gaps])
    observations = sorted(digest.observations, key=lambda pair: pair[0])
    return Intake(
        digest.entries,
        logged,
        Observed(from_compressed(data, Observation) for _, data in observations),
        inputs._replace(gaps=list(gaps)),
        description,
        system,
        inferred,
        assumed_with or ToolSets(logged.used(), logged.offered()),
        is_assumed=assumed_with is not None,
    )


def _digest_again(
    digest: _Digest, system: System, inferred_models: frozenset[str], workers: Workers
) -> _Digest:
    """Return `digest` rebuilt from its compressed runs, with the prices that `system` now has.

    `inferred_models` are the models whose prices were inferred from the costs that the logs state.
    """
    stored = [entry.compressed for entry in digest.entries]
    batches = [stored[start : start + _BATCH_RUNS] for start in range(0, len(stored), _BATCH_RUNS)]
    return _merged(workers.map(partial(_digest_stored, system, inferred_models), batches, "Pricing runs"))


def _drained(batches: list[Batch]) -> Iterator[Batch]:
    """Yield the batches while removing them from the list, so that each one's memory can be freed."""
    while batches:
        yield batches.pop(0)


def _merged(digests: Iterable[_Digest]) -> _Digest:
    whole, edge_sets = _Digest(), dict[object, dict[Edge, Kind]]()
    for digest in digests:
        for entry in digest.entries:  # most runs of a large system cross the same boundaries
            entry.edges = edge_sets.setdefault(tuple(entry.edges.items()), entry.edges)
        whole.entries += digest.entries
        whole.logged.merge(digest.logged)
        whole.observations += digest.observations
        whole.gaps += digest.gaps
        whole.stacks += digest.stacks
    whole.entries.sort(key=lambda entry: (entry.start_s or 0.0, entry.id))
    return whole


def _digest_batch(system: System, batch: Batch) -> _Digest:
    runs, gaps = assemble_batch(batch, system)
    for run in runs:
        _refuse_too_deep(run)
    return _digest(runs, system, gaps=gaps)


def _digest_stored(system: System, inferred_models: frozenset[str], stored: list[bytes]) -> _Digest:
    return _digest((from_compressed(data, Run) for data in stored), system, inferred_models)


def _digest(
    runs: Iterable[Run],
    system: System,
    inferred_models: frozenset[str] = frozenset(),
    gaps: Iterable[Gap] = (),
    *,
    is_assumed: bool = False,
) -> _Digest:
    """Compress the runs, add up their logged totals, and record what the rules observe in them.

    `gaps` are copied into the result. `inferred_models` have prices that were inferred from the logs.
    `is_assumed` says that the runs were generated from a description, so the rules skip them.
    """
    pricer, digest = (
        Pricer(system.models),
        _Digest(logged=Logged(own=Comparison(inferred_models)), gaps=[*gaps]),
    )
    for run in sorted(runs, key=lambda run: (run.start_s or 0.0, run.id)):
        digest.logged.add(run, pricer)
        if run.stack:
            digest.stacks[run.stack] += 1
        digest.entries.append(
            RunEntry(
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
            )
        )
        if not is_assumed:  # runs generated from a design show no real behaviour
            digest.observations.append((run.id, to_compressed(observe(run, system))))
    return digest


def _refuse_too_deep(run: Run) -> None:
    """Raise `InputError` if agents are nested more than `MAX_DEPTH` deep.

    Depth is limited because timing a boundary involves all those above it. Stages and handoffs add no depth.
    """
    if len(run.threads) <= MAX_DEPTH:
        return
    depths = [1] * len(run.threads)
    for crossing in sorted(run.crossings, key=lambda crossing: crossing.parent):  # parents come first
        if crossing.child is not None:
            depths[crossing.child] = depths[crossing.parent] + (crossing.kind in ("call", "fork"))
            if depths[crossing.child] > MAX_DEPTH:
                file = run.files[crossing.file]
                place = f"{file}:{crossing.line}" if crossing.line else file
                raise InputError(
                    f"{place}: agents are nested more than {MAX_DEPTH} deep here, which is the limit. "
                    "Check that each names its real parent, or leave this run out."
                )


def _unsized_edges(run: Run) -> tuple[Edge, ...]:
    """Return the run's boundaries for which no crossing logs the size of the child's requests."""
    sized = {
        run.boundary(crossing)
        for crossing in run.crossings
        if crossing.child is not None and any(call.input_tokens for call in run.threads[crossing.child].calls)
    }
    return tuple(sorted(set(map(run.boundary, run.crossings)) - sized))
