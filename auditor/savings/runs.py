"""The runs of a study: all of them packed, and a sample kept ready to replay."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property, partial
from itertools import pairwise
from random import Random
from typing import NamedTuple, TypeVar

from msgspec import Struct
from msgspec.structs import replace

from auditor.changes.cache import IdealCache
from auditor.model import Kind, Run
from auditor.model.compressed import from_compressed
from auditor.replay.baseline import Baseline
from auditor.replay.calibration import Calibration, calibrate
from auditor.replay.prepare.run import prepare
from auditor.replay.script import Edge
from auditor.system.model import System
from auditor.workers import Workers

R = TypeVar("R")

WHOLE_CALLS, WHOLE_RUNS = 15_000, 300  # up to both of these, the sample is every run
SAMPLE_CALLS, SAMPLE_RUNS = 5_000, 150  # otherwise it is at most about these
_LARGE_SHARE, _LARGE_FACTOR = 0.005, 3  # of all tokens, and times the mean run's
_BATCH_CALLS = 5_000
_KEPT_CALLS = 300_000  # the most that a what-if session keeps prepared


class StoredRun(Struct, gc=False):
    model_calls: int
    input_tokens: int
    edges: dict[Edge, Kind]
    unsized_edges: tuple[Edge, ...]  # those of them that show no size of the child's
    compressed: bytes  # the run itself

    @property
    def run(self) -> Run:
        return from_compressed(self.compressed, Run)


class ReadyRun(NamedTuple):
    number: int  # its place among all the runs
    baseline: Baseline
    weight: float = 1.0  # the runs that it stands for


# It is given one run at a time, which keeps the memory in use small and so is much faster.
Job = Callable[[Calibration, Iterable[ReadyRun]], R]


class Runs:
    def __init__(self, runs: Sequence[StoredRun], system: System) -> None:
        self._runs = runs
        weights = _sample_weights(runs)
        self.calibration, scripts = calibrate([runs[number].run for number in weights], system)
        self._prepared = dict(zip(weights, map(Baseline, scripts), strict=True))
        self.sample = [ReadyRun(number, self._prepared[number], weight) for number, weight in weights.items()]
        self.sample_is_whole = len(weights) == len(runs)
        self._keeps_all = sum(run.model_calls for run in runs) <= _KEPT_CALLS

    def __len__(self) -> int:
        return len(self._runs)

    @cached_property
    def ideal_sample(self) -> list[ReadyRun]:
        """The sample, had it cached wherever its logs do not say. Empty if they all do."""
        ideal = IdealCache(())
        if not any(ideal.acts_on(run.baseline.script) for run in self.sample):
            return []
        scripts = [
            replace(ideal.apply(run.baseline.script, self.calibration), changed=frozenset())
            for run in self.sample
        ]
        return [run._replace(baseline=Baseline(each)) for run, each in zip(self.sample, scripts, strict=True)]

    def baseline(self, number: int) -> Baseline:
        found = self._prepared.get(number) or _baseline(self._runs[number].compressed, self.calibration)
        if self._keeps_all:
            self._prepared[number] = found
        return found

    def prepare_all(self) -> None:
        """Ahead of the first what-if, which would otherwise wait for it."""
        for number in range(len(self) if self._keeps_all else 0):
            self.baseline(number)

    def in_batches(self, job: Job[R], workers: Workers | None, label: str) -> Iterator[R]:
        """The job's result for each batch, in the order of the runs. Without workers it runs here."""
        if self.sample_is_whole or workers is None:
            ready = ([ReadyRun(number, self.baseline(number)) for number in its] for its in self._batches())
            return (job(self.calibration, batch) for batch in ready)
        packed = ({number: self._runs[number].compressed for number in its} for its in self._batches())
        return workers.map(partial(_perform, job, self.calibration), packed, label)

    def _batches(self) -> Iterator[range]:
        start = calls = 0
        for end, run in enumerate(self._runs, 1):
            calls += run.model_calls + 1
            if calls >= _BATCH_CALLS or end == len(self):
                yield range(start, end)
                start, calls = end, 0


def _baseline(packed: bytes, calibration: Calibration) -> Baseline:
    return Baseline(prepare(from_compressed(packed, Run), calibration.engines, calibration.effects))


def _perform(job: Job[R], calibration: Calibration, packed: dict[int, bytes]) -> R:
    return job(
        calibration, (ReadyRun(number, _baseline(each, calibration)) for number, each in packed.items())
    )


def _sample_weights(runs: Sequence[StoredRun]) -> dict[int, float]:
    """The largest runs, one from each stretch of time, and one for each boundary that those would miss."""
    calls = sum(run.model_calls for run in runs)
    if calls <= WHOLE_CALLS and len(runs) <= WHOLE_RUNS:
        return dict.fromkeys(range(len(runs)), 1.0)
    largest = _largest(runs)
    rest = [index for index in range(len(runs)) if index not in largest]
    calls -= sum(runs[index].model_calls for index in largest)
    count = min(len(rest), max(1, min(SAMPLE_RUNS, len(rest) * SAMPLE_CALLS // max(1, calls))))
    # A fixed stride would meet the same case every time in a suite that cycles through its cases.
    starts, draw = [each * len(rest) // max(1, count) for each in range(count + 1)], Random(0).random
    spread = [rest[start + int(draw() * (end - start))] for start, end in pairwise(starts)]
    covered = {edge for index in (*largest, *spread) for edge in _sized_edges(runs[index])}
    rare = []
    for index in rest:
        if not covered.issuperset(edges := _sized_edges(runs[index])):
            covered.update(edges)
            rare.append(index)
    weights = dict.fromkeys(spread, (len(rest) - len(rare)) / max(1, count))
    return dict(sorted((weights | dict.fromkeys((*largest, *rare), 1.0)).items()))


def _largest(runs: Sequence[StoredRun]) -> set[int]:
    """A few long runs are often much of the bill. Each is taken, and stands only for itself."""
    all_tokens, found, calls = sum(run.input_tokens for run in runs), set(), 0
    least_tokens = max(_LARGE_SHARE, _LARGE_FACTOR / len(runs)) * all_tokens
    for index in sorted(range(len(runs)), key=lambda index: -runs[index].input_tokens):
        if runs[index].input_tokens <= least_tokens or calls >= SAMPLE_CALLS:
            break
        found.add(index)
        calls += runs[index].model_calls
    return found


def _sized_edges(run: StoredRun) -> set[Edge]:
    """Only these show how large the child's instructions are."""
    return run.edges.keys() - run.unsized_edges
