"""Runs that were read once, and the audits that can be made of them. It reads from file to dollar."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace as replace_fields
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import Self

from msgspec.structs import replace

from auditor.changes.context import ChangeContext
from auditor.changes.graph import Graph
from auditor.errors import NothingToAuditError
from auditor.evidence.permission import Permissions
from auditor.model import Kind, Run
from auditor.pricing import table_name
from auditor.replay.script import Edge
from auditor.rules import Observed, check_ignores
from auditor.savings.backtest import backtest
from auditor.savings.bill_section import bill_section
from auditor.savings.estimate import Estimator
from auditor.savings.prices import PriceCache
from auditor.savings.runs import Runs
from auditor.study.advice import Advice, Adviser, estimator_for
from auditor.study.choices import Choices, chosen
from auditor.study.coverage import coverage, warnings, why_no_run
from auditor.study.headline.decision import decide
from auditor.study.intake import Intake, take_in, take_runs
from auditor.study.measure import measure
from auditor.study.naming import name_of
from auditor.study.plan_section import Sections, plan_question
from auditor.study.rehearsal import likely_questions
from auditor.study.source_section import source_section
from auditor.study.totals import agent_totals, logged_totals
from auditor.system.model import System
from auditor.workers import Workers
from gates.thresholds import Thresholds
from reports.audit.bill import Bill
from reports.audit.document import AgentTotals, Audit, Backtest, Decision
from reports.audit.savings import Savings
from reports.numbers import rounded

Tools = tuple[Mapping[str, set[str]], Mapping[str, set[str]]]  # by agent, those used and those offered

_UNDESCRIBED = "There is no description, so no credentials, denials or limits are assumed."


class Study:
    @classmethod
    def from_traces(cls, traces: Sequence[str | Path], system: System, workers: Workers) -> Self:
        """With no traces, it reviews the description alone."""
        check_ignores(system)
        intake = take_in(traces, system, workers)
        if traces and not intake.entries:
            raise NothingToAuditError(why_no_run(intake))
        return cls(intake, workers)

    @classmethod
    def from_runs(cls, runs: Iterable[Run], system: System) -> Self:
        check_ignores(system)
        return cls(take_runs(runs, system), None)

    def __init__(self, intake: Intake, workers: Workers | None, real_tools: Tools | None = None) -> None:
        """With `real_tools`, the runs are only assumed, and show nothing of tools or conduct."""
        system = intake.system
        self.system, self.entries, self._intake = system, intake.entries, intake
        self.graph = _graph(intake, system, is_assumed=real_tools is not None)
        self.runs = Runs(self.entries, system)
        self._prices = PriceCache(self.runs)
        tools = intake.logged.used(), intake.logged.offered()
        permissions = Permissions(system, *(real_tools or tools), self.graph.edges, self.graph.coded)
        scripts = [run.baseline.script for run in self.runs.sample]
        evidence = self.graph, permissions
        context = ChangeContext(
            scripts, self.runs.calibration, *evidence, {}, *tools, is_assumed=real_tools is not None
        )
        likely = likely_questions(self._prices, context, intake, workers)
        if workers:
            workers.meanwhile(lambda: self._backtest)
        self._measured = measure(self._prices, self.graph, workers, likely)
        self.context = replace_fields(context, crossings=self._measured.crossings)
        self.spending = self._measured.spending
        self._advice: dict[tuple[Thresholds, float | None], Advice] = {}
        self._adviser = Adviser()

    def audit(self, choices: Choices | None = None, workers: Workers | None = None) -> Audit:
        """Without workers it replays in this process, and keeps the runs prepared for the next choice."""
        choices, system, intake = choices or Choices(), self.system, self._intake
        thresholds = choices.thresholds or system.gates
        runs_per_month = choices.runs_per_month or system.runs_per_month
        estimator = self.estimator(runs_per_month)
        chosen(choices, frozenset(), self.context)  # a misspelt name fails before the long work
        if (thresholds, runs_per_month) not in self._advice:
            observed = Observed() if self.context.is_assumed else intake.observed
            advice = self._adviser.advise(estimator, observed, thresholds, workers)
            self._advice[thresholds, runs_per_month] = advice
        advice = self._advice[thresholds, runs_per_month]
        plan = chosen(choices, advice.collapse.edges, self.context)
        self._prices.work_out([plan_question(plan, self.context)], workers)
        if workers:
            workers.rest()
        sections = Sections(intake, self.spending, estimator)
        covered = coverage(intake, self._measured, len(self.runs.sample))
        undescribed = [_UNDESCRIBED] if advice.boundaries and not system.sources else []
        starts_s = [entry.start_s for entry in self.entries if entry.start_s]
        audit = Audit(
            name=system.name or name_of(intake.paths, system.sources),
            decision=Decision(""),
            totals=logged_totals(intake.logged, intake.walls_s, runs_per_month),
            agents=agent_totals(intake.logged) or [AgentTotals(name) for name in sorted(system.agents)],
            boundaries=advice.boundaries,
            plan=sections.plan(plan, advice.collapse, is_given=choices.give_a_plan),
            bill=self._bill,
            roadmap=sections.roadmap(advice.steps),
            actions=advice.actions,
            findings=advice.review.findings,
            rules=advice.review.rules,
            routes=advice.review.routes,
            token_multiple=_token_multiple(advice.stakes.every.savings),
            backtest=self._backtest,
            outcomes=intake.logged.endings.section(),
            coverage=covered,
            warnings=[*warnings(covered, intake), *system.warnings, *undescribed],
            first_day=_day(min(starts_s)) if starts_s else None,
            last_day=_day(max(starts_s)) if starts_s else None,
            described=bool(system.sources),
            description_file=next(iter(system.sources), None),
            runs_per_month=runs_per_month,
            thresholds=thresholds,
            price_table=table_name(),
            source=source_section(system, advice.boundaries, self.traced_agents),
            stack=self.context.stack_name,
            runs=intake.records,
        )
        return replace(audit, decision=decide(audit, advice.stakes))

    def estimator(self, runs_per_month: float | None) -> Estimator:
        return estimator_for(self._intake, self._prices, self.context, self.spending.total, runs_per_month)

    @property
    def traced_agents(self) -> frozenset[str]:
        is_traced = self.entries and not self.context.is_assumed
        return frozenset({*self.context.tools_used, *self.graph.into} if is_traced else ())

    @cached_property
    def _bill(self) -> Bill:
        return bill_section(self.spending)

    @cached_property
    def _backtest(self) -> Backtest:
        return backtest([run.baseline for run in self.runs.sample], self.runs.calibration.fits)


def _graph(intake: Intake, system: System, is_assumed: bool) -> Graph:
    declared = system.boundaries() if is_assumed or not intake.entries else {}
    kinds: dict[Edge, set[Kind]] = {edge: {kind} for edge, kind in declared.items()}
    return Graph(kinds | intake.kinds(), (entry.root for entry in intake.entries))


def _day(at_s: float) -> str:
    return datetime.fromtimestamp(min(max(at_s, 0), 2**37), UTC).date().isoformat()


def _token_multiple(all_in_one: Savings) -> float | None:
    saved_share = all_in_one.tokens_share
    return None if saved_share is None or saved_share >= 1 else rounded(1 / (1 - saved_share), 3)
