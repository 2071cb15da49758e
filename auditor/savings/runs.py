"""The runs of a study: all of them compressed, and a sample kept ready to replay."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property, partial
from typing import NamedTuple, TypeVar

from msgspec.structs import replace

from auditor.changes.cache import IdealCache
from auditor.model import Run
from auditor.model.compressed import from_compressed
from auditor.replay.baseline import Baseline
from auditor.replay.bill import Ledger
from auditor.replay.calibration import Calibration, calibrate
from auditor.replay.prepare.run import prepare
from auditor.savings.backtest import backtest
from auditor.savings.sampling import StoredRun, sample_weights
from auditor.system.model import System
from auditor.workers import Workers
from reports.audit.document import Backtest

R = TypeVar("R")

_BATCH_CALLS = 5_000
_KEPT_CALLS = 300_000  # with up to this many model calls in all, prepared runs are cached for later what-ifs


class ReadyRun(NamedTuple):
    """A run that is prepared for replay."""

    number: int  # its index among all the runs
    baseline: Baseline
    weight: float = 1.0  # how many runs it represents


# A job gets its runs one at a time. That keeps memory use small, which also makes it much faster.
Job = Callable[[Calibration, Iterable[ReadyRun]], R]


class Runs:
    """Holds all the runs, compressed, and a sample of them that is ready to replay.

    It fits the replay's estimates on that sample, and can apply a function to all the runs in batches.
    """

    def __init__(self, runs: Sequence[StoredRun], system: System) -> None:
        self._runs = runs
        weights = sample_weights(runs)
        self.calibration, scripts = calibrate([runs[number].run for number in weights], system)
        self._prepared = dict(zip(weights, map(Baseline, scripts), strict=True))
        self.sample = [ReadyRun(number, self._prepared[number], weight) for number, weight in weights.items()]
        self.sample_is_whole = len(weights) == len(runs)
        self._keeps_all = sum(run.model_calls for run in runs) <= _KEPT_CALLS

    def __len__(self) -> int:
        return len(self._runs)

    @cached_property
    def sample_bills(self) -> dict[str, Ledger]:
        """Each agent's bill for all runs, as estimated from the sample."""
        bills: dict[str, Ledger] = {}
        for run in self.sample:
            for index, bill in enumerate(run.baseline.bills):
                agent = run.baseline.script.agent_of(index)
                bills.setdefault(agent, Ledger()).add(bill.ledger, round(run.weight))
        return bills

    @cached_property
    def sample_bill(self) -> Ledger:
        return Ledger.of(self.sample_bills.values())

    @cached_property
    def ideal_sample(self) -> list[ReadyRun]:
        """The sample, with ideal prompt caching in each thread whose log does not show whether it was cached.

        The list is empty if there is no such thread.
        """
        ideal = IdealCache(())
        if not any(ideal.acts_on(run.baseline.script) for run in self.sample):
            return []
        scripts = (ideal.apply(run.baseline.script, self.calibration) for run in self.sample)
        baselines = (Baseline(replace(script, changed=frozenset())) for script in scripts)
        return [run._replace(baseline=baseline) for run, baseline in zip(self.sample, baselines, strict=True)]

    @cached_property
    def backtest(self) -> Backtest:
        return backtest([run.baseline for run in self.sample], self.calibration.fits)

    def baseline(self, number: int) -> Baseline:
        """Return the script and bill of the run at index `number`, preparing the run if it is not cached."""
        found = self._prepared.get(number) or _baseline(self._runs[number].compressed, self.calibration)
        if self._keeps_all:
            self._prepared[number] = found
        return found

    def prepare_all(self) -> None:
        """Build and cache every run's script and bill now, so that the first change priced need not wait.

        It does nothing if the runs have more than `_KEPT_CALLS` model calls in all.
        """
        for number in range(len(self) if self._keeps_all else 0):
            self.baseline(number)

    def in_batches(self, job: Job[R], workers: Workers | None, label: str) -> Iterator[R]:
        """Yield the job's result for each batch of runs. `label` names the progress bar.

        The job runs in this process if there are no `workers`, or if the sample is every run.
        """
        if self.sample_is_whole or workers is None:
            ready = (
                [ReadyRun(number, self.baseline(number)) for number in batch] for batch in self._batches()
            )
            return (job(self.calibration, batch) for batch in ready)
        stored = ({number: self._runs[number].compressed for number in batch} for batch in self._batches())
        return workers.map(partial(_perform, job, self.calibration), stored, label)

    def _batches(self) -> Iterator[range]:
        """Yield consecutive ranges of run indices, each with about `_BATCH_CALLS` model calls."""
        start = calls = 0
        for end, run in enumerate(self._runs, 1):
            calls += run.model_calls + 1
            if calls >= _BATCH_CALLS or end == len(self):
                yield range(start, end)
                start, calls = end, 0


def _baseline(compressed: bytes, calibration: Calibration) -> Baseline:
    return Baseline(prepare(from_compressed(compressed, Run), calibration.engines, calibration.effects))


def _perform(job: Job[R], calibration: Calibration, stored: dict[int, bytes]) -> R:
    """Decompress and prepare the `stored` runs, which are keyed by index, and return the job's result."""
    return job(
        calibration, (ReadyRun(number, _baseline(data, calibration)) for number, data in stored.items())
    )
