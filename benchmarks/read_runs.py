"""Read traces into runs without auditing them. The benchmarks and the tests use this."""

from collections.abc import Sequence
from pathlib import Path

from auditor.model import Gaps, Run
from auditor.readers.batches import assemble_batch
from auditor.readers.collect import collect
from auditor.system.model import System
from auditor.workers import Workers


def read_runs(paths: Sequence[str | Path], system: System | None = None) -> tuple[list[Run], Gaps]:
    """Read the traces in this process. Return the runs, sorted by start, and the gaps in the input."""
    system = system or System()
    collected = collect(paths, system, Workers(jobs=1))
    runs: list[Run] = []
    for batch in collected.batches:
        assembled, gaps = assemble_batch(batch, system)
        runs += assembled
        collected.gaps.extend(gaps)
    return sorted(runs, key=lambda run: (run.start_s or 0.0, run.id)), collected.gaps
