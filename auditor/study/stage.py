"""Where replays run: on a sample kept in this process, or on every run through the workers."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import pairwise
from random import Random
from typing import TypeVar

from auditor.evidence.repeats import Repeat, repeats
from auditor.pricing import Pricer
from auditor.replay.baseline import Baseline
from auditor.replay.learn.engines import Engines
from auditor.replay.learn.fits import Fits, fit
from auditor.replay.learn.standing import Standing, measure_standing
from auditor.replay.prepare.run import prepare
from auditor.replay.script import Edge
from auditor.study.intake import Entry, unpack
from auditor.system.model import System
from auditor.workers import Workers

R = TypeVar("R")

WHOLE_CALLS, WHOLE_RUNS = 15_000, 300  # up to both of these, the sample is every run
SAMPLE_CALLS, SAMPLE_RUNS = 5_000, 150  # otherwise it is at most about these
_BATCH_CALLS = 5_000
_KEPT_CALLS = 300_000  # the most that a what-if session keeps prepared


@dataclass(frozen=True)
class Kit:
    """What was learnt from the sample. It is all that a worker needs to replay any run."""

    system: System
    fits: Fits
    standing: Standing

    @cached_property
    def engines(self) -> Engines:
        return Engines(Pricer(self.system.models), self.fits)

    def baseline(self, packed: bytes) -> Baseline:
        return Baseline(prepare(unpack(packed), self.engines))

    def __reduce__(self) -> tuple[type["Kit"], tuple[System, Fits, Standing]]:
        return Kit, (self.system, self.fits, self.standing)


Job = Callable[[Kit, Iterable[Baseline]], R]


class Stage:
    def __init__(self, entries: list[Entry], system: System) -> None:
        self._entries = entries
        weights = _sample_weights(entries)
        runs = [unpack(entries[index].packed) for index in weights]
        fits = fit(runs)
        engines = Engines(Pricer(system.models), fits)
        scripts = [prepare(run, engines) for run in runs]
        self.kit = Kit(system, fits, measure_standing(scripts, fits, system))
        self._prepared = dict(zip(weights, map(Baseline, scripts), strict=True))
        # Each with the number of runs that it stands for.
        self.sample = [(self._prepared[index], weight) for index, weight in weights.items()]
        self.is_whole = len(weights) == len(entries)
        self._repeats: dict[Baseline, list[Repeat]] = {}
        self._keeps_all = sum(entry.model_calls for entry in entries) <= _KEPT_CALLS

    def baseline(self, index: int) -> Baseline:
        found = self._prepared.get(index) or self.kit.baseline(self._entries[index].packed)
        if self._keeps_all:
            self._prepared[index] = found
        return found

    def prepare_all(self) -> None:
        """Ahead of the first what-if, which would otherwise wait for it."""
        for index in range(len(self._entries) if self._keeps_all else 0):
            self.baseline(index)

    def repeats(self, baseline: Baseline) -> list[Repeat]:
        if baseline not in self._repeats:
            self._repeats[baseline] = repeats(baseline.script.run)
        return self._repeats[baseline]

    def over_all(self, job: Job[R], workers: Workers | None, label: str) -> Iterator[R]:
        """The job's result for each batch of runs, in the order of the runs."""
        if self.is_whole or workers is None:
            return (job(self.kit, map(self.baseline, batch)) for batch in self._batches())
        packed = ([self._entries[index].packed for index in batch] for batch in self._batches())
        return workers.map(partial(_perform, job, self.kit), packed, label)

    def _batches(self) -> Iterator[range]:
        start = calls = 0
        for index, entry in enumerate(self._entries, 1):
            calls += entry.model_calls + 1
            if calls >= _BATCH_CALLS or index == len(self._entries):
                yield range(start, index)
                start, calls = index, 0


def _perform(job: Job[R], kit: Kit, packed: list[bytes]) -> R:
    return job(kit, map(kit.baseline, packed))


def _sample_weights(entries: list[Entry]) -> dict[int, float]:
    """One run from each stretch of time, and one more for each boundary that those would miss."""
    calls = sum(entry.model_calls for entry in entries)
    if calls <= WHOLE_CALLS and len(entries) <= WHOLE_RUNS:
        return dict.fromkeys(range(len(entries)), 1.0)
    count = max(1, min(SAMPLE_RUNS, len(entries) * SAMPLE_CALLS // max(1, calls)))
    # A fixed stride would meet the same case every time in a suite that cycles through its cases.
    starts, draw = [each * len(entries) // count for each in range(count + 1)], Random(0).random
    spread = [start + int(draw() * (end - start)) for start, end in pairwise(starts)]
    covered = {edge for index in spread for edge in _sized_edges(entries[index])}
    rare = []
    for index, entry in enumerate(entries):
        if not covered.issuperset(edges := _sized_edges(entry)):
            covered.update(edges)
            rare.append(index)
    weights = dict.fromkeys(spread, (len(entries) - len(rare)) / count) | dict.fromkeys(rare, 1.0)
    return dict(sorted(weights.items()))


def _sized_edges(entry: Entry) -> set[Edge]:
    """Only these show how large the child's instructions are."""
    return entry.edges.keys() - entry.unsized_edges
