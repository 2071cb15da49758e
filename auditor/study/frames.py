"""A study as pandas data frames, for questions that the report does not answer."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import pandas as pd

from auditor.replay.calibration import Calibration
from auditor.replay.requests import served
from auditor.savings.runs import ReadyRun
from auditor.savings.spending import costs_of
from auditor.study.measure import Measured
from auditor.workers import Workers

_RUNS = ["run", "task", "outcome", "start", "wall_s", "model_calls", "peak_tokens", "cost_usd"]
_CALLS = [
    *("run", "thread", "agent", "model", "start", "duration_s", "input_tokens", "cache_read_tokens"),
    *("cache_write_tokens", "output_tokens", "is_estimated", "tools", "cost_usd"),
]
_CAUSES = ["run", "agent", "cause", "tool", "file", "part", "cost_usd"]

Row = tuple[object, ...]


class Frames(NamedTuple):
    """The audit's data frames. They join on `run`, and `cost_usd` has the same sum in each."""

    runs: pd.DataFrame
    calls: pd.DataFrame
    causes: pd.DataFrame


def frames_of(measured: Measured, workers: Workers | None) -> Frames:
    runs = [
        (
            cost.id,
            cost.task,
            run.record.outcome,
            run.start_s,
            run.wall_s,
            cost.model_calls,
            cost.peak_tokens,
            cost.cost_usd,
        )
        for run, cost in zip(measured.intake.entries, measured.spending.runs, strict=True)
    ]
    batches = list(measured.runs.in_batches(_rows, workers, "Listing calls"))
    calls, causes = ([row for batch in batches for row in batch[side]] for side in (0, 1))
    return Frames(_frame(runs, _RUNS), _frame(calls, _CALLS), _frame(causes, _CAUSES))


def _frame(rows: Sequence[Row], columns: list[str]) -> pd.DataFrame:
    frame = pd.DataFrame(list(rows), columns=columns).astype({"cost_usd": float})
    if "start" in columns:
        frame["start"] = pd.to_datetime(frame["start"].astype(float), unit="s", utc=True, errors="coerce")
    return frame


def _rows(calibration: Calibration, runs: Iterable[ReadyRun]) -> tuple[list[Row], list[Row]]:
    """Return the rows of two data frames: `calls` and `causes`.

    The first has a row for each model call. The second has one for each cause of each thread's cost.
    """
    calls: list[Row] = []
    causes: list[Row] = []
    for _, baseline, _ in runs:
        run = baseline.script.run
        for index, thread in enumerate(filter(None, baseline.script.threads)):
            for request in served(thread):
                call = request.step.call
                took_s = None if call.start_s is None or call.end_s is None else call.end_s - call.start_s
                counts = (
                    request.input_tokens,
                    request.read_tokens,
                    request.written_tokens,
                    request.output_tokens,
                )
                known_counts = counts if request.input_tokens or request.output_tokens else (None,) * 4
                is_estimated = call.estimated or not call.output_final or call.output_tokens is None
                cost_usd = request.cost_usd() if request.tier() and any(counts) else None
                where = run.id, index, thread.agent, call.model, call.start_s, took_s
                calls.append(
                    (*where, *known_counts, is_estimated, [tool.name for tool in call.tools], cost_usd)
                )
        for agent, (cause, what, name), usd in costs_of(baseline, calibration):
            details: Row
            if cause == "first_prompt":
                details = (name if what == "tool" else None), (name if what == "memory" else None), what
            else:
                details = what or None, name or None, None
            if usd:
                causes.append((run.id, agent, cause, *details, usd))
    return calls, causes
