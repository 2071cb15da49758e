"""Run a study: read and measure once, then advise and assemble for each what-if."""

from collections.abc import Iterable, Sequence
from functools import cached_property, partial
from pathlib import Path

from msgspec.structs import replace

from auditor.changes.context import ChangeContext
from auditor.errors import NothingToAuditError
from auditor.model import Run
from auditor.rules import check_ignores
from auditor.study.advise import Adviser, draft
from auditor.study.assemble import assemble, conclude
from auditor.study.choices import Choices, Flags, resolve_plan
from auditor.study.coverage import why_no_run
from auditor.study.definitions import definitions
from auditor.study.design.addition import Addition
from auditor.study.design.design import Design
from auditor.study.doubts import find_doubts
from auditor.study.measure import Measured, measure
from auditor.study.open_causes import open_causes
from auditor.study.plan_section import plan_question
from auditor.study.read import read_runs, read_traces
from auditor.system.model import System
from auditor.workers import Workers
from reports.audit.design import Definition
from reports.audit.document import Audit


def open_study(
    traces: Sequence[str | Path], system: System, workers: Workers, flags: Flags | None = None
) -> "Study":
    """Read and measure the traces or, without any, the design in the description.

    Every command starts here. `flags` give the plan that will be asked for, so that it is priced without
    another pass over the runs. Raise `NothingToAuditError` if the traces hold no run.
    """
    check_ignores(system)
    if not traces and (design := Design.of(system)):
        return Study(design.measured, design)
    intake = read_traces(traces, system, workers)
    if traces and not intake.entries:
        raise NothingToAuditError(why_no_run(intake))
    return Study(measure(intake, workers, partial(draft, intake, flags or Flags(), workers)))


def study_of_runs(runs: Iterable[Run], system: System) -> "Study":
    """Study runs that are already in memory, instead of in trace files."""
    check_ignores(system)
    return Study(measure(read_runs(runs, system), None))


class Study:
    """A measured system, which can be audited again and again with different choices."""

    def __init__(self, measured: Measured, design: Design | None = None) -> None:
        self.measured = measured
        self._design, self._addition, self._adviser = design, Addition.of(measured), Adviser(measured)

    @property
    def context(self) -> ChangeContext:
        return self.measured.context

    def audit(self, choices: Choices | None = None, workers: Workers | None = None) -> Audit:
        """Return the audit for these choices.

        Without `workers` it replays in this process, and keeps the runs prepared for the next call.
        """
        choices, measured, system = choices or Choices(), self.measured, self.measured.intake.system
        resolve_plan(choices, frozenset(), self.context)  # a misspelled name fails before the long work
        advice = self._adviser.advise(
            choices.thresholds or system.gates, choices.runs_per_month or system.runs_per_month, workers
        )
        plan = resolve_plan(choices, advice.collapse.edges, self.context)
        measured.prices.prefetch([plan_question(plan, self.context)], workers)
        if workers:
            workers.rest()
        if self._design:
            facts = self._design.assemble(advice, choices, plan, self._definitions)
        else:
            added = self._addition.section(advice) if self._addition else None
            facts = assemble(measured, advice, choices, plan, self._definitions, added)
            facts = replace(
                facts,
                doubts=find_doubts(facts, measured.intake, measured.oddities, self.context),
                open_causes=open_causes(facts, measured.runs.sample),
            )
        return conclude(facts, advice.stakes)

    @cached_property
    def _definitions(self) -> list[Definition]:
        return definitions(self.measured.intake.description)
