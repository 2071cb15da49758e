"""Measure the wall time, CPU time and memory of whole commands."""

import contextlib
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from statistics import median
from typing import NamedTuple

import psutil

COMMAND = str(Path(sys.executable).with_name("boundary-audit"))
_SAMPLE_S = 0.1


class Measured(NamedTuple):
    """The time, memory and standard output of one command."""

    wall_s: float
    cpu_s: float  # summed over all the command's processes
    megabytes: float  # the peak memory of those processes together, as sampled
    output: bytes

    def cells(self) -> str:
        """Return the wall time, CPU time and memory as cells of a Markdown table."""
        return f"{self.wall_s:.2f} | {self.cpu_s:.2f} | {self.megabytes:.0f}"


def measure(arguments: Sequence[object], environment: Mapping[str, str] | None = None) -> Measured:
    """Run a command once and measure it. Exit with its error output if it fails."""
    with tempfile.TemporaryFile() as output, tempfile.TemporaryFile() as errors:
        cpu_before_s, started_s, most_bytes = _children_cpu_s(), time.perf_counter(), 0
        process = subprocess.Popen(list(map(str, arguments)), stdout=output, stderr=errors, env=environment)
        family, ended = psutil.Process(process.pid), psutil.Process(process.pid).wait
        while process.returncode is None:
            with contextlib.suppress(psutil.Error):
                held = sum(member.memory_info().rss for member in [family, *family.children(recursive=True)])
                most_bytes = max(most_bytes, held)
            with contextlib.suppress(psutil.TimeoutExpired):
                process.returncode = int(ended(_SAMPLE_S))
        wall_s = time.perf_counter() - started_s
        output.seek(0)
        errors.seek(0)
        if process.returncode:
            sys.exit(f"{arguments} failed: {errors.read().decode()}")
        return Measured(wall_s, _children_cpu_s() - cpu_before_s, most_bytes / 1e6, output.read())


def repeat(arguments: Sequence[object], rounds: int = 3) -> Measured:
    return typical([measure(arguments) for _ in range(rounds)])


def typical(rounds: Sequence[Measured]) -> Measured:
    """Combine several measurements of one command: the median times, and the largest memory."""
    wall_s, cpu_s = median(run.wall_s for run in rounds), median(run.cpu_s for run in rounds)
    return Measured(wall_s, cpu_s, max(run.megabytes for run in rounds), rounds[0].output)


def _children_cpu_s() -> float:
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    return used.ru_utime + used.ru_stime
