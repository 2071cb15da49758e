"""Read the traces of one run of an eval case: its cost, its boundaries and what the model was given."""

from collections.abc import Iterator
from datetime import date
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from auditor.check.priced import PricedRun, price
from auditor.model import Run
from auditor.pricing import Pricer
from auditor.readers.collect import assemble_batch, collect
from auditor.study.run_record import run_record
from auditor.system.model import System
from auditor.workers import Workers
from reports.audit.document import Audit, Decision, Totals
from reports.audit.runs import RunRecord


class Reading(Struct, frozen=True):
    """What the traces of one run of an eval case show."""

    run: PricedRun | None = None  # all the runs in the traces merged; None if no model was called
    boundaries: frozenset[tuple[str, str]] = frozenset()
    # The first prompt's hash, and the agents with their models, instructions and tools.
    setup: frozenset[object] = frozenset()
    tool_results: dict[tuple[str, int], int] = {}  # the hash of the result, by tool and hash of arguments

    @property
    def spent_usd(self) -> float:
        """The run's cost as far as it is known, or 0."""
        return (self.run and self.run.cost_usd) or 0.0

    @property
    def agents(self) -> list[str]:
        return [use.agent for use in self.run.record.agents] if self.run else []

    @property
    def unlogged_calls(self) -> int:
        return self.run.record.calls_without_usage if self.run else 0

    @property
    def unpriced_models(self) -> set[str]:
        lines = self.run.lines if self.run else []
        return {line.usage.model or line.model for line in lines if line.rates is None}


class Reader:
    def __init__(self, system: System, price_day: date) -> None:
        self._system, self._pricer, self._price_day = system, Pricer(system.models), price_day

    def read(self, files: list[Path]) -> Reading:
        batches = collect(files, self._system, Workers(jobs=1)).batches if files else []
        runs = [run for batch in batches for run in assemble_batch(batch, self._system)[0]]
        records = [run_record(run, self._pricer) for run in runs if any(run.calls())]
        return Reading(
            price(audit_of([_as_one(records)]), self._pricer, self._price_day)[0] if records else None,
            frozenset(run.boundary(use) for run in runs for use in run.crossings if use.child is not None),
            frozenset(part for run in runs for part in _setup(run)),
            {key: result for run in runs for key, result in _tool_results(run)},
        )


def audit_of(records: list[RunRecord]) -> Audit:
    """Wrap run records in an `Audit`, for the functions of `check` that use only an audit's runs."""
    return Audit(decision=Decision(""), totals=Totals(len(records)), runs=records)


def _as_one(records: list[RunRecord]) -> RunRecord:
    """Merge the runs that one execution of an eval case made into one record, adding up usage and time.

    Its outcome is `error` if any run's is, and otherwise the first run's.
    """
    walls_s = [record.wall_s for record in records if record.wall_s is not None]
    return replace(
        records[0],
        agents=[agent for record in records for agent in record.agents],
        outcome=max((record.outcome for record in records), key=lambda outcome: outcome == "error"),
        wall_s=sum(walls_s) if len(walls_s) == len(records) else None,
        calls_without_usage=sum(record.calls_without_usage for record in records),
        unanswered={agent: ending for record in records for agent, ending in record.unanswered.items()},
    )


def _setup(run: Run) -> Iterator[object]:
    yield run.prompt_print
    for thread in run.threads:
        yield thread.agent, tuple(thread.standing), tuple(sorted(thread.offered_tools or ()))
        yield from ((thread.agent, call.model, call.price_tier) for call in thread.calls)


def _tool_results(run: Run) -> Iterator[tuple[tuple[str, int], int]]:
    for tool in (tool for thread in run.threads for tool in thread.tool_calls()):
        if tool.role == "work" and tool.arguments_print is not None and tool.result_print is not None:
            yield (tool.name, tool.arguments_print), tool.result_print
